// Ranges are for a profiler, and there is none.
#include <cstdint>

namespace {
__thread int depth;
}

extern "C" {
void roctxMarkA(const char*) {}
int roctxRangePushA(const char*) { return depth++; }
int roctxRangePop() { return depth ? --depth : -1; }
uint64_t roctxRangeStartA(const char*) { return 1; }
void roctxRangeStop(uint64_t) {}
}
