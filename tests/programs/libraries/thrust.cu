// Thrust's algorithms on device vectors, against the standard library's.
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

int wrong;
#define EXPECT(...) wrong += !(__VA_ARGS__) && printf("line %d is false\n", __LINE__)

struct Square {
  __device__ double operator()(int x) const { return double(x) * x; }
};

__global__ void scramble(int* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = (i * 77 + 5) % 101 - 50;
}

template <class Vector>
std::vector<int> on_host(const Vector& items) {
  std::vector<int> copied(items.size());
  thrust::copy(items.begin(), items.end(), copied.begin());
  return copied;
}

int main() {
  const int n = 777;
  thrust::device_vector<int> x(n), y(n, 3);
  scramble<<<4, 256>>>(thrust::raw_pointer_cast(x.data()), n);
  std::vector<int> plain = on_host(x), expected(n);
  EXPECT(x[1] == 32 && y.back() == 3);
  EXPECT(thrust::reduce(x.begin(), x.end(), 7) == std::accumulate(plain.begin(), plain.end(), 7));
  EXPECT(thrust::transform_reduce(x.begin(), x.end(), Square(), 0.0, thrust::plus<double>()) ==
         std::inner_product(plain.begin(), plain.end(), plain.begin(), 0.0));
  EXPECT(thrust::max_element(x.begin(), x.end()) - x.begin() == std::max_element(plain.begin(), plain.end()) - plain.begin());

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int* raw = y.data().get();
  thrust::transform(thrust::cuda::par.on(stream), x.begin(), x.end(), raw, [] __device__(int v) { return v + 1; });
  thrust::inclusive_scan(thrust::device, raw, raw + n, raw);
  for (int i = 0, total = 0; i < n; ++i) expected[i] = total += plain[i] + 1;
  EXPECT(on_host(y) == expected);

  y.resize(thrust::copy_if(x.begin(), x.end(), y.begin(), thrust::placeholders::_1 > 0) - y.begin());
  expected.erase(std::copy_if(plain.begin(), plain.end(), expected.begin(), [](int v) { return v > 0; }), expected.end());
  EXPECT(on_host(y) == expected);

  y.resize(n), expected.resize(n);
  thrust::sequence(y.begin(), y.end());
  thrust::stable_sort_by_key(x.begin(), x.end(), y.begin());
  std::iota(expected.begin(), expected.end(), 0);
  std::stable_sort(expected.begin(), expected.end(), [&](int a, int b) { return plain[a] < plain[b]; });
  EXPECT(on_host(y) == expected);

  const thrust::device_vector<int> few = std::vector<int>{-60, -50, 7};
  EXPECT(thrust::set_intersection(x.begin(), x.end(), few.begin(), few.end(), y.begin()) == y.begin() + 2 && y[1] == 7);
  x[0] = -51;
  const thrust::host_vector<float> floats = x;
  EXPECT(floats[0] == -51 && floats[n - 1] == 50);
  return wrong;
}
