//! Unbounded proofs about the exported Verilog. The statements are in `testbenches/proofs`.
//!
//! Yosys turns a block and its assertions into gates, and its ABC finds an inductive invariant by
//! property-directed reachability, or checks one that the statement gives. Registers and RAMs
//! start with any contents.

use std::path::Path;

use tesla_hw::cells::Arbiter;
use tesla_hw::graphics::cluster::{DepthQueue, ReorderBuffer};
use tesla_hw::memory::{Crossbar, Rop};
use tesla_hw::prelude::{Bits, Core, Fifo, Part};
use tesla_hw::sm::scheduler::WarpScheduler;
use tesla_isa::Config;

use crate::harness::{Failure, Outcome, Runner};
use crate::outside::Workshop;

const MONITORS: &str = include_str!("../../proofs/flow.sv");
const INSTALL: &str = "on Debian and Ubuntu, `apt install yosys`";
/// The seconds that one assertion may take.
const PATIENCE: u32 = 600;

/// A fault that the proof must notice: a module, one of its nets, and the value to tie it to.
type Bug<'a> = [&'a str; 3];

/// A way to prove assertions: what Yosys does before it flattens the design, and what then decides.
struct Method(&'static str, fn(&Workshop) -> Result<bool, Failure>);

const REACHABILITY: Method = Method("", every_assertion_holds);
/// Its statement may name the entries of a RAM.
const INDUCTION: Method = Method("memory_collect; memory_map;", the_assertions_are_inductive);

fn prove(block: &dyn Part, statement: &str, bug: Bug) -> Outcome {
    prove_by(REACHABILITY, block, statement, bug)
}

/// Proves `statement` about `block`, and that the proof fails with `bug` planted.
fn prove_by(
    Method(passes, decide): Method,
    block: &dyn Part,
    statement: &str,
    [module, net, value]: Bug,
) -> Outcome {
    let workshop = Workshop::new()?;
    let files = workshop.export(block, Path::new(""))?.join(" ");
    workshop.write("proof.sv", [MONITORS, statement].concat())?;
    let holds = |edit: &str| {
        let script = format!(
            "read_verilog {files}; read_verilog -formal -sv proof.sv; hierarchy -top proof; proc; \
             {edit} {passes} flatten; memory; setundef -undriven -anyseq; opt -keepdc -fast; \
             techmap; opt -keepdc -fast; dffunmap; setundef -undriven -anyseq; aigmap; \
             opt_clean; write_aiger -zinit gates.aig"
        );
        workshop.run("yosys", &["-q", "-p", &script], INSTALL)?;
        decide(&workshop)
    };
    match (holds("")?, holds(&format!("cd {module}; connect -set {net} {value}; cd;"))?) {
        (true, false) => Ok(()),
        (false, _) => Err(Failure::of("an assertion can fail")),
        (true, true) => Err(Failure::of(format!("the proof misses `{net}` stuck at {value}"))),
    }
}

/// Each is proved alone, on only the logic that it depends on.
fn every_assertion_holds(workshop: &Workshop) -> Result<bool, Failure> {
    // The header counts variables, inputs, latches, outputs and gates, and then the assertions.
    let gates = workshop.read("gates.aig")?;
    let assertions = gates.split_whitespace().nth(6).and_then(|count| count.parse().ok());
    for assertion in
        0..assertions.filter(|&count: &u32| count > 0).ok_or(Failure::of("nothing is asserted"))?
    {
        let script =
            format!("read gates.aig; strash; cone -s -O {assertion}; scleanup; pdr -T {PATIENCE}");
        let said = workshop.run("yosys-abc", &["-c", &script], INSTALL)?;
        if said.contains("was asserted in frame") {
            return Ok(false);
        } else if !said.contains("Property proved") {
            return Err(Failure::of(format!("assertion {assertion} is undecided:\n{said}")));
        }
    }
    Ok(true)
}

/// They hold in the first clocks, and together in any clock after one in which they all did.
fn the_assertions_are_inductive(workshop: &Workshop) -> Result<bool, Failure> {
    let script = "read gates.aig; strash; orpos; bmc3 -F 2; ind -F 2 -C 3000000";
    let said = workshop.run("yosys-abc", &["-c", script], INSTALL)?;
    Ok(said.contains("No output asserted in 2 frames") && said.contains("Networks are equivalent"))
}

fn fifo(_: &Runner) -> Outcome {
    let statement = include_str!("../../proofs/fifo.sv");
    prove(&Fifo::<Core, Bits<4>>::new(4), statement, ["tesla_fifo", "push_ready", "1'b1"])
}

fn arbiter(_: &Runner) -> Outcome {
    let statement = include_str!("../../proofs/arbiter.sv");
    prove(&Arbiter::<Core, 5, 3>::default(), statement, ["tesla_arbiter", "served_q[0]", "1'b0"])
}

fn scoreboard(_: &Runner) -> Outcome {
    let mut config = Config::mini();
    (config.warps, config.scoreboard_entries) = (4, 3);
    let statement = include_str!("../../proofs/scoreboard.sv");
    prove(&WarpScheduler::new(&config), statement, ["tesla_scoreboard", "hazards[1]", "1'b0"])
}

fn crossbar(_: &Runner) -> Outcome {
    let mut config = Config::mini();
    (config.tpcs, config.sms_per_tpc, config.partitions, config.crossbar_queue) = (2, 1, 2, 2);
    // The graphics front would be a third port.
    config.graphics = false;
    let statement = include_str!("../../proofs/crossbar.sv");
    prove(&Crossbar::new(&config), statement, ["tesla_fifo", "push_ready", "1'b1"])
}

fn rop(_: &Runner) -> Outcome {
    let statement = include_str!("../../proofs/rop.sv");
    prove_by(INDUCTION, &Rop::default(), statement, ["tesla_directory", "holders[1]", "1'b0"])
}

fn reorder_buffer(_: &Runner) -> Outcome {
    let statement = include_str!("../../proofs/reorder.sv");
    prove(&ReorderBuffer::new(4), statement, ["tesla_reorder_buffer", "done_q[1]", "1'b1"])
}

fn depth_queue(_: &Runner) -> Outcome {
    let statement = include_str!("../../proofs/depth_queue.sv");
    prove(&DepthQueue::new(4), statement, ["tesla_depth_queue", "answered_q[1]", "1'b1"])
}

crate::properties! {
    "proof" {
        #[full] fifo: "A FIFO never loses, repeats, reorders or holds back a payload.",
        #[full] arbiter: "An arbiter grants one request, and starves none.",
        #[full] scoreboard: "The scoreboard flags exactly the hazards.",
        #[full] crossbar: "A 2 x 2 crossbar delivers each flow in order and in bounded time.",
        #[full] rop: "A set of the ROP holds no sector twice, and reads none before its write-back.",
        #[full] reorder_buffer: "Batches that end in any order are released in order, after their ends.",
        #[full] depth_queue: "Quads whose tests are answered in any order leave in order, each with its verdict.",
    }
}
