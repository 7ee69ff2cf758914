#define NAME "twin"
#define NUMBER 2
#include "both.cuh"

__constant__ int offset;
texture<int> lent;

__device__ int from_twin(int n) { return doubled(n) + scale + offset; }

void launch_twin(int *out, int *texel) { launch(out, texel); }
