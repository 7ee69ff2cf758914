//! Comparisons and selections.

use tesla_isa::{Combine, Compare};

use super::half::{flushed, is_on_halves};
use super::integer::compare;
use super::operand::{F32, U32};
use super::{Selected, Selector, invalid};
use crate::ir::{Double, Flag};
use crate::ptx::{Instruction, Kind, Operand, Type};

const HALF_ONE: u32 = 0x3c00;

/// The comparison among the suffixes, and the type as which it reads its operands.
fn comparison(it: &Instruction, ty: Type) -> Option<(Compare, Type)> {
    const UNSIGNED: [(&str, Compare); 4] = [
        ("lo", Compare::Less),
        ("ls", Compare::LessEqual),
        ("hi", Compare::Greater),
        ("hs", Compare::GreaterEqual),
    ];
    let named = Compare::ALL.iter().find(|compare| it.has(compare.name()));
    if ty.kind == Kind::Float {
        return Some((*named?, ty));
    }
    match UNSIGNED.iter().find(|(name, _)| it.has(name)) {
        Some(&(_, compare)) => Some((compare, Type { kind: Kind::Unsigned, ..ty })),
        None => named.filter(|&&it| (it as u8) < Compare::Ordered as u8).map(|&it| (it, ty)),
    }
}

impl<'a> Selector<'a, '_> {
    /// `setp` and `set`.
    pub(super) fn set(&mut self, it: &Instruction, first: Type) -> Selected {
        let is_pair = it.suffixes().last() == Some("f16x2");
        let ty = if is_on_halves(it) { F32 } else { it.types().last().unwrap_or(first) };
        let Some((how, ty)) = comparison(it, ty) else {
            return invalid("it needs a comparison that suits its type");
        };
        let (a, b, denormals) = (&it.operands[1], &it.operands[2], self.keeps_denormals(it));
        // Halves are compared as floats.
        let of_halves = |shift: u32| -> Selected<Flag<'a>> {
            let read = |x| self.word(x, U32).map(|x| self.widen_half(flushed(it, x) >> shift));
            Ok(read(a)?.compare_floats(how, read(b)?))
        };
        let outcome = match (ty.kind, ty.bits) {
            _ if is_on_halves(it) => of_halves(0)?,
            (Kind::Float, 64) => Double(self.raw(a, ty)?).compare(how, Double(self.raw(b, ty)?)),
            (Kind::Float, _) => {
                self.word(a, ty)?.compare_floats_with(denormals, how, self.word(b, ty)?)
            }
            (_, 64) => compare(self.long(a, ty)?, how, self.long(b, ty)?, ty),
            _ => self.word(a, ty)?.compare(how, ty.signed(), self.word(b, ty)?),
        };
        let second = if is_pair { of_halves(16)? } else { !outcome };
        let other = it.operands.get(3).map(|operand| self.flag(operand)).transpose()?;
        let combine = Combine::ALL[1..].iter().find(|combine| it.has(combine.name()));
        let combined = |flag: Flag<'a>| match combine.zip(other) {
            Some((&combine, other)) => flag.combine(combine, other),
            None => flag,
        };
        match &it.operands[0] {
            _ if it.name() == "set" && first.bits == 64 => invalid("its result has 32 bits"),
            to if it.name() == "set" => {
                let truth = match it.suffixes().find(|suffix| Type::named(suffix).is_some()) {
                    Some("f32") => 1_f32.to_bits(),
                    Some("f16" | "f16x2") => HALF_ONE,
                    _ if is_pair => 0xffff,
                    _ => u32::MAX,
                };
                let low = combined(outcome).select(truth, 0);
                self.write(
                    to,
                    if is_pair { low | combined(second).select(truth << 16, 0) } else { low },
                )
            }
            Operand::List(both) if both.len() == 2 => {
                self.write_flag(&both[0], combined(outcome))?;
                self.write_flag(&both[1], combined(second))
            }
            to => self.write_flag(to, combined(outcome)),
        }
    }

    /// `selp` and `slct`.
    pub(super) fn choose(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (a, b) = (self.raw(&it.operands[1], ty)?, self.raw(&it.operands[2], ty)?);
        let (by, denormals) = (&it.operands[3], self.keeps_denormals(it));
        let first = match it.types().nth(1) {
            None => self.flag(by)?,
            Some(F32) => {
                self.word(by, F32)?.compare_floats_with(denormals, Compare::GreaterEqual, 0)
            }
            Some(ty) => !self.word(by, ty)?.is_negative(),
        };
        self.write_long(&it.operands[0], first.select_long(a, b))
    }
}
