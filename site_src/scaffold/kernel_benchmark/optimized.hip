#include <hip/hip_runtime.h>

__global__ void saxpy_wide(float a, const float* __restrict__ x, float* __restrict__ y, int n) {
  const int quad = blockIdx.x * blockDim.x + threadIdx.x;
  if (quad < n / 4) {
    reinterpret_cast<float4*>(y)[quad] += a * reinterpret_cast<const float4*>(x)[quad];
  } else if (quad == n / 4) {
    for (int i = 4 * quad; i < n; ++i) y[i] = a * x[i] + y[i];
  }
}
