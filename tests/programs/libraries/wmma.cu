// Products of tiles against a plain loop. With an argument, it runs kernels that are wrong at 64 lanes.
#include <mma.h>

#include <cstdio>

using namespace nvcuda;

enum Habit { none, counts_32_lanes, knows_the_layout };
constexpr int tiles = 2;

// Each wave leaves 2 (a b + c) in its own tile of c.
template <Habit habit, int M, int N, int K, class In, class Stored, class Sum>
__device__ void tile_product(const Stored* a, const Stored* b, Sum* c) {
  const int tile = threadIdx.x / (habit == counts_32_lanes ? 32 : warpSize), lane = threadIdx.x % warpSize;
  if (tile >= tiles) return;
  c += tile * M * N;
  wmma::fragment<wmma::matrix_a, M, N, K, In, wmma::row_major> of_a;
  wmma::fragment<wmma::matrix_b, M, N, K, In, wmma::col_major> of_b;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sums;
  wmma::load_matrix_sync(of_a, a + tile * M * K, K);
  wmma::load_matrix_sync(of_b, b, K);
  wmma::load_matrix_sync(sums, c, N, wmma::mem_row_major);
  wmma::mma_sync(sums, of_a, of_b, sums);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] = sums.x[i] + sums.x[i];
  if (habit == none || habit == counts_32_lanes) return wmma::store_matrix_sync(c, sums, N, wmma::mem_row_major);
  for (int i = 0; i < sums.num_elements; ++i) c[(lane / 4 + i / 2 % 2 * 8) % M * N + lane % 4 * 2 + i % 2 + i / 4 * 8] = sums.x[i];
}

template <int M, int N, int K, class In, class Stored, class Sum>
__global__ void right(const Stored* a, const Stored* b, Sum* c) { tile_product<none, M, N, K, In>(a, b, c); }
__global__ void of_32(const half* a, const half* b, float* c) { tile_product<counts_32_lanes, 16, 16, 16, half>(a, b, c); }
__global__ void by_layout(const half* a, const half* b, float* c) { tile_product<knows_the_layout, 16, 16, 16, half>(a, b, c); }

template <int M, int N, int K, class Stored, class Sum>
int wrong_in(void (*kernel)(const Stored*, const Stored*, Sum*)) {
  Stored *a, *b;
  Sum* c;
  cudaMallocManaged(&a, tiles * M * K * sizeof *a), cudaMallocManaged(&b, K * N * sizeof *b);
  cudaMallocManaged(&c, tiles * M * N * sizeof *c);
  for (int i = 0; i < tiles * M * K; ++i) a[i] = Stored(float(i * i % 7 - 3));
  for (int i = 0; i < K * N; ++i) b[i] = Stored(float(i % 5 - 2));
  for (int i = 0; i < tiles * M * N; ++i) c[i] = Sum(float(i % 11));
  kernel<<<1, 64 * tiles>>>(a, b, c);
  cudaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < tiles * M * N; ++i) {
    float sum = i % 11;
    for (int k = 0; k < K; ++k) sum += float(a[i / N * K + k]) * float(b[i % N * K + k]);
    wrong += float(c[i]) != 2 * sum;
  }
  return wrong && printf("%d wrong of %dx%dx%d\n", wrong, M, N, K);
}
#define RIGHT(M, N, K, In, Stored, Sum) wrong_in<M, N, K>(right<M, N, K, In, Stored, Sum>)

int main(int count, char**) {
  if (count > 1) return wrong_in<16, 16, 16>(of_32) + wrong_in<16, 16, 16>(by_layout);
#ifdef ONLY_NVIDIAS
  return RIGHT(32, 8, 16, half, half, float) + RIGHT(8, 8, 4, double, double, double) + RIGHT(16, 16, 16, signed char, signed char, int);
#else
  return RIGHT(16, 16, 16, half, half, float) + RIGHT(16, 16, 16, half, half, half) +
         RIGHT(16, 16, 16, __nv_bfloat16, __nv_bfloat16, float) + RIGHT(16, 16, 8, wmma::precision::tf32, float, float);
#endif
}
