//! What every subcommand that runs kernels shares: the device, its outputs, Ctrl-C and progress.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use tesla_gl::Frame;
use tesla_hw::catalog;
use tesla_isa::Config;
use tesla_isa::host::Counter;
use tesla_sim::driver::{
    Checkpoint, CheckpointError, Device, DeviceError, DeviceKind, LaunchStats, Memory, Progress,
    Stats,
};
use tesla_sim::engine::Engine;
use tesla_sim::trace::Remark;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;
use tesla_waveforms::report::Listing;

use crate::checkpoint::CheckpointOptions;
use crate::fast_forward::FastForward;
use crate::files::{Files, Format};
use crate::gpu::{EXPORTED, GpuOptions};
use crate::profiler::Profiler;
use crate::sanitize::SanitizeOptions;
use crate::user_verilog::{self, Folder};
use crate::watch::WatchOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct RunOptions {
    /// What runs the kernels: fast, rust-hdl or verilator (the RTL), or model (no timing)
    #[arg(long, default_value_t, default_value_if("sanitize", "true", "model"))]
    pub engine: DeviceKind,
    /// Run the modules in this folder in the place of ours, on Verilator; --gpu is then the export's by default
    #[arg(long, value_name = "DIR", conflicts_with_all = ["engine", "device", "checkpoint", "resume"])]
    pub verilog: Option<PathBuf>,
    /// Check every instruction against the model, and stop at the first difference
    #[arg(long, conflicts_with_all = ["device", "resume"])]
    pub lock_step: bool,
    /// Run the first N launches on the model, and the rest on the RTL
    #[arg(long, value_name = "N", conflicts_with_all = ["device", "sanitize"])]
    pub fast_forward: Option<usize>,
    /// Simulate on up to this many threads, which changes no result [default: 1 for the RTL, and all cores for the model]
    #[arg(long, value_name = "N", value_parser = threads())]
    pub threads: Option<usize>,
    /// Run the kernels on the FPGA board at this serial port; --gpu is then fpga by default
    #[arg(long, value_name = "PORT")]
    #[arg(conflicts_with_all = ["engine", "threads", "trace", "report", "checkpoint", "resume"])]
    pub device: Option<PathBuf>,
    /// Write cycle counts and the hardware's counters
    #[arg(long, value_name = "FILE.json")]
    pub stats: Option<PathBuf>,
    /// Stop a launch that takes more shader cycles than this; 0 for no limit
    #[arg(long, value_name = "CYCLES", default_value_t = Device::DEFAULT_WATCHDOG)]
    pub watchdog: u64,
    #[command(flatten)]
    pub sanitizer: SanitizeOptions,
    #[command(flatten)]
    pub watch: WatchOptions,
    #[command(flatten)]
    pub checkpoints: CheckpointOptions,
}

/// Reads a number of threads.
pub fn threads() -> RangedU64ValueParser<usize> {
    (1..=Engine::MOST_THREADS as u64).into()
}

impl RunOptions {
    /// The GPU to run: the one that the options choose, or else that of the user's Verilog.
    pub fn config(&self, options: &GpuOptions) -> Result<Config> {
        let Some(folder) = self.verilog.as_ref().filter(|_| options.gpu == Path::new(EXPORTED))
        else {
            return options.config();
        };
        let gpu = user_verilog::exported_gpu(folder)?.unwrap_or(Config::PRESETS[0].into());
        Ok(Config::load(gpu, &options.set)?)
    }

    /// The device's memory, to fill before there is a device. Only a board can say how much it has.
    pub fn empty_memory(&self, config: &Config) -> Result<Memory> {
        let mut memory = match &self.device {
            Some(port) => Device::on_port(config, port)?.memory().clone(),
            None => Memory::new(config),
        };
        self.sanitizer.start(&mut memory);
        Ok(memory)
    }

    pub fn files(&self) -> Files {
        (self.watch.files().reads(&self.checkpoints.resume))
            .writes(self.stats.as_ref(), Format::JSON)
            .writes(self.checkpoints.checkpoint.as_ref(), Format::CHECKPOINT)
    }

