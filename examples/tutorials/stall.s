// One warp, and a multiply that needs the add before it.

.kernel stall

    s2r r0, tid.x
    i2f.u r0, r0
    fadd r1, r0, 1.0
    fadd r2, r0, 2.0            // Does not need r1, so it issues as soon as it is fetched.
    fmul r3, r1, r1             // Needs r1, and waits on the scoreboard.
    exit
