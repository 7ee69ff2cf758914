//! Keeps track of which pipes can take an instruction.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::pipes::{Feed, PIPES};
use tesla_lanes::imad::SHARERS;

use crate::pipe::{Seat, Seats};
use crate::types::{BEATS, Unit, bits_for};

/// For each class of operations, by its code in [`Unit`]: a pipe can take one in this issue slot.
pub type Free = Array<bool, { 1 << Unit::BITS }>;

/// Whether a pipe can take an operation of a class.
#[hdl_fn]
pub fn is_free(free: Free, class: Unit) -> bool {
    let classes: Bits<{ Free::BITS }> = one_hot(class.cast::<Bits<{ Unit::BITS }>>());
    (classes & free.cast::<Bits<{ Free::BITS }>>()).any()
}

/// The instructions in a pipe's queue, or the issue slots until a pipe without one has begun the last
/// of its threads: at most 15.
type Load = Bits<4>;

/// The issue slots, of two clocks, for which an `imad` has the 32-bit multipliers of its row of SPs.
const IMAD_SLOTS: usize = SHARERS * BEATS / 2;

/// What the table says of one pipe, in the units of its [`Load`].
#[derive(Clone, Copy, Debug)]
struct Limits {
    seat: Seat,
    /// The core's share of the queue, or the slots after its own for which a warp fills a datapath.
    full: u64,
    /// The greatest load under which it takes an instruction,
    open: u64,
    /// and, if it borrows the SPs' read ports, the greatest under which it has given them back.
    quiet: Option<u64>,
}

impl Limits {
    fn new(seat: Seat, config: &Config) -> Self {
        let pipe = seat.pipe();
        let slots = |clocks: usize| (clocks / config.slot_clocks()) as u64;
        let held = slots(pipe.interval(config) * pipe.datapaths(config));
        match seat.feed {
            Feed::Queued => {
                let full = pipe.queue_share(config) as u64;
                Self { seat, full, open: full - 1, quiet: None }
            }
            Feed::Reserved => Self {
                seat,
                full: held - 1,
                open: held - slots(pipe.interval(config)),
                quiet: None,
            },
            Feed::Borrowed { clocks } => {
                Self { seat, full: held - 1, open: 0, quiet: Some(held - slots(clocks)) }
            }
        }
    }

    fn unit(self) -> Unit {
        self.seat.pipe().unit.into()
    }
}

/// Counts what has been issued to each pipe of the table, and steers multiplies.
///
/// A multiply goes to the SFUs when the SPs are busy or wanted by another warp: the dual issue.
/// A pipe that borrows the SPs' read ports takes no part in that. It waits for them, and while it has
/// them nothing goes to the SPs or the multipliers.
///
/// An `imad` goes to the SPs, but only when the row whose turn it is has its 32-bit multipliers free.
#[derive(LogicBlock, Part)]
pub struct Units {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// `wanted` counts, and an issue slot passes: in the clock after one, or with `sub_cores` in each.
    pub between_slots: Signal<In, bool>,
    /// The class of the picked instruction; `Control` if there is none.
    pub wanted: Signal<In, Unit>,
    /// Some warp could use the SPs and nothing else.
    pub sp_wanted: Signal<In, bool>,
    /// Each pipe with a queue has finished with an instruction's operands.
    pub credits: Vec<Signal<In, bool>>,
    /// The unit that the instruction gets.
    pub given: Signal<Out, Unit>,
    /// The classes that the next one can have.
    pub free: Signal<Out, Free>,

    /// For each pipe that the chip has, the SPs first.
    loads: Vec<Reg<Shader, Load>>,
    _limits: Vec<Limits>,
    /// The SFUs' place in those lists.
    sfus: usize,
    has_dual_issue: bool,
    /// A multiply takes four clocks, so it also fills the issue slot after its own.
    multiplier_busy: Reg<Shader, bool>,
    /// The SFUs' latest instruction is a function, which takes longer.
    function_last: Reg<Shader, bool>,
    /// With `full_multiplier`, for each row of SPs in the order of their turns: the issue slots until
    /// it can take an `imad`.
    imad_waits: Vec<Reg<Shader, Bits<{ bits_for(IMAD_SLOTS) }>>>,
}