    /// The options that name a launch for the RTL to run, each with its number.
    pub fn named_launches(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let traced = self.watch.launch.map(|launch| ("--launch", launch as usize));
        let saved = self.checkpoints.checkpoint_at.and_then(|at| at.launch);
        traced.into_iter().chain(saved.map(|launch| ("--checkpoint-at", launch)))
    }

    /// Finds outputs that clash and a trace that cannot be written, without waiting for the device that it needs.
    pub fn check_outputs(&self) -> Result {
        self.watch.window()?;
        self.files().check()?;
        let skipped = self.fast_forward.unwrap_or(0);
        if let Some((option, launch)) = self.named_launches().find(|it| it.1 <= skipped) {
            return Err(Failure::usage(format!(
                "{option} names launch {launch}, which --fast-forward {skipped} leaves to the model"
            )));
        }
        match &self.watch.trace {
            _ if self.checkpoints.are_used() && self.engine != DeviceKind::default() => {
                Err(Failure::usage(CheckpointError::Needs("the fast engine")))
            }
            _ if self.sanitizer.sanitize && self.engine != DeviceKind::Model => {
                Err(Failure::usage("--sanitize runs on the model: leave out --engine"))
            }
            _ if self.lock_step && self.engine == DeviceKind::Model => Err(Failure::usage(
                "--lock-step compares the RTL with the model: choose an RTL engine",
            )),
            _ if skipped > 0 && self.engine == DeviceKind::Model => Err(Failure::usage(
                "--fast-forward goes from the model to the RTL: choose an RTL engine",
            )),
            _ if self.watch.is_wanted() && self.engine == DeviceKind::Model => {
                Err(DeviceError::NoSignals.into())
            }
            // Opening a pipe just to try it would end its reader's input.
            Some(path) if !path.exists() || path.is_file() || path.is_dir() => {
                Ok(tesla_waveforms::create(path, "gpu", &[]).map(drop)?)
            }
            _ => Ok(()),
        }
    }
}

/// A device that is set up as the options say.
pub struct Session {
    pub device: Device,
    stats: Option<Output>,
    profiler: Profiler,
    sanitizer: SanitizeOptions,
    pub fast_forward: FastForward,
    pub bar: ProgressBar,
    /// Set by Ctrl-C.
    pub interrupt: Arc<AtomicBool>,
}

impl Session {
    /// Opens the outputs and builds the device. From here on, Ctrl-C ends a launch in good order.
    pub fn start(config: &Config, options: &RunOptions) -> Result<Self> {
        Self::with_sources(config, options, Listing::read_source)
    }

