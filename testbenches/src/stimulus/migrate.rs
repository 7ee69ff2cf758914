//! The names that earlier tables use. This is the only place for them.

use std::collections::{BTreeSet, VecDeque};

/// How many of the renamings below came after tables of version 2 were first written.
const SINCE_2: usize = 8;

/// Some steps of a signal's path, a field or an enum's variant: as they were, and as they are now.
const SINCE_1: &[(&str, &str)] = &[
    // The load/store unit's ports.
    ("port", "ports[0]"),
    ("second_port", "ports[1]"),
    // What an SM has for each of its sub-cores.
    ("front_end", "front_ends[0]"),
    ("counters", "counters[0]"),
    ("activity", "activity[0]"),
    ("events", "events[0]"),
    ("pipe", "ports[0]"),
    ("second", "ports[1]"),
    // Version 1's own names.
    ("home", "resources"),
    ("ticket", "tag"),
    ("order", "kind"),
    ("news", "kind"),
    ("incident", "fault_record"),
    ("incidents", "fault_records"),
    ("first_incident", "first_fault"),
    ("hungry", "needs_fetch"),
    ("flowing", "not_stalled"),
    // An SM's cores.
    ("scheduler", "cores[0].scheduler"),
    ("register_file", "cores[0].register_file"),
    ("sp_array", "cores[0].sp_arrays[0]"),
    ("special", "cores[0].special[0]"),
    ("fp64[0]", "cores[0].fp64"),
    ("dispatch", "cores[0].scheduler.dispatch"),
    ("launching", "shut_elsewhere"),
    ("launching", "kept_shut"),
    ("lane", "lanes[0]"),
    ("favourite", "greedy.favourite"),
    // A pipe's port.
    ("dispatch", "port.dispatch"),
    ("reads", "port.reads"),
    ("rows", "port.rows"),
    ("collected", "port.collected"),
    ("credit", "port.credit"),
    ("write", "port.write"),
    ("predicate_write", "port.predicate_write"),
    ("retire", "port.retire"),
    // Optional units.
    ("tlb[0]", "tlb"),
    ("texture[0]", "texture"),
    ("texture_meter[0]", "texture_meter"),
    ("atomics[0]", "atomics"),
    // The caches and the texture unit.
    ("fills", "mshrs"),
    ("tags", "directory"),
    ("records", "entries"),
    ("lag", "delay"),
    ("relay.stage", "counter_chain"),
    ("intakes", "assemblers"),
    ("addresser", "address_generator"),
    ("stepper", "sequencer"),
    ("outlet", "responses"),
];

/// The search for a name ends after this many tries, so that no title can make it long.
const MOST_TRIES: usize = 512;

/// What has been renamed since some version of the format.
#[derive(Clone, Copy, Default)]
pub(super) struct Renames(&'static [(&'static str, &'static str)]);

impl Renames {
    pub fn since(version: u32) -> Self {
        Self(if version == 1 { SINCE_1 } else { &SINCE_1[..SINCE_2] })
    }

    /// The name that `exists`, with as few steps renamed as will do; or else the name as it was.
    pub fn path(self, written: &str, exists: impl Fn(&str) -> bool) -> String {
        let (mut pending, mut tried) = (VecDeque::from([written.to_owned()]), BTreeSet::new());
        while let Some(name) = pending.pop_front().filter(|_| tried.len() < MOST_TRIES) {
            if exists(&name) {
                return name;
            }
            for (old, new) in self.0 {
                for (at, _) in name.match_indices(old) {
                    let (before, after) = (&name[..at], &name[at + old.len()..]);
                    let is_whole = (before.is_empty() || before.ends_with('.'))
                        && (after.is_empty() || after.starts_with(['.', '[']));
                    let renamed = format!("{before}{new}{after}");
                    if is_whole && tried.insert(renamed.clone()) {
                        pending.push_back(renamed);
                    }
                }
            }
        }
        written.to_owned()
    }
}
