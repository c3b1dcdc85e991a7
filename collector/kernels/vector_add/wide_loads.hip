#include <hip/hip_runtime.h>

// Each lane moves 16 bytes with one global_load_dwordx4, the widest load there is.
__global__ __launch_bounds__(256) void vector_add_wide(const float* __restrict__ a,
                                                       const float* __restrict__ b,
                                                       float* __restrict__ c, int n) {
  const int quad = blockIdx.x * 256 + threadIdx.x;
  if (quad < n / 4) {
    const float4 x = reinterpret_cast<const float4*>(a)[quad];
    const float4 y = reinterpret_cast<const float4*>(b)[quad];
    reinterpret_cast<float4*>(c)[quad] = x + y;
  } else if (quad == n / 4) {
    for (int i = 4 * quad; i < n; ++i) c[i] = a[i] + b[i];
  }
}
