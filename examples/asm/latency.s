// Times a global load on an idle chip: `clocks`, which must start as zero, gets the shader clocks
// from the instruction before the load to the one after its first use.
//
//   tesla run examples/asm/latency.s --grid 1 --block 1 --arg clocks=u32x1

.kernel latency
.param clocks

    mov r0, clocks
    mov r3, 0
pass:                           // The first pass only fills the instruction cache.
    s2r r1, clock
    ld.global r2, [r0]
    iadd r0, r0, r2             // This waits for the load.
    s2r r2, clock
    iadd r2, r2, -r1
    iadd r3, r3, 1
    isetp.lt.u p0, r3, 2
    @p0 bra pass
    st.global [r0], r2
    exit
