//! A running total, and its property.

use tesla_hw::prelude::*;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle, transactions};

/// Answers each byte with the sum of all so far.
#[derive(LogicBlock, Part)]
pub struct Total {
    /// The clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bytes.
    pub push: Receiver<Bits<8>>,
    /// The sums.
    pub pop: Sender<Bits<8>>,
    sum: Reg<Core, Bits<8>>,
    out: Stage<Core, Bits<8>>,
}

impl Logic for Total {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.out.pop, &mut self.pop);
        self.push.ready.next = self.out.push.ready.val();
        self.out.push.valid.next = self.push.valid.val();
        self.out.push.data.next = self.sum.q.val() + self.push.data.val();
        if self.push.valid.val() {
            self.sum.d.next = self.out.push.data.val();
        }
    }
}

/// Under any stalls, each sum leaves once and in order.
pub fn adds_up(runner: &Runner) -> Outcome {
    let cases = (transactions::<Bits<8>>(20), Stalls::any(), Stalls::any());
    runner.check(Total::default(), 100, cases, |bench, (bytes, upstream, downstream)| {
        let sums = bytes.iter().scan(0_u8, |sum, byte| {
            *sum = sum.wrapping_add(byte.to_u8());
            Some(sum.to_bits::<8>())
        });
        let mut sink = Sink::new(bench, "pop", downstream).expecting(sums);
        let mut source = Source::new(bench, "push", upstream);
        source.extend(bytes.iter().copied());
        for _ in 0..2 * Stalls::LONGEST * (bytes.len() + 1) {
            cycle(bench, &mut [&mut source, &mut sink])?;
        }
        sink.finish()
    })
}
