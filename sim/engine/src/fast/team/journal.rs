//! The way back from an edge too many.
//!
//! The other threads run ahead of the engine's caller, who may then want to look inside. Keeping what
//! each edge overwrites would cost as much as the edge. So the movable parts copy their state now and
//! then, and all that has reached them since from the fixed ones is kept, to be played again.

use std::iter::repeat_n;

use super::super::partition::{self, Part, Partition};
use super::super::vector::Vector;
use super::message::Format;
use super::traffic::Traffic;
use crate::Domains;

pub struct Journal {
    domain: Domains,
    /// For what movable parts read of fixed ones.
    format: Format,
    /// That, as it was at the copy and after each edge since. It seldom changes, so each message is
    /// kept once, with the number of its repeats.
    messages: Vec<Vector>,
    repeats: Vec<usize>,
    newest: Vec<Vector>,
}

/// Copies the state of the movable parts that are here.
pub fn take_copies(partitions: &mut [Partition]) {
    for Partition { vectors, parts, .. } in partitions {
        for Part { slots, cells, copy, .. } in
            parts.iter_mut().filter(|it| it.is_movable && it.is_here)
        {
            copy.0.clear();
            copy.0.extend(slots.iter().map(|&slot| vectors[slot as usize]));
            copy.1.clear();
            copy.1.extend_from_slice(cells);
        }
    }
}

impl Journal {
    pub fn new(partitions: &[Partition], traffic: &Traffic) -> Self {
        let sides: Vec<usize> =
            partition::parts(partitions).map(|part| part.is_movable.into()).collect();
        // Fixed parts run last, so they have no shadows, and both ends are alike.
        let [format, _] = Format::pair(traffic.between(&sides, 0, 1));
        let newest = vec![Vector::default(); format.length().max(1)];
        Self { domain: traffic.domain, format, messages: vec![], repeats: vec![], newest }
    }

    /// Starts anew from the present state. Other threads copy their own parts at the same edge.
    pub fn restart(&mut self, partitions: &mut [Partition]) {
        take_copies(partitions);
        self.messages.clear();
        self.repeats.clear();
    }

    /// Follows each edge.
    pub fn note(&mut self, partitions: &[Partition]) {
        self.format.pack(partitions, &mut self.newest);
        // One `memcmp` would be slower: its wide loads must wait for the stores before them to drain.
        let is_same = self.messages.iter().rev().zip(self.newest.iter().rev()).all(|(a, b)| a == b);
        match self.repeats.last_mut().filter(|_| is_same) {
            Some(repeats) => *repeats += 1,
            None => {
                self.messages.extend(&self.newest);
                self.repeats.push(1);
            }
        }
    }

    /// Puts the movable parts back to the edge that was last noted. All parts must be here. Gives the
    /// edges that it did again.
    pub fn go_back(&self, partitions: &mut [Partition]) -> usize {
        for Partition { vectors, parts, .. } in partitions.iter_mut() {
            for Part { slots, cells, copy, sleepers, .. } in
                parts.iter_mut().filter(|it| it.is_movable)
            {
                sleepers.wake(vectors);
                slots
                    .iter()
                    .zip(&copy.0)
                    .for_each(|(&slot, &value)| vectors[slot as usize] = value);
                cells.copy_from_slice(&copy.1);
            }
        }
        let admit = |partitions: &mut [Partition], all: bool| {
            let parts = partitions.iter_mut().flat_map(|partition| &mut partition.parts);
            parts.for_each(|part| part.is_here = all || part.is_movable);
        };
        admit(partitions, false);
        let messages = self.messages.chunks(self.newest.len()).zip(&self.repeats);
        for (index, message) in messages.flat_map(|(it, &count)| repeat_n(it, count)).enumerate() {
            if index > 0 {
                partition::edge(partitions, self.domain, &mut [], Part::run);
            }
            self.format.unpack(partitions, message);
        }
        admit(partitions, true);
        self.repeats.iter().sum::<usize>() - 1
    }
}
