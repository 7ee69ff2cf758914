// The integer intrinsics, against loops and wide arithmetic on the host.
#include "measure.h"

typedef long long Long;
typedef unsigned long long Wide;

struct Integers {
    Wide p, q;
};

// Random bits, often with long runs of zeros or ones at either end.
static Wide awkward() {
    Wide bits = (Wide)generator() << 32 | generator();
    if (generator() % 2) bits = bits >> generator() % 64 << generator() % 64;
    if (generator() % 8 == 0) bits = 0;
    return generator() % 2 ? bits : ~bits;
}

template <class Device, class Host> static void compare(const char *name, Device device, Host host) {
    std::vector<Integers> arguments(cases);
    for (Integers &argument : arguments) argument = {awkward(), awkward()};
    std::vector<Wide> results = on_device<Wide>(arguments, device);
    int wrong = 0;
    for (int i = 0; i < cases; i++)
        if (results[i] != host(arguments[i]) && wrong++ == 0)
            fprintf(stderr, "%s at p=%llx q=%llx is %llx, not %llx\n", name, arguments[i].p, arguments[i].q,
                    results[i], host(arguments[i]));
    failures += wrong;
    printf("| `%s` | 0 | %d wrong |\n", name, wrong);
}

// Expressions of the long words p and q, the words a, b and c, and the signed words i and j.
#define FUNCTION(expression)                \
    (Integers in)->Wide {                   \
        Wide p = in.p, q = in.q;            \
        unsigned a = p, b = q, c = q >> 32; \
        int i = a, j = b;                   \
        return expression;                  \
    }
#define EQUAL(call, exact) compare(#call, [] __device__ FUNCTION(call), [] FUNCTION(exact))

static int leading_zeros(Wide bits, int width) { return bits == 0 ? width : leading_zeros(bits / 2, width - 1); }
static int ones(Wide bits) { return bits == 0 ? 0 : bits % 2 + ones(bits / 2); }
static int first_set(Wide bits) { return bits == 0 ? 0 : bits % 2 ? 1 : 1 + first_set(bits / 2); }
static Wide reversed(Wide bits, int width) {
    return width == 0 ? 0 : bits % 2 << (width - 1) | reversed(bits / 2, width - 1);
}
static Long low_24(int word) { return (word & 0x7fffff) - (word & 0x800000); }
static Wide joined(unsigned low, unsigned high) { return (Wide)high << 32 | low; }

static unsigned permuted(Wide bytes, unsigned selectors) {
    unsigned word = 0;
    for (int k = 0; k < 4; k++) word |= (bytes >> 8 * (selectors >> 4 * k & 7) & 0xff) << 8 * k;
    return word;
}

int main(int argc, char **argv) {
    start(argc, argv);
    EQUAL(__mul24(i, j), (int)(low_24(i) * low_24(j)));
    EQUAL(__umul24(a, b), (a & 0xffffff) * (b & 0xffffff));
    EQUAL(__mulhi(i, j), (Long)i * j >> 32);
    EQUAL(__umulhi(a, b), (Wide)a * b >> 32);
    EQUAL(__mul64hi(p, q), (__int128)(Long)p * (Long)q >> 64);
    EQUAL(__umul64hi(p, q), (unsigned __int128)p * q >> 64);
    EQUAL(__clz(i), leading_zeros(a, 32));
    EQUAL(__clzll(p), leading_zeros(p, 64));
    EQUAL(__ffs(i), first_set(a));
    EQUAL(__ffsll(p), first_set(p));
    EQUAL(__popc(a), ones(a));
    EQUAL(__popcll(p), ones(p));
    EQUAL(__brev(a), reversed(a, 32));
    EQUAL(__brevll(p), reversed(p, 64));
    EQUAL(__sad(i, j, c), (unsigned)(llabs((Long)i - j) + c));
    EQUAL(__usad(a, b, c), (unsigned)(llabs((Long)a - b) + c));
    EQUAL(__byte_perm(a, b, c), permuted(joined(a, b), c));
    EQUAL(__hadd(i, j), ((Long)i + j) >> 1);
    EQUAL(__rhadd(i, j), ((Long)i + j + 1) >> 1);
    EQUAL(__uhadd(a, b), ((Wide)a + b) / 2);
    EQUAL(__urhadd(a, b), ((Wide)a + b + 1) / 2);
    EQUAL(__funnelshift_l(a, b, c), joined(a, b) << c % 32 >> 32);
    EQUAL(__funnelshift_r(a, b, c), (unsigned)(joined(a, b) >> c % 32));
    EQUAL(__funnelshift_lc(a, b, c % 64), c % 64 >= 32 ? a : joined(a, b) << c % 32 >> 32);
    EQUAL(__funnelshift_rc(a, b, c % 64), c % 64 >= 32 ? b : (unsigned)(joined(a, b) >> c % 32));
    EQUAL(abs(i), (int)llabs(i));
    EQUAL(llabs(p), (Long)p < 0 ? -p : p);
    EQUAL(min(i, j), i < j ? i : j);
    EQUAL(max(i, b), a > b ? a : b);
    EQUAL(min(p, q), p < q ? p : q);
    EQUAL(max((Long)p, (Long)q), (Long)p > (Long)q ? p : q);
    return verdict();
}
