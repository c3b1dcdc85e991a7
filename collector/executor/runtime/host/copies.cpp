// Copies and memsets, in all their forms, and which of them the host waits for.
#include "work.h"

using namespace ke_cpu;

namespace {

// HIP 7 made the source of hipMemcpyHtoD const.
#if HIP_VERSION_MAJOR >= 7
using HostSource = const void*;
#else
using HostSource = void*;
#endif

enum class Form { blocking, async };

char* row_of(const hipPitchedPtr& memory, const hipPos& origin, size_t y, size_t z) {
  return static_cast<char*>(memory.ptr) + ((origin.z + z) * memory.ysize + origin.y + y) * memory.pitch + origin.x;
}

hipMemcpy3DParms rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                      size_t height, hipMemcpyKind kind) {
  hipMemcpy3DParms copy = {};
  copy.dstPtr = {to, to_pitch, width, height};
  copy.srcPtr = {const_cast<void*>(from), from_pitch, width, height};
  copy.extent = {width, height, 1}, copy.kind = kind;
  return copy;
}

hipMemcpy3DParms one_row(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return rows(to, bytes, from, bytes, bytes, 1, kind);
}

hipMemsetParams pattern(void* to, unsigned value, unsigned element_bytes, size_t width, size_t height = 1,
                        size_t pitch = 0) {
  hipMemsetParams fill = {};
  fill.dst = to, fill.value = value, fill.elementSize = element_bytes;
  fill.width = width, fill.height = height, fill.pitch = pitch;
  return fill;
}

bool is_empty(const hipExtent& extent) { return !extent.width || !extent.height || !extent.depth; }

// With pageable memory it waits even for an async copy. Within the device, not even for hipMemcpy.
bool host_waits_for(const hipMemcpy3DParms& copy, Form form) {
  const Region *target = live_region(copy.dstPtr.ptr), *source = live_region(copy.srcPtr.ptr);
  if (!target || !source) return true;
  if (target->is_host_visible() && source->is_host_visible() && copy.kind == hipMemcpyHostToHost) return true;
  return form == Form::blocking && (target->is_host_visible() || source->is_host_visible() || copy.extent.height > 1);
}

// It does not wait for a memset of device memory from its first byte.
bool host_waits_for(const hipMemsetParams& fill, Form form) {
  const Region* target = live_region(fill.dst);
  return form == Form::blocking && (!target || target->is_host_visible() || target->data != fill.dst || fill.height > 1);
}

hipError_t issue_transfer(const Work& work, hipStream_t stream, Form form, bool host_waits) {
  if (form == Form::blocking)
    if (const hipError_t error = check_no_capture(hipErrorStreamCaptureImplicit)) return error;
  if (const hipError_t error = issue(work, stream)) return error;
  if (host_waits) wait_unless_capturing(stream);
  return hipSuccess;
}

hipError_t start_copy(const hipMemcpy3DParms& copy, Form form, hipStream_t stream = nullptr,
                      const char* name = __builtin_FUNCTION()) {
  const Call call(name);
  if (is_empty(copy.extent)) return hipSuccess;
  Work work = {hipGraphNodeTypeMemcpy, caller()};
  if (const hipError_t error = plan_copy(work, copy)) return error;
  return issue_transfer(work, stream, form, host_waits_for(copy, form));
}

hipError_t start_fill(const hipMemsetParams& fill, Form form, hipStream_t stream = nullptr,
                      const char* name = __builtin_FUNCTION()) {
  const Call call(name);
  if (!fill.width || !fill.height) return hipSuccess;
  Work work = {hipGraphNodeTypeMemset, caller()};
  if (const hipError_t error = plan_fill(work, fill)) return error;
  return issue_transfer(work, stream, form, host_waits_for(fill, form));
}

hipError_t fill_slices(const hipPitchedPtr& to, int byte, const hipExtent& extent, Form form, hipStream_t stream) {
  for (size_t z = 0; z < extent.depth; ++z) {
    const hipMemsetParams slice = pattern(row_of(to, {}, 0, z), unsigned(byte), 1, extent.width, extent.height, to.pitch);
    if (const hipError_t error = start_fill(slice, form, stream, "hipMemset3D")) return error;
  }
  return hipSuccess;
}

}  // namespace

hipError_t ke_cpu::plan_copy(Work& work, const hipMemcpy3DParms& copy) {
  const void *to = copy.dstPtr.ptr, *from = copy.srcPtr.ptr;
  if (!to || !from) return failure(hipErrorInvalidValue);
  if (copy.extent.width > copy.dstPtr.pitch || copy.extent.width > copy.srcPtr.pitch)
    return failure(hipErrorInvalidPitchValue);
  // Apart from this, HIP goes by the pointers and ignores the direction that was stated.
  const bool names_the_device = copy.kind != hipMemcpyHostToHost && copy.kind != hipMemcpyDefault;
  if (names_the_device && !find_region(to) && !find_region(from)) return failure(hipErrorInvalidValue);
  work.copy = copy;
  return hipSuccess;
}

hipError_t ke_cpu::plan_copy(Work& work, void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return plan_copy(work, one_row(to, from, bytes, kind));
}

hipError_t ke_cpu::plan_fill(Work& work, const hipMemsetParams& fill) {
  const unsigned size = fill.elementSize;
  if (!find_region(fill.dst) || (size != 1 && size != 2 && size != 4) || (fill.height > 1 && fill.width * size > fill.pitch))
    return failure(hipErrorInvalidValue);
  work.fill = fill;
  return hipSuccess;
}

