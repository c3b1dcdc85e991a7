#include <hip/hip_runtime.h>

constexpr int TILE = 32, RUN = 4;  // a thread computes RUN outputs side by side
constexpr int THREADS = TILE * TILE / RUN;
constexpr int TAPS = 2 * RADIUS + 1, SPAN = TILE + 2 * RADIUS;

// LDS serves 32 lanes at once from 32 banks. Those lanes are 8 threads, 4 floats apart, in each
// of 4 rows: one row covers every fourth bank. An odd pitch moves each row onto its own banks.
constexpr int PITCH = SPAN | 1;

__global__ __launch_bounds__(THREADS) void convolve_tiled(const float* __restrict__ image,
                                                          const float* __restrict__ weights,
                                                          float* __restrict__ result, int n) {
  __shared__ float tile[SPAN][PITCH];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const int thread = threadIdx.y * (TILE / RUN) + threadIdx.x;

  // Every load is issued before the first is stored, so that their latencies overlap.
  constexpr int LOADS = (SPAN * SPAN + THREADS - 1) / THREADS;
  float loaded[LOADS];
#pragma unroll
  for (int k = 0; k < LOADS; ++k) {
    const int i = thread + k * THREADS;
    const int y = top + i / SPAN - RADIUS, x = left + i % SPAN - RADIUS;
    loaded[k] = i < SPAN * SPAN && y >= 0 && y < n && x >= 0 && x < n ? image[y * n + x] : 0.0f;
  }
#pragma unroll
  for (int k = 0; k < LOADS; ++k) {
    const int i = thread + k * THREADS;
    if (i < SPAN * SPAN) tile[i / SPAN][i % SPAN] = loaded[k];
  }
  __syncthreads();

  // Each value is read from LDS once and used for up to RUN outputs. The weights are the same
  // for every lane, so they arrive in scalar registers.
  float sum[RUN] = {};
#pragma unroll
  for (int i = 0; i < TAPS; ++i) {
    float window[RUN + TAPS - 1];
#pragma unroll
    for (int j = 0; j < RUN + TAPS - 1; ++j) window[j] = tile[threadIdx.y + i][RUN * threadIdx.x + j];
#pragma unroll
    for (int j = 0; j < TAPS; ++j)
#pragma unroll
      for (int k = 0; k < RUN; ++k) sum[k] += weights[i * TAPS + j] * window[j + k];
  }

  const int row = top + threadIdx.y, col = left + RUN * threadIdx.x;
  if (row >= n || col >= n) return;
  if (n % RUN == 0) {
    *reinterpret_cast<float4*>(&result[row * n + col]) = make_float4(sum[0], sum[1], sum[2], sum[3]);
  } else {
    for (int k = 0; k < RUN && col + k < n; ++k) result[row * n + col + k] = sum[k];
  }
}
