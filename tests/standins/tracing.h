// Reports each launch to the stand-in profiler, and fakes the clock. The harness's own kernels
// only pass time, so they are reported and not run.
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace standin {
constexpr size_t flush_sized = size_t(1) << 29;

inline bool report(const char* name, dim3 grid, dim3 block, size_t shared) {
  const bool is_workload = std::strncmp(name, "ke_harness_", 11) && std::strncmp(name, "__amd", 5);
  if (const char* path = std::getenv("STANDIN_LAUNCHES")) {
    std::FILE* log = std::fopen(path, "a");
    std::fprintf(log, "%s%s%s\t%u,%u,%u\t%u,%u,%u\t%zu\n", std::strchr(name, '<') ? "void " : "",
                 name, is_workload ? "(float*, int)" : "", grid.x, grid.y, grid.z, block.x, block.y,
                 block.z, shared);
    std::fclose(log);
  }
  return is_workload;
}
inline hipError_t fill(void* to, int byte, size_t bytes) {
  report("__amd_rocclr_fillBufferAligned", 304, 256, 0);
  return hipMemset(to, byte, bytes < flush_sized ? bytes : 16);
}
#ifdef STANDIN_WARP_32
__attribute__((constructor(101))) static void choose_the_width() { setenv("KE_WAVEFRONT", "32", 1); }
#endif
}  // namespace standin

#define hipMalloc(pointer, bytes) hipMalloc(pointer, (bytes) < standin::flush_sized ? (bytes) : 16)
#define hipMemset standin::fill
// As if a pass over the flush buffer took 0.13 ms.
#define hipEventElapsedTime(ms, start, stop) (*(ms) = 0.13f * passes, hipSuccess)
#define STANDIN_TEXT(...) #__VA_ARGS__
#undef hipLaunchKernelGGL
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...)                 \
  if (standin::report(STANDIN_TEXT(kernel), grid, block, shared))                         \
  kernel<<<grid, block, shared>>>(__VA_ARGS__)
