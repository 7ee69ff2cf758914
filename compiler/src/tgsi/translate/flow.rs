//! Branches, loops and discards.

use tesla_isa::Compare;

use super::{Translator, Vector};
use crate::ir::{Flag, Operand};
use crate::tgsi::opcode::Flow;

/// A branch or a loop that has begun.
#[derive(Clone, Copy)]
pub struct Construct {
    /// The block at which a loop's turns start.
    top: Option<usize>,
    /// The block that follows the loop, or this side of the branch.
    end: usize,
}

impl<'a> Translator<'a> {
    /// `kind` is the opcode's letter for its `source`, if it has one. The parser has checked the nesting.
    pub(super) fn flow(&mut self, flow: Flow, kind: &str, source: Vector<'a>) {
        let b = self.b;
        let mut loops = self.constructs.iter().rev().filter_map(|it| Some((it.top?, it.end)));
        match (flow, loops.next()) {
            (Flow::If, _) => {
                let fails = match kind {
                    "f" => source[0].compare_floats(Compare::Equal, 0),
                    _ => source[0].equals(0),
                };
                let end = self.begin(None);
                b.branch(fails, end);
            }
            (Flow::Else, _) => {
                let otherwise = self.constructs.pop();
                b.branch(Operand::TRUE, self.begin(None));
                otherwise.into_iter().for_each(|it| b.enter(it.end));
            }
            (Flow::Loop, _) => {
                let top = b.block();
                let end = self.begin(Some(top));
                b.enter(top);
                // A loop may count on a discard to end it.
                b.branch(self.discarded, end);
            }
            (Flow::EndIf | Flow::EndLoop, _) => {
                let Some(Construct { top, end }) = self.constructs.pop() else { return };
                top.into_iter().for_each(|top| b.branch(Operand::TRUE, top));
                b.enter(end);
            }
            (Flow::Break, Some((_, end))) => b.branch(Operand::TRUE, end),
            (Flow::Continue, Some((top, _))) => b.branch(Operand::TRUE, top),
            (Flow::Kill, _) if kind.is_empty() => self.discard(b.flag(Operand::TRUE)),
            (Flow::Kill, _) => {
                for (at, word) in source.iter().enumerate() {
                    if source[..at].iter().all(|it| it.operand != word.operand) {
                        self.discard(word.compare_floats(Compare::Less, 0));
                    }
                }
            }
            (Flow::Break | Flow::Continue | Flow::Nothing | Flow::End, _) => {}
        }
    }

    fn begin(&mut self, top: Option<usize>) -> usize {
        let end = self.b.block();
        self.constructs.push(Construct { top, end });
        end
    }

    /// The thread runs on, so that the rest of its quad keeps its derivatives.
    pub(super) fn discard(&self, condition: Flag<'a>) {
        self.b.assign(self.discarded, self.b.flag(self.discarded) | condition);
    }
}
