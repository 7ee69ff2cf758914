//! What goes with an export to check or drive it with no Rust around: a testbench, proofs and a C driver.

mod bench;
mod choice;
mod driver;
mod formal;
mod runs;

use tesla_export::verilog::Verilog;

use crate::block::Block;
use crate::harness::Failure;
pub use choice::Score;
pub use driver::add as add_driver;
pub(crate) use formal::{FixedDesign, STATEMENTS};
pub use formal::{Formal, add as add_formal};
pub(crate) use runs::record;

/// How a testbench's vectors are found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// The seed of the cases and of the faults.
    pub seed: u64,
    /// The cases of each property to choose from. By default, as many as make some ten thousand edges.
    pub cases: Option<u32>,
    /// The faults to choose them by; with 0, all are kept. By default 1,000, or fewer in a large design.
    pub faults: Option<usize>,
}

impl Effort {
    /// For a simulator of gates: the first case of each property.
    pub const LEAST: Self = Self { seed: 0, cases: Some(1), faults: Some(0) };
}

/// A testbench that has been added to an export.
#[derive(Clone, Copy, Debug)]
pub struct Testbench {
    /// The number of its vectors.
    pub vectors: usize,
    /// What it catches, if faults were planted.
    pub score: Option<Score>,
}

/// Adds to the export of a block a testbench in Verilog, one for cocotb, their vectors and a Makefile.
pub fn add_testbench(
    export: &mut Verilog,
    block: &Block,
    effort: &Effort,
) -> Result<Testbench, Failure> {
    let runs = record(block, effort)?;
    let (runs, score) =
        choice::choose(block, export.netlist(), runs, effort).map_err(Failure::of)?;
    let testbench = Testbench { vectors: runs.iter().map(|run| run.vectors.edges()).sum(), score };
    bench::add(export, &runs, testbench, effort.seed);
    Ok(testbench)
}

/// Adds targets to the export's Makefile. Plain `make` runs the first.
fn add_to_makefile(export: &mut Verilog, rules: &str) {
    export.append("Makefile".into(), ("# ", ""), rules);
}
