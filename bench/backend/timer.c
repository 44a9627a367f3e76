/* Makes one call many times from C, without the GIL, and gives the seconds for each. */
#include <glauber.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

double repeat(PyObject *source, int kind, const glauber_buffer *b, int64_t sweeps, double rate,
              int64_t times) {
    glauber_handle handle;
    int status = glauber_open(source, &handle);
    double seconds;
    Py_BEGIN_ALLOW_THREADS
    seconds = -now();
    for (int64_t turn = 0; turn < times && status == GLAUBER_OK; turn++)
        status = kind == 1   ? glauber_gibbs(&handle, b[0], sweeps, b[1])
                 : kind == 2 ? glauber_delta(&handle, b[0], b[1], rate, b[2], b[3])
                             : glauber_nearest(&handle, b[0], b[1], b[2]);
    seconds += now();
    Py_END_ALLOW_THREADS
    glauber_close(&handle);
    if (status != GLAUBER_OK && !PyErr_Occurred())
        PyErr_SetString(PyExc_RuntimeError, glauber_message(status));
    return seconds / times;
}
