//! Atomics from several SMs on one address, which may take effect in any order.
//!
//! Each is an edge from the value that it found to the value that it left. They were indivisible if
//! one path from the first value to the last uses every edge once.

use std::collections::{BTreeMap, BTreeSet};

use super::Mismatch;
use crate::access::Words;
use crate::atomic::Change;
use crate::memory::Memory;

#[derive(Default)]
pub struct Contention(BTreeMap<u32, History>);

struct History {
    words: u32,
    first: u64,
    sms: BTreeSet<u32>,
    issued: usize,
    edges: Vec<(u64, u64)>,
}

impl Contention {
    /// Notes an atomic that the model is about to make on `memory`.
    pub fn issue(&mut self, sm: u32, address: u32, words: u32, memory: &Memory) {
        let history = self.0.entry(address).or_insert_with(|| History {
            words,
            first: memory.get_wide(address, words),
            sms: BTreeSet::new(),
            issued: 0,
            edges: vec![],
        });
        history.sms.insert(sm);
        history.issued += 1;
    }

    /// Whether the model cannot know what an atomic finds here.
    pub fn is_contended(&self, address: u32) -> bool {
        self.0.get(&address).is_some_and(|history| history.sms.len() > 1)
    }

    /// Notes what an atomic found in the hardware.
    pub fn found(&mut self, address: u32, old: u64, change: Change) {
        self.0.entry(address).and_modify(|history| history.edges.push((old, change.apply(old))));
    }

    /// Checks each contended address against what `hardware` ends with, and copies that to `model`.
    pub fn settle(&self, hardware: &Memory, model: &mut Memory) -> Result<(), Mismatch> {
        for (&address, history) in self.0.iter().filter(|(_, history)| history.sms.len() > 1) {
            let last = hardware.get_wide(address, history.words);
            if history.edges.len() != history.issued {
                return Err(format!(
                    "an atomic on {address:#x} returns nothing to tell its turn by"
                ));
            } else if !is_one_path(&history.edges, history.first, last) {
                return Err(format!(
                    "no order of the atomics on {address:#x} leads from {:#x} to {last:#x}; each \
                     found and left: {:x?}",
                    history.first, history.edges
                ));
            }
            model.put_wide(address, history.words, last);
        }
        Ok(())
    }
}

/// Euler's conditions: as many edges leave each value as enter it, once one more leads from `last`
/// back to `first`, and all are connected.
fn is_one_path(edges: &[(u64, u64)], first: u64, last: u64) -> bool {
    let (mut sources, mut targets): (Vec<_>, Vec<_>) =
        edges.iter().copied().chain([(last, first)]).unzip();
    sources.sort_unstable();
    targets.sort_unstable();
    let mut leaving = BTreeMap::<u64, Vec<u64>>::new();
    edges.iter().for_each(|&(from, to)| leaving.entry(from).or_default().push(to));
    let mut reached = vec![first];
    while let Some(value) = reached.pop() {
        reached.extend(leaving.remove(&value).unwrap_or_default());
    }
    sources == targets && leaving.is_empty()
}

#[test]
fn only_a_serial_order_is_one_path() {
    assert!(is_one_path(&[(1, 2), (0, 1), (2, 2), (2, 0)], 0, 0));
    assert!(!is_one_path(&[(0, 1), (0, 1)], 0, 1), "a lost update");
    assert!(!is_one_path(&[(0, 1), (5, 6), (6, 5)], 0, 1), "values from nowhere");
    assert!(!is_one_path(&[(0, 1), (1, 2)], 0, 1), "a wrong end");
}
