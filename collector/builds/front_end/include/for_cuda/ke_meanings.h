// Calls that compile under both nvcc and hipcc, and mean different things. Each kind has its own
// switch, so that a build at 64 lanes can show which one is the cause of a fault.
#pragma once
#include "../ke_lanes.h"

#ifdef KE_CUDA_MEANINGS
#define KE_CUDA_MIN_MAX 1
#define KE_CUDA_BIT_COUNTS 1
#define KE_CUDA_FP8 1
#endif

// An overload with this attribute wins over AMD's of the same parameters.
#define KE_PREFERRED __attribute__((enable_if(true, ""))) KE_DEVICE

#ifdef KE_CUDA_MIN_MAX
// CUDA works in the arguments' common type. HIP works in int on the host, and on the device in
// double if the types differ.
namespace __ke {

template <class A, class B, class... None>
using Common = std::enable_if_t<std::is_arithmetic<A>::value && std::is_arithmetic<B>::value && !sizeof...(None),
                                decltype(A() + B())>;

template <class T>
int as_int(T x) {
  // What x86 gives for a float that no int holds.
  if (std::is_floating_point<T>::value && !(double(x) > -0x1p31 && double(x) < 0x1p31)) return -__INT_MAX__ - 1;
  return int(x);
}

}  // namespace __ke

// On the host, the empty pack lets std::min and the user's templates win where they match.
#define KE_EXTREME(name, beats)                                                \
  template <class A, class B, class... None>                                   \
  __host__ __forceinline__ __ke::Common<A, B, None...> name(A a, B b, None...) { KE_EXTREME_BODY(beats, __ke::as_int) } \
  template <class A, class B>                                                  \
  KE_PREFERRED __ke::Common<A, B> name(A a, B b) { KE_EXTREME_BODY(beats, double) }
#define KE_EXTREME_BODY(beats, as_hip_takes)                                   \
  using T = decltype(a + b);                                                   \
  const T result = T(b) beats T(a) || a != a ? T(b) : T(a);                    \
  const double x = as_hip_takes(a), y = as_hip_takes(b);                       \
  if ((y beats x || x != x ? y : x) != double(result)) __ke_meaning_differs("min_max"); \
  return result;
KE_EXTREME(min, <)
KE_EXTREME(max, >)
#undef KE_EXTREME
#undef KE_EXTREME_BODY
#endif

#ifdef KE_CUDA_BIT_COUNTS
// HIP's are unsigned, so that `__ffs(x) - 1 < 0` is never true.
KE_PREFERRED int __popc(unsigned x) { return __builtin_popcount(x); }
KE_PREFERRED int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
KE_PREFERRED int __ffs(int x) { return __builtin_ffs(x); }
KE_PREFERRED int __ffs(unsigned x) { return __builtin_ffs(int(x)); }
KE_PREFERRED int __ffsll(long long x) { return __builtin_ffsll(x); }
KE_PREFERRED int __ffsll(unsigned long long x) { return __builtin_ffsll((long long)x); }
#endif

#ifdef KE_CUDA_MEANINGS
KE_PREFERRED unsigned __ballot(int vote) { return unsigned(__ke::ballot(vote)); }
#endif
