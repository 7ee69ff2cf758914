// c = a * b, where a has m rows and k columns, and b has k rows and n columns, all stored by rows.
// A block of 16 x 16 threads computes a tile of c. It walks along k, copying one tile of a and one
// of b to shared memory at each step, so that each word from DRAM serves 16 threads.
//
//   tesla run examples/asm/matrix_multiply.s --gpu mini --grid 2,2 --block 16,16 \
//       --arg a=f32x600:range --arg b=f32x600:list=1 --arg c=f32x400 \
//       --arg m=u32:20 --arg n=u32:20 --arg k=u32:30

.kernel matrix_multiply
.param a
.param b
.param c
.param m
.param n
.param k

.equ TILE, 16
.equ ROW, 4 * TILE                  // Bytes in a row of a tile.
.equ TILE_A, 0
.equ TILE_B, TILE * ROW
.shared 2 * TILE * ROW

    s2r r0, tid.x
    s2r r1, tid.y
    s2r r2, ctaid.x
    s2r r3, ctaid.y
    imad24 r2, r2, TILE, r0         // r2 = this thread's column of c
    imad24 r3, r3, TILE, r1         // r3 = its row
    isetp.lt.u p0, r2, n            // Threads outside c stay, to help with the copying.
    isetp.lt.u p1, r3, m
    mov r4, 0.0                     // r4 = the sum
    mov r5, 0                       // r5 = where the tiles start along k
    imul24 r6, r1, ROW
    imad24 r6, r0, 4, r6            // r6 = this thread's place in a tile

next_tiles:
    iadd r7, r5, r0                 // Fetch a[row][r5 + x], or 0 from outside a.
    isetp.lt.u.and p2, r7, k, p1
    imad24 r7, r3, k, r7
    shl r7, r7, 2
    iadd r7, r7, a
    @p2 ld.global r7, [r7]
    iadd r8, r5, r1                 // Fetch b[r5 + y][column], or 0 from outside b.
    isetp.lt.u.and p3, r8, k, p0
    imad24 r8, r8, n, r2
    shl r8, r8, 2
    iadd r8, r8, b
    @p3 ld.global r8, [r8]
    sel r7, r7, 0, p2
    sel r8, r8, 0, p3
    st.shared [r6 + TILE_A], r7
    st.shared [r6 + TILE_B], r8
    bar                             // Both tiles are whole.

    imul24 r7, r1, ROW              // r7 walks along a row of a's tile,
    shl r8, r0, 2                   // and r8 down a column of b's.
next_pair:
    ld.shared r9, [r7 + TILE_A]     // A half-warp reads one word: a broadcast.
    ld.shared r10, [r8 + TILE_B]    // It reads 16 words in a row: one from each bank.
    ld.shared r11, [r7 + TILE_A + 4]
    ld.shared r12, [r8 + TILE_B + ROW]
    iadd r7, r7, 8
    iadd r8, r8, 2 * ROW
    isetp.lt.u p2, r8, TILE * ROW
    fmad r4, r9, r10, r4
    fmad r4, r11, r12, r4
    @p2 bra next_pair
    bar                             // Nobody needs these tiles any more.

    iadd r5, r5, TILE
    isetp.lt.u p2, r5, k
    @p2 bra next_tiles

    @!p0 exit
    @!p1 exit
    imad24 r2, r3, n, r2
    shl r2, r2, 2
    iadd r2, r2, c
    st.global [r2], r4
    exit
