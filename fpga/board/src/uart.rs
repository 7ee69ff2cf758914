//! The two halves of a serial line: a start bit, 8 data bits from the lowest up, and a stop bit.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::MEGABAUD;

use super::Byte;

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

    start: Constant<Phase>,
    step: Constant<Phase>,
    bit: Constant<Phase>,
    later: Signal<Local, Phase>,
    phase: Reg<Memory, Phase>,
}

impl Pacer {
    fn new(clock_mhz: usize, start: usize) -> Self {
        let [start, step, bit] = [start, MEGABAUD, clock_mhz].map(constant);
        Self { start, step, bit, ..Self::default() }
    }
}

impl Logic for Pacer {
    #[hdl_gen]
    fn update(&mut self) {
        self.later.next = self.phase.q.val() + self.step.val();
        self.tick.next = self.run.val() && self.later.val() >= self.bit.val();
        if self.tick.val() {
            self.phase.d.next = self.later.val() - self.bit.val();
        } else if self.run.val() {
            self.phase.d.next = self.later.val();
        } else {
            self.phase.d.next = self.start.val();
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
        self.pacer.run.next = self.left.q.val().any();
        self.byte.next.valid = self.pacer.tick.val() && self.left.q.val() == 1 && !self.low.q.val();
        self.byte.next.data = self.sampled.q.val();
        if self.pacer.tick.val() {
            self.left.d.next = self.left.q.val() - 1;
            self.sampled.d.next = (self.sampled.q.val() >> 1).replace_bit(7, !self.low.q.val());
            if self.left.q.val() == 10 && !self.low.q.val() {
                self.left.d.next = 0.into();
            }
        } else if !self.left.q.val().any() && self.low.q.val() {
            self.left.d.next = 10.into();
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
        self.line.next = !self.low.q.val().get_bit(0);
        self.pacer.run.next = self.left.q.val().any();
        self.bytes.ready.next = !self.left.q.val().any();
        if self.pacer.tick.val() {
            self.left.d.next = self.left.q.val() - 1;
            self.low.d.next = self.low.q.val() >> 1;
        } else if self.bytes.valid.val() && self.bytes.ready.val() {
            self.left.d.next = 10.into();
            self.low.d.next = !(bit_cast::<9, 8>(self.bytes.data.val()) << 1);
        }
    }
}
