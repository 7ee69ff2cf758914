// An if statement. The threads below `limit` add 100 to their number, and the others double it.
// This is `out[i] = i < limit ? i + 100 : 2 * i`.

.kernel branch
.param out
.param limit

    s2r r0, tid.x               // r0 = the thread's number, i.
    isetp.lt.u p0, r0, limit    // p0 = i < limit.
    @p0 bra below               // The threads in which p0 holds take the branch.
    shl r1, r0, 1
    bra store
below:
    iadd r1, r0, 100
store:
    shl r2, r0, 2
    iadd r2, r2, out            // r2 = the address of out[i].
    st.global [r2], r1
    exit
