//! Runs other people's tools on an export.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::{Options, Verilog};
use tesla_hw::reflect::Part;

use crate::harness::Failure;

/// A temporary folder to work in.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Result<Self, Failure> {
        tempfile::tempdir().map(Self).map_err(Failure::of)
    }

    /// Writes a block's Verilog into a subfolder, with what `add` adds.
    pub fn export(
        &self,
        block: &dyn Part,
        folder: &Path,
        add: impl FnOnce(&mut Verilog),
    ) -> Result<(), Failure> {
        let netlist = Netlist::lower(block).map_err(Failure::of)?;
        let mut verilog = Verilog::new(&netlist, &Options::default());
        add(&mut verilog);
        verilog.write(&self.0.path().join(folder)).map(drop).map_err(Failure::of)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(Failure::of)?;
        fs::write(path, contents).map_err(Failure::of)
    }

    pub fn read(&self, name: &str) -> Result<String, Failure> {
        let bytes = fs::read(self.0.path().join(name)).map_err(Failure::of)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Runs a program, which must succeed, and gives its output. `install` says how to get it.
    pub fn run(&self, program: &str, arguments: &[&str], install: &str) -> Result<String, Failure> {
        let mut command = Command::new(program);
        let output =
            command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null()).output();
        let output = output
            .map_err(|error| Failure::of(format!("cannot run {program} ({error}): {install}")))?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            return Ok(said);
        }
        let lines: Vec<_> = said.lines().collect();
        let last = lines[lines.len().saturating_sub(30)..].join("\n");
        Err(Failure::of(format!("{program} failed (to install what it needs: {install}):\n{last}")))
    }
}
