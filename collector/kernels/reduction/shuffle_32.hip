#include <hip/hip_runtime.h>

constexpr int BLOCK = 256;

// WRONG ON PURPOSE. Waves are counted with warpSize, but the shuffles cover only 32 lanes.
// It compiles, runs and is right on NVIDIA hardware; with 64 lanes it sums half of the input.
__global__ void sum_shuffle_32(const float* __restrict__ x, float* __restrict__ total, int n) {
  __shared__ float partial[BLOCK / 32];
  float sum = 0.0f;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) sum += x[i];

  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
  __syncthreads();

  if (threadIdx.x == 0) {
    for (int wave = 1; wave < BLOCK / warpSize; ++wave) sum += partial[wave];
    atomicAdd(total, sum);
  }
}
