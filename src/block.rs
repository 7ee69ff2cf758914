//! The options that choose a block of a GPU.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};
use tesla_hw::catalog::{self, BLOCKS, Entry};
use tesla_isa::Config;
use tesla_support::failure::Result;
use tesla_testbenches::block::Block;

#[derive(clap::Args)]
pub struct BlockOption {
    #[arg(long, value_name = "NAME", default_value = BLOCKS[0].name, help = help())]
    #[arg(value_parser = AnyName, hide_possible_values = true)]
    block: String,
}

/// Takes any name, and offers the catalog's to a shell's completion.
#[derive(Clone)]
struct AnyName;

impl TypedValueParser for AnyName {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> std::result::Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(BLOCKS.iter().map(|entry| entry.name.into())))
    }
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
