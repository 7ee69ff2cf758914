// Multiply-adds and multiplies in turn, neither of which needs the other.

.kernel dual_issue

    mov r0, 0
    movi r1, 1.0
    movi r2, 1.0
    movi r3, 0.5
again:
    fmad r1, r1, r3, r3
    fmul r2, r2, r3
    fmad r1, r1, r3, r3
    fmul r2, r2, r3
    fmad r1, r1, r3, r3
    fmul r2, r2, r3
    fmad r1, r1, r3, r3
    fmul r2, r2, r3
    iadd r0, r0, 1
    isetp.lt.u p0, r0, 8
    @p0 bra again
    exit
