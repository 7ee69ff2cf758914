// Ways to write one reduction of 64 numbers by a warp, with no barrier. Each leaves the sum in s[0].
#define HALVES(step) step(32) step(16) step(8) step(4) step(2) step(1)

struct Tile {
    int *values;
    __device__ int &operator[](int index) { return values[index]; }
};
struct Pair { int sum, count; };

template <int N, class T> __device__ void unrolled(T *s, int t) {
    s[t] = s[t] + s[t + N];
    if constexpr (N > 1) unrolled<N / 2>(s, t);
}
__device__ void add(int &to, const int &from) { to += from; }
__device__ void add_below(int *s, int t, int n) { if (t < n) s[t] += s[t + n]; }
__device__ __noinline__ void restricted(int *__restrict__ s, int t) {
    for (int n = 32; n; n /= 2) s[t] += s[t + n];
}
__device__ int *other_view() {
    extern __shared__ int view[];
    return view;
}
__device__ void in_another_file(int *s, int t);
__device__ void (*volatile through_pointer)(int *, int) = restricted;

template <int Spelling> __device__ void reduce(int *s, int t, int n) {
    int *p = s + t, mine = s[t];
    volatile int *v = s;
    Tile tile{s};
    auto lambda = [&](int by) { s[t] += s[t + by]; };
    switch (Spelling) {
#define STEP(by) s[t] += s[t + by];
    case 0: HALVES(STEP) break;
#undef STEP
#define STEP(by) *p += p[by];
    case 1: HALVES(STEP) break;
#undef STEP
#define STEP(by) s[t] = mine = mine + s[by + t];
    case 2: HALVES(STEP) break;
#undef STEP
#define STEP(by) if (t < by) s[t] += s[t + by];
    case 3: HALVES(STEP) break;
#undef STEP
#define STEP(by) if (t < by) v[t] += v[t + by];
    case 4: HALVES(STEP) break;
#undef STEP
#define STEP(by) tile[t] += tile[t + by];
    case 5: HALVES(STEP) break;
#undef STEP
#define STEP(by) add(s[t], s[t + by]);
    case 6: HALVES(STEP) break;
#undef STEP
#define STEP(by) add_below(s, t, by);
    case 7: HALVES(STEP) break;
#undef STEP
#define STEP(by) lambda(by);
    case 8: HALVES(STEP) break;
#undef STEP
#define STEP(by) other_view()[t] += other_view()[t ^ by];
    case 9: HALVES(STEP) break;
#undef STEP
#define STEP(by) *(int *)(size_t(s) + 4 * t) += *(int *)((size_t(s) ^ n >> 9) + 4 * (t + by));
    case 10: HALVES(STEP) break;
#undef STEP
#define STEP(by) memcpy(&mine, p + by, 4), mine += *p, memcpy(p, &mine, 4);
    case 11: HALVES(STEP) break;
#undef STEP
#define STEP(by) if (t >= by && t < 2 * by) atomicAdd(s + t - by, s[t]);
    case 12: s[t] += s[t + 32]; HALVES(STEP) break;
#undef STEP
    case 13: for (int by = 32; by; by >>= 1) s[t] += s[t + by]; break;
    case 14: for (; n > 0; n /= 2) if (t < n) s[t] += s[t + n]; break;
    case 15: while (t < n) s[t] += s[t + n], n /= 2; break;
    case 16: unrolled<32>(s, t); break;
    case 17: restricted(s, t); break;
    case 18: through_pointer(s, t); break;
    case 19: in_another_file(s, t); break;
    }
}
const int SPELLINGS = 20;
