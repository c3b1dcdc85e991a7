// BlockExchange, BlockLoad and BlockStore.
#pragma once
#include "storage.h"

namespace hipcub {

enum BlockLoadAlgorithm {
  BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE, BLOCK_LOAD_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};
enum BlockStoreAlgorithm {
  BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE, BLOCK_STORE_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};

namespace detail {

enum class Layout { blocked, striped, warp_striped };

// Where in the block's tile this thread's item belongs.
template <Layout Kind, int Threads, int Items>
KE_DEVICE int place_of(int item) {
  if (Kind == Layout::blocked) return rank() * Items + item;
  if (Kind == Layout::striped) return item * Threads + rank();
  const int first = rank() / wave * wave;
  return first * Items + item * least(wave, Threads - first) + rank() % wave;
}

// cub can pass a tile through the room for one warp's part. hipCUB ignores the request.
#ifdef KE_CUDA_MEANINGS
constexpr bool can_slice = true;
#else
constexpr bool can_slice = false;
#endif

template <class T, int Threads, int Items, bool IsSliced>
struct Tile {
  static constexpr int size = Threads * Items, slice = IsSliced && can_slice ? least(Threads, wave) * Items : size;
  using Storage = Slots<T, padded(slice, Items)>;

  template <Layout From, Layout To, class Out>
  static KE_DEVICE void exchange(Storage& storage, const T (&in)[Items], Out (&out)[Items]) {
    constexpr bool is_within_waves = From == Layout::warp_striped || To == Layout::warp_striped;
    move<To, is_within_waves>(storage, in, out, [](int item) { return place_of<From, Threads, Items>(item); });
  }

  // An item whose place is negative is dropped.
  template <Layout To, bool IsWithinWaves, class Out, class Place>
  static KE_DEVICE void move(Storage& storage, const T (&in)[Items], Out (&out)[Items], Place place_for) {
    Slots<T, Items> given;
    for (int i = 0; i < Items; ++i) given[i] = in[i];
    for (int start = 0; start < size; start += slice) {
      const auto is_here = [&](int place) { return place >= start && (slice == size || place < start + slice); };
      if (start) __syncthreads();
      for (int i = 0; i < Items; ++i)
        if (const int place = place_for(i); is_here(place)) storage[padded(place - start, Items)] = given[i];
      IsWithinWaves ? __ke::wave_barrier() : __syncthreads();
      for (int i = 0; i < Items; ++i)
        if (const int place = place_of<To, Threads, Items>(i); is_here(place)) out[i] = storage[padded(place - start, Items)];
    }
    leave_storage();
  }
};

// What a load and a store share. Their algorithms are numbered alike.
template <class T, int Threads, int Items, int Algorithm>
struct Transfer {
  static constexpr bool transposes = Algorithm >= BLOCK_LOAD_TRANSPOSE;
  static constexpr bool by_waves = Algorithm >= BLOCK_LOAD_WARP_TRANSPOSE;
  static constexpr Layout in_memory = by_waves                                        ? Layout::warp_striped
                                      : transposes || Algorithm == BLOCK_LOAD_STRIPED ? Layout::striped
                                                                                      : Layout::blocked;
  using Through = Tile<T, Threads, Items, Algorithm == BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>;
  using Storage = std::conditional_t<transposes, typename Through::Storage, NullType>;