impl Units {
    /// All pipes free.
    pub fn new(config: &Config) -> Self {
        let seats = Seats::new(config);
        let pipes = seats.0.iter().filter(|seat| seat.copy == 0);
        let limits: Vec<_> = pipes.map(|&seat| Limits::new(seat, config)).collect();
        let shares_multipliers = config.full_multiplier && !config.sub_cores;
        let rows = if shares_multipliers { PIPES[0].datapaths(config) } else { 0 };
        Self {
            credits: repeat(seats.queues(), Signal::default),
            imad_waits: repeat(rows, Reg::default),
            loads: repeat(limits.len(), Reg::default),
            sfus: limits.iter().take_while(|it| it.unit() != Unit::Sfu).count(),
            _limits: limits,
            has_dual_issue: config.has_dual_issue(),
            ..Self::default()
        }
    }

    #[hdl_fn]
    fn has_room(&self, pipe: usize) -> bool {
        let limits = self._limits[pipe];
        let load = self.loads[pipe].q();
        match limits.open {
            _ if limits.seat.queues() => load != limits.full,
            0 => !load.any(),
            open => load <= open,
        }
    }

    /// Whether another pipe than this one has the SPs' read ports.
    #[hdl_fn]
    fn is_lent(&self, asking: usize) -> bool {
        (0..self.loads.len()).any(|pipe| match self._limits[pipe].quiet {
            Some(quiet) if pipe != asking => self.loads[pipe].q() > quiet,
            _ => false,
        })
    }

    /// Counts an instruction that a pipe takes, and one that makes room or an issue slot that passes.
    #[hdl_fn]
    fn update_load(&mut self, pipe: usize) {
        let limits = self._limits[pipe];
        let (load, takes) = (self.loads[pipe].q(), self.given.val() == limits.unit());
        // Only the bits that it needs are kept.
        let mask = (limits.full + 1).next_power_of_two() - 1;
        if limits.seat.queues() {
            let credit = self.credits[limits.seat.queue].val();
            if takes != credit {
                let next = if takes { load + 1 } else { load - 1 };
                self.loads[pipe].set(next & mask);
            }
        } else if takes {
            self.loads[pipe].set(limits.full.into());
        } else if self.between_slots.val() && load.any() {
            self.loads[pipe].set((load - 1) & mask);
        }
    }

    /// Counts an issue slot that passes. A row that takes an instruction goes to the back.
    #[hdl_fn]
    fn update_imad_waits(&mut self) {
        let rows = self.imad_waits.len();
        for row in 0..rows {
            let (own, behind) = (self.imad_waits[row].q(), self.imad_waits[(row + 1) % rows].q());
            let wait = if self.given.val() == Unit::Sp { behind } else { own };
            if row + 1 == rows && self.wanted.val() == Unit::Multiply {
                self.imad_waits[row].set((IMAD_SLOTS - 1).to_bits());
            } else if self.between_slots.val() {
                self.imad_waits[row].set(if wait.any() { wait - 1 } else { wait });
            }
        }
    }
}

impl Logic for Units {
    #[hdl_gen]
    fn update(&mut self) {
        let sp_busy = self.loads[0].q().any();
        let lent = self.is_lent(0);
        let mut free = Free::default();
        for pipe in 0..self.loads.len() {
            let limits = self._limits[pipe];
            let has_ports = !limits.seat.borrows() || !(sp_busy || self.is_lent(pipe));
            free[limits.unit() as usize] = self.has_room(pipe) && has_ports;
            self.update_load(pipe);
        }
        free[Unit::Sp as usize] &= !lent;
        if !self.imad_waits.is_empty() {
            free[Unit::Multiply as usize] =
                free[Unit::Sp as usize] && !self.imad_waits[0].q().any();
            self.update_imad_waits();
        }

        let behind_function = self.function_last.q() && self.loads[self.sfus].q().any();
        /// The SFUs can take a multiply, which would not have to queue behind a function.
        let multiplier = self.has_dual_issue
            && (free[Unit::Sfu as usize] && !self.multiplier_busy.q() && !behind_function && !lent);
        free[Unit::SpOrSfu as usize] = free[Unit::Sp as usize] || multiplier;
        free[Unit::Control as usize] = true;
        self.free.next = free;

        let wanted = self.wanted.val();
        let steered =
            if multiplier && (sp_busy || self.sp_wanted.val()) { Unit::Sfu } else { Unit::Sp };
        let is_imad = !self.imad_waits.is_empty() && wanted == Unit::Multiply;
        let own = if is_imad { Unit::Sp } else { wanted };
        let given = if wanted == Unit::SpOrSfu { steered } else { own };
        self.given.next = given;
        if self.between_slots.val() {
            self.multiplier_busy.set(given == Unit::Sfu);
        }
        if given == Unit::Sfu {
            self.function_last.set(wanted == Unit::Sfu);
        }
    }
}
