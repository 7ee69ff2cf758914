//! The assembler and the disassembler.

mod directive;
mod display;
mod listing;
mod operand;
mod suffix;
mod token;
mod value;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tesla_support::input::{self, InputError, hint};

use crate::flow::{falls_through, place_joins};
use crate::{
    Instruction, Kernel, MAX_INSTRUCTIONS, MAX_LITERALS, NO_JOIN, Op, PARAMETER_BYTES, Slot,
    SourceLine,
};
use token::{Fault, Result, Token, Tokens, is_name};
use value::Symbols;

pub use listing::disassemble;

/// Written in place of a label, for a branch with no join point.
const NO_LABEL: &str = "none";

/// Assembles one kernel. `file` names the source in errors and in the kernel's line table, and its
/// stem is the kernel's name unless the source gives one.
///
/// ```
/// let source = ".param out \n s2r r0, tid.x \n shl r1, r0, 2 \n iadd r1, r1, out
///               st.global [r1], r0 \n exit";
/// let kernel = tesla_isa::assemble("count.s", source)?;
/// assert_eq!((&*kernel.name, kernel.code.len(), kernel.registers), ("count", 5, 2));
/// # Ok::<(), tesla_support::input::InputError>(())
/// ```
pub fn assemble(file: &str, source: &str) -> std::result::Result<Kernel, InputError> {
    let source = input::text(source.as_bytes());
    let mut assembler = Assembler::default();
    assembler.kernel.name = Path::new(file).file_stem().unwrap_or_default().display().to_string();
    assembler
        .read(&source)
        .and_then(|()| assembler.finish(file))
        .map_err(|Fault(offset, message)| InputError::at(file, &source, offset, message))
}

/// What fills one word of the code.
#[derive(Clone, Copy)]
enum Statement {
    Instruction(Instruction),
    /// Bits that are not checked, and that control flow is taken to end at.
    Word(u64),
}

/// A use of a label.
struct Reference<'a> {
    pc: usize,
    slot: Slot,
    label: Token<'a>,
}

#[derive(Default)]
struct Assembler<'a> {
    kernel: Kernel,
    /// Each statement, with its first token and its line.
    code: Vec<(Statement, Token<'a>, u32)>,
    symbols: Symbols,
    labels: HashMap<&'a str, usize>,
    references: Vec<Reference<'a>>,
    /// The address of each literal.
    literals: HashMap<u32, u32>,
    /// The directives seen that may not be repeated.
    given: HashSet<String>,
    registers: Option<u32>,
    line: u32,
    /// What `.loc` last said.
    location: SourceLine,
    no_lines: bool,
}

impl<'a> Assembler<'a> {
    fn read(&mut self, source: &'a str) -> Result<()> {
        let mut offset = 0;
        for line in source.split('\n') {
            self.line += 1;
            self.statement(Tokens::new(line, offset))?;
            offset += line.len() + 1;
        }
        Ok(())
    }

    fn statement(&mut self, mut tokens: Tokens<'a>) -> Result<()> {
        let mut ahead = tokens;
        while let (label, Some(_)) = (ahead.take(), ahead.accept(":")) {
            if !is_name(label.text) || label.is(NO_LABEL) {
                return label.fail(format!("`{}` cannot be a label", label.text));
            }
            if self.labels.insert(label.text, self.code.len()).is_some() {
                return label.fail(format!("the label `{}` is defined twice", label.text));
            }
            tokens = ahead;
        }
        let first = tokens.peek();
        if first.text.starts_with('.') {
            self.directive(&mut tokens)?;
        } else if !first.is("") {
            let instruction = self.instruction(&mut tokens)?;
            self.push(first, Statement::Instruction(instruction))?;
        }
        let last = tokens.take();
        if last.is("") { Ok(()) } else { last.expected("the end of the line") }
    }

    fn push(&mut self, first: Token<'a>, statement: Statement) -> Result<()> {
        if self.code.len() == MAX_INSTRUCTIONS {
            return first.fail(format!("a kernel has at most {MAX_INSTRUCTIONS} instructions"));
        }
        self.code.push((statement, first, self.line));
        self.kernel.lines.push(self.location);
        Ok(())
    }

    /// The address of a word of constant memory that holds `bits`.
    fn literal(&mut self, at: Token, bits: u32) -> Result<u32> {
        self.literals.get(&bits).copied().map_or_else(|| self.add_literal(at, bits), Ok)
    }

    fn add_literal(&mut self, at: Token, bits: u32) -> Result<u32> {
        if self.kernel.literals.len() == MAX_LITERALS {
            return at.fail(format!("a kernel has at most {MAX_LITERALS} literals; use `movi`"));
        }
        let address = PARAMETER_BYTES + 4 * self.kernel.literals.len() as u32;
        self.kernel.literals.push(bits);
        Ok(*self.literals.entry(bits).or_insert(address))
    }

    fn resolve(&self, Reference { slot, label, .. }: &Reference) -> Result<u32> {
        let name = label.text;
        match self.labels.get(name) {
            Some(&pc) if pc < self.code.len() => Ok(pc as u32),
            Some(_) => label.fail(format!("no instruction follows the label `{name}`")),
            None if *slot == Slot::Join && label.is(NO_LABEL) => Ok(NO_JOIN),
            None => label.fail(format!("unknown label `{name}`{}", hint(name, self.labels.keys()))),
        }
    }

    /// The instructions, with their targets and join points.
    fn link(&self) -> Result<Vec<Instruction>> {
        let instruction = |&(statement, ..): &(Statement, Token, u32)| match statement {
            Statement::Instruction(instruction) => instruction,
            Statement::Word(_) => Instruction::new(Op::Trap),
        };
        let mut code: Vec<_> = self.code.iter().map(instruction).collect();
        let mut joins = vec![];
        for reference in &self.references {
            match reference.slot {
                Slot::Join => joins.push((reference.pc, self.resolve(reference)?)),
                _ => code[reference.pc].target = self.resolve(reference)?,
            }
        }
        place_joins(&mut code);
        joins.into_iter().for_each(|(pc, join)| code[pc].join = join);
        Ok(code)
    }

    fn finish(self, file: &str) -> Result<Kernel> {
        let code = self.link()?;
        let Self { code: statements, mut kernel, registers, .. } = self;
        let (Some(last), Some((_, token, _))) = (code.last(), statements.last()) else {
            return Err(Fault(0, "the kernel has no instructions".into()));
        };
        if falls_through(last) {
            return token.fail("threads can run past the last instruction: end with `exit`");
        }
        kernel.registers = registers.unwrap_or(0);
        for (instruction, (statement, token, _)) in code.iter().zip(&statements) {
            let needed = instruction.registers();
            if let Some(given) = registers.filter(|&given| needed > given) {
                return token
                    .fail(format!("this uses r{}, but `.registers` is {given}", needed - 1));
            }
            kernel.registers = kernel.registers.max(needed);
            kernel.code.push(match statement {
                Statement::Word(word) => *word,
                _ => instruction.encode().or_else(|error| token.fail(error.to_string()))?,
            });
        }
        if self.no_lines {
            kernel.lines.clear();
        } else if kernel.files.is_empty() {
            kernel.files.push(file.into());
            kernel.lines =
                statements.iter().map(|&(.., line)| SourceLine { file: 0, line }).collect();
        }
        Ok(kernel)
    }
}
