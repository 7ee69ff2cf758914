//! The options that choose a block of a GPU.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tesla_export::netlist::Netlist;
use tesla_hw::catalog::{self, BLOCKS, Entry};
use tesla_isa::Config;
use tesla_support::failure::Result;

#[derive(clap::Args)]
pub struct BlockOption {
    /// The whole chip, or one block as the GPU's configuration has it
    #[arg(long, value_name = "NAME", default_value = BLOCKS[0].name, value_parser = parser())]
    #[arg(ignore_case = true)]
    pub block: &'static Entry,
}

pub fn parser() -> impl TypedValueParser<Value = &'static Entry> {
    PossibleValuesParser::new(BLOCKS.iter().map(|entry| entry.name))
        .try_map(|name| catalog::find(&name.to_lowercase()).ok_or("no such block"))
}

impl BlockOption {
    pub fn lower(&self, config: &Config) -> Result<Netlist> {
        Ok(Netlist::lower(&*self.block.build(config))?)
    }
}
