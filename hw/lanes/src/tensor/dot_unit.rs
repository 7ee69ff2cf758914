//! The dot unit's pipeline, and the two stages in its middle.

use tesla_hdl::prelude::*;

use super::result::{Normal, Total, finish, normalise_total};
use super::terms::{Header, Term, Terms, multiply};
use super::{DEPTH, Format, Mode, Vector};
use crate::arith::{SIGN, negate_if};
use crate::fma::single::Exponent;

/// One element of `D = A * B + C`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct DotOperation {
    /// The kind of product.
    pub mode: Mode,
    /// The row of A.
    pub a: Vector,
    /// The column of B.
    pub b: Vector,
    /// The element of C.
    pub c: Word,
}

/// Terms of one scale, in two's complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Addends {
    products: Array<Word, DEPTH>,
    c: Word,
    header: Header,
}

/// A dot product of eight halves or sixteen bytes, plus an addend, in one sum.
///
/// Shader domain. It takes one operation a clock and never stalls, and has its result 5 clocks later.
/// One adder tree in fixed point does the work of eight floating-point additions.
#[derive(LogicBlock, Part)]
pub struct DotUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<DotOperation>>,
    /// Their results, in order.
    pub result: Signal<Out, Maybe<Word>>,

    // The register behind each stage.
    terms: Delay<Shader, Terms>,
    addends: Delay<Shader, Addends>,
    total: Delay<Shader, Total>,
    normal: Delay<Shader, Normal>,
    finished: Delay<Shader, Word>,
}

impl Logic for DotUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let terms = self.terms.delay(self.operation.val().map(multiply));
        let addends = self.addends.delay(terms.map(align));
        let (sum, overflows) = add(addends.data);
        let is_float = addends.valid && sum.header.format != Format::Integers;
        assert!(!(is_float && overflows), "a word holds nine aligned terms");
        let total = self.total.delay(Maybe::new(addends.valid, sum));
        let normal = self.normal.delay(total.map(normalise_total));
        self.result.next = self.finished.delay(normal.map(finish));
    }
}

#[hdl_fn]
fn align(terms: Terms) -> Addends {
    let Terms { products, c, header } = terms;
    let products = products.map(|product| at_scale(product, header.exponent));
    Addends { products, c: at_scale(c, header.exponent), header }
}

/// Shifts a term to the largest exponent. What falls off is lost: there is no sticky bit.
#[hdl_fn]
fn at_scale(term: Term, largest: Exponent) -> Word {
    let distance = largest - term.exponent;
    let kept: Word =
        if (distance >> 5).any() { 0.into() } else { term.value >> distance.resize::<5>() };
    negate_if(term.sign, kept)
}

/// Adds exactly, and says whether that overflows. Only integers can overflow, and only as `c` joins their products.
#[hdl_fn]
fn add(addends: Addends) -> (Total, bool) {
    let Addends { products, c, header } = addends;
    let mut tree = products;
    for level in 1..=DEPTH.ilog2() {
        for i in 0..DEPTH >> level {
            tree[i] = tree[2 * i] + tree[2 * i + 1];
        }
    }
    let sum = tree[0] + c;
    let overflows = ((sum ^ tree[0]) & (sum ^ c)).get_bit(31);
    let limit: Word = if c.get_bit(31) { SIGN.into() } else { (SIGN - 1).into() };
    (Total { sum: if overflows && header.saturate { limit } else { sum }, header }, overflows)
}
