// Allocating, freeing and registering memory, and what a program may ask of a pointer.
#include "work.h"

using namespace ke_cpu;

// A pool keeps no memory: it only remembers what it was told.
struct ihipMemPoolHandle_t {
  uint64_t release_threshold = 0;
  int reuse_policies[3] = {1, 1, 1};
};

namespace {

constexpr size_t mi300x_bytes = size_t(192) << 30, pitch_alignment = 256;

struct Pools {
  ihipMemPoolHandle_t standard;
  hipMemPool_t current = &standard;
  std::vector<Region*> buffers, graphs_buffers;
};

hipError_t allocate_for(void** pointer, size_t bytes, Memory memory, const Place& place) {
  if (const hipError_t error = give(pointer, nullptr)) return error;
  if (bytes > mi300x_bytes) return failure(hipErrorOutOfMemory);
  if (bytes) *pointer = allocate(bytes, memory, place).data;
  return hipSuccess;
}

hipError_t allocate_now(void** pointer, size_t bytes, Memory memory, const Place& place) {
  if (const hipError_t error = check_allocation_in_capture()) return error;
  return allocate_for(pointer, bytes, memory, place);
}

// Null if no allocation gave this pointer.
Region* region_to_free(void* pointer, const Place& place) {
  Region* region = find_region(pointer);
  if (!region || region->data != pointer || region->memory < Memory::device || region->memory == Memory::registered)
    return nullptr;
  if (region->is_freed)
    fault({"use_after_free", place, "free it only once", region->freed_at}, "%s is freed a second time", region->name);
  return region;
}

bool is_a_graphs(Region& region) { return holds(the<Pools>().graphs_buffers, &region); }

void give_up(Region& region, const Place& place) {
  if (is_a_graphs(region)) return;
  drop(the<Pools>().buffers, &region);
  release(region, place);
}

hipError_t free_now(void* pointer, const Place& place) {
  if (const hipError_t error = check_allocation_in_capture()) return error;
  if (!pointer) return hipSuccess;
  Region* region = region_to_free(pointer, place);
  if (!region) return failure(hipErrorInvalidValue);
  note_host_waited_for_all();
  give_up(*region, place);
  return hipSuccess;
}

hipMemoryType type_of(const Region& region) {
  if (region.memory == Memory::managed) return hipMemoryTypeManaged;
  return region.is_host_visible() ? hipMemoryTypeHost : hipMemoryTypeDevice;
}

}  // namespace

Region* ke_cpu::live_region(const void* address) {
  Region* region = find_region(address);
  return region && !region->is_freed ? region : nullptr;
}

void ke_cpu::keep_for_a_graph(Region& region) {
  if (!is_a_graphs(region)) the<Pools>().graphs_buffers.push_back(&region);
}

hipError_t hipMalloc(void** pointer, size_t bytes) {
  const Call call;
  return allocate_now(pointer, bytes, Memory::device, caller());
}

hipError_t hipMallocManaged(void** pointer, size_t bytes, unsigned) {
  const Call call;
  return allocate_now(pointer, bytes, Memory::managed, caller());
}

hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned) {
  const Call call;
  return allocate_now(pointer, bytes, Memory::pinned, caller());
}

hipError_t hipExtMallocWithFlags(void** pointer, size_t bytes, unsigned) { return hipMalloc(pointer, bytes); }
hipError_t hipHostAlloc(void** pointer, size_t bytes, unsigned flags) { return hipHostMalloc(pointer, bytes, flags); }
hipError_t hipMallocHost(void** pointer, size_t bytes) { return hipHostMalloc(pointer, bytes, 0); }
hipError_t hipMemAllocHost(void** pointer, size_t bytes) { return hipHostMalloc(pointer, bytes, 0); }

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  if (const hipError_t error = give(pitch, (width + pitch_alignment - 1) / pitch_alignment * pitch_alignment)) return error;
  size_t bytes;
  if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes)) return failure(hipErrorOutOfMemory);
  return hipMalloc(pointer, bytes);
}

hipError_t hipMemAllocPitch(hipDeviceptr_t* pointer, size_t* pitch, size_t width, size_t height, unsigned) {
  return hipMallocPitch(pointer, pitch, width, height);
}

hipError_t hipMalloc3D(hipPitchedPtr* pitched, hipExtent extent) {
  if (const hipError_t error = give(pitched, hipPitchedPtr{nullptr, 0, extent.width, extent.height})) return error;
  return hipMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, extent.height * extent.depth);
}

hipError_t hipFree(void* pointer) {
  const Call call;
  return free_now(pointer, caller());
}

hipError_t hipHostFree(void* pointer) {
  const Call call;
  return free_now(pointer, caller());
}

hipError_t hipFreeHost(void* pointer) { return hipHostFree(pointer); }

hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned) {
  const Call call;
  if (const hipError_t error = check_allocation_in_capture()) return error;
  if (!pointer || !bytes) return failure(hipErrorInvalidValue);
  const char* start = static_cast<char*>(pointer);
  for (const Region* region : regions)
    if (!region->is_freed && start < region->high && region->low < start + bytes)
      return failure(hipErrorHostMemoryAlreadyRegistered);
  register_memory(pointer, bytes, caller());
  return hipSuccess;
}

