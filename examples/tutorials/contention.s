// Each warp stores 128 bytes, `stride` bytes on from the last warp's. Memory goes round the partitions
// in pieces of 256 bytes, so with six partitions a stride of 1536 sends every store to the same one.

.kernel contention
.param out
.param stride

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    shr.u r1, r0, 5             // The warp's number in the grid.
    and r2, r0, 31
    shl r2, r2, 2
    imad24 r1, r1, stride, r2
    iadd r1, r1, out
    st.global [r1], r0
    exit
