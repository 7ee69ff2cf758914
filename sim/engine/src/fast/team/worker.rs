//! A thread that runs some parts, one edge ahead of the engine's caller.
//!
//! Its parts read no pin and no other domain, so the messages of one edge decide all of their next.
//! It therefore starts on that without being asked, and works on through the edges of other domains.

use std::thread;
use std::time::Duration;

use super::super::partition::{self, Part, Partition};
use super::channel::Endpoint;
use super::journal::take_copies;
use super::meters::Meters;
use crate::Domains;

/// How long it waits for a message before it sleeps.
pub const IDLE: Duration = Duration::from_millis(1);
/// It is woken when it is needed, but must also notice that the engine is gone.
const NAP: Duration = Duration::from_secs(1);

/// All that a thread works on. Between epochs, the engine's own thread has it.
pub struct Worker {
    /// Copies of the domain's partitions. The others are empty.
    pub partitions: Vec<Partition>,
    thread: usize,
    domain: Domains,
    meters: Meters,
    /// The edges from one copy of its state to the next.
    span: u64,
}

impl Worker {
    /// It has no part yet.
    pub fn new(
        partitions: &[Partition],
        thread: usize,
        domain: Domains,
        meters: Meters,
        span: u64,
    ) -> Self {
        let absent = |part: &Part| Part {
            is_here: false,
            cells: Default::default(),
            copy: Default::default(),
            ..part.clone()
        };
        let copy = |partition: &Partition| match partition.domain == domain {
            true => Partition {
                domain,
                vectors: partition.vectors.clone(),
                shadows: vec![],
                version: 0,
                parts: partition.parts.iter().map(absent).collect(),
            },
            false => Partition::default(),
        };
        Self { partitions: partitions.iter().map(copy).collect(), thread, domain, meters, span }
    }

    /// Goes on after so many `edges`. It does one more for each message from the engine's own thread,
    /// until that closes its endpoint.
    pub fn work(&mut self, mut endpoint: Endpoint, mut edges: u64) {
        let Self { partitions, thread, domain, meters, span } = self;
        let sleep = |waited| {
            if waited > IDLE {
                thread::park_timeout(NAP);
            }
        };
        endpoint.send(partitions);
        while let Some(waited) = endpoint.receive(partitions, sleep) {
            meters.note_wait(*thread, waited);
            // Only now is the last edge sure to stay.
            if edges.is_multiple_of(*span) {
                take_copies(partitions);
            }
            edges += 1;
            partition::edge(partitions, *domain, &mut [], meters.runner(edges));
            endpoint.send(partitions);
        }
    }
}
