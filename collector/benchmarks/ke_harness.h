// The fixed part of every host program that kernel-evidence writes.
// Sizes arrive as key=value arguments, so one binary is both verified and timed.
#pragma once
#if defined(__NVCC__) && !defined(KE_WAVEFRONT)
// The CUDA original uses this header too, so the HIP names below are mapped to CUDA's.
#include <cuda_runtime.h>
#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipGetSymbolAddress cudaGetSymbolAddress
#define hipMalloc cudaMalloc
#define hipMemcpy cudaMemcpy
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemset cudaMemset
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipEvent_t cudaEvent_t
#define hipEventCreate cudaEventCreate
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipEventElapsedTime cudaEventElapsedTime
#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
  kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)
#else
#include <hip/hip_runtime.h>
#endif

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// This only reads, because dirty lines would be written back during the timed kernel.
__device__ inline void ke_harness_read(uint4* data, size_t count, unsigned passes) {
  const size_t stride = size_t(gridDim.x) * blockDim.x;
  unsigned sum = 0;
  for (unsigned pass = 0; pass < passes; ++pass)
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride) {
      const uint4 v = data[i];
      sum = sum * 3 + (v.x ^ v.y ^ v.z ^ v.w);
    }
  if (sum == 1) data[0].x = 0;  // never true of zeros, which the compiler cannot know
}
extern "C" __global__ void ke_harness_flush(uint4* data, size_t count) {
  ke_harness_read(data, count, 1);
}
extern "C" __global__ void ke_harness_warm(uint4* data, size_t count, unsigned passes) {
  ke_harness_read(data, count, passes);
}

// HIP 6.2 has no __syncwarp. This is a template, so a real one wins overload resolution.
#if defined(__HIP__) && !defined(__syncwarp)
template <class... Mask>
__device__ inline void __syncwarp(Mask...) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
#endif

// CUDA's cache hints, which HIP has only for 16-bit floats. Each becomes a plain access. They are
// templates, so the source's own function of the same name wins overload resolution.
#ifdef __HIP__
#define KE_PLAIN_LOAD(name) \
  template <class T, class... None> \
  __device__ inline T name(const T* from, None...) { return *from; }
#define KE_PLAIN_STORE(name) \
  template <class T, class U, class... None> \
  __device__ inline void name(T* to, U value, None...) { *to = value; }
KE_PLAIN_LOAD(__ldca) KE_PLAIN_LOAD(__ldcg) KE_PLAIN_LOAD(__ldcs) KE_PLAIN_LOAD(__ldlu)
KE_PLAIN_STORE(__stcg) KE_PLAIN_STORE(__stcs) KE_PLAIN_STORE(__stwb) KE_PLAIN_STORE(__stwt)
#endif

namespace ke {

constexpr int setup_failed = 70, kernel_failed = 71;

inline void check(hipError_t status, const char* what, int exit_status = setup_failed) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s: %s\n", what, hipGetErrorString(status));
  std::exit(exit_status);
}

inline void require(bool condition, const char* what, const char* detail) {
  if (condition) return;
  std::fprintf(stderr, "%s %s\n", what, detail);
  std::exit(setup_failed);
}

// Converts to the kernel's own pointer type: float4*, __half*, long long* and so on.
template <class Element>
struct Pointer {
  Element* data;
  template <class T>
  operator T*() const {
    static_assert(!std::is_arithmetic<T>::value || sizeof(T) == 2 ||
                      (sizeof(T) == sizeof(Element) &&
                       std::is_floating_point<T>::value == std::is_floating_point<Element>::value),
                  "a kernel parameter's type differs from its dtype in benchmark.toml");
    return reinterpret_cast<T*>(data);
  }
};

// A template whose arguments are left to be deduced needs plain pointers instead.
template <class Tag, class... Parameters>
void one_function(Tag, void (*)(Parameters...));
template <bool converts, class Element>
auto pass(Pointer<Element> pointer) {
  if constexpr (converts) return pointer; else return pointer.data;
}

// A struct's member converts to whatever type it has there, which braces alone would not allow.
template <class Value>
struct Number {
  Value value;
  template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value || std::is_enum<T>::value>>
  operator T() const { return T(value); }
};
template <class Value>
auto member(Value value) {
  if constexpr (std::is_arithmetic<Value>::value) return Number<Value>{value}; else return value;
}

