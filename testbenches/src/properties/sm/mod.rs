//! An SM alone, with the test as its work distributor and its memory, and those of its parts that
//! are no blocks of the catalog.

mod barriers;
mod collector;
mod control;
mod decoder;
mod front_end;
pub(super) mod maybe;
mod pace;
mod special_registers;
mod units;

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{
    Command, CommandKind, Report, ReportKind, Request, Response, SECTOR_WORDS, Sector,
};
use tesla_hw::prelude::*;
use tesla_isa::host::{LaunchRegister, LaunchValues};
use tesla_isa::{Config, Kernel, WARP_SIZE, assemble};
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};

/// Each thread takes its mirror image's number through shared memory and a barrier, and the odd
/// ones take a detour through the SFUs. Its place in the output follows from its block's x.
const KERNEL: &str = "
    .param factor
    .param out
    .shared 512
    s2r r0, tid.x
    s2r r1, ntid.x
    s2r r2, ctaid.x
    imad24.u r2, r2, r1, r0
    imul24.u r3, r2, factor
    shl r4, r0, 2
    st.shared [r4], r3
    bar
    iadd r1, r1, -r0
    shl r1, r1, 2
    ld.shared r3, [r1 - 4]
    and r0, r0, 1
    isetp.eq.u p0, r0, 0
    @p0 bra done
    movi r0, 0.25
    rsqrt r0, r0
    f2i.u r0, r0
    shl r3, r3, r0
done:
    shl r2, r2, 2
    iadd r2, r2, out
    st.global [r2], r3
    exit";
const CODE: u32 = 0x100;
const CONSTANTS: u32 = 0x1000;
const OUT: u32 = 0x8000;
const PATIENCE: usize = 20_000;

/// For any blocks and any stalls on its four ports, it runs a kernel that needs all of its parts,
/// and reports each block done, the last one only when memory has all results.
pub fn runs_a_kernel(runner: &Runner) -> Outcome {
    let kernel = assemble("mirror.s", KERNEL).map_err(crate::harness::Failure::of)?;
    runner.configs([Config::mini(), Config::mini_fermi(), Config::mini_turing()]).try_for_each(
        |config| {
            let threads =
                1..=(WARP_SIZE * config.warps).min(if config.sub_cores { 128 } else { 64 }) as u32;
            let cases = (1..4_u32, threads, 0..1_u32 << 20, [(); 4].map(|()| Stalls::any()));
            runner.check(
                tesla_hw::catalog::sm(&config),
                4,
                cases,
                |bench, (blocks, threads, factor, stalls)| {
                    let mut memory = memory_with(&kernel, &[factor, OUT]);
                    launch(bench, &launch_values(&kernel, blocks, threads), &mut memory, stalls)?;
                    for (block, thread) in
                        (0..blocks).flat_map(|block| (0..threads).map(move |it| (block, it)))
                    {
                        let wanted =
                            (((block + 1) * threads - 1 - thread) * factor) << (2 * (thread % 2));
                        let found = memory.get(&(OUT + 4 * (block * threads + thread)));
                        prop_assert_eq!(
                            found,
                            Some(&wanted),
                            "thread {} of block {}",
                            thread,
                            block
                        );
                    }
                    Ok(())
                },
            )
        },
    )
}

fn memory_with(kernel: &Kernel, parameters: &[u32]) -> HashMap<u32, u32> {
    let code = kernel.code.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
    let constants = (CONSTANTS..).step_by(4).zip(parameters.iter().copied());
    (CODE..).step_by(4).zip(code).chain(constants).collect()
}

fn launch_values(kernel: &Kernel, blocks: u32, threads: u32) -> LaunchValues {
    LaunchValues {
        code_base: CODE,
        code_length: kernel.code.len() as u32,
        constant_base: CONSTANTS,
        memory_base: OUT,
        memory_limit: 2 * OUT,
        grid_x: blocks,
        grid_y: 1,
        grid_z: 1,
        block_x: threads,
        block_y: 1,
        block_z: 1,
        registers: kernel.registers,
        shared_bytes: kernel.shared_bytes,
        ..LaunchValues::default()
    }
}

/// Runs the blocks one after another, which every configuration has room for.
fn launch(
    bench: &mut Bench,
    values: &LaunchValues,
    memory: &mut HashMap<u32, u32>,
    [a, b, c, d]: [Stalls; 4],
) -> TestCaseResult {
    let (mut commands, mut reports) =
        (Source::new(bench, "commands", a), Sink::<Report>::new(bench, "reports", b));
    let (mut requests, mut responses) =
        (Sink::new(bench, "requests", c), Source::new(bench, "responses", d));
    let command = |kind, index: u8, value: u32| Command {
        kind,
        index: index.to_bits(),
        value: value.to_bits(),
        ..Command::default()
    };
    commands.extend(
        LaunchRegister::ALL
            .iter()
            .map(|&it| command(CommandKind::Configure, it as u8, values.get(it))),
    );
    commands.extend([command(CommandKind::Start, 0, 0)]);
    for block in 0..values.grid_x {
        commands.extend([command(CommandKind::Block, 0, block)]);
        for _ in 0..PATIENCE {
            cycle(bench, &mut [&mut commands, &mut reports, &mut requests, &mut responses])?;
            responses
                .extend(requests.received.drain(..).flat_map(|request| serve(memory, request)));
            if !reports.received.is_empty() {
                break;
            }
        }
        prop_assert_eq!(
            reports.received.pop().map(|report| report.kind),
            Some(ReportKind::BlockDone)
        );
        prop_assert!(responses.waiting.is_empty(), "the block is done before its stores");
    }
    Ok(())
}

fn serve(memory: &mut HashMap<u32, u32>, request: Request) -> Vec<Response> {
    let Request { write, tag, extra_sectors, .. } = request;
    let address = |sector: usize, word: usize| {
        (4 * (SECTOR_WORDS * (request.address.index() + sector) + word)) as u32
    };
    let written = (0..SECTOR_WORDS).filter(|word| write && request.byte_mask.get_bit(4 * word));
    memory.extend(written.map(|word| (address(0, word), request.data[word].to_u32())));
    let answer = |sector: usize| {
        let data = Sector::from_fn(|word| {
            memory.get(&address(sector, word)).map_or(bits(0), |it| it.to_bits())
        });
        Response {
            write,
            tag,
            sector: sector.to_bits(),
            last: sector == extra_sectors.index(),
            data,
        }
    };
    (0..=extra_sectors.index()).map(answer).collect()
}

crate::properties! {
    "sm" {
        runs_a_kernel: "Under any stalls it runs blocks that branch, share memory and store.",
    }
}
