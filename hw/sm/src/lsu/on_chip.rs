//! The steps that are answered in one clock: those on the banks or a constant, exchanges, and the ends of stores.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_memory::batch::Fill;
use tesla_memory::fetch::Fetched;
use tesla_vocabulary::Space;

use super::backlog::Backlog;
use super::records::{Destination, Loaded, MAX_ROWS, Rows, Step, StepRow, rows_of};
use super::shared::{RowAccess, SharedMemory, WordAccess};
use super::shared_atomics::SharedAtomics;
use super::tiles::{TileBuffer, TileRead};
use crate::attributes::RecordRead;
use crate::front::CacheOffset;
use crate::types::{Row, core_of_warp};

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

/// Performs a step on the banks or the constant cache, and queues its words for write-back.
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
    /// For each of the unit's ports, the rows that have something to write or to retire.
    pub results: Vec<Sender<Loaded>>,
    /// All of them have gone.
    pub idle: Signal<Out, bool>,
    /// With graphics: the way to the batches' records.
    pub records: Option<RecordPort>,
    /// With an RT core: what it has read.
    pub fetched: Option<Signal<Out, Maybe<Fetched>>>,

    shared: SharedMemory,
    /// With shared atomics: one for each row.
    atomics: Vec<SharedAtomics>,
    reading: Delay<Shader, Reading>,
    /// With shuffles or `match`: their results, which pass the banks by.
    exchanged: Option<Delay<Shader, Rows>>,
    tiles: Option<TileBuffer>,
    backlogs: Vec<Backlog>,
    rows: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Reading {
    destinations: Array<Destination, MAX_ROWS>,
    constant: bool,
}

impl OnChip {
    /// The path, with the configuration's shared memory.
    pub fn new(config: &Config) -> Self {
        let (rows, ports) = (rows_of(config), Pipe::of(Unit::Lsu).ports(config));
        let atomics = if config.shared_atomics { rows } else { 0 };
        Self {
            results: repeat(ports, Sender::default),
            records: config.has_graphics().then(RecordPort::default),
            fetched: config.rt_core.then(Signal::default),
            shared: SharedMemory::new(config),
            exchanged: (config.shuffles || config.warp_match).then(Delay::default),
            tiles: config.matrix_loads.then(TileBuffer::default),
            atomics: repeat(atomics, || SharedAtomics::new(config)),
            backlogs: repeat(ports, || Backlog::new(rows)),
            rows,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl OnChip {
    /// Takes a step to the banks if it `goes` there, unless the SFUs read a record.
    fn use_banks(&mut self, step: Step, goes: bool) {
        let access = step.access;
        let (mut rows, mut writes) = (step.rows, access.store);
        for (r, atomics) in self.atomics.iter_mut().enumerate() {
            atomics.reads.next = goes && access.atomic && !step.surplus;
            atomics.operation.next = access.operation;
            atomics.high.next = Maybe::new(access.last_word.any(), step.count.get_bit(0));
            atomics.data.next = step.rows[r].data;
            atomics.words.next = self.shared.words[r].val();
            if step.surplus {
                rows[r].data = atomics.results.val();
                writes = true;
            }
        }
        if self.fetched.is_some() && rows[0].destination.fetch {
            // The second row reads the sector after the first's.
            rows[1].lanes = rows[0].lanes;
            rows[1].addresses = rows[0].addresses.map(|address| address | 32);
        }
        self.shared.read.next = goes && !writes;
        self.shared.write.next = goes && writes;

        if let (Some(records), Some(fill)) = (&mut self.records, &mut self.shared.fill) {
            fill.next = records.fill.val();
            records.words.next = self.shared.words[0].val();
            let Maybe { valid: reads, data: RecordRead { lanes, words } } = records.read.val();
            if reads {
                self.shared.read.next = true;
                self.shared.write.next = false;
                rows[0].lanes = lanes;
                rows[0].addresses = words.map(|word| word.resize::<17>() << 2);
                for r in 1..self.rows {
                    rows[r].lanes = 0.into();
                }
            }
        }
        for (r, port) in self.shared.rows.iter_mut().enumerate() {
            port.next = for_banks(rows[r]);
        }
    }

    /// Queues the words that were read in the last clock, for the port that has their warp.
    fn queue_words(&mut self) {
        let Maybe { mut valid, data: Reading { destinations, constant } } = self.reading.q();
        let read =
            Rows::from_fn(
                |r| if r < self.rows { self.shared.words[r].val() } else { Row::default() },
            );
        let mut words = read;
        if constant {
            words = Rows::from_fn(|_| Row::from_fn(|_| self.constant_word.val()));
        }
        if let Some(exchanged) = &self.exchanged {
            words = if exchanged.q().valid { exchanged.q().data } else { words };
        }
        if let Some(tiles) = &mut self.tiles {
            tiles.words.next = read;
            words = if tiles.fragments.val().valid { tiles.fragments.val().data } else { words };
        }
        if let Some(fetched) = &mut self.fetched {
            let Destination { fetch, register, .. } = destinations[0];
            let answer = Fetched { tag: register.resize(), words: read.unpack() };
            fetched.next = Maybe::new(valid && fetch, answer);
            valid &= !fetch;
        }

        let loaded: Array<Loaded, MAX_ROWS> =
            Array::from_fn(|r| Loaded { destination: destinations[r], words: words[r] });
        let owner = core_of_warp(destinations[0].tag.warp, self.backlogs.len());
        for (port, backlog) in self.backlogs.iter_mut().enumerate() {
            backlog.step.next = Maybe::new(valid && owner == port as u64, loaded);
            connect(&mut backlog.rows, &mut self.results[port]);
        }
        self.idle.next = self.backlogs.iter().all(|backlog| backlog.idle.val());
    }
}

impl Logic for OnChip {
    #[hdl_gen]
    fn update(&mut self) {
        self.queue_words();
        let step = self.steps.data.val();
        let access = step.access;
        let room = self.backlogs.iter().all(|backlog| backlog.has_room.val());
        self.has_room.next = room;
        let goes = self.steps.valid.val() && room;

        let has_threads = (0..self.rows).any(|r| step.rows[r].lanes.any());
        let constant = access.space == Space::Constant && has_threads;
        self.constant_load.offer(goes && constant, step.leader.resize::<17>().resize());
        let waits = (constant && !self.constant_load.ready.val())
            || (access.in_memory() && !self.may_leave.val());
        self.steps.accept(room && !waits);
        self.use_banks(step, goes && access.space == Space::Shared && !access.exchanges());
        if let Some(exchanged) = &mut self.exchanged {
            exchanged.set(Maybe::new(goes && access.exchanges(), step.rows.map(|row| row.data)));
        }
        if let Some(tiles) = &mut self.tiles {
            let (lanes, transposed) = (step.rows[0].lanes, access.transposed);
            let read = TileRead { lanes, first: !step.replay, transposed };
            tiles.read.next = Maybe::new(goes && access.tiles, read);
        }

        let destinations = step.rows.map(|row| row.destination);
        let has_result = self.steps.fire() && (0..self.rows).any(|r| destinations[r].matters());
        self.reading.set(Maybe::new(has_result, Reading { destinations, constant }));
    }
}

/// What a row of a step asks of the banks.
#[hdl_fn]
fn for_banks(row: StepRow) -> RowAccess {
    let StepRow { lanes, addresses, data, bytes, .. } = row;
    Array::from_fn(|i| {
        let access = WordAccess { word: addresses[i].get_bits(2), bytes: bytes[i], data: data[i] };
        Maybe::new(lanes.get_bit(i), access)
    })
}
