//! `tesla sim`

use std::path::{Path, PathBuf};

use tesla_hw::catalog::{self, BLOCKS};
use tesla_sim::engine::{Engine, EngineKind};
use tesla_support::console::{note, print};
use tesla_support::failure::{Failure, Result};
use tesla_support::input::{self, InputError};
use tesla_testbenches::stimulus::{self, Stimulus, Waves};

use crate::files::{Files, Format};
use crate::user_verilog::{self, Folder};

/// Run one block alone, from a table of inputs and expected outputs
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("table").required(true))]
pub struct Command {
    #[arg(help = crate::block::help())]
    block: String,
    /// Print a table to start from; with --trace or --verilog, run it
    #[arg(long, group = "table")]
    example: bool,
    /// The table to run, which is printed again with the outputs; `-` is standard input
    #[arg(long, value_name = "FILE", group = "table")]
    stimulus: Option<PathBuf>,
    /// Write waveforms, as VCD or FST
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Trace the signals that match, not all of the block's
    #[arg(long, value_name = "PATTERN", requires = "trace")]
    signals: Vec<String>,
    /// fast, rust-hdl or verilator
    #[arg(long, default_value_t)]
    engine: EngineKind,
    /// Run the modules in this folder in the place of ours, on Verilator; --gpu is then the export's by default
    #[arg(long, value_name = "DIR", conflicts_with = "engine")]
    verilog: Option<PathBuf>,
    /// A preset or a configuration file, in place of the table's own [default: g80]
    #[arg(long, value_name = "PRESET|FILE.toml", help_heading = "GPU")]
    gpu: Option<PathBuf>,
    /// Change one field of the configuration; `tesla info --fields` lists them
    #[arg(long, value_name = "KEY=VALUE", help_heading = "GPU")]
    set: Vec<String>,
}

fn names() -> String {
    BLOCKS.iter().map(|entry| entry.name).collect::<Vec<_>>().join(", ")
}

impl Command {
    pub fn run(self) -> Result {
        let block = self.block.to_lowercase();
        let inputs = Files::default().reads(&self.stimulus).reads_gpus(&self.gpu);
        inputs.writes(self.trace.as_ref(), Format::TRACE).check()?;
        if let Some(path) = &self.stimulus {
            let source = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
            let text = input::text(&input::read(source, Stimulus::MAX_BYTES)?);
            return self.play(&block, &path.display().to_string(), &text);
        }
        let example = catalog::find(&block).and_then(|entry| stimulus::example(entry.name));
        let unknown = || {
            InputError::new(
                &block,
                format!("there is no such block with an example: choose {}", names()),
            )
        };
        let example = example.ok_or_else(unknown)?;
        match self.trace.is_some() || self.verilog.is_some() {
            true => self.play(&block, "the example", example),
            false => print(|out| out.write_all(example.as_bytes())),
        }
    }

    fn engine(&self, block: &str, stimulus: &Stimulus) -> Result<Engine> {
        let Some(folder) = &self.verilog else {
            let design = stimulus.build(block, self.gpu.as_deref(), &self.set)?;
            return Engine::new(self.engine, design).map_err(Failure::failed);
        };
        let exported = user_verilog::exported_gpu(folder)?.filter(|_| !stimulus.has_design());
        let gpu = self.gpu.as_deref().or(exported.as_deref());
        let design = stimulus.build(block, gpu, &self.set)?;
        Folder::read(folder, block, &stimulus.config(gpu, &self.set)?)?.engine(design, false, 1)
    }

    fn play(&self, block: &str, file: &str, text: &str) -> Result {
        let stimulus = Stimulus::parse(file, text)?;
        let mut engine = self.engine(block, &stimulus)?;
        let script = stimulus.bind(&engine)?;
        let trace = |path| Waves::create(path, &engine, script.schedule(), &self.signals);
        let mut waves = self.trace.as_deref().map(trace).transpose().map_err(Failure::usage)?;
        let played = script.play(&mut engine, waves.as_mut());
        if let Some(waves) = waves {
            waves.finish(&engine).map_err(Failure::failed)?.iter().for_each(note);
        }
        // The trace is wanted most when an assertion has failed.
        let played = played.map_err(Failure::failed)?;
        print(|out| out.write_all(played.table.as_bytes()))?;
        played.mismatches.iter().for_each(note);
        let (edges, checked) = (played.edges, played.checked);
        match played.wrong {
            0 => note(format_args!("{edges} edges; all {checked} expected values are met")),
            wrong => {
                return Err(Failure::failed(format!(
                    "{wrong} of {checked} expected values differ"
                )));
            }
        }
        Ok(())
    }
}
