/* Spoils each field of each buffer of each call in turn. Gives the line of the first surprise. */
#include <glauber.h>
#include <math.h>

#define EXPECT(call, status) if ((call) != GLAUBER_##status) return __LINE__

static int call(int kind, const glauber_handle *handle, const glauber_buffer *b) {
    return kind == 0   ? glauber_gibbs(handle, b[0], 1, b[1])
           : kind == 1 ? glauber_delta(handle, b[0], b[1], 0.01, b[2], b[3])
                       : glauber_nearest(handle, b[0], b[1], b[2]);
}

int first_failure(PyObject *stepper, PyObject *rule, PyObject *searcher) {
    int8_t states[6] = {1, 1, 1, -1, -1, -1};
    double x[6] = {1, 2, 3, 4, 5, 6}, y[4] = {1, 2, 3, 4}, coef[6] = {0}, intercept[2] = {0}, far[4];
    int64_t indices[4];
    const int64_t sizes[] = {0, -1, 5, INT64_MIN, INT64_MAX, (int64_t)1 << 32};
    const int types[] = {0, -1, GLAUBER_UINT8, 7, INT32_MAX}, counts[] = {2, 4, 3};
    PyObject *sources[] = {stepper, rule, searcher};
    glauber_buffer all[3][4] = {
        {{states, 2, 3, GLAUBER_INT8}, {states, 2, 3, GLAUBER_INT8}},
        {{x, 2, 3, GLAUBER_FLOAT64}, {y, 2, 2, GLAUBER_FLOAT64}, {coef, 2, 3, GLAUBER_FLOAT64},
         {intercept, 1, 2, GLAUBER_FLOAT64}},
        {{x, 2, 3, GLAUBER_FLOAT64}, {far, 2, 2, GLAUBER_FLOAT64}, {indices, 2, 2, GLAUBER_INT64}}};

    for (int kind = 0; kind < 3; kind++) {
        glauber_handle handle;
        glauber_buffer *buffers = all[kind];
        EXPECT(glauber_open(sources[kind], NULL), PYTHON_ERROR);
        PyErr_Clear();
        EXPECT(glauber_open(NULL, &handle), PYTHON_ERROR);
        PyErr_Clear();
        EXPECT(call(kind, &handle, buffers), NULL_POINTER);
        EXPECT(call(kind, NULL, buffers), NULL_POINTER);
        EXPECT(glauber_open(sources[kind], &handle), OK);
        EXPECT(call((kind + 1) % 3, &handle, all[(kind + 1) % 3]), WRONG_HANDLE);

        for (glauber_buffer *b = buffers; b < buffers + counts[kind]; b++) {
            const glauber_buffer good = *b;
            b->data = NULL;
            EXPECT(call(kind, &handle, buffers), NULL_POINTER);
            b->data = (const char *)good.data + 1;
            if (kind) EXPECT(call(kind, &handle, buffers), WRONG_LAYOUT);
            for (int k = 0; k < 6; k++) {
                *b = good, b->rows = sizes[k];
                EXPECT(call(kind, &handle, buffers), WRONG_SIZE);
                *b = good, b->columns = sizes[k];
                EXPECT(call(kind, &handle, buffers), WRONG_SIZE);
            }
            for (int k = 0; k < 5; k++) {
                *b = good, b->type = types[k];
                EXPECT(call(kind, &handle, buffers), WRONG_TYPE);
            }
            *b = good;
        }
        x[5] = NAN;
        if (kind) EXPECT(call(kind, &handle, buffers), NOT_FINITE);
        x[5] = -INFINITY;
        if (kind) EXPECT(call(kind, &handle, buffers), NOT_FINITE);
        x[5] = 6;

        EXPECT(call(kind, &handle, buffers), OK);
        EXPECT(glauber_close(&handle), OK);
        EXPECT(glauber_close(&handle), NULL_POINTER);
        EXPECT(call(kind, &handle, buffers), NULL_POINTER);
    }
    EXPECT(glauber_close(NULL), NULL_POINTER);
    return 0;
}
