//! `tesla demo`

use std::fs;
use std::path::{Path, PathBuf};

use tesla_hw::catalog;
use tesla_isa::{Config, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch};
use tesla_support::console::{note, say};
use tesla_support::failure::{Failure, Result};
use tesla_support::output::OutputError;

use crate::export;
use crate::gpu::GpuOptions;
use crate::session::{self, RunOptions, Session};
use crate::watch::WatchOptions;

const SOURCE: &str = include_str!("../examples/asm/vector_add.s");
const THREADS: u32 = 128;
const BLOCKS_PER_SM: u32 = 2;
/// Threads of the last block that have no item, so that a warp is partly idle.
const IDLE_THREADS: u32 = 13;
/// With these, every product and sum is exact, so the chip and the host must agree bit for bit.
const COEFFICIENTS: [f32; 2] = [2.0, 0.5];
/// The width and the height of the scene.
const PICTURE: [u32; 2] = [336, 224];

/// Run a vector add and draw a scene, and write the waveforms, the picture, a report and the chip's Verilog
#[derive(clap::Args)]
pub struct Command {
    /// The folder for trace.vcd, frame.png, report.html and verilog/
    #[arg(short, long, value_name = "DIR", value_parser = crate::files::folder(), default_value = "tesla-demo")]
    out: PathBuf,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let config = self.gpu.config()?;
        let (trace, verilog) = (self.out.join("trace.vcd"), self.out.join("verilog"));
        let report = self.out.join("report.html");
        let picture = self.out.join("frame.png");
        let options = RunOptions {
            engine: DeviceKind::default(),
            device: None,
            verilog: None,
            lock_step: false,
            fast_forward: None,
            sanitizer: Default::default(),
            watch: WatchOptions {
                trace: Some(trace.clone()),
                report: Some(report.clone()),
                ..Default::default()
            },
            stats: None,
            threads: None,
            checkpoints: Default::default(),
            watchdog: Device::DEFAULT_WATCHDOG,
        };
        fs::create_dir_all(&self.out).map_err(|error| OutputError::Io(self.out, error))?;
        options.check_outputs()?;

        let writing = tesla_support::console::spinner("writing the Verilog".into());
        let chip = tesla_testbenches::block::Block::of(&catalog::BLOCKS[0], &config);
        let written = export::write(&chip, Default::default(), &Default::default(), &verilog)?;
        drop(writing);
        say(written)?;

        let mut session = Session::with_sources(&config, &options, |_| Some(SOURCE.into()))?;
        let outcome = vector_add(&mut session.device, &config).and_then(|lines| {
            session.device.finish_trace()?.into_iter().for_each(note);
            Ok(if config.has_graphics() {
                lines + &scene(&mut session, &config, &picture)?
            } else {
                lines
            })
        });
        say(session.finish(outcome)?)?;
        say(format!("Wrote the waveforms to {}: open them in GTKWave or Surfer", trace.display()))?;
        say(format!("Wrote the report to {}: open it in a browser", report.display()))
    }
}

/// Draws the scene and saves it. Gives the lines that say so.
fn scene(session: &mut Session, config: &Config, path: &Path) -> Result<String> {
    let (frame, stats) = tesla_gl::draw_scene(&mut session.device, PICTURE)?;
    frame.save(path)?;
    let (width, height) = (frame.width, frame.height);
    session.show(1, || Some(frame));
    let summary = session::summary(config, &stats);
    Ok(format!(
        "\nDrew a lit, textured scene of {width} x {height} pixels to {}\n{summary}",
        path.display()
    ))
}

/// Runs the kernel and checks it. Gives the lines that say so.
fn vector_add(device: &mut Device, config: &Config) -> Result<String> {
    let blocks = BLOCKS_PER_SM * config.sms() as u32;
    let count = blocks * THREADS - IDLE_THREADS;
    let x: Vec<_> = (0..count).map(|index| index as f32).collect();
    let y: Vec<_> = (0..count).map(|index| (index * 7 % 101) as f32).collect();

    let bytes = |floats: &[f32]| floats.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let memory = device.memory_mut();
    let mut upload = |floats: &[f32]| {
        let address = memory.allocate(size_of_val(floats) as u64).map_err(Failure::usage)?;
        memory.store(address, &bytes(floats));
        Result::Ok(address)
    };
    let parameters = [upload(&x)?, upload(&y)?, upload(&vec![f32::NAN; x.len()])?, count];
    memory.write_constants(0, &bytes(&COEFFICIENTS)).map_err(Failure::failed)?;
    let kernel = assemble("vector_add.s", SOURCE)?;
    let stats = device.launch(&kernel, &Launch::linear(blocks, THREADS, &parameters))?;

    let [alpha, beta] = COEFFICIENTS;
    for (index, (x, y)) in (0..).zip(x.iter().zip(&y)) {
        let found = f32::from_bits(device.memory().load_word(parameters[2] + 4 * index));
        let wanted = alpha * x + beta * y;
        if found != wanted {
            return Err(Failure::failed(format!(
                "out[{index}] is {found}, and should be {wanted}"
            )));
        }
    }
    Ok(format!(
        "Ran out[i] = {alpha} * x[i] + {beta} * y[i] as {blocks} blocks of {THREADS} threads on {} SMs\n\
         {}\nPASS: all {count} results match the host's",
        config.sms(),
        session::summary(config, &stats),
    ))
}
