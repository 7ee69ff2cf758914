//! What an instruction asks of the load/store unit.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Op, Space};

use super::records::Access;
use crate::collector::Job;
use crate::types::Dispatch;

/// Describes an instruction to the later stages. Combinational.
///
/// The fields for a feature that the chip lacks are constant, and with them all that they steer.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Classifier {
    /// The instruction.
    pub job: Signal<In, Job>,
    /// What it asks.
    pub access: Signal<Out, Access>,

    has_atomics: Constant<bool>,
    has_textures: Constant<bool>,
    plain: Constant<Access>,
    instruction: Signal<Local, Dispatch>,
}

impl Classifier {
    /// The classifier for the configuration's features.
    pub fn new(config: &Config) -> Self {
        Self {
            has_atomics: Constant::new(config.global_atomics || config.shared_atomics),
            has_textures: Constant::new(config.textures),
            ..Self::default()
        }
    }
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        self.instruction.next = self.job.val().instruction;
        self.access.next = self.plain.val();
        self.access.next.tag = self.instruction.val().tag;
        self.access.next.slot = self.job.val().slot;
        self.access.next.fence = self.instruction.val().op == Op::Membar;
        self.access.next.store = self.instruction.val().op == Op::St || self.access.val().fence;
        if self.has_atomics.val() {
            self.access.next.atomic = self.instruction.val().op == Op::Atom;
            self.access.next.operation = self.instruction.val().modifiers.atomic;
        }
        if self.has_textures.val() {
            self.access.next.sample = self.instruction.val().op == Op::Tex;
            self.access.next.geometry = self.instruction.val().modifiers.geometry;
        }
        if !self.access.val().fence && !self.access.val().sample {
            self.access.next.space = self.instruction.val().modifiers.space;
        }
        self.access.next.width = self.instruction.val().modifiers.width;
        self.access.next.signed = self.instruction.val().modifiers.signed;
        self.access.next.d = self.instruction.val().d;

        match self.instruction.val().modifiers.width.index() {
            3 => self.access.next.last_word = 1.into(),
            4 => self.access.next.last_word = 3.into(),
            _ => self.access.next.last_word = 0.into(),
        }
        if self.access.val().space == Space::Global {
            self.access.next.last_step =
                self.access.val().last_word | self.instruction.val().b_extra;
        } else if self.access.val().atomic {
            self.access.next.last_step = 1.into();
        }
    }
}
