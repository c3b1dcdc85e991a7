// cub's and hipCUB's algorithms for a whole device. They ask for a byte of storage, and use none.
#pragma once
#include "device_parts.h"

#define KE_STORAGE void* storage, size_t& bytes
#define KE_STREAM hipStream_t stream = nullptr, bool = false
#define KE_RUN(...) return storage ? (__VA_ARGS__, hipSuccess) : (bytes = 1, hipSuccess)

namespace hipcub {
namespace detail {

// An output that takes anything has no type of its own.
template <class Out, class Otherwise>
using output_of = std::conditional_t<std::is_void<value_of<Out>>::value, Otherwise, value_of<Out>>;
template <class Operation, class T, class In>
using total_of = std::decay_t<decltype(std::declval<Operation>()(std::declval<T>(), std::declval<value_of<In>>()))>;
template <class In, class Out>
using sum_of = output_of<Out, value_of<In>>;
template <class In>
using limits_of = std::numeric_limits<value_of<In>>;

// The order of a radix sort, by some of a key's bits.
template <class Key, bool is_descending>
struct ByBits {
  int begin, end;
  KE_BOTH unsigned long long rank(Key key) const {
    constexpr unsigned long long sign = 1ULL << (8 * sizeof(Key) - 1);
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &key, sizeof key);
    if (std::is_integral<Key>::value) bits ^= std::is_signed<Key>::value ? sign : 0;
    else bits = bits > sign ? ~bits : bits | sign;
    return begin < end ? bits << (64 - end) >> (64 - end + begin) : 0;
  }
  KE_BOTH bool operator()(Key a, Key b) const { return is_descending ? rank(b) < rank(a) : rank(a) < rank(b); }
};

// Gives `visit` the key, the start and the end of each run of equal keys.
template <class In, class Visit>
__device__ void each_run(In keys, size_t count, Visit visit) {
  for (size_t first = 0, end; first < count; first = end) {
    const value_of<In> key = keys[first];
    for (end = first + 1; end < count && value_of<In>(keys[end]) == key;) ++end;
    visit(key, first, end);
  }
}

template <class In, class Out, class Count, class Keeps>
void select(hipStream_t stream, In in, Out out, Count selected, size_t count, Keeps keeps) {
  __ke::in_one_thread(stream, [=]() mutable {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i)
      if (keeps(i)) out[kept++] = value_of<In>(in[i]);
    *selected = kept;
  });
}

template <class In, class Counter, class BinOf>
void histogram(hipStream_t stream, In samples, Counter* counters, int bins, size_t count, BinOf bin_of) {
  __ke::in_one_thread(stream, [=]() mutable {
    for (int bin = 0; bin < bins; ++bin) counters[bin] = 0;
    for (size_t i = 0; i < count; ++i)
      if (const int bin = bin_of(samples[i]); bin >= 0 && bin < bins) ++counters[bin];
  });
}

}  // namespace detail

struct DeviceReduce {
  template <class In, class Out, class Operation, class T>
  static hipError_t Reduce(KE_STORAGE, In in, Out out, size_t count, Operation operation, T initial, KE_STREAM) {
    KE_RUN(__ke::reduce_into(stream, in, count, out, detail::total_of<Operation, T, In>(initial), operation));
  }
#define KE_REDUCE(Name, initial)                                                       \
  template <class In, class Out>                                                       \
  static hipError_t Name(KE_STORAGE, In in, Out out, size_t count, KE_STREAM) {        \
    return Reduce(storage, bytes, in, out, count, hipcub::Name(), initial, stream);    \
  }
  KE_REDUCE(Sum, (detail::sum_of<In, Out>()))
  KE_REDUCE(Min, detail::limits_of<In>::max())
  KE_REDUCE(Max, detail::limits_of<In>::lowest())
#undef KE_REDUCE
#define KE_FIND(Name, of_nothing)                                                                              \
  template <class In, class Out>                                                                               \
  static hipError_t Name(KE_STORAGE, In in, Out out, size_t count, KE_STREAM) {                                \
    using Pair = detail::output_of<Out, KeyValuePair<int, detail::value_of<In>>>;                              \
    const Pair none(1, detail::limits_of<In>::of_nothing());                                                   \
    KE_RUN(__ke::in_one_thread(stream, [=]() mutable {                                                         \
      Pair best = count ? Pair(0, in[0]) : none;                                                               \
      for (size_t i = 1; i < count; ++i) best = hipcub::Name()(best, Pair(i, in[i]));                          \
      *out = best;                                                                                             \
    }));                                                                                                       \
  }
  KE_FIND(ArgMin, max)
  KE_FIND(ArgMax, lowest)
#undef KE_FIND

