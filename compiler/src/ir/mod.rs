//! The intermediate form: a graph of blocks of 32-bit operations on any number of values.
//!
//! Selection assigns a value as often as the PTX assigns its register. From `optimise::ssa` until
//! register allocation each value has one definition, and paths meet in the parameters of blocks.

mod builder;
mod double;
mod graph;
mod liveness;
mod long;
mod meeting;
mod operands;
mod uniformity;
mod word;

use tesla_isa::marks::{Event, Intent};
use tesla_isa::{Modifiers, Op, Rounding, SourceLine, Special};

pub use builder::Builder;
pub use double::Double;
pub use liveness::Liveness;
pub use long::Long;
pub use meeting::Meeting;
pub use word::{Flag, HALF_SIGNS, SIGN, Word};

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The register file that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Predicate,
}

/// What an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(Value),
    /// The opposite of a predicate.
    Not(Value),
    /// As a predicate, 0 or 1.
    Immediate(u32),
    /// The word at this address of constant memory.
    Constant(u32),
    /// The local address of a recursive function's frame.
    Frame,
}

impl Operand {
    pub const ZERO: Self = Self::Immediate(0);
    pub const FALSE: Self = Self::Immediate(0);
    pub const TRUE: Self = Self::Immediate(1);

    pub fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) | Self::Not(value) => Some(value),
            _ => None,
        }
    }

    pub fn immediate(self) -> Option<u32> {
        if let Self::Immediate(bits) = self { Some(bits) } else { None }
    }

    /// The opposite of a predicate.
    pub fn opposite(self) -> Self {
        match self {
            Self::Value(value) => Self::Not(value),
            Self::Not(value) => Self::Value(value),
            _ => Self::Immediate((self == Self::FALSE).into()),
        }
    }

    /// The operand with `other` in the place of its value.
    pub fn with(self, other: Self) -> Self {
        if matches!(self, Self::Not(_)) { other.opposite() } else { other }
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Self {
        Self::Immediate(bits)
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

/// An operation whose expansion is long enough to be worth a call when it is frequent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// Unsigned quotient and remainder.
    Divide,
    /// The same on 64 bits, low halves first.
    DivideLong,
    DivideFloat(Rounding),
    /// The same with denormals, for a chip with `ieee_floats`.
    DivideDenormal(Rounding),
    SquareRoot(Rounding),
    FusedMultiplyAdd(Rounding),
    DivideDouble(Rounding),
    SquareRootDouble(Rounding),
    /// The one copy of a [`Kind::Together`], at which threads from all over the code meet.
    Together(Op),
}

/// Code that is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// An index into the module's functions.
    Function(usize),
    Routine(Routine),
}

/// What the modifiers of an access leave unsaid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is generic, and the space not yet known.
    pub generic: bool,
    /// The chip finds the space, which may be shared memory.
    pub may_be_shared: bool,
    pub volatile: bool,
    /// The load is `ldmatrix`.
    pub matrices: bool,
    /// For the sanitizer, if the program itself makes the access.
    pub intent: Option<Intent>,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An instruction of the chip. Its results and sources are in the order of its table row.
    Machine(Op),
    Special(Special),
    /// The sources are an address and a guard. Where the guard fails the results are undefined.
    Load(Access),
    /// The sources are an address, a guard and the data.
    Store(Access),
    /// As a store. It has no results if nothing reads them, and the warp then does not wait.
    Atomic(Access),
    /// As a load, from the address of a texture's descriptor. The coordinates follow the guard.
    Texture(Op),
    /// This word of a shader's record.
    Record(u32),
    /// The plane at this word of it, times the source.
    Plane(u32),
    /// Sends its sources as this word of a shader's output, and those that follow.
    Output(u32),
    Copy,
    /// Two predicates, combined as the modifiers say.
    Logic,
    /// The low 32 bits of `a * b + c`.
    Multiply,
    /// The high 32 bits of the unsigned `a * b`.
    MultiplyHigh,
    Routine(Routine),
    /// The generic form of an address in the modifiers' space.
    ToGeneric,
    /// Whether a generic address lies in the modifiers' space.
    InSpace,
    /// A shuffle, ballot, match or `warpsync` that waits for the threads of a mask, its last source.
    Together(Op),
    /// Defines what a function was called with.
    Arguments,
    Call(Callee),
    Return,
    /// Makes no code, but threads must be together here. A source is the mask of those that are meant.
    Meet(Meeting),
    /// A `nop` that tells the sanitizer of its sources.
    Event(Event),
}

