#include <cuda_runtime.h>
#include <cstdlib>
void fill_buffer(int* x, int threads);
int main(int argc, char** argv) {
  int* x;
  cudaMalloc(&x, 64 * sizeof(int));
  if (argc > 1) fill_buffer(x, atoi(argv[1]));
}
