// The primitives that compare a block's items: with their neighbours, or with all others.
#pragma once
#include "block_moves.h"
#include "block_sums.h"

namespace hipcub {
namespace detail {

// Gives each item of a blocked tile its neighbour, or nothing at the tile's edge. Each direction
// has its own half of the storage.
template <class Owner, class T, int Threads>
struct Neighbours : WithStorage<Owner, Slots<T, 2 * Threads>> {
  using Neighbours::WithStorage::WithStorage;

 protected:
  template <int Items, class Visit>
  KE_DEVICE void each(const T (&items)[Items], int step, T* beyond, Visit visit) {
    Slots<T, Items> own;
    for (int i = 0; i < Items; ++i) own[i] = items[i];
    const int half = step < 0 ? 0 : Threads, other = rank() + step;
    this->storage_[half + rank()] = own[step < 0 ? Items - 1 : 0];
    __syncthreads();
    T* across = other < 0 || other >= Threads ? beyond : &this->storage_[half + other];
    for (int i = 0; i < Items; ++i) visit(i, own[i], i + step < 0 || i + step >= Items ? across : &own[i + step]);
    leave_storage();
  }
};

}  // namespace detail

#define KE_AND(...) , __VA_ARGS__

template <class T, int X, int Y = 1, int Z = 1, int = 0>
struct BlockAdjacentDifference : detail::Neighbours<BlockAdjacentDifference<T, X, Y, Z>, T, X * Y * Z> {
  using BlockAdjacentDifference::Neighbours::Neighbours;
#define KE_SUBTRACT(name, step, parameter, beyond)                                                              \
  template <int Items, class Out, class Operation>                                                              \
  KE_DEVICE void name(T (&in)[Items], Out (&out)[Items], Operation operation parameter) {                       \
    this->each(in, step, beyond, [&](int i, T own, T* other) { out[i] = other ? operation(own, *other) : own; }); \
  }
  KE_SUBTRACT(SubtractLeft, -1, , nullptr)
  KE_SUBTRACT(SubtractLeft, -1, KE_AND(T edge), &edge)
  KE_SUBTRACT(SubtractRight, 1, , nullptr)
  KE_SUBTRACT(SubtractRight, 1, KE_AND(T edge), &edge)
#undef KE_SUBTRACT
};

template <class T, int X, int Y = 1, int Z = 1, int = 0>
struct BlockDiscontinuity : detail::Neighbours<BlockDiscontinuity<T, X, Y, Z>, T, X * Y * Z> {
  using BlockDiscontinuity::Neighbours::Neighbours;
#define KE_FLAG(name, step, parameter, beyond)                                               \
  template <int Items, class Flag, class Operation>                                          \
  KE_DEVICE void name(Flag (&flags)[Items], T (&in)[Items], Operation operation parameter) { \
    this->each(in, step, beyond, [&](int i, T own, T* other) {                               \
      flags[i] = !other || (step < 0 ? operation(*other, own) : operation(own, *other));     \
    });                                                                                      \
  }
  KE_FLAG(FlagHeads, -1, , nullptr)
  KE_FLAG(FlagHeads, -1, KE_AND(T edge), &edge)
  KE_FLAG(FlagTails, 1, , nullptr)
  KE_FLAG(FlagTails, 1, KE_AND(T edge), &edge)
#undef KE_FLAG
};

#undef KE_AND

// Its storage is only the part that exchanges items. rocPRIM's also holds counters, which may be larger.
template <class Key, int X, int Items, class Value = NullType, int = 4, bool = true,
          BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS, int = 0, int Y = 1, int Z = 1, int = 0>
struct BlockRadixSort
    : detail::WithStorage<BlockRadixSort<Key, X, Items, Value>,
                          typename detail::Tile<std::conditional_t<(sizeof(Value) > sizeof(Key)), Value, Key>,
                                                X * Y * Z, Items, false>::Storage> {
  using BlockRadixSort::WithStorage::WithStorage;

#define KE_SORT(name, is_descending, layout)                                                               \
  KE_DEVICE void name(Key (&keys)[Items], int begin_bit = 0, int end_bit = 8 * sizeof(Key)) {              \
    int places[Items];                                                                                     \
    find_places(keys, places, is_descending, begin_bit, end_bit);                                          \
    move<detail::Layout::layout>(keys, places);                                                            \
  }                                                                                                        \
  KE_DEVICE void name(Key (&keys)[Items], Value (&values)[Items], int begin_bit = 0, int end_bit = 8 * sizeof(Key)) { \
    int places[Items];                                                                                     \
    find_places(keys, places, is_descending, begin_bit, end_bit);                                          \
    move<detail::Layout::layout>(keys, places);                                                            \
    move<detail::Layout::layout>(values, places);                                                          \
  }
  KE_SORT(Sort, false, blocked)
  KE_SORT(SortDescending, true, blocked)
  KE_SORT(SortBlockedToStriped, false, striped)
  KE_SORT(SortDescendingBlockedToStriped, true, striped)
#undef KE_SORT

 private:
  // The bits that are sorted by, turned so that their order as a number is the keys' order.
  static KE_DEVICE __ke::Lanes digits_of(Key key, int begin_bit, int end_bit) {
    constexpr __ke::Lanes sign = 1ULL << (8 * sizeof(Key) - 1);
    __ke::Lanes bits = 0;
    __builtin_memcpy(&bits, &key, sizeof key);
    if (!std::is_integral<Key>::value) bits = bits > sign ? ~bits : bits | sign;
    else if (std::is_signed<Key>::value) bits ^= sign;
    return end_bit > begin_bit ? bits & __ke::run_of(end_bit - begin_bit, begin_bit) : 0;
  }

  // Each key's place is the count of those that go before it, which keeps equal keys in order.
  KE_DEVICE void find_places(Key* keys, int* places, bool is_descending, int begin_bit, int end_bit) {
    Key* all = reinterpret_cast<Key*>(this->storage_.bytes);
    const int first = detail::rank() * Items;
    __ke::Lanes own[Items];
    for (int i = 0; i < Items; ++i) all[first + i] = keys[i], own[i] = digits_of(keys[i], begin_bit, end_bit), places[i] = 0;
    __syncthreads();
    for (int other = 0; other < X * Y * Z * Items; ++other) {
      const __ke::Lanes digits = digits_of(all[other], begin_bit, end_bit);
      for (int i = 0; i < Items; ++i) places[i] += digits == own[i] ? other < first + i : (digits < own[i]) != is_descending;
    }
  }

  template <detail::Layout To, class T>
  KE_DEVICE void move(T (&items)[Items], const int* places) {
    using Tile = detail::Tile<T, X * Y * Z, Items, false>;
    __syncthreads();
    Tile::template move<To, false>(reinterpret_cast<typename Tile::Storage&>(this->storage_), items, items,
                                   [&](int i) { return places[i]; });
  }
};

}  // namespace hipcub
