// The few algorithms that Thrust and cub's device algorithms are built on here. They are kernels, so
// the executor watches them and they can call a function that is only __device__. No lane reads
// another, so they give the same at both widths.
#pragma once
#include <type_traits>
// rocPRIM includes these, and programs count on that.
#include <chrono>
#include <cstring>
#include <iostream>
#include <vector>

#include "ke_calls.h"

#define KE_BOTH __host__ __device__

namespace __ke {

template <class Step>
__global__ void thrust_or_cub(Step step, size_t count) {
  const size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) step(index);
}

// A few steps may each be long, and only whole blocks can go unwatched.
template <class Step>
__host__ void for_each_index(hipStream_t stream, size_t count, Step step) {
  const unsigned threads = count < 4096 ? 1 : 64;
  if (count) thrust_or_cub<<<unsigned((count + threads - 1) / threads), threads, 0, stream>>>(step, count);
}
inline __host__ void* allocate(hipStream_t stream, size_t bytes) {
  void* memory = nullptr;
  return hipMallocAsync(&memory, bytes, stream) ? nullptr : memory;
}
inline __host__ void release(hipStream_t stream, void* memory) { (void)hipFreeAsync(memory, stream); }
inline __host__ void wait_for(hipStream_t stream) { (void)hipStreamSynchronize(stream); }
inline __host__ void move_bytes(hipStream_t stream, void* to, const void* from, size_t bytes) {
  (void)hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream), wait_for(stream);
}

// The device's pass takes these for the host's code too, and must still compile the kernel.
template <class Step>
__device__ void for_each_index(hipStream_t, size_t count, Step step) {
  (void)&thrust_or_cub<Step>;
  for (size_t index = 0; index < count; ++index) step(index);
}
inline __device__ void* allocate(hipStream_t, size_t) {
  return __ke_unsupported("an algorithm of Thrust's that allocates, inside a kernel"), nullptr;
}
inline __device__ void release(hipStream_t, void*) {}
inline __device__ void wait_for(hipStream_t) {}
inline __device__ void move_bytes(hipStream_t, void* to, const void* from, size_t bytes) { __builtin_memcpy(to, from, bytes); }

template <class Step>
KE_BOTH void in_one_thread(hipStream_t stream, Step step) {
  for_each_index(stream, 1, [=](size_t) mutable { step(); });
}

template <class T>
struct Temporary {
  hipStream_t stream;
  T* data;

  KE_BOTH Temporary(hipStream_t stream, size_t count)
      : stream(stream), data(static_cast<T*>(allocate(stream, (count + 1) * sizeof(T)))) {}
  Temporary(const Temporary&) = delete;
  KE_BOTH ~Temporary() { release(stream, data); }
};

template <class T>
KE_BOTH T fetched(hipStream_t stream, const T* on_device) {
  alignas(T) char bytes[sizeof(T)];
  move_bytes(stream, bytes, on_device, sizeof(T));
  return *reinterpret_cast<T*>(bytes);
}

// By a tree, since a float that gains one small term after another soon stops growing.
template <class In, class Out, class T, class Operation>
KE_BOTH void reduce_into(hipStream_t stream, In in, size_t count, Out out, T initial, Operation operation) {
  constexpr size_t fan = 256;
  if (count <= fan)
    return in_one_thread(stream, [=]() mutable {
      T total = initial;
      for (size_t i = 0; i < count; ++i) total = operation(total, in[i]);
      *out = total;
    });
  const size_t parts = count / (fan / 2);
  const Temporary<T> totals(stream, parts);
  for_each_index(stream, parts, [=, to = totals.data](size_t part) mutable {
    size_t i = part * (fan / 2);
    const size_t end = part + 1 == parts ? count : i + fan / 2;
    T total = static_cast<T>(in[i]);
    while (++i < end) total = operation(total, in[i]);
    to[part] = total;
  });
  reduce_into(stream, totals.data, parts, out, initial, operation);
}

template <class T, class In, class Out, class Operation>
KE_BOTH void scan_inclusively(hipStream_t stream, In in, size_t count, Out out, Operation operation) {
  if (!count) return;
  in_one_thread(stream, [=]() mutable {
    T total = static_cast<T>(in[0]);
    out[0] = total;
    for (size_t i = 1; i < count; ++i) out[i] = total = operation(total, in[i]);
  });
}

template <class In, class Out, class T, class Operation>
KE_BOTH void scan_exclusively(hipStream_t stream, In in, size_t count, Out out, T initial, Operation operation) {
  in_one_thread(stream, [=]() mutable {
    T total = initial;
    for (size_t i = 0; i < count; ++i) {
      const T next = operation(total, in[i]);
      out[i] = total, total = next;
    }
  });
}

// A stable merge sort. `Value` is void if there are only keys.
template <class Key, class Value, class KeysIn, class KeysOut, class ValuesIn, class ValuesOut, class Less>
KE_BOTH void sort_stably(hipStream_t stream, KeysIn keys_in, KeysOut keys_out, ValuesIn values_in, ValuesOut values_out,
                         size_t count, Less less) {
  constexpr bool has_values = !std::is_void<Value>::value;
  using Stored = std::conditional_t<has_values, Value, char>;
  const Temporary<Key> keys(stream, 2 * count);
  const Temporary<Stored> values(stream, has_values ? 2 * count : 0);
  for_each_index(stream, count, [=, key = keys.data, value = values.data](size_t i) mutable {
    key[i] = keys_in[i];
    if constexpr (has_values) value[i] = values_in[i];
  });
  // The two halves of each buffer take turns.
  size_t from = 0;
  for (size_t run = 1; run < count; run *= 2, from = count - from)
    for_each_index(stream, (count - 1) / (2 * run) + 1, [=, key = keys.data, value = values.data](size_t pair) mutable {
      const size_t first = from + pair * 2 * run, last = from + count;
      const size_t middle = first + run < last ? first + run : last, end = middle + run < last ? middle + run : last;
      for (size_t left = first, right = middle, to = count - from + pair * 2 * run; left < middle || right < end; ++to) {
        const size_t taken = left == middle || (right < end && less(key[right], key[left])) ? right++ : left++;
        key[to] = key[taken];
        if constexpr (has_values) value[to] = value[taken];
      }
    });
  for_each_index(stream, count, [=, key = keys.data, value = values.data](size_t i) mutable {
    keys_out[i] = key[from + i];
    if constexpr (has_values) values_out[i] = value[from + i];
  });
}

}  // namespace __ke
