//! All of a floating-point multiplication but the multiplier.

use tesla_hdl::prelude::*;

use super::{Class, Raw, Unpack};

/// The product of two floats, not rounded, given that of their significands. Combinational.
///
/// The multiplier stands outside, so that integers can share it.
#[derive(LogicBlock, Part)]
pub struct Product {
    /// One float.
    pub a: Signal<In, Word>,
    /// The other.
    pub b: Signal<In, Word>,
    /// The product of their 24-bit significands, each with its leading one.
    pub significands: Signal<In, Bits<48>>,
    /// `a * b`: normal with a sticky lowest bit, or zero with exponent 0.
    pub product: Signal<Out, Raw>,

    bias: Constant<Bits<10>>,
    left: Unpack,
    right: Unpack,
    /// A factor is zero.
    zero: Signal<Local, bool>,
    /// Two significands in [1, 2) have a product in [1, 4): it is 2 or more.
    carried: Signal<Local, bool>,
    kept: Signal<Local, Word>,
}

impl Product {
    /// The block.
    pub fn new() -> Self {
        Self { bias: constant(Raw::BIAS), ..Self::default() }
    }
}

impl Logic for Product {
    #[hdl_gen]
    fn update(&mut self) {
        self.left.word.next = self.a.val();
        self.right.word.next = self.b.val();
        self.product.next.sign = self.left.raw.val().sign ^ self.right.raw.val().sign;

        self.carried.next = self.significands.val().get_bit(47);
        self.kept.next = self.significands.val().get_bits::<32>(15);
        if self.carried.val() {
            self.kept.next = self.significands.val().get_bits::<32>(16);
        }
        self.product.next.significand = self.kept.val().replace_bit(
            0,
            self.kept.val().get_bit(0) || self.significands.val().get_bits::<16>(0).any(),
        );
        self.product.next.exponent = self.left.raw.val().exponent + self.right.raw.val().exponent
            - self.bias.val()
            + self.carried.val();

        self.zero.next = !self.left.raw.val().significand.get_bit(31)
            || !self.right.raw.val().significand.get_bit(31);
        if self.zero.val() {
            self.product.next.significand = 0.into();
            self.product.next.exponent = 0.into();
        }

        self.product.next.class = Class::Finite;
        if self.left.raw.val().class == Class::Nan || self.right.raw.val().class == Class::Nan {
            self.product.next.class = Class::Nan;
        } else if self.left.raw.val().class == Class::Infinite
            || self.right.raw.val().class == Class::Infinite
        {
            self.product.next.class = Class::Infinite;
            if self.zero.val() {
                self.product.next.class = Class::Nan;
            }
        }
    }
}
