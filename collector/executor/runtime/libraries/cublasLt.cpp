// cuBLASLt's product and its descriptors. With its names changed, this is hipBLASLt too.
#include <cublasLt.h>

#include <map>

#include "algebra.h"

using namespace ke_cpu;

namespace {

using Status = cublasStatus_t;
constexpr Status success = CUBLAS_STATUS_SUCCESS, invalid = CUBLAS_STATUS_INVALID_VALUE;

// Every descriptor is its attributes, none of which is longer than eight bytes.
struct Attributes : std::map<int, Bits> {
  long get(int name, long otherwise = 0) const { return count(name) ? long(at(name)) : otherwise; }
  const void* pointer(int name) const { return reinterpret_cast<const void*>(get(name)); }
};

Attributes& attributes_of(const void* descriptor) { return *static_cast<Attributes*>(const_cast<void*>(descriptor)); }

template <class Descriptor>
Status create(Descriptor* descriptor, std::map<int, Bits> attributes = {}) {
  return descriptor ? (*descriptor = reinterpret_cast<Descriptor>(new Attributes{std::move(attributes)}), success) : invalid;
}

Element covered(long type) {
  const Element element = element_of(hipDataType(type));
  if (element == Element::unknown) unsupported("a product of complex or 8-bit floats", caller());
  return element;
}

Matrix matrix_of(const void* data, cublasLtMatrixLayout_t descriptor, long transposition) {
  const Attributes& layout = attributes_of(descriptor);
  const long order = layout.get(CUBLASLT_MATRIX_LAYOUT_ORDER), leading = layout.get(CUBLASLT_MATRIX_LAYOUT_LD);
  if (order > CUBLASLT_ORDER_ROW) unsupported("a tiled order of cublasLtMatmul", caller());
  const bool is_by_rows = order == CUBLASLT_ORDER_ROW;
  const Matrix matrix = {data,
                         covered(layout.get(CUBLASLT_MATRIX_LAYOUT_TYPE)),
                         layout.get(CUBLASLT_MATRIX_LAYOUT_ROWS),
                         layout.get(CUBLASLT_MATRIX_LAYOUT_COLS),
                         is_by_rows ? leading : 1,
                         is_by_rows ? 1 : leading,
                         layout.get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)};
  return transposition == CUBLAS_OP_N ? matrix : matrix.transposed();
}

// Returns whether the descriptor has the pointers that its epilogue needs.
bool add_epilogue(Operation& operation, const Attributes& product) {
  constexpr long keeps_input = CUBLASLT_EPILOGUE_GELU_AUX ^ CUBLASLT_EPILOGUE_GELU;
  const long epilogue = product.get(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  const Matrix& d = operation.d;
  switch (epilogue & ~CUBLASLT_EPILOGUE_BIAS) {
    case 0:
    case CUBLASLT_EPILOGUE_DEFAULT: break;
    case CUBLASLT_EPILOGUE_RELU: operation.activation = Activation::relu; break;
    case CUBLASLT_EPILOGUE_GELU:
    case CUBLASLT_EPILOGUE_GELU_AUX: operation.activation = Activation::gelu; break;
    case CUBLASLT_EPILOGUE_DGELU: operation.activation = Activation::gelu_gradient; break;
    default: unsupported("an epilogue of cublasLtMatmul for a bias's gradient or a mask of bits", caller());
  }
  const auto element = [&](int name) { return product.count(name) ? covered(product.get(name)) : d.element; };
  if (epilogue & CUBLASLT_EPILOGUE_BIAS)
    operation.bias = {product.pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER), element(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE),
                      d.rows, 1, 1, 0, product.get(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE)};
  if (epilogue & keeps_input)
    operation.auxiliary = {product.pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
                           element(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE), d.rows, d.columns, 1,
                           product.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD),
                           product.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE)};
  return (operation.bias.data || !operation.bias.rows) && (operation.auxiliary.data || !operation.auxiliary.rows);
}

}  // namespace

