//! Sound blocks that use every corner of the dialect.

use rust_hdl::prelude::Signed;
use tesla_hdl::prelude::*;

use crate::values::{Aggregates, Choices, Functions, Optional};

/// A block with the given fields and code.
#[macro_export]
macro_rules! block {
    ($(#[$meta:meta])* $name:ident { $($fields:tt)* } $($update:tt)*) => {
        #[derive(LogicBlock, Part)]
        $(#[$meta])*
        pub struct $name { $($fields)* }

        impl Logic for $name {
            $($update)*
        }
    };
}

pub type Byte = Bits<8>;

block! {
    Widths {
        pub a: Signal<In, Byte>,
        pub b: Signal<In, Byte>,
        pub s: Signal<In, Bits<4>>,
        pub wide: [Signal<Out, Bits<16>>; 6],
        pub flag: [Signal<Out, bool>; 8],
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.wide[0].next = (self.a.val() + self.b.val()).resize();
        self.wide[1].next = (!self.a.val()).resize();
        self.wide[2].next = (self.a.val() << self.s.val()).resize();
        self.wide[3].next = self.a.val().get_bits::<16>(0) << 8 | self.b.val().get_bits::<16>(0);
        self.wide[4].next = self.a.val().get_bits::<16>(5) + self.b.val().get_bits::<16>(8) + 3;
        self.wide[5].next = (self.wide[3].val() * self.wide[0].val()).get_bits::<16>(9);
        self.flag[0].next = (self.a.val() + 1) == 0;
        self.flag[1].next = (self.a.val() - self.b.val()) < 200;
        self.flag[2].next = self.a.val() & 3 == 3;
        self.flag[3].next = self.a.val().get_bits::<12>(0) >= 255;
        self.flag[4].next = self.a.val() <= self.b.val() && self.a.val().xor();
        self.flag[5].next = self.a.val() > 255 || self.s.val().all();
        self.flag[6].next = ((1_usize.to_bits::<8>() << self.s.val()) - 1).all();
        self.flag[7].next = (self.a.val() >> self.s.val()).any() != self.b.val().get_bit(7);
    }
}

const LAST: usize = 7;
const PATTERN: u64 = 0xa5;

block! {
    Loops {
        pub a: Signal<In, Byte>,
        pub i: Signal<In, Bits<3>>,
        pub wide: Signal<In, Bits<128>>,
        pub reversed: Signal<Out, Byte>,
        pub count: Signal<Out, Bits<4>>,
        pub marked: Signal<Out, Byte>,
        pub edges: [Signal<Out, bool>; 8],
        pub byte: Signal<Out, Byte>,
        pub sum: Signal<Out, Bits<128>>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.count.next = 0.into();
        self.marked.next = self.a.val() ^ PATTERN;
        for i in 0..=LAST {
            self.reversed.next = self.reversed.val().replace_bit(i, self.a.val().get_bit(LAST - i));
            if self.a.val().get_bit(i) && self.i.val() != i.to_bits::<3>() {
                self.count.next = self.count.val() + 1;
                self.marked.next = self.marked.val().replace_bit(i, self.wide.val().get_bit(9 * i));
            }
            self.edges[LAST - i].next = i > 0 && self.a.val().get_bit(i - 1);
        }
        self.marked.next = self.marked.val().replace_bit(self.i.val().index(), self.a.val().xor());
        self.byte.next = self.wide.val().get_bits::<8>(self.i.val().index() * 12 + 7);
        self.sum.next = self.wide.val() + (self.wide.val() << self.a.val()) - 0xffff_ffff_ffff_u64;
    }
}

block! {
    Signs {
        pub a: Signal<In, Signed<16>>,
        pub b: Signal<In, Bits<16>>,
        pub negative: Signal<Out, bool>,
        pub above: Signal<Out, bool>,
        pub less: Signal<Out, bool>,
        pub product: Signal<Out, Bits<32>>,
        pub negated: Signal<Out, Signed<16>>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.negative.next = self.a.val() < 0.into();
        self.above.next = self.a.val() >= (-100).into();
        self.less.next = self.a.val() <= self.b.val().cast();
        self.product.next = (self.a.val() * self.b.val().cast::<Signed<16>>()).cast();
        self.negated.next = -self.a.val();
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Op {
    #[default]
    Keep,
    Add = 2,
    Swap = 5,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pair {
    pub low: Byte,
    pub high: Byte,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Command {
    /// What to do.
    pub op: Op,
    pub pair: Pair,
    pub rows: Array<Pair, 2>,
}

block! {
    /// Works on pairs of bytes. Latency 1.
    Records {
        pub clock: Signal<In, Clk<Core>>,
        /// The work to do.
        pub command: Signal<In, Command>,
        pub result: Signal<Out, Command>,
        pub same: Signal<Out, bool>,
        pub packed: Signal<Out, Bits<16>>,
        /// Named like a Verilog keyword, as are its neighbours.
        pub signed: Signal<Out, Bits<2>>,
        table: Reg<Core, Command>,
        history: [Reg<Core, Pair>; 2],
    }
    #[hdl_gen]
    fn update(&mut self) {
        let (command, table) = (self.command.val(), self.table.q());
        let mut begin = command;
        match command.op {
            Op::Keep => begin = table,
            Op::Add => begin.pair.low = command.pair.low + table.pair.high,
            Op::Swap => {
                for i in 0..2 {
                    begin.rows[i].low = command.rows[1 - i].high;
                }
            }
        }
        if table.op != Op::Swap || begin.pair.low.get_bit(0) {
            self.table.set(begin);
        }
        self.result.next = table;
        for (i, history) in self.history.iter_mut().enumerate() {
            history.set(begin.rows[i]);
            self.result.next.rows[i].high = history.q().low;
        }
        self.same.next = table.pair == command.pair;
        self.packed.next = self.result.val().pair.cast();
        self.signed.next = match self.packed.val().get_bits::<2>(0).index() {
            0 => 3.into(),
            0x2 => 1.into(),
            _ => 0.into(),
        };
    }
}

block! {
    /// Each field of `y` comes from the other field of `x`.
    Crosswise { pub x: Signal<In, Pair>, pub y: Signal<Out, Pair> }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next.low = self.x.val().high + 1;
        self.y.next.high = !self.x.val().low;
    }
}

block! {
    /// Feeds a struct back into its source, and reads a child's input between two writes.
    Feedback {
        pub a: Signal<In, Byte>,
        pub through: Signal<Out, Byte>,
        pub between: Signal<Out, Byte>,
        child: Crosswise,
    }
    #[hdl_gen]
    fn update(&mut self) {
        self.child.x.next = self.child.y.val();
        self.between.next = self.child.x.val().high;
        self.child.x.next.high = self.a.val();
        self.through.next = self.child.y.val().high;
    }
}

block! {
    /// The library's cells, in a row.
    Cells {
        pub clock: Signal<In, Clk<Shader>>,
        pub push: Receiver<Pair>,
        pub pop: Sender<Pair>,
        pub requests: Signal<In, Bits<5>>,
        pub square: Signal<Out, Bits<70>>,
        pub late: Signal<Out, Maybe<Pair>>,
        slices: Vec<Slice<Shader, Pair>>,
        short: Fifo<Shader, Pair>,
        long: Fifo<Shader, Pair>,
        arbiter: Arbiter<Shader, 5, 3>,
        table: Rom<Shader, Bits<40>, 3>,
        delay: Delay<Shader, Pair>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.push, &mut self.slices[0].push);
        connect(&mut self.slices[0].pop, &mut self.short.push);
        connect(&mut self.short.pop, &mut self.long.push);
        connect(&mut self.long.pop, &mut self.slices[1].push);
        connect(&mut self.slices[1].pop, &mut self.pop);
        self.arbiter.requests.next = self.requests.val();
        self.arbiter.accept.next = self.pop.ready.val();
        self.table.read(true, self.arbiter.winner.val());
        self.square.next = self.table.data().times(self.table.data());
        self.late.next = self.delay.delay(self.pop.offered());
    }
}

impl Cells {
    pub fn new() -> Self {
        Self {
            slices: repeat(2, Slice::default),
            short: Fifo::new(2),
            long: Fifo::new(5),
            table: Rom::new(|i| (0x13_5791_3579 * i).to_bits()),
            delay: Delay::new(3),
            ..Self::default()
        }
    }
}

block! {
    /// Its loop is bounded by a field that is not hardware.
    Rotate { pub x: Signal<In, Byte>, pub y: Signal<Out, Byte>, _places: usize }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.x.val();
        for _place in 0..self._places {
            self.y.next = self.y.val() << 1 | self.y.val() >> 7;
        }
    }
}

block! {
    Rotations { pub x: Signal<In, Byte>, pub y: Signal<Out, Byte>, by: [Rotate; 3] }
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = 0.into();
        for i in 0..3 {
            self.by[i].x.next = self.x.val();
            self.y.next = self.y.val() + self.by[i].y.val();
        }
    }
}

impl Rotations {
    pub fn new() -> Self {
        Self {
            by: [1, 3, 1].map(|_places| Rotate { _places, ..Rotate::default() }),
            ..Self::default()
        }
    }
}

block! {
    /// Its addresses are sums that wrap. It shows nothing until it has written every entry.
    Ring {
        pub clock: Signal<In, Clk<Core>>,
        pub x: Signal<In, Byte>,
        pub y: Signal<Out, Byte>,
        entries: Ram<Core, Byte, 2>,
        turn: Reg<Core, Bits<2>>,
        age: Reg<Core, Byte>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        let turn = self.turn.q();
        self.turn.set(turn + 1);
        self.age.set(self.age.q() << 1 | 1);
        self.entries.write(true, turn + 2, self.x.val());
        self.entries.read(true, turn + self.x.val().resize());
        self.y.next = if self.age.q().all() { self.entries.data() } else { 0.into() };
    }
}

/// One of each.
pub fn all() -> Vec<Box<dyn Part>> {
    vec![
        Box::new(Widths::default()),
        Box::new(Loops::default()),
        Box::new(Signs::default()),
        Box::new(Records::default()),
        Box::new(Feedback::default()),
        Box::new(Cells::new()),
        Box::new(Rotations::new()),
        Box::new(Ring::default()),
        Box::new(Choices::default()),
        Box::new(Aggregates::default()),
        Box::new(Functions::default()),
        Box::new(Optional::new(true)),
        Box::new(Optional::new(false)),
        Box::new(Reg::<Core, Byte>::reset_to(7.into())),
        Box::new(Stage::<Memory, Command>::default()),
    ]
}
