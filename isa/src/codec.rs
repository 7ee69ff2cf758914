//! Instructions to words and back. The two directions are exact inverses.

use crate::config::MAX_THREADS;
use crate::field::{self, Field};
use crate::graphics::shading::MAX_WORDS;
use crate::{
    Atomic, BARRIERS, Barrier, Caching, Combine, Compare, Condition, Geometry, Immediate,
    Instruction, Modifier, Modifiers, Op, Operand, Predicate, Register, Rounding, Segment, Shuffle,
    Slot, Space, Special, WARP_SIZE, Width,
};

/// Why an instruction has no word, or a word no instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// A value is out of its field's range.
    #[error("{1:#x} is no valid value of the field `{0}`")]
    Field(&'static str, u64),
    /// The operands or modifiers do not go together.
    #[error("{0}")]
    Illegal(&'static str),
}

type Result<T> = std::result::Result<T, CodecError>;

impl Instruction {
    /// The instruction's word.
    pub fn encode(&self) -> Result<u64> {
        let word = pack(self)?;
        if unpack(word)? != *self {
            return Err(CodecError::Illegal("an operand or modifier that the operation lacks"));
        }
        Ok(word)
    }

    /// The word's instruction.
    pub fn decode(word: u64) -> Result<Self> {
        let instruction = unpack(word)?;
        if pack(&instruction)? != word {
            return Err(CodecError::Illegal("bits that the operation does not use are set"));
        }
        Ok(instruction)
    }
}

impl Op {
    /// The bits of the fields that it has, with a register for any `b`.
    pub fn fields(self) -> u64 {
        let mut marker = Marker(field::OP.mask());
        // Every field has been visited by the time a rule can be found broken.
        _ = visit(&mut Instruction::new(self), &mut marker);
        marker.0
    }
}

fn pack(instruction: &Instruction) -> Result<u64> {
    let mut packer = Packer(0);
    packer.number(field::OP, &mut (instruction.op as u32))?;
    visit(&mut { *instruction }, &mut packer)?;
    Ok(packer.0)
}

fn unpack(word: u64) -> Result<Instruction> {
    let code = field::OP.get(word);
    let op = Op::from_code(code).ok_or(CodecError::Field(field::OP.name, code))?;
    let mut instruction = Instruction::new(op);
    visit(&mut instruction, &mut Unpacker(word))?;
    Ok(instruction)
}

/// Moves each field of the operation's row in the coder's direction.
fn visit(instruction: &mut Instruction, coder: &mut impl Coder) -> Result<()> {
    let Instruction { op, guard, d, a, b, c, pd, ps, offset, special, target, join, modifiers: m } =
        instruction;
    let row = op.row();
    coder.condition(field::GUARD, field::NEGATE_GUARD, guard)?;
    for slot in row.slots {
        match slot {
            Slot::D | Slot::Data => coder.index(field::D, &mut d.0)?,
            Slot::A => coder.index(field::A, &mut a.0)?,
            Slot::B => coder.operand(row.immediate, b)?,
            Slot::C => coder.index(field::C, &mut c.0)?,
            Slot::Pd => coder.index(field::PD, &mut pd.0)?,
            Slot::Ps => coder.condition(field::PS, field::NEGATE_PS, ps)?,
            Slot::Long => {
                let mut value = if let Operand::Immediate(value) = *b { value } else { 0 };
                coder.number(field::LONG, &mut value)?;
                *b = Operand::Immediate(value);
            }
            Slot::Special => coder.choice(field::IMMEDIATE, Special::ALL, special)?,
            Slot::Address => {
                coder.index(field::A, &mut a.0)?;
                *offset = coder.immediate(Immediate::Integer, *offset as u32)? as i32;
            }
            Slot::Word | Slot::Barrier => {
                *offset = coder.immediate(Immediate::Integer, *offset as u32)? as i32
            }
            Slot::Target => coder.number(field::TARGET, target)?,
            Slot::Join => coder.number(field::JOIN, join)?,
        }
    }
    for modifier in row.modifiers {
        use Modifier as M;
        match modifier {
            M::NegateA | M::InvertA | M::HalfA => coder.flag(field::NEGATE_A, &mut m.negate_a),
            M::NegateB | M::InvertB | M::HalfB => coder.flag(field::NEGATE_B, &mut m.negate_b),
            M::NegateC => coder.flag(field::NEGATE_C, &mut m.negate_c),
            M::AbsoluteA => coder.flag(field::ABSOLUTE_A, &mut m.absolute_a),
            M::AbsoluteB => coder.flag(field::ABSOLUTE_B, &mut m.absolute_b),
            M::Signed => coder.flag(field::SIGNED, &mut m.signed),
            M::SignedA => coder.flag(field::SIGNED_A, &mut m.signed_a),
            M::SignedB => coder.flag(field::SIGNED_B, &mut m.signed_b),
            M::Saturate => coder.flag(field::SATURATE, &mut m.saturate),
            M::High => coder.flag(field::HIGH, &mut m.high),
            M::Rounding => coder.choice(field::ROUNDING, Rounding::ALL, &mut m.rounding),
            M::Denormals => coder.flag(field::DENORMALS, &mut m.denormals),
            M::Generic => coder.flag(field::GENERIC, &mut m.generic),
            M::Caching => coder.choice(field::CACHING, Caching::ALL, &mut m.caching),
            M::Compare => coder.choice(field::COMPARE, Compare::ALL, &mut m.compare),
            M::Combine => coder.choice(field::COMBINE, Combine::ALL, &mut m.combine),
            M::Space => coder.choice(field::SPACE, Space::ALL, &mut m.space),
            M::Width => coder.choice(field::WIDTH, Width::ALL, &mut m.width),
            M::Atomic => coder.choice(field::ATOMIC, Atomic::ALL, &mut m.atomic),
            M::Geometry => coder.choice(field::GEOMETRY, Geometry::ALL, &mut m.geometry),
            M::Shuffle => coder.choice(field::SHUFFLE, Shuffle::ALL, &mut m.shuffle),
            M::Segment => coder.choice(field::SEGMENT, Segment::ALL, &mut m.segment),
            M::Transpose => coder.flag(field::TRANSPOSE, &mut m.transpose),
            M::AnyHit => coder.flag(field::ANY_HIT, &mut m.any_hit),
            M::PairD | M::PairSources => Ok(()),
        }?;
    }
    broken_rule(instruction).map_or(Ok(()), |rule| Err(CodecError::Illegal(rule)))
}

/// Why fields that are each in range do not go together.
fn broken_rule(it: &Instruction) -> Option<&'static str> {
    let Modifiers { space, width, atomic, geometry, generic, caching, .. } = it.modifiers;
    let Barrier { number, warps } = it.barrier();
    let wide_atomic = matches!(atomic, Atomic::Add | Atomic::Exchange | Atomic::CompareAndSwap)
        || (atomic == Atomic::FloatAdd && space == Space::Global && !generic);
    let misaligned = |(_, first, words): (_, Register, u32)| u32::from(first.0) % words != 0;
    Some(match it.op {
        _ if generic && space != Space::Global => "a generic address names no space",
        _ if caching != Caching::Global && space != Space::Global => {
            "only a global or generic load chooses its caches"
        }
        op if op.has(Slot::Barrier)
            && (number >= BARRIERS || warps as usize > MAX_THREADS / WARP_SIZE) =>
        {
            "a barrier is from 0 to 15, and waits for at most 1,024 threads"
        }
        Op::BarArrive if warps == 0 => "`bararrive` needs a number of threads, not `all`",
        Op::St if space == Space::Constant => "constant memory is read-only",
        Op::Atom if !matches!(space, Space::Global | Space::Shared) => {
            "atomics work on global or shared memory"
        }
        Op::Atom if width != Width::Word && !(width == Width::Double && wide_atomic) => {
            "atomics have 32 bits, or 64 for `add`, `exch` and `cas`, and for `fadd` in global memory"
        }
        Op::Tex | Op::Smp | Op::Smpb | Op::Smpl if width.bytes() < 4 => {
            "a texture fetch gives one, two or four whole registers"
        }
        op if op.samples() && !matches!(geometry, Geometry::Two | Geometry::Three) => {
            "a sample has two or three coordinates"
        }
        op if op.has(Slot::Word) && it.offset as u32 >= MAX_WORDS => "a word is from 0 to 511",
        Op::Ipa if it.offset % 4 != 0 => "a plane starts at a multiple of 4 words",
        Op::Out if width.bytes() < 4 => "an output is one, two or four whole registers",
        Op::Out if !(it.offset as u32).is_multiple_of(width.registers()) => {
            "a wide output starts at a multiple of its words"
        }
        Op::Ldm if width.bytes() < 4 => "`ldmatrix` fills one, two or four whole registers",
        op if op.reads_only_registers() && !matches!(it.b, Operand::Register(_)) => {
            "a matrix or a ray is in registers, so `b` must be one"
        }
        Op::Ld | Op::St | Op::Out if misaligned((Slot::D, it.d, width.registers())) => WIDE,
        _ if it.spans().any(misaligned) => WIDE,
        _ if it.registers() > Register::ZERO.0.into() => "a wide operand cannot go on into `rz`",
        _ => return None,
    })
}

