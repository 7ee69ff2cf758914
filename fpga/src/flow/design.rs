//! What is built: the board, or one block.

use tesla_export::check::check;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{FILE_LIST, Options, Prefix, Verilog};
use tesla_hw::catalog::Entry;
use tesla_isa::Config;
use tesla_support::console::spinner;
use tesla_support::failure::{Failure, Result};
use tesla_testbenches::block::Block;
use tesla_testbenches::takeaway::{self, Effort};

use crate::{BoardExport, Ulx3sDesign};

use super::folder::Folder;
use super::mapped::Mapped;
use super::names::Names;
use super::{harness, recipe};

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Area,
    Simulation,
    Timing,
    Bitstream,
}

/// A design whose Verilog is in the output folder.
pub struct Design<'a> {
    /// A block's name on the command line, or the board's.
    pub name: &'static str,
    /// The module that is synthesised.
    pub top: String,
    /// Its files.
    pub sources: Vec<String>,
    /// The module that is put around it afterwards, for place and route.
    pub harness: Option<String>,
    pub clocks: Vec<ClockPin>,
    pub names: Names<'a>,
}

pub struct ClockPin {
    pub domain: &'static str,
    pub megahertz: f64,
}

/// What is to be built, as a netlist.
pub enum Lowered {
    Board(Ulx3sDesign),
    Block(&'static Entry, Netlist),
}

impl Lowered {
    /// A block, or else the board.
    pub fn new(block: Option<&'static Entry>, config: &Config) -> Result<Self> {
        let _progress = spinner("Lowering the design".into());
        let Some(entry) = block else { return Ok(Self::Board(Ulx3sDesign::new(config)?)) };
        Ok(Self::Block(entry, Netlist::lower(&*entry.build(config))?))
    }

    /// Writes what the tools need to reach `goal`.
    pub fn export(&self, config: &Config, goal: Goal, folder: &Folder) -> Result<Design<'_>> {
        let _progress = spinner("Writing the Verilog".into());
        let (name, netlist, mut verilog, top, instance) = match self {
            Self::Board(board) => {
                let BoardExport { verilog, top, instance, .. } = board.export(Prefix::default());
                ("ulx3s", board.netlist(), verilog, top, instance)
            }
            Self::Block(entry, netlist) => {
                let verilog = Verilog::new(netlist, &Options::default());
                let top = verilog.top_name().into();
                (entry.name, netlist, verilog, top, harness::INSTANCE)
            }
        };
        let report = check(netlist)?;
        let list = verilog.files().iter().filter(|file| file.name == FILE_LIST);
        let sources = list.flat_map(|file| file.text.lines()).map(String::from).collect();
        let harness =
            (goal == Goal::Timing).then(|| harness::add(&mut verilog, netlist, &report, config));
        if let (Self::Block(entry, _), Goal::Simulation) = (self, goal) {
            let block = Block::of(entry, config);
            takeaway::add_testbench(&mut verilog, &block, &Effort::LEAST)
                .map_err(Failure::failed)?;
        }
        verilog.write(&folder.path(recipe::VERILOG))?;

        let clock = |&(domain, _): &(&'static str, usize)| ClockPin {
            domain,
            megahertz: config.megahertz(domain),
        };
        let clocks = report.clock_pins.iter().map(clock).collect();
        let names = Names::new(netlist, &verilog, instance);
        Ok(Design { name, top, sources, harness, clocks, names })
    }
}

/// The net of the design that nextpnr has put on the clock tree under this name.
pub fn clock_source(net: &str) -> &str {
    net.trim_start_matches("$glbnet$").trim_end_matches("$TRELLIS_IO_IN")
}

impl Design<'_> {
    /// The clock pins that one of nextpnr's nets drives.
    pub fn clocks_on(&self, net: &str, mapped: &Mapped) -> impl Iterator<Item = &ClockPin> + Clone {
        let bit = mapped.bit(clock_source(net));
        // This is its name in the shell and in a harness. Those further in may not outlive Yosys.
        let bit_of = |pin: &ClockPin| mapped.bit(&format!("{}_clk", pin.domain));
        self.clocks.iter().filter(move |pin| bit.is_some() && bit_of(pin) == bit)
    }

    /// The module that is placed and routed.
    pub fn outermost(&self) -> &str {
        self.harness.as_ref().unwrap_or(&self.top)
    }
}
