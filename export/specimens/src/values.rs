//! Sound blocks that compute with values: choices, aggregates, functions and optional parts.

use tesla_hdl::prelude::*;

use crate::block;
use crate::dialect::{Byte, Command, Op, Pair};

const FAVOURITE: Op = Op::Add;
const SEVEN: usize = 7;

block! {
    Choices {
        pub op: Signal<In, Op>,
        pub a: Signal<In, Byte>,
        pub b: Signal<In, Bits<3>>,
        pub y: [Signal<Out, Byte>; 5],
        pub flag: [Signal<Out, bool>; 3],
    }
    #[hdl_gen]
    fn update(&mut self) {
        let (op, a, b) = (self.op.val(), self.a.val(), self.b.val());
        self.y[0].next = match op {
            Op::Keep | Op::Swap => a,
            FAVOURITE => a + 1,
        };
        self.y[1].next = match b.index() {
            0 | SEVEN if a.xor() => !a,
            1..=3 => a << b,
            ..=5 => 9.into(),
            other => a ^ (a >> 1) ^ if other == 6 { 0xf0 } else { 0x0f },
        };
        self.y[2].next = match (op, a.get_bit(0)) {
            (Op::Add, true) => 1.into(),
            (_, true) | (Op::Swap, _) => 2.into(),
            _ => a,
        };
        let mut count = a;
        self.y[3].next = if b == 0 {
            count = count + 1;
            count
        } else if a > 100 {
            let mut own = count;
            own.set_bits(b.get_bits::<2>(0).index(), b);
            own
        } else {
            count.set_bit(b.index(), true);
            !count
        };
        let before = count;
        count = count - 3;
        self.y[4].next = before ^ count;
        self.flag[0].next = matches!(op, Op::Add | Op::Swap);
        self.flag[0].next ^= matches!(b.index(), 2..=4);
        let mut seen = false;
        self.flag[1].next = a.get_bit(3) && {
            seen = true;
            b.any()
        };
        self.flag[2].next = seen;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Sparse {
    One = 1,
    #[default]
    Two,
    Five = 5,
}

block! {
    Aggregates {
        pub command: Signal<In, Command>,
        pub index: Signal<In, Bits<2>>,
        pub offer: Signal<In, Maybe<Byte>>,
        pub changed: Signal<Out, Command>,
        pub bytes: Signal<Out, Array<Byte, 4>>,
        pub picked: Signal<Out, Byte>,
        pub odd: Signal<Out, Bits<6>>,
        pub codes: Signal<Out, Array<Sparse, 2>>,
        pub doubled: Signal<Out, Maybe<Pair>>,
        pub flags: Signal<Out, Array<bool, 2>>,
    }
    #[hdl_gen]
    fn update(&mut self) {
        let Command { pair: Pair { low, high }, rows, .. } = self.command.val();
        let (low, high) = (high, low);
        let bytes = [low, high, rows[0].low, rows[1].high];
        let [first, _, _, last] = bytes;
        let rows = rows.map(|row| Pair { low: row.high, ..row });
        self.changed.next = Command { pair: Pair { high: first, low: last }, rows, ..self.command.val() };
        self.bytes.next = Array::from_fn(|i| bytes[3 - i] + i as u64);
        let sum = bytes.into_iter().fold(Byte::default(), |sum, byte| sum + byte);
        self.picked.next = bytes[self.index.val().index()] ^ sum;
        self.odd.next = bytes.into_iter().enumerate().mask(|(i, byte)| byte.get_bit(i));
        self.codes.next = low.unpack();
        let (offer, items) = (self.offer.val(), 4);
        self.doubled.next = offer.map(|offer| Pair { low: offer, high: offer });
        let any = bytes.into_iter().any(|byte| byte == 0);
        self.flags.next = Array([any, (0..items).all(|i| bytes[i].get_bit(7))]);
    }
}

#[hdl_fn]
impl Pair {
    fn of(byte: Byte) -> Self {
        Self { low: byte, high: !byte }
    }

    fn sorted(mut self, is_wanted: bool) -> Self {
        if is_wanted && self.low > self.high {
            self = Self { low: self.high, high: self.low };
        }
        self
    }
}

#[hdl_fn]
fn rotate<const N: usize>(value: Bits<N>, places: usize) -> (Bits<N>, bool) {
    let wrapped = value >> (N - places) as u64;
    (value << places as u64 | wrapped, wrapped.any())
}

block! {
    Functions {
        pub word: Signal<In, Word>,
        pub pair: Signal<Out, Maybe<Pair>>,
        pub y: [Signal<Out, Word>; 8],
    }
    #[hdl_gen]
    fn update(&mut self) {
        let word = self.word.val();
        let (byte, wraps) = rotate(word.resize::<8>(), 3);
        self.pair.next = Maybe::new(wraps, Pair::of(byte)).when(word.xor());
        self.pair.next.data = self.pair.val().data.sorted(word.get_bit(9)).sorted(false);
        let (quotient, remainder) = divide(word.resize(), 6);
        self.y[0].next = concat(remainder, quotient);
        self.y[1].next = sign_extend(byte);
        self.y[2].next = one_hot(byte);
        self.y[3].next = lowest_one(word << byte.resize::<5>());
        self.y[4].next = lowest_index::<5, 32>(word << byte.resize::<5>()).resize();
        self.y[5].next = count_ones(word).resize();
        self.y[6].next = word.times(byte);
        self.y[7].next = rotate(word, 31).0;
    }
}

/// Questions one way, and answers the other.
#[bundle(Server)]
pub struct Client {
    pub question: Sender<Byte>,
    pub answers: [Signal<In, Byte>; 2],
}

block! {
    Echo { pub clock: Signal<In, Clk<Core>>, pub port: Server, last: Reg<Core, Byte> }
    #[hdl_gen]
    fn update(&mut self) {
        self.port.question.accept(self.last.q().xor() == self.port.question.data.val().xor());
        self.remember(self.port.question.taken());
        self.port.answers[0].next = self.last.q();
        self.port.answers[1].next = !self.last.q();
    }
}

#[hdl_fn]
impl Echo {
    fn remember(&mut self, byte: Maybe<Byte>) {
        if byte.valid {
            self.last.set(byte.data);
        }
    }
}

block! {
    Optional { pub clock: Signal<In, Clk<Core>>, pub port: Server, echo: Option<Box<Echo>>, offset: usize }
    #[hdl_gen]
    fn update(&mut self) {
        if let Some(echo) = &mut self.echo {
            connect(&mut self.port, &mut echo.port);
        } else {
            self.port.question.accept(true);
            for answer in &mut self.port.answers {
                answer.next = self.port.question.data.val() + self.offset as u64;
            }
        }
    }
}

impl Optional {
    pub fn new(has_echo: bool) -> Self {
        Self { echo: has_echo.then(Box::default), offset: 5, ..Self::default() }
    }
}