const WIDE: &str = "a wide operand needs an aligned pair or four of registers";

trait Coder {
    fn number(&mut self, field: Field, value: &mut u32) -> Result<()>;

    fn index(&mut self, field: Field, index: &mut u8) -> Result<()> {
        let mut value = u32::from(*index);
        self.number(field, &mut value)?;
        *index = value as u8;
        Ok(())
    }

    fn choice<T: Copy + PartialEq>(&mut self, field: Field, all: &[T], it: &mut T) -> Result<()> {
        let mut code = all.iter().position(|v| v == it).unwrap_or(all.len()) as u32;
        self.number(field, &mut code)?;
        *it = *all.get(code as usize).ok_or(CodecError::Field(field.name, code.into()))?;
        Ok(())
    }

    fn flag(&mut self, field: Field, flag: &mut bool) -> Result<()> {
        self.choice(field, &[false, true], flag)
    }

    fn condition(&mut self, index: Field, negate: Field, condition: &mut Condition) -> Result<()> {
        let Condition { predicate: Predicate(number), negated } = condition;
        self.index(index, number)?;
        self.flag(negate, negated)
    }

    fn immediate(&mut self, kind: Immediate, value: u32) -> Result<u32> {
        let error = CodecError::Field(field::IMMEDIATE.name, value.into());
        let mut bits = kind.compress(value).ok_or(error)?;
        self.number(field::IMMEDIATE, &mut bits)?;
        Ok(kind.expand(bits))
    }

