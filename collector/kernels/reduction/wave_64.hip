#include <hip/hip_runtime.h>

constexpr int BLOCK = 256;

__global__ __launch_bounds__(BLOCK) void sum_wave_64(const float* __restrict__ x,
                                                     float* __restrict__ total, int n) {
  // Sized for the narrowest wave, because warpSize is not a constant from ROCm 7 on.
  __shared__ float partial[BLOCK / 32];
  const int first = blockIdx.x * BLOCK + threadIdx.x, stride = gridDim.x * BLOCK;
  const float4* quads = reinterpret_cast<const float4*>(x);

  // Four independent sums, so that no add waits for another.
  float4 sums = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
#pragma unroll 4
  for (int i = first; i < n / 4; i += stride) sums += quads[i];
  float sum = (sums.x + sums.y) + (sums.z + sums.w);
  if (first < n % 4) sum += x[n - 1 - first];

  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
  __syncthreads();

  if (threadIdx.x == 0) {
    for (int wave = 1; wave < BLOCK / warpSize; ++wave) sum += partial[wave];
    atomicAdd(total, sum);
  }
}
