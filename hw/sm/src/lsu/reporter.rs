//! The report of a bad address.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Fault;

use crate::types::{Beat, FaultRecord, LANES, LaneMask, Pc, WarpResources};

/// A quarter of a warp whose addresses have been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Checked {
    /// Each lane's address.
    pub lanes: Array<Suspect, LANES>,
    /// The lanes that take part, and are misaligned or outside their space.
    pub bad: LaneMask,
    /// What an address outside this space is called.
    pub outside: Fault,
    /// The quarter.
    pub beat: Beat,
    /// The warp's resources.
    pub resources: WarpResources,
    /// The instruction.
    pub pc: Pc,
}

/// One lane of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Suspect {
    /// The address as the program sees it.
    pub address: Word,
    /// It is not a multiple of the access's size.
    pub misaligned: bool,
}

/// Names the lowest bad lane's fault and address. Latency 2: the choice has a clock of its own.
#[derive(LogicBlock, Part)]
pub struct Reporter {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What the checks found.
    pub checked: Signal<In, Maybe<Checked>>,
    /// The fault, if a lane is bad.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,

    held: Delay<Shader, Checked>,
    first: Lowest<LANES, 3>,
    culprit: Mux<Suspect, 3>,
    reported: Delay<Shader, FaultRecord>,
}

impl Reporter {
    /// A reporter with nothing to report.
    pub fn new() -> Self {
        Self {
            held: Delay::new(1),
            reported: Delay::new(1),
            first: Lowest::new(),
            culprit: Mux::new(LANES),
            ..Self::default()
        }
    }
}

impl Logic for Reporter {
    #[hdl_gen]
    fn update(&mut self) {
        self.held.d.next = self.checked.val();
        self.first.mask.next = self.held.q.val().data.bad;
        self.culprit.select.next = self.first.index.val();
        for lane in 0..LANES {
            self.culprit.inputs[lane].next = self.held.q.val().data.lanes[lane];
        }

        self.reported.d.next.valid = self.held.q.val().valid && self.held.q.val().data.bad.any();
        self.reported.d.next.data.fault = self.held.q.val().data.outside;
        if self.culprit.chosen.val().misaligned {
            self.reported.d.next.data.fault = Fault::Misaligned;
        }
        self.reported.d.next.data.address = self.culprit.chosen.val().address;
        self.reported.d.next.data.threads = bit_cast::<32, 8>(self.held.q.val().data.bad)
            << (bit_cast::<5, 2>(self.held.q.val().data.beat) << 3);
        self.reported.d.next.data.resources = self.held.q.val().data.resources;
        self.reported.d.next.data.pc = self.held.q.val().data.pc;
        self.fault_record.next = self.reported.q.val();
    }
}
