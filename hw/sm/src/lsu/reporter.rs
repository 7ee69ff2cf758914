//! The report of a bad address.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Fault;

use super::records::thread;
use crate::types::{Beat, FaultRecord, LANE_BITS, LANES, LaneMask, Pc, WarpResources};

/// A quarter of a warp whose addresses have been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Checked {
    /// Each lane's address.
    pub lanes: Array<CheckedAddress, LANES>,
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
pub struct CheckedAddress {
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
    reported: Delay<Shader, FaultRecord>,
}

impl Logic for Reporter {
    #[hdl_gen]
    fn update(&mut self) {
        let held = self.held.delay(self.checked.val());
        let Checked { lanes, bad, outside, beat, resources, pc } = held.data;
        let first = lanes[lowest_index::<LANE_BITS, LANES>(bad).index()];
        let record = FaultRecord {
            fault: if first.misaligned { Fault::Misaligned } else { outside },
            resources,
            threads: bad.resize() << thread(beat, 0),
            pc,
            address: first.address,
        };
        self.fault_record.next = self.reported.delay(Maybe::new(held.valid && bad.any(), record));
    }
}
