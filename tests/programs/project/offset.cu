static __constant__ int offset;

__device__ int with_offset(int x) { return x + offset; }

extern "C" void set_offset(int value) { cudaMemcpyToSymbol(offset, &value, sizeof value); }
