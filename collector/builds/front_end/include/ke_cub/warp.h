// The primitives for a warp, which by default is the whole wave, and the small parts.
#pragma once
#include <limits>

#include "../ke_lanes.h"

namespace hipcub {

struct NullType {};
template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;
  Key key;
  Value value;
  KeyValuePair() = default;
  __host__ __device__ KeyValuePair(Key key, Value value) : key(key), value(value) {}
};

#define KE_OPERATION(name, result)                                                         \
  struct name {                                                                            \
    template <class A, class B>                                                            \
    __host__ __device__ auto operator()(const A& a, const B& b) const { return result; }   \
  };
KE_OPERATION(Sum, a + b)
KE_OPERATION(Min, b < a ? b : a)
KE_OPERATION(Max, a < b ? b : a)
KE_OPERATION(Equality, a == b)
KE_OPERATION(Inequality, a != b)
KE_OPERATION(Difference, a - b)
KE_OPERATION(ArgMin, b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a)
KE_OPERATION(ArgMax, b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a)
#undef KE_OPERATION

KE_DEVICE int RowMajorTid(int x, int y, int z) {
  return ((z == 1 ? 0 : threadIdx.z * y) + (y == 1 ? 0 : threadIdx.y)) * x + threadIdx.x;
}

namespace detail {

constexpr int wave = KE_WAVEFRONT;
KE_DEVICE int rank() { return RowMajorTid(blockDim.x, blockDim.y, blockDim.z); }
__host__ __device__ constexpr int least(int a, int b) { return b < a ? b : a; }

// While one lives, cross-lane operations are within this thread's warp of `Threads` lanes.
template <int Threads>
struct Warp {
  static_assert(Threads <= 64, "a logical warp cannot be wider than a wave");
  const int place = __ke::own_lane() % Threads, first = __ke::own_lane() - place;
  // The last warp of a block may be short.
  const int present = least(least(Threads, wave - first), blockDim.x * blockDim.y * blockDim.z - (rank() - place));
  const __ke::Lanes lanes = __ke::run_of(present, first);
  const __ke::Among among{lanes};

  KE_DEVICE Warp() {
    if (Threads > wave) __ke_unsupported("a cub warp that is wider than a wave");
  }
  template <class T, class Operation>
  KE_DEVICE T scan(T value, Operation operation) const { return __ke::scan(lanes, value, operation); }
  template <class T>
  KE_DEVICE T before(T value) const { return __ke::read_below(lanes, value, 1); }
  template <class T>
  KE_DEVICE T at(int other, T value) const { return __ke::read_lane(value, first + other); }
};

}  // namespace detail

KE_DEVICE unsigned LaneId() { return __ke::own_lane(); }
KE_DEVICE unsigned WarpId() { return detail::rank() / detail::wave; }

template <class T, int Threads = detail::wave, int = 0>
struct WarpReduce {
  struct TempStorage {};
  KE_DEVICE explicit WarpReduce(TempStorage&) {}

  // Only the first lane is promised the total. It takes in every lane below `valid`, even one that
  // the block does not have.
  template <class Operation>
  KE_DEVICE T Reduce(T value, Operation operation, int valid = Threads) {
    const detail::Warp<Threads> warp;
    const T total = warp.at(valid < 1 ? 0 : detail::least(valid, Threads) - 1, warp.scan(value, operation));
    return warp.place ? value : total;
  }
  KE_DEVICE T Sum(T value, int valid = Threads) { return Reduce(value, hipcub::Sum(), valid); }
};

template <class T, int Threads = detail::wave, int = 0>
struct WarpScan {
  struct TempStorage {};
  KE_DEVICE explicit WarpScan(TempStorage&) {}

  KE_DEVICE T Broadcast(T value, unsigned source) { return detail::Warp<Threads>().at(source, value); }
  template <class Operation>
  KE_DEVICE void InclusiveScan(T value, T& result, Operation operation) {
    result = detail::Warp<Threads>().scan(value, operation);
  }
  template <class Operation>
  KE_DEVICE void InclusiveScan(T value, T& result, Operation operation, T& total) {
    InclusiveScan(value, result, operation);
    total = Broadcast(result, Threads - 1);
  }
  template <class Operation>
  KE_DEVICE void ExclusiveScan(T value, T& result, T initial, Operation operation) {
    const detail::Warp<Threads> warp;
    const T before = warp.before(warp.scan(value, operation));
    result = warp.place ? T(operation(initial, before)) : initial;
  }
  template <class Operation>
  KE_DEVICE void ExclusiveScan(T value, T& result, T initial, Operation operation, T& total) {
    T inclusive = value;
    InclusiveScan(value, inclusive, operation, total);
    ExclusiveScan(value, result, initial, operation);
  }
  KE_DEVICE void InclusiveSum(T value, T& result) { InclusiveScan(value, result, Sum()); }
  KE_DEVICE void InclusiveSum(T value, T& result, T& total) { InclusiveScan(value, result, Sum(), total); }
  KE_DEVICE void ExclusiveSum(T value, T& result) { ExclusiveScan(value, result, T{}, Sum()); }
  KE_DEVICE void ExclusiveSum(T value, T& result, T& total) { ExclusiveScan(value, result, T{}, Sum(), total); }
};

// hipCUB ignores the mask, so a 32-bit one does no harm here.
template <int Threads, class T>
KE_DEVICE T ShuffleIndex(T value, int source, __ke::Lanes) {
  return __ke::read_lane(value, LaneId() / Threads * Threads + source % Threads);
}
template <int Threads, class T>
KE_DEVICE T ShuffleUp(T value, int distance, int, __ke::Lanes) {
  return __ke::read_lane(value, LaneId() - (int(LaneId() % Threads) < distance ? 0 : distance));
}
template <int Threads, class T>
KE_DEVICE T ShuffleDown(T value, int distance, int, __ke::Lanes) {
  return __ke::read_lane(value, LaneId() + (int(LaneId() % Threads) + distance < Threads ? distance : 0));
}

}  // namespace hipcub
