//! All that is the same on any board.

use std::ops::RangeInclusive;

use tesla_hdl::prelude::*;
use tesla_hw::Gpu;
use tesla_isa::Config;
use tesla_isa::host::serial::{MEGABAUD, RamMap};

use super::chip_port::ChipPort;
use super::switchboard::Switchboard;
use super::{BoardRam, Bridge, UartReceiver, UartTransmitter};

/// The memory clocks that the serial line works from: a bit needs more than five periods.
const MEM_MHZ: RangeInclusive<usize> = 5 * MEGABAUD + 1..=1000;
/// AXI's responses.
const OKAY: u64 = 0;
const DECERR: u64 = 3;

/// A GPU with block RAM for its memory, which a host drives over a serial line.
///
/// The clocks may have any phases, and `mem_clk` must have the configuration's frequency. `rst_n`
/// may change at any time, and must stay low for 4 periods of the slowest clock. The GPU stays in
/// reset until the host lets it run.
#[derive(LogicBlock, Part)]
pub struct System {
    /// The GPU's core clock.
    pub core_clk: Signal<In, bool>,
    /// Its shader clock.
    pub shader_clk: Signal<In, bool>,
    /// The clock of its memory port, of the RAM and of the bridge.
    pub mem_clk: Signal<In, bool>,
    /// Reset, active low.
    pub rst_n: Signal<In, bool>,
    /// The serial line from the host.
    pub rx: Signal<In, bool>,
    /// The serial line to the host.
    pub tx: Signal<Out, bool>,
    /// The host has let the GPU run.
    pub running: Signal<Out, bool>,
    /// The bridge is carrying out a request.
    pub busy: Signal<Out, bool>,
    /// A launch has ended or faulted.
    pub irq: Signal<Out, bool>,

    core_clock: Signal<Local, Clk<Core>>,
    mem_clock: Signal<Local, Clk<Memory>>,
    core_reset: ResetSynchronizer<Core>,
    mem_reset: ResetSynchronizer<Memory>,
    receiver: UartReceiver,
    transmitter: UartTransmitter,
    bridge: Bridge,
    switchboard: Switchboard,
    port: ChipPort,
    ram: BoardRam,
    gpu: Box<Gpu>,
}

impl System {
    /// The GPU that a valid `config` describes with the RAM of `map`, or why they do not go together.
    pub fn new(config: &Config, map: RamMap) -> Result<Self, String> {
        let Config { partitions, mem_mhz, .. } = *config;
        if partitions != 1 {
            return Err(format!(
                "`partitions` is {partitions}, but a board has one memory: start from the preset fpga"
            ));
        }
        if !MEM_MHZ.contains(&mem_mhz) {
            let (least, most) = MEM_MHZ.into_inner();
            return Err(format!(
                "`mem_mhz` is {mem_mhz}, but a board's serial line needs from {least} to {most}"
            ));
        }
        Ok(Self {
            core_reset: ResetSynchronizer::new(),
            mem_reset: ResetSynchronizer::new(),
            receiver: UartReceiver::new(mem_mhz),
            transmitter: UartTransmitter::new(mem_mhz),
            switchboard: Switchboard::new(config, map),
            port: ChipPort::new(),
            ram: BoardRam::new(map),
            gpu: Box::new(Gpu::new(config)),
            ..Self::default()
        })
    }
}

