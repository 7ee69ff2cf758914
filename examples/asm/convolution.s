// A layer of a convolutional network. x has 32 rows of 32 floats. Each warp has a filter of 16 weights
// in w. Each of its threads slides that down the first `rows` rows of one column, and writes the
// greatest response to y. The kernel is written for Fermi: it has fused multiply-adds, and leaves it
// to the L1 cache to share x between warps. A block has 128 threads.
//
//   tesla run examples/asm/convolution.s --gpu mini-fermi --grid 1 --block 128 \
//       --arg x=f32x1024:range --arg w=f32x64:list=0.0625 --arg y=f32x128 --arg rows=u32:16

.kernel convolution
.param x
.param w
.param y
.param rows

    s2r r0, ctaid.x
    s2r r1, tid.x
    s2r r2, laneid
    imad r0, r0, 128, r1            // r0 = this thread's number
    shl r1, r1, 4
    iadd r1, r1, x
    ld.global.ca r4, [r1]           // Touching all of x at once makes its misses overlap.
    ld.global.ca r5, [r1 + 2048]
    shr r1, r0, 5
    shl r1, r1, 6
    iadd r1, r1, w
    ld.global.ca.128 r8, [r1]       // r8 to r23 = the weights
    ld.global.ca.128 r12, [r1 + 16]
    ld.global.ca.128 r16, [r1 + 32]
    ld.global.ca.128 r20, [r1 + 48]
    shl r1, r2, 2
    iadd r1, r1, x                  // r1 walks down the column.
    mov r2, rows
    mov r3, 0.0                     // r3 = the greatest response
    mov r24, 0.0                    // r24 to r38 = the sums that are under way
    mov r25, 0.0
    mov r26, 0.0
    mov r27, 0.0
    mov r28, 0.0
    mov r29, 0.0
    mov r30, 0.0
    mov r31, 0.0
    mov r32, 0.0
    mov r33, 0.0
    mov r34, 0.0
    mov r35, 0.0
    mov r36, 0.0
    mov r37, 0.0
    mov r38, 0.0

next_row:
    ld.global.ca r4, [r1]
    iadd r1, r1, 128
    iadd r2, r2, -1
    isetp.gt.s p0, r2, 0
    ffma r5, r4, r8, r24            // The oldest sum is complete, and the others move up.
    ffma r24, r4, r9, r25
    ffma r25, r4, r10, r26
    ffma r26, r4, r11, r27
    ffma r27, r4, r12, r28
    ffma r28, r4, r13, r29
    ffma r29, r4, r14, r30
    ffma r30, r4, r15, r31
    ffma r31, r4, r16, r32
    ffma r32, r4, r17, r33
    ffma r33, r4, r18, r34
    ffma r34, r4, r19, r35
    ffma r35, r4, r20, r36
    ffma r36, r4, r21, r37
    ffma r37, r4, r22, r38
    fmul r38, r4, r23
    fmax r3, r3, r5
    @p0 bra next_row

    shl r0, r0, 2
    iadd r0, r0, y
    st.global [r0], r3
    exit
