//! The tensor core: a row of one matrix times all of another, in every clock.
//!
//! Its sums are NVIDIA's, and not IEEE 754's. `docs/tensor-cores.md` has the rules.

mod dot_unit;
mod result;
mod terms;

use tesla_hdl::prelude::*;

use dot_unit::{DotOperation, DotUnit};

/// Clocks from an operation to its result.
pub const LATENCY: usize = 5;
/// The halves in a row of A, and in a column of B.
pub const DEPTH: usize = 8;
/// The columns of B, C and D.
pub const COLUMNS: usize = 8;

/// A row of A or a column of B. Each item is a half, or two bytes with the earlier one low.
pub type Vector = Array<Bits<16>, DEPTH>;
/// A row of C or D. A half is in the low bits of its word.
pub type Sums = Array<Word, COLUMNS>;

/// What C and D hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Format {
    /// Halves, as A and B do.
    #[default]
    Halves,
    /// Floats. A and B hold halves.
    Floats,
    /// 32-bit integers. A and B hold bytes.
    Integers,
}

/// The kind of product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Mode {
    /// The format of the sums.
    pub format: Format,
    /// A's bytes are signed.
    pub signed_a: bool,
    /// B's bytes are signed.
    pub signed_b: bool,
    /// An integer sum is clamped, and does not wrap.
    pub saturate: bool,
}

/// One row of `D = A * B + C`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TensorOperation {
    /// The kind of product.
    pub mode: Mode,
    /// The row of A.
    pub a: Vector,
    /// B, by columns.
    pub b: Array<Vector, COLUMNS>,
    /// The row of C.
    pub c: Sums,
}

/// A tensor core: eight dot units, which do 64 multiply-adds of halves or 128 of bytes in a clock.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by 5 clocks, and comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct TensorCore {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<TensorOperation>>,
    /// Their rows of D, in order. A half has zeros above it.
    pub result: Signal<Out, Maybe<Sums>>,

    /// One for each column.
    dot_units: [Box<DotUnit>; COLUMNS],
}

impl Logic for TensorCore {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: TensorOperation { mode, a, b, c } } = self.operation.val();
        for (column, unit) in self.dot_units.iter_mut().enumerate() {
            let operation = DotOperation { mode, a, b: b[column], c: c[column] };
            unit.operation.next = Maybe::new(valid, operation);
        }
        let row = Sums::from_fn(|column| self.dot_units[column].result.val().data);
        self.result.next = Maybe::new(self.dot_units[0].result.val().valid, row);
    }
}
