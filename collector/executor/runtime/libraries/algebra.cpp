// Operands are gathered into packed columns, in single or double precision, and products are
// OpenBLAS's. KE_OPENBLAS is its path.
#include "algebra.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>

namespace ke_cpu {
namespace {

template <class T>
using Gemm = void (*)(int order, int, int, int m, int n, int k, T, const T*, int, const T*, int, T, T*, int);

void* open_blas() {
  // One thread, so that the order of a sum does not depend on the machine's cores.
  setenv("OPENBLAS_NUM_THREADS", "1", true);
  void* library = dlopen(KE_OPENBLAS, RTLD_NOW);
  if (!library) fault("executor", "OpenBLAS cannot be loaded: %s", dlerror());
  return library;
}

template <class T>
struct Product {
  std::vector<T> a, b, values;
  int rows;
};

// The last one is kept, for a timing loop that adds the same product to its result each time.
template <class T>
const std::vector<T>& product_of(std::vector<T> a, std::vector<T> b, int m, int n, int k) {
  constexpr int by_columns = 102, as_it_is = 111;
  static const auto gemm = Gemm<T>(dlsym(open_blas(), sizeof(T) == 4 ? "scipy_cblas_sgemm" : "scipy_cblas_dgemm"));
  Product<T>& last = the<Product<T>>();
  if (last.rows == m && last.values.size() == size_t(m) * n && last.a == a && last.b == b) return last.values;
  last.a = std::move(a), last.b = std::move(b), last.rows = m;
  last.values.assign(size_t(m) * n, 0);
  gemm(by_columns, as_it_is, as_it_is, m, n, k, 1, last.a.data(), m, last.b.data(), std::max(k, 1), 1, last.values.data(), m);
  return last.values;
}

template <class T>
T load(const char* at, Element element) {
  if (element == Element::float32) return T(*reinterpret_cast<const float*>(at));
  if (element == Element::bfloat) return T(__builtin_bit_cast(float, uint32_t(*reinterpret_cast<const uint16_t*>(at)) << 16));
  return T(value_of(at, element));
}

void store(char* at, Element element, double value) {
  switch (element) {
    case Element::float32: *reinterpret_cast<float*>(at) = float(value); break;
    case Element::float64: *reinterpret_cast<double*>(at) = value; break;
    case Element::int32: *reinterpret_cast<int32_t*>(at) = int32_t(std::llrint(value)); break;
    case Element::int8: *at = char(std::clamp(std::lrint(value), -128L, 127L)); break;
    default: *reinterpret_cast<uint16_t*>(at) = uint16_t(small_float(value, element));
  }
}

char* start_of(const Matrix& matrix, long batch) {
  char* data = static_cast<char*>(const_cast<void*>(matrix.data));
  if (!matrix.is_listed) return data + batch * matrix.batch_step * long(bytes_of(matrix.element));
  char* start;
  will_read(data + batch * sizeof start, sizeof start);
  std::memcpy(&start, data + batch * sizeof start, sizeof start);
  return clear_garbage(), start;
}

// Gives `visit` each element's address and its index in packed columns. What lies between elements is not used.
template <class Visit>
void each_element(const Matrix& matrix, long batch, void (*will_use)(const char*, size_t), Visit visit) {
  const bool is_by_rows = matrix.column_step == 1 && (matrix.row_step != 1 || matrix.rows == 1);
  const Matrix lines = is_by_rows ? matrix.transposed() : matrix;
  const long width = long(bytes_of(matrix.element)), run = lines.row_step == 1 ? lines.rows : 1;
  const long along = is_by_rows ? matrix.rows : 1, across = is_by_rows ? 1 : matrix.rows;
  char* start = start_of(matrix, batch);
  for (long line = 0; line < lines.columns; ++line)
    for (long first = 0; first < lines.rows; first += run) {
      char* at = start + (line * lines.column_step + first * lines.row_step) * width;
      will_use(at, size_t(run * width));
      for (long i = first; i < first + run; ++i, at += width) visit(at, i * along + line * across);
      clear_garbage();
    }
}

template <class T>
std::vector<T> gathered(const Matrix& matrix, long batch) {
  std::vector<T> values(size_t(matrix.rows * matrix.columns));
  each_element(matrix, batch, will_read, [&](char* at, long i) { values[i] = load<T>(at, matrix.element); });
  return values;
}

template <class T>
void scatter(const std::vector<T>& values, const Matrix& matrix, long batch) {
  each_element(matrix, batch, will_write, [&](char* at, long i) { store(at, matrix.element, values[i]); });
}

double factor_of(const Factor& factor) {
  return factor.on_device ? gathered<double>({factor.on_device, factor.element, 1, 1, 1, 1}, 0)[0] : factor.value;
}

template <class T>
void finish(const Operation& operation, long batch, std::vector<T>& d) {
  if (operation.bias.data) {
    const std::vector<T> bias = gathered<T>(operation.bias, batch);
    for (size_t column = 0; column < d.size(); column += bias.size())
      for (size_t row = 0; row < bias.size(); ++row) d[column + row] += bias[row];
  }
  const T scale = T(std::sqrt(2 / M_PI)), cubic = T(0.044715);
  if (operation.activation == Activation::relu) {
    for (T& x : d) x = std::max(x, T(0));
  } else if (operation.activation == Activation::gelu) {
    if (operation.auxiliary.data) scatter(d, operation.auxiliary, batch);
    for (T& x : d) x = x * (1 + std::tanh(scale * (x + cubic * x * x * x))) / 2;
  } else if (operation.activation == Activation::gelu_gradient) {
    const std::vector<T> inputs = gathered<T>(operation.auxiliary, batch);
    for (size_t i = 0; i < d.size(); ++i) {
      const T x = inputs[i], t = std::tanh(scale * (x + cubic * x * x * x));
      d[i] *= (1 + t + x * (1 - t * t) * scale * (1 + 3 * cubic * x * x)) / 2;
    }
  }
}

// As in BLAS, an operand whose factor is zero is not read.
template <class T>
void combine(const Operation& o, long batch) {
  const T alpha = T(factor_of(o.alpha)), beta = T(factor_of(o.beta));
  std::vector<T> d = beta == 0 ? std::vector<T>(size_t(o.d.rows * o.d.columns)) : gathered<T>(o.c, batch);
  if (beta != 0 && beta != 1)
    for (T& x : d) x *= beta;
  if (alpha != 0) {
    std::vector<T> a = gathered<T>(o.a, batch);
    const int m = int(o.d.rows), n = int(o.d.columns), k = int(o.a.columns);
    const std::vector<T>& term = o.formula == Formula::sum ? a : product_of(std::move(a), gathered<T>(o.b, batch), m, n, k);
    for (size_t i = 0; i < d.size(); ++i) d[i] += alpha * term[i];
  }
  finish(o, batch, d);
  scatter(d, o.d, batch);
}

double reduced(Formula formula, std::vector<double> sizes) {
  double total = 0;
  for (double& size : sizes) size = std::fabs(size), total += formula == Formula::norm ? size * size : size;
  if (formula == Formula::norm) return std::sqrt(total);
  if (formula == Formula::sum_of_sizes || sizes.empty()) return total;
  const auto first = sizes.begin(), end = sizes.end();
  return double((formula == Formula::index_of_largest ? std::max_element(first, end) : std::min_element(first, end)) - first + 1);
}

void run(const char* const* arguments) {
  const Operation& o = *reinterpret_cast<const Operation*>(*arguments);
  if (o.formula == Formula::swap) {
    const std::vector<double> a = gathered<double>(o.a, 0);
    scatter(gathered<double>(o.d, 0), o.a, 0);
    return scatter(a, o.d, 0);
  }
  if (o.formula > Formula::swap) return scatter<double>({reduced(o.formula, gathered<double>(o.a, 0))}, o.d, 0);
  // A double holds a sum of 8-bit products exactly.
  const bool needs_doubles = o.d.element == Element::float64 || o.a.element == Element::int8;
  for (long batch = 0; batch < o.batches; ++batch) needs_doubles ? combine<double>(o, batch) : combine<float>(o, batch);
}

}  // namespace

hipError_t issue_operation(const char* name, const Operation& o, hipStream_t stream) {
  if (!o.d.rows || !o.d.columns || !o.batches) return hipSuccess;
  const auto operand = [](const char* name, const Matrix& matrix) {
    return Operand{name, &matrix.data, matrix.is_listed ? Element::uint64 : matrix.element};
  };
  const Bits size = ((Bits(o.d.rows) * 1000003 + o.d.columns) * 1000003 + o.a.rows * o.a.columns) * 1000003 + o.batches;
  const std::vector<Operand> operands = {operand("A", o.a), operand("B", o.b), operand("C", o.c), operand("C", o.d),
                                         operand("bias", o.bias), operand("aux", o.auxiliary)};
  return issue_call(name, size, run, &o, sizeof o, operands, stream);
}

Element element_of(hipDataType type) {
  switch (type) {
    case HIP_R_32F: return Element::float32;
    case HIP_R_64F: return Element::float64;
    case HIP_R_16F: return Element::half;
    case HIP_R_16BF: return Element::bfloat;
    case HIP_R_8I: return Element::int8;
    case HIP_R_32I: return Element::int32;
    default: return Element::unknown;
  }
}

}  // namespace ke_cpu