    /// The same, for a report whose source files are not on disk.
    pub fn with_sources(
        config: &Config,
        options: &RunOptions,
        sources: fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupt.clone()).map_err(Failure::failed)?;
        }
        Self::open(config, options, sources, interrupt)
    }

    /// One that leaves the terminal to the debugger: it shows no progress, and heeds only `interrupt`.
    pub fn unseen(
        config: &Config,
        options: &RunOptions,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Self> {
        let session = Self::open(config, options, Listing::read_source, interrupt)?;
        session.bar.set_draw_target(ProgressDrawTarget::hidden());
        Ok(session)
    }

    fn open(
        config: &Config,
        options: &RunOptions,
        sources: fn(&str) -> Option<String>,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Self> {
        options.check_outputs()?;
        let stats = options.stats.as_deref().map(Stats::create_file).transpose()?;
        let profiler = Profiler::open(&options.watch)?;
        let CheckpointOptions { checkpoint, checkpoint_at, resume } = &options.checkpoints;
        let resume = resume.as_deref().map(Checkpoint::read).transpose().map_err(Failure::usage)?;
        let checkpoint = checkpoint.as_deref().map(Checkpoint::create_file).transpose()?;

        let read = |folder: &PathBuf| Folder::read(folder, catalog::BLOCKS[0].name, config);
        let folder = options.verilog.as_ref().map(read).transpose()?;
        let building = console::spinner(match &options.device {
            Some(port) => format!("looking for the board on {}", port.display()),
            None if folder.is_some() => "building the GPU with your Verilog".into(),
            None => format!("building the GPU for the {} engine", options.engine),
        });
        let threads = options.threads.unwrap_or(1);
        let mut device = match (&options.device, folder) {
            (Some(port), _) => Device::on_port(config, port)?,
            (_, Some(folder)) => {
                Device::on_engine(config, folder.engine(catalog::gpu(config), true, threads)?)?
            }
            _ => Device::with_threads(config, options.engine, threads)?,
        };
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        device.set_model_threads(options.threads.unwrap_or_else(cores));
        options.sanitizer.start(device.memory_mut());
        let fast_forward = FastForward::start(options.fast_forward.unwrap_or(0), &mut device)?;
        if options.lock_step {
            device.start_lock_step()?;
        }
        if let Some(from) = resume {
            device.resume(from, |note| console::note(note))?;
        }
        if let Some((at, file)) = checkpoint_at.zip(checkpoint) {
            device.plan_checkpoint(at, file)?;
        }
        profiler.start(&mut device, &options.watch, sources)?;
        if let Some(path) = &options.watch.trace {
            device.start_trace(path, &options.watch.plan()?)?;
        }
        drop(building);
        let bar = progress_bar();
        device.set_watchdog(options.watchdog);
        device.set_interrupt(interrupt.clone());
        device.set_progress({
            let bar = bar.clone();
            move |progress| show(&bar, progress)
        });
        let sanitizer = options.sanitizer;
        Ok(Self { device, stats, profiler, sanitizer, fast_forward, bar, interrupt })
    }

    /// Puts a frame that has just been drawn into the report, if that has room for it. Frames count from 1.
    pub fn show(&mut self, number: u64, frame: impl FnOnce() -> Option<Frame>) {
        self.profiler.show(&self.device, number, frame);
    }

    /// Completes the outputs, however the work ended: after a fault they are wanted most.
    pub fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.bar.finish_and_clear();
        self.fast_forward.finish(self.device.stats());
        let traced = self.device.finish_trace().map_err(Failure::failed).map(|remarks| {
            for remark in remarks {
                let cure = if matches!(remark, Remark::Full(_)) {
                    ": --trace-limit raises it"
                } else {
                    ""
                };
                console::note(format_args!("{remark}{cure}"));
            }
        });
        let saved = self.device.finish_checkpoints().map_err(Failure::from).map(|cycle| {
            cycle
                .into_iter()
                .for_each(|it| console::note(format_args!("the checkpoint is of cycle {it}")));
        });
        let reported = self.profiler.finish(&mut self.device).and(self.device.finish_observers());
        let json = || self.device.stats().to_json();
        let written = self.stats.take().map_or(Ok(()), |file| file.finish_with(json().as_bytes()));
        let sanitized = self.sanitizer.finish(self.device.memory_mut());
        outcome.and_then(|value| {
            traced
                .and(saved)
                .and(written.map_err(Failure::failed))
                .and(reported)
                .and(sanitized)
                .map(|()| value)
        })
    }
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} blocks, {elapsed}, {wide_msg}");
    ProgressBar::no_length().with_style(style.expect("the template is valid"))
}

fn show(bar: &ProgressBar, progress: Progress<'_>) {
    if bar.is_hidden() {
        return;
    }
    let Progress { kernel, blocks_done, blocks, shader_cycles, .. } = progress;
    if blocks_done == blocks {
        // The bar must be out of the way of whatever is printed after a launch.
        return bar.finish_and_clear();
    }
    if bar.is_finished() {
        bar.reset();
    }
    bar.set_length(blocks);
    bar.set_position(blocks_done);
    bar.set_message(format!("{shader_cycles} cycles of {kernel}"));
}

/// One line on what a launch took.
pub fn summary(config: &Config, launch: &LaunchStats) -> String {
    let instructions = launch.counts.counter(Counter::WarpInstructions).unwrap_or(0);
    let time = launch.counts.shader_cycles.map_or(String::new(), |cycles| {
        format!(" in {cycles} shader cycles ({:.2} us)", cycles as f64 / config.shader_mhz as f64)
    });
    format!("{}: {instructions} warp instructions{time}", launch.kernel)
}
