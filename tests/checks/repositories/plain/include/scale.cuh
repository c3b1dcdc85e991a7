#pragma once
static __global__ void scale(float* x) { x[threadIdx.x] *= FACTOR; }
