// Only device code needs this file, and it has no kernel and no variable.
__device__ int leaf(int);

__device__ int middle(int n) { return leaf(n) + 1; }
