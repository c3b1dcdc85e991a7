#include <hip/hip_runtime.h>

// Non-temporal, because nothing is read twice and the caches would only get in the way.
__global__ __launch_bounds__(1024) void stream(const float* __restrict__ x, float* __restrict__ y,
                                               int quads) {
  const size_t quad = size_t(blockIdx.x) * 1024 + threadIdx.x;
  if (quad >= size_t(quads)) return;
  typedef float Quad __attribute__((vector_size(16)));
  const Quad value = __builtin_nontemporal_load(reinterpret_cast<const Quad*>(x) + quad);
  __builtin_nontemporal_store(value * 2.0f, reinterpret_cast<Quad*>(y) + quad);
}
