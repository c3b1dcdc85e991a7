// nvcuda::wmma and rocWMMA. A fragment is spread over the whole wave. At 64 lanes it has rocWMMA's
// shapes and types, and a product is gfx942's MFMA instructions. At 32, an accumulator has an A100's layout.
#pragma once
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <type_traits>

#include "ke_lanes.h"

// Every lane of the wave gets the `bytes` of each, in the order of lanes.
KE_CALL(__ke_gather_lanes(const void* /* own */, int /* bytes */, void* /* all */))

namespace rocwmma {

struct row_major {};
struct col_major {};
struct matrix_a {};
struct matrix_b {};
struct accumulator {};
enum layout_t : uint32_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

using float16_t = _Float16;
using hfloat16_t = __half;
using bfloat16_t = hip_bfloat16;
using float32_t = float;
using float64_t = double;
using index_t = int32_t;
using ::int32_t, ::int64_t, ::int8_t, ::uint32_t, ::uint64_t, ::uint8_t;

namespace Constants {
constexpr uint32_t AMDGCN_WAVE_SIZE = KE_WAVEFRONT, AMDGCN_WAVE_SIZE_32 = 32, AMDGCN_WAVE_SIZE_64 = 64;
}

namespace detail {

constexpr int wave = KE_WAVEFRONT;
#ifdef KE_CUDA_MEANINGS
constexpr bool is_nvidia = true;
#else
constexpr bool is_nvidia = false;
#endif

template <class T, class... Kinds>
constexpr bool is_one_of = (std::is_same<T, Kinds>::value || ...);
template <class T>
using Stored = std::conditional_t<std::is_same<T, precision::tf32>::value, float, T>;
template <class T>
using Sum = std::conditional_t<std::is_integral<T>::value, int, std::conditional_t<sizeof(T) == 8, double, float>>;
template <class T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));

// The K of one MFMA instruction whose M and N are `size`. It is 0 where gfx942 has none.
template <class T>
constexpr int depth_of_mfma(int size) {
  if (size != 16 && (size != 32 || sizeof(T) == 8)) return 0;
  return is_one_of<T, unsigned char> ? 0 : (sizeof(T) == 1 ? 512 : sizeof(T) == 2 ? 256 : 64) / size;
}

template <int Size, class T, class Sums>
KE_DEVICE Sums mfma(const T* a, const T* b, Sums c) {
  using Halves = std::conditional_t<is_one_of<T, _Float16, __half>, Vector<_Float16, 4>, Vector<short, 4>>;
  std::conditional_t<sizeof(T) == 1, long, std::conditional_t<sizeof(T) == 2, Halves, T>> x, y;
  __builtin_memcpy(&x, a, sizeof x), __builtin_memcpy(&y, b, sizeof y);
#if KE_WAVEFRONT == 64
#define KE_MFMA(narrow, wide) \
  { if constexpr (Size == 16) return __builtin_amdgcn_mfma_##narrow(x, y, c, 0, 0, 0); \
    else return __builtin_amdgcn_mfma_##wide(x, y, c, 0, 0, 0); }
  if constexpr (sizeof(T) == 8) return __builtin_amdgcn_mfma_f64_16x16x4f64(x, y, c, 0, 0, 0);
  else if constexpr (sizeof(T) == 4) KE_MFMA(f32_16x16x4f32, f32_32x32x2f32)
  else if constexpr (sizeof(T) == 1) KE_MFMA(i32_16x16x32_i8, i32_32x32x16_i8)
  else if constexpr (is_one_of<T, _Float16, __half>) KE_MFMA(f32_16x16x16f16, f32_32x32x8f16)
  else KE_MFMA(f32_16x16x16bf16_1k, f32_32x32x8bf16_1k)
#undef KE_MFMA
#else
  return c;
#endif
}

struct Position {
  int row, column;
};

}  // namespace detail

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  using element_type = T;
  using storage_element_type = detail::Stored<T>;
  static constexpr bool is_sum = std::is_same<Use, accumulator>::value;
  static constexpr int rows = std::is_same<Use, matrix_b>::value ? K : M, columns = std::is_same<Use, matrix_a>::value ? K : N;
  // NVIDIA's inputs of halves hold some elements several times over.
  static constexpr int distinct = rows * columns / detail::wave;
  static constexpr int num_elements = detail::is_nvidia && !is_sum && std::is_same<T, __half>::value ? 16 : distinct;
  static constexpr int num_storage_elements = num_elements;

  static constexpr int step = detail::depth_of_mfma<storage_element_type>(M);
  static_assert(detail::wave == 32 || (M == N && (M == 16 || M == 32)), "On gfx942, rocWMMA's M and N are both 16 or both 32");
  static_assert(detail::wave == 32 || is_sum || M != N || (step && K % step == 0),
                "On gfx942, rocWMMA has no product of this type with this K. 8-bit integers are signed, and need 16x16x32 or 32x32x16");

  storage_element_type x[num_elements > 0 ? num_elements : 1];

  KE_DEVICE storage_element_type& operator[](uint32_t i) { return x[i]; }
  KE_DEVICE const storage_element_type& operator[](uint32_t i) const { return x[i]; }
  static KE_DEVICE constexpr uint32_t size() { return num_elements; }
  static KE_DEVICE constexpr uint32_t height() { return rows; }
  static KE_DEVICE constexpr uint32_t width() { return columns; }

  // Of this lane's element. A lane holds a run of an input's K.
  static KE_DEVICE detail::Position position(int i) {
    const int lane = __ke::own_lane();
    if (std::is_same<Use, matrix_a>::value) return {lane % M, lane / M * distinct + i % distinct};
    if (std::is_same<Use, matrix_b>::value) return {lane / N * distinct + i % distinct, lane % N};
    if (detail::wave == 32) return {i / 2 % (M / 8) * 8 + lane / 4, i / 2 / (M / 8) * 8 + lane % 4 * 2 + i % 2};
    constexpr int run = sizeof(storage_element_type) == 8 ? 1 : 4;
    return {(i / run * (64 / N) + lane / N) * run + i % run, lane % N};
  }
  static KE_DEVICE size_t offset(int i, unsigned leading, layout_t layout) {
    const detail::Position at = position(i);
    return layout == mem_row_major ? size_t(at.row) * leading + at.column : size_t(at.column) * leading + at.row;
  }
  static KE_DEVICE constexpr layout_t own_layout() {
    static_assert(!std::is_void<Layout>::value, "A fragment with no layout needs mem_row_major or mem_col_major");
    return std::is_same<Layout, row_major>::value ? mem_row_major : mem_col_major;
  }
};

