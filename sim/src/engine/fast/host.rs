//! What the engine's own Rust code asks of the processor. Every x86-64 has these instructions, but
//! the compiler does not find such uses of them by itself.

/// Eight lanes of one column, or eight columns of one lane.
pub type Row = [u16; 8];

#[cfg(not(target_arch = "x86_64"))]
pub use plain::*;
#[cfg(target_arch = "x86_64")]
pub use sse2::*;

#[cfg(any(test, not(target_arch = "x86_64")))]
mod plain {
    use std::array::from_fn;

    use super::Row;

    /// One bit for each lane of a mask.
    pub fn lanes(mask: &[u16; 16]) -> u16 {
        mask.iter().rev().fold(0, |set, lane| set << 1 | lane >> 15)
    }

    pub fn transpose(rows: [Row; 8]) -> [Row; 8] {
        from_fn(|column| from_fn(|row| rows[row][column]))
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn prefetch<T>(_: &T) {}

    #[cfg(not(target_arch = "x86_64"))]
    pub fn prefetch_to_write<T>(_: &T) {}
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "intrinsics are unsafe to call, even those that every x86-64 has")]
mod sse2 {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::array::from_fn;
    use std::mem::transmute;

    use super::Row;

    #[inline(always)]
    pub fn lanes(mask: &[u16; 16]) -> u16 {
        // SAFETY: both types are plain bits, and SSE2 is part of x86-64.
        unsafe {
            let [low, high] = transmute::<[u16; 16], [__m128i; 2]>(*mask);
            _mm_movemask_epi8(_mm_packs_epi16(low, high)) as u16
        }
    }

    #[inline(always)]
    pub fn transpose(rows: [Row; 8]) -> [Row; 8] {
        // SAFETY: as above.
        unsafe {
            let riffle = |rows: [__m128i; 8]| {
                from_fn(|at| match (at % 2, rows[at / 2], rows[at / 2 + 4]) {
                    (0, a, b) => _mm_unpacklo_epi16(a, b),
                    (_, a, b) => _mm_unpackhi_epi16(a, b),
                })
            };
            let rows = transmute::<[Row; 8], [__m128i; 8]>(rows);
            transmute::<[__m128i; 8], [Row; 8]>(riffle(riffle(riffle(rows))))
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
    use std::array::from_fn;

    use super::*;

    #[test]
    fn every_host_gets_the_same() {
        let rows: [Row; 8] = from_fn(|row| from_fn(|column| (row * 8 + column) as u16));
        assert_eq!(transpose(rows), plain::transpose(rows));
        for set in (0..16).map(|lane| 1u16 << lane).chain([0, 0xa5c3, !0]) {
            let mask = from_fn(|lane| (set >> lane & 1).wrapping_neg());
            assert_eq!([lanes(&mask), plain::lanes(&mask)], [set; 2]);
        }
    }
}
