//! The top for Radiona's ULX3S.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::serial::RamMap;

use super::System;

/// A GPU on the ULX3S, an open board with a Lattice ECP5-85F and a USB serial port.
///
/// The FPGA's PLL makes the three clocks from the oscillator. It is no logic, so its outputs are
/// inputs here, which the export or a simulator drives. All is in reset until the PLL has locked,
/// and while the button PWR is down.
#[derive(LogicBlock, Part)]
pub struct Ulx3s {
    /// From the PLL: the core clock.
    pub core_clk: Signal<In, bool>,
    /// From the PLL: the shader clock.
    pub shader_clk: Signal<In, bool>,
    /// From the PLL: the memory clock.
    pub mem_clk: Signal<In, bool>,
    /// From the PLL: the clocks are steady.
    pub locked: Signal<In, bool>,
    /// The button PWR: low while it is down.
    pub button_n: Signal<In, bool>,
    /// What the USB serial chip transmits.
    pub ftdi_txd: Signal<In, bool>,
    /// What it receives.
    pub ftdi_rxd: Signal<Out, bool>,
    /// The board is out of reset.
    pub led_ready: Signal<Out, bool>,
    /// A host has let the GPU run.
    pub led_running: Signal<Out, bool>,
    /// The bridge is carrying out a request.
    pub led_busy: Signal<Out, bool>,
    /// A launch has ended or faulted.
    pub led_irq: Signal<Out, bool>,
    /// High, which leaves the board's ESP32 alone.
    pub wifi_gpio0: Signal<Out, bool>,

    mem_clock: Signal<Local, Clk<Memory>>,
    unlocked: ResetSynchronizer<Memory>,
    pressed: ResetSynchronizer<Memory>,
    /// Counts the clocks since either, so that even a bounce gives a whole reset.
    calm: Reg<Memory, Bits<8>>,
    ready: Reg<Memory, bool>,
    system: System,
}

impl Ulx3s {
    /// The frequency of the oscillator.
    pub const OSCILLATOR_MHZ: usize = 25;
    /// The GPU's memory. Each 2 KB take one of the FPGA's 208 block RAMs.
    pub const RAM: RamMap = RamMap::new(128 << 10).unwrap();

    /// The board with the GPU that a valid `config` describes, or why it cannot have that one.
    pub fn new(config: &Config) -> Result<Self, String> {
        Ok(Self { system: System::new(config, Self::RAM)?, ..Self::default() })
    }
}

impl Logic for Ulx3s {
    #[hdl_gen]
    fn update(&mut self) {
        self.mem_clock.next.level = self.mem_clk.val();
        self.mem_clock.next.reset = self.unlocked.reset.val() || self.pressed.reset.val();
        self.unlocked.rst_n.next = self.locked.val();
        self.pressed.rst_n.next = self.button_n.val();
        if self.calm.q().all() {
            self.ready.set(true);
        } else {
            self.calm.set(self.calm.q() + 1);
        }

        self.system.core_clk.next = self.core_clk.val();
        self.system.shader_clk.next = self.shader_clk.val();
        self.system.mem_clk.next = self.mem_clk.val();
        self.system.rst_n.next = self.ready.q();
        self.system.rx.next = self.ftdi_txd.val();
        self.ftdi_rxd.next = self.system.tx.val();

        self.led_ready.next = self.ready.q();
        self.led_running.next = self.system.running.val();
        self.led_busy.next = self.system.busy.val();
        self.led_irq.next = self.system.irq.val();
        self.wifi_gpio0.next = true;
    }
}
