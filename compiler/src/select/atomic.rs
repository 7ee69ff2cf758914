//! `atom` and `red`. Those that the chip lacks are loops around compare-and-swap.

use tesla_isa::{Atomic, Compare, Modifiers, Op, Rounding, Space};

use super::memory::Location;
use super::{Selected, Selector, invalid};
use crate::ir::{self, Double, Long};
use crate::ptx::{Instruction, Kind, Type};

/// The operation among the suffixes, if it takes this type.
fn operation(it: &Instruction, ty: Type) -> Option<Atomic> {
    let integer = matches!(ty.kind, Kind::Signed | Kind::Unsigned);
    it.suffixes().find_map(|suffix| {
        Some(match suffix {
            "add" if ty.kind != Kind::Bits => Atomic::Add,
            "min" if ty.signed() => Atomic::SignedMin,
            "max" if ty.signed() => Atomic::SignedMax,
            "min" if integer => Atomic::UnsignedMin,
            "max" if integer => Atomic::UnsignedMax,
            "inc" if integer && ty.bits == 32 => Atomic::Increment,
            "dec" if integer && ty.bits == 32 => Atomic::Decrement,
            "exch" => Atomic::Exchange,
            "cas" => Atomic::CompareAndSwap,
            "and" => Atomic::And,
            "or" => Atomic::Or,
            "xor" => Atomic::Xor,
            _ => return None,
        })
    })
}

/// Whether every chip with atomics of this size has the operation as an instruction.
fn is_native(atomic: Atomic, ty: Type) -> bool {
    match atomic {
        Atomic::Add => ty.kind != Kind::Float,
        Atomic::Exchange | Atomic::CompareAndSwap => true,
        _ => ty.bits == 32,
    }
}

/// What an operation that is not native leaves in memory.
fn changed<'a>(atomic: Atomic, ty: Type, old: Long<'a>, value: Long<'a>) -> Long<'a> {
    let keep_if = |compare| old.compare(compare, ty.signed(), value).select_long(old, value);
    match atomic {
        Atomic::Add if ty.bits == 32 => {
            old.low.binary(Op::Fadd, Modifiers::default(), value.low).widen(false)
        }
        Atomic::Add => Double(old).apply(Op::Dadd, Rounding::Nearest, &[Double(value)]).0,
        Atomic::SignedMin | Atomic::UnsignedMin => keep_if(Compare::Less),
        Atomic::SignedMax | Atomic::UnsignedMax => keep_if(Compare::Greater),
        Atomic::And => old.zip(value, |a, b| a & b),
        Atomic::Or => old.zip(value, |a, b| a | b),
        _ => old.zip(value, |a, b| a ^ b),
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn atomic(&mut self, it: &Instruction, ty: Type) -> Selected {
        let Some(atomic) = operation(it, ty) else {
            return invalid("it needs an operation that suits its type");
        };
        let (results, sources) = it.operands.split_at(usize::from(it.name() == "atom"));
        let place = self.location(it, &sources[0])?;
        let values = sources[1..].iter().map(|operand| self.raw(operand, ty));
        let values = values.collect::<Selected<Vec<_>>>()?;
        let fence_for = |order| {
            if it.has(order) || it.has("acq_rel") {
                self.b.effect(ir::Kind::Machine(Op::Membar), &[]);
            }
        };
        fence_for("release");
        let config = &self.context.options.config;
        let adds_floats = atomic == Atomic::Add && ty.kind == Kind::Float && config.float_atomics;
        let old = if adds_floats && ty.bits == 32 {
            place.change(Atomic::FloatAdd, ty, &values)?
        } else if adds_floats && config.double_atomics {
            self.add_double(place, ty, values[0])?
        } else if is_native(atomic, ty) {
            place.change(atomic, ty, &values)?
        } else {
            self.retry(place, ty, |old| changed(atomic, ty, old, values[0]))?
        };
        fence_for("acquire");
        results.iter().try_for_each(|to| self.write_long(to, old))
    }

    /// Only global memory has an adder of doubles.
    fn add_double(&self, place: Location<'a>, ty: Type, value: Long<'a>) -> Selected<Long<'a>> {
        let b = self.b;
        let (halves, elsewhere, done) = (b.values(2), b.block(), b.block());
        let give = |old: Long| {
            b.assign(halves[0], old.low);
            b.assign(halves[1], old.high);
        };
        b.branch(!place.is_in(Space::Global), elsewhere);
        give(place.within(Space::Global).change(Atomic::FloatAdd, ty, &[value])?);
        b.branch(ir::Operand::TRUE, done);
        b.start(elsewhere);
        give(self.retry(place, ty, |old| changed(Atomic::Add, ty, old, value))?);
        b.enter(done);
        Ok(Long { low: b.word(halves[0]), high: b.word(halves[1]) })
    }

    /// Swaps in the `new` value until no other thread has come between, and gives the old one. Some
    /// thread succeeds in each turn and none waits for another, so a warp cannot lock itself up.
    fn retry(
        &self,
        place: Location<'a>,
        ty: Type,
        new: impl Fn(Long<'a>) -> Long<'a>,
    ) -> Selected<Long<'a>> {
        let b = self.b;
        let (halves, again) = (b.values(2), b.block());
        let expect = |it: Long| {
            b.assign(halves[0], it.low);
            b.assign(halves[1], it.high);
        };
        expect(place.peek(ty));
        b.enter(again);
        let expected = Long { low: b.word(halves[0]), high: b.word(halves[1]) };
        let found = place.change(Atomic::CompareAndSwap, ty, &[expected, new(expected)])?;
        let lost = match ty.bits {
            64 => found.compare(Compare::NotEqual, false, expected),
            _ => !found.low.equals(expected.low),
        };
        expect(found);
        b.branch(lost, again);
        Ok(found)
    }
}
