//! The ways in which Verilator can build the chip.

use tesla_hw::catalog;
use tesla_isa::Config;
use tesla_sim::driver::{Device, DeviceError};
use tesla_sim::engine::{Engine, EngineError, VerilatorBuild};
use tesla_support::console::note;
use tesla_support::failure::Result;

use super::workloads::Work;

/// Their names. The first is the one that every other command uses.
pub const VERILATOR_BUILDS: [&str; 4] = ["flat", "hierarchical", "pgo", "hierarchical-pgo"];

/// The large modules that a chip has many of.
const HIERARCHY_BLOCKS: [&str; 3] = ["tesla_sm", "tesla_tpc", "tesla_partition"];

/// A device on the build of this name.
pub fn device(config: &Config, threads: usize, name: &str) -> Result<Device> {
    let mut build = VerilatorBuild::default();
    if name.starts_with("hierarchical") {
        build = build.hierarchical(&HIERARCHY_BLOCKS);
    }
    if name.ends_with("pgo") {
        // It learns from the very runs that are timed, which is the best case for it.
        let (config, mut all) = (config.clone(), Work::all(config, false));
        all.retain(|(_, work)| work.lack(&config).is_none());
        build = build.profile_guided(format!("{all:?}"), move |instrumented| {
            train(&config, threads, instrumented, &all).map_err(|failure| {
                failure.report();
                EngineError::Verilator("the run for a profile has failed".into())
            })
        });
    }
    on_build(config, threads, build)
}

fn train(config: &Config, threads: usize, build: VerilatorBuild, on: &[(&str, Work)]) -> Result {
    let mut device = on_build(config, threads, build)?;
    on.iter().try_for_each(|(name, work)| {
        note(format_args!("training on {name}"));
        work.run(&mut device).map(drop)
    })
}

fn on_build(config: &Config, threads: usize, build: VerilatorBuild) -> Result<Device> {
    let engine = Engine::verilated(catalog::gpu(config), threads, build);
    Ok(Device::on_engine(config, engine.map_err(DeviceError::from)?)?)
}
