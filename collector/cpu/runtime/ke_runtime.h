// Stands in for hip/hip_runtime.h and cuda_runtime.h.
// __shared__ and __global__ are left undefined: collector/cpu/translation.py rewrites them.
#pragma once
#include <cassert>
#include <cfloat>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <type_traits>

#include "executor.h"

#define __HIP_PLATFORM_AMD__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __AMDGCN_WAVEFRONT_SIZE KE_WAVEFRONT
#define __AMDGCN_WAVEFRONT_SIZE__ KE_WAVEFRONT
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

constexpr int warpSize = KE_WAVEFRONT;
using uint = unsigned;
using uchar = unsigned char;
using ushort = unsigned short;

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#include "atomics.h"
#include "lanes.h"
#include "maths.h"
#include "vectors.h"
#include "halves.h"

// The part of the host API that the generated host program uses.
enum hipError_t { hipSuccess };
enum hipMemcpyKind { hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice };
using hipEvent_t = timespec*;

inline const char* hipGetErrorString(hipError_t) { return "no error"; }
inline hipError_t hipGetLastError() { return hipSuccess; }
inline hipError_t hipDeviceSynchronize() { return hipSuccess; }
inline hipError_t hipMalloc(void** pointer, size_t bytes) {
  return *pointer = ke_cpu::allocate(bytes), hipSuccess;
}
inline hipError_t hipMemset(void* to, int byte, size_t bytes) {
  return std::memset(to, byte, bytes), hipSuccess;
}
inline hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind) {
  return std::memcpy(to, from, bytes), hipSuccess;
}
inline hipError_t hipEventCreate(hipEvent_t* event) { return *event = new timespec, hipSuccess; }
inline hipError_t hipEventSynchronize(hipEvent_t) { return hipSuccess; }
inline hipError_t hipEventRecord(hipEvent_t event, int) {
  return clock_gettime(CLOCK_MONOTONIC, event), hipSuccess;
}
inline hipError_t hipEventElapsedTime(float* ms, hipEvent_t start, hipEvent_t stop) {
  *ms = float(stop->tv_sec - start->tv_sec) * 1e3f + float(stop->tv_nsec - start->tv_nsec) / 1e6f;
  return hipSuccess;
}

namespace ke_cpu {
// Arguments are evaluated once, and each thread gets its own copy.
template <class Call, class... Arguments>
void launch_with(const char* name, dim3 grid, dim3 block, size_t shared, Call call,
                 Arguments... arguments) {
  auto body = [&] { call(arguments...); };
  launch(name, grid, block, shared, KE_WAVEFRONT,
         [](void* closure) { (*static_cast<decltype(body)*>(closure))(); }, &body);
}
}  // namespace ke_cpu

#define KE_TEXT(...) #__VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
  ke_cpu::launch_with(KE_TEXT(kernel), grid, block, shared,          \
                      [](auto... ke_arguments) { kernel(ke_arguments...); }, ##__VA_ARGS__)
