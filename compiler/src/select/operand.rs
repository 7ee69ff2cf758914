//! Reading and writing operands.

use tesla_isa::config::MAX_CORE_WARPS;
use tesla_isa::{Modifiers, Space, Special};

use super::memory::Location;
use super::{Home, Selected, Selector, invalid};
use crate::error::Cause;
use crate::ir::{self, Flag, Long, Word};
use crate::module::{Symbol, function_address};
use crate::ptx::{GRID_ID, Instruction, Kind, Number, Operand, Type};

pub const U32: Type = Type { kind: Kind::Unsigned, bits: 32 };
pub const F32: Type = Type { kind: Kind::Float, bits: 32 };

impl Type {
    pub(super) fn signed(self) -> bool {
        self.kind == Kind::Signed
    }
}

/// The `count` parts of a vector operand. A scalar is one part.
pub fn parts(operand: &Operand, count: usize) -> Selected<&[Operand]> {
    let parts = match operand {
        Operand::Vector(parts) => parts,
        _ => std::slice::from_ref(operand),
    };
    if parts.len() == count { Ok(parts) } else { invalid(format!("it moves {count} values")) }
}

impl<'a> Selector<'a, '_> {
    /// The bits of an operand. Those above its type's are arbitrary.
    pub(super) fn raw(&self, operand: &Operand, ty: Type) -> Selected<Long<'a>> {
        let b = self.b;
        match operand {
            &Operand::Register(index) => {
                let declared = self.function.registers[index];
                if declared.kind == Kind::Predicate {
                    return invalid("a predicate stands where a number should");
                }
                // A copy, as the instruction may write the register before it is done with this.
                let read = |half: usize| {
                    let sources = [self.registers[index][half].into()];
                    b.compute(ir::Kind::Copy, Modifiers::default(), &sources)
                };
                let high = if declared.bits == 64 && ty.bits == 64 { read(1) } else { b.word(0) };
                Ok(Long { low: read(0), high })
            }
            Operand::Number(number) => Ok(b.long(number.bits(ty))),
            Operand::Symbol(name, 0) if name == GRID_ID => {
                let (space, address) = self.address_of(operand)?;
                Ok(Location::new(space, address).load(b, U32, 1)[0].widen(false))
            }
            Operand::Symbol(name, 0) if name.starts_with('%') && self.symbol(name).is_none() => {
                Ok(self.special(name)?.widen(false))
            }
            Operand::Symbol(..) | Operand::Variable(..) => {
                Ok(self.address_of(operand)?.1.widen(false))
            }
            _ => invalid("an operand should be a register, a number or a variable"),
        }
    }

    /// An operand, extended from its type to 64 bits. What goes unused costs nothing in the end.
    pub(super) fn long(&self, operand: &Operand, ty: Type) -> Selected<Long<'a>> {
        let raw = self.raw(operand, ty)?;
        Ok(if ty.bits == 64 {
            raw
        } else {
            raw.low.extend(ty.signed(), ty.bits).widen(ty.signed())
        })
    }

    /// The low word of an operand, extended from its type.
    pub(super) fn word(&self, operand: &Operand, ty: Type) -> Selected<Word<'a>> {
        Ok(self.raw(operand, ty)?.low.extend(ty.signed(), ty.bits))
    }

    /// The first `N` sources, as words.
    pub(super) fn words<const N: usize>(
        &self,
        it: &Instruction,
        ty: Type,
    ) -> Selected<[Word<'a>; N]> {
        let mut words = [self.b.word(0); N];
        for (word, operand) in words.iter_mut().zip(&it.operands[1..]) {
            *word = self.word(operand, ty)?;
        }
        Ok(words)
    }

    /// The words of a vector that must have `count` of them.
    pub(super) fn vector(&self, operand: &Operand, count: usize) -> Selected<Vec<ir::Operand>> {
        parts(operand, count)?.iter().map(|it| Ok(self.word(it, U32)?.operand)).collect()
    }

    pub(super) fn write_vector(&self, operand: &Operand, words: &[ir::Value]) -> Selected {
        let mut pairs = parts(operand, words.len())?.iter().zip(words);
        pairs.try_for_each(|(to, &word)| self.write(to, self.b.word(word)))
    }

    pub(super) fn flag(&self, operand: &Operand) -> Selected<Flag<'a>> {
        match *operand {
            Operand::Not(index) => Ok(!self.flag(&Operand::Register(index))?),
            Operand::Register(index) if self.function.registers[index].kind == Kind::Predicate => {
                let sources = [self.registers[index][0].into()];
                Ok(self.b.test(ir::Kind::Copy, Modifiers::default(), &sources))
            }
            Operand::Number(Number::Integer(value)) => Ok(self.b.flag(u32::from(value != 0))),
            Operand::Symbol(ref name, _) => invalid(format!("`{name:.60}` is not declared")),
            _ => invalid("an operand should be a predicate"),
        }
    }

    /// The values of a destination, and their number.
    fn destination(&self, operand: &Operand, predicate: bool) -> Selected<&[ir::Value]> {
        match *operand {
            Operand::Sink => Ok(&[]),
            Operand::Register(index) => match self.function.registers[index] {
                ty if (ty.kind == Kind::Predicate) == predicate => {
                    Ok(&self.registers[index][..ty.bits.div_ceil(32) as usize])
                }
                _ if predicate => invalid("the destination should be a predicate"),
                _ => invalid("the destination should not be a predicate"),
            },
            Operand::Symbol(ref name, _) => {
                invalid(format!("`{name:.60}` is no declared register"))
            }
            _ => invalid("the destination should be a register"),
        }
    }

    pub(super) fn write_long(&self, operand: &Operand, long: Long) -> Selected {
        let halves = self.destination(operand, false)?.iter().zip([long.low, long.high]);
        halves.for_each(|(&to, from)| self.b.assign(to, from));
        Ok(())
    }

    pub(super) fn write(&self, operand: &Operand, word: Word) -> Selected {
        self.write_long(operand, word.widen(false))
    }

    pub(super) fn write_flag(&self, operand: &Operand, flag: Flag) -> Selected {
        self.destination(operand, true)?.iter().for_each(|&to| self.b.assign(to, flag));
        Ok(())
    }

    fn symbol(&self, name: &str) -> Option<Symbol> {
        self.context.module.symbol(self.source, name)
    }

    /// The space of a variable, and its address there.
    pub(super) fn address_of(&self, operand: &Operand) -> Selected<(Space, Word<'a>)> {
        let (b, context) = (self.b, &*self.context);
        let (space, base, offset) = match *operand {
            Operand::Variable(index, offset) => match self.homes[index] {
                Home::Constant(address) => (Space::Constant, b.word(address), offset),
                Home::Local(base, at) => (Space::Local, b.word(base) + at, offset),
                Home::Values(_) => {
                    return invalid("only `ld.param` and `st.param` reach a parameter");
                }
            },
            Operand::Symbol(ref name, offset) => match self.symbol(name) {
                Some(Symbol::Function(index)) => {
                    (Space::Global, b.word(function_address(index)), 0)
                }
                Some(Symbol::Shared(index)) => {
                    (Space::Shared, b.word(context.plan.shared_addresses[&index]), offset)
                }
                Some(Symbol::Local(index)) => {
                    (Space::Local, b.word(context.locals[&index]), offset)
                }
                Some(Symbol::Variable(index)) => {
                    let address = context.module.address(index, &context.options.addresses);
                    let space = context.module.variables()[index].space;
                    (space, b.word(address.map_err(|error| error.cause)?), offset)
                }
                None => return invalid(format!("`{name:.60}` is not declared")),
            },
            _ => return invalid("an operand should be a variable"),
        };
        Ok((space, base + offset as u32))
    }

    fn special(&self, name: &str) -> Selected<Word<'a>> {
        let b = self.b;
        let read = |special| b.compute(ir::Kind::Special(special), Modifiers::default(), &[]);
        let exists = |it: &&Special| match it {
            Special::BlockZ | Special::GridZ => self.context.options.config.grid_depth,
            _ => !matches!(it, Special::BarrierCount | Special::Elsewhere),
        };
        if let Some(&special) =
            Special::ALL.iter().filter(exists).find(|it| it.name() == &name[1..])
        {
            return Ok(read(special));
        }
        let from_lane = |ones: u32| b.word(ones) << read(Special::Lane);
        let is_numbered = |stem, count| {
            name[1..]
                .strip_prefix(stem)
                .and_then(|it| it.parse().ok())
                .is_some_and(|it: u32| it < count)
        };
        Ok(match &name[1..] {
            // No profiler sets up the counters, and no driver the environment.
            _ if is_numbered("pm", 8) || is_numbered("envreg", 32) => b.word(0),
            // A grid without depth is one block deep.
            "ctaid.z" | "tid.w" | "ntid.w" | "ctaid.w" | "nctaid.w" => b.word(0),
            "nctaid.z" => b.word(1),
            "nwarpid" => b.word(self.context.options.config.warps.max(MAX_CORE_WARPS) as u32),
            "nsmid" => b.word(tesla_isa::config::MAX_SMS as u32),
            "clock64" => read(Special::Clock),
            "lanemask_eq" => from_lane(1),
            "lanemask_ge" => from_lane(!0),
            "lanemask_gt" => from_lane(!1),
            "lanemask_lt" => !from_lane(!0),
            "lanemask_le" => !from_lane(!1),
            "globaltimer" | "globaltimer_lo" | "globaltimer_hi" | "dynamic_smem_size"
            | "total_smem_size" | "clock_hi" => {
                let (feature, instruction) = ("special registers of this kind", name.to_owned());
                return Err(Cause::Unsupported { feature, instruction });
            }
            _ => return invalid(format!("`{name:.60}` is not declared")),
        })
    }
}
