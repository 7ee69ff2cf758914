//! Values as bits.

use rust_hdl::prelude::{Bits, Signed, Synth, signed_cast, unsigned_cast};

use super::Shape;

/// A type that a signal can carry. Derive it for structs and enums.
pub trait Wire: Synth + 'static {
    /// The layout of the bits.
    fn shape() -> Shape;

    /// Writes the value into `words`, from bit `at` up.
    fn store(self, words: &mut [u64], at: usize);

    /// Reads a value from bit `at` up. A code that names no variant of an enum reads as the default.
    fn load(words: &[u64], at: usize) -> Self;

    /// The value alone, as words.
    fn to_words(self) -> Vec<u64> {
        let mut words = vec![0; Self::BITS.div_ceil(64)];
        self.store(&mut words, 0);
        words
    }
}

/// Reads up to 64 bits, from bit `at` up. Bits past the end of `words` are zero.
#[inline]
pub fn load_bits(words: &[u64], at: usize, width: usize) -> u64 {
    let word = |i: usize| u128::from(words.get(at / 64 + i).copied().unwrap_or(0));
    (((word(1) << 64 | word(0)) >> (at % 64)) & ((1 << width) - 1)) as u64
}

/// Replaces up to 64 bits, from bit `at` up.
#[inline]
pub fn store_bits(words: &mut [u64], at: usize, width: usize, value: u64) {
    let mask = ((1u128 << width) - 1) << (at % 64);
    let bits = (u128::from(value) << (at % 64)) & mask;
    for (word, shift) in words[at / 64..].iter_mut().zip([0, 64]) {
        *word = *word & !((mask >> shift) as u64) | (bits >> shift) as u64;
    }
}

impl Wire for bool {
    fn shape() -> Shape {
        Shape::Bits(1)
    }
    fn store(self, words: &mut [u64], at: usize) {
        store_bits(words, at, 1, self.into());
    }
    fn load(words: &[u64], at: usize) -> Self {
        load_bits(words, at, 1) == 1
    }
}

impl<const N: usize> Wire for Bits<N> {
    fn shape() -> Shape {
        Shape::Bits(N)
    }
    fn store(self, words: &mut [u64], at: usize) {
        if N <= 64 {
            store_bits(words, at, N, self.to_u64());
        } else {
            (0..N).for_each(|i| self.get_bit(i).store(words, at + i));
        }
    }
    fn load(words: &[u64], at: usize) -> Self {
        if N <= 64 {
            load_bits(words, at, N).into()
        } else {
            (0..N).fold(Self::default(), |value, i| value.replace_bit(i, bool::load(words, at + i)))
        }
    }
}

impl<const N: usize> Wire for Signed<N> {
    fn shape() -> Shape {
        Shape::Signed(N)
    }
    fn store(self, words: &mut [u64], at: usize) {
        unsigned_cast(self).store(words, at);
    }
    fn load(words: &[u64], at: usize) -> Self {
        signed_cast(Bits::load(words, at))
    }
}

/// The body of an `impl Synth` for a [`Wire`] of the given width.
#[doc(hidden)]
#[macro_export]
macro_rules! synth_from_wire {
    ($width:expr) => {
        const BITS: usize = $width;
        fn descriptor() -> $crate::reflect::synth::TypeDescriptor {
            $crate::reflect::synth::descriptor::<Self>()
        }
        fn vcd(self) -> $crate::reflect::synth::VCDValue {
            $crate::reflect::synth::vcd(&$crate::reflect::Wire::to_words(self), Self::BITS)
        }
        fn verilog(self) -> $crate::reflect::synth::VerilogLiteral {
            $crate::reflect::synth::literal(&$crate::reflect::Wire::to_words(self), Self::BITS)
        }
    };
}

/// rust-hdl's own writers see a [`Wire`] as a plain vector of bits.
#[doc(hidden)]
pub mod synth {
    use rust_hdl::prelude::{Bits, TypeKind};
    pub use rust_hdl::prelude::{TypeDescriptor, VCDValue, VerilogLiteral};

    use super::{Wire, load_bits};

    /// rust-hdl makes literals only from `Bits<N>`, so one width has to hold every payload.
    const WIDEST_LITERAL: usize = 2048;

    pub fn descriptor<T: Wire>() -> TypeDescriptor {
        TypeDescriptor { name: std::any::type_name::<T>().into(), kind: TypeKind::Bits(T::BITS) }
    }

    pub fn vcd(words: &[u64], width: usize) -> VCDValue {
        VCDValue::Vector((0..width).rev().map(|i| (load_bits(words, i, 1) == 1).into()).collect())
    }

    pub fn literal(words: &[u64], width: usize) -> VerilogLiteral {
        assert!(width <= WIDEST_LITERAL, "a literal has at most {WIDEST_LITERAL} bits");
        Bits::<WIDEST_LITERAL>::load(words, 0).into()
    }
}
