//! Follows each instruction of PTX through the passes.
//!
//! The passes carry a [`SourceLine`] on every instruction and never look into it. So selection
//! gives them one whose file is the number of a site, and the real file is put back at the end.

use tesla_isa::{Op, Operand, SourceLine};

use crate::emit::{Code, STACK_POINTER};
use crate::ir::Callee;

/// One inlined copy of one instruction of PTX.
#[derive(Clone, Copy)]
pub struct Site {
    /// The site of the call, if its function was inlined.
    pub caller: Option<usize>,
    pub function: usize,
    pub ptx_line: u32,
    /// The line of the user's source that the instruction itself names.
    pub source: Option<SourceLine>,
    /// The line that the kernel's table gives it.
    pub blamed: SourceLine,
}

/// What is known of one of the kernel's instructions.
pub struct Traced {
    pub site: Option<usize>,
    /// It is the `nop` with which `-G` starts a line.
    pub starts_line: bool,
    pub stack_bytes: u32,
}

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    /// For each of the kernel's instructions, after [`Self::restore`].
    pub traced: Vec<Traced>,
}

/// Tells the number of a site from that of a file.
const FIRST: u32 = 1 << 31;

impl Sites {
    /// Adds a site, and gives the line that stands for it.
    pub fn add(&mut self, site: Site) -> SourceLine {
        self.all.push(site);
        SourceLine { file: FIRST + self.all.len() as u32 - 1, ..site.blamed }
    }

    /// The site that a line stands for.
    pub fn of(line: SourceLine) -> Option<usize> {
        line.file.checked_sub(FIRST).map(|it| it as usize)
    }

    /// The line that [`Self::add`] was given.
    pub fn real(&self, line: SourceLine) -> SourceLine {
        Self::of(line).map_or(line, |site| self.all[site].blamed)
    }

    /// Notes the site of each instruction, and gives it its real line.
    pub fn restore(&mut self, functions: &mut [(Callee, Code)], has_stack: bool) {
        for (callee, code) in functions {
            let (mut stack_bytes, is_routine) = (0_u32, matches!(callee, Callee::Routine(_)));
            for line in &mut code.0 {
                let (it, site) = (line.instruction, Self::of(line.source).filter(|_| !is_routine));
                self.traced.push(Traced { site, starts_line: it.op == Op::Nop, stack_bytes });
                line.source = self.real(line.source);
                if let (Op::Iadd, STACK_POINTER, Operand::Immediate(step)) = (it.op, it.d, it.b)
                    && has_stack
                {
                    stack_bytes = stack_bytes.wrapping_add(step);
                }
            }
        }
    }
}
