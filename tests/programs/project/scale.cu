extern __device__ int with_offset(int);

__global__ void scale_pair(int2 *pair) { *pair = make_int2(with_offset(SCALE * pair->x), with_offset(SCALE * pair->y)); }

extern "C" void scale(int2 *pair) { scale_pair<<<1, 1>>>(pair); }
