//! The steps that are answered in one clock: shared and constant ones, and the ends of stores.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::AtomicAlu;
use tesla_memory::batch::Fill;
use tesla_vocabulary::Space;

use super::records::{Destination, Loaded, Step};
use super::shared::{SharedAccess, SharedMemory};
use crate::attributes::RecordRead;
use crate::front::CacheOffset;
use crate::types::{LANES, Row};

/// Results that can wait for write-back.
const BACKLOG: usize = 8;

/// Shared memory as others use it in a draw, in which no thread's own access reaches it.
#[bundle(RecordSocket)]
pub struct RecordPort {
    /// The TPC's words.
    pub fill: Signal<In, Maybe<Fill>>,
    /// A read by the SFUs.
    pub read: Signal<In, Maybe<RecordRead>>,
    /// Its words, one clock later.
    pub words: Signal<Out, Row>,
}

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
    /// With graphics: the way to the batches' records.
    pub records: Option<RecordPort>,

    shared: SharedMemory,
    /// With shared atomics: the operands of one's first step. The second has a compare-and-swap's.
    operands: Option<Reg<Shader, Row>>,
    alus: Vec<AtomicAlu>,
    reading: Delay<Shader, Reading>,
    queue: Fifo<Shader, Loaded>,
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
            records: config.has_graphics().then(RecordPort::default),
            shared: SharedMemory::new(
                config.shared_bytes,
                config.shared_banks,
                config.has_graphics(),
            ),
            operands: config.shared_atomics.then(Reg::default),
            alus: repeat(if config.shared_atomics { LANES } else { 0 }, AtomicAlu::default),
            queue: Fifo::new(BACKLOG),
            ..Self::default()
        }
    }
}

impl Logic for OnChip {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.steps.data.val();
        let Step { access, destination, lanes, bytes, data, .. } = step;
        let (read, queue_ready) = (self.reading.q(), self.queue.push.ready.val());
        let room = queue_ready && !(read.valid && self.queue.level.val() == BACKLOG as u64 - 1);
        self.has_room.next = room;
        let goes = self.steps.valid.val() && room;

        // The first clock: look a constant up, or go to the banks.
        let constant = access.space == Space::Constant && lanes.any();
        self.constant_load.offer(goes && constant, step.leader.resize::<17>().resize());
        let waits = (constant && !self.constant_load.ready.val())
            || (access.in_memory() && !self.may_leave.val());
        self.steps.accept(room && !waits);

        let words = step.addresses.map(|address| address.get_bits(2));
        let mut banked = SharedAccess { store: access.store, lanes, words, bytes, data };
        // An atomic's second step writes what the ALUs make of what its first step read. No other
        // access comes between the two, and a pass has one thread for each bank.
        if let Some(operands) = &mut self.operands {
            if self.steps.fire() && access.atomic {
                operands.set(data);
            }
            for (lane, alu) in self.alus.iter_mut().enumerate() {
                alu.operation.next = access.operation;
                alu.old.next = self.shared.words.val()[lane];
                alu.operand.next = operands.q()[lane];
                alu.replacement.next = data[lane];
                alu.carry.next = false;
                alu.partner_differs.next = false;
            }
            if step.surplus {
                let new = Row::from_fn(|lane| self.alus[lane].new.val());
                banked = SharedAccess { store: true, data: new, ..banked };
            }
        }
        self.shared.access.next = Maybe::new(goes && access.space == Space::Shared, banked);
        if let (Some(records), Some(fill)) = (&mut self.records, &mut self.shared.fill) {
            fill.next = records.fill.val();
            records.words.next = self.shared.words.val();
            let Maybe { valid: reads, data: RecordRead { lanes, words } } = records.read.val();
            if reads {
                let load = SharedAccess { store: false, lanes, words, ..banked };
                self.shared.access.next = Maybe::new(true, load);
            }
        }
        let shared = access.space == Space::Shared && !access.store;
        let has_result = self.steps.fire() && (destination.lanes.any() || destination.last);
        self.reading.set(Maybe::new(has_result, Reading { destination, constant, shared }));

        // The second: queue the words.
        let (pending, banks) = (read.data, self.shared.words.val());
        let row = banks.map(|word| if pending.constant { self.constant_word.val() } else { word });
        let loaded =
            Loaded { destination: pending.destination, words: row, shared: pending.shared };
        self.queue.push.offer(read.valid, loaded);
        assert!(!read.valid || queue_ready, "there is room for what has been read");
        connect(&mut self.queue.pop, &mut self.results);
    }
}
