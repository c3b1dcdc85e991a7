// cuBLAS's handles, transfers and covered calls. With its names changed, this is hipBLAS too.
#include <cublas_v2.h>

#include "algebra.h"

using namespace ke_cpu;

struct cublasContext {
  hipStream_t stream;
  cublasPointerMode_t pointer_mode;
  cublasMath_t math_mode;
  cublasAtomicsMode_t atomics_mode;
  void* result;  // device memory for a number that the host is to get
};

namespace {

using Status = cublasStatus_t;
using Handle = cublasHandle_t;
using Transposition = cublasOperation_t;
constexpr Status success = CUBLAS_STATUS_SUCCESS, invalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr Status no_handle = CUBLAS_STATUS_NOT_INITIALIZED;
constexpr Factor zero = {0}, one = {1};

// An argument of gemm, as the caller gave it.
struct Stored {
  const void* data;
  Element element;
  int leading;
  long long batch_step = 0;
  bool is_listed = false;

  Matrix matrix(Transposition transposition, int rows, int columns) const {
    const bool is_plain = transposition == CUBLAS_OP_N;
    return {data, element, rows, columns, is_plain ? 1 : leading, is_plain ? leading : 1, batch_step, is_listed};
  }
  bool holds(Transposition transposition, int rows, int columns) const {
    const bool is_known = unsigned(transposition) <= CUBLAS_OP_C;
    return is_known && rows >= 0 && columns >= 0 && leading >= 1 && leading >= (transposition == CUBLAS_OP_N ? rows : columns);
  }
};

// One with a negative step begins at its far end.
Matrix column(const void* data, Element element, int count, int step) {
  const long rows = count < 0 ? 0 : count, back = step < 0 && rows ? (rows - 1) * -step : 0;
  return {static_cast<const char*>(data) + back * long(bytes_of(element)), element, rows, 1, step, 0};
}

Factor factor(Handle handle, const void* given, Element element) {
  if (!handle || !given) return zero;
  return handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE ? Factor{0, given, element} : Factor{value_of(given, element)};
}

Status start(const char* name, Handle handle, const Operation& operation) {
  if (!handle) return no_handle;
  return issue_operation(name, operation, handle->stream) ? CUBLAS_STATUS_EXECUTION_FAILED : success;
}

Status transfer(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                hipMemcpyKind kind, hipStream_t stream, bool waits) {
  if (to_pitch == width && from_pitch == width) to_pitch = from_pitch = width *= height, height = 1;
  const bool fails = hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
  return fails || (waits && hipStreamSynchronize(stream)) ? CUBLAS_STATUS_MAPPING_ERROR : success;
}

Status move_matrix(int rows, int columns, int width, const void* from, int from_leading, void* to, int to_leading,
                   hipMemcpyKind kind, hipStream_t stream, bool waits) {
  if (rows < 0 || columns < 0 || width <= 0 || from_leading <= 0 || to_leading <= 0) return invalid;
  const size_t bytes = size_t(width);
  if (columns == 1) from_leading = to_leading = rows;
  return transfer(to, to_leading * bytes, from, from_leading * bytes, rows * bytes, columns, kind, stream, waits);
}

Status to_one_number(const char* name, Handle handle, Operation operation, void* result, Element element) {
  if (!handle) return no_handle;
  if (!result) return invalid;
  const bool is_for_the_host = handle->pointer_mode == CUBLAS_POINTER_MODE_HOST;
  if (is_for_the_host && !handle->result) {
    const Lock lock;
    handle->result = allocate(sizeof(double), Memory::device, {}).data;
  }
  operation.d = column(is_for_the_host ? handle->result : result, element, 1, 1);
  const Status status = start(name, handle, operation);
  if (status || !is_for_the_host) return status;
  const size_t bytes = bytes_of(element);
  return transfer(result, bytes, handle->result, bytes, bytes, 1, hipMemcpyDeviceToHost, handle->stream, true);
}

Status gemm(const char* name, Handle handle, Transposition of_a, Transposition of_b, int m, int n, int k, const void* alpha,
            Stored a, Stored b, const void* beta, Stored c, Element factors, int batches = 1) {
  if (a.element == Element::unknown || b.element == Element::unknown || c.element == Element::unknown)
    unsupported("a product of complex or 8-bit floats", caller());
  if (a.element != b.element) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (!a.holds(of_a, m, k) || !b.holds(of_b, k, n) || !c.holds(CUBLAS_OP_N, m, n) || batches < 0 || !alpha || !beta)
    return invalid;
  const Matrix d = c.matrix(CUBLAS_OP_N, m, n);
  return start(name, handle, {Formula::product, a.matrix(of_a, m, k), b.matrix(of_b, k, n), d, d,
                              factor(handle, alpha, factors), factor(handle, beta, factors), batches});
}

Status gemv(const char* name, Handle handle, Transposition of_a, int m, int n, const void* alpha, Stored a, const void* x,
            int x_step, const void* beta, void* y, int y_step) {
  if (!a.holds(CUBLAS_OP_N, m, n) || unsigned(of_a) > CUBLAS_OP_C || !x_step || !y_step || !alpha || !beta) return invalid;
  if (!m || !n) return success;
  const int rows = of_a == CUBLAS_OP_N ? m : n, columns = of_a == CUBLAS_OP_N ? n : m;
  const Matrix d = column(y, a.element, rows, y_step);
  return start(name, handle, {Formula::product, a.matrix(of_a, rows, columns), column(x, a.element, columns, x_step), d, d,
                              factor(handle, alpha, a.element), factor(handle, beta, a.element)});
}

Element factors_of(cublasComputeType_t type) {
  if (type == CUBLAS_COMPUTE_16F || type == CUBLAS_COMPUTE_16F_PEDANTIC) return Element::half;
  if (type == CUBLAS_COMPUTE_64F || type == CUBLAS_COMPUTE_64F_PEDANTIC) return Element::float64;
  return type == CUBLAS_COMPUTE_32I || type == CUBLAS_COMPUTE_32I_PEDANTIC ? Element::int32 : Element::float32;
}

}  // namespace

