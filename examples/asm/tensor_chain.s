// c = a * b * b * ..., with `times` products of halves on the tensor cores, as in the layers of a
// small neural network. b is 32 x 32, and is stored by columns. A block has 128 threads, and each of
// its warps takes 16 rows of a. One product's result is the next one's operand, so it stays in
// registers. a and c are stored as a warp holds them: r8 to r11 of each thread, then r12 to r15.
//
//   tesla run examples/asm/tensor_chain.s --gpu mini-turing --grid 1 --block 128 \
//       --arg a=u32x1024:list=0x3c003c00 --arg b=u32x512:list=0x2c002c00 --arg c=u32x1024 \
//       --arg times=u32:3

.kernel tensor_chain
.param a
.param b
.param c
.param times

.equ COLUMN, 80                     // 64 bytes and a gap, which spreads eight columns over all banks.
.shared 32 * COLUMN

    s2r r0, tid.x
    s2r r1, ctaid.x
    s2r r2, laneid
    shl r3, r0, 4
    iadd r3, r3, b
    ld.global.128 r4, [r3]          // Each thread copies a quarter of a column of b.
    imad r1, r1, 128, r0
    iadd r1, r1, -r2
    imad r1, r1, 2, r2
    shl r1, r1, 4                   // r1 = this thread's place in a and c
    iadd r3, r1, a
    ld.global.128 r8, [r3]          // r8 to r15 = four matrices of 16 x 8, side by side
    ld.global.128 r12, [r3 + 512]
    shr r3, r0, 2
    iadd r0, r0, r3
    shl r0, r0, 4
    st.shared.128 [r0], r4
    imad r0, r2, COLUMN, rz         // r0 = the column whose address this thread gives
    mov r2, 0                       // r2 and r3 = a sum of zeros
    mov r3, 0
    mov r4, times
    bar

next_product:
    ldmatrix.128 r24, [r0]          // Each loads eight rows of b, as four matrices of 8 x 8.
    ldmatrix.128 r28, [r0 + 16]
    ldmatrix.128 r32, [r0 + 32]
    ldmatrix.128 r36, [r0 + 48]
    iadd r4, r4, -1
    isetp.gt.s p0, r4, 0
    hmma r16, r8, r24, r2
    hmma r18, r8, r25, r2
    hmma r20, r8, r26, r2
    hmma r22, r8, r27, r2
    hmma r16, r10, r28, r16
    hmma r18, r10, r29, r18
    hmma r20, r10, r30, r20
    hmma r22, r10, r31, r22
    hmma r16, r12, r32, r16
    hmma r18, r12, r33, r18
    hmma r20, r12, r34, r20
    hmma r22, r12, r35, r22
    hmma r8, r14, r36, r16          // The last round writes over the operand.
    hmma r10, r14, r37, r18
    hmma r12, r14, r38, r20
    hmma r14, r14, r39, r22
    @p0 bra next_product

    iadd r1, r1, c
    st.global.128 [r1], r8
    st.global.128 [r1 + 512], r12
    exit
