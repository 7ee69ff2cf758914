__device__ int leaf(int n) { return 3 * n; }
