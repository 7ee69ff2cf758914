//! The top of the chip.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::SmIndex;
use tesla_memory::{AxiManager, Crossbar, Partition, Reading};

use crate::host::{AxiLiteSubordinate, CommandBus, HostInterface, WorkDistributor};
use crate::tpc::Tpc;

/// The pins of one memory partition.
#[derive(Part)]
#[part(interface)]
pub struct MemoryPins {
    /// Its port, in the memory domain.
    pub axi: AxiManager,
}

/// A Tesla GPU. A host starts kernels through `s_axil`; code, constants and data lie in the memory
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
    /// The memory ports.
    pub m: Vec<MemoryPins>,

    core_clock: Signal<Local, Clk<Core>>,
    shader_clock: Signal<Local, Clk<Shader>>,
    mem_clock: Signal<Local, Clk<Memory>>,
    core_reset: ResetSynchronizer<Core>,
    shader_reset: ResetSynchronizer<Shader>,
    mem_reset: ResetSynchronizer<Memory>,

    /// The index of each TPC's first SM.
    first_sms: Vec<Constant<SmIndex>>,
    /// A read of a cache counter, on its way from unit to unit.
    reading: Signal<Local, Maybe<Reading>>,
    host: HostInterface,
    distributor: WorkDistributor,
    command_bus: CommandBus,
    tpcs: Vec<Tpc>,
    crossbar: Crossbar,
    partitions: Vec<Partition>,
}

impl Gpu {
    /// The chip that a valid `config` describes.
    pub fn new(config: &Config) -> Self {
        Self {
            m: repeat(config.partitions, MemoryPins::default),
            core_reset: ResetSynchronizer::new(),
            shader_reset: ResetSynchronizer::new(),
            mem_reset: ResetSynchronizer::new(),
            first_sms: (0..config.tpcs).map(|tpc| constant(tpc * config.sms_per_tpc)).collect(),
            host: HostInterface::new(config),
            distributor: WorkDistributor::new(config),
            command_bus: CommandBus::new(config.tpcs),
            tpcs: repeat(config.tpcs, || Tpc::new(config)),
            crossbar: Crossbar::new(config),
            partitions: repeat(config.partitions, || Partition::new(config)),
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
        connect(&mut self.host.axil, &mut self.s_axil);
        self.irq.next = self.host.irq.val();
        self.host.shader_clock.next = self.shader_clock.val();
        self.host.dispatch.next = self.command_bus.dispatch.val();
        self.host.report.next = self.command_bus.report.val();
        self.host.progress.next = self.distributor.progress.val();
        connect(&mut self.host.commands, &mut self.command_bus.from_host);

        self.distributor.dispatch.next = self.command_bus.dispatch.val();
        self.distributor.report.next = self.command_bus.report.val();
        self.distributor.halt.next = self.host.halt.val();
        connect(&mut self.distributor.blocks, &mut self.command_bus.from_distributor);

        self.reading.next = self.host.reading.val();
        for t in 0..self.tpcs.len() {
            self.tpcs[t].first_sm.next = self.first_sms[t].val();
            self.tpcs[t].dispatch.next = self.command_bus.dispatch.val();
            self.command_bus.room[t].next = self.tpcs[t].room.val();
            connect(&mut self.tpcs[t].reports, &mut self.command_bus.from_tpcs[t]);
            connect(&mut self.tpcs[t].requests, &mut self.crossbar.from_tpcs[t]);
            connect(&mut self.crossbar.to_tpcs[t], &mut self.tpcs[t].responses);
            self.tpcs[t].start.next = self.host.start.val();
            self.tpcs[t].page_directory.next = self.host.page_directory.val();
            self.tpcs[t].reading.next = self.reading.val();
            self.reading.next = self.tpcs[t].relayed.val();
        }

        for p in 0..self.partitions.len() {
            connect(&mut self.crossbar.to_partitions[p], &mut self.partitions[p].requests);
            connect(&mut self.partitions[p].responses, &mut self.crossbar.from_partitions[p]);
            self.host.bus_errors[p].next = self.partitions[p].failed.val();
            connect(&mut self.partitions[p].axi, &mut self.m[p].axi);
            self.partitions[p].start.next = self.host.start.val();
            self.partitions[p].reading.next = self.reading.val();
            self.reading.next = self.partitions[p].relayed.val();
        }
        self.host.relayed.next = self.reading.val();
    }
}
