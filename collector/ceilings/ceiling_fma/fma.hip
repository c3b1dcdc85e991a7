#include <hip/hip_runtime.h>

// Pairs, because the datasheet's fp32 rate needs v_pk_fma_f32.
typedef float Pair __attribute__((vector_size(8)));
constexpr int PAIRS = 8;

__global__ __launch_bounds__(256) void fma_chains(const float* __restrict__ x,
                                                  float* __restrict__ y, float scale, int steps,
                                                  int threads) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= threads) return;
  const float shift = x[i];
  Pair chains[PAIRS];
#pragma unroll
  for (int k = 0; k < PAIRS; ++k) chains[k] = Pair{2.0f * k, 2.0f * k + 1.0f};
#pragma unroll 16
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int k = 0; k < PAIRS; ++k) chains[k] = chains[k] * scale + shift;
  float sum = 0.0f;
#pragma unroll
  for (int k = 0; k < PAIRS; ++k) sum += chains[k][0] + chains[k][1];
  y[i] = sum;
}
