"""Has clang read CUDA or HIP source as hipcc does: in a host pass and a device pass."""
