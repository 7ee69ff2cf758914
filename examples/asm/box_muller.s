// Turns each of n pairs (u, v) of uniform numbers in (0, 1) into a normal and a log-normal one:
//
//   radius = sqrt(-2 ln u),  out = (radius * cos(2 pi v), exp(radius * sin(2 pi v)))
//
// That takes all six functions of the special function units.
//
//   tesla run examples/asm/box_muller.s --gpu mini --grid 2 --block 64 \
//       --arg pairs=f32x200:random=1,0.01,0.99 --arg out=f32x200 --arg n=u32:100

.kernel box_muller
.param pairs
.param out
.param n

// An immediate holds only a float's top 20 bits, so the assembler puts these in constant memory.
.equ TWO_PI, 6.2831853
.equ TWO_LN_2, 1.3862944
.equ LOG2_E, 1.442695

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    isetp.ge.u p0, r0, n
    @p0 exit
    shl r0, r0, 3
    iadd r1, r0, pairs
    ld.global.64 r2, [r1]       // r2 = u, r3 = v

    lg2 r1, r2
    fmul r1, -r1, TWO_LN_2
    rsqrt r1, r1                // There is no square root, but 1 / (1 / sqrt) serves.
    rcp r1, r1                  // r1 = radius

    fmul r3, r3, TWO_PI
    rrsin r3, r3                // One range reduction, on the SPs, serves both functions.
    cos r2, r3
    sin r3, r3
    fmul r2, r2, r1
    fmul r3, r3, r1

    fmul r3, r3, LOG2_E         // exp(x) = 2 ^ (x log2 e)
    rrex2 r3, r3
    ex2 r3, r3

    iadd r0, r0, out
    st.global.64 [r0], r2
    exit
