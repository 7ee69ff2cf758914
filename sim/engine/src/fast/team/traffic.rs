//! The state that the parts of a domain read of one another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::super::graph::{Facts, Id};
use super::super::partition::{Home, Partition};
use crate::Domains;

/// A limb of state, as other parts know it.
#[derive(Clone, Copy)]
pub struct Export {
    /// The number of the part that sets it.
    pub part: usize,
    pub home: Home,
    /// The slot in which other parts of its domain read it: its shadow, or else its own.
    pub shown: u32,
    pub facts: Facts,
}

/// Limbs that one part sets, and the same others read.
pub struct Net {
    pub part: usize,
    pub readers: Vec<usize>,
    pub limbs: Vec<Export>,
}

pub struct Traffic {
    pub domain: Domains,
    pub nets: Vec<Net>,
}

impl Traffic {
    /// `reads` has the state that each part reads, by its number.
    pub fn new(
        partitions: &[Partition],
        domain: Domains,
        exports: &FxHashMap<Id, Export>,
        reads: &[Vec<(Id, u32)>],
    ) -> Self {
        let mut limbs = BTreeMap::<Home, (Export, Vec<usize>)>::new();
        for part in partitions.iter().filter(|it| it.domain == domain).flat_map(|it| &it.parts) {
            for &export in reads[part.number].iter().filter_map(|(id, _)| exports.get(id)) {
                if export.part != part.number
                    && partitions[export.home.partition as usize].domain == domain
                {
                    limbs.entry(export.home).or_insert((export, vec![])).1.push(part.number);
                }
            }
        }
        let mut nets = BTreeMap::<_, Vec<Export>>::new();
        for (export, readers) in limbs.into_values() {
            nets.entry((export.part, readers)).or_default().push(export);
        }
        let net = |((part, readers), limbs)| Net { part, readers, limbs };
        Self { domain, nets: nets.into_iter().map(net).collect() }
    }

    /// What the parts of one thread set, and those of another, or of the same, read.
    pub fn between(
        &self,
        owners: &[usize],
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = &Export> {
        let goes = move |net: &&Net| {
            owners[net.part] == from && net.readers.iter().any(|&reader| owners[reader] == to)
        };
        self.nets.iter().filter(goes).flat_map(|net| &net.limbs)
    }

    /// Tells a thread's partitions which shadows it must refresh itself. The others come in messages.
    pub fn list_shadows(&self, partitions: &mut [Partition], owners: &[usize], thread: usize) {
        partitions.iter_mut().for_each(|partition| partition.shadows.clear());
        for it in self.between(owners, thread, thread).filter(|it| it.shown != it.home.slot) {
            partitions[it.home.partition as usize].shadows.push((it.home.slot, it.shown));
        }
    }
}
