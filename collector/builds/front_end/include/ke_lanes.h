// The cross-lane functions that take a mask. AMD's own are switched off, because their static_assert
// on a 32-bit mask would stop a whole file. Here the executor judges the mask, call by call.
#pragma once
#include "ke_calls.h"

#define KE_DEVICE __device__ __forceinline__

// CUDA has every one of these functions, whichever HIP is in use.
#ifdef KE_CUDA_MEANINGS
#define KE_SINCE_HIP(major, minor, function) void()
#else
#define KE_SINCE_HIP(major, minor, function) \
  (__ke::hip_release < major * 100 + minor ? __ke_needs_hip(function, #major "." #minor) : void())
#endif

namespace __ke {

constexpr int hip_release = HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR;
using Lanes = unsigned long long;
constexpr Lanes whole_wave = ~0ULL >> (64 - KE_WAVEFRONT);
#ifdef KE_CUDA_MEANINGS
using Votes = unsigned;
#else
using Votes = Lanes;
#endif

// Arguments reach these two types by a constructor, so a function of the user's is a better match.
struct Mask {
  template <class T, class = decltype(T() & 1)>
  KE_DEVICE Mask(T mask) : lanes(Lanes(mask) & whole_wave), bytes(sizeof(T)) {
#ifdef KE_AS_HIPCC
    static_assert(sizeof(T) == 8, "The mask must be a 64-bit integer.");
#endif
  }
  Lanes lanes;
  int bytes;
};
struct Int {
  template <class T, class = decltype(int(std::declval<T>()))>
  KE_DEVICE Int(const T& given) : value(int(given)) {}
  int value;
};

// While one lives, cross-lane operations are among its lanes alone.
struct Among {
  KE_DEVICE explicit Among(Mask mask) { __ke_begin_mask(mask.lanes, mask.bytes); }
  KE_DEVICE explicit Among(Lanes group) { __ke_begin_group(group); }
  KE_DEVICE ~Among() { __ke_end_lanes(); }
};

KE_DEVICE Lanes ballot(bool vote) { return __builtin_amdgcn_uicmp(vote, 0, 33 /* != */) & whole_wave; }

KE_DEVICE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Another lane's value, of any type.
template <class T>
KE_DEVICE T read_lane(T value, int lane) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(lane << 2, word);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

KE_DEVICE int own_lane() { return int(__lane_id()); }
KE_DEVICE Lanes run_of(int count, int first) { return ~0ULL >> (64 - count) << first; }
KE_DEVICE int own_rank(Lanes lanes) { return __builtin_popcountll(lanes & ((1ULL << own_lane()) - 1)); }
KE_DEVICE int last_of(Lanes lanes) { return 63 - __builtin_clzll(lanes); }
KE_DEVICE int lane_of(Lanes lanes, int rank) {
  const int first = __builtin_ctzll(lanes);
  if (lanes == run_of(__builtin_popcountll(lanes), first)) return first + rank;
  for (; rank; --rank) lanes &= lanes - 1;
  return __builtin_ctzll(lanes);
}

// The value of the lane that is `distance` ranks lower, or this lane's own if there is none.
template <class T>
KE_DEVICE T read_below(Lanes lanes, T value, int distance) {
  const int rank = own_rank(lanes);
  return read_lane(value, lane_of(lanes, rank < distance ? rank : rank - distance));
}

// Combines, in order, the values of `lanes` up to and with this one.
template <class T, class Operation>
KE_DEVICE T scan(Lanes lanes, T value, Operation operation) {
  for (int distance = 1; distance < __builtin_popcountll(lanes); distance *= 2) {
    const T below = read_below(lanes, value, distance);
    if (own_rank(lanes) >= distance) value = operation(below, value);
  }
  return value;
}
template <class T, class Operation>
KE_DEVICE T reduce(Lanes lanes, T value, Operation operation) {
  return read_lane(scan(lanes, value, operation), last_of(lanes));
}

// The active lanes whose value has the same bits.
template <class T>
KE_DEVICE Lanes alike(T value) {
  static_assert(std::is_arithmetic<T>::value && (sizeof(T) == 4 || sizeof(T) == 8),
                "a match compares integers or floats of 4 or 8 bytes");
  std::conditional_t<sizeof(T) == 4, unsigned, Lanes> bits;
  __builtin_memcpy(&bits, &value, sizeof(T));
  Lanes own = 0;
  for (Lanes left = ballot(true); left;) {
    const bool is_same = bits == read_lane(bits, __builtin_ctzll(left));
    const Lanes same = ballot(is_same);
    own |= is_same ? same : 0;
    left &= ~same;
  }
  return own;
}

template <class T>
KE_DEVICE Lanes all_alike(T value, int* are_alike) {
  const Lanes same = alike(value), active = ballot(true);
  *are_alike = same == active;
  return same == active ? active : 0;
}

}  // namespace __ke

#define KE_SHUFFLE(name)                                                                             \
  template <class T>                                                                                 \
  KE_DEVICE T name##_sync(__ke::Mask mask, T value, __ke::Int lane, __ke::Int width = KE_WAVEFRONT) { \
    const __ke::Among among(mask);                                                                   \
    return name(value, lane.value, width.value);                                                     \
  }
KE_SHUFFLE(__shfl)
KE_SHUFFLE(__shfl_up)
KE_SHUFFLE(__shfl_down)
KE_SHUFFLE(__shfl_xor)
#undef KE_SHUFFLE

KE_DEVICE __ke::Votes __ballot_sync(__ke::Mask mask, __ke::Int vote) {
  const __ke::Among among(mask);
  return __ke::ballot(vote.value) & mask.lanes;
}
KE_DEVICE int __any_sync(__ke::Mask mask, __ke::Int vote) { return __ballot_sync(mask, vote) != 0; }
KE_DEVICE int __all_sync(__ke::Mask mask, __ke::Int vote) { return __ballot_sync(mask, !vote.value) == 0; }

template <class T>
KE_DEVICE __ke::Votes __match_any_sync(__ke::Mask mask, T value) {
  const __ke::Among among(mask);
  return __ke::alike(value);
}
template <class T>
KE_DEVICE __ke::Votes __match_all_sync(__ke::Mask mask, T value, int* are_alike) {
  const __ke::Among among(mask);
  return __ke::all_alike(value, are_alike);
}

// These have no mask to be a worse match by. An empty pack loses to a plainer signature, and
// __host__ __device__ loses a tie to __device__.
#define KE_YIELDING __host__ __device__ __forceinline__
template <class T, class... None>
KE_YIELDING __ke::Votes __match_any(T value, None...) { return __ke::alike(value); }
template <class T, class... None>
KE_YIELDING __ke::Votes __match_all(T value, int* are_alike, None...) { return __ke::all_alike(value, are_alike); }
template <class... None, std::enable_if_t<sizeof...(None) == 0, int> = 0>
KE_YIELDING __ke::Votes __activemask(None...) { return __ke::ballot(sizeof...(None) == 0); }

template <class... None, std::enable_if_t<sizeof...(None) == 0, int> = 0>
KE_YIELDING void __syncwarp(None...) {
  KE_SINCE_HIP(7, 0, "__syncwarp");
  __ke::wave_barrier();
}
KE_DEVICE void __syncwarp(__ke::Mask mask) {
  KE_SINCE_HIP(7, 0, "__syncwarp");
  const __ke::Among among(mask);
  __ke::wave_barrier();
}
#if HIP_VERSION_MAJOR >= 7
// From here on HIP has its own, which wins over a variadic fallback such as ke_harness.h's.
template <class Given>
KE_DEVICE void __syncwarp(Given mask) {
  const __ke::Among among{__ke::Mask(mask)};
  __ke::wave_barrier();
}
#endif

#define KE_REDUCE(name, T, result)                                       \
  KE_DEVICE T name(__ke::Mask mask, T value) {                           \
    KE_SINCE_HIP(7, 0, #name);                                           \
    const __ke::Among among(mask);                                       \
    return __ke::reduce(__ke::ballot(true), value, [](T a, T b) { return T(result); }); \
  }
KE_REDUCE(__reduce_add_sync, int, unsigned(a) + unsigned(b))
KE_REDUCE(__reduce_add_sync, unsigned, a + b)
KE_REDUCE(__reduce_min_sync, int, b < a ? b : a)
KE_REDUCE(__reduce_min_sync, unsigned, b < a ? b : a)
KE_REDUCE(__reduce_max_sync, int, b > a ? b : a)
KE_REDUCE(__reduce_max_sync, unsigned, b > a ? b : a)
KE_REDUCE(__reduce_and_sync, unsigned, a & b)
KE_REDUCE(__reduce_or_sync, unsigned, a | b)
KE_REDUCE(__reduce_xor_sync, unsigned, a ^ b)
#undef KE_REDUCE
