//! An instruction, decoded.

use crate::{
    Atomic, Caching, Combine, Compare, Geometry, Modifier, NO_JOIN, Op, Rounding, Segment, Shuffle,
    Slot, Space, Special, WARP_SIZE, Width,
};

/// One of a thread's 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u8);

impl Register {
    /// `rz`: reads as zero and ignores writes. The registers below it are real.
    pub const ZERO: Self = Self(127);
}

/// One of a thread's one-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate(pub u8);

impl Predicate {
    /// `pt`: reads as true and ignores writes. The predicates below it are real.
    pub const TRUE: Self = Self(7);
}

/// A predicate or its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The predicate.
    pub predicate: Predicate,
    /// The condition holds where the predicate is false.
    pub negated: bool,
}

impl Condition {
    /// `pt`
    pub const ALWAYS: Self = Self { predicate: Predicate::TRUE, negated: false };
    /// `!pt`
    pub const NEVER: Self = Self { predicate: Predicate::TRUE, negated: true };
}

/// The second source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register.
    Register(Register),
    /// These 32 bits, which the operation's [`crate::Immediate`] must be able to hold.
    Immediate(u32),
    /// The aligned word at this byte address of constant memory.
    Constant(u32),
}

/// One of a block's barriers, as an instruction names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Which one: below [`crate::BARRIERS`].
    pub number: u32,
    /// The warps that it waits for, or 0 for all that have not finished.
    pub warps: u32,
}

impl Barrier {
    /// The `offset` of an instruction that names it.
    pub const fn offset(self) -> i32 {
        (self.warps * WARP_SIZE as u32 + self.number) as i32
    }
}

/// The variations of an instruction. Those that its row does not list keep their defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Negate `a`, invert it, or take its high half, as the row says.
    pub negate_a: bool,
    /// The same for `b`.
    pub negate_b: bool,
    /// Negate `c`.
    pub negate_c: bool,
    /// Clear the sign of `a`, before negating.
    pub absolute_a: bool,
    /// Clear the sign of `b`, before negating.
    pub absolute_b: bool,
    /// Integers are signed.
    pub signed: bool,
    /// The bytes or halves of `a` are signed.
    pub signed_a: bool,
    /// The bytes of `b` are signed.
    pub signed_b: bool,
    /// Clamp to [0, 1].
    pub saturate: bool,
    /// Take the high part of the product.
    pub high: bool,
    /// Keep denormal floats.
    pub denormals: bool,
    /// Each thread's address chooses the space. `space` is then global.
    pub generic: bool,
    /// Which caches a global load uses.
    pub caching: Caching,
    /// The rounding.
    pub rounding: Rounding,
    /// The comparison.
    pub compare: Compare,
    /// How the comparison meets `ps`.
    pub combine: Combine,
    /// The address space.
    pub space: Space,
    /// The size of the data.
    pub width: Width,
    /// The change that an atomic makes.
    pub atomic: Atomic,
    /// A texture's coordinates.
    pub geometry: Geometry,
    /// How a shuffle finds its source.
    pub shuffle: Shuffle,
    /// The groups of threads within which it does.
    pub segment: Segment,
    /// Transpose the matrices that are loaded.
    pub transpose: bool,
    /// A ray stops at the first hit that is found.
    pub any_hit: bool,
}

/// An instruction. Operands that its row does not list are as [`Instruction::new`] leaves them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// Which of the warp's active threads take part.
    pub guard: Condition,
    /// The destination, or the data of a store.
    pub d: Register,
    /// The first source, or an address.
    pub a: Register,
    /// The second source.
    pub b: Operand,
    /// The third source.
    pub c: Register,
    /// The destination predicate.
    pub pd: Predicate,
    /// The source predicate.
    pub ps: Condition,
    /// What is added to the address, in 20 bits; the word of a record or an output; or a barrier.
    pub offset: i32,
    /// The special register.
    pub special: Special,
    /// The index of the instruction that a branch or call goes to.
    pub target: u32,
    /// The index of the instruction at which a branch's paths meet, or [`NO_JOIN`].
    pub join: u32,
    /// The variations.
    pub modifiers: Modifiers,
}

impl Instruction {
    /// The operation, unguarded, on `rz` and `pt`.
    pub fn new(op: Op) -> Self {
        Self {
            op,
            guard: Condition::ALWAYS,
            d: Register::ZERO,
            a: Register::ZERO,
            b: Operand::Register(Register::ZERO),
            c: Register::ZERO,
            pd: Predicate::TRUE,
            ps: Condition::ALWAYS,
            offset: 0,
            special: Special::default(),
            target: 0,
            join: NO_JOIN,
            modifiers: Modifiers::default(),
        }
    }

    /// The barrier that it reaches, if it is such an instruction. That of `bar` is the default one.
    pub fn barrier(&self) -> Barrier {
        let (offset, threads) = (self.offset as u32, WARP_SIZE as u32);
        Barrier { number: offset % threads, warps: offset / threads }
    }

    /// How many registers the operand in `slot` spans: 1, 2 or 4. The first is a multiple of that.
    pub fn words(&self, slot: Slot) -> u32 {
        let Modifiers { width, atomic, geometry, .. } = self.modifiers;
        let pair_if = |marker| 1 + u32::from(self.op.row().modifiers.contains(&marker));
        match (slot, self.op) {
            (Slot::D | Slot::Data, op) if op.has(Slot::Address) || op == Op::Out => {
                width.registers()
            }
            (Slot::C, Op::Atom) if atomic == Atomic::CompareAndSwap => 2 * width.registers(),
            (Slot::C, Op::Atom) => width.registers(),
            (Slot::C, Op::Tex | Op::Smp) => (geometry as u32).next_power_of_two(),
            (Slot::C, Op::Smpb | Op::Smpl) => 4,
            (Slot::D | Slot::C, Op::Fmma) | (Slot::D | Slot::B | Slot::C, Op::Trace) => 4,
            (Slot::D | Slot::C, Op::Hmma | Op::Imma) | (Slot::A, Op::Hmma | Op::Fmma) => 2,
            (Slot::D, _) => pair_if(Modifier::PairD),
            (Slot::A | Slot::B | Slot::C, _) => pair_if(Modifier::PairSources),
            _ => 1,
        }
    }

    /// The first register and the [`Self::words`] of each operand that names one, other than `rz`.
    /// However wide an operand is, `rz` there reads as all zeros and ignores writes.
    pub fn spans(&self) -> impl Iterator<Item = (Slot, Register, u32)> {
        self.op.row().slots.iter().filter_map(|&slot| {
            let first = match (slot, self.b) {
                (Slot::D | Slot::Data, _) => self.d,
                (Slot::A | Slot::Address, _) => self.a,
                (Slot::B, Operand::Register(b)) => b,
                (Slot::C, _) => self.c,
                _ => Register::ZERO,
            };
            (first != Register::ZERO).then(|| (slot, first, self.words(slot)))
        })
    }

    /// The registers that a kernel must have to run it: one more than the highest that it names.
    pub fn registers(&self) -> u32 {
        let ends = self.spans().map(|(_, first, words)| u32::from(first.0) + words);
        ends.max().unwrap_or(0)
    }
}
