# Glauber's kernels for Cython: `from glauber.bindings.capi cimport *`. glauber.h describes each call.

from libc.stdint cimport int64_t

cdef extern from "glauber.h":
    enum:
        GLAUBER_VERSION
    enum:
        GLAUBER_PYTHON_ERROR, GLAUBER_FAILED, GLAUBER_OK, GLAUBER_NULL_POINTER, GLAUBER_WRONG_HANDLE
        GLAUBER_WRONG_TYPE, GLAUBER_WRONG_SIZE, GLAUBER_WRONG_LAYOUT, GLAUBER_NOT_FINITE
        GLAUBER_OUT_OF_RANGE, GLAUBER_BUSY, GLAUBER_DIVERGED, GLAUBER_CHANGED
    enum:
        GLAUBER_NOTHING, GLAUBER_INT8, GLAUBER_UINT8, GLAUBER_INT64, GLAUBER_FLOAT32, GLAUBER_FLOAT64

    ctypedef struct glauber_handle:
        pass
    ctypedef struct glauber_buffer:
        const void *data
        int64_t rows, columns, type

    int glauber_import() except -1
    int glauber_open(object source, glauber_handle *handle) except -1
    int glauber_close(glauber_handle *handle)

cdef extern from "glauber.h" nogil:
    const glauber_buffer GLAUBER_NO_STATES
    glauber_buffer glauber_view(const void *data, int64_t rows, int64_t columns, int type)
    const char *glauber_message(int status)

    int glauber_gibbs(const glauber_handle *stepper, glauber_buffer start, int64_t sweeps,
                      glauber_buffer end)
    int glauber_delta(const glauber_handle *rule, glauber_buffer x, glauber_buffer y, double rate,
                      glauber_buffer coef, glauber_buffer intercept)
    int glauber_nearest(const glauber_handle *searcher, glauber_buffer queries,
                        glauber_buffer distances, glauber_buffer indices)
