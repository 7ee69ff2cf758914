//! Address generation and checking.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::SmIndex;
use tesla_vocabulary::{Fault, Space};

use super::classifier::{Features, classify};
use super::records::{
    Lookup, MAX_ROWS, Rows, Subwarp, WarpAccess, beats_of, rows_of, thread, threads_of,
};
use super::shuffle::Pattern;
use super::window::{Located, Viewpoint, Window};
use crate::collector::{Job, RowAddress};
use crate::pipe::LaneSequencer;
use crate::types::{
    BEATS, Beat, Dispatch, FaultRecord, LANE_BITS, LANES, LaneMask, Launch, Pc, Row, WarpResources,
    lanes_of,
};

/// Adds the offset to up to four rows of registers a clock, checks the sums against their spaces,
/// and places them there. It gathers the rows into subwarps.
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
    /// The rows of address registers to look at.
    pub lookup: Signal<Out, Maybe<Lookup>>,
    /// Those rows.
    pub registers: Signal<In, Rows>,
    /// The subwarps of each instruction.
    pub subwarps: Sender<Subwarp>,
    /// A bad address, two clocks late. Of several rows with any, it tells of the first.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,

    /// If a warp takes several clocks.
    sequencer: Option<LaneSequencer>,
    stage: Stage<Shader, Entered>,
    /// A subwarp's rows, but for those of its last clock.
    earlier: Vec<Reg<Shader, Placed>>,
    checked: Delay<Shader, Checked>,
    reported: Delay<Shader, FaultRecord>,

    rows: usize,
    warps: usize,
    features: Constant<Features>,
    has_shuffles: bool,
    has_generic_addresses: bool,
}

/// One clock's threads, whose registers are being looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entered {
    access: WarpAccess,
    window: Window,
    generic: bool,
    pattern: Pattern,
    offset: Word,
    beat: Beat,
    ends_warp: bool,
    lanes: Array<LaneMask, MAX_ROWS>,
    resources: WarpResources,
    pc: Pc,
}

/// The lanes of a row whose addresses are good, and where those are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Placed {
    lanes: LaneMask,
    addresses: Row,
    spaces: Array<Space, LANES>,
}

/// What a row has to report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Checked {
    /// Each lane's address.
    lanes: Array<CheckedAddress, LANES>,
    /// The lanes that take part, and are misaligned or outside their space.
    bad: LaneMask,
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
    /// What an address outside its space is called.
    outside: Fault,
}

