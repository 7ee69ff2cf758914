//! Address generation and checking.

use tesla_hdl::prelude::*;
use tesla_isa::{CONSTANT_BANK_BYTES, Config};
use tesla_memory::link::SmIndex;
use tesla_vocabulary::{Fault, Space};

use super::classifier::Classifier;
use super::records::{Access, HalfWarp};
use super::reporter::Reporter;
use crate::collector::{Job, RowAddress};
use crate::types::{Beat, Dispatch, FaultRecord, LANES, LaneMask, Launch, Pc, Row, WarpResources};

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

    classifier: Classifier,
    beat: Reg<Shader, Beat>,
    first_slot: Multiplier<8, 6, 14>,
    stage: Stage<Shader, Quarter>,
    lanes: [AddressLane; LANES],
    lower_addresses: Reg<Shader, Row>,
    lower_lanes: Reg<Shader, LaneMask>,
    reporter: Reporter,

    warps: Constant<Bits<6>>,
    constant_bytes: Constant<Word>,
    instruction: Signal<Local, Dispatch>,
    access: Signal<Local, Access>,
    window: Signal<Local, Window>,
    quarter: Signal<Local, Quarter>,
    span: Signal<Local, Bits<5>>,
    good: Signal<Local, LaneMask>,
    bad: Signal<Local, LaneMask>,
    addresses: Signal<Local, Row>,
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
    access: Access,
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
            classifier: Classifier::new(config),
            reporter: Reporter::new(),
            warps: constant(config.warps),
            constant_bytes: constant(2 * CONSTANT_BANK_BYTES as usize),
            ..Self::default()
        }
    }
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.instruction.next = self.jobs.data.val().instruction;
        self.classifier.job.next = self.jobs.data.val();
        self.access.next = self.classifier.access.val();
        self.stage.push.data.next.lanes = bit_cast::<8, 32>(
            self.instruction.val().mask >> (bit_cast::<5, 2>(self.beat.q.val()) << 3),
        );
        if self.access.val().fence {
            self.stage.push.data.next.lanes = 0.into();
        }

        self.first_slot.a.next = self.index.val();
        self.first_slot.b.next = self.warps.val();
        self.window.next.low = 0.into();
        self.window.next.base = 0.into();
        self.window.next.interleaved = false;
        self.window.next.lenient = false;
        match self.access.val().space {
            Space::Global => {
                self.window.next.low = self.launch.val().memory_base;
                self.window.next.high = self.launch.val().memory_limit;
                self.window.next.fault = Fault::GlobalAddress;
            }
            Space::Shared => {
                self.window.next.high = bit_cast::<32, 17>(self.launch.val().shared_bytes);
                self.window.next.fault = Fault::SharedAddress;
                self.window.next.lenient = !self.access.val().store && !self.access.val().atomic;
                self.window.next.base =
                    bit_cast::<32, 12>(self.instruction.val().resources.shared) << 4;
            }
            Space::Local => {
                self.window.next.high = bit_cast::<32, 15>(self.launch.val().local_bytes);
                self.window.next.fault = Fault::LocalAddress;
                self.window.next.interleaved = true;
                self.window.next.base = self.launch.val().local_base
                    + (bit_cast::<32, 14>(
                        self.first_slot.product.val()
                            + bit_cast::<14, 5>(self.instruction.val().tag.warp),
                    ) << self.launch.val().local_shift);
            }
            Space::Constant => {
                self.window.next.high = self.constant_bytes.val();
                self.window.next.fault = Fault::ConstantAddress;
            }
        }

        self.stage.push.valid.next = self.jobs.valid.val();
        self.stage.push.data.next.access = self.access.val();
        self.stage.push.data.next.window = self.window.val();
        self.stage.push.data.next.offset = self.instruction.val().value;
        self.stage.push.data.next.beat = self.beat.q.val();
        self.stage.push.data.next.resources = self.instruction.val().resources;
        self.stage.push.data.next.pc = self.instruction.val().pc;
        self.lookup.next.valid = self.jobs.valid.val() && self.stage.push.ready.val();
        self.lookup.next.data.slot = self.jobs.data.val().slot;
        self.lookup.next.data.word = 0.into();
        self.lookup.next.data.beat = self.beat.q.val();
        self.jobs.ready.next = self.stage.push.ready.val() && self.beat.q.val() == 3;
        if self.lookup.val().valid {
            self.beat.d.next = self.beat.q.val() + 1;
        }

        self.quarter.next = self.stage.pop.data.val();
        self.span.next = bit_cast::<5, 4>(!(bits::<4>(15) << self.quarter.val().access.width));
        if self.quarter.val().access.sample {
            // A texture's descriptor fills a sector.
            self.span.next = 31.into();
        }
        self.good.next = self.quarter.val().lanes;
        self.bad.next = self.quarter.val().lanes;
        for lane in 0..LANES {
            // An idle lane's register may never have been written. In a four-state simulator it
            // would spread its `x` through the shifts that pick banks.
            self.lanes[lane].register.next = 0.into();
            if self.quarter.val().lanes.get_bit(lane) {
                self.lanes[lane].register.next = self.row.val()[lane];
            }
            self.lanes[lane].offset.next = self.quarter.val().offset;
            self.lanes[lane].span.next = self.span.val();
            self.lanes[lane].window.next = self.quarter.val().window;
            self.lanes[lane].thread.next =
                (bit_cast::<5, 2>(self.quarter.val().beat) << 3) | lane.to_bits::<5>();
            self.addresses.next[lane] = self.lanes[lane].placed.val();
            if self.lanes[lane].misaligned.val() || self.lanes[lane].outside.val() {
                self.good.next = self.good.val().replace_bit(lane, false);
            }
            if !self.lanes[lane].faults.val() {
                self.bad.next = self.bad.val().replace_bit(lane, false);
            }
            self.reporter.checked.next.data.lanes[lane].address = self.lanes[lane].address.val();
            self.reporter.checked.next.data.lanes[lane].misaligned =
                self.lanes[lane].misaligned.val();
            self.half_warps.data.next.addresses[lane] = self.lower_addresses.q.val()[lane];
            self.half_warps.data.next.addresses[lane + 8] = self.lanes[lane].placed.val();
        }
        self.reporter.checked.next.valid = self.stage.pop.valid.val();
        self.reporter.checked.next.data.bad = self.bad.val();
        self.reporter.checked.next.data.outside = self.quarter.val().window.fault;
        self.reporter.checked.next.data.beat = self.quarter.val().beat;
        self.reporter.checked.next.data.resources = self.quarter.val().resources;
        self.reporter.checked.next.data.pc = self.quarter.val().pc;
        self.fault_record.next = self.reporter.fault_record.val();

        self.half_warps.valid.next =
            self.stage.pop.valid.val() && self.quarter.val().beat.get_bit(0);
        self.half_warps.data.next.access = self.quarter.val().access;
        self.half_warps.data.next.upper = self.quarter.val().beat.get_bit(1);
        self.half_warps.data.next.threads =
            (bit_cast::<16, 8>(self.good.val()) << 8) | bit_cast::<16, 8>(self.lower_lanes.q.val());
        self.stage.pop.ready.next =
            !self.quarter.val().beat.get_bit(0) || self.half_warps.ready.val();
        if self.stage.pop.valid.val() && !self.quarter.val().beat.get_bit(0) {
            self.lower_addresses.d.next = self.addresses.val();
            self.lower_lanes.d.next = self.good.val();
        }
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
    address: Signal<Out, Word>,
    /// Where that is.
    placed: Signal<Out, Word>,
    misaligned: Signal<Out, bool>,
    outside: Signal<Out, bool>,
    faults: Signal<Out, bool>,
    is_near: Signal<Local, bool>,
}

impl Logic for AddressLane {
    #[hdl_gen]
    fn update(&mut self) {
        self.address.next = self.register.val() + self.offset.val();
        self.misaligned.next = (self.address.val().get_bits::<5>(0) & self.span.val()).any();
        self.outside.next = self.address.val() < self.window.val().low
            || (self.address.val() | bit_cast::<32, 5>(self.span.val())) >= self.window.val().high;
        self.is_near.next = self.address.val().get_bits::<16>(16) == 0
            || self.address.val().get_bits::<16>(16) == 0xffff;
        self.faults.next = self.misaligned.val()
            || (self.outside.val() && !(self.window.val().lenient && self.is_near.val()));
        self.placed.next = self.address.val();
        if self.window.val().interleaved {
            self.placed.next = ((self.address.val() >> 2) << 7)
                | (bit_cast::<32, 5>(self.thread.val()) << 2)
                | (self.address.val() & 3);
        }
        self.placed.next = self.placed.val() + self.window.val().base;
    }
}
