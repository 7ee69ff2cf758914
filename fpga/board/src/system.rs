//! All that is the same on any board.

use std::ops::RangeInclusive;

use tesla_hdl::prelude::*;
use tesla_hw::Gpu;
use tesla_isa::Config;
use tesla_isa::host::serial::{MEGABAUD, RamMap};

use super::chip_port::ChipPort;
use super::switchboard::Switchboard;
use super::{Answer, BoardRam, Bridge, Burst, UartReceiver, UartTransmitter, WriteBeat};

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
            receiver: UartReceiver::new(mem_mhz),
            transmitter: UartTransmitter::new(mem_mhz),
            switchboard: Switchboard::new(config, map),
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
        self.wire_host_port();
        self.wire_memory_port();
    }
}

#[hdl_fn]
impl System {
    /// The GPU takes a write's address and data together, and has one access at a time.
    fn wire_host_port(&mut self) {
        let axil = &mut self.gpu.s_axil;
        let request = self.port.requests.offered();
        axil.awaddr.next = request.data.address;
        axil.araddr.next = request.data.address;
        axil.awprot.next = 0.into();
        axil.arprot.next = 0.into();
        axil.wdata.next = request.data.data;
        axil.wstrb.next = 15.into();
        axil.awvalid.next = request.valid && request.data.write;
        axil.wvalid.next = request.valid && request.data.write;
        axil.arvalid.next = request.valid && !request.data.write;
        self.port.requests.accept(axil.awready.val() || axil.arready.val());

        axil.bready.next = true;
        axil.rready.next = true;
        let code = if axil.bvalid.val() { axil.bresp.val() } else { axil.rresp.val() };
        let answer = Answer { refused: code != OKAY, data: axil.rdata.val() };
        self.port.response.next = Maybe::new(axil.bvalid.val() || axil.rvalid.val(), answer);
    }

    /// Each of the five AXI channels is a stream of the RAM.
    fn wire_memory_port(&mut self) {
        let axi = &mut self.gpu.m[0].axi;
        let ram = &mut self.ram;
        let burst = Burst { address: axi.araddr.val(), extra_beats: axi.arlen.val() };
        ram.reads.offer(axi.arvalid.val(), burst);
        axi.arready.next = ram.reads.ready.val();

        let read = ram.read_beats.offered();
        axi.rvalid.next = read.valid;
        axi.rid.next = 0.into();
        axi.rdata.next = read.data.data;
        axi.rlast.next = read.data.last;
        axi.rresp.next = if read.data.error { DECERR.into() } else { OKAY.into() };
        ram.read_beats.accept(axi.rready.val());

        ram.writes.offer(axi.awvalid.val(), axi.awaddr.val());
        axi.awready.next = ram.writes.ready.val();

        let beat =
            WriteBeat { data: axi.wdata.val(), strobes: axi.wstrb.val(), last: axi.wlast.val() };
        ram.write_beats.offer(axi.wvalid.val(), beat);
        axi.wready.next = ram.write_beats.ready.val();

        axi.bvalid.next = ram.outcomes.valid.val();
        axi.bid.next = 0.into();
        axi.bresp.next = if ram.outcomes.data.val() { DECERR.into() } else { OKAY.into() };
        ram.outcomes.accept(axi.bready.val());
    }
}