    fn operand(&mut self, immediate: Immediate, operand: &mut Operand) -> Result<()> {
        let (mut kind, mut value) = match *operand {
            Operand::Register(register) => (0, register.0.into()),
            Operand::Immediate(value) => (1, value),
            Operand::Constant(address) => (2, address),
        };
        let before = kind;
        self.number(field::B_KIND, &mut kind)?;
        if kind != before {
            value = 0;
        }
        *operand = match kind {
            0 => self.number(field::B, &mut value).map(|()| Register(value as u8).into())?,
            1 => Operand::Immediate(self.immediate(immediate, value)?),
            2 => self.number(field::CONSTANT, &mut value).map(|()| Operand::Constant(value))?,
            _ => return Err(CodecError::Field(field::B_KIND.name, kind.into())),
        };
        if matches!(operand, Operand::Constant(address) if *address % 4 != 0) {
            return Err(CodecError::Illegal("a constant operand's address is a multiple of 4"));
        }
        Ok(())
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

struct Packer(u64);

impl Coder for Packer {
    fn number(&mut self, field: Field, value: &mut u32) -> Result<()> {
        let value = u64::from(*value);
        if value >> field.width != 0 {
            return Err(CodecError::Field(field.name, value));
        }
        self.0 |= value << field.offset;
        Ok(())
    }
}

struct Marker(u64);

impl Coder for Marker {
    fn number(&mut self, field: Field, _: &mut u32) -> Result<()> {
        self.0 |= field.mask();
        Ok(())
    }
}

struct Unpacker(u64);

impl Coder for Unpacker {
    fn number(&mut self, field: Field, value: &mut u32) -> Result<()> {
        *value = field.get(self.0) as u32;
        Ok(())
    }
}
