//! What the engine's own Rust code asks of the processor, and the compiler does not find by itself.

#[cfg(target_arch = "aarch64")]
pub use neon::{lanes, mask};
#[cfg(not(target_arch = "x86_64"))]
pub use plain::*;
#[cfg(target_arch = "x86_64")]
pub use sse2::*;

#[cfg(any(test, not(target_arch = "x86_64")))]
mod plain {
    /// One bit for each lane of a mask.
    #[cfg(any(test, not(target_arch = "aarch64")))]
    pub fn lanes(mask: &[u16; 16]) -> u16 {
        mask.iter().rev().fold(0, |set, lane| set << 1 | lane >> 15)
    }

    /// The mask that is set in these lanes.
    #[cfg(any(test, not(target_arch = "aarch64")))]
    pub fn mask(lanes: u16) -> [u16; 16] {
        std::array::from_fn(|lane| (lanes >> lane & 1).wrapping_neg())
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn widely<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn prefetch<T>(_: &T) {}

    #[cfg(not(target_arch = "x86_64"))]
    pub fn prefetch_to_write<T>(_: &T) {}
}

#[cfg(target_arch = "aarch64")]
#[expect(unsafe_code, reason = "intrinsics are unsafe to call, even those that every AArch64 has")]
mod neon {
    use std::arch::aarch64::*;
    use std::array::from_fn;
    use std::mem::transmute;

    #[inline(always)]
    pub fn lanes(mask: &[u16; 16]) -> u16 {
        // SAFETY: both types are plain bits, and NEON is part of AArch64.
        unsafe {
            let [low, high] = transmute::<[u16; 16], [int16x8_t; 2]>(*mask);
            let bits = transmute::<[u16; 16], [uint16x8_t; 2]>(from_fn(|lane| 1 << lane));
            let low = vandq_u16(vcltzq_s16(low), bits[0]);
            vaddvq_u16(vorrq_u16(low, vandq_u16(vcltzq_s16(high), bits[1])))
        }
    }

    #[inline(always)]
    pub fn mask(lanes: u16) -> [u16; 16] {
        // SAFETY: as above.
        unsafe {
            let [low, high] = transmute::<[u16; 16], [uint16x8_t; 2]>(from_fn(|lane| 1 << lane));
            let test = |bits| vtstq_u16(vdupq_n_u16(lanes), bits);
            transmute::<[uint16x8_t; 2], [u16; 16]>([test(low), test(high)])
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "intrinsics are unsafe to call, even those that every x86-64 has")]
mod sse2 {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::array::from_fn;
    use std::mem::transmute;

    #[inline(always)]
    pub fn lanes(mask: &[u16; 16]) -> u16 {
        // SAFETY: both types are plain bits, and SSE2 is part of x86-64.
        unsafe {
            let [low, high] = transmute::<[u16; 16], [__m128i; 2]>(*mask);
            _mm_movemask_epi8(_mm_packs_epi16(low, high)) as u16
        }
    }

    #[inline(always)]
    pub fn mask(lanes: u16) -> [u16; 16] {
        // SAFETY: as above.
        unsafe {
            let [low, high] = transmute::<[u16; 16], [__m128i; 2]>(from_fn(|lane| 1 << lane));
            let test =
                |bits| _mm_cmpeq_epi16(_mm_and_si128(_mm_set1_epi16(lanes as i16), bits), bits);
            transmute::<[__m128i; 2], [u16; 16]>([test(low), test(high)])
        }
    }

    /// Does work with AVX-512 or AVX2 if the host has that. Only what is inlined into it gains.
    #[inline(always)]
    pub fn widely<T>(work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw,avx512vl")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the host has both.
            unsafe { with_avx512(work) }
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the host has AVX2.
            unsafe { with_avx2(work) }
        } else {
            work()
        }
    }

    #[inline(always)]
    pub fn prefetch<T>(place: &T) {
        // SAFETY: a prefetch changes nothing but a cache.
        unsafe {
            asm!("prefetcht0 [{}]", in(reg) place, options(nostack, preserves_flags, readonly))
        }
    }

    #[inline(always)]
    pub fn prefetch_to_write<T>(place: &T) {
        // SAFETY: as above. A 64-bit processor that lacks this one passes over it.
        unsafe {
            asm!("prefetchw [{}]", in(reg) place, options(nostack, preserves_flags, readonly))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_host_gets_the_same() {
        for set in (0..16).map(|lane| 1u16 << lane).chain([0, 0xa5c3, !0]) {
            assert_eq!(mask(set), plain::mask(set));
            assert_eq!([lanes(&mask(set)), plain::lanes(&mask(set))], [set; 2]);
        }
    }
}
