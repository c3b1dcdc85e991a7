// Device code that is traced is also compiled for gfx942, where the calls of ke_calls.h that only
// guide the executor must cost nothing. Those that end a launch stay.
#pragma once

#define KE_UNSEEN extern "C" __host__ __device__ __forceinline__ __attribute__((nodebug)) void
KE_UNSEEN __ke_begin_mask(unsigned long long, int bytes) {
  if (bytes < 8)
    __ke_fault("lane_mask", "a 32-bit lane mask does not compile for a 64-lane wave",
               "use ~0ULL, or the form without _sync");
}
KE_UNSEEN __ke_begin_group(unsigned long long) {}
KE_UNSEEN __ke_end_lanes() {}
KE_UNSEEN __ke_needs_hip(const char*, const char*) {}
KE_UNSEEN __ke_meaning_differs(const char*) {}
#undef KE_UNSEEN

// AMD's printf talks to a host that is not there, so a traced kernel's prints nothing.
#define KE_SILENT extern "C" __device__ __attribute__((used, always_inline, nodebug)) uint64_t
KE_SILENT __ockl_printf_begin(uint64_t) { return 0; }
KE_SILENT __ockl_printf_append_string_n(uint64_t, const char*, uint64_t, uint32_t) { return 0; }
KE_SILENT __ockl_printf_append_args(uint64_t, uint32_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                    uint64_t, uint64_t, uint64_t, uint32_t) { return 0; }
#undef KE_SILENT
