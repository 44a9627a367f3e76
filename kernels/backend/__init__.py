"""Whole calls for other libraries' compiled code, which has no Python to drive the kernels.

A *job* is a named tuple of prepared arrays, and of the addresses of the very kernels that Python
calls. An *entry* (`gibbs`, `delta`, `nearest`) checks the caller's buffers, drives those kernels
and gives a status. A *handle* is a table of *seats*, each with a job, its entry and a lock, and
`handles.dispatch` is the one function that C sees. `addresses` has what that takes of Numba.
"""
