// A library's call is a launch of one thread that runs native code. So it has its place in a stream
// and in a graph, and the supervisor compares, follows and leaves it out as it does a kernel.
#pragma once
#include "../host/work.h"

namespace ke_cpu {

// A pointer among the call's arguments, which gives its buffer a name and a type.
struct Operand {
  const char* name;
  const void* member;
  Element element;
};

// Calls of one name and `size` repeat each other. The `bytes` of arguments must have no padding.
hipError_t issue_call(const char* name, Bits size, void (*run)(const char* const* arguments), const void* arguments,
                      size_t bytes, const std::vector<Operand>& operands, hipStream_t stream);

// Each checks a range of device memory, and tells the executor. Call clear_garbage() after the read.
void will_read(const char* address, size_t bytes);
void will_write(const char* address, size_t bytes);

}  // namespace ke_cpu