hipError_t ke_cpu::find_symbol(char*& address, const void* symbol, size_t bytes, size_t offset, const Place& place) {
  const Lock lock;
  const Region* region = region_of_symbol(symbol);
  if (!region) return failure(hipErrorInvalidSymbol);
  if (offset > region->bytes || bytes > region->bytes - offset)
    fault({"out_of_bounds", place}, "a copy moves %zu bytes from byte %zu of %s, which has %zu", bytes, offset,
          region->name, region->bytes);
  address = region->data + offset;
  return hipSuccess;
}

void ke_cpu::run_copy(const Work& work) {
  const hipMemcpy3DParms& c = work.copy;
  for (size_t z = 0; z < c.extent.depth; ++z)
    for (size_t y = 0; y < c.extent.height; ++y)
      copy(row_of(c.dstPtr, c.dstPos, y, z), row_of(c.srcPtr, c.srcPos, y, z), c.extent.width, work.place);
}

void ke_cpu::run_fill(const Work& work) {
  const hipMemsetParams& f = work.fill;
  std::vector<char> row(f.elementSize > 1 ? f.width * f.elementSize : 0);
  for (size_t i = 0; i < row.size(); i += f.elementSize) std::memcpy(&row[i], &f.value, f.elementSize);
  for (size_t y = 0; y < f.height; ++y) {
    char* to = static_cast<char*>(f.dst) + y * f.pitch;
    if (row.empty())
      fill(to, int(f.value), f.width, work.place);
    else
      copy(to, row.data(), row.size(), work.place);
  }
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return start_copy(one_row(to, from, bytes, kind), Form::blocking);
}
hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return start_copy(one_row(to, from, bytes, kind), Form::blocking, stream);
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return start_copy(one_row(to, from, bytes, kind), Form::async, stream);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, HostSource from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}
hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, HostSource from, size_t bytes, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream);
}
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}
hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return to_device || from_device ? failure(hipErrorInvalidDevice) : hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}
hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes, hipStream_t stream) {
  if (to_device || from_device) return failure(hipErrorInvalidDevice);
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                       hipMemcpyKind kind) {
  return start_copy(rows(to, to_pitch, from, from_pitch, width, height, kind), Form::blocking);
}
hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return start_copy(rows(to, to_pitch, from, from_pitch, width, height, kind), Form::async, stream);
}
hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) {
  return copy ? start_copy(*copy, Form::blocking) : failure(hipErrorInvalidValue);
}
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream) {
  return copy ? start_copy(*copy, Form::async, stream) : failure(hipErrorInvalidValue);
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind) {
  char* to;
  if (const hipError_t error = find_symbol(to, symbol, bytes, offset, caller())) return error;
  return start_copy(one_row(to, from, bytes, kind), Form::blocking);
}
hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
  char* to;
  if (const hipError_t error = find_symbol(to, symbol, bytes, offset, caller())) return error;
  return start_copy(one_row(to, from, bytes, kind), Form::async, stream);
}
hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind) {
  char* from;
  if (const hipError_t error = find_symbol(from, symbol, bytes, offset, caller())) return error;
  return start_copy(one_row(to, from, bytes, kind), Form::blocking);
}
hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream) {
  char* from;
  if (const hipError_t error = find_symbol(from, symbol, bytes, offset, caller())) return error;
  return start_copy(one_row(to, from, bytes, kind), Form::async, stream);
}

hipError_t hipGetSymbolAddress(void** address, const void* symbol) {
  const Lock lock;
  const Region* region = region_of_symbol(symbol);
  return region ? give(address, region->data) : failure(hipErrorInvalidSymbol);
}
hipError_t hipGetSymbolSize(size_t* bytes, const void* symbol) {
  const Lock lock;
  const Region* region = region_of_symbol(symbol);
  return region ? give(bytes, region->bytes) : failure(hipErrorInvalidSymbol);
}

hipError_t hipMemset(void* to, int byte, size_t bytes) {
  return start_fill(pattern(to, unsigned(byte), 1, bytes), Form::blocking);
}
hipError_t hipMemsetAsync(void* to, int byte, size_t bytes, hipStream_t stream) {
  return start_fill(pattern(to, unsigned(byte), 1, bytes), Form::async, stream);
}
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count) {
  return start_fill(pattern(to, value, 1, count), Form::blocking);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t stream) {
  return start_fill(pattern(to, value, 1, count), Form::async, stream);
}
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
  return start_fill(pattern(to, value, 2, count), Form::blocking);
}
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, hipStream_t stream) {
  return start_fill(pattern(to, value, 2, count), Form::async, stream);
}
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return start_fill(pattern(to, unsigned(value), 4, count), Form::blocking);
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return start_fill(pattern(to, unsigned(value), 4, count), Form::async, stream);
}
hipError_t hipMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return start_fill(pattern(to, unsigned(byte), 1, width, height, pitch), Form::blocking);
}
hipError_t hipMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height, hipStream_t stream) {
  return start_fill(pattern(to, unsigned(byte), 1, width, height, pitch), Form::async, stream);
}
hipError_t hipMemset3D(hipPitchedPtr to, int byte, hipExtent extent) {
  return fill_slices(to, byte, extent, Form::blocking, nullptr);
}
hipError_t hipMemset3DAsync(hipPitchedPtr to, int byte, hipExtent extent, hipStream_t stream) {
  return fill_slices(to, byte, extent, Form::async, stream);
}
