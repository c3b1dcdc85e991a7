// What a stream or a graph's node does. Work runs at once, in the order that it was issued.
#pragma once
#include "calls.h"
#include "ordering.h"

namespace ke_cpu {

struct Work {
  hipGraphNodeType kind;
  Place place;
  // Only the member for its kind counts.
  Launch launch = {};
  hipMemcpy3DParms copy = {};
  hipMemsetParams fill = {};
  hipHostNodeParams host = {};
  hipEvent_t event = nullptr;
  hipGraph_t child = nullptr;
  const void* host_stub = nullptr;  // of the launch's kernel
  Region* buffer = nullptr;         // that it allocates or frees
};

// kernels.cpp, copies.cpp. Each fills in `work`, or says why HIP would refuse.
hipError_t plan_launch(Work& work, const hipKernelNodeParams& launch);
hipError_t plan_copy(Work& work, const hipMemcpy3DParms& copy);
hipError_t plan_copy(Work& work, void* to, const void* from, size_t bytes, hipMemcpyKind kind);
hipError_t plan_fill(Work& work, const hipMemsetParams& fill);
hipError_t find_symbol(char*& address, const void* symbol, size_t bytes, size_t offset, const Place& place);
void run_copy(const Work& work);
void run_fill(const Work& work);

// streams.cpp. `clock` is all that goes before the work, and afterwards has the work too.
void perform(const Work& work, Clock& clock);
// Performs it in the stream, or adds it to the graph that the stream captures.
hipError_t issue(const Work& work, hipStream_t stream);
void wait_unless_capturing(hipStream_t stream);

// capture.cpp. A call that a capture forbids spoils that capture, and gets an error.
hipError_t check_allocation_in_capture();
hipError_t check_no_capture(hipError_t error);

}  // namespace ke_cpu
