"""A SimPy model of the GPU."""
