#include <cstdio>
#define FACTOR 2
#include "scale.cuh"

__device__ float first_lane(float v) { return __shfl_sync(0xffffffff, v, 0); }

__global__ void fill(float* x) { x[threadIdx.x] = threadIdx.x % warpSize; }
__global__ void idle(float* x) { x[0] = 1; }
__global__ void masked(float* x) { x[0] = first_lane(x[0]); }
__global__ void masked_too(float* x) { x[0] = __shfl_down_sync(0xffffffff, x[0], 1); }
template <class T> __global__ void masked_template(T* x) { x[0] = __shfl_sync(0xffffffff, x[0], 0); }
template <class T> __global__ void idle_template(T* x) { x[0] = __shfl_sync(~0ull, x[0], 0); }
__global__ void with_ptx(unsigned* x) { asm("mov.u32 %0, %%laneid;" : "=r"(x[0])); }
__global__ void misspelt(float* x) { x[0] = undeclared; }
#ifdef WITH_EXTRAS
__global__ void extra(float* x) { x[0] = 2; }
#endif

int main() {
  float *x, last;
  cudaMalloc(&x, 256);
  fill<<<1, 64>>>(x);
  cudaMemcpy(&last, x + 63, 4, cudaMemcpyDeviceToHost);
  printf("%g\n", last);
  scale<<<1, 64>>>(x);
}
