//! A design as word-level operations, one graph for each distinct block.
//!
//! - **Leaves.** No node carries a struct or an array. A signal is split into its [`leaves`]
//!   (numbers, enums, and a clock's level and reset), each with a node of its own, and so are
//!   ports, registers and the data of memories. One leaf of a port is a *pin*.
//! - **Hierarchy.** Equal blocks share one [`Module`]. Registers, memories and `Role::Inline`
//!   blocks are merged into their parent, where their signals keep dotted names.
//! - **Order.** Within a module, operands come before their users. A path that leaves through an
//!   instance's input and returns through its output does not show in that order.
//! - **Time.** At a rising edge, all the registers and memories of a domain take their new values
//!   at once, from the values before the edge. Nothing may depend on power-up contents; engines
//!   start from zero.
//! - **Values** are little-endian 64-bit words, with the bits above the width clear.

mod assertions;
mod edit;
mod leaf;
mod module;
mod node;

pub use edit::Edit;
pub use leaf::{Leaf, leaves};
pub use module::{
    Assertion, Claim, Clock, Instance, Memory, Module, Register, Reset, Signal, SignalKind,
    WritePort,
};
pub use node::{Binary, Node, NodeId, Op, Reduce};

use tesla_hdl::reflect::Part;

use crate::Faults;

/// The place of a [`Module`] in [`Netlist::modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub(crate) usize);

impl ModuleId {
    /// The index.
    pub fn index(self) -> usize {
        self.0
    }
}

/// A whole design.
#[derive(Clone, Debug)]
pub struct Netlist {
    modules: Vec<Module>,
}

impl Netlist {
    /// Lowers a block and all below it.
    ///
    /// Fails on what is wrong within one module: unsupported code, drivers, latches and loops.
    pub fn lower(top: &dyn Part) -> Result<Self, Faults> {
        crate::lower::lower(top).map(|modules| Self { modules })
    }

    /// The distinct modules. Each comes after all that it instantiates, so the top is last.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The place of each module, in order.
    pub fn module_ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.modules.len()).map(ModuleId)
    }

    /// The block that was lowered.
    pub fn top(&self) -> &Module {
        &self[self.top_id()]
    }

    /// The top's place among the modules.
    pub fn top_id(&self) -> ModuleId {
        ModuleId(self.modules.len() - 1)
    }

    /// How often each module occurs in the design, in the order of [`Self::modules`].
    pub fn instance_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.modules.len()];
        counts[self.top_id().0] = 1;
        for (index, module) in self.modules.iter().enumerate().rev() {
            for instance in &module.instances {
                counts[instance.module.0] += counts[index];
            }
        }
        counts
    }

    /// Finds a signal by its path from the top, such as `tpcs[0].sms[1].issue.valid`.
    ///
    /// Also gives the way to its module: an index into [`Module::instances`] for each level.
    pub fn find(&self, path: &str) -> Option<(Vec<usize>, &Signal)> {
        let (mut module, mut rest, mut way) = (self.top(), path, vec![]);
        loop {
            if let Some(signal) = module.signals.iter().find(|s| s.name == rest) {
                return Some((way, signal));
            }
            let (index, inner) =
                module.instances.iter().enumerate().find_map(|(i, instance)| {
                    Some((i, rest.strip_prefix(&instance.name)?.strip_prefix('.')?))
                })?;
            way.push(index);
            (module, rest) = (&self[module.instances[index].module], inner);
        }
    }
}

impl std::ops::Index<ModuleId> for Netlist {
    type Output = Module;
    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}
