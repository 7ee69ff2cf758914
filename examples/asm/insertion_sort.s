// Each thread sorts a list of n keys, for n from 1 to 8, by insertion in shared memory. How far a key
// sinks depends on the data, so warps diverge. Key j of thread t is word j * (all threads) + t, which
// keeps the accesses to global memory coalesced. A block has at most 128 threads.
//
//   tesla run examples/asm/insertion_sort.s --gpu mini --grid 2 --block 32 \
//       --arg keys=u32x320:random=1 --arg sorted=u32x320 --arg n=u32:5

.kernel insertion_sort
.param keys
.param sorted
.param n

.equ ROW, 4 * 128                   // Bytes between two keys of a list in shared memory.
.shared 8 * ROW

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    s2r r3, nctaid.x
    imad24 r0, r0, r1, r2
    shl r0, r0, 2                   // r0 = the list's offset in global memory,
    imul24 r1, r1, r3
    shl r1, r1, 2                   // and r1 the bytes between two of its keys there
    shl r2, r2, 2                   // r2 = its start in shared memory,
    mov r3, n
    imad24 r3, r3, ROW, r2          // r3 = its end,
    mov r4, r2                      // r4 = the end of its sorted part
    iadd r5, r0, keys

next_key:
    ld.global r6, [r5]
    mov r7, r4                      // r7 = the gap, which sinks to where the key belongs
sink:
    isetp.eq.u p0, r7, r2
    @p0 bra place
    ld.shared r8, [r7 - ROW]
    isetp.le.u p0, r8, r6
    @p0 bra place
    st.shared [r7], r8
    iadd r7, r7, -ROW
    bra sink
place:
    st.shared [r7], r6
    iadd r5, r5, r1
    iadd r4, r4, ROW
    isetp.lt.u p0, r4, r3
    @p0 bra next_key

    iadd r0, r0, sorted
copy_out:
    ld.shared r6, [r2]
    st.global [r0], r6
    iadd r0, r0, r1
    iadd r2, r2, ROW
    isetp.lt.u p0, r2, r3
    @p0 bra copy_out
    exit
