//! The pipe of `trace`, which takes a warp apart into rays for the RT core.

mod feeder;
mod warps;

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::ray::MAX_VISITS;
use tesla_isa::{Config, Unit};
use tesla_memory::fetch::FetchSocket;
use tesla_ray::{Bounds, RayEvents, RtCore};

use feeder::RayFeeder;
pub use warps::TRACING_WARPS;
use warps::TracingWarps;

use crate::pipe::PipePort;
use crate::types::{FaultRecord, Launch};

/// Traces a ray for each thread of an instruction.
///
/// Shader domain. The rays of up to 16 instructions share the core's slots. Each is written back as
/// it ends, so a slow ray keeps no slot but its own, and instructions retire in any order.
#[derive(LogicBlock, Part)]
pub struct RayPipe {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// The cores.
    pub port: PipePort,
    /// The L1 cache.
    pub fetches: FetchSocket,
    /// A ray that has met a damaged tree.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// What to count.
    pub events: Signal<Out, RayEvents>,

    feeder: RayFeeder,
    rt_core: Box<RtCore>,
    warps: TracingWarps,
}

impl RayPipe {
    /// The pipe of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            port: PipePort::new(Pipe::of(Unit::Ray)),
            rt_core: Box::new(RtCore::new(config)),
            ..Self::default()
        }
    }
}

impl Logic for RayPipe {
    #[hdl_gen]
    fn update(&mut self) {
        let (feeder, rt_core, warps) = (&mut self.feeder, &mut self.rt_core, &mut self.warps);
        self.port.report_nothing();
        feeder.dispatch.next = self.port.dispatch.val();
        connect(&mut feeder.read, &mut self.port.reads[0]);
        feeder.row.next = self.port.rows[0].val();
        self.port.collected.next = feeder.collected.val();
        self.port.credit.next = feeder.credit.val();
        connect(&mut feeder.instructions, &mut warps.instructions);
        feeder.place.next = warps.place.val();

        let Launch { memory_base: base, memory_limit: limit, .. } = self.launch.val();
        rt_core.bounds.next = Bounds { base, limit, visits: MAX_VISITS.to_bits() };
        connect(&mut feeder.rays, &mut rt_core.rays);
        connect(&mut self.fetches, &mut rt_core.fetches);
        connect(&mut rt_core.hits, &mut warps.hits);
        self.events.next = rt_core.events.val();

        connect(&mut warps.write, &mut self.port.write);
        self.port.retire.next = warps.retire.val();
        self.fault_record.next = warps.fault_record.val();
    }
}
