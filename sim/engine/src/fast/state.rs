//! All state, limb by limb, in an order that only the netlist decides.
//!
//! Each instance gives its registers, then each column of its memories (the entry last read, and a
//! RAM's contents), and then its children.

use std::hash::Hash;

use tesla_export::netlist::{Netlist, NodeId};

use super::Fast;
use super::graph::Facts;
use super::merge::mix;
use super::placement::Seat;
use super::word::{limb_facts, low_bits};

const TOP: Seat = Seat { tile: 0, lane: 0 };

impl Fast {
    pub(super) fn limbs(&mut self) -> Vec<u16> {
        let mut limbs = vec![];
        self.machine.recall();
        self.walk(TOP, 0, &mut |index, limb, _| {
            limbs.extend((index == limbs.len()).then_some(*limb))
        });
        limbs
    }

    /// Gives each limb the value for its index, as far as that fits, and gives their number.
    pub(super) fn set_limbs(&mut self, value: impl Fn(usize) -> u16) -> usize {
        self.machine.recall();
        self.machine.wake();
        self.walk(TOP, 0, &mut |index, limb, facts| *limb = facts.fit(value(index)))
    }

    pub(super) fn set_at_random(&mut self, seed: u64) {
        self.set_limbs(|index| (mix(mix(seed, 0), index as u64) >> 48) as u16);
    }

    /// Visits the limbs of an instance, numbered from `first`, and gives the next number. Lanes that
    /// repeat an instance repeat its numbers.
    fn walk(
        &mut self,
        seat: Seat,
        first: usize,
        visit: &mut impl FnMut(usize, &mut u16, Facts),
    ) -> usize {
        let Self { netlist, placement, words, renumber, machine, .. } = self;
        let module = &netlist.modules()[placement.tiles[seat.tile].module];
        let outputs = module.memories.iter().flat_map(|memory| {
            let depth = memory.write.as_ref().map(|_| memory.depth);
            memory.read_data.iter().map(move |&node| (node, depth))
        });
        let mut next = first;
        let registers = module.registers.iter().map(|it| -> (NodeId, _) { (it.q, None) });
        for (node, depth) in registers.chain(outputs) {
            let word = &words.of_tile[seat.tile][node.index()];
            for (segment, facts) in word.0.iter().zip(limb_facts(word.width())) {
                let id = renumber[segment.limb.index()];
                let (home, holder) = (machine.home(id), machine.circuit.graph.facts(id));
                // A memory's field may share its limb with others.
                let bits = low_bits(segment.width.into()) << segment.low;
                let mut visit = |shared: &mut u16| {
                    let mut limb = facts.fit(*shared >> segment.low);
                    visit(next, &mut limb, facts);
                    *shared = holder.fit(*shared & !bits | limb << segment.low & bits);
                    next += 1;
                };
                visit(&mut machine.vector_mut(home).0[seat.lane]);
                if let Some(depth) = depth {
                    machine.cells(id, seat.lane, depth, visit);
                }
            }
        }
        for instance in 0..module.instances.len() {
            let child = self.placement.tiles[seat.tile].children[instance][seat.lane];
            let (start, copies) = (next, self.placement.copies(child).collect::<Vec<_>>());
            copies.into_iter().for_each(|copy| next = self.walk(copy, start, visit));
        }
        next
    }
}

/// A checksum of all that decides how a design behaves.
pub fn fingerprint(netlist: &Netlist) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for module in netlist.modules() {
        (&module.nodes, &module.inputs, &module.outputs).hash(&mut sum);
        for it in &module.registers {
            (it.q, it.clock, it.reset, it.enable, it.next).hash(&mut sum);
        }
        for it in &module.memories {
            let write = it.write.as_ref().map(|it| (it.clock, it.enable, it.address, &it.data));
            (it.depth, it.read_clock, it.read, it.read_address, write, &it.contents).hash(&mut sum);
        }
        module.instances.iter().for_each(|it| (it.module, &it.inputs).hash(&mut sum));
    }
    sum.finalize()
}
