//! From rust-hdl blocks to a netlist, with the meaning that the code has in Rust.
//!
//! `survey` finds the distinct blocks. For each, `draft` declares the signals and `statement` runs
//! its description once, symbolically. A read of a value that is not known yet gives a forward reference;
//! `settle` replaces those, as rust-hdl does by running the code until nothing changes.

mod assertion;
mod branch;
mod draft;
mod expression;
mod fold;
mod graph;
mod settle;
mod statement;
mod survey;
mod value;

use tesla_hdl::reflect::{Part, Role};

use crate::Faults;
use crate::netlist::{Module, ModuleId};

/// The modules of a design, each after those that it instantiates.
pub(crate) fn lower(top: &dyn Part) -> Result<Vec<Module>, Faults> {
    let classes = survey::survey(top)?;
    let (mut modules, mut faults) = (vec![], vec![]);
    let mut ids = vec![];
    let mut count = 0;
    for (index, class) in classes.iter().enumerate() {
        ids.push(ModuleId(count));
        if matches!(class.info.role, Role::Module | Role::Crossing) || index == classes.len() - 1 {
            count += 1;
            match draft::Draft::of(class, &classes, &ids).and_then(settle::settle) {
                Ok(module) => modules.push(module),
                Err(found) => faults.extend(found),
            }
        }
    }
    if faults.is_empty() { Ok(modules) } else { Err(Faults::new(faults)) }
}