  // rocPRIM has a static_assert for this.
  static KE_DEVICE void require_whole_waves() {
#ifdef KE_AS_HIPCC
    static_assert(!by_waves || Threads % wave == 0, "BlockSize must be a multiple of hardware warpsize");
#endif
    if (by_waves && Threads % wave)
      __ke_fault("does_not_compile",
                 "a block load or store that transposes by warps does not compile unless the block is whole waves, "
                 "which have 64 threads on gfx942",
                 "make the block a multiple of 64 threads, or use BLOCK_LOAD_TRANSPOSE and BLOCK_STORE_TRANSPOSE");
  }
};

}  // namespace detail

template <class T, int X, int Items, bool IsSliced = false, int Y = 1, int Z = 1, int = 0>
struct BlockExchange : detail::WithStorage<BlockExchange<T, X, Items, IsSliced, Y, Z>,
                                           typename detail::Tile<T, X * Y * Z, Items, IsSliced>::Storage> {
  using BlockExchange::WithStorage::WithStorage;
  using Tile = detail::Tile<T, X * Y * Z, Items, IsSliced>;

#define KE_EXCHANGE(name, from, to)                                                             \
  template <class Out>                                                                          \
  KE_DEVICE void name(const T (&in)[Items], Out (&out)[Items]) {                                \
    Tile::template exchange<detail::Layout::from, detail::Layout::to>(this->storage_, in, out); \
  }                                                                                             \
  KE_DEVICE void name(T (&items)[Items]) { name(items, items); }
  KE_EXCHANGE(BlockedToStriped, blocked, striped)
  KE_EXCHANGE(StripedToBlocked, striped, blocked)
  KE_EXCHANGE(BlockedToWarpStriped, blocked, warp_striped)
  KE_EXCHANGE(WarpStripedToBlocked, warp_striped, blocked)
#undef KE_EXCHANGE

#define KE_SCATTER(name, to)                                                                                    \
  template <class Out, class Rank>                                                                              \
  KE_DEVICE void name(const T (&in)[Items], Out (&out)[Items], const Rank (&ranks)[Items]) {                    \
    Tile::template move<detail::Layout::to, false>(this->storage_, in, out, [&](int i) { return ranks[i]; });   \
  }                                                                                                             \
  template <class Rank>                                                                                         \
  KE_DEVICE void name(T (&items)[Items], const Rank (&ranks)[Items]) { name(items, items, ranks); }
  KE_SCATTER(ScatterToBlocked, blocked)
  KE_SCATTER(ScatterToStriped, striped)
  KE_SCATTER(ScatterToStripedGuarded, striped)
#undef KE_SCATTER
};

template <class T, int X, int Items, BlockLoadAlgorithm Algorithm = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1, int = 0>
struct BlockLoad : detail::WithStorage<BlockLoad<T, X, Items, Algorithm, Y, Z>,
                                       typename detail::Transfer<T, X * Y * Z, Items, Algorithm>::Storage> {
  using BlockLoad::WithStorage::WithStorage;
  using Transfer = detail::Transfer<T, X * Y * Z, Items, Algorithm>;

  template <class Source>
  KE_DEVICE void Load(Source source, T (&items)[Items], int valid = __INT_MAX__) {
    Transfer::require_whole_waves();
    for (int i = 0; i < Items; ++i)
      if (const int place = detail::place_of<Transfer::in_memory, X * Y * Z, Items>(i); place < valid) items[i] = source[place];
    if constexpr (Transfer::transposes)
      Transfer::Through::template exchange<Transfer::in_memory, detail::Layout::blocked>(this->storage_, items, items);
  }
  template <class Source, class Default>
  KE_DEVICE void Load(Source source, T (&items)[Items], int valid, Default beyond) {
    for (T& item : items) item = beyond;
    Load(source, items, valid);
  }
};

template <class T, int X, int Items, BlockStoreAlgorithm Algorithm = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1, int = 0>
struct BlockStore : detail::WithStorage<BlockStore<T, X, Items, Algorithm, Y, Z>,
                                        typename detail::Transfer<T, X * Y * Z, Items, Algorithm>::Storage> {
  using BlockStore::WithStorage::WithStorage;
  using Transfer = detail::Transfer<T, X * Y * Z, Items, Algorithm>;

  // As in both libraries, a transposing store leaves `items` in the order of memory.
  template <class Target>
  KE_DEVICE void Store(Target target, T (&items)[Items], int valid = __INT_MAX__) {
    Transfer::require_whole_waves();
    if constexpr (Transfer::transposes)
      Transfer::Through::template exchange<detail::Layout::blocked, Transfer::in_memory>(this->storage_, items, items);
    for (int i = 0; i < Items; ++i)
      if (const int place = detail::place_of<Transfer::in_memory, X * Y * Z, Items>(i); place < valid) target[place] = items[i];
  }
};

}  // namespace hipcub
