// cuRAND's two APIs, against the moments of each distribution and Philox's published numbers.
#include <curand.h>
#include <curand_kernel.h>

#include <cmath>
#include <cstdio>
#include <vector>

int wrong;
#define EXPECT(...) wrong += !(__VA_ARGS__) && printf("line %d is false\n", __LINE__)
constexpr int threads = 64, each = 256, n = threads * each;

template <class T>
bool has_moments(const T* x, double mean, double variance) {
  cudaDeviceSynchronize();
  double sum = 0, squares = 0;
  for (int i = 0; i < n; ++i) sum += x[i], squares += (x[i] - mean) * (x[i] - mean);
  return std::fabs(sum / n - mean) < 4 * std::sqrt(variance / n) && std::fabs(squares / n / variance - 1) < 0.08;
}

__global__ void seed(curandState* states) { curand_init(1234, threadIdx.x, 0, states + threadIdx.x); }

__global__ void draw(curandState* states, float* uniform, double* normal, unsigned* counts) {
  curandState state = states[threadIdx.x];
  for (int i = threadIdx.x; i < n; i += threads)
    uniform[i] = curand_uniform(&state), normal[i] = curand_normal_double(&state), counts[i] = curand_poisson(&state, 70);
  states[threadIdx.x] = state;
}

__global__ void philox(uint4* first) {
  curandStatePhilox4_32_10_t state;
  curand_init(0, 0, 0, &state);
  *first = curand4(&state);
}

int main() {
  curandState* states;
  float* floats;
  double* doubles;
  unsigned* words;
  cudaMalloc(&states, threads * sizeof *states);
  cudaMallocManaged(&floats, n * sizeof *floats);
  cudaMallocManaged(&doubles, n * sizeof *doubles);
  cudaMallocManaged(&words, n * sizeof *words);
  seed<<<1, threads>>>(states);
  draw<<<1, threads>>>(states, floats, doubles, words);
  EXPECT(has_moments(floats, 0.5, 1 / 12.) && has_moments(doubles, 0, 1) && has_moments(words, 70, 70));
  philox<<<1, 1>>>(reinterpret_cast<uint4*>(words));
  cudaDeviceSynchronize();
  // Random123's known answer for a counter and a key of zeros.
  EXPECT(words[0] == 0x6627e8d5 && words[3] == 0x9b00dbd8);

  curandGenerator_t device, host;
  curandCreateGenerator(&device, CURAND_RNG_PSEUDO_DEFAULT), curandCreateGeneratorHost(&host, CURAND_RNG_PSEUDO_DEFAULT);
  curandSetPseudoRandomGeneratorSeed(device, 7), curandSetPseudoRandomGeneratorSeed(host, 7);
  EXPECT(!curandGenerateUniform(device, floats, n) && has_moments(floats, 0.5, 1 / 12.));
  std::vector<float> same(n);
  curandGenerateUniform(host, same.data(), 10), curandGenerateUniform(host, same.data() + 10, n - 10);
  EXPECT(same == std::vector<float>(floats, floats + n));
  EXPECT(!curandGenerateNormalDouble(device, doubles, n, 3, 2) && has_moments(doubles, 3, 4));
  EXPECT(!curandGenerateLogNormal(device, floats, n, 0, 0.25) && has_moments(floats, exp(1 / 32.), expm1(1 / 16.) * exp(1 / 16.)));
  EXPECT(!curandGeneratePoisson(device, words, n, 5) && has_moments(words, 5, 5));
  EXPECT(curandGenerateNormal(device, floats, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
  return wrong;
}
