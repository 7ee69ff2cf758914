// sums[block] = the sum of the block's part of the n integers in x. The block's size is a power of
// two. At each step the lower half of the working threads adds in the upper half's sums, with a
// barrier between steps. Whole warps drop out first, so few warps are ever partly idle.
//
//   tesla run examples/asm/reduction.s --gpu mini --grid 4 --block 256 \
//       --arg x=u32x1000:range --arg sums=u32x4 --arg n=u32:1000

.kernel reduction
.param x
.param sums
.param n
.shared 4 * 512                 // A word for each thread of the largest block.

    s2r r0, tid.x
    s2r r1, ntid.x
    s2r r2, ctaid.x
    imad24 r3, r2, r1, r0
    isetp.lt.u p0, r3, n
    shl r3, r3, 2
    iadd r3, r3, x
    mov r4, 0                   // r4 = this thread's sum; 0 past the end of x.
    @p0 ld.global r4, [r3]
    shl r0, r0, 2               // r0 = its place in shared memory
    shl r1, r1, 2               // r1 = the bytes of sums that are left
    st.shared [r0], r4

halve:
    bar                         // Every sum of the last step is in place.
    shr r1, r1, 1
    isetp.lt.u p0, r1, 4
    @p0 bra done
    isetp.lt.u p0, r0, r1       // So short a body is cheaper guarded than branched around.
    @p0 iadd r3, r0, r1
    @p0 ld.shared r3, [r3]
    @p0 iadd r4, r4, r3
    @p0 st.shared [r0], r4
    bra halve

done:
    isetp.ne p0, r0, 0
    @p0 exit                    // Thread 0 holds the total.
    shl r2, r2, 2
    iadd r2, r2, sums
    st.global [r2], r4
    exit