Status cublasCreate(Handle* handle) { return handle ? (*handle = new cublasContext(), success) : invalid; }
// It is kept, since the end of a program may destroy one twice.
Status cublasDestroy(Handle handle) { return handle ? (hipStreamSynchronize(handle->stream), success) : no_handle; }
Status cublasGetVersion(Handle, int* version) { return version ? (*version = CUBLAS_VERSION, success) : invalid; }
Status cublasSetWorkspace(Handle handle, void*, size_t) { return handle ? success : no_handle; }

#define KE_SETTING(Set, Get, member)                                                                            \
  Status Set(Handle handle, decltype(cublasContext::member) value) { return handle ? (handle->member = value, success) : no_handle; } \
  Status Get(Handle handle, decltype(cublasContext::member)* value) { return handle ? (*value = handle->member, success) : no_handle; }
KE_SETTING(cublasSetStream, cublasGetStream, stream)
KE_SETTING(cublasSetPointerMode, cublasGetPointerMode, pointer_mode)
KE_SETTING(cublasSetMathMode, cublasGetMathMode, math_mode)
KE_SETTING(cublasSetAtomicsMode, cublasGetAtomicsMode, atomics_mode)

const char* cublasGetStatusName(Status status) {
#define KE_STATUS(name) case name: return #name;
  switch (status) {
    KE_STATUS(CUBLAS_STATUS_SUCCESS) KE_STATUS(CUBLAS_STATUS_NOT_INITIALIZED) KE_STATUS(CUBLAS_STATUS_INVALID_VALUE)
    KE_STATUS(CUBLAS_STATUS_MAPPING_ERROR) KE_STATUS(CUBLAS_STATUS_EXECUTION_FAILED) KE_STATUS(CUBLAS_STATUS_NOT_SUPPORTED)
    default: return "CUBLAS_STATUS_INTERNAL_ERROR";
  }
}
const char* cublasGetStatusString(Status status) { return cublasGetStatusName(status); }

#define KE_TRANSFERS(Vector, VectorAsync, Matrix, MatrixAsync, kind)                                                   \
  Status Vector(int n, int width, const void* x, int incx, void* y, int incy) {                                        \
    return move_matrix(1, n, width, x, incx, y, incy, kind, nullptr, true);                                            \
  }                                                                                                                    \
  Status VectorAsync(int n, int width, const void* x, int incx, void* y, int incy, hipStream_t stream) {               \
    return move_matrix(1, n, width, x, incx, y, incy, kind, stream, false);                                            \
  }                                                                                                                    \
  Status Matrix(int rows, int columns, int width, const void* a, int lda, void* b, int ldb) {                          \
    return move_matrix(rows, columns, width, a, lda, b, ldb, kind, nullptr, true);                                     \
  }                                                                                                                    \
  Status MatrixAsync(int rows, int columns, int width, const void* a, int lda, void* b, int ldb, hipStream_t stream) { \
    return move_matrix(rows, columns, width, a, lda, b, ldb, kind, stream, false);                                     \
  }
