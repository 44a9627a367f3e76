# cython: language_level=3
"""What glauber.h imports: the version of the interface, and the way from an object to its handle."""

from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int64_t, intptr_t

ctypedef int64_t (*dispatcher)(int64_t, int64_t, int64_t, int64_t, double) noexcept nogil

# The private side of the header, which capi.pxd leaves out.
cdef extern from "glauber.h":
    const int VERSION_ "GLAUBER_VERSION"
    const int OK_ "GLAUBER_OK"
    const char *message_ "glauber_message"(int status)

    ctypedef struct Fields "glauber_handle":
        dispatcher dispatch
        int64_t table
        PyObject *owner

    ctypedef struct Table "glauber_api_":
        int version
        int (*open)(PyObject *, Fields *) except -1


cdef int open_handle(PyObject *source, Fields *handle) except -1:
    from ..engine.backend.handle import Handle  # only now, so that importing a consumer is quick

    if source == NULL or handle == NULL:
        raise ValueError("glauber_open was given a null pointer")
    owner = <object>source
    if not isinstance(owner, Handle):
        name = type(owner).__name__
        raise TypeError(f"a handle comes from a Stepper, a DeltaRule or a Searcher, not a {name}")
    handle.table = owner._address
    handle.dispatch = (<dispatcher *><intptr_t>handle.table)[0]
    handle.owner = source
    Py_INCREF(owner)
    return OK_


def message(int status):
    return message_(status).decode()


cdef Table table
table.version, table.open = VERSION_, open_handle
api = PyCapsule_New(&table, "glauber.bindings.capi.api", NULL)
VERSION = VERSION_
