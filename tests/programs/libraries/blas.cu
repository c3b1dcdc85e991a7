// Every covered call of cuBLAS and cuBLASLt, against a plain loop.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <nvToolsExt.h>

#include <cmath>
#include <cstdio>
#include <vector>

int wrong;
#define EXPECT(claim) wrong += !(claim) && printf("line %d is false\n", __LINE__)
#define CALL(call) EXPECT((call) == CUBLAS_STATUS_SUCCESS)

// Small whole numbers, which every type holds exactly.
template <class T>
struct Array {
  std::vector<float> first;
  T* data;
  Array(int count, int seed) {
    std::vector<T> values;
    for (int i = 0; i < count; ++i) first.push_back((i * i + seed * i + seed) % 7 - 3), values.push_back(T(first[i]));
    cudaMalloc(&data, count * sizeof(T));
    CALL(cublasSetVector(count, sizeof(T), values.data(), 1, data, 1));
  }
  float operator[](int i) const { return first[i]; }
  template <class Expected>
  bool is(Expected expected) const {
    std::vector<T> now(first.size());
    CALL(cublasGetMatrix(now.size(), 1, sizeof(T), data, now.size(), now.data(), now.size()));
    for (size_t i = 0; i < now.size(); ++i)
      if (!(std::fabs(float(now[i]) - expected(i)) < 1e-3)) return false;
    return true;
  }
};

constexpr int m = 5, n = 3, k = 4, ld = 6, step = 36;
cublasHandle_t h;

// Of 2 op(a) op(b) - c, where rows past m and columns past n keep their values.
template <class A, class C>
auto product(const A& a, const A& b, const C& c, bool turns_a, bool turns_b, int batches) {
  return [&, turns_a, turns_b, batches](int i) {
    const int first = i / step * step, row = i % ld, column = i % step / ld;
    if (row >= m || column >= n || i / step >= batches) return c[i];
    float sum = 0;
    for (int j = 0; j < k; ++j)
      sum += a[first + (turns_a ? row * ld + j : j * ld + row)] * b[first + (turns_b ? j * ld + column : column * ld + j)];
    return 2 * sum - c[i];
  };
}

void products() {
  const float two = 2, less = -1;
  const Array<float> a(2 * step, 1), b(2 * step, 2);
  for (int turns = 0; turns < 4; ++turns) {
    const Array<float> c(2 * step, 3);
    CALL(cublasSgemm(h, turns & 1 ? CUBLAS_OP_T : CUBLAS_OP_N, turns & 2 ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k, &two,
                     a.data, ld, b.data, ld, &less, c.data, ld));
    EXPECT(c.is(product(a, b, c, turns & 1, turns & 2, 1)));
  }
  EXPECT(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &two, a.data, m - 1, b.data, ld, &less, a.data, ld) ==
         CUBLAS_STATUS_INVALID_VALUE);

  const Array<float> listed(2 * step, 3);
  float *pointers[] = {a.data, a.data + step, b.data, b.data + step, listed.data, listed.data + step}, **list;
  cudaMalloc(&list, sizeof pointers);
  cudaMemcpy(list, pointers, sizeof pointers, cudaMemcpyHostToDevice);
  CALL(cublasSgemmBatched(h, CUBLAS_OP_N, CUBLAS_OP_T, m, n, k, &two, list, ld, list + 2, ld, &less, list + 4, ld, 2));
  EXPECT(listed.is(product(a, b, listed, false, true, 2)));

  const double factors[] = {2, -1};
  const Array<double> da(2 * step, 1), db(2 * step, 2), dc(2 * step, 3);
  CALL(cublasDgemmStridedBatched(h, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, factors, da.data, ld, step, db.data, ld, step,
                                 factors + 1, dc.data, ld, step, 2));
  EXPECT(dc.is(product(da, db, dc, true, false, 2)));

  const __half halves[] = {__half(2.f), __half(-1.f)};
  const Array<__half> ha(step, 1), hb(step, 2), hc(step, 3);
  CALL(cublasHgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, halves, ha.data, ld, hb.data, ld, halves + 1, hc.data, ld));
  EXPECT(hc.is(product(ha, hb, hc, false, false, 1)));

  const Array<__nv_bfloat16> ba(2 * step, 1), bb(2 * step, 2), bc(2 * step, 3);
  CALL(cublasGemmStridedBatchedEx(h, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &two, ba.data, CUDA_R_16BF, ld, step, bb.data,
                                  CUDA_R_16BF, ld, step, &less, bc.data, CUDA_R_16BF, ld, step, 2, CUBLAS_COMPUTE_32F,
                                  CUBLAS_GEMM_DEFAULT));
  EXPECT(bc.is(product(ba, bb, bc, false, false, 2)));

  const int whole[] = {2, -1};
  const Array<signed char> ia(step, 1), ib(step, 2);
  const Array<int> ic(step, 3);
  CALL(cublasGemmEx(h, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, whole, ia.data, CUDA_R_8I, ld, ib.data, CUDA_R_8I, ld, whole + 1,
                    ic.data, CUDA_R_32I, ld, CUDA_R_32I, CUBLAS_GEMM_DEFAULT));
  EXPECT(ic.is(product(ia, ib, ic, true, false, 1)));
}

