__global__ void fill(int* x) { x[threadIdx.x + OFFSET] = VALUE; }
void fill_buffer(int* x, int threads) { fill<<<1, threads>>>(x); }
