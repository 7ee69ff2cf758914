//! What the modifiers of a memory access imply.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Atomic, Geometry, Op, Space, from_word};

use crate::types::RegisterRange;

/// Finds how many registers an access moves each way, and whether the chip has such an access.
/// Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct AccessRules {
    /// The operation: one that has an address.
    pub op: Signal<In, Op>,
    /// Its word.
    pub word: Signal<In, Bits<64>>,
    /// The registers after the first of `d`.
    pub d_extra: Signal<Out, Bits<2>>,
    /// What it sends with the address: a store's data, an atomic's operands or the coordinates.
    pub data: Signal<Out, RegisterRange>,
    /// The chip has no such access.
    pub illegal: Signal<Out, bool>,

    atomic: Cast<Bits<4>, Atomic>,
    atomics: Constant<Bits<4>>,
    global_atomics: Constant<bool>,
    wide_atomics: Constant<bool>,
    shared_atomics: Constant<bool>,
    field: Signal<Local, Access>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Access {
    d: Bits<7>,
    c: Bits<7>,
    space: Space,
    width: Bits<3>,
    atomic: Bits<4>,
    geometry: Geometry,
}

impl AccessRules {
    /// The rules of a chip with the configuration's atomics.
    pub fn new(config: &Config) -> Self {
        Self {
            atomics: constant(tesla_isa::Atomic::ALL.len()),
            global_atomics: Constant::new(config.global_atomics),
            wide_atomics: Constant::new(config.global_atomics && config.wide_atomics),
            shared_atomics: Constant::new(config.shared_atomics),
            ..Self::default()
        }
    }
}

impl Logic for AccessRules {
    #[hdl_gen]
    fn update(&mut self) {
        let cut_fields: Access = from_word(self.word.val());
        self.field.next = cut_fields;
        self.atomic.from.next = self.field.val().atomic;
        match self.field.val().width.index() {
            3 => self.d_extra.next = 1.into(),
            4 => self.d_extra.next = 3.into(),
            _ => self.d_extra.next = 0.into(),
        }
        self.data.next.used = self.op.val() != Op::Ld;
        self.data.next.first = self.field.val().c;
        self.data.next.extra = 0.into();

        if self.op.val() == Op::Atom {
            self.data.next.extra = self.d_extra.val();
            if self.atomic.to.val() == Atomic::CompareAndSwap {
                self.data.next.extra = (self.d_extra.val() << 1) | 1;
            }
            self.illegal.next = true;
            if self.field.val().atomic < self.atomics.val() {
                if self.field.val().space == Space::Shared && self.field.val().width == 2 {
                    self.illegal.next = !self.shared_atomics.val();
                } else if self.field.val().space == Space::Global && self.field.val().width == 2 {
                    self.illegal.next = !self.global_atomics.val();
                } else if self.field.val().space == Space::Global
                    && self.field.val().width == 3
                    && (self.atomic.to.val() == Atomic::Add
                        || self.atomic.to.val() == Atomic::Exchange
                        || self.atomic.to.val() == Atomic::CompareAndSwap)
                {
                    self.illegal.next = !self.wide_atomics.val();
                }
            }
        } else if self.op.val() == Op::Tex {
            if self.field.val().geometry == Geometry::Two {
                self.data.next.extra = 1.into();
            } else if self.field.val().geometry == Geometry::Three {
                self.data.next.extra = 3.into();
            }
            self.illegal.next = self.field.val().width < 2;
        } else {
            // Unlike any other wide operand, that of a load or store cannot be `rz`.
            self.illegal.next = (self.field.val().d.get_bits::<2>(0) & self.d_extra.val()).any();
            if self.op.val() == Op::St {
                self.data.next.first = self.field.val().d;
                self.data.next.extra = self.d_extra.val();
                self.illegal.next = self.illegal.val() || self.field.val().space == Space::Constant;
            }
        }
    }
}
