// What these headers ask of the CPU executor, which knows the user's line of each call.
// In code that is compiled for a GPU, the calls do nothing.
#pragma once

#ifdef KE_WATCHED
#define KE_CALL(declaration) extern "C" __host__ __device__ void declaration;
#else
#define KE_CALL(declaration) extern "C" __host__ __device__ __forceinline__ void declaration {}
#endif

// Until __ke_end_lanes, each cross-lane operation is among these lanes alone, and waits for them.
// The first is for a mask that the source gave, to which HIP's rules apply: 8 bytes, and just the
// active lanes. The second is for a library's own group, which is right at either width.
KE_CALL(__ke_begin_mask(unsigned long long, int /* bytes of its type */))
KE_CALL(__ke_begin_group(unsigned long long))
KE_CALL(__ke_end_lanes())

// Each ends the launch, or the program. `summary` and `fix` are clauses, as in diagnostics.py.
KE_CALL(__ke_fault(const char* /* code */, const char* /* summary */, const char* /* fix */))
KE_CALL(__ke_unsupported(const char* /* what, as in "it uses ..." */))
// It stands for code that the compiler refused, and gives the number of that error.
KE_CALL(__ke_refused(int))

// The code goes on, and fails at the end unless it has a worse fault.
KE_CALL(__ke_needs_hip(const char* /* function */, const char* /* release, as in "7.0" */))
// With CUDA's meaning, this call gave a result that it does not give under HIP.
KE_CALL(__ke_meaning_differs(const char* /* "min_max" or "fp8" */))
