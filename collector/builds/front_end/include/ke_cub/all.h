// cub's and hipCUB's primitives for a warp and a block. Their widths, their storage and their
// barriers are those of hipCUB and rocPRIM 6.2, so that what would race or overflow there does here.
#pragma once
#include <hip/hip_fp16.h>

#include "block_items.h"
#include "block_moves.h"
#include "block_sums.h"
#include "device_algorithms.h"
#include "warp.h"

#define HIPCUB_WARP_THREADS KE_WAVEFRONT
#define HIPCUB_DEVICE_WARP_THREADS KE_WAVEFRONT

#ifdef KE_CUDA_SOURCE
namespace cub = hipcub;
#define CUB_PTX_WARP_THREADS KE_WAVEFRONT
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#endif
#ifdef KE_NVCC_MACROS
#define CUB_VERSION 200301
#endif