impl Kind {
    /// Makes no code and asks nothing, but keeps its source alive for an analysis to find.
    pub const MARK: Self = Self::Meet(Meeting::None);

    /// Whether its results depend on the warp's other threads.
    pub fn is_collective(self) -> bool {
        use Op::*;
        matches!(
            self,
            Self::Machine(Vany | Vall | Ballot | Shfl | Match | Hmma | Fmma | Imma | Ddx | Ddy)
                | Self::Texture(Smp | Smpb)
                | Self::Load(Access { matrices: true, .. })
        )
    }

    /// How it reaches memory, if it does.
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(access) => Some(access),
            Self::Texture(_) => Some(Access::default()),
            _ => None,
        }
    }
}

/// The most words that a call passes or returns in registers.
pub const REGISTER_ARGUMENTS: usize = 6;

/// An operation on values.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub kind: Kind,
    pub modifiers: Modifiers,
    pub results: Vec<Value>,
    pub sources: Vec<Operand>,
    /// What an access adds to its address, or the barrier of `barsync` and `bararrive`.
    pub offset: i32,
    pub line: SourceLine,
}

impl Instruction {
    pub fn new(kind: Kind, results: &[Value], sources: &[Operand], line: SourceLine) -> Self {
        let (results, sources) = (results.to_vec(), sources.to_vec());
        Self { kind, modifiers: Modifiers::default(), results, sources, offset: 0, line }
    }

    pub fn copy(to: Value, from: Operand, line: SourceLine) -> Self {
        Self::new(Kind::Copy, &[to], &[from], line)
    }

    pub fn reads(&self) -> impl Iterator<Item = Value> {
        self.sources.iter().filter_map(|source| source.value())
    }

    /// Whether nothing may move across it.
    pub fn is_fence(&self) -> bool {
        matches!(
            self.kind,
            Kind::Machine(Op::Bar | Op::BarSync | Op::BarArrive)
                | Kind::Machine(Op::Membar | Op::Exit | Op::Trap | Op::Yield | Op::WarpSync)
                | Kind::Special(Special::Clock | Special::BarrierCount | Special::Elsewhere)
                | Kind::Together(_)
                | Kind::Event(_)
                | Kind::Arguments
                | Kind::Call(_)
                | Kind::Return
        )
    }

    /// Whether it must run even if nothing reads its results.
    pub fn has_effect(&self) -> bool {
        self.is_fence()
            || matches!(
                self.kind,
                Kind::Store(_)
                    | Kind::Atomic(_)
                    | Kind::Load(Access { volatile: true, .. })
                    | Kind::Meet(_)
                    | Kind::Machine(Op::Nop)
                    | Kind::Output(_)
            )
    }

    /// Whether its results depend on its sources alone.
    pub fn is_pure(&self) -> bool {
        !(self.has_effect() || self.kind.access().is_some() || self.kind.is_collective())
    }
}

/// A way from one block to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: usize,
    /// One for each of the target's parameters.
    pub arguments: Vec<Operand>,
}

/// Straight-line code.
#[derive(Clone, Debug)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub instructions: Vec<Instruction>,
    /// None after an exit or a return, one for a jump, or two: where `condition` holds, and fails.
    pub edges: Vec<Edge>,
    pub condition: Operand,
    /// The line of its jump or branch.
    pub line: SourceLine,
    /// Its place in the PTX, which the code follows where it can.
    pub rank: u32,
}

impl Default for Block {
    fn default() -> Self {
        Self {
            parameters: Vec::new(),
            instructions: Vec::new(),
            edges: Vec::new(),
            condition: Operand::TRUE,
            line: SourceLine::default(),
            rank: 0,
        }
    }
}

impl Block {
    /// The values that its end reads.
    pub fn final_reads(&self) -> impl Iterator<Item = Value> {
        let arguments = self.edges.iter().flat_map(|edge| &edge.arguments);
        arguments.chain([&self.condition]).filter_map(|operand| operand.value())
    }

    pub fn final_operands(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.edges.iter_mut().flat_map(|edge| &mut edge.arguments).chain([&mut self.condition])
    }
}

/// A kernel, or a function that stays a call.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The first is the entry, to which no edge leads.
    pub blocks: Vec<Block>,
    /// For each value.
    pub classes: Vec<Class>,
    /// The most threads in a block that runs it, once the chip is known.
    pub block_threads: Option<usize>,
    /// A debugger may step through it, so it must run in the order of its source.
    pub keeps_order: bool,
}

impl Function {
    pub fn value(&mut self, class: Class) -> Value {
        self.classes.push(class);
        Value(self.classes.len() as u32 - 1)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}