impl AddressUnit {
    /// The unit of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            sequencer: (rows_of(config) < BEATS)
                .then(|| LaneSequencer::new(config.load_store_lanes)),
            earlier: repeat(beats_of(config) - rows_of(config), Reg::without_reset),
            rows: rows_of(config),
            warps: config.warps,
            features: Constant::new(Features::of(config)),
            has_shuffles: config.shuffles,
            has_generic_addresses: config.generic_addresses,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl AddressUnit {
    fn viewpoint(&self, access: WarpAccess, resources: WarpResources) -> Viewpoint {
        let first_slot: Bits<14> = self.index.val().times(self.warps.to_bits::<6>());
        let slot: Word = (first_slot + access.tag.warp.resize::<14>()).resize();
        Viewpoint { launch: self.launch.val(), resources, slot }
    }

    /// The first clock: describes the access, and looks the registers up.
    fn enter(&mut self) {
        let job = self.jobs.data.val();
        let enters = self.jobs.valid.val() && self.stage.push.ready.val();
        let (mut beat, mut ends_warp) = (Beat::default(), true);
        if let Some(sequencer) = &mut self.sequencer {
            let step = sequencer.step(enters);
            beat = step.beat;
            ends_warp = step.ends_warp;
        }
        let Dispatch { mask, value, resources, pc, modifiers, .. } = job.instruction;
        let access = classify(job, self.features.val());
        let offset = if access.output { value << 2 } else { value };
        let viewpoint = self.viewpoint(access, resources);
        let window = viewpoint.window(access.space, access);
        let has_no_space = access.by_rows() || access.exchanges() || access.tiles;
        let generic = self.has_generic_addresses && modifiers.generic && !has_no_space;
        let pattern = if self.has_shuffles { Pattern::new(modifiers) } else { Pattern::default() };
        let lanes: Array<LaneMask, MAX_ROWS> = Array::from_fn(|row| {
            // Each quarter of the warp gives the addresses of one tile.
            if row < self.rows && !access.fence && !(access.tiles && access.last_word < row as u64)
            {
                lanes_of(mask, beat | row as u64)
            } else {
                0.into()
            }
        });
        let entered = Entered {
            access,
            window,
            generic,
            pattern,
            offset,
            beat,
            ends_warp,
            lanes,
            resources,
            pc,
        };
        self.stage.push.offer(self.jobs.valid.val(), entered);
        let rows: Array<RowAddress, MAX_ROWS> = Array::from_fn(|r| RowAddress {
            beat: beat | r as u64,
            slot: job.slot,
            word: 0.into(),
        });
        self.lookup.next = Maybe::new(enters, Lookup { warp: access.tag.warp, rows });
        self.jobs.accept(self.stage.push.ready.val() && ends_warp);
    }

    /// The second: adds, checks and places one row's addresses.
    fn check(&self, entered: Entered, row: usize) -> (Placed, Checked) {
        let Entered { access, window, resources, pc, .. } = entered;
        let (beat, lanes) = (entered.beat | row as u64, entered.lanes[row]);
        /// The access's bytes less one. A texture's descriptor fills a sector.
        let span: Bits<5> =
            if access.sample { Bits::mask() } else { (!(bits::<4>(15) << access.width)).resize() };
        // An idle lane's register may never have been written. In a four-state simulator it
        // would spread its `x` through the shifts that pick banks.
        let read = self.registers.val()[row];
        let registers = Row::from_fn(|i| if lanes.get_bit(i) { read[i] } else { 0.into() });
        /// The addresses as the program sees them.
        let sums = registers.map(|register| register + entered.offset);
        let mut located = sums.map(|address| Located { window, address });
        if self.has_generic_addresses {
            let viewpoint = self.viewpoint(access, resources);
            let windows = viewpoint.generic_windows(access);
            located = located.map(|it| it.resolved(entered.generic, windows));
        }

        let misaligned: LaneMask = sums.into_iter().mask(|sum| (sum.resize::<5>() & span).any());
        let outside: LaneMask = located.into_iter().mask(|it| it.is_outside(span));
        let forgiven: LaneMask = located.into_iter().mask(|it| it.is_forgiven());
        let mut placed = Placed {
            lanes: lanes & !misaligned & !outside,
            addresses: Row::from_fn(|i| located[i].place(thread(beat, i))),
            spaces: located
                .map(|it| if self.has_generic_addresses { it.window.space } else { Space::Global }),
        };
        let mut bad = lanes & (misaligned | outside & !forgiven);
        if access.exchanges() {
            // These sums are no addresses.
            let sources = Row::from_fn(|i| {
                let source =
                    entered.pattern.source(thread(beat, i), sums[i].resize(), access.members);
                source.resize::<32>() << 2
            });
            placed.lanes = lanes;
            placed.addresses = if access.shuffle { sources } else { sums };
            bad = 0.into();
        }
        let checked = Checked {
            lanes: Array::from_fn(|i| CheckedAddress {
                address: sums[i],
                misaligned: misaligned.get_bit(i),
                outside: located[i].window.fault,
            }),
            bad,
            beat,
            resources,
            pc,
        };
        (placed, checked)
    }

    /// Names the lowest bad lane's fault and address. Latency 2: the choice has a clock of its own.
    fn report(&mut self, checked: Maybe<Checked>) {
        let held = self.checked.delay(checked);
        let Checked { lanes, bad, beat, resources, pc } = held.data;
        let first = lanes[lowest_index::<LANE_BITS, LANES>(bad).index()];
        let fault = if first.misaligned { Fault::Misaligned } else { first.outside };
        let threads = threads_of(bad, beat);
        let record = FaultRecord { fault, resources, threads, pc, address: first.address };
        self.fault_record.next = self.reported.delay(Maybe::new(held.valid && bad.any(), record));
    }
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.enter();
        let Maybe { valid, data: entered } = self.stage.pop.offered();
        let (rows, kept) = (self.rows, self.earlier.len());
        /// The subwarp's rows: those that have waited, and then this clock's.
        let mut gathered: Array<Placed, BEATS> =
            Array::from_fn(|i| if i < kept { self.earlier[i].q() } else { Placed::default() });
        let mut worst = Checked::default();
        for row in 0..rows {
            let (placed, checked) = self.check(entered, row);
            gathered[kept + row] = placed;
            if row == 0 || !worst.bad.any() {
                worst = checked;
            }
        }
        self.report(Maybe::new(valid, worst));

        /// The first of this clock's rows, within the subwarp.
        let place = entered.beat & (kept + rows - 1) as u64;
        for (i, earlier) in self.earlier.iter_mut().enumerate() {
            if valid && place == (i - i % rows) as u64 {
                earlier.set(gathered[kept + i % rows]);
            }
        }
        let subwarp = Subwarp {
            access: entered.access,
            beat: entered.beat & (BEATS - kept - rows) as u64,
            ends_warp: entered.ends_warp,
            threads: gathered.map(|it| it.lanes).cast(),
            addresses: gathered.map(|it| it.addresses).cast(),
            spaces: gathered.map(|it| it.spaces).cast(),
        };
        let is_whole = place == kept as u64;
        self.subwarps.offer(valid && is_whole, subwarp);
        self.stage.pop.accept(!is_whole || self.subwarps.ready.val());
    }
}
