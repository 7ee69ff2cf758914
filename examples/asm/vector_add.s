// out[i] = alpha * x[i] + beta * y[i], with one thread for each i below n.
// The coefficients come from constant memory: alpha is c1[0] and beta is c1[4].
//
//   tesla run examples/asm/vector_add.s --gpu mini --grid 8 --block 128 --const f32:2,0.5 \
//       --arg x=f32x1000:range --arg y=f32x1000:list=1 --arg out=f32x1000 --arg n=u32:1000

.kernel vector_add
.param x
.param y
.param out
.param n

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2       // i = block * block size + thread
    isetp.ge.u p0, r0, n        // A parameter is a constant operand, and costs nothing to read.
    @p0 exit                    // The last block may reach past the end.

    shl r0, r0, 2               // From here on, r0 is the byte offset of item i.
    iadd r1, r0, x
    iadd r2, r0, y
    ld.global r1, [r1]          // Thread k reads word k, so a half-warp is one transaction.
    ld.global r2, [r2]          // The warp goes on until it needs a result: both loads overlap.
    iadd r0, r0, out
    fmul r1, r1, c1[0]
    fmad r1, r2, c1[4], r1
    st.global [r0], r1
    exit
