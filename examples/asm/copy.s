// Copies `bytes` from `from` to `to`, as fast as memory allows. Each thread moves 8 bytes at a time,
// `stride` apart, so `stride` is 8 times the threads of the grid and divides `bytes`.
//
//   tesla run examples/asm/copy.s --grid 48 --block 256 --arg from=u32x491520:range \
//       --arg to=u32x491520 --arg bytes=u32:1966080 --arg stride=u32:98304

.kernel copy
.param from
.param to
.param bytes
.param stride

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    shl r0, r0, 3               // The byte offset of this thread's next item.
next:
    iadd r1, r0, from
    ld.global.64 r2, [r1]       // A half-warp reads 128 bytes in one transaction.
    iadd r1, r0, to
    iadd r0, r0, stride
    isetp.lt.u p0, r0, bytes
    st.global.64 [r1], r2
    @p0 bra next
    exit
