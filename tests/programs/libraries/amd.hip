// rocWMMA's own shapes on hipRAND's numbers, against a plain loop; and a sum by Thrust.
#include <hip/hip_runtime.h>
#include <hiprand/hiprand.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <rocwmma/rocwmma.hpp>

template <int Size, int K, class T, class Sum>
__global__ void square(const T* x, Sum* product) {
  if (threadIdx.x >= warpSize) return;
  rocwmma::fragment<rocwmma::matrix_a, Size, Size, K, T, rocwmma::col_major> a;
  rocwmma::fragment<rocwmma::matrix_b, Size, Size, K, T, rocwmma::row_major> b;
  rocwmma::fragment<rocwmma::accumulator, Size, Size, K, Sum> sums;
  rocwmma::fill_fragment(sums, 1);
  rocwmma::load_matrix_sync(a, x, Size), rocwmma::load_matrix_sync(b, x + Size, Size);
  rocwmma::mma_sync(sums, a, b, sums);
  rocwmma::store_matrix_sync(product, sums, Size, rocwmma::mem_col_major);
}

template <int Size, int K, class T, class Sum>
bool is_wrong(hiprandGenerator_t generator) {
  unsigned counts[Size * (K + 1)];
  hiprandGeneratePoisson(generator, counts, Size * (K + 1), 4);
  T* x;
  Sum* product;
  hipMallocManaged(&x, sizeof counts * 2), hipMallocManaged(&product, Size * Size * sizeof(Sum));
  std::copy(std::begin(counts), std::end(counts), x);
  square<Size, K><<<1, 64>>>(x, product);
  hipDeviceSynchronize();
  for (int i = 0; i < Size * Size; ++i) {
    Sum sum = 1;
    for (int k = 0; k < K; ++k) sum += Sum(x[k * Size + i % Size]) * Sum(x[(k + 1) * Size + i / Size]);
    if (sum != product[i] || sum == 1) return true;
  }
  return false;
}

int main() {
  hiprandGenerator_t generator;
  hiprandCreateGeneratorHost(&generator, HIPRAND_RNG_PSEUDO_DEFAULT);
  const thrust::device_vector<int> threes(5, 3);
  return thrust::reduce(threes.begin(), threes.end()) != 15 || is_wrong<32, 16, rocwmma::float16_t, float>(generator) ||
         is_wrong<16, 32, int8_t, int>(generator) || is_wrong<16, 8, double, double>(generator) ||
         is_wrong<32, 8, float, float>(generator);
}
