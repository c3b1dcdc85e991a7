// cuda_bf16.h: AMD's header, and under nvcc's macros the commonest functions that it lacks.
#pragma once
#include <hip/hip_bf16.h>

#ifdef KE_NVCC_MACROS
#include "ke_fp16.h"  // as CUDA's does

template <class... None>
KE_YIELDING __hip_bfloat16 __float2bfloat16_rn(float x, None...) { return __float2bfloat16(x); }
template <class... None>
KE_YIELDING __hip_bfloat162 make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y, None...) { return {x, y}; }
template <class... None>
KE_YIELDING __hip_bfloat162 __floats2bfloat162_rn(float x, float y, None...) { return __float22bfloat162_rn(float2(x, y)); }
template <class... None>
KE_YIELDING __hip_bfloat162 __float2bfloat162_rn(float x, None...) { return __float22bfloat162_rn(float2(x, x)); }

#define KE_BFLOAT(T, Bits)                                                                                      \
  KE_EXTRA T atomicAdd(T* address, T value, None...) { return __ke::add_atomically<Bits>(address, value); }     \
  KE_BFLOAT_SHUFFLE(T, Bits, __shfl, int) KE_BFLOAT_SHUFFLE(T, Bits, __shfl_xor, int)                           \
  KE_BFLOAT_SHUFFLE(T, Bits, __shfl_up, unsigned) KE_BFLOAT_SHUFFLE(T, Bits, __shfl_down, unsigned)
#define KE_BFLOAT_SHUFFLE(T, Bits, name, Lane)                          \
  KE_EXTRA T name(T value, int lane, int width, None...) {              \
    Bits bits;                                                          \
    __builtin_memcpy(&bits, &value, sizeof bits);                       \
    bits = name(unsigned(bits), Lane(lane), width);                     \
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof bits);   \
    return value;                                                       \
  }
KE_BFLOAT(__hip_bfloat16, unsigned short)
KE_BFLOAT(__hip_bfloat162, unsigned)
#undef KE_BFLOAT
#undef KE_BFLOAT_SHUFFLE
#endif
