// The headers in CUDA's folder cooperative_groups/, over AMD's types. HIP up to 7.2 has none of this.
#pragma once
#include <hip/hip_cooperative_groups.h>

namespace cooperative_groups {

#define KE_OPERATION(name, result) \
  template <class T> struct name { KE_DEVICE T operator()(T a, T b) const { return result; } };
KE_OPERATION(plus, a + b)
KE_OPERATION(less, b < a ? b : a)
KE_OPERATION(greater, a < b ? b : a)
KE_OPERATION(bit_and, a & b)
KE_OPERATION(bit_or, a | b)
KE_OPERATION(bit_xor, a ^ b)
#undef KE_OPERATION

template <class Group, class T, class Operation>
KE_DEVICE auto reduce(const Group& group, T value, Operation operation) {
  const __ke::Among among(group.ke_lanes());
  return __ke::reduce(__ke::ballot(true), std::decay_t<decltype(operation(value, value))>(value), operation);
}
template <class Group, class T, class Operation = plus<T>>
KE_DEVICE T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  const __ke::Among among(group.ke_lanes());
  return __ke::scan(__ke::ballot(true), value, operation);
}
template <class Group, class T, class Operation = plus<T>>
KE_DEVICE T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  const __ke::Among among(group.ke_lanes());
  const __ke::Lanes lanes = __ke::ballot(true);
  const T before = __ke::read_below(lanes, __ke::scan(lanes, value, operation), 1);
  return __ke::own_rank(lanes) ? before : T{};
}

// The copy is done at once, and `wait` is the barrier that makes it visible.
template <class Group, class T>
KE_DEVICE void memcpy_async(const Group& group, T* to, const T* from, size_t bytes) {
  for (size_t i = group.thread_rank(); i < bytes / sizeof(T); i += group.size()) to[i] = from[i];
}
template <class Group, class T>
KE_DEVICE void memcpy_async(const Group& group, T* to, size_t room, const T* from, size_t count) {
  memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group>
KE_DEVICE void wait(const Group& group) { group.sync(); }
template <unsigned, class Group>
KE_DEVICE void wait_prior(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
