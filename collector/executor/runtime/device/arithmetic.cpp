// gfx942's own arithmetic, on which AMD's maths library and HIP's headers are built.
#include <algorithm>
#include <climits>
#include <cmath>

#include "../internals.h"

namespace ke_cpu {
namespace {

constexpr double turn = 6.283185307179586;

// The sum of the products of each operand's `count` equal parts.
template <class Word>
Word dot(Word a, Word b, Word sum, int count, bool clamps) {
  const int bits = 32 / count;
  const auto part = [&](Word word, int i) { return (long long)(Word(unsigned(word) << bits * i) >> (32 - bits)); };
  long long total = sum;
  for (int i = 0; i < count; ++i) total += part(a, i) * part(b, i);
  const bool is_signed = Word(-1) < 0;
  return Word(clamps ? std::clamp<long long>(total, is_signed ? INT_MIN : 0, is_signed ? INT_MAX : UINT_MAX) : total);
}

float fp8_at(unsigned word, int byte, Element element) {
  return float(value_of(reinterpret_cast<const char*>(&word) + byte, element));
}

unsigned with_fp8_pair(float a, float b, unsigned old, bool is_high, Element element) {
  const unsigned pair = small_float(a, element) | small_float(b, element) << 8;
  return is_high ? (old & 0xFFFF) | pair << 16 : (old & 0xFFFF0000) | pair;
}

}  // namespace

extern "C" {

float ke_amdgcn_rcp_f32(const Site*, float x) { return 1 / x; }
double ke_amdgcn_rcp_f64(const Site*, double x) { return 1 / x; }
float ke_amdgcn_rsq_f32(const Site*, float x) { return 1 / std::sqrt(x); }
double ke_amdgcn_rsq_f64(const Site*, double x) { return 1 / std::sqrt(x); }
float ke_amdgcn_sqrt_f32(const Site*, float x) { return std::sqrt(x); }
double ke_amdgcn_sqrt_f64(const Site*, double x) { return std::sqrt(x); }
float ke_amdgcn_exp2_f32(const Site*, float x) { return std::exp2(x); }
float ke_amdgcn_log_f32(const Site*, float x) { return std::log2(x); }
float ke_amdgcn_sin_f32(const Site*, float turns) { return float(std::sin(turn * turns)); }
float ke_amdgcn_cos_f32(const Site*, float turns) { return float(std::cos(turn * turns)); }
float ke_amdgcn_fract_f32(const Site*, float x) { return std::min(x - std::floor(x), 0x1.fffffep-1f); }
float ke_amdgcn_fmed3_f32(const Site*, float a, float b, float c) {
  return std::fmax(std::fmin(a, b), std::fmin(std::fmax(a, b), c));
}
_Float16 ke_amdgcn_rcp_f16(const Site*, _Float16 x) { return 1 / x; }

int ke_ockl_mul24_i32(const Site*, int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
unsigned ke_ockl_mul24_u32(const Site*, unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
int ke_ockl_mul_hi_i32(const Site*, int a, int b) { return int((long long)a * b >> 32); }
unsigned ke_ockl_mul_hi_u32(const Site*, unsigned a, unsigned b) { return unsigned(Bits(a) * b >> 32); }
unsigned ke_ockl_clz_u32(const Site*, unsigned x) { return x ? __builtin_clz(x) : 32; }
Bits ke_ockl_clz_u64(const Site*, Bits x) { return x ? __builtin_clzll(x) : 64; }
unsigned ke_ockl_sadd_u32(const Site*, unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }
unsigned ke_amdgcn_ubfe_i32(const Site*, unsigned x, unsigned first, unsigned count) {
  return x >> (first & 31) & ((1u << (count & 31)) - 1);
}
// Selectors 8 to 11 spread a sign bit; 12 gives 0, and more give 255.
unsigned ke_amdgcn_perm(const Site*, unsigned high, unsigned low, unsigned selectors) {
  const Bits both = Bits(high) << 32 | low;
  unsigned result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const unsigned n = selectors >> shift & 0xFF;
    const Bits byte = n < 8 ? both >> 8 * n : n < 12 ? -(both >> (16 * (n - 8) + 15) & 1) : n == 12 ? 0 : 0xFF;
    result |= unsigned(byte & 0xFF) << shift;
  }
  return result;
}

int ke_amdgcn_sdot4(const Site*, int a, int b, int sum, bool clamps) { return dot(a, b, sum, 4, clamps); }
unsigned ke_amdgcn_udot4(const Site*, unsigned a, unsigned b, unsigned sum, bool clamps) { return dot(a, b, sum, 4, clamps); }
int ke_ockl_sdot2(const Site*, int* a, int* b, int sum, bool clamps) { return dot(*a, *b, sum, 2, clamps); }
int ke_ockl_sdot4(const Site*, int* a, int* b, int sum, bool clamps) { return dot(*a, *b, sum, 4, clamps); }
int ke_ockl_sdot8(const Site*, int a, int b, int sum, bool clamps) { return dot(a, b, sum, 8, clamps); }
unsigned ke_ockl_udot2(const Site*, unsigned* a, unsigned* b, unsigned sum, bool clamps) { return dot(*a, *b, sum, 2, clamps); }
unsigned ke_ockl_udot4(const Site*, unsigned* a, unsigned* b, unsigned sum, bool clamps) { return dot(*a, *b, sum, 4, clamps); }
unsigned ke_ockl_udot8(const Site*, unsigned a, unsigned b, unsigned sum, bool clamps) { return dot(a, b, sum, 8, clamps); }
float ke_amdgcn_fdot2(const Site*, const _Float16* a, const _Float16* b, float sum, bool clamps) {
  sum += float(a[0]) * float(b[0]) + float(a[1]) * float(b[1]);
  return clamps ? std::clamp(sum, 0.0f, 1.0f) : sum;
}
float ke_ockl_fdot2(const Site* site, const _Float16* a, const _Float16* b, float sum, bool clamps) {
  return ke_amdgcn_fdot2(site, a, b, sum, clamps);
}

#define KE_FP8(name, element)                                                                       \
  float ke_amdgcn_cvt_f32_##name(const Site*, unsigned word, int byte) { return fp8_at(word, byte, element); } \
  void ke_amdgcn_cvt_pk_f32_##name(const Site*, unsigned word, bool is_high, float* pair) {         \
    for (int i = 0; i < 2; ++i) pair[i] = fp8_at(word, 2 * is_high + i, element);                   \
  }                                                                                                 \
  unsigned ke_amdgcn_cvt_pk_##name##_f32(const Site*, float a, float b, unsigned old, bool is_high) { \
    return with_fp8_pair(a, b, old, is_high, element);                                              \
  }
KE_FP8(fp8, Element::e4m3_fnuz) KE_FP8(bf8, Element::e5m2_fnuz)

}  // extern "C"
}  // namespace ke_cpu
