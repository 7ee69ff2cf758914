//! The marks that a kernel gets when it is compiled for the sanitizer.

use tesla_isa::marks::{Event, Intent, Marks, Strength};

use super::operand::U32;
use super::{Context, Selected, Selector};
use crate::ir::{Builder, Kind, Operand};
use crate::ptx::{Instruction, Type};

impl Context<'_> {
    pub(super) fn announce(&self, b: &Builder, event: Event, operands: &[Operand]) {
        if self.options.sanitized_texts.is_some() {
            b.effect(Kind::Event(event), operands);
        }
    }

    pub(super) fn frame_guard(&self) -> u32 {
        self.options.sanitized_texts.map_or(0, |_| Marks::FRAME_GUARD)
    }
}

impl Selector<'_, '_> {
    /// What the sanitizer is to know of an access, unless that is a library's.
    pub(super) fn intent(&self, it: &Instruction, is_volatile: bool) -> Option<Intent> {
        self.context.options.sanitized_texts.filter(|&texts| self.source < texts)?;
        let strength = match it.name() {
            "atom" | "red" => Strength::Synchronising,
            _ if is_volatile => Strength::Volatile,
            _ => Strength::Plain,
        };
        let element = it.types().next().map_or(4, Type::bytes) as u8;
        Some(Intent { strength, element, is_test_and_set: false })
    }

    /// `sanitize.allocate address, bytes` and `sanitize.free address`, which are our own additions
    /// to PTX for the heap's library.
    pub(super) fn heap_event(&mut self, it: &Instruction, _: Type) -> Selected {
        let operands = it.operands.iter().map(|it| Ok(self.word(it, U32)?.operand));
        let event = if it.has("free") { Event::Free } else { Event::Allocate };
        self.context.announce(self.b, event, &operands.collect::<Selected<Vec<_>>>()?);
        Ok(())
    }
}
