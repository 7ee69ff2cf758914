//! The steps that leave the SM: global and local ones, texture fetches and outputs.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::batch::{Notice, NoticeKind};
use tesla_memory::link::{
    Change, Purpose, Request, Response, SECTOR_BYTES, SECTOR_WORDS, SampleKind, Sampling, Sector,
    SectorAddress,
};
use tesla_vocabulary::Geometry;

use super::load_queue::LoadQueue;
use super::records::{Loaded, Step, WarpAccess, bits_of, rows_of};
use crate::types::{BEATS, LANES};

/// Turns steps into requests, one a clock.
///
/// | Access | Requests |
/// |---|---|
/// | load | one for the transaction, with its first step |
/// | store | one for each group of lanes, when their words have been gathered |
/// | atomic | one for the transaction, when its operands have been gathered |
/// | texture | one for each coordinate |
/// | output | one for each step, which is not answered |
///
/// A fence waits here until every request has been answered.
#[derive(LogicBlock, Part)]
pub struct OffChip {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The steps.
    pub steps: Receiver<Step>,
    /// The requests.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,
    /// The steps of all but stores, in order, with their words.
    pub results: Sender<Loaded>,
    /// All of those have gone.
    pub idle: Signal<Out, bool>,
    /// Every write has been answered.
    pub stores_done: Signal<Out, bool>,

    loads: LoadQueue,
    /// What earlier steps have put into the next request.
    gathered: Reg<Shader, MaskedSector>,
    writes_in_flight: Reg<Shader, Bits<8>>,
    /// The rows of a step that can have words to store.
    rows: usize,
    /// By the coalescing rule, threads can store to parts of one word.
    shares_words: bool,
}

/// A sector of which some bytes count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct MaskedSector {
    /// The data.
    data: Sector,
    /// The bytes that count.
    bytes: Bits<SECTOR_BYTES>,
}

impl OffChip {
    /// The path, with the configuration's room for loads in flight.
    pub fn new(config: &Config) -> Self {
        Self {
            loads: LoadQueue::new(config),
            rows: if rows_of(config) == BEATS { BEATS } else { 1 },
            shares_words: config.segment_coalescing || config.warp_coalescing,
            ..Self::default()
        }
    }
}

impl Logic for OffChip {
    #[hdl_gen]
    fn update(&mut self) {
        let (step, in_flight) = (self.steps.data.val(), self.writes_in_flight.q());
        let WarpAccess { store, fence, atomic, operation, sample, geometry, last_word, .. } =
            step.access;
        let WarpAccess { kind, output, tag, .. } = step.access;
        self.stores_done.next = !in_flight.any();

        let mut packed = self.gathered.q();
        for row in 0..self.rows {
            packed = pack(step, row, packed, self.shares_words);
        }
        let leader: SectorAddress = step.leader.get_bits(5);
        let first_sector = leader & !step.extra_sectors.resize();
        let last_axis: Bits<2> = match geometry {
            Geometry::Two => 1.into(),
            Geometry::Three => 2.into(),
            _ => 0.into(),
        };
        let last_coordinate = last_axis + matches!(kind, SampleKind::Biased | SampleKind::Explicit);
        let (purpose, address, due) = if output {
            // A batch is one warp, so its warp slot has its block slot's number.
            let (word, beat, slot) =
                (step.leader.get_bits(2), step.rows[0].destination.beat, tag.warp.resize());
            (Purpose::Output, Notice { word, beat, slot, kind: NoticeKind::Row }.unpack(), true)
        } else if store {
            (Purpose::Data, step.sector_address(), step.ends_group)
        } else if atomic {
            (Purpose::Atomic, first_sector, step.ends_pass)
        } else if sample {
            (Purpose::Sample, leader, step.count <= last_coordinate)
        } else {
            (Purpose::Data, first_sector, step.begins_pass)
        };
        let request = Request {
            write: store,
            purpose,
            change: Change { operation, wide: atomic && last_word.get_bit(0) },
            sampling: Sampling { geometry, last: sample && step.count == last_coordinate, kind },
            address,
            extra_sectors: if store { 0.into() } else { step.extra_sectors },
            tag: self.loads.tag.val(),
            byte_mask: packed.bytes,
            data: packed.data,
        };

        let sends = due && step.rows[0].lanes.any();
        /// Nothing but the request could hold the step back.
        let clear = match (store, fence) {
            (true, true) => !in_flight.any() && self.loads.empty.val(),
            (true, false) => !in_flight.all(),
            _ => self.loads.has_room.val(),
        };
        self.requests.offer(self.steps.valid.val() && sends && clear, request);
        self.steps.accept(clear && (!sends || self.requests.ready.val()));
        let taken = self.steps.fire();
        if taken && step.access.writes() {
            let emptied = MaskedSector { bytes: 0.into(), ..self.gathered.q() };
            self.gathered.set(if sends { emptied } else { packed });
        }

        let response = self.response.val();
        let write_answered = response.valid && response.data.write;
        let writes = taken && store && sends && !output;
        self.writes_in_flight.set(up_down(in_flight, writes, write_answered));
        self.loads.step.next = step;
        self.loads.push.next = taken && !store;
        self.loads.response.next = response.when(!response.data.write);
        connect(&mut self.loads.results, &mut self.results);
        self.idle.next = self.loads.idle.val();
    }
}

/// The crossbar from lanes to the words of a sector.
///
/// It adds a row's data to what has been put in so far. Where lanes meet in a byte, the highest
/// wins. Unless the coalescing rule `shares_words` among threads, a lane replaces a whole word. The
/// second operands of a compare-and-swap go to the sector's other half, where they do not count.
#[hdl_fn]
fn pack(step: Step, number: usize, earlier: MaskedSector, shares_words: bool) -> MaskedSector {
    let row = step.rows[number];
    let mut sector = earlier;
    for lane in 0..LANES {
        let word: Bits<3> = row.addresses[lane].get_bits(2);
        let target = if step.access.atomic && step.surplus { word ^ 4 } else { word };
        let replaced: Word = if shares_words { bits_of(row.bytes[lane]) } else { Bits::mask() };
        let takes_part = row.lanes.get_bit(lane);
        if takes_part {
            sector.bytes = sector.bytes | row.bytes[lane].resize() << (word.resize::<5>() << 2);
        }
        for i in 0..SECTOR_WORDS {
            if takes_part && target == i as u64 {
                sector.data[i] = sector.data[i] & !replaced | row.data[lane] & replaced;
            }
        }
    }
    sector
}
