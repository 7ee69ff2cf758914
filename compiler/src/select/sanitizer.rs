//! The marks that a kernel gets when it is compiled for the sanitizer.

use tesla_isa::marks::{Event, Intent, Marks, Strength};

use super::operand::U32;
use super::{Context, Home, Selected, Selector};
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
    /// Tells of the function's variables in local memory. A function's arguments must have been
    /// received by now, as this takes registers, and none may have been stored yet.
    pub(super) fn announce_frames(&self) {
        let homes = self.homes.iter().zip(&self.function.variables);
        for (home, variable) in homes.filter(|_| self.context.options.sanitized_texts.is_some()) {
            if let Home::Local(base, offset) = *home {
                let (address, bytes) =
                    (self.b.word(base) + offset, variable.bytes.next_multiple_of(4));
                self.context.announce(self.b, Event::Frame, &[address.into(), bytes.into()]);
            }
        }
    }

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
