//! The exported chip under the reference driver: the example in `examples/driver`.

use std::path::Path;

use tesla_hw::catalog;
use tesla_isa::{Config, assemble};

use crate::harness::{Failure, Outcome, Runner};
use crate::outside::Workshop;
use crate::takeaway;

fn runs_under_the_c_driver(_: &Runner) -> Outcome {
    let (workshop, mut config) = (Workshop::new()?, Config::fpga());
    (config.partitions, config.single_port) = (2, true);
    workshop.export(&*catalog::gpu(&config), Path::new("verilog"), |it| {
        takeaway::add_driver(it, &config)
    })?;
    let kernel = assemble("vector_add.s", include_str!("../../asm/vector_add.s"));
    workshop.write("vector_add.tki", kernel.map_err(Failure::of)?.to_image())?;
    workshop.write("Makefile", include_str!("../../driver/Makefile"))?;
    workshop.write("host.cpp", include_str!("../../driver/host.cpp"))?;
    workshop.run("make", &[], "`apt install make g++ verilator`").map(drop)
}

crate::properties! {
    "gpu" {
        #[full] runs_under_the_c_driver: "The reference driver runs a kernel and meets a fault, through a single AXI port.",
    }
}
