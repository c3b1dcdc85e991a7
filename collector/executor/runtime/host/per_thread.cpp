// With HIP_API_PER_THREAD_DEFAULT_STREAM, AMD's header gives calls these names, and the null stream
// then means the calling thread's own.
#include "calls.h"

namespace {

hipStream_t own(hipStream_t stream) { return stream ? stream : hipStreamPerThread; }
hipError_t and_wait(hipError_t error) { return error ? error : hipStreamSynchronize(hipStreamPerThread); }

}  // namespace

hipError_t hipLaunchKernel_spt(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               hipStream_t stream) {
  return hipLaunchKernel(stub, grid, block, arguments, shared_bytes, own(stream));
}
hipError_t hipLaunchHostFunc_spt(hipStream_t stream, hipHostFn_t function, void* data) {
  return hipLaunchHostFunc(own(stream), function, data);
}
hipError_t hipMemcpy_spt(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return hipMemcpyWithStream(to, from, bytes, kind, hipStreamPerThread);
}
hipError_t hipMemcpyAsync_spt(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, kind, own(stream));
}
hipError_t hipMemcpyToSymbol_spt(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return and_wait(hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, hipStreamPerThread));
}
hipError_t hipMemcpyFromSymbol_spt(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return and_wait(hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, hipStreamPerThread));
}
hipError_t hipMemset_spt(void* to, int byte, size_t bytes) {
  return and_wait(hipMemsetAsync(to, byte, bytes, hipStreamPerThread));
}
hipError_t hipMemsetAsync_spt(void* to, int byte, size_t bytes, hipStream_t stream) {
  return hipMemsetAsync(to, byte, bytes, own(stream));
}
hipError_t hipStreamSynchronize_spt(hipStream_t stream) { return hipStreamSynchronize(own(stream)); }
hipError_t hipStreamQuery_spt(hipStream_t stream) { return hipStreamQuery(own(stream)); }
hipError_t hipStreamWaitEvent_spt(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return hipStreamWaitEvent(own(stream), event, flags);
}
hipError_t hipEventRecord_spt(hipEvent_t event, hipStream_t stream) { return hipEventRecord(event, own(stream)); }
hipError_t hipStreamBeginCapture_spt(hipStream_t stream, hipStreamCaptureMode mode) {
  return hipStreamBeginCapture(own(stream), mode);
}
hipError_t hipStreamEndCapture_spt(hipStream_t stream, hipGraph_t* graph) { return hipStreamEndCapture(own(stream), graph); }
hipError_t hipGraphLaunch_spt(hipGraphExec_t executable, hipStream_t stream) { return hipGraphLaunch(executable, own(stream)); }
