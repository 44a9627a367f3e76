"""Prepares the handles through which other libraries' compiled code calls the kernels."""
