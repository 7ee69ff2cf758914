//! What a text offers to other texts, and what it needs of them.

use std::collections::{BTreeMap, BTreeSet};

use super::Source;
use crate::error::Result;
use crate::ptx::{self, Linkage, StateSpace};

/// A text's names, as a linker sees them. Kernels are not among them: the host links those.
#[derive(Debug)]
pub struct Interface {
    /// The functions and variables that other texts may use.
    pub exports: BTreeMap<String, Export>,
    /// The names that it uses and does not define.
    pub imports: BTreeSet<String>,
    /// The most room that its constants take in a bank.
    pub constant_bytes: u64,
}

/// A definition that other texts may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// It is no function.
    pub is_variable: bool,
    /// Several texts may define it, as they do what is inline or a template.
    pub is_weak: bool,
}

impl Interface {
    /// Parses a text.
    pub fn of(source: Source) -> Result<Self> {
        let unit = ptx::parse(source)?;
        let is_transient =
            |it: &ptx::Declaration| matches!(it.space, StateSpace::Shared | StateSpace::Local);
        let variables = || unit.variables.iter().filter(|it| it.linkage != Linkage::External);

        let functions = unit.functions.iter().filter(|it| !it.is_kernel);
        let functions = functions.map(|it| (&it.name, it.linkage, false));
        let stored =
            variables().filter(|it| !is_transient(it)).map(|it| (&it.name, it.linkage, true));
        let exports = functions.chain(stored).filter(|(_, how, _)| *how != Linkage::Private);
        let exports = exports.map(|(name, how, is_variable)| {
            (name.clone(), Export { is_variable, is_weak: how == Linkage::Weak })
        });

        let mut defined: BTreeSet<_> = unit.functions.iter().map(|it| it.name.as_str()).collect();
        defined.extend(variables().map(|it| it.name.as_str()));
        defined
            .extend(unit.variables.iter().filter(|it| is_transient(it)).map(|it| it.name.as_str()));
        defined.extend(unit.aliases.iter().map(|(alias, _)| alias.as_str()));
        let in_code = unit.functions.iter().flat_map(|it| it.instructions());
        let in_data = variables().flat_map(|it| &it.relocations).map(|it| it.symbol.as_str());
        let used = in_code.flat_map(|it| it.symbols()).chain(in_data);
        let imports = used.filter(|name| !name.starts_with('%') && !defined.contains(name));

        let constants = variables().filter(|it| it.space == StateSpace::Constant);
        Ok(Self {
            exports: exports.collect(),
            imports: imports.map(str::to_owned).collect(),
            constant_bytes: constants.map(|it| u64::from(it.bytes) + u64::from(it.align) - 1).sum(),
        })
    }
}
