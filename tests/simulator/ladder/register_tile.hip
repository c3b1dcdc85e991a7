#include <hip/hip_runtime.h>

// A block computes 64 x 64 outputs, and each thread 4 x 4 of them.
__global__ void multiply(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float a_tile[64][16], b_tile[16][64];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sums[4][4] = {};
  for (int first = 0; first < k; first += 16) {
    for (int j = 0; j < 4; j++) {
      a_tile[16 * j + y][x] = a[(top + 16 * j + y) * k + first + x];
      b_tile[y][4 * x + j] = b[(first + y) * n + left + 4 * x + j];
    }
    __syncthreads();
    for (int i = 0; i < 16; i++)
      for (int r = 0; r < 4; r++)
        for (int s = 0; s < 4; s++) sums[r][s] += a_tile[16 * r + y][i] * b_tile[i][4 * x + s];
    __syncthreads();
  }
  for (int r = 0; r < 4; r++)
    for (int s = 0; s < 4; s++) c[(top + 16 * r + y) * n + left + 4 * x + s] = sums[r][s];
}
