// The executor as one of Thrust's device systems. It is named hip, as rocThrust's is.
#pragma once
#include <thrust/detail/allocator_aware_execution_policy.h>
#include <thrust/detail/config.h>
#include <thrust/detail/execution_policy.h>
#include <thrust/iterator/detail/any_system_tag.h>
#include <thrust/system/cpp/detail/execution_policy.h>

#include "../ke_algorithms.h"

THRUST_NAMESPACE_BEGIN
namespace system::hip {
namespace detail {

struct tag;
template <class Derived>
struct execution_policy;
template <>
struct execution_policy<tag> : thrust::execution_policy<tag> {};
struct tag : execution_policy<tag> {};
template <class Derived>
struct execution_policy : thrust::execution_policy<Derived> {
  using tag_type = tag;
  KE_BOTH operator tag() const { return {}; }
};

template <class Derived>
struct in_stream : execution_policy<Derived> {
  hipStream_t stream = nullptr;
  Derived on(hipStream_t other) const {
    Derived policy = thrust::detail::derived_cast(*this);
    return policy.stream = other, policy;
  }
};
struct par_t : in_stream<par_t>, thrust::detail::allocator_aware_execution_policy<in_stream> {
  KE_BOTH constexpr par_t() {}
};

template <class Derived>
KE_BOTH hipStream_t stream_of(const execution_policy<Derived>&) { return nullptr; }
template <class Derived>
KE_BOTH hipStream_t stream_of(const in_stream<Derived>& policy) { return policy.stream; }

// The policies of a copy between the host and the device.
struct to_device : thrust::execution_policy<to_device> {};
struct to_host : thrust::execution_policy<to_host> {};

template <class Host, class Device>
KE_BOTH to_device select_system(const cpp::execution_policy<Host>&, const execution_policy<Device>&) { return {}; }
template <class Device, class Host>
KE_BOTH to_host select_system(const execution_policy<Device>&, const cpp::execution_policy<Host>&) { return {}; }

}  // namespace detail

using detail::execution_policy;
using detail::tag;
constexpr detail::par_t par, par_nosync;

}  // namespace system::hip

namespace hip = system::hip;
#ifdef KE_CUDA_SOURCE
namespace cuda = system::hip;
namespace system { namespace cuda = hip; }
#endif
THRUST_NAMESPACE_END