void vectors() {
  const float two = 2, less = -1;
  const Array<float> x(8, 1), a(step, 2), y(8, 2), z(8, 3), u(8, 4), v(8, 5), w(n, 1), outer(step, 3), sum(step, 4);
  float dot = 0, sizes = 0, squares = 0, found;
  int largest = 0, smallest = 0, index;
  for (int i = 0; i < 8; ++i) {
    dot += x[i] * y[7 - i], sizes += fabsf(x[i]), squares += x[i] * x[i];
    if (fabsf(x[i]) > fabsf(x[largest])) largest = i;
    if (fabsf(x[i]) < fabsf(x[smallest])) smallest = i;
  }
  EXPECT(!cublasSdot(h, 8, x.data, 1, y.data, -1, &found) && found == dot);
  EXPECT(!cublasSasum(h, 8, x.data, 1, &found) && found == sizes);
  EXPECT(!cublasSnrm2(h, 8, x.data, 1, &found) && fabsf(found * found - squares) < 1e-3);
  EXPECT(!cublasIsamax(h, 8, x.data, 1, &index) && index == largest + 1);
  EXPECT(!cublasIsamin(h, 8, x.data, 1, &index) && index == smallest + 1);
  CALL(cublasSaxpy(h, 4, &two, x.data, 1, y.data, 2));
  EXPECT(y.is([&](int i) { return i % 2 ? y[i] : y[i] + 2 * x[i / 2]; }));
  CALL(cublasSswap(h, 8, u.data, 1, v.data, 1));
  EXPECT(u.is([&](int i) { return v[i]; }) && v.is([&](int i) { return u[i]; }));
  CALL(cublasScopy(h, 8, x.data, 1, u.data, -1));
  EXPECT(u.is([&](int i) { return x[7 - i]; }));
  CALL(cublasSgemv(h, CUBLAS_OP_T, m, n, &two, a.data, ld, x.data, 1, &less, w.data, 1));
  EXPECT(w.is([&](int i) {
    float total = -w[i];
    for (int j = 0; j < m; ++j) total += 2 * a[i * ld + j] * x[j];
    return total;
  }));
  CALL(cublasSger(h, ld, ld, &two, x.data, 1, z.data, 1, outer.data, ld));
  EXPECT(outer.is([&](int i) { return outer[i] + 2 * x[i % ld] * z[i / ld]; }));
  CALL(cublasSgeam(h, CUBLAS_OP_T, CUBLAS_OP_N, ld, ld, &two, a.data, ld, &less, sum.data, ld, sum.data, ld));
  EXPECT(sum.is([&](int i) { return 2 * a[i % ld * ld + i / ld] - sum[i]; }));
  CALL(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  CALL(cublasSscal(h, 8, x.data, z.data, 1));
  EXPECT(z.is([&](int i) { return x[0] * z[i]; }));
}

void epilogues() {
  const float two = 2, less = -1;
  const Array<float> a(step, 1), b(step, 2), c(step, 3), bias(m, 4);
  cublasLtHandle_t light;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t of_a, of_b, of_c;
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t choice;
  const cublasOperation_t turned = CUBLAS_OP_T;
  const cublasLtOrder_t by_rows = CUBLASLT_ORDER_ROW;
  int count = 0;
  CALL(cublasLtCreate(&light));
  CALL(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &turned, sizeof turned));
  CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.data, sizeof bias.data));
  CALL(cublasLtMatrixLayoutCreate(&of_a, CUDA_R_32F, k, m, ld));
  CALL(cublasLtMatrixLayoutCreate(&of_b, CUDA_R_32F, k, n, ld));
  CALL(cublasLtMatrixLayoutSetAttribute(of_b, CUBLASLT_MATRIX_LAYOUT_ORDER, &by_rows, sizeof by_rows));
  CALL(cublasLtMatrixLayoutCreate(&of_c, CUDA_R_32F, m, n, ld));
  CALL(cublasLtMatmulPreferenceCreate(&preference));
  EXPECT(!cublasLtMatmulAlgoGetHeuristic(light, operation, of_a, of_b, of_c, of_c, preference, 1, &choice, &count) && count);
  for (const auto epilogue : {CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU_BIAS}) {
    const Array<float> d(step, 3);
    CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    CALL(cublasLtMatmul(light, operation, &two, a.data, of_a, b.data, of_b, &less, c.data, of_c, d.data, of_c, &choice.algo,
                        nullptr, 0, 0));
    EXPECT(d.is([&](int i) -> double {
      if (i % ld >= m || i / ld >= n) return d[i];
      const double x = product(a, b, c, true, true, 1)(i) + bias[i % ld];
      // The error function's GELU is within 0.0005 of the one with tanh.
      return epilogue == CUBLASLT_EPILOGUE_BIAS ? x : epilogue == CUBLASLT_EPILOGUE_RELU_BIAS ? x * (x > 0) : x * erfc(-x / sqrt(2.)) / 2;
    }));
  }
  CALL(cublasLtMatmulDescDestroy(operation));
}

int main() {
  nvtxRangePushA("all");
  CALL(cublasCreate(&h));
  products(), vectors(), epilogues();
  CALL(cublasDestroy(h));
  nvtxRangePop();
  return wrong;
}
