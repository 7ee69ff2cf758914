//! The 32-bit integer multiplier.

use tesla_hdl::prelude::*;

use crate::arith::signed_excess;

/// The threads that share a multiplier.
pub const SHARERS: usize = 2;
/// The stages that do work.
const STAGES: usize = 3;

/// One thread's `imad`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct MultiplyAdd {
    /// The factors are signed.
    pub signed: bool,
    /// Take the product's high word.
    pub high: bool,
    /// One factor.
    pub a: Word,
    /// The other.
    pub b: Word,
    /// The addend.
    pub c: Word,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Multiplied {
    high: bool,
    /// The product of the factors, read as unsigned.
    product: Bits<64>,
    /// What that has too much in its high word, if a factor is negative.
    excess: Word,
    c: Word,
}

/// One 32 by 32 bit multiplier for the threads of two SPs, and so half their rate.
///
/// Shader domain. The first thread goes in at once. The second waits for a `turn` of some clocks, so
/// no pair may come just that long after another. Both results leave together, with a fixed latency.
#[derive(LogicBlock, Part)]
pub struct Multiplier {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The two threads' operations.
    pub operation: Signal<In, Maybe<Array<MultiplyAdd, SHARERS>>>,
    /// Their results, in the clock in which those are due.
    pub result: Signal<Out, Array<Word, SHARERS>>,

    /// The second thread, until its turn.
    second: Delay<Shader, MultiplyAdd>,
    operands: Delay<Shader, MultiplyAdd>,
    multiplied: Delay<Shader, Multiplied>,
    /// The last register, and those that pad the latency.
    sums: Delay<Shader, Word>,
    /// The first thread's result, until the second's has come.
    first: Delay<Shader, Word>,
}

impl Multiplier {
    /// A multiplier whose results take `latency` clocks: at least 3 more than the `turn`.
    pub fn new(turn: usize, latency: usize) -> Self {
        assert!(latency >= turn + STAGES, "{latency} clocks are too few for two turns");
        Self {
            second: Delay::new(turn),
            sums: Delay::new(1 + latency - turn - STAGES),
            first: Delay::new(turn),
            ..Self::default()
        }
    }
}

impl Logic for Multiplier {
    #[hdl_gen]
    fn update(&mut self) {
        let pair = self.operation.val();
        let second = self.second.delay(pair.map(|it| it[1]));
        assert!(!(pair.valid && second.valid), "a second thread has its turn to itself");
        let entering = if second.valid { second } else { pair.map(|it| it[0]) };
        let operands = self.operands.delay(entering);
        let multiplied = self.multiplied.delay(operands.map(multiply));
        let sum = self.sums.delay(multiplied.map(add));
        let first = self.first.delay(sum);
        self.result.next = Array([first.data, sum.data]);
    }
}

#[hdl_fn]
fn multiply(operands: MultiplyAdd) -> Multiplied {
    let MultiplyAdd { signed, high, a, b, c } = operands;
    Multiplied { high, product: a.times(b), excess: signed_excess(signed, a, b), c }
}

#[hdl_fn]
fn add(multiplied: Multiplied) -> Word {
    let Multiplied { high, product, excess, c } = multiplied;
    let word: Word = if high { product.get_bits::<32>(32) - excess } else { product.resize() };
    word + c
}
