#include <cuda_runtime.h>

constexpr int BLOCK = 256;

__global__ void sum_tree(const float* __restrict__ x, float* __restrict__ total, int n) {
  __shared__ float partial[BLOCK];
  float sum = 0.0f;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += x[i];
  partial[threadIdx.x] = sum;
  __syncthreads();

  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}
