// What every function of HIP's API needs. Behaviour follows HIP's own source (ROCm/clr, 6.2).
//
// The functions take their C linkage from AMD's header. One whose parameters another version of HIP
// has changed is thus an unused overload there, and no compile error.
#pragma once
#include <hip/hip_runtime_api.h>

#include "../internals.h"

namespace ke_cpu {

// One host thread at a time is in the runtime. A thread may hold the lock several times over.
struct Lock {
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
};

// A call that allocates, issues work or waits, which a callback must not do.
struct Call : Lock {
  explicit Call(const char* name = __builtin_FUNCTION());
};

// Runs the program's callback, while other threads may use the runtime.
void call_back(hipHostFn_t function, void* data);

// Keeps an error as the thread's last until the program asks for it, as CUDA and HIP 7 do.
hipError_t failure(hipError_t error);

template <class T, class Value>
hipError_t give(T* answer, Value value) {
  if (!answer) return failure(hipErrorInvalidValue);
  *answer = T(value);
  return hipSuccess;
}

// The program's global constructors and destructors may call, so state is built on first use and
// never destroyed.
template <class State>
State& the() {
  static State* const state = new State();
  return *state;
}

template <class T>
bool holds(const std::vector<T>& items, const T& wanted) {
  for (const T& item : items)
    if (item == wanted) return true;
  return false;
}

template <class T>
void drop(std::vector<T>& items, const T& unwanted) {
  for (size_t i = items.size(); i--;)
    if (items[i] == unwanted) items.erase(items.begin() + long(i));
}

// device.cpp
constexpr int multiprocessors = 4, threads_per_multiprocessor = 2048, most_threads_per_block = 1024;
bool is_nvidia();
size_t most_shared_bytes();
// For a call that CUDA takes and every HIP refuses.
hipError_t refused_by_hip(hipError_t error);

// allocation.cpp
Region* live_region(const void* address);  // null for pageable memory, and for what was freed
// A graph allocates at the same address in each launch, so its buffers are never released.
void keep_for_a_graph(Region& region);

}  // namespace ke_cpu
