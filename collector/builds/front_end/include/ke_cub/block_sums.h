// BlockReduce and BlockScan. In a block that is not the size given to the template, they read slots
// that nobody wrote, or write past the last, as on a GPU.
#pragma once
#include "storage.h"

namespace hipcub {

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

constexpr int slots_for(BlockReduceAlgorithm algorithm, int threads) {
  return algorithm == BLOCK_REDUCE_WARP_REDUCTIONS ? waves_in(threads) : threads;
}
constexpr int slots_for(BlockScanAlgorithm algorithm, int threads) {
  const int waves = waves_in(threads);
  return algorithm == BLOCK_SCAN_WARP_SCANS || waves == 1 ? waves : padded(waves * wave, waves);
}

}  // namespace detail

template <class T, int X, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1, int = 0>
struct BlockReduce
    : detail::WithStorage<BlockReduce<T, X, Algorithm, Y, Z>, detail::Slots<T, detail::slots_for(Algorithm, X * Y * Z)>> {
  using BlockReduce::WithStorage::WithStorage;

  // Only the first thread is promised the total.
  template <class Operation>
  KE_DEVICE T Reduce(T value, Operation operation, int valid = X * Y * Z) {
    valid = detail::least(valid, X * Y * Z);
    const int wave = detail::rank() / detail::wave;
    typename WarpReduce<T>::TempStorage none;
    T total = WarpReduce<T>(none).Reduce(value, operation, valid - wave * detail::wave);
    if constexpr (detail::waves_in(X * Y * Z) > 1) {
      if (LaneId() == 0) this->storage_[wave] = total;
      __syncthreads();
      if (detail::rank() == 0)
        for (int other = 1; other < detail::waves_in(valid); ++other) total = operation(total, this->storage_[other]);
    }
    detail::leave_storage();
    return detail::rank() ? value : total;
  }
  template <int Items, class Operation>
  KE_DEVICE T Reduce(T (&values)[Items], Operation operation) {
    T own = values[0];
    for (int i = 1; i < Items; ++i) own = operation(own, values[i]);
    return Reduce(own, operation);
  }
  KE_DEVICE T Sum(T value, int valid = X * Y * Z) { return Reduce(value, hipcub::Sum(), valid); }
  template <int Items>
  KE_DEVICE T Sum(T (&values)[Items]) { return Reduce(values, hipcub::Sum()); }
};

template <class T, int X, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1, int = 0>
struct BlockScan
    : detail::WithStorage<BlockScan<T, X, Algorithm, Y, Z>, detail::Slots<T, detail::slots_for(Algorithm, X * Y * Z)>> {
  using BlockScan::WithStorage::WithStorage;

  // `values` is one item or an array. `extra` is nothing, the block's total to fill in, or a
  // function from that total to a prefix for the whole block.
  template <class In, class Out, class Extra = NullType>
  KE_DEVICE void InclusiveSum(const In& values, Out& results, Extra&& extra = {}) {
    scan<true>(values, results, nullptr, Sum(), extra);
  }
  template <class In, class Out, class Extra = NullType>
  KE_DEVICE void ExclusiveSum(const In& values, Out& results, Extra&& extra = {}) {
    const T zero{};
    scan<false>(values, results, &zero, Sum(), extra);
  }
  template <class In, class Out, class Operation, class Extra = NullType>
  KE_DEVICE void InclusiveScan(const In& values, Out& results, Operation operation, Extra&& extra = {}) {
    scan<true>(values, results, nullptr, operation, extra);
  }
  template <class In, class Out, class Operation, class Extra = NullType>
  KE_DEVICE void ExclusiveScan(const In& values, Out& results, T initial, Operation operation, Extra&& extra = {}) {
    scan<false>(values, results, &initial, operation, extra);
  }
  template <class In, class Out, class Operation, class Prefix,
            std::enable_if_t<!std::is_convertible<Operation, T>::value, int> = 0>
  KE_DEVICE void ExclusiveScan(const In& values, Out& results, Operation operation, Prefix& prefix_of) {
    scan<false>(values, results, nullptr, operation, prefix_of);
  }

 private:
  static constexpr int waves = detail::waves_in(X * Y * Z);

  template <bool IsInclusive, class In, class Out, class Operation, class Extra>
  KE_DEVICE void scan(const In& values, Out& results, const T* initial, Operation operation, Extra& extra) {
    constexpr int items = std::is_array<In>::value ? std::extent<In>::value : 1;
    detail::Slots<T, items> own;
    if constexpr (std::is_array<In>::value)
      for (int i = 0; i < items; ++i) own[i] = i ? T(operation(own[i - 1], values[i])) : values[0];
    else
      own[0] = values;

    // What goes before this thread's items, built from the right.
    const int wave = detail::rank() / detail::wave;
    T prefix = share_waves_total(own[items - 1], operation);
    bool has_prefix = LaneId() != 0;
    const auto precede = [&](T more) { prefix = has_prefix ? T(operation(more, prefix)) : more, has_prefix = true; };
    for (int other = wave - 1; other >= 0; --other) precede(this->storage_[other]);

    T total = this->storage_[0];
    for (int other = 1; other < waves; ++other) total = operation(total, this->storage_[other]);
    if constexpr (std::is_same<Extra, T>::value) extra = total;
    if constexpr (std::is_same<Extra, T>::value || std::is_same<Extra, NullType>::value) {
      if (initial) precede(*initial);
    } else {
      // The first wave calls it, and the first thread's answer counts.
      if (wave == 0) total = extra(total);
      __syncthreads();
      if (detail::rank() == 0) this->storage_[0] = total;
      __syncthreads();
      precede(this->storage_[0]);
    }
    detail::leave_storage();

    T* out = reinterpret_cast<T*>(&results);
    for (int i = 0; i < items; ++i) {
      const int last = IsInclusive ? i : i - 1;
      out[i] = last < 0 ? prefix : has_prefix ? T(operation(prefix, own[last])) : own[last];
    }
  }

  // Gives the total of the lanes before this one.
  template <class Operation>
  KE_DEVICE T share_waves_total(T value, Operation operation) {
    bool is_last;
    T before = value;
    {
      const detail::Warp<detail::wave> warp;
      value = warp.scan(value, operation);
      before = warp.before(value);
      is_last = warp.place == warp.present - 1;
    }
    if (is_last) this->storage_[detail::rank() / detail::wave] = value;
    __syncthreads();
    return before;
  }
};

}  // namespace hipcub