KE_TRANSFERS(cublasSetVector, cublasSetVectorAsync, cublasSetMatrix, cublasSetMatrixAsync, hipMemcpyHostToDevice)
KE_TRANSFERS(cublasGetVector, cublasGetVectorAsync, cublasGetMatrix, cublasGetMatrixAsync, hipMemcpyDeviceToHost)

#define KE_REDUCTION(name, T, e, formula, Result, of_result)                                                      \
  Status name(Handle h, int n, const T* x, int incx, Result* result) {                                            \
    return to_one_number(__func__, h, {Formula::formula, column(x, e, incx > 0 ? n : 0, incx)}, result, of_result); \
  }

#define KE_LEVELS_1_AND_2(P, p, T, e)                                                                                \
  KE_REDUCTION(cublas##P##asum, T, e, sum_of_sizes, T, e)                                                            \
  KE_REDUCTION(cublas##P##nrm2, T, e, norm, T, e)                                                                    \
  KE_REDUCTION(cublasI##p##amax, T, e, index_of_largest, int, Element::int32)                                        \
  KE_REDUCTION(cublasI##p##amin, T, e, index_of_smallest, int, Element::int32)                                       \
  Status cublas##P##dot(Handle h, int n, const T* x, int incx, const T* y, int incy, T* result) {                    \
    const Matrix row = column(x, e, n, incx).transposed();                                                           \
    return to_one_number(__func__, h, {Formula::product, row, column(y, e, n, incy), {}, {}, one, zero}, result, e); \
  }                                                                                                                  \
  Status cublas##P##axpy(Handle h, int n, const T* alpha, const T* x, int incx, T* y, int incy) {                    \
    const Matrix d = column(y, e, n, incy);                                                                          \
    return start(__func__, h, {Formula::sum, column(x, e, n, incx), {}, d, d, factor(h, alpha, e), one});            \
  }                                                                                                                  \
  Status cublas##P##scal(Handle h, int n, const T* alpha, T* x, int incx) {                                          \
    const Matrix d = column(x, e, incx > 0 ? n : 0, incx);                                                           \
    return start(__func__, h, {Formula::sum, d, {}, {}, d, factor(h, alpha, e), zero});                              \
  }                                                                                                                  \
  Status cublas##P##copy(Handle h, int n, const T* x, int incx, T* y, int incy) {                                    \
    return start(__func__, h, {Formula::sum, column(x, e, n, incx), {}, {}, column(y, e, n, incy), one, zero});      \
  }                                                                                                                  \
  Status cublas##P##swap(Handle h, int n, T* x, int incx, T* y, int incy) {                                          \
    return start(__func__, h, {Formula::swap, column(x, e, n, incx), {}, {}, column(y, e, n, incy)});                \
  }                                                                                                                  \
  Status cublas##P##gemv(Handle h, Transposition of_a, int m, int n, const T* alpha, const T* a, int lda, const T* x, \
                         int incx, const T* beta, T* y, int incy) {                                                  \
    return gemv(__func__, h, of_a, m, n, alpha, {a, e, lda}, x, incx, beta, y, incy);                                \
  }                                                                                                                  \
  Status cublas##P##ger(Handle h, int m, int n, const T* alpha, const T* x, int incx, const T* y, int incy, T* a, int lda) { \
    const Stored stored = {a, e, lda};                                                                               \
    if (!stored.holds(CUBLAS_OP_N, m, n) || !incx || !incy) return invalid;                                          \
    const Matrix d = stored.matrix(CUBLAS_OP_N, m, n), row = column(y, e, n, incy).transposed();                     \
    return start(__func__, h, {Formula::product, column(x, e, m, incx), row, d, d, factor(h, alpha, e), one});       \
  }                                                                                                                  \
  Status cublas##P##geam(Handle h, Transposition of_a, Transposition of_b, int m, int n, const T* alpha, const T* a, \
                         int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {                               \
    const Stored first = {a, e, lda}, second = {b, e, ldb}, sum = {c, e, ldc};                                       \
    if (!first.holds(of_a, m, n) || !second.holds(of_b, m, n) || !sum.holds(CUBLAS_OP_N, m, n)) return invalid;      \
    return start(__func__, h, {Formula::sum, first.matrix(of_a, m, n), {}, second.matrix(of_b, m, n),                \
                               sum.matrix(CUBLAS_OP_N, m, n), factor(h, alpha, e), factor(h, beta, e)});             \
  }
