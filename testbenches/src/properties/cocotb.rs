//! The exported chip, driven by somebody else's bus models: the example in `examples/cocotb`.

use std::path::Path;

use tesla_hw::catalog;
use tesla_isa::{Config, assemble};

use crate::harness::{Failure, Outcome, Runner};
use crate::outside::Workshop;

const INSTALL: &str = "`pip install cocotb cocotbext-axi`, and Icarus Verilog";

macro_rules! example {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../cocotb/", $name)))),*]
    };
}

fn runs_under_cocotb(_: &Runner) -> Outcome {
    let workshop = Workshop::new()?;
    workshop.export(&*catalog::gpu(&Config::mini()), Path::new("verilog"), |_| ())?;
    let kernel = assemble("vector_add.s", include_str!("../../asm/vector_add.s"));
    workshop.write("vector_add.tki", kernel.map_err(Failure::of)?.to_image())?;
    let files = example!("run.py", "host.py", "test_vector_add.py");
    files.into_iter().try_for_each(|(name, text)| workshop.write(name, text))?;
    workshop.run("python3", &["run.py"], INSTALL).map(drop)
}

crate::properties! {
    "gpu" {
        #[full] runs_under_cocotb: "cocotbext-axi runs a kernel on the Verilog, by the documented registers alone.",
    }
}
