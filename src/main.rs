//! The `tesla` command. Each subcommand is a module with a `Command` that can `run`.

mod asm;
mod bench;
mod block;
mod board;
mod calibrate;
mod cc;
mod check;
mod checkpoint;
mod child;
mod completions;
mod debug;
mod demo;
mod disasm;
mod export;
mod fast_forward;
mod files;
mod fpga;
mod gl;
mod gpu;
mod info;
mod kernel_file;
mod log;
mod new;
mod profiler;
mod run;
mod sanitize;
mod serve;
mod session;
mod sim;
mod sweep;
mod user_verilog;
mod verify;
mod watch;
mod wave;

use std::process::ExitCode;

use clap::Parser;
use tesla_support::failure::Failure;

const STATUS_HELP: &str =
    "Exit status: 0 for success, 1 for a failed run or check, 2 for bad usage or input.";

/// NVIDIA's G80, GT200, GF100 and TU102 as open, synthesizable hardware.
#[derive(Parser)]
#[command(name = "tesla", version, after_help = STATUS_HELP)]
enum Command {
    Demo(demo::Command),
    New(new::Command),
    Run(Box<run::Command>),
    Debug(Box<debug::Command>),
    Gl(Box<gl::Command>),
    Cc(cc::Command),
    Serve(serve::Command),
    Asm(asm::Command),
    Disasm(disasm::Command),
    Export(export::Command),
    Board(board::Command),
    Check(check::Command),
    Fpga(fpga::Command),
    Sim(sim::Command),
    Verify(verify::Command),
    Info(info::Command),
    Wave(wave::Command),
    Sweep(sweep::Command),
    Bench(bench::Command),
    Calibrate(calibrate::Command),
    Completions(completions::Command),
}

fn main() -> ExitCode {
    let outcome = match Command::parse_from(debug::command_line()) {
        Command::Demo(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Debug(command) => command.run(),
        Command::Gl(command) => command.run(),
        Command::Cc(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Asm(command) => command.run(),
        Command::Disasm(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Board(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Fpga(command) => command.run(),
        Command::Sim(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Wave(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Calibrate(command) => command.run(),
        Command::Completions(command) => command.run(),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
