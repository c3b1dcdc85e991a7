#include "config.h"
static_assert(__cplusplus >= 202002);
__global__ void fill(int* x) { x[threadIdx.x] = min(VALUE, 4); }
void fill_buffer(int* x) { fill<<<1, THREADS>>>(x); }
