#include <cstdlib>
#define FACTOR 3
#include <scale.cuh>

void clear(float* x);
__global__ void fill(float* x) { x[threadIdx.x] = 1; }
__global__ void second(float* x) { x[threadIdx.x] = 2; }

int main(int argc, char** argv) {
  if (argc < 2) return 1;
  int which = atoi(argv[1]);
  float* x;
  cudaMalloc(&x, 256);
  clear(x);
  switch (which) {
    case 1: fill<<<1, 64>>>(x); break;
    case 2: second<<<1, 64>>>(x); break;
  }
  scale<<<1, 64>>>(x);
}
