// Two files include this, each with its own NAME and NUMBER.
static __constant__ int scale;
static texture<int> table;
namespace {
__device__ int bias = NUMBER;
__global__ void unnamed(int *out) { out[1] = bias; }
}
namespace space {
static __device__ int nested;
}

static __device__ __noinline__ int letter() { return NAME[NUMBER]; }
static __global__ void own(int *out) { out[0] = scale + space::nested + letter() + tex1Dfetch(table, 0); }

// These are one for the program.
template <class T> __device__ __noinline__ T count() {
    static T calls;
    return ++calls;
}
template <class T> __global__ void counted(T *out) { out[2] = count<T>(); }
inline __device__ __noinline__ int doubled(int n) { return 2 * n; }

static void launch(int *out, int *texel) {
    int number = NUMBER, thousands = 1000 * NUMBER;
    cudaMemcpyToSymbol(scale, &thousands, 4), cudaMemcpyToSymbol(space::nested, &number, 4);
    cudaBindTexture(0, table, texel, 4);
    own<<<1, 1>>>(out), unnamed<<<1, 1>>>(out), counted<<<1, 1>>>(out);
}
