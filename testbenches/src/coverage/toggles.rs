//! Toggle coverage. A register's bit is covered once it has both risen and fallen, other than by
//! its reset, in any instance of its module.

use tesla_export::gates::Survey;
use tesla_export::netlist::{self, Binary, Edit, Netlist, NodeId};

use super::Event;

/// A distinct module of the design.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub name: &'static str,
    pub file: &'static str,
    pub registers: Vec<Register>,
    fingerprint: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Register {
    pub name: String,
    pub bits: Vec<Bit>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bit {
    /// The netlist proves that it never changes, so it does not count.
    pub is_constant: bool,
    /// It has fallen, and it has risen.
    pub went: [bool; 2],
}

impl Bit {
    pub fn is_uncovered(self) -> bool {
        !self.is_constant && self.went.contains(&false)
    }
}

/// The modules of a design, with nothing covered yet.
pub(super) fn blocks(design: &Netlist) -> Vec<Block> {
    let survey = Survey::of(design);
    let block = |(id, fingerprint)| {
        let register = |register: &netlist::Register| {
            let constant = survey.bits(id, register.q).iter().map(|bit| bit.is_constant());
            let bits = constant.map(|is_constant| Bit { is_constant, went: [false; 2] }).collect();
            Register { name: format!("{}{}", register.cell, register.leaf), bits }
        };
        let module: &netlist::Module = &design[id];
        let registers = module.registers.iter().map(register).collect();
        Block { name: module.name, file: module.file, registers, fingerprint }
    };
    design.module_ids().zip(design.fingerprints()).map(block).collect()
}

/// If the module is one of `blocks`, adds sticky registers for those of its own that need them.
pub(super) fn watch(blocks: &[Block], fingerprint: u64, edit: &mut Edit) -> Vec<(Event, NodeId)> {
    let mut sticky = vec![];
    for (block, known) in blocks.iter().enumerate().filter(|(_, it)| it.fingerprint == fingerprint)
    {
        for (register, Register { bits, .. }) in known.registers.iter().enumerate() {
            if bits.iter().any(|bit| bit.is_uncovered()) {
                for to in [false, true] {
                    sticky.push((Event::Toggle { block, register, to }, moves(edit, register, to)));
                }
            }
        }
    }
    sticky
}

/// A register of the bits of register `index` that have ever changed to the level `to`.
fn moves(edit: &mut Edit, index: usize, to: bool) -> NodeId {
    let netlist::Register { q, clock, reset, mut enable, next, .. } = edit.registers[index];
    if let Some(reset) = reset {
        let running = edit.not(reset.when);
        enable = edit.binary(Binary::And, enable, running);
    }
    let (high, low) = if to { (next, q) } else { (q, next) };
    let is_low = edit.not(low);
    let now = edit.binary(Binary::And, high, is_low);
    let (name, width) = (format!("toggled_{index}_{to}"), edit[q].width);
    edit.register(&name, clock, width, |edit, before| {
        (enable, edit.binary(Binary::Or, before, now))
    })
}
