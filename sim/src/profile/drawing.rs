//! How busy each unit was in a command buffer.

use tesla_isa::host::{Counter, GraphicsCounter};
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_waveforms::report::LaunchSummary;

use crate::driver::Counts;

/// The bytes that a partition's port moves in a memory clock.
const PORT_BYTES: usize = 16;

/// Each unit's work, as a share of what it could have done in the time.
pub fn unit_loads(
    config: &Config,
    launch: &LaunchSummary,
    counts: &Counts,
) -> Vec<(&'static str, f64)> {
    use GraphicsCounter::*;
    let count = |counter| counts.graphics_counter(counter).unwrap_or(0) as f64;
    let load = |counters: &[GraphicsCounter], units: usize| {
        counters.iter().copied().map(count).sum::<f64>()
            / (count(CoreClocks) * units as f64).max(1.0)
    };
    let cycles = launch.cycles.max(1) as f64;
    // With `sub_cores`, two kinds of lanes take instructions side by side.
    let interval = Pipe::of(Unit::Sp).interval(config) / if config.sub_cores { 2 } else { 1 };
    let issue_clocks = counts.counter(Counter::WarpInstructions).unwrap_or(0) as usize * interval;
    let peak_bytes =
        (config.partitions * PORT_BYTES * config.mem_mhz) as f64 / config.shader_mhz as f64;
    vec![
        ("command processor", load(&[CommandWords], 1)),
        ("input assembler", load(&[Attributes], 1)),
        ("vertex distributor", load(&[OutputRows], 1)),
        ("clipper", load(&[ClipperClocks], 1)),
        ("viewport", load(&[ViewportClocks], 1)),
        ("set-up", load(&[SetupClocks], 1)),
        ("rasteriser", load(&[RasteriserClocks], config.gpcs)),
        ("SMs", issue_clocks as f64 / cycles / (config.sms() * config.cores_per_sm) as f64),
        ("texture units", load(&[TextureClocks], config.tpcs)),
        ("pre-ROPs", load(&[Quads], config.tpcs)),
        ("ROPs", load(&[DepthQuads, ColourQuads, ClearedSectors], config.partitions)),
        ("DRAM", launch.profile.dram_bytes as f64 / cycles / peak_bytes),
    ]
}
