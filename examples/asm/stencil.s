// One step of heat diffusion on a grid whose rows have `width` floats: each point becomes the mean of
// itself and its four neighbours. `from` has one more row above and one more below than `to`, and
// each row's end meets the next one's start. With six accesses for five sums, memory sets the pace.
//
//   tesla run examples/asm/stencil.s --gpu mini --grid 2 --block 64 \
//       --arg from=f32x192:range --arg to=f32x128 --arg width=u32:32

.kernel stencil
.param from
.param to
.param width

    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    shl r0, r0, 2
    mov r1, width
    iadd r2, r0, from               // The point above,
    imad24 r3, r1, 4, r2            // this one,
    imad24 r1, r1, 8, r2            // and the one below.
    ld.global r2, [r2]
    ld.global r1, [r1]
    ld.global r4, [r3 - 4]          // G80 cannot coalesce these two, which are not aligned.
    ld.global r5, [r3 + 4]
    ld.global r3, [r3]
    fadd r1, r1, r2
    fadd r4, r4, r5
    fadd r1, r1, r4
    fadd r1, r1, r3
    fmul r1, r1, 0.2
    iadd r0, r0, to
    st.global [r0], r1
    exit
