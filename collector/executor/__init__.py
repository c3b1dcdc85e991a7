"""Runs CUDA and HIP on the CPU, as clang compiles them for gfx942."""
