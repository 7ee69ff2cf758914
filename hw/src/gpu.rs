//! The top of the chip.

use tesla_graphics::front::GraphicsFront;
use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::{AxiManager, Crossbar, Funnel, Partition};

use crate::host::{AxiLiteSubordinate, CommandBus, HostInterface, WorkDistributor};
use crate::tpc::Tpc;

/// The pins of one memory port.
#[derive(Part)]
#[part(interface)]
pub struct MemoryPins {
    /// The port, in the memory domain.
    pub axi: AxiManager,
}

/// A GPU. A host starts kernels through `s_axil`; code, constants and data lie in the memory
/// behind the `m` ports.
///
/// The three clocks may have any frequencies and phases. `rst_n` may change at any time, and must
/// stay low for 4 periods of the slowest clock, with all three running.
#[derive(LogicBlock, Part)]
pub struct Gpu {
    /// The clock of the host interface, the work distributor and the crossbar.
    pub core_clk: Signal<In, bool>,
    /// The clock of the SMs.
    pub shader_clk: Signal<In, bool>,
    /// The clock of the memory ports.
    pub mem_clk: Signal<In, bool>,
    /// Reset, active low.
    pub rst_n: Signal<In, bool>,
    /// A launch has ended or faulted. In the core domain.
    pub irq: Signal<Out, bool>,
    /// The host's port, in the core domain.
    pub s_axil: AxiLiteSubordinate,
    /// The memory ports: one for each partition, or with `single_port` one for all.
    pub m: Vec<MemoryPins>,

    core_clock: Signal<Local, Clk<Core>>,
    shader_clock: Signal<Local, Clk<Shader>>,
    mem_clock: Signal<Local, Clk<Memory>>,
    core_reset: ResetSynchronizer<Core>,
    shader_reset: ResetSynchronizer<Shader>,
    mem_reset: ResetSynchronizer<Memory>,

    sms_per_tpc: usize,
    host: HostInterface,
    distributor: WorkDistributor,
    command_bus: CommandBus,
    front: Option<Box<GraphicsFront>>,
    tpcs: Vec<Tpc>,
    crossbar: Crossbar,
    partitions: Vec<Partition>,
    funnel: Option<Box<Funnel>>,
}

impl Gpu {
    /// The chip that a valid `config` describes.
    pub fn new(config: &Config) -> Self {
        Self {
            m: repeat(config.memory_ports(), MemoryPins::default),
            sms_per_tpc: config.sms_per_tpc,
            host: HostInterface::new(config),
            distributor: WorkDistributor::new(config),
            command_bus: CommandBus::new(config),
            front: config.has_graphics().then(|| Box::new(GraphicsFront::new(config))),
            tpcs: repeat(config.tpcs, || Tpc::new(config)),
            crossbar: Crossbar::new(config),
            partitions: repeat(config.partitions, || Partition::new(config)),
            funnel: config.single_port.then(|| Box::new(Funnel::new(config))),
            ..Self::default()
        }
    }
}

impl Logic for Gpu {
    #[hdl_gen]
    fn update(&mut self) {
        self.core_clock.next.level = self.core_clk.val();
        self.core_clock.next.reset = self.core_reset.reset.val();
        self.core_reset.rst_n.next = self.rst_n.val();
        self.shader_clock.next.level = self.shader_clk.val();
        self.shader_clock.next.reset = self.shader_reset.reset.val();
        self.shader_reset.rst_n.next = self.rst_n.val();
        self.mem_clock.next.level = self.mem_clk.val();
        self.mem_clock.next.reset = self.mem_reset.reset.val();
        self.mem_reset.rst_n.next = self.rst_n.val();

        let (dispatch, report) = (self.command_bus.dispatch.val(), self.command_bus.report.val());
        connect(&mut self.host.axil, &mut self.s_axil);
        self.irq.next = self.host.irq.val();
        self.host.dispatch.next = dispatch;
        self.host.report.next = report;
        self.host.progress.next = self.distributor.progress.val();
        connect(&mut self.host.commands, &mut self.command_bus.from_host);

        self.distributor.dispatch.next = dispatch;
        self.distributor.report.next = report;
        self.distributor.kernel.next = self.host.kernel.val();
        self.distributor.halt.next = self.host.halt.val();
        connect(&mut self.distributor.blocks, &mut self.command_bus.from_distributor);

        /// A read of a cache counter, on its way from unit to unit.
        let mut reading = self.host.reading.val();
        for (t, tpc) in self.tpcs.iter_mut().enumerate() {
            tpc.first_sm.next = (t * self.sms_per_tpc).to_bits();
            tpc.dispatch.next = dispatch;
            self.command_bus.room[t].next = tpc.room.val();
            connect(&mut tpc.reports, &mut self.command_bus.from_tpcs[t]);
            connect(&mut tpc.requests, &mut self.crossbar.from_tpcs[t]);
            connect(&mut self.crossbar.to_tpcs[t], &mut tpc.responses);
            tpc.start.next = self.host.start.val();
            tpc.page_directory.next = self.host.page_directory.val();
            tpc.reading.next = reading;
            reading = tpc.relayed.val();
        }

        for (p, partition) in self.partitions.iter_mut().enumerate() {
            connect(&mut self.crossbar.to_partitions[p], &mut partition.requests);
            connect(&mut partition.responses, &mut self.crossbar.from_partitions[p]);
            self.host.bus_errors[p].next = partition.failed.val();
            if let Some(funnel) = &mut self.funnel {
                connect(&mut partition.axi, &mut funnel.partitions[p]);
            } else {
                connect(&mut partition.axi, &mut self.m[p].axi);
            }
            if let Some(cleaning) = &mut partition.cleaning {
                connect(cleaning, &mut self.host.cleaning[p]);
            }
            partition.start.next = self.host.start.val();
            partition.reading.next = reading;
            reading = partition.relayed.val();
        }
        if let Some(funnel) = &mut self.funnel {
            connect(&mut funnel.axi, &mut self.m[0].axi);
        }
        self.host.relayed.next = reading;
        self.wire_graphics();
    }
}

#[hdl_fn]
impl Gpu {
    /// The front stands after the last TPC, on the command bus and on the crossbar.
    fn wire_graphics(&mut self) {
        let node = self.tpcs.len();
        if let (Some(front), Some(commands)) = (&mut self.front, &mut self.command_bus.from_front)
            && let (Some(status), Some(slots)) = (&mut self.host.graphics, &self.distributor.slots)
        {
            front.start.next = self.host.start.val();
            front.page_directory.next = self.host.page_directory.val();
            connect(&mut front.status, status);
            front.slots.next = slots.val();
            front.dispatch.next = self.command_bus.dispatch.val();
            connect(&mut front.commands, commands);
            connect(&mut front.faults, &mut self.command_bus.from_tpcs[node]);
            connect(&mut front.requests, &mut self.crossbar.from_tpcs[node]);
            connect(&mut self.crossbar.to_tpcs[node], &mut front.responses);
            for (t, tpc) in self.tpcs.iter_mut().enumerate() {
                if let Some(port) = &mut tpc.graphics {
                    connect(&mut front.tpcs[t], port);
                }
            }
            for (p, partition) in self.partitions.iter_mut().enumerate() {
                if let Some(port) = &mut partition.graphics {
                    connect(port, &mut front.rops[p]);
                }
            }
        }
    }
}