#define KE_OF_A_FRAGMENT template <class Use, int M, int N, int K, class T, class Layout> KE_DEVICE void
#define KE_FRAGMENT fragment<Use, M, N, K, T, Layout>
#define KE_ELEMENT typename KE_FRAGMENT::storage_element_type

KE_OF_A_FRAGMENT fill_fragment(KE_FRAGMENT& part, const KE_ELEMENT& value) {
  for (auto& element : part.x) element = value;
}

// The lanes meet on both sides, so that a tile in shared memory may be used at once.
KE_OF_A_FRAGMENT load_matrix_sync(KE_FRAGMENT& part, const KE_ELEMENT* data, unsigned leading,
                                  layout_t layout = KE_FRAGMENT::own_layout()) {
  __ke::wave_barrier();
  for (int i = 0; i < part.num_elements; ++i) part.x[i] = i < part.distinct ? data[part.offset(i, leading, layout)] : part.x[i - part.distinct];
  __ke::wave_barrier();
}

KE_OF_A_FRAGMENT store_matrix_sync(KE_ELEMENT* data, const KE_FRAGMENT& part, unsigned leading,
                                   layout_t layout = KE_FRAGMENT::own_layout()) {
  __ke::wave_barrier();
  for (int i = 0; i < part.distinct; ++i) data[part.offset(i, leading, layout)] = part.x[i];
  __ke::wave_barrier();
}

#undef KE_OF_A_FRAGMENT
#undef KE_FRAGMENT
#undef KE_ELEMENT

template <int M, int N, int K, class In, class C, class D, class OfA, class OfB, class OfC, class OfD>
KE_DEVICE void mma_sync(fragment<accumulator, M, N, K, D, OfD>& d, const fragment<matrix_a, M, N, K, In, OfA>& a,
                        const fragment<matrix_b, M, N, K, In, OfB>& b, const fragment<accumulator, M, N, K, C, OfC>& c,
                        bool saturates = false) {
  using Sum = detail::Sum<detail::Stored<In>>;
  constexpr int sums = M * N / detail::wave, of_a = M * K / detail::wave, of_b = N * K / detail::wave;
  if (saturates) __ke_unsupported("an mma_sync that saturates");
  if constexpr (detail::wave == 64) {
    static_assert(std::is_same<C, D>::value, "rocWMMA's two accumulators must have one type");
    if (__ke::ballot(true) != __ke::whole_wave)
      __ke_fault("wavefront", "only a part of the wave reaches mma_sync, and a fragment is spread over all 64 lanes",
                 "give each tile warpSize threads");
    detail::Vector<Sum, sums> totals;
    for (int i = 0; i < sums; ++i) totals[i] = Sum(c.x[i]);
    constexpr int at_once = fragment<matrix_a, M, N, K, In, OfA>::step * M / 64;
    for (int i = 0; i < of_a; i += at_once) totals = detail::mfma<M>(a.x + i, b.x + i, totals);
    for (int i = 0; i < sums; ++i) d.x[i] = D(Sum(totals[i]));
  } else {
    struct {
      Sum a[of_a], b[of_b];
    } own, all[detail::wave];
    for (int i = 0; i < of_a; ++i) own.a[i] = Sum(a.x[i]);
    for (int i = 0; i < of_b; ++i) own.b[i] = Sum(b.x[i]);
    __ke_gather_lanes(&own, sizeof own, all);
    for (int i = 0; i < sums; ++i) {
      const detail::Position at = c.position(i);
      Sum total = Sum(c.x[i]);
      for (int k = 0; k < K; ++k) total += all[at.row + k / of_a * M].a[k % of_a] * all[at.column + k / of_b * N].b[k % of_b];
      d.x[i] = D(total);
    }
  }
}

KE_DEVICE void synchronize_workgroup() { __syncthreads(); }
template <class A, class B>
__host__ __device__ constexpr A ceilDiv(A a, B b) { return (a + b - 1) / b; }
KE_DEVICE float __float_to_tf32(float x) { return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1FFFu); }

}  // namespace rocwmma

#ifdef KE_CUDA_SOURCE
namespace nvcuda {
namespace wmma = rocwmma;
}
#endif
