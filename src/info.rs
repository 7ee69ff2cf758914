//! `tesla info`

use std::path::PathBuf;

use tesla_isa::{Config, Kernel};
use tesla_sim::driver::Launch;
use tesla_support::console::say;
use tesla_support::failure::{Failure, Result};

use crate::gpu::GpuOptions;
use crate::kernel_file::{KernelOptions, is_compiled};
use crate::run::parse_shape;

/// Show a GPU's peak rates, a kernel's resources and occupancy, or the fields of the configuration
#[derive(clap::Args)]
pub struct Command {
    /// Kernels, as a .cu file, PTX, assembly or an image, whose resources to show
    file: Option<PathBuf>,
    /// Show the occupancy of blocks of this many threads
    #[arg(long, alias = "threads", value_name = "X[,Y[,Z]]", value_parser = parse_shape)]
    block: Option<[u32; 3]>,
    /// Registers for each thread, when no kernel is given
    #[arg(long, value_name = "N", requires = "block", conflicts_with = "file")]
    registers: Option<u32>,
    /// Shared memory for each block, on top of the kernel's own
    #[arg(long, value_name = "BYTES", requires = "block")]
    shared: Option<u32>,
    /// Print every field with its meaning and range, as a file for --gpu
    #[arg(long, conflicts_with_all = ["block", "file"])]
    fields: bool,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    kernels: KernelOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let config = self.gpu.config()?;
        if self.fields {
            return say(config.to_toml().trim_end());
        }
        let Some(block) = self.block else {
            let Some(path) = &self.file else { return say(overview(&config)) };
            return self
                .kernels
                .for_each(path, &config, &Launch::default(), |it| say(resources(&it)));
        };
        let threads =
            block.iter().fold(1, |threads, &side| (side as usize).saturating_mul(threads));
        let show = |kernel: Kernel| {
            let shared = kernel.shared_bytes as usize + self.shared.unwrap_or(0) as usize;
            say(occupancy(&config, threads, kernel.registers as usize, shared)?)
        };
        let Some(path) = &self.file else {
            return show(Kernel { registers: self.registers.unwrap_or(0), ..Kernel::default() });
        };
        self.kernels.for_each(path, &config, &Launch { block, ..Launch::default() }, |kernel| {
            if is_compiled(path) {
                say(format_args!("Kernel `{}`", kernel.name))?;
            }
            show(kernel)
        })
    }
}

fn resources(kernel: &Kernel) -> String {
    let Kernel { name, registers, shared_bytes, local_bytes, .. } = kernel;
    format!(
        "Kernel `{name}`: {} instructions, {registers} registers and {local_bytes} local bytes a thread, \
         {shared_bytes} shared bytes a block",
        kernel.code.len()
    )
}

fn overview(config: &Config) -> String {
    let Config { tpcs, sms_per_tpc, partitions, memory_mb, .. } = config;
    let Config { warps, blocks, registers, shared_bytes, .. } = config;
    let Config { core_mhz, shader_mhz, mem_mhz, .. } = config;
    let gpcs = if config.gpcs > 1 { format!(" in {} GPCs", config.gpcs) } else { String::new() };
    let caches = data_caches(config);
    let mut text = format!(
        "Chip     {tpcs} TPCs x {sms_per_tpc} SMs{gpcs}, {partitions} partitions, {memory_mb} MiB\n\
         Each SM  {warps} warps, {blocks} blocks, {registers} registers, {shared_bytes} shared bytes\n\
         {caches}\
         Clocks   core {core_mhz} MHz, shader {shader_mhz} MHz, memory {mem_mhz} MHz\n\n\
         Pipes of an SM        lanes  latency"
    );
    for pipe in config.pipes() {
        let (lanes, latency) = (pipe.lanes_per_sm(config), (pipe.latency)(config));
        text += &format!("\n  {:<20}{lanes:>5}{latency:>9}", pipe.name);
        match config.cores_per_sm {
            1 => {}
            cores if (pipe.shared)(config) => text += &format!("  shared by {cores} cores"),
            cores => text += &format!("  {} in each core", lanes / cores),
        }
    }
    text += "\n\nPeak rates";
    let rates = config.peak_rates();
    let width = rates.iter().map(|it| format!("{:.1}", it.value()).len()).fold(7, usize::max);
    for rate in rates {
        let factors: Vec<_> = rate.factors.iter().map(|(n, what)| format!("{n} {what}")).collect();
        let (name, value, unit) = (rate.name, rate.value(), rate.unit);
        text += &format!("\n  {name:<20}{value:>width$.1} {unit:<6} = {}", factors.join(" x "));
    }
    text
}

/// A line for each that the chip has.
fn data_caches(config: &Config) -> String {
    let Config { l1_bytes, l1_ways, l2_bytes, partitions, .. } = *config;
    let mut text = String::new();
    if l1_bytes > 0 {
        text += &format!("L1       {l1_bytes} bytes in each SM");
        if config.l1_shared_ways() > 0 {
            let large = l1_bytes + l1_bytes / l1_ways * config.l1_shared_ways();
            text += &format!(", or {large} beside {} shared bytes", config.shared_bytes_with(true));
        }
        text += "\n";
    }
    if l2_bytes > 0 {
        text += &format!("L2       {} bytes, in {partitions} slices\n", partitions * l2_bytes);
    }
    text
}

fn occupancy(config: &Config, threads: usize, registers: usize, shared: usize) -> Result<String> {
    let fit = config.occupancy(threads, registers, shared).map_err(Failure::usage)?;
    let mut text = format!(
        "Blocks of {threads} threads, with {registers} registers each and {shared} shared bytes\n\
         {:24}{:>8}{:>8}{:>8}\n",
        "", "a block", "an SM", "blocks"
    );
    for (resource, needed, available) in fit.usage {
        let blocks = available.checked_div(needed).map_or("any".into(), |it| it.to_string());
        text += &format!("  {resource:<22}{needed:>8}{available:>8}{blocks:>8}\n");
    }
    let (warps, slots) = (fit.blocks * fit.warps_per_block, config.warps);
    text += &format!("Blocks per SM: {}, limited by {}\n", fit.blocks, fit.limit);
    let percent = 100.0 * warps as f64 / slots as f64;
    Ok(text + &format!("Occupancy: {warps} of {slots} warps ({percent:.0}%)"))
}