// A __constant__ or __device__ variable.
struct Symbol {
  void* data;
  size_t bytes;
};
#define KE_SYMBOL(name)                                                        \
  [] {                                                                         \
    ke::Symbol found = {nullptr, sizeof name};                                 \
    ke::check(hipGetSymbolAddress(&found.data, HIP_SYMBOL(name)), #name);      \
    return found;                                                              \
  }()

template <class Value>
void set(Symbol symbol, const Value& value) {
  require(sizeof value == symbol.bytes, "a symbol's size differs from that of", "its [[arg]]");
  check(hipMemcpy(symbol.data, &value, sizeof value, hipMemcpyHostToDevice), "hipMemcpy");
}

enum Role { in, out, inout, accumulate, scratch };

class Harness {
 public:
  Harness(int argc, char** argv) : argc_(argc), argv_(argv), guard_(integer("guard")) {}

  const char* text(const char* key, const char* suffix = "") const {
    const size_t length = std::strlen(key), more = std::strlen(suffix);
    for (int i = 1; i < argc_; ++i)
      if (!std::strncmp(argv_[i], key, length) && !std::strncmp(argv_[i] + length, suffix, more) &&
          argv_[i][length + more] == '=')
        return argv_[i] + length + more + 1;
    require(false, "missing argument", key);
    return "";
  }
  unsigned long long integer(const char* key, const char* suffix = "") const {
    return std::strtoull(text(key, suffix), nullptr, 10);
  }
  double real(const char* key) const { return std::strtod(text(key), nullptr); }
  dim3 dimensions(const char* key) const {
    unsigned x = 1, y = 1, z = 1;
    std::sscanf(text(key), "%u,%u,%u", &x, &y, &z);
    return dim3(x, y, z);
  }

  template <class Element>
  Pointer<Element> buffer(const char* name, Role role, int poison, Symbol symbol = {}) {
    require(count_ < max_buffers, "too many buffers at", name);
    Buffer& b = buffers_[count_++];
    b = {name, role, poison, size_t(integer(name, ".bytes")), symbol.data ? 0 : guard_,
         static_cast<char*>(symbol.data), nullptr, symbol.data != nullptr};
    if (symbol.data)
      require(b.bytes <= symbol.bytes, "the symbol is too small for", name);
    else
      check(hipMalloc(reinterpret_cast<void**>(&b.data), b.bytes + 2 * b.guard), "hipMalloc");
    b.data += b.guard;
    return {reinterpret_cast<Element*>(b.data)};
  }

  void launched(const char* kernel) const { check(hipGetLastError(), kernel, kernel_failed); }

  template <class Launch>
  int run(Launch launch) {
    if (!std::strcmp(text("mode"), "trace")) {
      // The CPU executor has filled every buffer that it allocated.
      for (int i = 0; i < count_; ++i)
        if (buffers_[i].is_symbol && buffers_[i].role == in) upload(buffers_[i]);
      return launch(), 0;
    }
    const bool verifying = !std::strcmp(text("mode"), "verify");
    const bool cold = !verifying && integer("cold");
    for (int i = 0; i < count_; ++i) upload(buffers_[i]);
    prepare_device(verifying);
    // From here on, a crash is the kernel's fault and not the machine's.
    std::puts("KE launching");
    std::fflush(stdout);
    for (unsigned long long i = 0, launches = integer("launches"); i < launches; ++i) {
      for (int k = 0; k < count_; ++k) reset(buffers_[k]);
      if (cold) flush();
      check(hipDeviceSynchronize(), "resetting buffers");
      launch();
      check(hipDeviceSynchronize(), "running the kernel", kernel_failed);
    }
    std::puts("KE finished");
    if (verifying)
      for (int i = 0; i < count_; ++i) inspect(buffers_[i]);
    return 0;
  }

 private:
  static constexpr int max_buffers = 60;
  struct Buffer {
    const char* name;
    Role role;
    int poison;
    size_t bytes, guard;
    char* data;
    char* pristine;
    bool is_symbol;
  };

  // A signalling NaN, different for each buffer, so that even x[i] *= 2 past the end shows.
  char* guard_pattern(const Buffer& b) const {
    auto* words = reinterpret_cast<uint16_t*>(host(b.guard));
    for (size_t i = 0; i < b.guard / 2; ++i) words[i] = uint16_t(0xFF81 + (&b - buffers_));
    return reinterpret_cast<char*>(words);
  }

  static char* host(size_t bytes) {
    auto* memory = static_cast<char*>(std::malloc(bytes + 1));
    require(memory, "out of", "host memory");
    return memory;
  }

  void transfer(const char* folder, const Buffer& b, char* memory, bool writing) const {
    char path[4096];
    std::snprintf(path, sizeof path, "%s/%s.bin", text(folder), b.name);
    std::FILE* file = std::fopen(path, writing ? "wb" : "rb");
    require(file, "cannot open", path);
    const size_t done =
        writing ? std::fwrite(memory, 1, b.bytes, file) : std::fread(memory, 1, b.bytes, file);
    require(!std::fclose(file) && done == b.bytes,
            writing ? "No space left for" : "cannot read", path);
  }

  void upload(Buffer& b) {
    if (b.guard) {
      char* pattern = guard_pattern(b);
      check(hipMemcpy(b.data - b.guard, pattern, b.guard, hipMemcpyHostToDevice), "hipMemcpy");
      check(hipMemcpy(b.data + b.bytes, pattern, b.guard, hipMemcpyHostToDevice), "hipMemcpy");
      std::free(pattern);
    }
    if (b.role != in && b.role != inout) return;
    if (b.role == inout)
      check(hipMalloc(reinterpret_cast<void**>(&b.pristine), b.bytes), "hipMalloc");
    char* values = host(b.bytes);
    transfer("inputs", b, values, false);
    check(hipMemcpy(b.role == in ? b.data : b.pristine, values, b.bytes, hipMemcpyHostToDevice),
          "hipMemcpy");
    std::free(values);
  }

  // Every launch, timed or verified, starts from the same state.
  void reset(const Buffer& b) const {
    if (b.role == inout)
      check(hipMemcpy(b.data, b.pristine, b.bytes, hipMemcpyDeviceToDevice), "hipMemcpy");
    else if (b.role != in)
      check(hipMemset(b.data, b.role == accumulate ? 0 : b.poison, b.bytes), "hipMemset");
  }

  void flush() const {
    hipLaunchKernelGGL(ke_harness_flush, dim3(sweep_blocks_), dim3(256), 0, 0, sweep_, sweep_count_);
    check(hipGetLastError(), "flushing the caches");
  }

  void prepare_device(bool verifying) {
    const size_t bytes = verifying ? sizeof(uint4) : size_t(integer("flush_bytes"));
    sweep_count_ = bytes / sizeof(uint4);
    sweep_blocks_ = verifying ? 1 : 4096;
    check(hipMalloc(reinterpret_cast<void**>(&sweep_), bytes), "hipMalloc");
    check(hipMemset(sweep_, 0, bytes), "hipMemset");
    if (!verifying) return warm_clocks(real("warm_ms"));
    flush();  // shows that this binary runs on this device at all
    check(hipDeviceSynchronize(), "running a trivial kernel");
  }

  // Keeps the GPU busy for wanted_ms, in a few long launches so that the trace stays short.
  void warm_clocks(double wanted_ms) const {
    hipEvent_t start, stop;
    check(hipEventCreate(&start), "hipEventCreate");
    check(hipEventCreate(&stop), "hipEventCreate");
    unsigned passes = 1;
    for (double total_ms = 0; total_ms < wanted_ms;) {
      check(hipEventRecord(start, 0), "hipEventRecord");
      hipLaunchKernelGGL(ke_harness_warm, dim3(sweep_blocks_), dim3(256), 0, 0, sweep_,
                         sweep_count_, passes);
      check(hipGetLastError(), "warming the clocks");
      check(hipEventRecord(stop, 0), "hipEventRecord");
      check(hipEventSynchronize(stop), "warming the clocks");
      float ms = 0;
      check(hipEventElapsedTime(&ms, start, stop), "hipEventElapsedTime");
      ms = ms > 0.01f ? ms : 0.01f;
      if (passes > 1) total_ms += ms;  // the first launch is mostly the loading of code
      const double growth = wanted_ms / 4 / ms;
      if (growth > 1.5 || passes == 1) passes *= growth > 16 ? 16 : growth > 2 ? unsigned(growth) : 2;
      require(passes < (1u << 26), "the device's timer", "does not advance");
    }
  }

  static void report_difference(const char* kind, const Buffer& b, const char* now,
                                const char* before, size_t bytes) {
    if (!std::memcmp(now, before, bytes)) return;
    size_t offset = 0;
    while (now[offset] == before[offset]) ++offset;
    std::printf("KE %s %s %zu\n", kind, b.name, offset);
  }

  void inspect(const Buffer& b) const {
    char* now = host(b.bytes + 2 * b.guard);
    check(hipMemcpy(now, b.data - b.guard, b.bytes + 2 * b.guard, hipMemcpyDeviceToHost),
          "hipMemcpy");
    char* pattern = guard_pattern(b);
    report_difference("underrun", b, now, pattern, b.guard);
    report_difference("overrun", b, now + b.guard + b.bytes, pattern, b.guard);
    if (b.role == in) {
      char* before = host(b.bytes);
      transfer("inputs", b, before, false);
      report_difference("changed", b, now + b.guard, before, b.bytes);
      std::free(before);
    } else if (b.role != scratch) {
      transfer("outputs", b, now + b.guard, true);
    }
    std::free(pattern);
    std::free(now);
  }

  int argc_;
  char** argv_;
  size_t guard_;
  Buffer buffers_[max_buffers];
  int count_ = 0;
  uint4* sweep_ = nullptr;
  size_t sweep_count_ = 0;
  unsigned sweep_blocks_ = 1;
};

}  // namespace ke
