#include <hip/hip_runtime.h>

// A block computes TILE x TILE outputs, 2 x 2 a thread, which halves the LDS reads for each FMA.
static_assert(TILE % 2 == 0, "tile must be even");
constexpr int HALF = TILE / 2;

__device__ inline float element(const float* m, int row, int col, int n) {
  return row < n && col < n ? m[row * n + col] : 0.0f;
}

__global__ __launch_bounds__(HALF * HALF) void matrix_multiply_tiled(
    const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  // A wave reads one column of several rows of A at once. The padding spreads those rows over
  // the banks, and keeps each one aligned for 16-byte reads.
  __shared__ float a_tile[TILE][TILE + 4];
  __shared__ float b_tile[TILE][TILE];

  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum[2][2] = {}, next_a[2][2], next_b[2][2];

  const auto fetch = [&](int k0) {
#pragma unroll
    for (int i = 0; i < 2; ++i)
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        next_a[i][j] = element(a, row + i * HALF, k0 + tx + j * HALF, n);
        next_b[i][j] = element(b, k0 + ty + i * HALF, col + j * HALF, n);
      }
  };

  fetch(0);
  for (int k0 = 0; k0 < n; k0 += TILE) {
#pragma unroll
    for (int i = 0; i < 2; ++i)
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        a_tile[ty + i * HALF][tx + j * HALF] = next_a[i][j];
        b_tile[ty + i * HALF][tx + j * HALF] = next_b[i][j];
      }
    __syncthreads();

    // These loads are in flight while the arithmetic below runs.
    if (k0 + TILE < n) fetch(k0 + TILE);

#pragma unroll
    for (int k = 0; k < TILE; ++k)
#pragma unroll
      for (int i = 0; i < 2; ++i)
#pragma unroll
        for (int j = 0; j < 2; ++j) sum[i][j] += a_tile[ty + i * HALF][k] * b_tile[k][tx + j * HALF];
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 2; ++i)
#pragma unroll
    for (int j = 0; j < 2; ++j)
      if (row + i * HALF < n && col + j * HALF < n)
        c[(row + i * HALF) * n + col + j * HALF] = sum[i][j];
}
