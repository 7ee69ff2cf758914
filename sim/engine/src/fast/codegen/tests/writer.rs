//! Random tapes with every kind of step, and what they must leave in the slots.

use fastrand::Rng;

use crate::BackEnd;
use crate::fast::program::Program;
use crate::fast::slots::Slots;
use crate::fast::tape::{Form, Step, Tape, Value};
use crate::fast::vector::{LANES, LaneSet, Opcode, Vector, Vectors, WideLaneSet};

/// The lower and the upper half of a value. Only a wide one has the upper.
type Halves = [Vector; 2];

/// What an operand has to be.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Any,
    Mask,
    /// A mask in bits.
    Bits,
    /// Numbers below 256.
    Amount,
    /// That of a `Shuffle`.
    Pattern,
}

pub struct Writer {
    back_end: BackEnd,
    random: Rng,
    tape: Tape,
    slots: Slots,
    /// Each slot that the tape may write or must keep, and what is to be there at the end.
    expected: Vec<(u32, Vector)>,
    /// Of each value, if no guard skips it.
    values: Vec<(Kind, Halves)>,
    /// The values that the next step may use: none from a region that has ended.
    usable: Vec<Value>,
    is_skipped: bool,
}

impl Writer {
    pub fn new(back_end: BackEnd, seed: u64) -> Self {
        let (tape, slots, expected, values, usable, is_skipped) = Default::default();
        let random = Rng::with_seed(seed);
        Self { back_end, random, tape, slots, expected, values, usable, is_skipped }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn width(&mut self) -> bool {
        self.back_end.is_wide() && self.random.bool()
    }

    /// Often none, all, one or a run.
    fn lanes(&mut self) -> WideLaneSet {
        let [any, one, other] = [self.random.u32(..), self.random.u32(..32), self.random.u32(..16)];
        let (run, few) = (!0 >> one << other, any & 0xffff >> other);
        self.pick(&[0, !0, 0xffff, 0xff, 0xf, 1 << one, !(1 << one), !0 >> one, run, few, any])
    }

    fn halves(&mut self, kind: Kind) -> Halves {
        if kind == Kind::Mask {
            return mask_of(self.lanes());
        }
        let mut lane = |_| {
            let any = self.random.u16(..);
            match kind {
                Kind::Amount => self.pick(&[any % 18, any % 18, any % 256, 255 - any % 16]),
                Kind::Pattern => self.pick(&[0x8080, 0x0100 + 0x0202 * (any % 8)]),
                _ => self.pick(&[0, 0xffff, 0x8000, any % 4, any, any, any, any]),
            }
        };
        [(); 2].map(|()| Vector(std::array::from_fn(&mut lane)))
    }

    /// New slots, at a random distance from the last. The upper is only used if it is wide.
    fn slot(&mut self, halves: Halves, is_wide: bool) -> u32 {
        let gap = self.pick(&[0, 0, 0, 1, 1, 37]);
        let first = (self.slots.vectors.len() + gap).next_multiple_of(1 + usize::from(is_wide));
        self.slots.vectors.resize(first, Vector::default());
        self.slots.vectors.extend(halves);
        self.expected.extend((first as u32..).zip(halves));
        first as u32
    }

    fn add(&mut self, kind: Kind, halves: Halves, home: Option<u32>, is_wide: bool) -> Value {
        self.tape.homes.push(home);
        self.tape.forms.push(Form { is_wide, is_bits: kind == Kind::Bits });
        self.values.push((kind, halves));
        self.usable.push(self.values.len() as Value - 1);
        self.values.len() as Value - 1
    }

    /// Mostly a recent value, sometimes one that has long left the registers, and else a new one.
    fn operand(&mut self, kind: Kind, is_wide: bool) -> Value {
        for _ in 0..self.usable.len().min(4) {
            let among = self.pick(&[3, 40, 40, usize::MAX]).min(self.usable.len());
            let value = self.usable[self.usable.len() - 1 - self.random.usize(..among)];
            let found = self.values[value as usize].0;
            let suits = found == kind || kind == Kind::Any && found != Kind::Bits;
            if suits && (self.tape.forms[value as usize].is_wide || !is_wide) {
                return value;
            }
        }
        if kind == Kind::Bits {
            return self.operate(Opcode::Greater, is_wide, true);
        }
        let halves = self.halves(kind);
        self.leaf(kind, halves, is_wide)
    }

    /// New state or a constant.
    fn leaf(&mut self, kind: Kind, halves: Halves, is_wide: bool) -> Value {
        let home =
            (kind != Kind::Pattern && self.random.bool()).then(|| self.slot(halves, is_wide));
        // A constant is as wide as the back end.
        let is_wide = is_wide || home.is_none() && self.back_end.is_wide();
        let value = self.add(kind, halves, home, is_wide);
        self.tape.constants.extend(home.is_none().then_some((value, halves)));
        value
    }

    fn opcode(&mut self) -> Opcode {
        use Opcode::*;
        let (by, table) = (self.random.u8(..16), self.random.u8(..));
        let mut all = vec![Copy, And, AndNot, Or, Xor, Add, Sub, MulLow, MulHigh, Max, Equal];
        all.extend([Greater, Shl(by), Shr(by), Sar(by), Mux, Mux, Half(by % 2), Lookup, Shuffle]);
        if self.back_end != BackEnd::Avx2 {
            all.extend([Below, ShlBy, ShrBy]);
        }
        if self.back_end.is_wide() {
            let join = Join([by & 1 != 0, by & 2 != 0]);
            all.extend([join, Upper, Logic(table), Overlap, Disjoint, Keep, Blend]);
        }
        self.pick(&all)
    }

    fn operate(&mut self, opcode: Opcode, is_wide: bool, is_bits: bool) -> Value {
        let (is_wide, widths) = match opcode {
            Opcode::Half(_) | Opcode::Shuffle => (false, [false; 3]),
            Opcode::Upper => (false, [true; 3]),
            Opcode::Join([a, b]) => (true, [a, b, false]),
            _ => (is_wide, [is_wide; 3]),
        };
        let kinds = match opcode {
            Opcode::Mux => [Kind::Mask, Kind::Any, Kind::Any],
            Opcode::Keep | Opcode::Blend => [Kind::Bits, Kind::Any, Kind::Any],
            Opcode::ShlBy | Opcode::ShrBy => [Kind::Any, Kind::Amount, Kind::Any],
            Opcode::Shuffle => [Kind::Any, Kind::Pattern, Kind::Any],
            _ => [Kind::Any; 3],
        };
        let mut operands = [self.operand(kinds[0], widths[0]); 3];
        (1..opcode.arity()).for_each(|it| operands[it] = self.operand(kinds[it], widths[it]));
        // The halves of one value, in their own order, are that value.
        let is_same = opcode == Opcode::Join([false, true]) && operands[0] == operands[1];
        let opcode = if is_same { Opcode::Copy } else { opcode };
        let halves = evaluate(opcode, operands.map(|it| self.values[it as usize].1));
        let mask = if is_bits { Kind::Bits } else { Kind::Mask };
        let kind = if opcode.compares() { mask } else { Kind::Any };
        let result = self.add(kind, halves, None, is_wide);
        self.tape.steps.push(Step::Op { opcode, result, operands, is_wide });
        result
    }

    fn mask(&mut self, is_wide: bool) -> Value {
        let kind = if self.width() { Kind::Bits } else { Kind::Mask };
        self.operand(kind, is_wide)
    }

    fn store(&mut self, value: Value) {
        let (is_wide, old) = (self.tape.forms[value as usize].is_wide, self.halves(Kind::Any));
        let mask = (self.random.u8(..3) == 0).then(|| self.mask(is_wide));
        let slot = self.slot(old, is_wide);
        self.tape.steps.push(Step::Store { slot, mask, value, is_wide });
        let enable = mask.map_or([Vector::splat(!0); 2], |mask| self.values[mask as usize].1);
        let new = evaluate(Opcode::Mux, [enable, self.values[value as usize].1, old]);
        let first = self.expected.len() - 2;
        for half in (0..=usize::from(is_wide)).filter(|_| !self.is_skipped) {
            self.expected[first + half].1 = new[half];
        }
    }

    /// A guard around some steps. `skips` says what it must do.
    pub fn guard(&mut self, skips: bool, region: impl FnOnce(&mut Self)) {
        let (mask, set, lanes) = loop {
            let (is_wide, set) = (self.width(), self.random.bool());
            let lanes = self.lanes() & if is_wide { !0 } else { 0xffff };
            // The hardest mask: all other lanes would make the region run, and at most one of its own.
            let running = !lanes | u32::from(!skips) << self.random.u32(..32);
            let mask = match self.random.bool() {
                true => {
                    self.leaf(Kind::Mask, mask_of(if set { running } else { !running }), is_wide)
                }
                false => self.mask(is_wide),
            };
            let [low, high] = self.values[mask as usize].1.map(|it| WideLaneSet::from(it.lanes()));
            let found = high << LANES | low;
            if (lanes & if set { found } else { !found } == 0) == skips {
                break (mask, set, lanes);
            }
        };
        let (at, usable, was_skipped) = (self.tape.steps.len(), self.usable.len(), self.is_skipped);
        self.tape.steps.push(Step::Guard { mask, set, lanes, length: 0 });
        self.is_skipped |= skips;
        region(self);
        // Whether it ran shows in this store.
        let value = self.operand(Kind::Any, false);
        self.store(value);
        let length = (self.tape.steps.len() - at - 1) as u32;
        self.tape.steps[at] = Step::Guard { mask, set, lanes, length };
        self.usable.truncate(usable);
        self.is_skipped = was_skipped;
    }

    /// About so many operations, some of them in guards, and stores of half their results.
    pub fn write(&mut self, count: usize) {
        let mut left = count;
        while left > 0 {
            left -= 1;
            if self.random.u8(..8) == 0 {
                let (most, skips) = (self.pick(&[3, 3, 100]).min(left), self.random.u8(..3) == 0);
                let inner = self.random.usize(..=most);
                self.guard(skips, |it| it.write(inner));
                left -= inner;
                continue;
            }
            let (opcode, is_wide) = (self.opcode(), self.width());
            let is_bits = opcode.compares() && self.width();
            let result = self.operate(opcode, is_wide, is_bits);
            if !is_bits && self.random.bool() {
                self.store(result);
            }
        }
    }

    /// Stores the end of a chain of so many `MulHigh`s.
    pub fn write_products(&mut self, count: usize) {
        let mut value = self.operand(Kind::Any, false);
        for _ in 0..count {
            let (opcode, operands) = (Opcode::MulHigh, [value; 3]);
            let halves = evaluate(opcode, [self.values[value as usize].1; 3]);
            value = self.add(Kind::Any, halves, None, false);
            self.tape.steps.push(Step::Op { opcode, result: value, operands, is_wide: false });
        }
        self.store(value);
    }

    /// The next slots begin at this byte.
    pub fn leave_slots_until(&mut self, byte: usize) {
        self.slots.vectors.resize(byte / size_of::<Vector>(), Vector::default());
    }

    /// Runs the tape.
    pub fn check(mut self, label: &str) {
        let program = Program::new(&self.tape, &mut self.slots, self.back_end);
        let mut vectors: Vectors = self.slots.vectors[..].into();
        program.run(&mut vectors);
        for (slot, expected) in self.expected {
            assert_eq!(vectors[slot as usize], expected, "{}, {label}: slot {slot}", self.back_end);
        }
    }
}

fn mask_of(lanes: WideLaneSet) -> Halves {
    [lanes, lanes >> LANES].map(|it| Vector::mask(it as LaneSet))
}

/// [`Opcode::apply`] for both halves, and for the wide back end's opcodes too.
fn evaluate(opcode: Opcode, [a, b, c]: [Halves; 3]) -> Halves {
    let lanewise = |half: usize, value: &dyn Fn([u16; 3]) -> u16| {
        Vector(std::array::from_fn(|lane| value([a, b, c].map(|it| it[half].0[lane]))))
    };
    let bit = |table: u8, inputs: [u16; 3], bit: u16| {
        let row = inputs.iter().fold(0, |row, input| row << 1 | input >> bit & 1);
        u16::from(table >> row & 1) << bit
    };
    [0, 1].map(|half| match opcode {
        Opcode::Join(upper) => [a, b][half][usize::from(upper[half])],
        Opcode::Upper => a[1],
        Opcode::Logic(table) => lanewise(half, &|it| (0..16).map(|at| bit(table, it, at)).sum()),
        Opcode::Overlap => lanewise(half, &|[a, b, _]| if a & b != 0 { !0 } else { 0 }),
        Opcode::Disjoint => lanewise(half, &|[a, b, _]| if a & b == 0 { !0 } else { 0 }),
        Opcode::Keep => Opcode::And.apply(&a[half], &b[half], &c[half]),
        Opcode::Blend => Opcode::Mux.apply(&a[half], &b[half], &c[half]),
        _ => opcode.apply(&a[half], &b[half], &c[half]),
    })
}
