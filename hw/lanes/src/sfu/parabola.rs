//! The table of coefficients, and the pipeline that evaluates one of its parabolas.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::Table;

/// All five tables share one ROM.
pub const ADDRESS_BITS: usize = 9;
/// The bits of a position below its table index.
pub const OFFSET_BITS: usize = 18;

/// Where a table starts in the ROM. The longer ones are aligned, so that no index needs an adder.
pub fn base(table: Table) -> usize {
    Table::ALL.iter().take_while(|&&other| other != table).map(|t| t.entries().len()).sum()
}

/// One entry of the ROM: `tesla_isa::sfu::Coefficients`, as signs and magnitudes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entry {
    c0: Bits<27>,
    c1: Bits<18>,
    c1_negative: bool,
    c2: Bits<13>,
    c2_negative: bool,
}

/// A parabola that lacks only its last term, and the sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Partial {
    /// `c0`, and below it the ones that complete the negation of the other terms.
    constant: Word,
    /// `c1 x`, inverted if it is negative.
    linear: Word,
    /// `x²`, truncated.
    square: Bits<16>,
    c2: Bits<13>,
    c2_negative: bool,
}

/// Looks up three coefficients and gives `c0 + c1 x + c2 x²`, with 30 bits after the point.
///
/// Shader domain; one value a clock; latency 3.
#[derive(LogicBlock, Part)]
pub struct Parabola {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The entry of the table.
    pub address: Signal<In, Bits<ADDRESS_BITS>>,
    /// `x`: how far into the entry's interval to go.
    pub offset: Signal<In, Maybe<Bits<OFFSET_BITS>>>,
    /// The parabola's value there.
    pub value: Signal<Out, Maybe<Word>>,

    table: Rom<Shader, Entry, ADDRESS_BITS>,
    x: Delay<Shader, Bits<OFFSET_BITS>>,
    linear: Multiplier<18, OFFSET_BITS, 36>,
    square: Multiplier<16, 16, 32>,
    partial: Delay<Shader, Partial>,
    quadratic: Multiplier<13, 16, 29>,
    sum: Delay<Shader, Word>,
    negatives: Signal<Local, Bits<2>>,
    linear_term: Signal<Local, Word>,
    quadratic_term: Signal<Local, Word>,
}

impl Parabola {
    pub const LATENCY: usize = 3;

    pub fn new() -> Self {
        let mut entries = Table::ALL.into_iter().flat_map(Table::entries).copied();
        let entry = |_| {
            let entry = entries.next().unwrap_or_default();
            Entry {
                c0: entry.c0.to_bits(),
                c1: entry.c1.unsigned_abs().to_bits(),
                c1_negative: entry.c1 < 0,
                c2: entry.c2.unsigned_abs().to_bits(),
                c2_negative: entry.c2 < 0,
            }
        };
        Self {
            table: Rom::new(entry),
            x: Delay::new(1),
            partial: Delay::new(1),
            sum: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for Parabola {
    #[hdl_gen]
    fn update(&mut self) {
        // First clock: the coefficients.
        self.table.read.next = self.offset.val().valid;
        self.table.read_address.next = self.address.val();
        self.x.d.next = self.offset.val();

        // Second: the linear term, and the square.
        self.linear.a.next = self.table.read_data.val().c1;
        self.linear.b.next = self.x.q.val().data;
        self.square.a.next = self.x.q.val().data.get_bits::<16>(2);
        self.square.b.next = self.x.q.val().data.get_bits::<16>(2);
        self.negatives.next = bits::<2>(0)
            + self.table.read_data.val().c1_negative
            + self.table.read_data.val().c2_negative;
        self.linear_term.next = self.linear.product.val().get_bits::<32>(11);
        if self.table.read_data.val().c1_negative {
            self.linear_term.next = !self.linear_term.val();
        }
        self.partial.d.next.valid = self.x.q.val().valid;
        self.partial.d.next.data.constant = (self.table.read_data.val().c0.get_bits::<32>(0) << 4)
            | self.negatives.val().get_bits::<32>(0);
        self.partial.d.next.data.linear = self.linear_term.val();
        self.partial.d.next.data.square = self.square.product.val().get_bits::<16>(16);
        self.partial.d.next.data.c2 = self.table.read_data.val().c2;
        self.partial.d.next.data.c2_negative = self.table.read_data.val().c2_negative;

        // Third: the bend, and the sum.
        self.quadratic.a.next = self.partial.q.val().data.c2;
        self.quadratic.b.next = self.partial.q.val().data.square;
        self.quadratic_term.next = self.quadratic.product.val().get_bits::<32>(10);
        if self.partial.q.val().data.c2_negative {
            self.quadratic_term.next = !self.quadratic_term.val();
        }
        self.sum.d.next.valid = self.partial.q.val().valid;
        self.sum.d.next.data = self.partial.q.val().data.constant
            + self.partial.q.val().data.linear
            + self.quadratic_term.val();

        self.value.next = self.sum.q.val();
    }
}
