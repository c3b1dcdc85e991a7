#include <hip/hip_runtime.h>

using Sums = float __attribute__((vector_size(16)));

// Each of a block's four waves computes 32 x 32 outputs, as 2 x 2 MFMAs of 16 x 16.
__global__ void multiply(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float a_tile[64][18], b_tile[16][80];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64, left = blockIdx.x * 64;
  const int quarter = y % 4, wave_top = y / 8 * 32, wave_left = y / 4 % 2 * 32;
  Sums sums[2][2] = {};
  for (int first = 0; first < k; first += 16) {
    for (int j = 0; j < 4; j++) {
      a_tile[16 * j + y][x] = a[(top + 16 * j + y) * k + first + x];
      b_tile[y][4 * x + j] = b[(first + y) * n + left + 4 * x + j];
    }
    __syncthreads();
    for (int i = 0; i < 16; i += 4)
      for (int r = 0; r < 2; r++)
        for (int s = 0; s < 2; s++)
          sums[r][s] = __builtin_amdgcn_mfma_f32_16x16x4f32(
              a_tile[wave_top + 16 * r + x][i + quarter],
              b_tile[i + quarter][wave_left + 16 * s + x], sums[r][s], 0, 0, 0);
    __syncthreads();
  }
  for (int r = 0; r < 2; r++)
    for (int s = 0; s < 2; s++)
      for (int j = 0; j < 4; j++)
        c[(top + wave_top + 16 * r + 4 * quarter + j) * n + left + wave_left + 16 * s + x] = sums[r][s][j];
}
