#include "absent.h"
__global__ void stranded(float* x) { x[0] = 1; }
int main() { stranded<<<1, 1>>>(nullptr); }
