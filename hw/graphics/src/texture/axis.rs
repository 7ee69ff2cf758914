//! From a coordinate to the two texels around it.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::Float;

use super::records::{Addressing, Span};

/// How to read a coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ruler {
    /// The last texel.
    pub last: Bits<16>,
    /// What lies beyond the ends.
    pub addressing: Addressing,
    /// The coordinate runs from 0 to 1.
    pub normalised: bool,
    /// Two texels are blended.
    pub linear: bool,
}

/// One axis of an address unit. Two stages: the first makes a fixed-point number of the float and
/// folds it into one period, and the second scales it and deals with the ends.
#[derive(LogicBlock, Part)]
pub struct Axis {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A float.
    pub coordinate: Signal<In, Word>,
    /// How to read it.
    pub ruler: Signal<In, Ruler>,
    /// The first stage takes them in this clock.
    pub enter: Signal<In, bool>,
    /// The second takes what the first holds.
    pub advance: Signal<In, bool>,
    /// What the second holds.
    pub span: Signal<Out, Span<Bits<16>>>,

    float: Cast<Word, Float>,
    /// The exponent from which the fixed-point number has only zeros.
    top: Signal<Local, Bits<8>>,
    significand: Signal<Local, Bits<50>>,
    fixed: Signal<Local, Bits<27>>,
    folded: Reg<Core, Bits<27>>,
    held: Reg<Core, Ruler>,

    scale: Multiplier<26, 17, 42>,
    /// In 512ths of a texel, with a sign.
    position: Signal<Local, Bits<28>>,
    ends: [Boundary; 2],
    found: Signal<Local, Span<Bits<16>>>,
    result: Reg<Core, Span<Bits<16>>>,
}

impl Logic for Axis {
    #[hdl_gen]
    fn update(&mut self) {
        // A normalised coordinate keeps 25 bits after the point, and a plain one 9.
        self.float.from.next = self.coordinate.val();
        self.top.next = 167.into();
        if self.ruler.val().normalised {
            self.top.next = 151.into();
        }
        // floor(-m) is the inverse of floor(m - epsilon).
        self.significand.next =
            (bit_cast::<50, 23>(self.float.to.val().fraction) << 26).replace_bit(49, true);
        if self.float.to.val().sign {
            self.significand.next = self.significand.val() - 1;
        }
        if self.float.to.val().exponent < self.top.val() {
            self.significand.next =
                self.significand.val() >> (self.top.val() - self.float.to.val().exponent);
        }
        self.fixed.next = self.significand.val().get_bits::<27>(0).replace_bit(26, false);
        if self.ruler.val().normalised && self.ruler.val().addressing == Addressing::Wrap {
            if self.float.to.val().sign {
                self.fixed.next = !self.fixed.val();
            }
            self.fixed.next = self.fixed.val() & 0x1ff_ffff;
        } else if self.ruler.val().normalised && self.ruler.val().addressing == Addressing::Mirror {
            // The sign would invert all bits, which a reflection does not notice.
            if self.fixed.val().get_bit(25) {
                self.fixed.next = !self.fixed.val();
            }
            self.fixed.next = self.fixed.val() & 0x1ff_ffff;
        } else {
            if self.float.to.val().exponent >= self.top.val() - 23 {
                self.fixed.next = 0x3ff_ffff.into();
            }
            if self.float.to.val().sign {
                self.fixed.next = !self.fixed.val();
            }
        }
        if !self.float.to.val().exponent.any()
            || (self.float.to.val().exponent.all() && self.float.to.val().fraction.any())
        {
            self.fixed.next = 0.into();
        }
        if self.enter.val() {
            self.folded.d.next = self.fixed.val();
            self.held.d.next = self.ruler.val();
        }

        // The sign bit is worth -2 or -2^17.
        self.scale.a.next = self.folded.q.val().get_bits::<26>(0);
        self.scale.b.next = 0x1_0000.into();
        if self.held.q.val().normalised {
            self.scale.b.next = bit_cast::<17, 16>(self.held.q.val().last) + 1;
        }
        self.position.next = bit_cast::<28, 26>(self.scale.product.val().get_bits::<26>(16));
        if self.folded.q.val().get_bit(26) {
            self.position.next =
                self.position.val() - (bit_cast::<28, 17>(self.scale.b.val()) << 10);
        }
        self.found.next.weight = 0.into();
        if self.held.q.val().linear {
            self.position.next = self.position.val() - 255;
            self.found.next.weight = self.position.val().get_bits::<8>(1);
        }
        for end in 0..2 {
            self.ends[end].index.next = self.position.val().get_bits::<19>(9) + end.to_bits::<19>();
            self.ends[end].ruler.next = self.held.q.val();
        }
        self.found.next.near = self.ends[0].texel.val();
        self.found.next.far.data = (self.ends[1].texel.val()).data;
        self.found.next.far.valid =
            (self.ends[1].texel.val()).valid && self.found.val().weight.any();
        if self.advance.val() {
            self.result.d.next = self.found.val();
        }
        self.span.next = self.result.q.val();
    }
}

/// Brings an index that is past an end back inside. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Boundary {
    /// With a sign.
    index: Signal<In, Bits<19>>,
    ruler: Signal<In, Ruler>,
    /// Not valid in the border.
    texel: Signal<Out, Maybe<Bits<16>>>,
}

impl Logic for Boundary {
    #[hdl_gen]
    fn update(&mut self) {
        self.texel.next.valid = true;
        self.texel.next.data = self.index.val().get_bits::<16>(0);
        if self.index.val() > bit_cast::<19, 16>(self.ruler.val().last) {
            self.texel.next.valid = self.ruler.val().addressing != Addressing::Border;
            self.texel.next.data = self.ruler.val().last;
            if self.index.val().get_bit(18)
                ^ (self.ruler.val().normalised && self.ruler.val().addressing == Addressing::Wrap)
            {
                self.texel.next.data = 0.into();
            }
        }
    }
}
