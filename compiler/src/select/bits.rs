//! Logic, shifts and bit fields.

use tesla_isa::{Compare, Modifiers, Op};

use super::integer::compare;
use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::{Long, Word};
use crate::ptx::{Instruction, Kind, Number, Operand, Type};

fn population(word: Word) -> Word {
    let pairs = word - ((word >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f;
    let halves = bytes + (bytes >> 8);
    (halves + (halves >> 16)) & 0x3f
}

fn reverse(word: Word) -> Word {
    let masks = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)];
    let within_halves =
        masks.into_iter().fold(word, |it, (by, mask)| ((it >> by) & mask) | ((it & mask) << by));
    (within_halves >> 16) | (within_halves << 16)
}

/// The low `count` bits set.
fn low_ones(count: Word) -> Long {
    (count.builder.long(u64::MAX) << count).map(|half| !half)
}

impl<'a> Selector<'a, '_> {
    pub(super) fn logic(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (to, first, last) =
            (&it.operands[0], &it.operands[1], &it.operands[it.operands.len() - 1]);
        if ty.kind == Kind::Predicate {
            let (a, b) = (self.flag(first)?, self.flag(last)?);
            let result = match it.name() {
                "and" => a & b,
                "or" => a | b,
                "xor" => a ^ b,
                _ => !a,
            };
            return self.write_flag(to, result);
        }
        if it.name() == "cnot" {
            let zero = compare(self.long(first, ty)?, Compare::Equal, self.b.long(0), ty);
            return self.write(to, zero.select(1, 0));
        }
        let each = |a: Word<'a>, b: Word<'a>| match it.name() {
            "and" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            _ => !a,
        };
        let (a, b) = (self.raw(first, ty)?, self.raw(last, ty)?);
        match ty.bits {
            64 => self.write_long(to, a.zip(b, each)),
            _ => self.write(to, each(a.low, b.low)),
        }
    }

    /// `lop3`: the truth table as a tree of selections, most of which fold away.
    pub(super) fn look_up(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b, c] = self.words(it, ty)?;
        let Operand::Number(Number::Integer(table)) = it.operands[4] else {
            return invalid("the truth table should be a number");
        };
        let mut rows: Vec<_> =
            (0..8).map(|row| self.b.word(-((table >> row) & 1) as u32)).collect();
        for input in [c, b, a] {
            rows = rows.chunks(2).map(|pair| pair[0] ^ (input & (pair[0] ^ pair[1]))).collect();
        }
        self.write(&it.operands[0], rows[0])
    }

    pub(super) fn shift(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (a, count) = (self.raw(&it.operands[1], ty)?, self.word(&it.operands[2], U32)?);
        let result = match (it.name(), ty.bits) {
            ("shl", 64) => a << count,
            ("shr", 64) => a.shift_right(ty.signed(), count),
            ("shl", _) => (a.low << count).widen(false),
            (_, bits) => {
                a.low.extend(ty.signed(), bits).shift_right(ty.signed(), count).widen(false)
            }
        };
        self.write_long(&it.operands[0], result)
    }

    pub(super) fn funnel_shift(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [low, high, count] = self.words(it, ty)?;
        let count = if it.has("clamp") { count.min(false, 32) } else { count & 31 };
        let (left, right) = if it.has("l") { (count, -count + 32) } else { (-count + 32, count) };
        self.write(&it.operands[0], (high << left) | (low >> right))
    }

    pub(super) fn scan_bits(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (to, a, wide) = (&it.operands[0], self.long(&it.operands[1], ty)?, ty.bits == 64);
        let is_native = self.context.options.config.bit_instructions;
        let ones = |it: Word<'a>| if is_native { it.through(Op::Popc) } else { population(it) };
        let reverse = |it: Word<'a>| if is_native { it.through(Op::Brev) } else { reverse(it) };
        let zeros = |it: Long<'a>| match (is_native, wide) {
            (true, true) => {
                it.high.equals(0).select(it.low.through(Op::Clz), 0) + it.high.through(Op::Clz)
            }
            (true, false) => it.low.through(Op::Clz),
            (false, true) => it.leading_zeros(),
            (false, false) => it.low.leading_zeros(),
        };
        match it.name() {
            "popc" => self.write(to, ones(a.low) + ones(a.high)),
            "clz" => self.write(to, zeros(a)),
            "brev" if wide => self.write_long(to, Long { low: a.high, high: a.low }.map(reverse)),
            "brev" => self.write(to, reverse(a.low)),
            _ => {
                let zeros =
                    zeros(if ty.signed() { a.map(|it| it ^ a.high.sign_mask()) } else { a });
                if it.has("shiftamt") {
                    self.write(to, zeros.equals(ty.bits).select(u32::MAX, zeros))
                } else {
                    self.write(to, -zeros + (ty.bits - 1))
                }
            }
        }
    }

    /// The position and the length of a bit field, from the last two operands.
    fn field(&self, it: &Instruction) -> Selected<(Word<'a>, Word<'a>)> {
        let from_end = |back: usize| self.word(&it.operands[it.operands.len() - back], U32);
        Ok((from_end(2)? & 0xff, from_end(1)? & 0xff))
    }

    pub(super) fn extract_field(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (a, (position, length)) = (self.long(&it.operands[1], ty)?, self.field(it)?);
        let moved = match ty.bits {
            64 => a.shift_right(ty.signed(), position),
            _ => a.low.shift_right(ty.signed(), position).widen(false),
        };
        let field = if ty.signed() {
            let spare = (-length + ty.bits).max(true, 0);
            match ty.bits {
                64 => (moved << spare).shift_right(true, spare),
                _ => (moved.low << spare).shift_right(true, spare).widen(false),
            }
        } else {
            moved.zip(low_ones(length), |half, mask| half & mask)
        };
        self.write_long(&it.operands[0], field)
    }

    pub(super) fn insert_field(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (field, whole) = (self.raw(&it.operands[1], ty)?, self.raw(&it.operands[2], ty)?);
        let (position, length) = self.field(it)?;
        let mask = low_ones(length) << position;
        let inside = (field << position).zip(mask, |half, mask| half & mask);
        let outside = whole.zip(mask, |half, mask| half & !mask);
        self.write_long(&it.operands[0], inside.zip(outside, |a, b| a | b))
    }

    /// `bmsk` and `szext`.
    pub(super) fn mask(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, length] = self.words(it, ty)?;
        let limit =
            |count: Word<'a>| if it.has("wrap") { count & 31 } else { count.min(false, 32) };
        let spare = -limit(length) + 32;
        let result = match it.name() {
            "bmsk" => low_ones(limit(length)).low << limit(a),
            _ => (a << spare).shift_right(ty.signed(), spare),
        };
        self.write(&it.operands[0], result)
    }

    pub(super) fn permute(&mut self, it: &Instruction, ty: Type) -> Selected {
        /// For each mode, the selectors that the control's low two bits stand for, from the top.
        const MODES: [(&str, u64); 6] = [
            ("f4e", 0x6543_5432_4321_3210),
            ("b4e", 0x0123_7012_6701_5670),
            ("rc8", 0x3333_2222_1111_0000),
            ("ecl", 0x3333_3222_3211_3210),
            ("ecr", 0x3210_2210_1110_0000),
            ("rc16", 0x3232_1010_3232_1010),
        ];
        let [low, high, mut control] = self.words(it, ty)?;
        if let Some((_, selectors)) = MODES.iter().find(|(name, _)| it.has(name)) {
            control = self.b.long(*selectors).shift_right(false, (control & 3) << 4).low;
        }
        if self.context.options.config.bit_instructions {
            let bytes = low.ternary(Op::Prmt, Modifiers::default(), control, high);
            return self.write(&it.operands[0], bytes);
        }
        let byte = |place: u32| {
            let selector = control >> (4 * place);
            let byte = (selector & 4).equals(0).select(low, high) >> ((selector & 3) << 3);
            let byte = (selector & 8).equals(0).select(byte, (byte << 24).sign_mask());
            (byte & 0xff) << (8 * place)
        };
        self.write(&it.operands[0], byte(0) | byte(1) | byte(2) | byte(3))
    }
}
