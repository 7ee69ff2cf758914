// What random kernels share. It means the same to clang as CUDA and as C++.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;

#ifdef __CUDA__
#define DEVICE static __attribute__((device))
#define CONSTANT __attribute__((constant))
#else
#define DEVICE static
#define CONSTANT
#endif
#define CALLED __attribute__((noinline))

struct alignas(16) Quad { u32 x, y, z, w; };
struct Record { s8 a; u16 b; s64 c; u32 d[3]; u8 e; };

// A thread's own bytes in one address space.
union Cell {
    Quad quad[2];
    u8 as_u8[32]; u16 as_u16[16]; u32 as_u32[8]; u64 as_u64[4];
    s8 as_s8[32]; s16 as_s16[16]; s32 as_s32[8]; s64 as_s64[4];
};

CONSTANT s16 TABLE[8] = {3, -1, 32767, -32768, 255, 0, 1000, -77};

template <class T> DEVICE T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : a / b; }
template <class T> DEVICE T remainder(T a, T b) { return b == 0 || b == T(-1) ? a : a % b; }
template <class T> DEVICE T least(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T most(T a, T b) { return a > b ? a : b; }
// Doubles, from integers of any size. No product meets a sum, which clang would fuse on one side only.
DEVICE double real(s64 n) { return double(n) / 3; }
DEVICE u64 bits(double x) { return x != x ? 0 : __builtin_bit_cast(u64, x); }
DEVICE s64 whole(double x) { return __builtin_fabs(x) < 9e18 ? s64(x) : 1; }
DEVICE u64 mix(u64 hash, u64 value) { return (hash << 7 | hash >> 57) + value; }
DEVICE u64 digest(const Cell *cell) {
    return mix(mix(mix(cell->as_u64[0], cell->as_u64[1]), cell->as_u64[2]), cell->as_u64[3]);
}
DEVICE void fill(Cell *cell, u64 seed) {
    for (int i = 0; i < 4; i++) cell->as_u64[i] = seed = mix(seed, seed >> 3) ^ 0x9e3779b97f4a7c15;
}

// A kernel runs FIRST and SECOND by turns, in a loop, and after each passes the results round at a
// barrier. A warp that has not reconverged by then reads results that are not there yet.
#define NEIGHBOUR(thread) ((thread * 7 + 33) % THREADS)
#define TURN(FIRST, SECOND) \
    passed[turn & 1][t] = turn & 1 ? SECOND(data[t], t, shared + t, global + t, 3) \
                                   : FIRST(data[t], t, global + t, shared + t, 3)
#define START() \
    fill(global + t, data[t]), fill(shared + t, ~data[t]), passed[0][t] = passed[1][t] = t
#define RECEIVE() \
    data[t] = mix(mix(mix(data[t], passed[turn & 1][NEIGHBOUR(t)]), digest(global + t)), digest(shared + t))
#ifdef __CUDA__
#define END_THREAD() { asm volatile("exit;" ::: "memory"); __builtin_unreachable(); }
#define KERNEL(NAME, FIRST, SECOND) \
    extern "C" __attribute__((global)) void NAME(u64 *data, Cell *global, int turns) { \
        __attribute__((shared)) static Cell shared[THREADS]; \
        __attribute__((shared)) static u64 passed[2][THREADS]; \
        u32 t = __nvvm_read_ptx_sreg_tid_x(); \
        START(); \
        for (int turn = 0; turn < turns; turn++) { \
            TURN(FIRST, SECOND); \
            __syncthreads(); \
            RECEIVE(); \
        } \
    }
#else
#define END_THREAD() throw 0;
#define LIVE_THREADS for (u32 t = 0; t < THREADS; t++) if (!ended[t])
#define KERNEL(NAME, FIRST, SECOND) \
    void NAME(u64 *data, int turns) { \
        Cell global[THREADS], shared[THREADS]; \
        u64 passed[2][THREADS]; \
        bool ended[THREADS] = {}; \
        LIVE_THREADS START(); \
        for (int turn = 0; turn < turns; turn++) { \
            LIVE_THREADS try { TURN(FIRST, SECOND); } catch (int) { ended[t] = true; } \
            LIVE_THREADS RECEIVE(); \
        } \
    }
#endif
