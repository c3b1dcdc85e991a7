#include <cuda_runtime.h>

constexpr int TAPS = 2 * RADIUS + 1;

__global__ void convolve(const float* __restrict__ image, const float* __restrict__ weights,
                         float* __restrict__ result, int n) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < TAPS; ++i)
#pragma unroll
    for (int j = 0; j < TAPS; ++j) {
      const int y = row + i - RADIUS, x = col + j - RADIUS;
      if (y >= 0 && y < n && x >= 0 && x < n) sum += weights[i * TAPS + j] * image[y * n + x];
    }
  result[row * n + col] = sum;
}