KE_LEVELS_1_AND_2(S, s, float, Element::float32)
KE_LEVELS_1_AND_2(D, d, double, Element::float64)

#define KE_SHAPE Handle h, Transposition of_a, Transposition of_b, int m, int n, int k
#define KE_GEMM(...) return gemm(__func__, h, of_a, of_b, m, n, k, alpha, __VA_ARGS__)
#define KE_GEMMS(P, T, e)                                                                                            \
  Status cublas##P##gemm(KE_SHAPE, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) { \
    KE_GEMM({a, e, lda}, {b, e, ldb}, beta, {c, e, ldc}, e);                                                         \
  }                                                                                                                  \
  Status cublas##P##gemmBatched(KE_SHAPE, const T* alpha, const T* const a[], int lda, const T* const b[], int ldb,  \
                                const T* beta, T* const c[], int ldc, int batches) {                                 \
    KE_GEMM({a, e, lda, 0, true}, {b, e, ldb, 0, true}, beta, {c, e, ldc, 0, true}, e, batches);                     \
  }                                                                                                                  \
  Status cublas##P##gemmStridedBatched(KE_SHAPE, const T* alpha, const T* a, int lda, long long a_step, const T* b,  \
                                       int ldb, long long b_step, const T* beta, T* c, int ldc, long long c_step, int batches) { \
    KE_GEMM({a, e, lda, a_step}, {b, e, ldb, b_step}, beta, {c, e, ldc, c_step}, e, batches);                        \
  }
KE_GEMMS(S, float, Element::float32)
KE_GEMMS(D, double, Element::float64)
KE_GEMMS(H, __half, Element::half)

Status cublasSgemmEx(KE_SHAPE, const float* alpha, const void* a, hipDataType a_type, int lda, const void* b,
                     hipDataType b_type, int ldb, const float* beta, void* c, hipDataType c_type, int ldc) {
  KE_GEMM({a, element_of(a_type), lda}, {b, element_of(b_type), ldb}, beta, {c, element_of(c_type), ldc}, Element::float32);
}

Status cublasGemmEx(KE_SHAPE, const void* alpha, const void* a, hipDataType a_type, int lda, const void* b,
                    hipDataType b_type, int ldb, const void* beta, void* c, hipDataType c_type, int ldc,
                    cublasComputeType_t type, cublasGemmAlgo_t) {
  KE_GEMM({a, element_of(a_type), lda}, {b, element_of(b_type), ldb}, beta, {c, element_of(c_type), ldc}, factors_of(type));
}

Status cublasGemmBatchedEx(KE_SHAPE, const void* alpha, const void* const a[], hipDataType a_type, int lda,
                           const void* const b[], hipDataType b_type, int ldb, const void* beta, void* const c[],
                           hipDataType c_type, int ldc, int batches, cublasComputeType_t type, cublasGemmAlgo_t) {
  KE_GEMM({a, element_of(a_type), lda, 0, true}, {b, element_of(b_type), ldb, 0, true}, beta,
          {c, element_of(c_type), ldc, 0, true}, factors_of(type), batches);
}

Status cublasGemmStridedBatchedEx(KE_SHAPE, const void* alpha, const void* a, hipDataType a_type, int lda, long long a_step,
                                  const void* b, hipDataType b_type, int ldb, long long b_step, const void* beta, void* c,
                                  hipDataType c_type, int ldc, long long c_step, int batches, cublasComputeType_t type,
                                  cublasGemmAlgo_t) {
  KE_GEMM({a, element_of(a_type), lda, a_step}, {b, element_of(b_type), ldb, b_step}, beta,
          {c, element_of(c_type), ldc, c_step}, factors_of(type), batches);
}
