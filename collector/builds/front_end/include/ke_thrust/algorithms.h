// What a system must supply. Thrust's own generic code builds every other algorithm from these.
// It is included from the midst of Thrust's headers, so it can only declare what it needs of them.
#pragma once
#include <thrust/system/detail/sequential/execution_policy.h>

#include "policy.h"

THRUST_NAMESPACE_BEGIN
template <class> struct iterator_traits;
namespace detail {
template <class, class> struct wrapped_function;
template <class> class normal_iterator;
}

namespace system::hip::detail {

template <class Iterator>
using value_of = std::remove_cv_t<typename thrust::iterator_traits<Iterator>::value_type>;
template <class Result, class Function>
KE_BOTH auto on_raw_references(Function function) { return thrust::detail::wrapped_function<Function, Result>(function); }

template <class T>
KE_BOTH T* raw(T* pointer) { return pointer; }
template <class Pointer>
KE_BOTH auto raw(Pointer pointer) -> decltype(pointer.get()) { return pointer.get(); }
template <class Pointer>
KE_BOTH auto raw(thrust::detail::normal_iterator<Pointer> iterator) { return raw(iterator.base()); }

template <class Iterator, class T, class = void>
constexpr bool is_array_of = false;
template <class Iterator, class T>
constexpr bool is_array_of<Iterator, T, std::void_t<decltype(raw(std::declval<Iterator>()))>> =
    std::is_same<value_of<Iterator>, T>::value;

#define KE_STREAM stream_of(thrust::detail::derived_cast(policy))
template <class D>
KE_BOTH void* malloc(execution_policy<D>& policy, size_t bytes) { return __ke::allocate(KE_STREAM, bytes); }
template <class D, class Pointer>
KE_BOTH void free(execution_policy<D>& policy, Pointer pointer) { __ke::release(KE_STREAM, raw(pointer)); }

template <class D, class In, class Size, class Function>
KE_BOTH In for_each_n(execution_policy<D>& policy, In first, Size count, Function function) {
  if (count <= 0) return first;
  __ke::for_each_index(KE_STREAM, size_t(count), [first, call = on_raw_references<void>(function)](size_t i) { call(*(first + i)); });
  return __ke::wait_for(KE_STREAM), first + count;
}
template <class D, class In, class Function>
KE_BOTH In for_each(execution_policy<D>& policy, In first, In last, Function function) {
  return detail::for_each_n(policy, first, last - first, function);
}

// On the device an element is a plain variable, and the host has to copy it.
template <class T>
__device__ T read(const T* element) { return *element; }
template <class T>
__host__ T read(const T* element) { return __ke::fetched(nullptr, element); }
template <class T>
__device__ void write(T* element, const T& value) { *element = value; }
template <class T>
__host__ void write(T* element, const T& value) { __ke::move_bytes(nullptr, element, &value, sizeof(T)); }

template <class D, class Pointer>
KE_BOTH auto get_value(execution_policy<D>&, Pointer from) { return detail::read(raw(from)); }
template <class D, class To, class From>
KE_BOTH void assign_value(execution_policy<D>&, To to, From from) { detail::write<value_of<To>>(raw(to), detail::read(raw(from))); }
// Thrust names the target's system first here, and the source's first in a copy.
template <class To, class From>
KE_BOTH void assign_value(to_host&, To to, From from) { detail::write<value_of<To>>(raw(to), *raw(from)); }
template <class To, class From>
KE_BOTH void assign_value(to_device&, To to, From from) { *raw(to) = detail::read(raw(from)); }
template <class D, class A, class B>
KE_BOTH void iter_swap(execution_policy<D>&, A a, B b) {
  const auto kept = detail::read(raw(a));
  detail::write(raw(a), detail::read(raw(b))), detail::write(raw(b), kept);
}

template <class In, class Size, class Out>
KE_BOTH Out copy_n(to_device&, In first, Size count, Out out) {
  using T = value_of<In>;
  if (count <= 0) return out;
  T* staged = static_cast<T*>(::malloc(count * sizeof(T)));
  for (Size i = 0; i < count; ++i, ++first) ::new (static_cast<void*>(staged + i)) T(*first);
  if constexpr (is_array_of<Out, T>) {
    __ke::move_bytes(nullptr, raw(out), staged, count * sizeof(T));
  } else {
    const __ke::Temporary<T> items(nullptr, count);
    __ke::move_bytes(nullptr, items.data, staged, count * sizeof(T));
    __ke::for_each_index(nullptr, count, [out, from = items.data](size_t i) { *(out + i) = from[i]; });
    __ke::wait_for(nullptr);
  }
  return ::free(staged), out + count;
}

template <class In, class Size, class Out>
KE_BOTH Out copy_n(to_host&, In first, Size count, Out out) {
  using T = value_of<In>;
  if (count <= 0) return out;
  T* staged = static_cast<T*>(::malloc(count * sizeof(T)));
  if constexpr (is_array_of<In, T>) {
    __ke::move_bytes(nullptr, staged, raw(first), count * sizeof(T));
  } else {
    const __ke::Temporary<T> items(nullptr, count);
    __ke::for_each_index(nullptr, count, [first, to = items.data](size_t i) { to[i] = *(first + i); });
    __ke::move_bytes(nullptr, staged, items.data, count * sizeof(T));
  }
  for (Size i = 0; i < count; ++i, ++out) *out = staged[i];
  return ::free(staged), out;
}

template <class In, class Out>
KE_BOTH Out copy(to_device& policy, In first, In last, Out out) {
  ptrdiff_t count = 0;
  for (In each = first; each != last; ++each) ++count;
  return detail::copy_n(policy, first, count, out);
}
template <class In, class Out>
KE_BOTH Out copy(to_host& policy, In first, In last, Out out) { return detail::copy_n(policy, first, last - first, out); }

// Gives each item as a value, where an iterator of Thrust's would give a proxy.
template <class Iterator>
struct Values {
  Iterator first;
  KE_BOTH value_of<Iterator> operator[](size_t i) const { return *(first + i); }
};

template <class D, class In, class T, class Operation>
KE_BOTH T reduce(execution_policy<D>& policy, In first, In last, T initial, Operation operation) {
  const __ke::Temporary<T> total(KE_STREAM, 1);
  __ke::reduce_into(KE_STREAM, Values<In>{first}, last - first, total.data, initial, operation);
  return __ke::fetched(KE_STREAM, total.data);
}

template <class D, class In, class Out, class Operation>
KE_BOTH Out inclusive_scan(execution_policy<D>& policy, In first, In last, Out out, Operation operation) {
  __ke::scan_inclusively<value_of<In>>(KE_STREAM, Values<In>{first}, last - first, out, operation);
  return __ke::wait_for(KE_STREAM), out + (last - first);
}
template <class D, class In, class Out, class T, class Operation>
KE_BOTH Out exclusive_scan(execution_policy<D>& policy, In first, In last, Out out, T initial, Operation operation) {
  __ke::scan_exclusively(KE_STREAM, Values<In>{first}, last - first, out, initial, operation);
  return __ke::wait_for(KE_STREAM), out + (last - first);
}

template <class D, class Keys, class Less>
KE_BOTH void stable_sort(execution_policy<D>& policy, Keys first, Keys last, Less less) {
  __ke::sort_stably<value_of<Keys>, void>(KE_STREAM, Values<Keys>{first}, first, 0, 0, last - first, less);
  __ke::wait_for(KE_STREAM);
}
template <class D, class Keys, class Items, class Less>
KE_BOTH void stable_sort_by_key(execution_policy<D>& policy, Keys first, Keys last, Items items, Less less) {
  __ke::sort_stably<value_of<Keys>, value_of<Items>>(KE_STREAM, Values<Keys>{first}, first, Values<Items>{items}, items,
                                                      last - first, less);
  __ke::wait_for(KE_STREAM);
}

// Thrust's sequential code, in one thread.
#define KE_OF_TWO_RANGES(name)                                                                           \
  template <class D, class A, class B, class Out, class Less>                                            \
  KE_BOTH Out name(execution_policy<D>& policy, A a, A a_end, B b, B b_end, Out out, Less less) {        \
    const __ke::Temporary<ptrdiff_t> count(KE_STREAM, 1);                                                \
    __ke::in_one_thread(KE_STREAM, [=, length = count.data] {                                            \
      system::detail::sequential::tag in_order;                                                          \
      *length = name(in_order, a, a_end, b, b_end, out, less) - out;                                     \
    });                                                                                                  \
    return out + __ke::fetched(KE_STREAM, count.data);                                                   \
  }
KE_OF_TWO_RANGES(merge)
KE_OF_TWO_RANGES(set_difference)
KE_OF_TWO_RANGES(set_intersection)
KE_OF_TWO_RANGES(set_symmetric_difference)
KE_OF_TWO_RANGES(set_union)
#undef KE_OF_TWO_RANGES
#undef KE_STREAM

}  // namespace system::hip::detail
THRUST_NAMESPACE_END
