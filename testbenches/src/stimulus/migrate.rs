//! The names that tables of version 1 use. This is the only place for them.

use std::collections::{BTreeSet, VecDeque};

/// Some steps of a signal's path, a field or an enum's variant: as version 1 has it, and as it is now.
const SINCE_1: &[(&str, &str)] = &[
    ("home", "resources"),
    ("ticket", "tag"),
    ("order", "kind"),
    ("news", "kind"),
    ("incident", "fault_record"),
    ("incidents", "fault_records"),
    ("first_incident", "first_fault"),
    ("hungry", "needs_fetch"),
    ("flowing", "not_stalled"),
];

/// The search for a name ends after this many tries, so that no title can make it long.
const MOST_TRIES: usize = 512;

/// What has been renamed since some version of the format.
#[derive(Clone, Copy, Default)]
pub(super) struct Renames(&'static [(&'static str, &'static str)]);

impl Renames {
    pub fn since(version: u32) -> Self {
        Self(if version == 1 { SINCE_1 } else { &[] })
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
