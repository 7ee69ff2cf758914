//! Turns a shader's instructions on vectors into operations on words.
//!
//! Every component is computed, and the optimiser drops those that nothing reads.

mod flow;
mod pixel;
mod registers;
mod texture;
mod vertex;

use std::array::from_fn;
use std::cell::RefCell;

use tesla_isa::{Modifiers, SourceLine, Space, Width};

use super::constants::Layout;
use super::float::dot;
use super::linkage::Plane;
use super::opcode::Action;
use super::shader::{Shader, Statement};
use super::{FILE_NAME, Variant};
use crate::error::{Cause, Result};
use crate::frame::Frame;
use crate::ir::{Access, Builder, Class, Kind, Operand, Value, Word};
pub use pixel::{discards, pixel};
use registers::Registers;
pub use vertex::vertex;

/// The most values in a shader, which bounds the time of the later passes.
const MAX_VALUES: u32 = 1 << 19;

type Vector<'a> = [Word<'a>; 4];

/// What both shaders of a program are translated with.
pub struct Context<'a> {
    pub vertex: &'a Shader,
    pub pixel: &'a Shader,
    pub variant: &'a Variant,
    pub layout: &'a Layout,
    /// The local memory that their arrays take.
    pub frame: Frame,
}

struct Translator<'a> {
    b: &'a Builder,
    shader: &'a Shader,
    vertex: &'a Shader,
    variant: &'a Variant,
    layout: &'a Layout,
    registers: Registers,
    /// The branches and loops around the present statement.
    constructs: Vec<flow::Construct>,
    /// The predicate that says whether the pixel has been discarded.
    discarded: Value,
    /// The pixel's w, for perspective.
    w: Value,
    /// Those that the code so far may read.
    planes: RefCell<Vec<Plane>>,
}

fn builder(shader: &Shader) -> Builder {
    Builder::new(SourceLine { file: shader.stage as u32, line: 1 })
}

/// The modifiers that move 1, 2 or 4 words at once.
fn wide(words: usize) -> Modifiers {
    Modifiers { width: Width::ALL[(4 * words).ilog2() as usize], ..Modifiers::default() }
}

impl<'a> Translator<'a> {
    fn new<'c: 'a>(b: &'a Builder, shader: &'a Shader, context: &mut Context<'c>) -> Result<Self> {
        let Context { vertex, variant, layout, .. } = *context;
        Ok(Self {
            b,
            shader,
            vertex,
            variant,
            layout,
            registers: Registers::new(b, shader, &mut context.frame)?,
            constructs: Vec::new(),
            discarded: b.value(Class::Predicate),
            w: b.value(Class::Word),
            planes: RefCell::default(),
        })
    }

    fn body(&mut self) -> Result<()> {
        for it in &self.shader.statements {
            self.b.line.set(SourceLine { line: it.line, ..self.b.line.get() });
            self.statement(it);
            if self.b.value(Class::Word).0 > MAX_VALUES {
                let limit = format!("a shader may compute {MAX_VALUES} words");
                return Err(Cause::Limit(limit).at(FILE_NAME, it.line));
            }
        }
        Ok(())
    }

    fn statement(&mut self, it: &Statement) {
        let zero = self.b.word(0);
        let mut sources = [[zero; 4]; 3];
        for ((words, source), kind) in
            sources.iter_mut().zip(&it.sources).zip(it.opcode.sources.chars())
        {
            *words = self.source(source, kind == 'f');
        }
        let mask = it.destination.as_ref().map_or([false; 4], |it| it.mask);
        let each =
            |word: &dyn Fn(usize) -> Word<'a>| from_fn(|at| if mask[at] { word(at) } else { zero });
        let result = match it.opcode.action {
            Action::Each(formula) => each(&|at| formula(sources.map(|it| it[at]))),
            Action::First(formula) => [formula(sources.map(|it| it[0])); 4],
            Action::Dot(length) => [dot(&sources[0][..length], &sources[1]); 4],
            Action::Derivative(op) => each(&|at| sources[0][at].through(op)),
            Action::Sample(level) => {
                self.sample(it.target.as_ref().expect("the parser found one"), level, sources)
            }
            Action::Flow(flow) => return self.flow(flow, it.opcode.sources, sources[0]),
        };
        // The copies let a statement swap the components of a register.
        let copy = |word: Word| self.b.compute(Kind::Copy, Modifiers::default(), &[word.operand]);
        let result =
            each(&|at| if it.saturate { result[at].saturated() } else { copy(result[at]) });
        it.destination.iter().for_each(|destination| self.write(destination, result));
    }

    fn load(&self, space: Space, address: Word) -> Word<'a> {
        let modifiers = Modifiers { space, ..Modifiers::default() };
        self.b.compute(Kind::Load(Access::default()), modifiers, &[address.operand, Operand::TRUE])
    }

    /// The word at a known address of constant memory.
    fn constant(&self, address: u32) -> Word<'a> {
        self.b.word(Operand::Constant(address))
    }

    /// Sends words of the output from `first` on, which is aligned for the widest piece.
    fn send(&self, mut first: u32, mut words: &[Word]) {
        while !words.is_empty() {
            let (piece, rest) = words.split_at(1 << words.len().min(4).ilog2());
            let sources: Vec<_> = piece.iter().map(|it| it.operand).collect();
            self.b.emit(Kind::Output(first), wide(piece.len()), &[], &sources);
            (first, words) = (first + piece.len() as u32, rest);
        }
    }
}
