//! Proves that a mutant changes nothing, with the ABC model checker that comes with Yosys.
//!
//! The mutant's module is tried first, with any inputs at all. If that fails, each module that holds
//! it is tried in the same way: a parent may never give the inputs that show the fault, or never
//! look at the outputs that do.

use std::process::Command;
use std::slice;

use tempfile::TempDir;
use tesla_export::gates::{Miter, State};
use tesla_export::netlist::{ModuleId, Netlist};

use super::fault::{Mutant, planted};
use super::{Design, Subject};
use crate::harness::Failure;

const ABC: &str = "yosys-abc";

/// A way to a proof.
struct Method {
    state: State,
    /// ABC's command, and what it says if the miter's output never rises.
    script: &'static str,
    success: &'static str,
    /// No attempt is made at a miter of more and gates than this, for each second allowed.
    gates_a_second: usize,
}

/// The cheaper first.
const METHODS: [Method; 3] = [
    Method {
        state: State::Control,
        script: "pdr",
        success: "Property proved",
        gates_a_second: 100_000,
    },
    Method {
        state: State::Marked,
        script: "pdr",
        success: "Property proved",
        gates_a_second: 100_000,
    },
    Method {
        state: State::Separate,
        script: "dprove",
        success: "Networks are equivalent",
        gates_a_second: 15_000,
    },
];

pub(super) struct Prover<'a> {
    subject: &'a Subject,
    seconds: u32,
    folder: TempDir,
}

impl<'a> Prover<'a> {
    /// Fails at once if ABC does not run, and not after the properties have.
    pub fn new(subject: &'a Subject, seconds: u32) -> Result<Self, Failure> {
        let prover = Self { subject, seconds, folder: TempDir::new().map_err(Failure::of)? };
        prover.abc("version").map(|_| prover)
    }

    /// The names of the modules within which the mutant is proved to have no effect, if it is.
    pub fn prove(&self, mutant: &Mutant) -> Result<Option<Vec<&'static str>>, Failure> {
        let design @ Design { netlist, fingerprints, .. } = &self.subject.designs[mutant.design];
        let edited = planted(netlist, fingerprints, slice::from_ref(mutant));
        // Parents come after their children, so one pass goes up every way to the top.
        let (mut open, mut within) = (vec![], vec![]);
        for id in netlist.module_ids() {
            let holds_open = netlist[id].instances.iter().any(|it| open.contains(&it.module));
            if id == mutant.module || holds_open {
                match self.attempt(design, &edited, id)? {
                    Attempt::Proved => within.push(netlist[id].name),
                    Attempt::Failed if id != netlist.top_id() => open.push(id),
                    Attempt::Failed | Attempt::TooLarge => return Ok(None),
                }
            }
        }
        within.dedup();
        Ok(Some(within))
    }

    fn attempt(
        &self,
        design: &Design,
        edited: &Netlist,
        module: ModuleId,
    ) -> Result<Attempt, Failure> {
        let Design { netlist, survey, .. } = design;
        let mut attempt = Attempt::TooLarge;
        for Method { state, script, success, gates_a_second } in METHODS {
            let Some(miter) = Miter::new(netlist, survey, edited, module, state) else {
                return Ok(Attempt::Proved);
            };
            if miter.gates > gates_a_second * self.seconds as usize {
                break;
            }
            let written = std::fs::write(self.folder.path().join("miter.aig"), miter.aiger);
            written.map_err(Failure::of)?;
            if self.abc(&format!("read miter.aig; {script}"))?.contains(success) {
                return Ok(Attempt::Proved);
            }
            attempt = Attempt::Failed;
        }
        Ok(attempt)
    }

    /// What ABC prints, until it ends or has used up its time.
    fn abc(&self, script: &str) -> Result<String, Failure> {
        let limited = format!("ulimit -c 0; ulimit -t {}; exec {ABC} -s -c \"$0\"", self.seconds);
        let mut command = Command::new("sh");
        let output = command.args(["-c", &limited, script]).current_dir(&self.folder).output();
        match output {
            // No exit code is a signal: that of the time limit.
            Ok(output) if output.status.code().is_none_or(|code| code == 0) => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            _ => Err(Failure(format!(
                "cannot run `{ABC}`, which proves mutants equivalent: install Yosys (`apt-get \
                 install yosys`), or do without proofs by `--proof-seconds 0`"
            ))),
        }
    }
}

enum Attempt {
    Proved,
    /// A difference was found, or time ran out.
    Failed,
    /// Its parents are larger still.
    TooLarge,
}
