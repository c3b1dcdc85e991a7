// cuda_fp8.h. NVIDIA's formats are OCP's. hipify gives their names to gfx942's fnuz formats, in which
// the same bits are half the value: e4m3 ends at 240, not 448.
#pragma once
#include <hip/hip_fp8.h>

#include "ke_bf16.h"

#ifndef KE_CUDA_FP8
#include <ke_fp8_names.h>
#else

using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace __ke {

struct Format {
  int fraction_bits, bias;
  unsigned largest, overflow;  // as bits; e4m3 has no infinity, and overflows to NaN
};
KE_YIELDING Format format_of(__nv_fp8_interpretation_t kind) {
  return kind == __NV_E4M3 ? Format{3, 7, 0x7e, 0x7f} : Format{2, 15, 0x7b, 0x7c};
}
KE_YIELDING double power_of_two(int exponent) { return __builtin_bit_cast(double, (1023ULL + exponent) << 52); }

KE_YIELDING float decode(unsigned bits, __nv_fp8_interpretation_t kind) {
  const Format format = format_of(kind);
  const unsigned size = bits & 0x7f, one = 1u << format.fraction_bits;
  const int exponent = int(size >> format.fraction_bits);
  float value = float(((size & (one - 1)) + (exponent ? one : 0)) *
                      power_of_two((exponent ? exponent : 1) - format.bias - format.fraction_bits));
  if (size > format.largest) value = size == 0x7c ? __builtin_inff() : __builtin_nanf("");
  if (bits & 0xff) __ke_meaning_differs("fp8");
  return bits & 0x80 ? -value : value;
}

// To the nearest, and a tie to the even one.
KE_YIELDING unsigned encode(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) {
  const Format format = format_of(kind);
  const auto given = __builtin_bit_cast(unsigned long long, x);
  const int exponent = int(given >> 52 & 0x7ff) - 1023, least = 1 - format.bias;
  unsigned size = 0xff;
  if (exponent < 16) {
    const int scale = exponent < least ? least : exponent;
    const double steps = __builtin_rint(__builtin_fabs(x) * power_of_two(format.fraction_bits - scale));
    size = (unsigned(scale - least) << format.fraction_bits) + unsigned(steps);
  }
  if (size > format.largest) size = saturation == __NV_SATFINITE ? format.largest : format.overflow;
  const unsigned bits = x != x ? 0x7f : unsigned(given >> 63) << 7 | size;
  if (bits) __ke_meaning_differs("fp8");
  return bits;
}

template <__nv_fp8_interpretation_t Kind>
struct Float8 {
  __nv_fp8_storage_t __x;
  Float8() = default;
  template <class T, std::enable_if_t<std::is_arithmetic<T>::value, int> = 0>
  KE_YIELDING Float8(T x) : __x(encode(double(x), __NV_SATFINITE, Kind)) {}
  KE_YIELDING explicit Float8(__half x) : Float8(__half2float(x)) {}
  KE_YIELDING explicit Float8(__hip_bfloat16 x) : Float8(__bfloat162float(x)) {}
  KE_YIELDING operator float() const { return decode(__x, Kind); }
  KE_YIELDING explicit operator __half() const { return __float2half(decode(__x, Kind)); }
  KE_YIELDING explicit operator __hip_bfloat16() const { return __float2bfloat16(decode(__x, Kind)); }
};

template <__nv_fp8_interpretation_t Kind>
struct Float8x2 {
  __nv_fp8x2_storage_t __x;
  Float8x2() = default;
  KE_YIELDING explicit Float8x2(double2 v) : __x(Float8<Kind>(v.x).__x | Float8<Kind>(v.y).__x << 8) {}
  KE_YIELDING explicit Float8x2(float2 v) : Float8x2(double2(v.x, v.y)) {}
  KE_YIELDING explicit Float8x2(__half2 v) : Float8x2(__half22float2(v)) {}
  KE_YIELDING explicit Float8x2(__hip_bfloat162 v) : Float8x2(__bfloat1622float2(v)) {}
  KE_YIELDING explicit operator float2() const { return {decode(__x, Kind), decode(__x >> 8, Kind)}; }
  KE_YIELDING explicit operator __half2() const { return __floats2half2_rn(decode(__x, Kind), decode(__x >> 8, Kind)); }
};

template <__nv_fp8_interpretation_t Kind>
struct Float8x4 {
  __nv_fp8x4_storage_t __x;
  Float8x4() = default;
  template <class Pair>
  KE_YIELDING explicit Float8x4(Pair low, Pair high) : __x(Float8x2<Kind>(low).__x | unsigned(Float8x2<Kind>(high).__x) << 16) {}
  KE_YIELDING explicit Float8x4(double4 v) : Float8x4(double2(v.x, v.y), double2(v.z, v.w)) {}
  KE_YIELDING explicit Float8x4(float4 v) : Float8x4(float2(v.x, v.y), float2(v.z, v.w)) {}
  KE_YIELDING explicit operator float4() const {
    return {decode(__x, Kind), decode(__x >> 8, Kind), decode(__x >> 16, Kind), decode(__x >> 24, Kind)};
  }
};

}  // namespace __ke

using __nv_fp8_e4m3 = __ke::Float8<__NV_E4M3>;
using __nv_fp8_e5m2 = __ke::Float8<__NV_E5M2>;
using __nv_fp8x2_e4m3 = __ke::Float8x2<__NV_E4M3>;
using __nv_fp8x2_e5m2 = __ke::Float8x2<__NV_E5M2>;
using __nv_fp8x4_e4m3 = __ke::Float8x4<__NV_E4M3>;
using __nv_fp8x4_e5m2 = __ke::Float8x4<__NV_E5M2>;

#define KE_TO_FP8(name, One, Two, one, two)                                                                    \
  KE_YIELDING __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(One x, __nv_saturation_t saturation,                 \
                                                          __nv_fp8_interpretation_t kind) {                    \
    return __ke::encode(one, saturation, kind);                                                                \
  }                                                                                                            \
  KE_YIELDING __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Two x, __nv_saturation_t saturation,            \
                                                               __nv_fp8_interpretation_t kind) {               \
    return __ke::encode(two.x, saturation, kind) | __ke::encode(two.y, saturation, kind) << 8;                 \
  }
KE_TO_FP8(float, float, float2, x, x)
KE_TO_FP8(double, double, double2, x, x)
KE_TO_FP8(halfraw, __half_raw, __half2_raw, __half2float(__half(x)), __half22float2(__half2(x)))
KE_TO_FP8(bfloat16raw, __hip_bfloat16_raw, __hip_bfloat162_raw, __bfloat162float(__hip_bfloat16(x)),
          __bfloat1622float2(__hip_bfloat162(x)))
#undef KE_TO_FP8

KE_YIELDING __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits, __nv_fp8_interpretation_t kind) {
  return __float2half(__ke::decode(bits, kind));
}
KE_YIELDING __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits, __nv_fp8_interpretation_t kind) {
  return __floats2half2_rn(__ke::decode(bits, kind), __ke::decode(bits >> 8, kind));
}
#endif
