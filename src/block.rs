//! The options that choose a block of a GPU.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tesla_hw::catalog::{self, BLOCKS, Entry};
use tesla_isa::Config;
use tesla_support::failure::Result;
use tesla_testbenches::block::Block;

#[derive(clap::Args)]
pub struct BlockOption {
    #[arg(long, value_name = "NAME", default_value = BLOCKS[0].name, help = help())]
    block: String,
}

/// What a block may be called.
pub fn help() -> String {
    let names: Vec<_> = BLOCKS.iter().map(|entry| entry.name).collect();
    format!("One of {}; or any other block of the GPU, by its type or its path", names.join(", "))
}

/// For the catalog's blocks alone.
pub fn parser() -> impl TypedValueParser<Value = &'static Entry> {
    PossibleValuesParser::new(BLOCKS.iter().map(|entry| entry.name))
        .try_map(|name| catalog::find(&name.to_lowercase()).ok_or("no such block"))
}

impl BlockOption {
    pub fn find(&self, config: &Config) -> Result<Block> {
        Ok(Block::find(&self.block, config)?)
    }
}
