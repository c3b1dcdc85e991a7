__global__ void in_no_file(int* x) { x[0] = __ballot_sync(0xffffffff, x[0]); }
