//! `--verilog DIR`: the user's modules in the place of ours, and the manifest that says what they stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Prefix, UserVerilog, Verilog};
use tesla_hw::reflect::Part;
use tesla_isa::Config;
use tesla_sim::engine::{Engine, EngineError};
use tesla_support::console::note;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::{self, InputError};
use tesla_testbenches::block::Block;

const MANIFEST: &str = "tesla-export.toml";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 16;

/// What an export is of.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    version: u32,
    block: String,
    /// A configuration file beside this one.
    gpu: PathBuf,
    prefix: String,
}

/// Adds to the export of a block its manifest and its configuration.
pub fn add_manifest(export: &mut Verilog, block: &Block) {
    let (gpu, prefix) = (format!("{}.toml", export.top_name()), export.prefix());
    let text = format!(
        "# `--verilog` learns from this file what the modules here stand for.\n\
         version = {VERSION}\nblock = \"{}\"\ngpu = \"{gpu}\"\nprefix = \"{prefix}\"\n",
        block.name
    );
    export.add(MANIFEST.into(), ("# ", ""), &text);
    export.add(gpu, ("# ", ""), &block.config.to_toml());
}

impl Manifest {
    /// That of a folder, if it has one.
    fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Ok(None);
        }
        let (text, file) = (input::text(&input::read(&path, MAX_BYTES)?), path.display());
        let located = |error: toml::de::Error| {
            InputError::at(&file, &text, error.span().unwrap_or_default().start, error.message())
        };
        match toml::from_str(&text).map_err(located)? {
            manifest @ Self { version: VERSION, .. } => {
                Ok(Some(Self { gpu: folder.join(manifest.gpu), ..manifest }))
            }
            Self { version, .. } => Err(InputError::new(
                file,
                format!("it has version {version}, and this program reads {VERSION}"),
            )
            .into()),
        }
    }
}

/// The configuration file of the export in a folder, if that has a manifest.
pub fn exported_gpu(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(Manifest::read(folder)?.map(|manifest| manifest.gpu))
}

/// A folder of the user's, read.
pub struct Folder {
    /// What it stands for.
    pub block: Block,
    pub verilog: Arc<UserVerilog>,
}

impl Folder {
    /// Without a manifest, it stands for the export of `block` with `config`.
    pub fn read(folder: &Path, block: &str, config: &Config) -> Result<Self> {
        let (block, prefix) = match Manifest::read(folder)? {
            Some(Manifest { block, gpu, prefix, .. }) => {
                let blame = |cause: String| InputError::new(folder.join(MANIFEST).display(), cause);
                let block = Block::find(&block, &Config::load(gpu, &[])?)
                    .map_err(|it| blame(it.to_string()))?;
                (block, prefix.parse::<Prefix>().map_err(|it| blame(it.to_string()))?)
            }
            None => (Block::find(block, config)?, Prefix::default()),
        };
        let verilog =
            Arc::new(UserVerilog::read(folder, Netlist::lower(&*block.build())?, prefix)?);
        let replaced: Vec<_> = verilog.replaced().collect();
        match replaced.len() {
            0 => note(format_args!("No module in {} differs from the export.", folder.display())),
            _ => {
                note(format_args!("Your modules in {}: {}", folder.display(), replaced.join(", ")))
            }
        }
        let foreign = Vec::from_iter(verilog.foreign_files()).join(", ");
        if !foreign.is_empty() {
            note(format_args!(
                "warning: {foreign} came from the export of another block, GPU or version, and may \
                 have other timing than is needed here. Start from `tesla export --block {}` of this GPU",
                block.name
            ));
        }
        Ok(Self { block, verilog })
    }

    /// An engine for a design, which must have a place for each of the user's modules if `needs_all`,
    /// and else for one.
    pub fn engine(&self, design: Box<dyn Part>, needs_all: bool, threads: usize) -> Result<Engine> {
        let netlist = Netlist::lower(&*design)?;
        let found = self.verilog.found_in(&netlist);
        let missing = self.verilog.replaced().find(|&name| !found.iter().any(|it| it == name));
        if found.is_empty() || needs_all && missing.is_some() {
            let what = missing.map_or("the export's modules".into(), |name| format!("`{name}`"));
            return Err(Failure::usage(format!(
                "this design has no place for {what}: {} stands for the block `{}` with other sizes or \
                 another latency than are needed here. Export the whole GPU that is to run, and edit that",
                self.verilog.folder().display(),
                self.block.name
            )));
        }
        Engine::with_user_verilog(design, netlist, self.verilog.clone(), threads).map_err(failure)
    }
}

/// What is wrong with the user's Verilog is bad input.
pub fn failure(error: EngineError) -> Failure {
    match error {
        EngineError::UserVerilog(_) => Failure::usage(error),
        _ => Failure::failed(error),
    }
}
