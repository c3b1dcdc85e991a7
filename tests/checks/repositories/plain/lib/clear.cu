static __global__ void second(float* x) { x[threadIdx.x + 1] = 0; }
static __global__ void zero(float* x) { x[threadIdx.x] = 0; }
void clear(float* x) { zero<<<1, 64>>>(x); }
