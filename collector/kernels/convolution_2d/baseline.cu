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
      // Clamped and masked, not branched, so that the loads do not wait for one another.
      const int safe_y = min(max(y, 0), n - 1), safe_x = min(max(x, 0), n - 1);
      const float inside = y == safe_y && x == safe_x;
      sum += inside * weights[i * TAPS + j] * image[safe_y * n + safe_x];
    }
  result[row * n + col] = sum;
}
