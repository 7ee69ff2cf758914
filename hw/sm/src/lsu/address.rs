//! Address generation and checking.

use tesla_hdl::prelude::*;
use tesla_isa::{CONSTANT_BANK_BYTES, Config};
use tesla_memory::link::SmIndex;
use tesla_vocabulary::{Fault, Space};

use super::classifier::classify;
use super::records::{HalfWarp, WarpAccess, thread};
use super::reporter::{Checked, CheckedAddress, Reporter};
use crate::collector::{Job, RowAddress};
use crate::pipe::{LaneSequencer, LaneStep};
use crate::types::{
    Beat, Dispatch, FaultRecord, LANES, LaneMask, Launch, Pc, Row, WarpResources, lanes_of,
};

/// Both constant banks.
const CONSTANT_BYTES: u64 = 2 * CONSTANT_BANK_BYTES as u64;

/// Adds the offset to eight lanes' registers a clock, checks the sums against their space, and
/// places them in it. Two beats make a half-warp.
#[derive(LogicBlock, Part)]
pub struct AddressUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The SM's place in the chip.
    pub index: Signal<In, SmIndex>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// The instructions.
    pub jobs: Receiver<Job>,
    /// The row of address registers to look at.
    pub lookup: Signal<Out, Maybe<RowAddress>>,
    /// That row.
    pub row: Signal<In, Row>,
    /// Both halves of each instruction.
    pub half_warps: Sender<HalfWarp>,
    /// A bad address, two clocks late.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,

    sequencer: LaneSequencer,
    stage: Stage<Shader, Quarter>,
    lanes: [AddressLane; LANES],
    lower_addresses: Reg<Shader, Row>,
    lower_lanes: Reg<Shader, LaneMask>,
    reporter: Reporter,

    warps: usize,
    has_atomics: bool,
    has_textures: bool,
}

/// How an address space appears to one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Window {
    /// The lowest legal address.
    low: Word,
    /// The first address past the legal ones.
    high: Word,
    /// What an address outside them is called.
    fault: Fault,
    /// Where address 0 is.
    base: Word,
    /// The threads' words take turns, so that equal addresses coalesce.
    interleaved: bool,
    /// A thread whose address is outside, but within 64 KB of 0, sits out and does not fault.
    lenient: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Quarter {
    access: WarpAccess,
    window: Window,
    offset: Word,
    beat: Beat,
    lanes: LaneMask,
    resources: WarpResources,
    pc: Pc,
}

