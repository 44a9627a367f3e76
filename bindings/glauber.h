/* Glauber's kernels for C and C++. The manual's page "A backend for other libraries" has the rest.
 *
 * Compile with glauber.get_include() on the include path. There is nothing to link.
 * Every call returns a status, and only GLAUBER_OK, which is not 0, means success.
 */
#ifndef GLAUBER_H
#define GLAUBER_H

#include <Python.h>
#include <stdint.h>

#define GLAUBER_VERSION 1

enum {
    GLAUBER_PYTHON_ERROR = -1, /* an exception is set */
    GLAUBER_FAILED,
    GLAUBER_OK,
    GLAUBER_NULL_POINTER,
    GLAUBER_WRONG_HANDLE,
    GLAUBER_WRONG_TYPE,
    GLAUBER_WRONG_SIZE,
    GLAUBER_WRONG_LAYOUT,
    GLAUBER_NOT_FINITE,
    GLAUBER_OUT_OF_RANGE,
    GLAUBER_BUSY,
    GLAUBER_DIVERGED,
    GLAUBER_CHANGED
};

enum { GLAUBER_NOTHING = 1, GLAUBER_INT8, GLAUBER_UINT8, GLAUBER_INT64, GLAUBER_FLOAT32, GLAUBER_FLOAT64 };

/* The caller's memory, row after row without gaps. */
typedef struct {
    const void *data;
    int64_t rows, columns, type;
} glauber_buffer;

/* The fields of these two are private. */
typedef struct {
    int64_t (*dispatch)(int64_t table, int64_t kind, int64_t buffers, int64_t count, double rate);
    int64_t table;
    PyObject *owner;
} glauber_handle;

typedef struct {
    int version; /* stays first in every version */
    int (*open)(PyObject *, glauber_handle *);
} glauber_api_;

static inline const glauber_api_ *glauber_load_(void) {
    const glauber_api_ *api;
    PyObject *module = PyImport_ImportModule("glauber.bindings.capi");
    if (!module) return NULL;
    Py_DECREF(module);
    api = (const glauber_api_ *)PyCapsule_Import("glauber.bindings.capi.api", 0);
    if (!api || api->version == GLAUBER_VERSION) return api;
    PyErr_Format(PyExc_ImportError,
                 "this module was compiled for version %d of Glauber's C interface, but version %d "
                 "is installed: compile it again", GLAUBER_VERSION, api->version);
    return NULL;
}

/* With the GIL. */

/* Checks the version. Call it when your module is imported. */
static inline int glauber_import(void) { return glauber_load_() ? GLAUBER_OK : GLAUBER_PYTHON_ERROR; }

/* Fills `handle` from a Stepper, a DeltaRule or a Searcher, and keeps that alive until it is closed. */
static inline int glauber_open(PyObject *source, glauber_handle *handle) {
    const glauber_api_ *api;
    const glauber_handle closed = {NULL, 0, NULL};
    if (handle) *handle = closed;
    return (api = glauber_load_()) ? api->open(source, handle) : GLAUBER_PYTHON_ERROR;
}

/* No call may be under way on the handle. Later ones give GLAUBER_NULL_POINTER. */
static inline int glauber_close(glauber_handle *handle) {
    if (!handle || !handle->dispatch) return GLAUBER_NULL_POINTER;
    handle->dispatch = NULL;
    Py_CLEAR(handle->owner);
    return GLAUBER_OK;
}

/* With or without the GIL, from any thread. */

static inline glauber_buffer glauber_view(const void *data, int64_t rows, int64_t columns, int type) {
    const glauber_buffer buffer = {data, rows, columns, type};
    return buffer;
}

#define GLAUBER_NO_STATES glauber_view(NULL, 0, 0, GLAUBER_NOTHING)

static inline int glauber_call_(const glauber_handle *handle, int kind, const glauber_buffer *four,
                                int64_t count, double rate) {
    if (!handle || !handle->dispatch) return GLAUBER_NULL_POINTER;
    return (int)handle->dispatch(handle->table, kind, (int64_t)(intptr_t)four, count, rate);
}

/* Moves the chains to `start`, sweeps, and writes their states to `end`. Both are int8
 * (chains, units), and may be the same buffer or GLAUBER_NO_STATES. */
static inline int glauber_gibbs(const glauber_handle *stepper, glauber_buffer start, int64_t sweeps,
                                glauber_buffer end) {
    const glauber_buffer four[] = {start, end, GLAUBER_NO_STATES, GLAUBER_NO_STATES};
    return glauber_call_(stepper, 1, four, sweeps, 0.0);
}

/* One pass over x (samples, inputs) and y (samples, outputs). Updates the float64 buffers
 * coef (outputs, inputs) and intercept (1, outputs). */
static inline int glauber_delta(const glauber_handle *rule, glauber_buffer x, glauber_buffer y,
                                double rate, glauber_buffer coef, glauber_buffer intercept) {
    const glauber_buffer four[] = {x, y, coef, intercept};
    return glauber_call_(rule, 2, four, 0, rate);
}

/* Writes float64 distances and int64 indices, both (queries, k), in order of (distance, index). */
static inline int glauber_nearest(const glauber_handle *searcher, glauber_buffer queries,
                                  glauber_buffer distances, glauber_buffer indices) {
    const glauber_buffer four[] = {queries, distances, indices, GLAUBER_NO_STATES};
    return glauber_call_(searcher, 3, four, 0, 0.0);
}

static inline const char *glauber_message(int status) {
    switch (status) {
    case GLAUBER_PYTHON_ERROR: return "a Python exception was raised";
    case GLAUBER_FAILED: return "a kernel failed, which is a fault in Glauber";
    case GLAUBER_OK: return "success";
    case GLAUBER_NULL_POINTER: return "a pointer is null, or the handle is not open";
    case GLAUBER_WRONG_HANDLE: return "the handle was prepared for another kind of call";
    case GLAUBER_WRONG_TYPE: return "a buffer's values are not of the type that the handle takes";
    case GLAUBER_WRONG_SIZE: return "a buffer's shape does not suit the handle or the other buffers";
    case GLAUBER_WRONG_LAYOUT:
        return "a buffer is misaligned or has gaps, or an output is read-only or overlaps another buffer";
    case GLAUBER_NOT_FINITE: return "a value is NaN or infinite";
    case GLAUBER_OUT_OF_RANGE:
        return "a value is out of range: negative sweeps, a state that a unit cannot have, a rate "
               "that is not positive, or numbers whose squares overflow or vanish";
    case GLAUBER_BUSY: return "another thread is using the handle: give each thread its own";
    case GLAUBER_DIVERGED: return "the weights would diverge: lower the rate, or rescale the inputs";
    case GLAUBER_CHANGED: return "the references have been changed: prepare a new Searcher";
    default: return "not a status of Glauber's";
    }
}

#endif
