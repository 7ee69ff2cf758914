//! `tesla verify --verilog`: the properties on the user's modules.

use std::path::{Path, PathBuf};

use tesla_export::netlist::Netlist;
use tesla_hw::catalog;
use tesla_hw::reflect::Part;
use tesla_isa::Config;
use tesla_sim::engine::check_user_verilog;
use tesla_support::failure::Result;
use tesla_testbenches::block::{Block, smallest};
use tesla_testbenches::harness::{Property, Runner};

use crate::user_verilog::{Folder, failure};

#[derive(clap::Args)]
#[command(next_help_heading = "Your own Verilog")]
pub struct UserOptions {
    /// Test the modules in this folder in the place of ours, on Verilator: an export that you have edited
    #[arg(long, value_name = "DIR", conflicts_with_all = ["engine", "chip", "list", "mutate", "coverage"])]
    verilog: Option<PathBuf>,
    /// The GPU that they are for, if the folder is no export [default: g80]
    #[arg(long, value_name = "PRESET|FILE.toml", requires = "verilog")]
    gpu: Option<PathBuf>,
    /// Change one field of that configuration
    #[arg(long, value_name = "KEY=VALUE", requires = "verilog")]
    set: Vec<String>,
}

impl UserOptions {
    /// A runner for the user's modules, if there are any. `names` become those of properties.
    pub fn hardware(&self, names: &mut Vec<String>) -> Result<Option<Runner>> {
        let Some(path) = &self.verilog else { return Ok(None) };
        let config =
            Config::load(self.gpu.as_deref().unwrap_or(Path::new(Config::PRESETS[0])), &self.set)?;
        let named = names.first().and_then(|name| name.split('/').next());
        let Folder { block, verilog } =
            Folder::read(path, named.unwrap_or(catalog::BLOCKS[0].name), &config)?;
        if (self.gpu.is_some() || !self.set.is_empty()) && block.config != config {
            let cause = format!(
                "{} is the export of another GPU than --gpu and --set name",
                path.display()
            );
            return Err(tesla_support::failure::Failure::usage(cause));
        }
        check_user_verilog(&verilog, verilog.netlist()).map_err(failure)?;

        // A block that has no properties of its own is tested within one that has.
        for name in names.iter_mut() {
            let group = name.to_lowercase().replace('_', "-");
            if !name.contains('/') && Property::all().iter().all(|it| it.block != group) {
                *name = Block::find(name, &block.config)?.home().into();
            }
        }
        if names.is_empty() {
            let homes = verilog.replaced().filter(|_| block.is_chip()).map(|module| {
                let holds = |outer: &dyn Part| {
                    Netlist::lower(outer)
                        .is_ok_and(|it| verilog.found_in(&it).iter().any(|it| it == module))
                };
                smallest(&block.config, holds).to_owned()
            });
            names.extend(homes);
            names.extend(names.is_empty().then(|| block.home().to_owned()));
        }
        let gpu = self.gpu.iter().map(|gpu| ("gpu", gpu.display().to_string()));
        let options = [("verilog", path.display().to_string())].into_iter().chain(gpu);
        let options = options.chain(self.set.iter().map(|it| ("set", it.clone())));
        let spell = |(option, value): (&str, String)| {
            format!(" --{option} {}", shlex::try_quote(&value).unwrap_or_default())
        };
        let (config, options) = (Some(block.config), options.map(spell).collect());
        Ok(Some(Runner { config, verilog: Some(verilog), options, ..Runner::default() }))
    }
}
