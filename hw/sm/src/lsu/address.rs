//! Address generation and checking.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::shading::MAX_WORDS;
use tesla_isa::{CONSTANT_BANK_BYTES, Config};
use tesla_memory::link::SmIndex;
use tesla_vocabulary::{Fault, Space};

use super::records::{HalfWarp, WarpAccess, classify, thread};
use crate::collector::{Job, RowAddress};
use crate::pipe::{LaneSequencer, LaneStep};
use crate::types::{
    Beat, Dispatch, FaultRecord, LANE_BITS, LANES, LaneMask, Launch, Pc, Row, WarpResources,
    lanes_of,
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
    lower_addresses: Reg<Shader, Row>,
    lower_lanes: Reg<Shader, LaneMask>,
    checked: Delay<Shader, Checked>,
    reported: Delay<Shader, FaultRecord>,

    warps: usize,
    has_atomics: bool,
    has_textures: bool,
    has_graphics: bool,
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

/// A quarter of a warp whose addresses have been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Checked {
    /// Each lane's address.
    lanes: Array<CheckedAddress, LANES>,
    /// The lanes that take part, and are misaligned or outside their space.
    bad: LaneMask,
    /// What an address outside this space is called.
    outside: Fault,
    beat: Beat,
    resources: WarpResources,
    pc: Pc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct CheckedAddress {
    /// The address as the program sees it.
    address: Word,
    /// It is not a multiple of the access's size.
    misaligned: bool,
}

impl AddressUnit {
    /// The unit of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            sequencer: LaneSequencer::new(LANES),
            warps: config.warps,
            has_atomics: config.global_atomics || config.shared_atomics,
            has_textures: config.textures,
            has_graphics: config.has_graphics(),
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
            _ if access.output => Window { high: (4 * MAX_WORDS).to_bits(), ..plain },
            Space::Global => Window {
                low: launch.memory_base,
                high: launch.memory_limit,
                fault: Fault::GlobalAddress,
                ..plain
            },
            Space::Shared => Window {
                // In a draw it holds the records, which only the SFUs read.
                high: if launch.drawing { 0.into() } else { launch.shared_bytes.resize() },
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

    /// Names the lowest bad lane's fault and address. Latency 2: the choice has a clock of its own.
    #[hdl_fn]
    fn report(&mut self, checked: Maybe<Checked>) {
        let held = self.checked.delay(checked);
        let Checked { lanes, bad, outside, beat, resources, pc } = held.data;
        let first = lanes[lowest_index::<LANE_BITS, LANES>(bad).index()];
        let fault = if first.misaligned { Fault::Misaligned } else { outside };
        let threads = bad.resize() << thread(beat, 0);
        let record = FaultRecord { fault, resources, threads, pc, address: first.address };
        self.fault_record.next = self.reported.delay(Maybe::new(held.valid && bad.any(), record));
    }
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        // The first clock: describe the access, and look a beat's registers up.
        let job = self.jobs.data.val();
        let enters = self.jobs.valid.val() && self.stage.push.ready.val();
        let LaneStep { beat, ends_warp, .. } = self.sequencer.step(enters);
        let Dispatch { mask, value, resources, pc, .. } = job.instruction;
        let access = classify(job, self.has_atomics, self.has_textures, self.has_graphics);
        let offset = if access.output { value << 2 } else { value };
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
        // An idle lane's register may never have been written. In a four-state simulator it
        // would spread its `x` through the shifts that pick banks.
        let registers =
            Row::from_fn(|i| if quarter.lanes.get_bit(i) { self.row.val()[i] } else { 0.into() });
        /// The addresses as the program sees them.
        let sums = registers.map(|register| register + quarter.offset);
        let misaligned: LaneMask = sums.into_iter().mask(|sum| (sum.resize() & span).any());
        let outside: LaneMask = sums.into_iter().mask(|sum| quarter.window.excludes(sum, span));
        let forgiven: LaneMask = sums.into_iter().mask(|sum| quarter.window.forgives(sum));
        let addresses = Row::from_fn(|i| quarter.window.place(sums[i], thread(quarter.beat, i)));
        let good = quarter.lanes & !misaligned & !outside;
        let checked = Checked {
            lanes: Array::from_fn(|i| CheckedAddress {
                address: sums[i],
                misaligned: misaligned.get_bit(i),
            }),
            bad: quarter.lanes & (misaligned | outside & !forgiven),
            outside: quarter.window.fault,
            beat: quarter.beat,
            resources: quarter.resources,
            pc: quarter.pc,
        };
        self.report(Maybe::new(valid, checked));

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

#[hdl_fn]
impl Window {
    /// An access of `span` bytes and one more does not lie within it.
    fn excludes(self, address: Word, span: Bits<5>) -> bool {
        address < self.low || (address | span.resize()) >= self.high
    }

    /// A thread that is outside at this address only sits out.
    fn forgives(self, address: Word) -> bool {
        self.lenient && matches!(address.get_bits::<16>(16).index(), 0 | 0xffff)
    }

    /// Where an address is, for the thread with this place in its warp.
    fn place(self, address: Word, thread: Bits<5>) -> Word {
        let interleaved = address >> 2 << 7 | thread.resize() << 2 | address & 3;
        (if self.interleaved { interleaved } else { address }) + self.base
    }
}
