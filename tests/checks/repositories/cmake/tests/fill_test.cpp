#include <cuda_runtime.h>
#include <cstdio>
#include <cstdlib>
void fill_buffer(int* x);
int main(int, char** argv) {
  int count, *x;
  if (!getenv("FILL") || fscanf(fopen(argv[1], "r"), "%d", &count) != 1) return 1;
  cudaMalloc(&x, count * sizeof(int));
  fill_buffer(x);
}