hipError_t hipHostUnregister(void* pointer) {
  const Call call;
  if (const hipError_t error = check_allocation_in_capture()) return error;
  if (!pointer) return failure(hipErrorInvalidValue);
  Region* region = live_region(pointer);
  if (!region || region->memory != Memory::registered) return failure(hipErrorHostMemoryNotRegistered);
  note_host_waited_for_all();
  give_up(*region, caller());
  return hipSuccess;
}

hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream) {
  const Call call;
  Work work = {hipGraphNodeTypeMemAlloc, caller()};
  if (const hipError_t error = allocate_for(pointer, bytes, Memory::device, work.place)) return error;
  if (!bytes) return hipSuccess;
  work.buffer = find_region(*pointer);
  the<Pools>().buffers.push_back(work.buffer);
  return issue(work, stream);
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  const Call call;
  if (!pointer) return refused_by_hip(hipErrorInvalidValue);
  Work work = {hipGraphNodeTypeMemFree, caller()};
  work.buffer = region_to_free(pointer, work.place);
  if (!work.buffer) return failure(hipErrorInvalidValue);
  if (!holds(the<Pools>().buffers, work.buffer) && !is_a_graphs(*work.buffer)) return free_now(pointer, work.place);
  if (const hipError_t error = issue(work, stream)) return error;
  give_up(*work.buffer, work.place);
  return hipSuccess;
}

hipError_t hipMallocFromPoolAsync(void** pointer, size_t bytes, hipMemPool_t pool, hipStream_t stream) {
  return pool ? hipMallocAsync(pointer, bytes, stream) : failure(hipErrorInvalidValue);
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps*) { return give(pool, new ihipMemPoolHandle_t); }
hipError_t hipMemPoolDestroy(hipMemPool_t pool) { return pool ? hipSuccess : failure(hipErrorInvalidValue); }
hipError_t hipMemPoolTrimTo(hipMemPool_t, size_t) { return hipSuccess; }
hipError_t hipMemPoolSetAccess(hipMemPool_t, const hipMemAccessDesc*, size_t) { return hipSuccess; }
hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int) { return give(pool, &the<Pools>().standard); }
hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int) { return give(pool, the<Pools>().current); }
hipError_t hipDeviceSetMemPool(int, hipMemPool_t pool) { return give(&the<Pools>().current, pool); }

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  if (!pool || !value) return failure(hipErrorInvalidValue);
  if (attribute == hipMemPoolAttrReleaseThreshold) pool->release_threshold = *static_cast<uint64_t*>(value);
  if (attribute < hipMemPoolAttrReleaseThreshold) pool->reuse_policies[attribute - 1] = *static_cast<int*>(value);
  return hipSuccess;
}

// Every count of bytes, present or highest, is what all pools have lent now.
hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  const Lock lock;
  if (!pool) return failure(hipErrorInvalidValue);
  if (attribute < hipMemPoolAttrReleaseThreshold) return give(static_cast<int*>(value), pool->reuse_policies[attribute - 1]);
  uint64_t lent = 0;
  for (const Region* buffer : the<Pools>().buffers) lent += buffer->bytes;
  return give(static_cast<uint64_t*>(value), attribute == hipMemPoolAttrReleaseThreshold ? pool->release_threshold : lent);
}

// Where managed memory lies changes no result, but these are work in their stream.
hipError_t hipMemPrefetchAsync(const void* pointer, size_t, int device, hipStream_t stream) {
  const Call call;
  if (!pointer) return failure(hipErrorInvalidValue);
  if (device && device != hipCpuDeviceId) return failure(hipErrorInvalidDevice);
  return issue({hipGraphNodeTypeEmpty}, stream);
}

hipError_t hipStreamAttachMemAsync(hipStream_t stream, void* pointer, size_t bytes, unsigned) {
  return hipMemPrefetchAsync(pointer, bytes, 0, stream);
}

hipError_t hipMemAdvise(const void* pointer, size_t, hipMemoryAdvise, int) {
  return pointer ? hipSuccess : failure(hipErrorInvalidValue);
}

hipError_t hipHostGetDevicePointer(void** answer, void* pointer, unsigned flags) {
  const Lock lock;
  return flags || !live_region(pointer) ? failure(hipErrorInvalidValue) : give(answer, pointer);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* answer, const void* pointer) {
  const Lock lock;
  if (!pointer) return failure(hipErrorInvalidValue);
  hipPointerAttribute_t attributes = {};
  attributes.device = hipInvalidDeviceId;
  if (const Region* region = live_region(pointer)) {
    attributes.type = type_of(*region), attributes.device = 0;
    attributes.devicePointer = const_cast<void*>(pointer);
    attributes.hostPointer = region->is_host_visible() ? attributes.devicePointer : nullptr;
    attributes.isManaged = region->memory == Memory::managed;
  }
  return give(answer, attributes);
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t pointer) {
  const Lock lock;
  const Region* region = live_region(pointer);
  if (!region) return failure(hipErrorInvalidDevicePointer);
  if (base) *base = region->data;
  if (bytes) *bytes = region->bytes;
  return hipSuccess;
}

hipError_t hipMemPtrGetInfo(void* pointer, size_t* bytes) { return hipMemGetAddressRange(nullptr, bytes, pointer); }
