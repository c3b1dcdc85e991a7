// Included before the user's code, and after the precompiled hip/hip_runtime.h.
#pragma once
#include "ke_calls.h"
#include "ke_lanes.h"

#ifdef KE_CUDA_SOURCE
// nvcc includes this by itself.
#include <cuda_runtime.h>
#include "for_cuda/ke_meanings.h"
#endif

#ifdef KE_NVCC_MACROS
#include "for_cuda/ke_cuda_only.h"
#include <ke_as_nvcc.h>
#endif
