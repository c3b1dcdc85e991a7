// What nvcc has and HIP lacks, for code that keeps it from hipcc with an #if. Each is a template, so
// that HIP's own, where a release has one, and the user's are preferred.
#pragma once
// nvcc includes these by itself.
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../ke_lanes.h"

#define __grid_constant__
#define __builtin_align__(bytes) __attribute__((aligned(bytes)))
#define __maxnreg__(registers)

#define KE_EXTRA template <class... None> KE_DEVICE
KE_EXTRA void __trap(None...) { __builtin_trap(); }
KE_EXTRA void __nanosleep(unsigned, None...) {}

// CUDA has one of each, so any integer will do. HIP's two overloads would be ambiguous.
template <class T, class... None>
KE_DEVICE int __ffs(T x, None...) { return __builtin_ffs(int(x)); }
template <class T, class... None>
KE_DEVICE int __ffsll(T x, None...) { return __builtin_ffsll((long long)x); }

KE_EXTRA int __dp4a(int a, int b, int sum, None...) {
  for (int shift = 0; shift < 32; shift += 8) sum += (signed char)(a >> shift) * (signed char)(b >> shift);
  return sum;
}
KE_EXTRA unsigned __dp4a(unsigned a, unsigned b, unsigned sum, None...) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}

#define KE_EXTREMES(prefix, T)                                                                   \
  template <class... None> KE_YIELDING T prefix##min(T a, T b, None...) { return b < a ? b : a; } \
  template <class... None> KE_YIELDING T prefix##max(T a, T b, None...) { return b > a ? b : a; }
KE_EXTREMES(u, unsigned)
KE_EXTREMES(ll, long long)
KE_EXTREMES(ull, unsigned long long)
#undef KE_EXTREMES

// A hint for the cache changes no result.
#define KE_LOAD(name) \
  template <class T, class... None> KE_DEVICE T name(const T* from, None...) { return *from; }
#define KE_STORE(name) \
  template <class T, class... None> KE_DEVICE void name(T* to, std::common_type_t<T> value, None...) { *to = value; }
KE_LOAD(__ldg) KE_LOAD(__ldca) KE_LOAD(__ldcg) KE_LOAD(__ldcs) KE_LOAD(__ldcv) KE_LOAD(__ldlu)
KE_STORE(__stcg) KE_STORE(__stcs) KE_STORE(__stwb) KE_STORE(__stwt)
#undef KE_LOAD
#undef KE_STORE

#define KE_IN_BLOCK(name) \
  template <class T, class... Values> KE_DEVICE T name##_block(T* address, Values... values) { return name(address, T(values)...); }
KE_IN_BLOCK(atomicAdd) KE_IN_BLOCK(atomicSub) KE_IN_BLOCK(atomicExch) KE_IN_BLOCK(atomicCAS)
KE_IN_BLOCK(atomicMin) KE_IN_BLOCK(atomicMax) KE_IN_BLOCK(atomicInc) KE_IN_BLOCK(atomicDec)
KE_IN_BLOCK(atomicAnd) KE_IN_BLOCK(atomicOr) KE_IN_BLOCK(atomicXor)
#undef KE_IN_BLOCK

// CUDA's C++ API takes a pointer of any type here.
template <class T, class... None>
inline hipError_t hipHostAlloc(T** pointer, size_t bytes, unsigned flags, None...) {
  return hipHostMalloc(pointer, bytes, flags);
}
template <class T, class... None>
inline hipError_t hipHostGetDevicePointer(T** on_device, void* on_host, unsigned flags, None...) {
  return hipHostGetDevicePointer(reinterpret_cast<void**>(on_device), on_host, flags);
}