impl Logic for System {
    #[hdl_gen]
    fn update(&mut self) {
        self.core_clock.next.level = self.core_clk.val();
        self.core_clock.next.reset = self.core_reset.reset.val();
        self.core_reset.rst_n.next = self.rst_n.val();
        self.mem_clock.next.level = self.mem_clk.val();
        self.mem_clock.next.reset = self.mem_reset.reset.val();
        self.mem_reset.rst_n.next = self.rst_n.val();
        self.receiver.line.next = self.rx.val();
        self.bridge.received.next = self.receiver.byte.val();
        connect(&mut self.bridge.replies, &mut self.transmitter.bytes);
        self.tx.next = self.transmitter.line.val();
        self.busy.next = self.bridge.busy.val();

        self.switchboard.access.next = self.bridge.access.val();
        self.bridge.answer.next = self.switchboard.answer.val();
        self.port.core_clock.next = self.core_clock.val();
        self.port.mem_clock.next = self.mem_clock.val();
        self.port.access.next = self.switchboard.to_chip.val();
        self.switchboard.from_chip.next = self.port.answer.val();
        self.ram.access.next = self.switchboard.to_ram.val();
        self.switchboard.from_ram.next = self.ram.answer.val();
        self.switchboard.written.next = self.ram.written.val();
        self.ram.forget.next = self.switchboard.forget.val();
        self.ram.halted.next = !self.switchboard.run.val();
        self.running.next = self.switchboard.run.val();

        self.gpu.core_clk.next = self.core_clk.val();
        self.gpu.shader_clk.next = self.shader_clk.val();
        self.gpu.mem_clk.next = self.mem_clk.val();
        self.gpu.rst_n.next = self.switchboard.run.val();
        self.irq.next = self.gpu.irq.val();

        // The GPU takes a write's address and data together, and has one access at a time.
        self.gpu.s_axil.awaddr.next = self.port.requests.data.val().address;
        self.gpu.s_axil.araddr.next = self.port.requests.data.val().address;
        self.gpu.s_axil.awprot.next = 0.into();
        self.gpu.s_axil.arprot.next = 0.into();
        self.gpu.s_axil.wdata.next = self.port.requests.data.val().data;
        self.gpu.s_axil.wstrb.next = 15.into();
        self.gpu.s_axil.awvalid.next =
            self.port.requests.valid.val() && self.port.requests.data.val().write;
        self.gpu.s_axil.wvalid.next =
            self.port.requests.valid.val() && self.port.requests.data.val().write;
        self.gpu.s_axil.arvalid.next =
            self.port.requests.valid.val() && !self.port.requests.data.val().write;
        self.port.requests.ready.next =
            self.gpu.s_axil.awready.val() || self.gpu.s_axil.arready.val();
        self.gpu.s_axil.bready.next = true;
        self.gpu.s_axil.rready.next = true;
        self.port.response.next.valid =
            self.gpu.s_axil.bvalid.val() || self.gpu.s_axil.rvalid.val();
        self.port.response.next.data.data = self.gpu.s_axil.rdata.val();
        self.port.response.next.data.refused = self.gpu.s_axil.rresp.val().any();
        if self.gpu.s_axil.bvalid.val() {
            self.port.response.next.data.refused = self.gpu.s_axil.bresp.val().any();
        }

        self.ram.reads.valid.next = self.gpu.m[0].axi.arvalid.val();
        self.ram.reads.data.next.address = self.gpu.m[0].axi.araddr.val();
        self.ram.reads.data.next.extra_beats = self.gpu.m[0].axi.arlen.val();
        self.gpu.m[0].axi.arready.next = self.ram.reads.ready.val();
        self.gpu.m[0].axi.rvalid.next = self.ram.read_beats.valid.val();
        self.gpu.m[0].axi.rid.next = 0.into();
        self.gpu.m[0].axi.rdata.next = self.ram.read_beats.data.val().data;
        self.gpu.m[0].axi.rlast.next = self.ram.read_beats.data.val().last;
        self.gpu.m[0].axi.rresp.next = OKAY.into();
        if self.ram.read_beats.data.val().error {
            self.gpu.m[0].axi.rresp.next = DECERR.into();
        }
        self.ram.read_beats.ready.next = self.gpu.m[0].axi.rready.val();

        self.ram.writes.valid.next = self.gpu.m[0].axi.awvalid.val();
        self.ram.writes.data.next = self.gpu.m[0].axi.awaddr.val();
        self.gpu.m[0].axi.awready.next = self.ram.writes.ready.val();
        self.ram.write_beats.valid.next = self.gpu.m[0].axi.wvalid.val();
        self.ram.write_beats.data.next.data = self.gpu.m[0].axi.wdata.val();
        self.ram.write_beats.data.next.strobes = self.gpu.m[0].axi.wstrb.val();
        self.ram.write_beats.data.next.last = self.gpu.m[0].axi.wlast.val();
        self.gpu.m[0].axi.wready.next = self.ram.write_beats.ready.val();
        self.gpu.m[0].axi.bvalid.next = self.ram.outcomes.valid.val();
        self.gpu.m[0].axi.bid.next = 0.into();
        self.gpu.m[0].axi.bresp.next = OKAY.into();
        if self.ram.outcomes.data.val() {
            self.gpu.m[0].axi.bresp.next = DECERR.into();
        }
        self.ram.outcomes.ready.next = self.gpu.m[0].axi.bready.val();
    }
}
