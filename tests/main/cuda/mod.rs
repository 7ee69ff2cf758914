//! CUDA programs. These tests need clang 19.

mod building;
mod doubles;
mod errors;
mod examples;
mod fermi;
mod linking;
mod memory;
mod old_ptx;
mod programs;
mod rays;
mod samples;
mod schedule;
mod streams;
mod tensor;
mod textures;
mod turing;
mod warps;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::sandbox::{ROOT, Ran, Sandbox};

/// A folder in which `examples` and `programs` are our CUDA examples and test programs.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, folder) in [("examples", "examples/cuda"), ("programs", "tests/programs")] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(folder), sandbox.path(name)).unwrap();
    }
    sandbox
}

/// A program from `tesla cc`, with the variables in `settings`: `NAME=VALUE` between blanks.
pub fn built(sandbox: &Sandbox, program: &str, settings: &str) -> Command {
    let mut command = Command::new(sandbox.path(program));
    let variables = settings.split_whitespace().map(|it| it.split_once('=').unwrap());
    command.current_dir(sandbox.path("")).envs(variables);
    command
}

pub fn outcome(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

fn stats(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("stats.json")).unwrap()
}

const MODEL: &str = "TESLA_ENGINE=model";
const MINI: &str = "TESLA_GPU=mini";
const MINI_FERMI: &str = "TESLA_GPU=mini-fermi";
