//! PTX text as a syntax tree, with the names inside each function resolved.
//!
//! The grammar of an instruction is the same for all (`@p name.suffix.. operand, ..;`), so the tree
//! keeps names and suffixes as text, and instruction selection gives them meaning.

mod body;
mod debug;
mod declaration;
mod demote;
mod expression;
mod idiom;
mod lexer;
mod module_registers;
mod parser;

use std::collections::BTreeMap;

use tesla_isa::SourceLine;

pub(super) use debug::DebugInfo;
pub(super) use demote::DEMOTE;
pub use parser::is_library;
pub(super) use parser::parse;

/// The special register that numbers the launches. It is a variable in global memory, which the
/// host sets, in each text that names it.
pub const GRID_ID: &str = "%gridid";

/// A fundamental type, such as `.u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

/// How a type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    Predicate,
}

impl Type {
    /// The type that a suffix names.
    pub fn named(suffix: &str) -> Option<Self> {
        let (kind, bits) = match suffix {
            "pred" => return Some(Self { kind: Kind::Predicate, bits: 1 }),
            "f16x2" => return Some(Self { kind: Kind::Bits, bits: 32 }),
            "f8" => return None,
            _ => suffix.split_at_checked(1)?,
        };
        let kind = match kind {
            "b" => Kind::Bits,
            "u" => Kind::Unsigned,
            "s" => Kind::Signed,
            "f" => Kind::Float,
            _ => return None,
        };
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        Some(Self { kind, bits })
    }

    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }
}

/// A state space that holds variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSpace {
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

/// Who may use a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Private,
    Visible,
    Weak,
    External,
}

/// One text.
#[derive(Debug, Default)]
pub struct Unit {
    /// All variables but those that a function declares in local or parameter space.
    pub variables: Vec<Declaration>,
    /// The functions that have bodies.
    pub functions: Vec<Function>,
    /// `.alias`: a second name, and the function that it stands for.
    pub aliases: Vec<(String, String)>,
    /// The PTX text's own name, then the source files. [`SourceLine::file`] indexes this.
    pub files: Vec<String>,
    /// It has this if its target has `debug`.
    pub debug: Option<DebugInfo>,
}

/// A variable.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub space: StateSpace,
    pub linkage: Linkage,
    pub bytes: u32,
    pub align: u32,
    /// The first bytes. The rest are zero.
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The line of PTX.
    pub line: u32,
}

/// Bytes of an initialiser that hold part of an address.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub at: usize,
    pub bytes: usize,
    /// The first byte of the address to take.
    pub skip: usize,
    pub symbol: String,
    pub offset: i64,
    pub generic: bool,
}

/// A kernel or a device function.
#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub is_kernel: bool,
    /// Each is an [`Operand::Variable`] or an [`Operand::Register`].
    pub parameters: Vec<Operand>,
    pub results: Vec<Operand>,
    pub registers: Vec<Type>,
    /// Those of `registers` that were declared outside it, by name and place in their vector.
    pub module_registers: BTreeMap<(String, usize), usize>,
    /// Its variables in local and parameter space.
    pub variables: Vec<Declaration>,
    pub labels: usize,
    pub body: Vec<Statement>,
    /// Its text is for `sm_1x`, where every float operation flushes denormals.
    pub flushes: bool,
    /// From `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// From `.maxnreg`.
    pub max_registers: Option<u32>,
    /// The line of PTX.
    pub line: u32,
}

/// A label or an instruction.
#[derive(Debug)]
pub enum Statement {
    Label(usize),
    /// [`TURN_PRAGMA`](super::TURN_PRAGMA)
    Turn(u16),
    Instruction(Instruction),
}

/// An instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub guard: Option<Operand>,
    /// The name and its suffixes, joined by dots.
    pub opcode: String,
    pub operands: Vec<Operand>,
    /// The line of PTX.
    pub line: u32,
    /// The line of the user's source, if `.loc` gave one.
    pub source: Option<SourceLine>,
}

/// An operand.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// An index into [`Function::registers`].
    Register(usize),
    /// `!p`
    Not(usize),
    Number(Number),
    /// An index into [`Function::variables`], and an offset.
    Variable(usize, i64),
    /// A name from outside the function, or a special register, and an offset.
    Symbol(String, i64),
    Label(usize),
    /// `[base + offset]`
    Address(Box<Operand>, i64),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`, `p|q`, or the labels of `.branchtargets`.
    List(Vec<Operand>),
    /// `_`
    Sink,
}

/// A literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// The exact bits of a single.
    Single(u32),
    Double(f64),
}

impl Number {
    /// Its bits as a value of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        match (self, ty.kind, ty.bits) {
            (Self::Integer(value), Kind::Float, 32) => (value as f32).to_bits().into(),
            (Self::Integer(value), Kind::Float, 64) => (value as f64).to_bits(),
            (Self::Integer(value), ..) => value as u64,
            (Self::Single(bits), Kind::Float, 64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Single(bits), ..) => bits.into(),
            (Self::Double(value), _, 64) => value.to_bits(),
            (Self::Double(value), ..) => (value as f32).to_bits().into(),
        }
    }
}

impl Function {
    /// The index of a new register.
    fn add_register(&mut self, ty: Type) -> usize {
        self.registers.push(ty);
        self.registers.len() - 1
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.body.iter().filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(instruction),
            Statement::Label(_) | Statement::Turn(_) => None,
        })
    }
}

impl Instruction {
    /// The opcode without its suffixes.
    pub fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub fn suffixes(&self) -> impl Iterator<Item = &str> {
        self.opcode.split('.').skip(1)
    }

    pub fn has(&self, suffix: &str) -> bool {
        self.suffixes().any(|it| it == suffix)
    }

    /// The types among its suffixes.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.suffixes().filter_map(Type::named)
    }

    /// The outside names that it mentions.
    pub fn symbols(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let mut pending: Vec<&Operand> = self.operands.iter().collect();
        while let Some(operand) = pending.pop() {
            match operand {
                Operand::Symbol(name, _) => names.push(name.as_str()),
                Operand::Address(base, _) => pending.push(base),
                Operand::Vector(items) | Operand::List(items) => pending.extend(items),
                _ => {}
            }
        }
        names
    }
}

/// The operands of a `call`.
pub struct Call<'a> {
    pub results: &'a [Operand],
    pub target: &'a Operand,
    pub arguments: &'a [Operand],
}

impl<'a> Call<'a> {
    pub fn of(instruction: &'a Instruction) -> Option<Self> {
        let list = |operands: &'a [Operand]| match operands {
            [Operand::List(items), rest @ ..] => (&items[..], rest),
            _ => (&[][..], operands),
        };
        let (results, rest) = list(&instruction.operands);
        let (target, rest) = rest.split_first().filter(|_| instruction.name() == "call")?;
        Some(Self { results, target, arguments: list(rest).0 })
    }
}