impl AddressUnit {
    /// The unit of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            sequencer: LaneSequencer::new(LANES),
            reporter: Reporter::new(),
            warps: config.warps,
            has_atomics: config.global_atomics || config.shared_atomics,
            has_textures: config.textures,
            ..Self::default()
        }
    }

    /// The space of an access, as its warp sees it.
    #[hdl_fn]
    fn window(&self, access: WarpAccess, resources: WarpResources) -> Window {
        let (launch, plain) = (self.launch.val(), Window::default());
        let first_slot: Bits<14> = self.index.val().times(self.warps.to_bits::<6>());
        let slot: Word = (first_slot + access.tag.warp.resize()).resize();
        match access.space {
            Space::Global => Window {
                low: launch.memory_base,
                high: launch.memory_limit,
                fault: Fault::GlobalAddress,
                ..plain
            },
            Space::Shared => Window {
                high: launch.shared_bytes.resize(),
                fault: Fault::SharedAddress,
                base: resources.shared.resize() << 4,
                lenient: !access.writes(),
                ..plain
            },
            Space::Local => Window {
                high: launch.local_bytes.resize(),
                fault: Fault::LocalAddress,
                base: launch.local_base + (slot << launch.local_shift),
                interleaved: true,
                ..plain
            },
            Space::Constant => {
                Window { high: CONSTANT_BYTES.into(), fault: Fault::ConstantAddress, ..plain }
            }
        }
    }
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        // The first clock: describe the access, and look a beat's registers up.
        let job = self.jobs.data.val();
        let enters = self.jobs.valid.val() && self.stage.push.ready.val();
        let LaneStep { beat, ends_warp, .. } = self.sequencer.step(enters);
        let Dispatch { mask, value: offset, resources, pc, .. } = job.instruction;
        let access = classify(job, self.has_atomics, self.has_textures);
        let window = self.window(access, resources);
        let lanes = if access.fence { 0.into() } else { lanes_of(mask, beat) };
        let entering = Quarter { access, window, offset, beat, lanes, resources, pc };
        self.stage.push.offer(self.jobs.valid.val(), entering);
        let row = RowAddress { beat, slot: job.slot, word: 0.into() };
        self.lookup.next = Maybe::new(enters, row);
        self.jobs.accept(self.stage.push.ready.val() && ends_warp);

        // The second: add, check and place.
        let Maybe { valid, data: quarter } = self.stage.pop.offered();
        /// The access's bytes less one. A texture's descriptor fills a sector.
        let span: Bits<5> = if quarter.access.sample {
            Bits::mask()
        } else {
            (!(bits::<4>(15) << quarter.access.width)).resize()
        };
        for (i, lane) in self.lanes.iter_mut().enumerate() {
            // An idle lane's register may never have been written. In a four-state simulator it
            // would spread its `x` through the shifts that pick banks.
            lane.register.next =
                if quarter.lanes.get_bit(i) { self.row.val()[i] } else { 0.into() };
            lane.offset.next = quarter.offset;
            lane.span.next = span;
            lane.window.next = quarter.window;
            lane.thread.next = thread(quarter.beat, i);
        }
        let addresses: Row = Array::from_fn(|i| self.lanes[i].placed.val());
        let good = quarter.lanes & self.lanes.iter().mask(|lane| lane.legal.val());
        let checked = Checked {
            lanes: Array::from_fn(|i| self.lanes[i].checked.val()),
            bad: quarter.lanes & self.lanes.iter().mask(|lane| lane.faults.val()),
            outside: quarter.window.fault,
            beat: quarter.beat,
            resources: quarter.resources,
            pc: quarter.pc,
        };
        self.reporter.checked.next = Maybe::new(valid, checked);
        self.fault_record.next = self.reporter.fault_record.val();

        // A half-warp's first beat waits for its second.
        let second_beat = quarter.beat.get_bit(0);
        if valid && !second_beat {
            self.lower_addresses.set(addresses);
            self.lower_lanes.set(good);
        }
        let half_warp = HalfWarp {
            access: quarter.access,
            upper: quarter.beat.get_bit(1),
            threads: concat(good, self.lower_lanes.q()),
            addresses: Array([self.lower_addresses.q(), addresses]).cast(),
        };
        self.half_warps.offer(valid && second_beat, half_warp);
        self.stage.pop.accept(!second_beat || self.half_warps.ready.val());
    }
}

/// One thread's address. Combinational.
#[derive(LogicBlock, Part)]
struct AddressLane {
    register: Signal<In, Word>,
    offset: Signal<In, Word>,
    /// The access's bytes less one.
    span: Signal<In, Bits<5>>,
    window: Signal<In, Window>,
    /// The thread's place in its warp.
    thread: Signal<In, Bits<5>>,
    /// The address as the program sees it.
    checked: Signal<Out, CheckedAddress>,
    /// Where that is.
    placed: Signal<Out, Word>,
    legal: Signal<Out, bool>,
    faults: Signal<Out, bool>,
}

impl Logic for AddressLane {
    #[hdl_gen]
    fn update(&mut self) {
        let (window, span) = (self.window.val(), self.span.val());
        let address = self.register.val() + self.offset.val();
        let misaligned = (address.resize() & span).any();
        let outside = address < window.low || (address | span.resize()) >= window.high;
        let is_near = matches!(address.get_bits::<16>(16).index(), 0 | 0xffff);
        self.checked.next = CheckedAddress { address, misaligned };
        self.legal.next = !misaligned && !outside;
        self.faults.next = misaligned || (outside && !(window.lenient && is_near));
        let interleaved = address >> 2 << 7 | self.thread.val().resize() << 2 | address & 3;
        self.placed.next = (if window.interleaved { interleaved } else { address }) + window.base;
    }
}
