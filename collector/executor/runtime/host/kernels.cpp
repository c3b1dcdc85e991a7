// Launches, and what a program may ask or say of a kernel.
#include "work.h"

using namespace ke_cpu;

namespace {

// A launch's arguments may launch too, so these nest.
struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  hipStream_t stream;
  Configuration* outer;
};
__thread Configuration* configuration;

hipError_t launch_kernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                         hipStream_t stream, const Place& place) {
  Work work = {hipGraphNodeTypeKernel, place};
  hipKernelNodeParams launch = {};
  launch.func = const_cast<void*>(stub), launch.kernelParams = arguments;
  launch.gridDim = grid, launch.blockDim = block, launch.sharedMemBytes = unsigned(shared_bytes);
  if (const hipError_t error = plan_launch(work, launch)) return error;
  return issue(work, stream);
}

size_t static_shared_bytes(const Kernel& kernel) {
  size_t bytes = 0;
  for (const Variable* variable : kernel.shared) bytes += variable->bytes;
  return bytes;
}

int most_threads_of(const Kernel& kernel) {
  const bool is_bounded = kernel.most_threads && kernel.most_threads < most_threads_per_block;
  return is_bounded ? int(kernel.most_threads) : most_threads_per_block;
}

// Shared memory and the wave's width are left out, so that both devices give the same grids.
int resident_blocks(int threads) { return threads_per_multiprocessor / (threads < 64 ? 64 : threads); }

}  // namespace

hipError_t ke_cpu::plan_launch(Work& work, const hipKernelNodeParams& launch) {
  const Kernel* kernel = kernel_of(launch.func);
  if (!kernel) return failure(hipErrorInvalidDeviceFunction);
  const dim3 grid = launch.gridDim, block = launch.blockDim;
  if (!(grid.x && grid.y && grid.z && block.x && block.y && block.z)) return failure(hipErrorInvalidConfiguration);
  if (launch.extra) unsupported("a kernel's arguments packed in `extra`", work.place);
  if (kernel->parameter_bytes.count && !launch.kernelParams) return failure(hipErrorInvalidValue);
  work.host_stub = launch.func;
  work.launch = prepare_launch(*kernel, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                               launch.kernelParams, launch.sharedMemBytes, work.place);
  return hipSuccess;
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
  configuration = new Configuration{grid, block, shared_bytes, stream, configuration};
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, hipStream_t* stream) {
  const Configuration* top = configuration;
  if (!top) return failure(hipErrorMissingConfiguration);
  *grid = top->grid, *block = top->block, *shared_bytes = top->shared_bytes, *stream = top->stream;
  configuration = top->outer;
  delete top;
  return hipSuccess;
}

hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                           hipStream_t stream) {
  const Call call("a kernel");
  return launch_kernel(stub, grid, block, arguments, shared_bytes, stream, caller());
}

// No grid is too large for it: a real device holds many more blocks than this one says it does.
hipError_t hipLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                      unsigned shared_bytes, hipStream_t stream) {
  const Call call;
  return launch_kernel(stub, grid, block, arguments, shared_bytes, stream, caller());
}

hipError_t hipExtLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                              hipStream_t stream, hipEvent_t start, hipEvent_t stop, int) {
  const Call call;
  if (const hipError_t error = start ? hipEventRecord(start, stream) : hipSuccess) return error;
  if (const hipError_t error = launch_kernel(stub, grid, block, arguments, shared_bytes, stream, caller())) return error;
  return stop ? hipEventRecord(stop, stream) : hipSuccess;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* answer, const void* stub) {
  const Lock lock;
  const Kernel* kernel = kernel_of(stub);
  if (!kernel) return failure(hipErrorInvalidDeviceFunction);
  hipFuncAttributes attributes = {};
  attributes.sharedSizeBytes = static_shared_bytes(*kernel);
  attributes.maxDynamicSharedSizeBytes = int(is_nvidia() ? 48 * 1024 : max_lds_bytes) - int(attributes.sharedSizeBytes);
  attributes.maxThreadsPerBlock = most_threads_of(*kernel), attributes.numRegs = 32;
  attributes.binaryVersion = attributes.ptxVersion = is_nvidia() ? 80 : 94;
  return give(answer, attributes);
}

// The reference run lets any size pass, so that code for a larger NVIDIA part still has one.
hipError_t hipFuncSetAttribute(const void* stub, hipFuncAttribute attribute, int value) {
  const Lock lock;
  if (attribute != hipFuncAttributeMaxDynamicSharedMemorySize || is_nvidia() || value <= int(max_lds_bytes))
    return hipSuccess;
  const Kernel* kernel = kernel_of(stub);
  const Place place = caller();
  fault({"lds_size", place, "use less shared memory, as with smaller tiles", place},
        "it asks for %d bytes of dynamic LDS for %s; a block may have 64 KiB (65536)", value,
        kernel ? kernel->name : "a kernel");
}

hipError_t hipFuncSetCacheConfig(const void*, hipFuncCache_t) { return hipSuccess; }
hipError_t hipFuncSetSharedMemConfig(const void*, hipSharedMemConfig) { return hipSuccess; }

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int threads, size_t) {
  if (threads <= 0) return failure(hipErrorInvalidValue);
  return give(blocks, threads > most_threads_per_block ? 0 : resident_blocks(threads));
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub, int threads,
                                                                 size_t shared_bytes, unsigned) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared_bytes);
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* stub, size_t, int limit) {
  const Lock lock;
  const Kernel* kernel = kernel_of(stub);
  if (!kernel) return failure(hipErrorInvalidDeviceFunction);
  const int most = most_threads_of(*kernel), threads = limit > 0 && limit < most ? limit : most;
  if (const hipError_t error = give(block, threads)) return error;
  return give(grid, multiprocessors * resident_blocks(threads));
}
