//! Atomics from several SMs on one address, which may take effect in any order.
//!
//! Each is an edge from the value that it found to the value that it left. They were indivisible if
//! one path from the first value to the last uses every edge once.

use std::collections::{BTreeMap, BTreeSet};

use tesla_isa::Atomic;

use super::Sharing;
use crate::atomic::Change;
use crate::memory::Memory;

#[derive(Default)]
pub struct Contention(BTreeMap<u32, History>);

struct History {
    words: u32,
    first: u64,
    sms: BTreeSet<u32>,
    issued: usize,
    /// The one operation of them all, if any order of those leaves the same value.
    commutes: Option<Atomic>,
    edges: Vec<(u64, u64)>,
}

impl Contention {
    /// Notes an atomic that the model is about to make on `memory`.
    pub fn issue(&mut self, sm: u32, address: u32, words: u32, operation: Atomic, memory: &Memory) {
        use Atomic::{CompareAndSwap, Decrement, Exchange, FloatAdd, Increment};
        let is_ordered =
            matches!(operation, CompareAndSwap | Decrement | Exchange | FloatAdd | Increment);
        let history = self.0.entry(address).or_insert_with(|| History {
            words,
            first: memory.load_wide(address, words),
            sms: BTreeSet::new(),
            issued: 0,
            commutes: (!is_ordered).then_some(operation),
            edges: vec![],
        });
        history.sms.insert(sm);
        history.issued += 1;
        history.commutes = history.commutes.filter(|&it| it == operation);
    }

    /// Notes what an atomic found in the hardware.
    pub fn found(&mut self, address: u32, old: u64, change: Change) {
        self.0.entry(address).and_modify(|history| history.edges.push((old, change.apply(old))));
    }

    /// Checks each contended address against what `hardware` ends with, and copies that to `model`.
    ///
    /// An atomic that returns nothing does not tell its turn. If the order does not matter, the
    /// model's own result then stands, and else the hardware's.
    pub fn settle(
        &self,
        sharing: &Sharing,
        hardware: &Memory,
        model: &mut Memory,
    ) -> Result<(), String> {
        let contended = self.0.iter().filter(|it| it.1.sms.len() > 1 && !sharing.has_race(*it.0));
        for (&address, history) in contended {
            let last = hardware.load_wide(address, history.words);
            let is_told = history.edges.len() == history.issued;
            if !is_told && history.commutes.is_some() {
                continue;
            } else if is_told && !is_one_path(&history.edges, history.first, last) {
                return Err(format!(
                    "no order of the atomics on {address:#x} leads from {:#x} to {last:#x}; each \
                     found and left: {:x?}",
                    history.first, history.edges
                ));
            }
            model.store_wide(address, history.words, last);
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
