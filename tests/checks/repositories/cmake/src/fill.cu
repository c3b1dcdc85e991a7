#include "config.h"
__global__ void fill(int* x) { x[threadIdx.x] = VALUE; }
void fill_buffer(int* x) { fill<<<1, THREADS>>>(x); }
