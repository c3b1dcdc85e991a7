// A block primitive's TempStorage.
#pragma once
#include "warp.h"

namespace hipcub::detail {

// Stored as bytes, because no constructor runs for shared memory.
template <class T, int Count>
struct Slots {
  alignas(T) char bytes[Count * sizeof(T)];
  KE_DEVICE T& operator[](int i) { return reinterpret_cast<T*>(bytes)[i]; }
};

// `Owner` gives each primitive its own default storage.
template <class Owner, class Storage>
class WithStorage {
 public:
  using TempStorage = Storage;
  KE_DEVICE WithStorage() : storage_(own()) {}
  KE_DEVICE explicit WithStorage(Storage& storage) : storage_(storage) {}

 protected:
  Storage& storage_;

 private:
  static KE_DEVICE Storage& own() {
    __shared__ Storage storage;
    return storage;
  }
};

__host__ __device__ constexpr int waves_in(int threads) { return (threads + wave - 1) / wave; }

// rocPRIM skips a slot after each 32 where a thread's count of items would make banks conflict.
__host__ __device__ constexpr int padded(int slot, int items) {
  return items > 1 && !(items & (items - 1)) ? slot + slot / 32 : slot;
}

// A wave runs in lock step, so its next use of the storage cannot overtake this one. Another
// wave's can, unless the caller puts a barrier between them.
KE_DEVICE void leave_storage() { __ke::wave_barrier(); }

}  // namespace hipcub::detail