Status cublasLtCreate(cublasLtHandle_t* handle) { return create(handle); }
Status cublasLtDestroy(cublasLtHandle_t) { return success; }
size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
const char* cublasLtGetStatusName(Status status) { return cublasGetStatusName(status); }
const char* cublasLtGetStatusString(Status status) { return cublasGetStatusName(status); }

Status cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, hipDataType type, uint64_t rows, uint64_t columns,
                                  int64_t leading) {
  return create(layout, {{CUBLASLT_MATRIX_LAYOUT_TYPE, type}, {CUBLASLT_MATRIX_LAYOUT_ROWS, rows},
                         {CUBLASLT_MATRIX_LAYOUT_COLS, columns}, {CUBLASLT_MATRIX_LAYOUT_LD, Bits(leading)},
                         {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1}});
}
Status cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t type, hipDataType factors) {
  return create(product, {{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, type}, {CUBLASLT_MATMUL_DESC_SCALE_TYPE, factors}});
}
Status cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference); }

#define KE_DESCRIPTOR(Kind, Name)                                                                         \
  Status Kind##Destroy(Kind##_t descriptor) { return delete reinterpret_cast<Attributes*>(descriptor), success; } \
  Status Kind##SetAttribute(Kind##_t descriptor, Name name, const void* value, size_t bytes) {            \
    if (!descriptor || !value || bytes > sizeof(Bits)) return invalid;                                    \
    return std::memcpy(&(attributes_of(descriptor)[name] = 0), value, bytes), success;                    \
  }                                                                                                       \
  Status Kind##GetAttribute(Kind##_t descriptor, Name name, void* value, size_t bytes, size_t* written) { \
    if (!descriptor || !value || bytes > sizeof(Bits)) return invalid;                                    \
    const long found = attributes_of(descriptor).get(name);                                               \
    if (written) *written = bytes;                                                                        \
    return std::memcpy(value, &found, bytes), success;                                                    \
  }
KE_DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
KE_DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
KE_DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

// There is one algorithm, and it needs no workspace.
Status cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int wanted,
                                      cublasLtMatmulHeuristicResult_t results[], int* count) {
  if (wanted < 1 || !results || !count) return invalid;
  return results[0] = {}, *count = 1, success;
}

Status cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha, const void* a,
                      cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                      const void* c, cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                      const cublasLtMatmulAlgo_t*, void*, size_t, hipStream_t stream) {
  if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!descriptor || !a_layout || !b_layout || !d_layout || !alpha || !beta) return invalid;
  const Attributes& product = attributes_of(descriptor);
  const long mode = product.get(CUBLASLT_MATMUL_DESC_POINTER_MODE);
  bool has_scales = mode > CUBLASLT_POINTER_MODE_DEVICE;
  for (int name = CUBLASLT_MATMUL_DESC_A_SCALE_POINTER; name <= CUBLASLT_MATMUL_DESC_AMAX_D_POINTER; ++name)
    has_scales |= product.get(name) != 0;
  if (has_scales) unsupported("vectors of factors or scales in cublasLtMatmul", caller());
  const Element factors = covered(product.get(CUBLASLT_MATMUL_DESC_SCALE_TYPE));
  const auto factor = [&](const void* given) { return mode ? Factor{0, given, factors} : Factor{value_of(given, factors)}; };
  Operation o = {Formula::product,
                 matrix_of(a, a_layout, product.get(CUBLASLT_MATMUL_DESC_TRANSA)),
                 matrix_of(b, b_layout, product.get(CUBLASLT_MATMUL_DESC_TRANSB)),
                 matrix_of(c, c_layout ? c_layout : d_layout, product.get(CUBLASLT_MATMUL_DESC_TRANSC)),
                 matrix_of(d, d_layout, CUBLAS_OP_N),
                 factor(alpha),
                 factor(beta),
                 attributes_of(d_layout).get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)};
  const bool fits = o.a.rows == o.d.rows && o.b.columns == o.d.columns && o.a.columns == o.b.rows &&
                    o.c.rows == o.d.rows && o.c.columns == o.d.columns;
  if (!fits || !add_epilogue(o, product)) return invalid;
  return issue_operation(__func__, o, stream) ? CUBLAS_STATUS_EXECUTION_FAILED : success;
}
