//! The two halves of a serial line: a start bit, 8 data bits from the lowest up, and a stop bit.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::MEGABAUD;

use super::Byte;

/// A byte with its start bit and its stop bit.
const LINE_BITS: u64 = 10;

/// Counts time within a bit, in units of which a bit has as many as the clock has megahertz.
type Phase = Bits<10>;

/// Marks the clocks in which a bit's time is up. A bit need not last a whole number of them.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Pacer {
    clock: Signal<In, Clk<Memory>>,
    /// A byte is on the line.
    run: Signal<In, bool>,
    tick: Signal<Out, bool>,

    start: usize,
    clock_mhz: usize,
    phase: Reg<Memory, Phase>,
}

impl Pacer {
    fn new(clock_mhz: usize, start: usize) -> Self {
        Self { start, clock_mhz, ..Self::default() }
    }
}

impl Logic for Pacer {
    #[hdl_gen]
    fn update(&mut self) {
        let bit = self.clock_mhz as u64;
        let later = self.phase.q() + MEGABAUD as u64;
        self.tick.next = self.run.val() && later >= bit;
        if self.run.val() {
            self.phase.set(if later >= bit { later - bit } else { later });
        } else {
            self.phase.set(self.start.to_bits());
        }
    }
}

/// Takes bytes off a serial line, by sampling the middle of each bit. One that lacks its start bit
/// or its stop bit is dropped.
///
/// Memory domain. A byte comes in the middle of its stop bit.
#[derive(LogicBlock, Part)]
pub struct UartReceiver {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The line: high when idle, and tied to no clock.
    pub line: Signal<In, bool>,
    /// A byte.
    pub byte: Signal<Out, Maybe<Byte>>,

    /// Inverted, so that the line seems idle in reset.
    low: Synchronizer<Memory, bool>,
    pacer: Pacer,
    /// The bits of the byte that are yet to be sampled.
    left: Reg<Memory, Bits<4>>,
    sampled: Reg<Memory, Byte>,
}

impl UartReceiver {
    /// A receiver for a clock of this frequency.
    pub fn new(clock_mhz: usize) -> Self {
        // Seeing the edge and acting on a tick are each half a clock late, on average.
        Self { pacer: Pacer::new(clock_mhz, clock_mhz / 2 + MEGABAUD), ..Self::default() }
    }
}

impl Logic for UartReceiver {
    #[hdl_gen]
    fn update(&mut self) {
        self.low.d.next = !self.line.val();
        let (high, left, tick) = (!self.low.q.val(), self.left.q(), self.pacer.tick.val());
        self.pacer.run.next = left.any();
        self.byte.next = Maybe::new(tick && left == 1 && high, self.sampled.q());
        if tick {
            self.left.set(if left == LINE_BITS && high { 0.into() } else { left - 1 });
            self.sampled.set((self.sampled.q() >> 1).replace_bit(7, high));
        } else if left == 0 && !high {
            self.left.set(LINE_BITS.into());
        }
    }
}

/// Puts bytes on a serial line.
///
/// Memory domain. The line rests for a clock between two bytes.
#[derive(LogicBlock, Part)]
pub struct UartTransmitter {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The bytes.
    pub bytes: Receiver<Byte>,
    /// The line: high when idle.
    pub line: Signal<Out, bool>,

    pacer: Pacer,
    /// The bits of the byte that are yet to end.
    left: Reg<Memory, Bits<4>>,
    /// Those bits from the lowest up, inverted, so that the stop bit and the rest follow as zeros.
    low: Reg<Memory, Bits<9>>,
}

impl UartTransmitter {
    /// A transmitter for a clock of this frequency.
    pub fn new(clock_mhz: usize) -> Self {
        Self { pacer: Pacer::new(clock_mhz, MEGABAUD / 2), ..Self::default() }
    }
}

impl Logic for UartTransmitter {
    #[hdl_gen]
    fn update(&mut self) {
        self.line.next = !self.low.q().get_bit(0);
        self.pacer.run.next = self.left.q().any();
        self.bytes.accept(self.left.q() == 0);
        if self.pacer.tick.val() {
            self.left.set(self.left.q() - 1);
            self.low.set(self.low.q() >> 1);
        } else if self.bytes.fire() {
            self.left.set(LINE_BITS.into());
            self.low.set(!(self.bytes.data.val().resize::<9>() << 1));
        }
    }
}
