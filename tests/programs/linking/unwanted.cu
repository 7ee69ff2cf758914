// A member of an archive that nothing needs. Linked by name, it clashes with leaf.cu.
__device__ int leaf(int n) { return -n; }
