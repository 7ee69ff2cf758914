// This file has no shared memory of its own.
__device__ void in_another_file(int *s, int t) {
    s[t] += s[t + 32], s[t] += s[t + 16], s[t] += s[t + 8];
    s[t] += s[t + 4], s[t] += s[t + 2], s[t] += s[t + 1];
}
