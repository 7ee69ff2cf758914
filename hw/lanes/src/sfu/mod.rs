//! The special function unit. [`tesla_isa::sfu`] specifies its arithmetic.

mod argument;
mod interpolator;
mod lane;
mod parabola;

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use argument::Call;
use interpolator::Interpolator;
use lane::{Factors, Lane};

use crate::arith::SignModifier;

/// The clocks from an operation to its result.
pub const LATENCY: usize = 7;
/// The products that one `fmul` gives.
const LANES: usize = 4;

/// One thread's special function, or four threads' `fmul`. What it does not have is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SfuOperation {
    /// The operation.
    pub op: Op,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// The first factors. A function takes item 0.
    pub a: Array<Word, LANES>,
    /// The second factors.
    pub b: Array<Word, LANES>,
}

/// A special function unit: reciprocal, reciprocal square root, logarithm, exponential, sine and
/// cosine by quadratic interpolation, or four float products that equal the SP's.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by 7 clocks, and comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct Sfu {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<SfuOperation>>,
    /// Their results, in order. A function's is item 0, and its other items are meaningless.
    pub result: Signal<Out, Maybe<Array<Word, LANES>>>,

    op: Signal<Local, Op>,
    modifiers: Signal<Local, Modifiers>,
    /// The source is a float, not what a range reduction made of one.
    takes_float: Signal<Local, bool>,
    float_a: Vec<SignModifier>,
    float_b: Vec<SignModifier>,
    call: Signal<Local, Maybe<Call>>,
    interpolator: Interpolator,
    factors: Signal<Local, Maybe<Factors>>,
    lanes: Vec<Lane>,
    values: Signal<Local, Array<Word, LANES>>,
    results: Delay<Shader, Array<Word, LANES>>,
}

impl Sfu {
    /// The clocks from an operation to its result.
    pub const LATENCY: usize = LATENCY;

    /// An SFU.
    pub fn new() -> Self {
        Self {
            float_a: repeat(LANES, SignModifier::default),
            float_b: repeat(LANES, SignModifier::default),
            interpolator: Interpolator::new(),
            lanes: repeat(LANES, || Lane::new(Interpolator::LATENCY)),
            results: Delay::new(LATENCY - Interpolator::LATENCY),
            ..Self::default()
        }
    }
}

impl Logic for Sfu {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.operation.val().data.op;
        self.modifiers.next = self.operation.val().data.modifiers;
        self.takes_float.next =
            self.op.val() != Op::Ex2 && self.op.val() != Op::Sin && self.op.val() != Op::Cos;

        self.factors.next.valid = self.operation.val().valid && self.op.val() == Op::Fmul;
        self.factors.next.data.rounding = self.modifiers.val().rounding;
        self.factors.next.data.saturate = self.modifiers.val().saturate;
        for i in 0..LANES {
            self.float_a[i].word.next = self.operation.val().data.a[i];
            self.float_a[i].absolute.next =
                self.modifiers.val().absolute_a && self.takes_float.val();
            self.float_a[i].negate.next = self.modifiers.val().negate_a && self.takes_float.val();
            self.float_b[i].word.next = self.operation.val().data.b[i];
            self.float_b[i].absolute.next = self.modifiers.val().absolute_b;
            self.float_b[i].negate.next = self.modifiers.val().negate_b;

            self.factors.next.data.a = self.float_a[i].modified.val();
            self.factors.next.data.b = self.float_b[i].modified.val();
            self.lanes[i].factors.next = self.factors.val();
            self.values.next[i] = (self.lanes[i].product.val()).data;
        }

        self.call.next.valid = self.operation.val().valid && self.op.val() != Op::Fmul;
        self.call.next.data.op = self.op.val();
        self.call.next.data.a = self.float_a[0].modified.val();
        self.interpolator.call.next = self.call.val();
        if self.interpolator.value.val().valid {
            self.values.next[0] = self.interpolator.value.val().data;
        }

        self.results.d.next.valid =
            self.interpolator.value.val().valid || (self.lanes[0].product.val()).valid;
        self.results.d.next.data = self.values.val();
        self.result.next = self.results.q.val();
    }
}
