"""Plain NumPy twins of the kernels, written from the maths and sharing no code with them."""
