use tesla_hdl::prelude::*;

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
        let next_sum = self.sum.q() + self.push.data.val();
        self.out.push.offer(self.push.valid.val(), next_sum);
        self.push.accept(self.out.push.ready.val());
        if self.push.valid.val() {
            self.sum.set(next_sum);
        }
        connect(&mut self.out.pop, &mut self.pop);
    }
}

use std::error::Error;
use std::path::Path;

use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Verilog};
use tesla_sim::engine::{Engine, EngineKind};
use tesla_testbenches::stimulus::{Stimulus, Waves};

const TABLE: &str = "tesla-stimulus 2
    | step | push.valid | .data | pop.ready | .valid | .data | next_sum |
    |      | 1          | 3     | 1         | 0      |       |          |
    |      |            | 4     |           | 1      | 3     |          |
    |      | 0          | 0     |           | 1      | 7     |          |";

fn main() -> Result<(), Box<dyn Error>> {
    let mut engine = Engine::new(EngineKind::Fast, Box::new(Total::default()))?;
    let mut waves = Waves::create(Path::new("total.vcd"), &engine, None, &[])?;
    let table = Stimulus::parse("the table", TABLE)?;
    let played = table.bind(&engine)?.play(&mut engine, Some(&mut waves))?;
    waves.finish(&engine)?;
    println!("{}{} values are wrong", played.table, played.wrong);

    let netlist = Netlist::lower(&Total::default())?;
    tesla_export::check::check(&netlist)?;
    Verilog::new(&netlist, &Options::default()).write(Path::new("verilog"))?;
    Ok(())
}

use tesla_testbenches::harness::{Outcome, Runner, Sink, Source, Stalls, cycle, transactions};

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
