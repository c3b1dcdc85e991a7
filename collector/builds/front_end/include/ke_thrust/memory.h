// The system's pointers, and its memory: the executor's device, managed and pinned memory.
#pragma once
#include <thrust/detail/pointer.h>
#include <thrust/detail/reference.h>
#include <thrust/mr/allocator.h>
#include <thrust/mr/memory_resource.h>

#include <new>

#include "policy.h"

THRUST_NAMESPACE_BEGIN
namespace detail {
template <class, class> class vector_base;
}

namespace system::hip {

template <class T>
using reference = thrust::tagged_reference<T, tag>;
template <class T>
using pointer = thrust::pointer<T, tag, reference<T>>;
template <class T>
using universal_pointer = thrust::pointer<T, tag, std::add_lvalue_reference_t<T>>;

namespace detail {

enum class Memory { device, managed, pinned };

template <class Pointer, Memory memory>
struct resource final : mr::memory_resource<Pointer> {
  Pointer do_allocate(size_t bytes, size_t = THRUST_MR_DEFAULT_ALIGNMENT) override {
    void* data;
    if (memory == Memory::device    ? hipMalloc(&data, bytes)
        : memory == Memory::managed ? hipMallocManaged(&data, bytes)
                                    : hipHostMalloc(&data, bytes))
      throw std::bad_alloc();
    return Pointer(data);
  }
  void do_deallocate(Pointer data, size_t, size_t = THRUST_MR_DEFAULT_ALIGNMENT) override {
    (void)(memory == Memory::pinned ? hipHostFree(data.get()) : hipFree(data.get()));
  }
};

}  // namespace detail

using memory_resource = detail::resource<pointer<void>, detail::Memory::device>;
using universal_memory_resource = detail::resource<universal_pointer<void>, detail::Memory::managed>;
using universal_host_pinned_memory_resource = detail::resource<universal_pointer<void>, detail::Memory::pinned>;

template <class T>
using allocator = mr::stateless_resource_allocator<T, memory_resource>;
template <class T>
using universal_allocator = mr::stateless_resource_allocator<T, universal_memory_resource>;
template <class T, class Allocator = allocator<T>>
using vector = thrust::detail::vector_base<T, Allocator>;
template <class T, class Allocator = universal_allocator<T>>
using universal_vector = thrust::detail::vector_base<T, Allocator>;

}  // namespace system::hip
THRUST_NAMESPACE_END
