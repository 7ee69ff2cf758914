// The pull of the first n bodies on every body, by Newton's law. A body is four floats: x, y, z and
// its mass. A block copies those n to shared memory first, so n is at most its size, and at most 128.
//
//   tesla run examples/asm/n_body.s --gpu mini --grid 2 --block 32 \
//       --arg bodies=f32x256:random=1,0.1,1 --arg pulls=f32x256 --arg n=u32:8

.kernel n_body
.param bodies
.param pulls
.param n

.equ BODY, 16                       // Bytes.
.equ SOFTENING, 0.0625              // Added to each squared distance, so that none is zero.
.shared 128 * BODY

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    imul24 r0, r0, BODY             // r0 = this thread's offset in both arrays
    isetp.lt.u p0, r2, n
    imul24 r2, r2, BODY
    iadd r1, r2, bodies
    @p0 ld.global.128 r4, [r1]
    @p0 st.shared.128 [r2], r4
    iadd r1, r0, bodies
    ld.global.128 r4, [r1]          // r4 to r6 = where this thread's body is
    mov r12, 0.0                    // r12 to r14 = the pull on it
    mov r13, 0.0
    mov r14, 0.0
    mov r15, 0.0
    mov r7, SOFTENING
    mov r1, n
    imul24 r1, r1, BODY
    bar

next_body:
    iadd r1, r1, -BODY
    ld.shared.128 r8, [r1]          // All threads read the same body: a broadcast.
    fadd r8, r8, -r4
    fadd r9, r9, -r5
    fadd r10, r10, -r6
    fmad r2, r8, r8, r7
    fmad r2, r9, r9, r2
    fmad r2, r10, r10, r2
    rsqrt r2, r2
    fmul r11, r11, r2
    fmul r2, r2, r2
    fmul r2, r2, r11                // r2 = mass / distance^3
    fmad r12, r8, r2, r12
    fmad r13, r9, r2, r13
    fmad r14, r10, r2, r14
    isetp.gt.s p0, r1, 0
    @p0 bra next_body

    iadd r0, r0, pulls
    st.global.128 [r0], r12
    exit
