//! Synthesis, place and route, and the report on them.

mod design;
mod family;
mod folder;
mod harness;
mod mapped;
mod names;
mod placement;
mod recipe;
mod report;
mod routed;
mod simulation;
mod tools;

use std::path::PathBuf;

use tesla_hw::catalog::{BLOCKS, Entry};
use tesla_isa::Config;
use tesla_support::console::say;
use tesla_support::failure::{Failure, Result};

use design::{Design, Goal, Lowered};
pub use family::Family;
use folder::Folder;
use mapped::Mapped;
use recipe::Start;
use report::Report;
use tools::{Tool, Wanted};

/// A run of the tools.
pub struct Build {
    /// The GPU.
    pub config: Config,
    /// Its preset or file, for the report.
    pub gpu: String,
    /// The changes to that, for the report.
    pub set: Vec<String>,
    /// The folder for the results and the logs.
    pub out: PathBuf,
    /// What to build in place of the board.
    pub block: Option<&'static Entry>,
    /// The kind of FPGA.
    pub family: Family,
    /// Only the area is wanted.
    pub synth_only: bool,
    /// Yosys's netlist is to be checked against the RTL, and not placed.
    pub simulate: bool,
    /// The seed of place and route.
    pub seed: u32,
    /// More options for nextpnr.
    pub nextpnr: Vec<String>,
}

impl Build {
    /// Runs the tools, and prints the report.
    pub fn run(self) -> Result {
        if self.family != Family::Ecp5 && !self.synth_only {
            return Err(Failure::usage("this family is only synthesised: add --synth-only"));
        }
        let (config, goal) = (&self.config, self.goal());
        // The board's PLL is a part of the ECP5, and has no model.
        let fits_board = self.family == Family::Ecp5 && goal != Goal::Simulation;
        let block = self.block.or((!fits_board).then_some(&BLOCKS[0]));

        // A missing tool or an unfit configuration shows before an earlier run's results are cleared.
        let yosys = tools::yosys()?;
        let find_if = |needed: bool, tool: &Wanted| needed.then(|| tool.find()).transpose();
        let nextpnr = find_if(matches!(goal, Goal::Timing | Goal::Bitstream), &tools::NEXTPNR)?;
        let ecppack = find_if(goal == Goal::Bitstream, &tools::ECPPACK)?;
        let icarus = find_if(self.simulate, &tools::IVERILOG)?;
        let icarus = icarus.zip(find_if(self.simulate, &tools::VVP)?);
        let lowered = Lowered::new(block, config)?;
        let folder = Folder::open(&self.out)?;
        let design = lowered.export(config, goal, &folder)?;

        folder.write(recipe::SCRIPT, &recipe::synthesis(&design, self.family, goal))?;
        folder.run(&yosys, &recipe::yosys(goal))?;
        let mapped = Mapped::read(&folder, design.outermost())?;
        let mut report = Report {
            design: design.name,
            gpu: self.gpu.clone(),
            set: self.set.clone(),
            family: self.family,
            tools: vec![yosys.version],
            seed: None,
            resources: self.family.count(mapped.cell_types()),
            clocks: vec![],
            simulation: None,
            bitstream: None,
        };
        if let Some((iverilog, vvp)) = icarus {
            report.simulation = Some(simulation::run(&design, &folder, &iverilog, &vvp)?);
        }
        if let Some(nextpnr) = nextpnr.filter(|_| report.fits()) {
            self.place_and_route(&design, &mapped, &folder, &nextpnr, &mut report)?;
        }
        if let Some(ecppack) = ecppack.filter(|_| report.shortfall().is_none()) {
            folder.run(&ecppack, &recipe::ecppack())?;
            report.bitstream = Some(recipe::BITSTREAM);
        }

        folder.write(recipe::REPORT_JSON, &report.to_json())?;
        folder.write(recipe::REPORT_TEXT, &report.to_string())?;
        say(format_args!("{report}\nThe results and logs are in {}", self.out.display()))?;
        report.shortfall().map_or(Ok(()), |advice| Err(Failure::failed(advice)))
    }

    fn goal(&self) -> Goal {
        match self.block {
            _ if self.synth_only => Goal::Area,
            _ if self.simulate => Goal::Simulation,
            Some(_) => Goal::Timing,
            None => Goal::Bitstream,
        }
    }

    fn place_and_route(
        &self,
        design: &Design,
        mapped: &Mapped,
        folder: &Folder,
        nextpnr: &Tool,
        report: &mut Report,
    ) -> Result {
        report.tools.push(nextpnr.version.clone());
        report.seed = Some(self.seed);
        // On a full chip, nextpnr's own placers leave more wire than its routers can lay.
        let is_crowded = 2 * report.resources.luts.used > report.resources.luts.available;
        let route = |start| recipe::nextpnr(design, start, self.goal(), self.seed, &self.nextpnr);
        let first =
            if is_crowded { recipe::pack(design, self.goal()) } else { route(Start::Unplaced) };
        let outcome = folder.run(nextpnr, &first);
        // Packing adds some LUTs, so a design may outgrow the device only now.
        routed::recount(&mut report.resources, &folder.read(first.log)?);
        if !report.fits() {
            return Ok(());
        }
        outcome?;
        if is_crowded {
            folder.run(nextpnr, &route(placement::run(design, mapped, folder, self.seed)?))?;
        }
        report.clocks = routed::clocks(folder, design, mapped)?;
        Ok(())
    }
}
