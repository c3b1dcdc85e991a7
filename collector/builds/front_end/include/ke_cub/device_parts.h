// What cub's device algorithms are used with: iterators, buffers, an allocator and error checks.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "../ke_algorithms.h"
#include "warp.h"

namespace hipcub {
namespace detail {

template <class Iterator>
using value_of = std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

// `Derived` gives the item at a position.
template <class Derived, class Value, class Reference = Value>
struct Indexed {
  using value_type = Value;
  using reference = Reference;
  using pointer = Value*;
  using difference_type = ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;
  ptrdiff_t position = 0;

  KE_BOTH Reference operator[](ptrdiff_t i) const { return static_cast<const Derived&>(*this).at(position + i); }
  KE_BOTH Reference operator*() const { return (*this)[0]; }
  KE_BOTH Derived& operator+=(ptrdiff_t n) { return position += n, static_cast<Derived&>(*this); }
  KE_BOTH Derived& operator++() { return *this += 1; }
  KE_BOTH Derived operator++(int) { return (*this += 1) + -1; }
  KE_BOTH Derived operator+(ptrdiff_t n) const { return Derived(static_cast<const Derived&>(*this)) += n; }
  KE_BOTH Derived operator-(ptrdiff_t n) const { return *this + -n; }
  KE_BOTH ptrdiff_t operator-(const Indexed& other) const { return position - other.position; }
  KE_BOTH bool operator==(const Indexed& other) const { return position == other.position; }
  KE_BOTH bool operator!=(const Indexed& other) const { return position != other.position; }
};

struct Sink {
  template <class T>
  KE_BOTH void operator=(const T&) const {}
};

inline hipError_t reported(hipError_t error, const char* file, int line) {
  if (error) std::fprintf(stderr, "HIP error %d [%s, %d]: %s\n", error, file, line, hipGetErrorString(error));
  return error;
}

}  // namespace detail

template <class T, class Index = ptrdiff_t>
struct ConstantInputIterator : detail::Indexed<ConstantInputIterator<T, Index>, T> {
  T value;
  KE_BOTH ConstantInputIterator(T value) : value(value) {}
  KE_BOTH T at(ptrdiff_t) const { return value; }
};

template <class T, class Index = ptrdiff_t>
struct CountingInputIterator : detail::Indexed<CountingInputIterator<T, Index>, T> {
  KE_BOTH CountingInputIterator(T first) { this->position = ptrdiff_t(first); }
  KE_BOTH T at(ptrdiff_t i) const { return T(i); }
};

template <class T, class Function, class In, class Index = ptrdiff_t>
struct TransformInputIterator : detail::Indexed<TransformInputIterator<T, Function, In, Index>, T> {
  In in;
  mutable Function function;
  KE_BOTH TransformInputIterator(In in, Function function) : in(in), function(function) {}
  KE_BOTH T at(ptrdiff_t i) const { return function(in[i]); }
};

template <class In, class Index = ptrdiff_t, class T = detail::value_of<In>>
struct ArgIndexInputIterator : detail::Indexed<ArgIndexInputIterator<In, Index, T>, KeyValuePair<Index, T>> {
  In in;
  KE_BOTH ArgIndexInputIterator(In in) : in(in) {}
  KE_BOTH KeyValuePair<Index, T> at(ptrdiff_t i) const { return {Index(i), in[i]}; }
};

template <class Index = ptrdiff_t>
struct DiscardOutputIterator : detail::Indexed<DiscardOutputIterator<Index>, void, detail::Sink> {
  KE_BOTH detail::Sink at(ptrdiff_t) const { return {}; }
};

template <class T>
struct DoubleBuffer {
  T* d_buffers[2];
  int selector = 0;
  KE_BOTH DoubleBuffer(T* current = nullptr, T* alternate = nullptr) : d_buffers{current, alternate} {}
  KE_BOTH T* Current() { return d_buffers[selector]; }
  KE_BOTH T* Alternate() { return d_buffers[selector ^ 1]; }
};

// It keeps nothing, so that each buffer has its own bounds.
struct CachingDeviceAllocator {
  template <class... Settings>
  CachingDeviceAllocator(Settings...) {}
  hipError_t DeviceAllocate(void** data, size_t bytes, hipStream_t = nullptr) { return hipMalloc(data, bytes ? bytes : 1); }
  hipError_t DeviceAllocate(int, void** data, size_t bytes, hipStream_t = nullptr) { return DeviceAllocate(data, bytes); }
  hipError_t DeviceFree(void* data) { return hipFree(data); }
  hipError_t DeviceFree(int, void* data) { return hipFree(data); }
  hipError_t SetMaxCachedBytes(size_t) { return hipSuccess; }
  hipError_t FreeAllCached() { return hipSuccess; }
};

}  // namespace hipcub

#define HipcubDebug(call) ::hipcub::detail::reported(hipError_t(call), __FILE__, __LINE__)
#ifdef KE_CUDA_SOURCE
#define CubDebug HipcubDebug
#define CubDebugExit(call) if (HipcubDebug(call)) { std::exit(1); }
#endif
