// Each `//?` gives an expression, and what a debugger must print for it in thread 0, just before the
// line that has the next `// stop`.
#include <cstdio>

enum Colour { RED, GREEN = 5, BLUE };
struct Base { short id; };
struct Particle : Base {
    float mass;
    unsigned low : 3;
    int middle : 7;
    union { int whole; unsigned char bytes[4]; };
    __device__ float twice() const {
        //? mass => 1.5
        //? this->id => 7
        return 2 * mass; // stop
    }
};
struct Node { int key; Node *next; };

__device__ int table[4] = {10, 20, 30, 40};
__constant__ float scale = 0.1f;
namespace outer { __device__ long long big = -5000000000; }
static __device__ int only_written;
extern __shared__ unsigned char spare[];

__device__ __forceinline__ int weigh(Particle p, int &total) {
    p.id += 1;
    total += p.middle;
    //? p => {id = 8, mass = 1.5, low = 5, middle = -9, whole = 513, bytes = {1 '\001', 2 '\002', 0 '\000', 0 '\000'}}
    //? total => 91
    return p.id; // stop
}

__device__ int factorial(int n) {
    int doubled = 2 * n;
    if (n <= 1) {
        //? doubled => 2
        //? ^ doubled => 4
        //? ^^ n => 3
        //? ^^^ total => 91
        return 1; // stop
    }
    return n * factorial(n - 1);
}

template <int WIDTH> __global__ void kernel(int *out, Particle p, bool flag) {
    __shared__ int tile[2][WIDTH];
    int t = threadIdx.x, total = 100;
    tile[0][t] = t * t, tile[1][t] = 3;
    spare[t] = 200 + t;
    only_written = 6;
    __syncthreads();
    Colour colour = GREEN;
    Node last = {2, nullptr}, first = {1, &last};
    float3 v = make_float3(1e-5f, -2, 1e10f);
    int *row = tile[0];
    const int *constant = table;
    //? flag => true
    //? colour => GREEN
    //? colour == BLUE - 1 => true
    //? WIDTH => 32
    //? tile[0][5] + row[6] => 61
    //? tile[0][1]@3 => {1, 4, 9}
    //? tile[1] => {3 <repeats 32 times>}
    //? &tile[1][2] - row => 34
    //? spare[1] => 201 '\311'
    //? first.next->key => 2
    //? *first.next => {key = 2, next = 0x0}
    //? (*(Node *)&first).key => 1
    //? v => {x = 9.99999975e-06, y = -2, z = 1e+10}
    //? table => {10, 20, 30, 40}
    //? *(constant + 3) => 40
    //? scale => 0.100000001
    //? *&scale == 0.1f => true
    //? outer::big => -5000000000
    //? only_written => 6
    //? blockDim => {x = 32, y = 1, z = 1}
    //? threadIdx.x - 1 => 4294967295
    //? sizeof(Particle) + sizeof v => 28
    //? -7 / 2 * 2 + -7 % 2 => -7
    //? 1 + 2 << 3 | 1 => 25
    //? (unsigned char)300 + 'a' => 141
    //? 7 / 2. => 3.5
    //? -1 < 0u => false
    //? last.next && last.next->key || !t => true
    //? t ? 1 / t : 0x10 => 16
    //? 1 / t => division by zero
    //? id => no variable `id` is in scope here
    //? first.weight => `Node` has no member `weight`
    //? *total => `int` is no pointer or array
    //? total = 3 => an expression cannot change a variable; `==` compares
    //? (total => expected `)`, but the expression ends
    int sum = weigh(p, total); // stop
    int id = p.id;
    for (int i = 0; i < 4; i++) {
        int total = table[i];
        if (i < 2)
            continue;
        //? total => 30
        //? i + id => 9
        break; // stop
    }
    sum += p.twice();
    sum += factorial(3);
    //? sum => 17
    //? total => 91
    //? i => no variable `i` is in scope here
    out[t] = sum + scale + outer::big % 2 + flag + spare[0]; // stop
}

int main() {
    Particle p;
    p.id = 7, p.mass = 1.5f, p.low = 5, p.middle = -9, p.whole = 513;
    int *out, result;
    cudaMalloc(&out, 32 * sizeof(int));
    kernel<32><<<1, 32, 32>>>(out, p, true);
    cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
    printf("%d\n", result);
}
