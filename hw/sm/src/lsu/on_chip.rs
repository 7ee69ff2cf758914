//! The steps that are answered in one clock: shared and constant ones, and the ends of stores.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Space;

use super::records::{Destination, Loaded, Step};
use super::shared::SharedMemory;
use super::shared_atomics::SharedAtomics;
use crate::front::CacheOffset;
use crate::types::LANES;

/// Results that can wait for write-back.
const BACKLOG: usize = 8;

/// Performs a step on shared memory or the constant cache, and queues its words for write-back.
///
/// A constant step waits until its word is in the cache.
#[derive(LogicBlock, Part)]
pub struct OnChip {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The steps. One in memory is only passed on to be retired.
    pub steps: Receiver<Step>,
    /// There is room for a step. This stays true until one is taken.
    pub has_room: Signal<Out, bool>,
    /// A step in memory is taken by the path off the chip, too.
    pub may_leave: Signal<In, bool>,
    /// A lookup in the constant cache.
    pub constant_load: Sender<CacheOffset>,
    /// Its word, one clock after it was taken.
    pub constant_word: Signal<In, Word>,
    /// The steps that have something to write or to retire.
    pub results: Sender<Loaded>,

    shared: SharedMemory,
    atomics: Vec<SharedAtomics>,
    reading: Delay<Shader, Reading>,
    queue: Fifo<Shader, Loaded>,
    nearly_full: Constant<Bits<9>>,
    step: Signal<Local, Step>,
    needs_cache: Signal<Local, bool>,
    taken: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Reading {
    destination: Destination,
    constant: bool,
    shared: bool,
}

impl OnChip {
    /// The path, with the configuration's shared memory.
    pub fn new(config: &Config) -> Self {
        Self {
            shared: SharedMemory::new(config.shared_bytes, config.shared_banks),
            atomics: repeat(config.shared_atomics.into(), SharedAtomics::default),
            reading: Delay::new(1),
            queue: Fifo::new(BACKLOG),
            nearly_full: constant(BACKLOG - 1),
            ..Self::default()
        }
    }
}

impl Logic for OnChip {
    #[hdl_gen]
    fn update(&mut self) {
        self.step.next = self.steps.data.val();
        self.has_room.next = self.queue.push.ready.val()
            && !(self.reading.q.val().valid && self.queue.level.val() == self.nearly_full.val());
        self.needs_cache.next =
            self.step.val().access.space == Space::Constant && self.step.val().lanes.any();
        self.constant_load.valid.next =
            self.steps.valid.val() && self.needs_cache.val() && self.has_room.val();
        self.constant_load.data.next = bit_cast::<23, 17>(self.step.val().leader.get_bits::<17>(0));
        self.steps.ready.next = self.has_room.val();
        if self.needs_cache.val() {
            self.steps.ready.next = self.has_room.val() && self.constant_load.ready.val();
        } else if self.step.val().access.space == Space::Global
            || self.step.val().access.space == Space::Local
        {
            self.steps.ready.next = self.has_room.val() && self.may_leave.val();
        }
        self.taken.next = self.steps.valid.val() && self.steps.ready.val();

        self.shared.access.next.valid = self.steps.valid.val()
            && self.has_room.val()
            && self.step.val().access.space == Space::Shared;
        self.shared.access.next.data.store = self.step.val().access.store;
        self.shared.access.next.data.lanes = self.step.val().lanes;
        self.shared.access.next.data.bytes = self.step.val().bytes;
        self.shared.access.next.data.data = self.step.val().data;
        for lane in 0..LANES {
            self.shared.access.next.data.words[lane] =
                self.step.val().addresses[lane].get_bits::<14>(2);
        }
        for i in 0..self.atomics.len() {
            self.atomics[i].step.next = self.step.val();
            self.atomics[i].taken.next = self.taken.val();
            self.atomics[i].old.next = self.shared.words.val();
            if self.step.val().surplus {
                self.shared.access.next.data.store = true;
                self.shared.access.next.data.data = self.atomics[i].new.val();
            }
        }

        self.reading.d.next.valid = self.taken.val()
            && (self.step.val().destination.lanes.any() || self.step.val().destination.last);
        self.reading.d.next.data.destination = self.step.val().destination;
        self.reading.d.next.data.constant = self.needs_cache.val();
        self.reading.d.next.data.shared =
            self.step.val().access.space == Space::Shared && !self.step.val().access.store;

        self.queue.push.valid.next = self.reading.q.val().valid;
        self.queue.push.data.next.destination = self.reading.q.val().data.destination;
        self.queue.push.data.next.shared = self.reading.q.val().data.shared;
        self.queue.push.data.next.words = self.shared.words.val();
        if self.reading.q.val().data.constant {
            for lane in 0..LANES {
                self.queue.push.data.next.words[lane] = self.constant_word.val();
            }
        }
        connect(&mut self.queue.pop, &mut self.results);
    }
}
