//! Functional cover points: each instruction, each cause of a stall and each fault.
//!
//! They count only on a whole chip, of any configuration. A block on its own is given such codes by
//! its testbench, which shows nothing.

use tesla_export::netlist::{Binary, Clock, Edit, Module, Netlist, NodeId, leaves};
use tesla_hw::reflect::Shape;
use tesla_isa::host::{Fault, Wait};
use tesla_isa::{Config, Instruction, Op};

use super::Event;

const CHIP: &str = "Gpu";

/// The points that are the codes of one signal.
#[derive(Debug)]
pub(super) struct Group {
    pub name: &'static str,
    block: &'static str,
    /// The signal, and the one that says that it counts in this clock, if any does.
    signal: &'static str,
    valid: Option<&'static str>,
    /// Those that a chip can show.
    codes: fn(&Config) -> Vec<(&'static str, u64)>,
}

pub(super) static GROUPS: [Group; 3] = [
    Group {
        name: "instruction",
        block: "SmCore",
        signal: "activity.issue.data.op",
        valid: Some("activity.issue.valid"),
        codes: |chip| {
            let ops = Op::ALL.iter().filter(|&&op| chip.lacks(&Instruction::new(op)).is_none());
            ops.map(|&op| (op.row().mnemonic, op as u64)).collect()
        },
    },
    Group {
        name: "stall",
        block: "SmCore",
        signal: "activity.stall.data",
        valid: Some("activity.stall.valid"),
        codes: |_| {
            // An SM without a warp has no issue slots, and one that drains is said to wait for memory.
            let causes = Wait::ALL.iter().filter(|wait| !matches!(wait, Wait::Free | Wait::Drain));
            causes.map(|&wait| (wait.name(), wait as u64)).collect()
        },
    },
    Group {
        name: "fault",
        block: "Monitor",
        signal: "outcome.fault_kind",
        valid: None,
        codes: |chip| {
            let faults = Fault::ALL.iter().filter(|&&fault| match fault {
                Fault::None => false,
                Fault::BadTree => chip.rt_core,
                _ => true,
            });
            faults.map(|&fault| (fault.name(), fault as u64)).collect()
        },
    },
];

#[derive(Clone, Debug)]
pub(super) struct Point {
    pub group: &'static Group,
    pub name: &'static str,
    code: u64,
    pub is_hit: bool,
}

/// The points of a design, none of them hit yet. Only a chip has any. If the properties are
/// all given one chip, what that lacks is left out.
pub(super) fn of(design: &Netlist, only: Option<&Config>) -> Vec<Point> {
    let chip = only.cloned().unwrap_or_else(Config::tu102);
    let points = |group: &'static Group| {
        (group.codes)(&chip).into_iter().map(move |(name, code)| Point {
            group,
            name,
            code,
            is_hit: false,
        })
    };
    GROUPS.iter().filter(|_| design.top().name == CHIP).flat_map(points).collect()
}

/// Adds a sticky bit for each point in this module of the design `top` that has not been hit.
pub(super) fn watch(points: &[Point], top: &str, edit: &mut Edit) -> Vec<(Event, NodeId)> {
    let mut sticky = vec![];
    for (index, &Point { group, code, is_hit, .. }) in points.iter().enumerate() {
        if top == CHIP && edit.name == group.block && !is_hit {
            let value = leaf(edit, group.signal);
            let code = edit.constant(edit[value].width, |bit| code >> bit & 1 == 1);
            let mut hit = edit.binary(Binary::Eq, value, code);
            if let Some(valid) = group.valid.map(|valid| leaf(edit, valid)) {
                hit = edit.binary(Binary::And, hit, valid);
            }
            let (name, clock) = (format!("point_{index}"), clock(edit));
            let load = |edit: &mut Edit, _| (hit, edit.constant(1, |_| true));
            sticky.push((Event::Point(index), edit.register(&name, clock, 1, load)));
        }
    }
    sticky
}

/// The node of a signal's field, such as `activity.issue.valid`.
fn leaf(module: &Module, path: &str) -> NodeId {
    let found = module.signals.iter().find_map(|signal| {
        let field = path.strip_prefix(&signal.name)?;
        Some(signal.leaves[leaves(&signal.shape).iter().position(|leaf| leaf.path == field)?])
    });
    found.unwrap_or_else(|| panic!("`{}` has no `{path}` to cover", module.name))
}

/// The module's first clock input.
fn clock(module: &Module) -> Clock {
    let found = module.ports().find_map(|port| match *port.shape {
        Shape::Clock(domain) => Some(Clock { domain, level: port.leaves[0] }),
        _ => None,
    });
    found.unwrap_or_else(|| panic!("`{}` has no clock", module.name))
}
