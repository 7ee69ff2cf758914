//! Blocks as rust-hdl's simulator and probes see them.

pub use rust_hdl::prelude::{Block, Logic, Probe};

use super::{Kind, Part, members};

fn for_each_member(part: &mut dyn Part, mut visit: impl FnMut(&mut dyn Part)) {
    let mut index = 0;
    while let Some(member) = part.member_mut(index) {
        visit(member);
        index += 1;
    }
}

/// Lowering checks drivers, so rust-hdl is told that every signal has one.
pub fn connect_all(part: &mut dyn Part) {
    match part.port_mut() {
        Some(signal) => signal.connect(),
        None => for_each_member(part, connect_all),
    }
}

pub fn update_all(part: &mut dyn Part) {
    if let Some(signal) = part.port_mut() {
        return signal.update_all();
    }
    part.evaluate();
    for_each_member(part, update_all);
}

pub fn has_changed(part: &dyn Part) -> bool {
    part.port().map_or_else(|| members(part).any(|it| has_changed(it.part)), Block::has_changed)
}

pub fn accept(block: &(impl Block + Part), name: &str, probe: &mut dyn Probe) {
    visit(block, block, name, probe);
}

/// A probe takes only names from a scope, so the `top` stands for each.
fn visit(part: &dyn Part, top: &dyn Block, name: &str, probe: &mut dyn Probe) {
    if let Some(signal) = part.port() {
        return signal.accept(name, probe);
    }
    let is_scope = matches!(part.kind(), Kind::Block(_) | Kind::Interface(_));
    if is_scope {
        probe.visit_start_scope(name, top);
    }
    for (index, member) in members(part).enumerate() {
        let name = if is_scope { member.name.to_owned() } else { format!("{name}${index}") };
        visit(member.part, top, &name, probe);
    }
    if is_scope {
        probe.visit_end_scope(name, top);
    }
}
