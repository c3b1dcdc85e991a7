// What hipBLAS 2 declares that cuBLAS has no name for.
#pragma once
#include <hip/hip_complex.h>
#include <hip/library_types.h>
#include <stdint.h>

typedef uint16_t hipblasHalf;
typedef struct { uint16_t data; } hipblasBfloat16;
typedef hipFloatComplex hipblasComplex;
typedef hipDoubleComplex hipblasDoubleComplex;
typedef hipDataType hipblasDatatype_t;

#define HIPBLAS_R_16F HIP_R_16F
#define HIPBLAS_R_16B HIP_R_16BF
#define HIPBLAS_R_32F HIP_R_32F
#define HIPBLAS_R_64F HIP_R_64F
#define HIPBLAS_R_8I HIP_R_8I
#define HIPBLAS_R_32I HIP_R_32I
#define HIPBLAS_STATUS_HANDLE_IS_NULLPTR hipblasStatus_t(17)
#define HIPBLAS_STATUS_INVALID_ENUM hipblasStatus_t(18)
#define HIPBLAS_STATUS_UNKNOWN HIPBLAS_STATUS_LICENSE_ERROR
#define HIPBLAS_XF32_XDL_MATH HIPBLAS_TF32_TENSOR_OP_MATH
#define hipblasStatusToString hipblasGetStatusName