  template <class Keys, class Unique, class In, class Out, class Count, class Operation>
  static hipError_t ReduceByKey(KE_STORAGE, Keys keys, Unique unique, In in, Out out, Count runs, Operation operation,
                                size_t count, KE_STREAM) {
    KE_RUN(__ke::in_one_thread(stream, [=] __device__() mutable {
      size_t run = 0;
      detail::each_run(keys, count, [&](const auto& key, size_t i, size_t end) {
        detail::total_of<Operation, detail::value_of<In>, In> total = in[i];
        while (++i < end) total = operation(total, in[i]);
        unique[run] = key, out[run] = total, ++run;
      });
      *runs = run;
    }));
  }
};

struct DeviceSegmentedReduce {
  template <class In, class Out, class Begins, class Ends, class Operation, class T>
  static hipError_t Reduce(KE_STORAGE, In in, Out out, int segments, Begins begins, Ends ends, Operation operation,
                           T initial, KE_STREAM) {
    KE_RUN(__ke::for_each_index(stream, segments, [=](size_t segment) mutable {
      detail::total_of<Operation, T, In> total = initial;
      for (ptrdiff_t i = begins[segment], end = ends[segment]; i < end; ++i) total = operation(total, in[i]);
      out[segment] = total;
    }));
  }
#define KE_REDUCE(Name, initial)                                                                        \
  template <class In, class Out, class Begins, class Ends>                                              \
  static hipError_t Name(KE_STORAGE, In in, Out out, int segments, Begins begins, Ends ends, KE_STREAM) { \
    return Reduce(storage, bytes, in, out, segments, begins, ends, hipcub::Name(), initial, stream);    \
  }
  KE_REDUCE(Sum, (detail::sum_of<In, Out>()))
  KE_REDUCE(Min, detail::limits_of<In>::max())
  KE_REDUCE(Max, detail::limits_of<In>::lowest())
#undef KE_REDUCE
};

struct DeviceScan {
  template <class In, class Out, class Operation>
  static hipError_t InclusiveScan(KE_STORAGE, In in, Out out, Operation operation, size_t count, KE_STREAM) {
    KE_RUN(__ke::scan_inclusively<detail::total_of<Operation, detail::value_of<In>, In>>(stream, in, count, out, operation));
  }
  template <class In, class Out, class Operation, class T>
  static hipError_t ExclusiveScan(KE_STORAGE, In in, Out out, Operation operation, T initial, size_t count, KE_STREAM) {
    KE_RUN(__ke::scan_exclusively(stream, in, count, out, detail::total_of<Operation, T, In>(initial), operation));
  }
  template <class In, class Out, class = detail::value_of<Out>>
  static hipError_t InclusiveSum(KE_STORAGE, In in, Out out, size_t count, KE_STREAM) {
    return InclusiveScan(storage, bytes, in, out, Sum(), count, stream);
  }
  template <class In, class Out, class = detail::value_of<Out>>
  static hipError_t ExclusiveSum(KE_STORAGE, In in, Out out, size_t count, KE_STREAM) {
    return ExclusiveScan(storage, bytes, in, out, Sum(), detail::value_of<In>(), count, stream);
  }
  template <class Items>
  static hipError_t InclusiveSum(KE_STORAGE, Items items, size_t count, KE_STREAM) {
    return InclusiveSum(storage, bytes, items, items, count, stream);
  }
  template <class Items>
  static hipError_t ExclusiveSum(KE_STORAGE, Items items, size_t count, KE_STREAM) {
    return ExclusiveSum(storage, bytes, items, items, count, stream);
  }
};

