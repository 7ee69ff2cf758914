/* Atomics. Each becomes PTX's `atom`, which the compiler refuses on a GPU that lacks it. */
#pragma once

/* Templates, so that a program's own version, written for GPUs without one, wins and does not clash. */
#define __TESLA_ATOMIC(name, type, as, builtin)                              \
    template <int = 0> __TESLA_DEVICE type name(type *__p, type __value) {   \
        return __builtin_bit_cast(type, builtin((as *)__p, __builtin_bit_cast(as, __value))); \
    }
#define __TESLA_INTEGER_ATOMICS(name, operation, sign)                              \
    __TESLA_ATOMIC(name, int, int, __nvvm_atom_##operation##_gen_i)                 \
    __TESLA_ATOMIC(name, long long, long long, __nvvm_atom_##operation##_gen_ll)    \
    __TESLA_ATOMIC(name, unsigned, __TESLA_SIGN_##sign int, __nvvm_atom_##operation##_gen_##sign##i) \
    __TESLA_ATOMIC(name, unsigned long long, __TESLA_SIGN_##sign long long, __nvvm_atom_##operation##_gen_##sign##ll)
#define __TESLA_SIGN_ signed
#define __TESLA_SIGN_u unsigned

__TESLA_INTEGER_ATOMICS(atomicAdd, add, )
__TESLA_INTEGER_ATOMICS(atomicSub, sub, )
__TESLA_INTEGER_ATOMICS(atomicExch, xchg, )
__TESLA_INTEGER_ATOMICS(atomicAnd, and, )
__TESLA_INTEGER_ATOMICS(atomicOr, or, )
__TESLA_INTEGER_ATOMICS(atomicXor, xor, )
__TESLA_INTEGER_ATOMICS(atomicMin, min, u)
__TESLA_INTEGER_ATOMICS(atomicMax, max, u)
__TESLA_ATOMIC(atomicInc, unsigned, unsigned, __nvvm_atom_inc_gen_ui)
__TESLA_ATOMIC(atomicDec, unsigned, unsigned, __nvvm_atom_dec_gen_ui)
__TESLA_ATOMIC(atomicExch, float, int, __nvvm_atom_xchg_gen_i)
__TESLA_ATOMIC(atomicAdd, float, float, __nvvm_atom_add_gen_f)

/* clang has this one as a built-in for later targets only. */
template <int = 0> __TESLA_DEVICE double atomicAdd(double *__p, double __value) {
    double __old;
    asm volatile("atom.add.f64 %0, [%1], %2;" : "=d"(__old) : "l"(__p), "d"(__value) : "memory");
    return __old;
}

#define __TESLA_COMPARE_AND_SWAP(type, as, builtin)                                            \
    template <int = 0> __TESLA_DEVICE type atomicCAS(type *__p, type __expected, type __value) { \
        return builtin((as *)__p, __expected, __value);                                        \
    }
__TESLA_COMPARE_AND_SWAP(int, int, __nvvm_atom_cas_gen_i)
__TESLA_COMPARE_AND_SWAP(unsigned, int, __nvvm_atom_cas_gen_i)
__TESLA_COMPARE_AND_SWAP(unsigned long long, long long, __nvvm_atom_cas_gen_ll)

/* This one swaps the whole word, until only its own half can have got in the way. */
template <int = 0> __TESLA_DEVICE unsigned short atomicCAS(unsigned short *__p, unsigned short __expected, unsigned short __value) {
    const unsigned __offset = (size_t)__p & 2, __shift = 8 * __offset;
    unsigned *__word = (unsigned *)((char *)__p - __offset), __old = *(volatile unsigned *)__word;
    for (unsigned __assumed = ~__old; __old != __assumed && (unsigned short)(__old >> __shift) == __expected;) {
        __assumed = __old;
        __old = atomicCAS(__word, __old, __old ^ (unsigned)(__expected ^ __value) << __shift);
    }
    return __old >> __shift;
}

/* An atomic is indivisible for the whole GPU, whatever scope it names. */
#define __TESLA_SCOPE(name, scope) \
    template <class _Tp, class... _Values> __TESLA_DEVICE _Tp name##scope(_Tp *__p, _Values... __v) { return name(__p, __v...); }
#define __TESLA_SCOPES(name) __TESLA_SCOPE(name, _block) __TESLA_SCOPE(name, _system)
__TESLA_SCOPES(atomicAdd) __TESLA_SCOPES(atomicSub) __TESLA_SCOPES(atomicExch) __TESLA_SCOPES(atomicCAS)
__TESLA_SCOPES(atomicMin) __TESLA_SCOPES(atomicMax) __TESLA_SCOPES(atomicInc) __TESLA_SCOPES(atomicDec)
__TESLA_SCOPES(atomicAnd) __TESLA_SCOPES(atomicOr) __TESLA_SCOPES(atomicXor)

#undef __TESLA_SCOPES
#undef __TESLA_SCOPE
#undef __TESLA_COMPARE_AND_SWAP
#undef __TESLA_SIGN_u
#undef __TESLA_SIGN_
#undef __TESLA_INTEGER_ATOMICS
#undef __TESLA_ATOMIC
