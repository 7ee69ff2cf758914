//! Another `tesla` program, such as a release, whose fast engine takes turns with this one's.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tesla_support::failure::{Failure, Result};

use super::workload_names;

/// A program, and what it makes of one GPU.
#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub(super) program: PathBuf,
    /// The GPU as that program reads it, with its own keys.
    pub(super) config: Value,
    /// Those of our workloads that it knows.
    pub(super) workloads: Vec<String>,
}

impl Baseline {
    /// Asks `program` for its reading of `--gpu` and `--set`, and for its workloads.
    pub fn ask(program: &Path, gpu: &Path, set: &[String]) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Failure::usage(format!("--baseline {}: {cause}", program.display()))
        };
        let run = |command: &mut Command| -> Result<Output> {
            command.stdin(Stdio::null()).output().map_err(|error| refuse(&error))
        };
        let mut info = Command::new(program);
        info.args(["info", "--fields", "--gpu"]).arg(gpu);
        let info = run(info.args(set.iter().flat_map(|it| ["--set", it])))?;
        let config = toml::from_slice::<Value>(&info.stdout).ok();
        let config = config.filter(|it| it.get("tpcs").is_some()).ok_or_else(|| {
            let said = String::from_utf8_lossy(&info.stderr);
            refuse(&format!("it does not describe {}\n{said}", gpu.display()).trim_end())
        })?;
        let mut workloads = vec![];
        for name in workload_names() {
            let help = run(Command::new(program).args(["bench", "--workload", name, "--help"]))?;
            workloads.extend(help.status.success().then(|| name.to_owned()));
        }
        Ok(Self { program: program.into(), config, workloads })
    }
}
