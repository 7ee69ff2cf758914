//! The filter's numbers: how a channel becomes one, and how two are blended.

use tesla_hdl::prelude::*;

use super::records::{Format, Storage};

/// `mantissa * 2^(exponent - 156)`, not normalised; or the bits of a channel that is not real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Number {
    /// In two's complement, and less than 2^30 in size.
    pub mantissa: Word,
    /// Biased as a float's.
    pub exponent: Bits<8>,
    /// It is infinite instead. With both, it is NaN.
    pub plus_infinity: bool,
    /// See `plus_infinity`.
    pub minus_infinity: bool,
}

/// Makes a number of a channel. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Decode {
    /// The channel, in the low bits.
    pub texel: Signal<In, Word>,
    /// How to read it.
    pub format: Signal<In, Format>,
    /// Its value.
    pub number: Signal<Out, Number>,

    /// An integer of 8 or 16 bits, extended to 16 and then to 32.
    integer: Signal<Local, Word>,
    negative: Signal<Local, bool>,
    /// A float's exponent is all ones; its fraction is not zero.
    special: Signal<Local, bool>,
    fraction: Signal<Local, bool>,
    magnitude: Signal<Local, Word>,
}

impl Logic for Decode {
    #[hdl_gen]
    fn update(&mut self) {
        self.integer.next = self.texel.val() & 0xffff;
        self.negative.next = self.texel.val().get_bit(15);
        match self.format.val().storage {
            Storage::Byte => {
                self.integer.next = self.texel.val() & 0xff;
                if self.format.val().signed && self.texel.val().get_bit(7) {
                    self.integer.next = self.texel.val() | 0xffff_ff00_u64;
                }
            }
            Storage::Word => {
                self.integer.next = self.texel.val();
                self.negative.next = self.texel.val().get_bit(31);
            }
            _ => {
                if self.format.val().signed && self.negative.val() {
                    self.integer.next = self.texel.val() | 0xffff_0000_u64;
                }
            }
        }

        self.special.next = self.texel.val().get_bits::<8>(23).all();
        self.fraction.next = self.texel.val().get_bits::<23>(0).any();
        self.number.next.exponent = self.texel.val().get_bits::<8>(23);
        self.magnitude.next = 0.into();
        if self.format.val().storage == Storage::Half {
            self.special.next = self.texel.val().get_bits::<5>(10).all();
            self.fraction.next = self.texel.val().get_bits::<10>(0).any();
            self.number.next.exponent = 113.into();
            self.magnitude.next = (self.texel.val() & 0x3ff) << 19;
            if self.texel.val().get_bits::<5>(10).any() {
                self.number.next.exponent =
                    bit_cast::<8, 5>(self.texel.val().get_bits::<5>(10)) + 112;
                self.magnitude.next = self.magnitude.val() | 0x2000_0000;
            }
        } else if self.number.val().exponent.any() {
            self.magnitude.next = ((self.texel.val() & 0x7f_ffff) << 6) | 0x2000_0000;
        }
        self.number.next.mantissa = self.magnitude.val();
        if self.negative.val() {
            self.number.next.mantissa = !self.magnitude.val() + 1;
        }

        if self.format.val().storage == Storage::Byte || self.format.val().storage == Storage::Short
        {
            self.special.next = false;
            self.number.next.exponent = bits::<8>(126) + self.format.val().signed;
            self.number.next.mantissa = self.integer.val() << 14;
            if self.format.val().storage == Storage::Byte {
                self.number.next.mantissa = self.integer.val() << 22;
            }
            // The most negative integer is -1 too, like the next one.
            if self.number.val().mantissa == 0xe000_0000_u64 {
                self.number.next.mantissa = 0xe000_4000_u64.into();
                if self.format.val().storage == Storage::Byte {
                    self.number.next.mantissa = 0xe040_0000_u64.into();
                }
            }
        }
        if !self.format.val().real {
            self.number.next.mantissa = self.integer.val();
        }
        self.number.next.plus_infinity =
            self.special.val() && (self.fraction.val() || !self.negative.val());
        self.number.next.minus_infinity =
            self.special.val() && (self.fraction.val() || self.negative.val());
    }
}

/// Linear interpolation. With weight 0 it passes `near` on untouched. Combinational.
#[derive(LogicBlock, Part)]
pub struct Blend {
    /// The number at weight 0.
    pub near: Signal<In, Number>,
    /// The number at weight 256.
    pub far: Signal<In, Number>,
    /// The far one's share, in 256ths.
    pub weight: Signal<In, Bits<8>>,
    /// The number between them.
    pub blend: Signal<Out, Number>,

    far_is_greater: Signal<Local, bool>,
    exponent: Signal<Local, Bits<8>>,
    /// The number with the lesser exponent.
    lesser: Signal<Local, Number>,
    aligned: Signal<Local, Word>,
    start: Signal<Local, Word>,
    difference: Signal<Local, Word>,
    share: Multiplier<32, 8, 40>,
    moved: Signal<Local, Word>,
}

impl Logic for Blend {
    #[hdl_gen]
    fn update(&mut self) {
        self.far_is_greater.next = self.far.val().exponent > self.near.val().exponent;
        self.exponent.next = self.near.val().exponent;
        self.lesser.next = self.far.val();
        if self.far_is_greater.val() {
            self.exponent.next = self.far.val().exponent;
            self.lesser.next = self.near.val();
        }
        // An arithmetic shift: the ones of a negative number's inverse come in as zeros.
        self.aligned.next = self.lesser.val().mantissa;
        if self.lesser.val().mantissa.get_bit(31) {
            self.aligned.next = !self.aligned.val();
        }
        self.aligned.next =
            self.aligned.val() >> (self.exponent.val() - self.lesser.val().exponent);
        if self.lesser.val().mantissa.get_bit(31) {
            self.aligned.next = !self.aligned.val();
        }
        self.start.next = self.near.val().mantissa;
        self.difference.next = self.aligned.val();
        if self.far_is_greater.val() {
            self.start.next = self.aligned.val();
            self.difference.next = self.far.val().mantissa;
        }
        self.difference.next = self.difference.val() - self.start.val();

        // The multiplier takes the sign bit for 2^31, where it is worth -2^31.
        self.share.a.next = self.difference.val();
        self.share.b.next = self.weight.val();
        self.moved.next = self.share.product.val().get_bits::<32>(8);
        if self.difference.val().get_bit(31) {
            self.moved.next = self.moved.val() - (bit_cast::<32, 8>(self.weight.val()) << 24);
        }

        self.blend.next = self.near.val();
        if self.weight.val().any() {
            self.blend.next.mantissa = self.start.val() + self.moved.val();
            self.blend.next.exponent = self.exponent.val();
            self.blend.next.plus_infinity =
                self.near.val().plus_infinity || self.far.val().plus_infinity;
            self.blend.next.minus_infinity =
                self.near.val().minus_infinity || self.far.val().minus_infinity;
        }
    }
}
