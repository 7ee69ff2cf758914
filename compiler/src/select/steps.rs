//! Marks where the lines of the source start, in code that was compiled with `-G`.
//!
//! Each gets a `nop`, so that a debugger can stop even at a `break` or a `return`, which may need no
//! instruction of its own.

use tesla_isa::SourceLine;

use crate::ptx::{DebugInfo, Function, Instruction, Operand};

/// Goes through one function's body.
pub struct Steps<'a> {
    debug: Option<&'a DebugInfo>,
    /// The labels that a branch leads to. The others only tell where scopes begin and end.
    targets: Vec<usize>,
    line: Option<SourceLine>,
}

impl<'a> Steps<'a> {
    pub fn new(function: &Function, debug: Option<&'a DebugInfo>) -> Self {
        let label = |it: &Operand| if let Operand::Label(it) = *it { Some(it) } else { None };
        let operands =
            debug.iter().flat_map(|_| function.instructions()).flat_map(|it| &it.operands);
        let mut targets: Vec<_> = operands.filter_map(label).collect();
        targets.sort_unstable();
        Self { debug, targets, line: None }
    }

    pub fn pass_label(&mut self, label: usize) {
        self.line.take_if(|_| self.targets.binary_search(&label).is_ok());
    }

    /// Whether an instruction starts a line, or comes back to one from elsewhere.
    pub fn starts_line(&mut self, it: &Instruction) -> bool {
        let is_statement = self.debug.is_some_and(|debug| debug.is_statement(it.line));
        let starts = is_statement && std::mem::replace(&mut self.line, it.source) != it.source;
        self.line.take_if(|_| it.name() == "call");
        starts
    }
}