struct DeviceRadixSort {
#define KE_BITS int begin = 0, int end = 8 * sizeof(Key), KE_STREAM
#define KE_SORTS(Keys, Pairs, is_descending)                                                                             \
  template <class Key>                                                                                                   \
  static hipError_t Keys(KE_STORAGE, const Key* in, Key* out, size_t count, KE_BITS) {                                   \
    KE_RUN(__ke::sort_stably<Key, void>(stream, in, out, 0, 0, count, detail::ByBits<Key, is_descending>{begin, end}));  \
  }                                                                                                                      \
  template <class Key, class Value>                                                                                      \
  static hipError_t Pairs(KE_STORAGE, const Key* in, Key* out, const Value* values_in, Value* values_out, size_t count,  \
                          KE_BITS) {                                                                                     \
    KE_RUN(__ke::sort_stably<Key, Value>(stream, in, out, values_in, values_out, count,                                  \
                                         detail::ByBits<Key, is_descending>{begin, end}));                               \
  }                                                                                                                      \
  template <class Key>                                                                                                   \
  static hipError_t Keys(KE_STORAGE, DoubleBuffer<Key>& keys, size_t count, KE_BITS) {                                   \
    return Keys(storage, bytes, keys.Current(), keys.Current(), count, begin, end, stream);                              \
  }                                                                                                                      \
  template <class Key, class Value>                                                                                      \
  static hipError_t Pairs(KE_STORAGE, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values, size_t count, KE_BITS) {     \
    return Pairs(storage, bytes, keys.Current(), keys.Current(), values.Current(), values.Current(), count, begin, end,  \
                 stream);                                                                                                \
  }
  KE_SORTS(SortKeys, SortPairs, false)
  KE_SORTS(SortKeysDescending, SortPairsDescending, true)
#undef KE_SORTS
#undef KE_BITS
};

struct DeviceSelect {
  template <class In, class Flags, class Out, class Count>
  static hipError_t Flagged(KE_STORAGE, In in, Flags flags, Out out, Count selected, size_t count, KE_STREAM) {
    KE_RUN(detail::select(stream, in, out, selected, count, [=](size_t i) { return bool(flags[i]); }));
  }
  template <class In, class Out, class Count, class Keeps>
  static hipError_t If(KE_STORAGE, In in, Out out, Count selected, size_t count, Keeps keeps, KE_STREAM) {
    KE_RUN(detail::select(stream, in, out, selected, count, [=](size_t i) mutable -> bool { return keeps(in[i]); }));
  }
  template <class In, class Out, class Count>
  static hipError_t Unique(KE_STORAGE, In in, Out out, Count selected, size_t count, KE_STREAM) {
    KE_RUN(detail::select(stream, in, out, selected, count, [=](size_t i) { return !i || !(in[i] == in[i - 1]); }));
  }
};

struct DeviceRunLengthEncode {
  template <class In, class Unique, class Lengths, class Count>
  static hipError_t Encode(KE_STORAGE, In in, Unique unique, Lengths lengths, Count runs, size_t count, KE_STREAM) {
    const ConstantInputIterator<detail::output_of<Lengths, int>> ones(1);
    return DeviceReduce::ReduceByKey(storage, bytes, in, unique, ones, lengths, runs, Sum(), count, stream);
  }
  template <class In, class Offsets, class Lengths, class Count>
  static hipError_t NonTrivialRuns(KE_STORAGE, In in, Offsets offsets, Lengths lengths, Count runs, size_t count, KE_STREAM) {
    KE_RUN(__ke::in_one_thread(stream, [=] __device__() mutable {
      size_t run = 0;
      detail::each_run(in, count, [&](const auto&, size_t first, size_t end) {
        if (end - first > 1) offsets[run] = first, lengths[run] = end - first, ++run;
      });
      *runs = run;
    }));
  }
};

struct DeviceHistogram {
  template <class In, class Counter, class Level>
  static hipError_t HistogramEven(KE_STORAGE, In samples, Counter* counters, int levels, Level lower, Level upper,
                                  size_t count, KE_STREAM) {
    using Sample = std::common_type_t<Level, detail::value_of<In>>;
    KE_RUN(detail::histogram(stream, samples, counters, levels - 1, count, [=](Sample x) {
      if (!(x >= Sample(lower) && x < Sample(upper))) return -1;
      if constexpr (std::is_integral<Sample>::value)
        return int((unsigned long long)(x - lower) * (levels - 1) / (unsigned long long)(upper - lower));
      else
        return int((x - lower) * (Sample(levels - 1) / Sample(upper - lower)));
    }));
  }
  template <class In, class Counter, class Level>
  static hipError_t HistogramRange(KE_STORAGE, In samples, Counter* counters, int levels, const Level* bounds, size_t count,
                                   KE_STREAM) {
    KE_RUN(detail::histogram(stream, samples, counters, levels - 1, count, [=](Level x) {
      int below = 0;
      for (int above = levels; below < above;) {
        const int middle = (below + above) / 2;
        x < bounds[middle] ? above = middle : below = middle + 1;
      }
      return below - 1;
    }));
  }
};

}  // namespace hipcub

#undef KE_STORAGE
#undef KE_STREAM
#undef KE_RUN
