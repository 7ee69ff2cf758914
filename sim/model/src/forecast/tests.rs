//! Several threads against one, on kernels whose blocks meet in every way.

use std::fmt::Write;

use fastrand::Rng;
use tesla_isa::host::{Counter, LaunchValues};
use tesla_isa::{CONSTANT_BANK_BYTES, Config, WARP_SIZE};

use crate::memory::Memory;
use crate::{Model, Threads};

/// The bytes that all blocks may use. Each thread's own word follows them.
const COMMON: u32 = 1024;
const LOCAL_SHIFT: u32 = 9;

/// r0 is the thread's number in its block, r1 the block's, r2 the address of the thread's own word,
/// r3 that of the common bytes, and r4 the value that it works on. r5 and r6 are free.
const START: &str = "
    .param common
    .shared 1024
    .local 16
    s2r r0, tid.x
    s2r r1, ctaid.x
    s2r r2, ntid.x
    imad24 r4, r1, r2, r0
    mov r3, common
    imad24 r2, r4, 4, r3
    iadd r2, r2, 1024
";
const END: &str = "st.global [r2], r4\nexit\n";

/// All that can be seen of a run, but for memory.
#[derive(Debug, PartialEq)]
struct Seen {
    /// The blocks that were done and the time, after each slice.
    progress: Vec<(u64, u64)>,
    fault: Option<String>,
    is_stuck: bool,
    live: Vec<String>,
    counters: Vec<Option<u64>>,
}

/// A kernel's body, its blocks, and the threads of each.
type Launch<'a> = (&'a str, u32, u32);

/// Runs launches together for at most so many slices. Also gives how many forecasts held and failed.
fn run(
    config: &Config,
    launches: &[Launch],
    slices: usize,
    threads: usize,
) -> (Seen, Memory, [u64; 2]) {
    let mut memory = Memory::new(config);
    let common = memory.allocate(1 << 20).unwrap();
    let local_base = memory.end() - (1 << 20);
    let bounds = memory.begin_launch(local_base);
    memory.store_word(Memory::CONSTANT_BASE, common);
    let mut load = |(index, &(body, blocks, threads)): (u32, &Launch)| {
        let kernel = tesla_isa::assemble("k.s", &format!("{START}{body}\n{END}")).unwrap();
        assert!(kernel.literals.is_empty(), "the launches share their constants");
        let code_base = local_base - (index + 1) * CONSTANT_BANK_BYTES;
        memory
            .store(code_base, &Vec::from_iter(kernel.code.iter().flat_map(|it| it.to_le_bytes())));
        let values = LaunchValues {
            code_base,
            code_length: kernel.code.len() as u32,
            constant_base: Memory::CONSTANT_BASE,
            local_base,
            local_bytes: kernel.local_bytes,
            local_shift: LOCAL_SHIFT,
            memory_base: bounds.start,
            memory_limit: bounds.end,
            grid_x: blocks,
            grid_y: 1,
            grid_z: 1,
            block_x: threads,
            block_y: 1,
            block_z: 1,
            registers: kernel.registers,
            shared_bytes: kernel.shared_bytes,
            ..LaunchValues::default()
        };
        let fit = config.warps / (threads as usize).div_ceil(WARP_SIZE);
        (values, fit.min(config.blocks).min(3) as u32)
    };
    let loaded = Vec::from_iter((0..).zip(launches).map(&mut load));
    let (mut model, threads) = (Model::new(config, loaded, &memory), Threads::new(threads));
    let (mut progress, mut fault) = (vec![], None);
    let blocks = launches.iter().map(|it| u64::from(it.1)).sum();
    let describe = |it: &crate::WarpState| {
        let crate::Place { sm, slot, block, rank } = it.place;
        format!("{:?}", (sm, slot, block, rank, it.pc, it.active, it.at_barrier))
    };
    while progress.len() < slices && model.blocks_done() < blocks && !model.is_stuck() {
        if let Err((stop, warp)) = model.advance(&mut memory, &threads) {
            fault =
                Some(format!("{:?} {}", (stop.fault, stop.lane, stop.address), describe(&warp)));
            break;
        }
        progress.push((model.blocks_done(), model.shader_cycles()));
    }
    let of_launch = |it| Counter::ALL.iter().map(move |&counter| (it, counter));
    let live = if fault.is_some() { vec![] } else { model.live_warps(&mut memory) };
    let counters = (0..launches.len()).flat_map(of_launch).map(|(it, of)| model.counter(it, of));
    let seen = Seen {
        progress,
        fault,
        is_stuck: model.is_stuck(),
        live: live.iter().map(describe).collect(),
        counters: counters.collect(),
    };
    (seen, memory, [model.planner.hits, model.planner.misses])
}

/// What one thread and three both see, with how the forecasts did.
#[track_caller]
fn compare(config: &Config, launches: &[Launch], slices: usize) -> (Seen, Memory, [u64; 2]) {
    let (wanted, memory, unused) = run(config, launches, slices, 1);
    let found = run(config, launches, slices, 3);
    assert_eq!((&found.0, unused), (&wanted, [0; 2]), "{launches:#?}");
    assert_eq!(found.1.first_difference(&memory), None, "{launches:#?}");
    found
}

fn chip(mut preset: Config) -> Config {
    (preset.tpcs, preset.memory_mb) = (3, 16);
    preset
}

/// A loop that takes longer in some blocks than in others.
fn work(label: &str, rounds: u32) -> String {
    format!(
        "and r5, r1, 3\niadd r5, r5, {rounds}\n{label}:\nimad24 r4, r4, 3, r5\niadd r5, r5, -1\n\
         isetp.ne p0, r5, 0\n@p0 bra {label}\n"
    )
}

#[test]
fn blocks_that_only_add_to_a_common_sum_need_no_second_run() {
    let body = work("more", 20)
        + "st.local [0], r4\nld.local r5, [0]\ni2f.u r5, r5\natom.global.fadd rz, [r3], r5";
    let (seen, _, [hits, misses]) = compare(&chip(Config::mini_fermi()), &[(&body, 400, 48)], 999);
    assert!(seen.live.is_empty() && hits > 300 && misses == 0, "{hits} {misses}");
}

#[test]
fn tickets_locks_and_a_barrier_of_the_grid_keep_their_order() {
    let config = chip(Config::mini_fermi());
    let ticket = work("more", 40) + "mov r5, 1\natom.global.add r4, [r3], r5";
    let (_, memory, [_, misses]) = compare(&config, &[(&ticket, 300, 32)], 999);
    assert!(misses > 0 && memory.load_word(Memory::HEAP_BASE) == 300 * 32);

    let lock = work("more", 60)
        + "mov r5, 1\nspin:\natom.global.exch r6, [r3], r5\nisetp.ne p0, r6, 0\n@p0 bra spin\n\
           ld.global r4, [r3 + 4]\n"
        + &work("inside", 20).replace("imad24 r4, r4, 3, r5", "nop")
        + "iadd r4, r4, 1\nst.global [r3 + 4], r4\nst.global [r3], rz";
    let (_, memory, [_, misses]) = compare(&config, &[(&lock, 60, 1)], 9999);
    assert!(misses > 0 && memory.load_word(Memory::HEAP_BASE + 4) == 60);

    let meeting = work("more", 300)
        + "mov r5, 1\natom.global.add rz, [r3], r5\nspin:\niadd r4, r4, 1\nld.global r6, [r3]\n\
           isetp.lt.u p0, r6, 192\n@p0 bra spin";
    let (seen, _, [_, misses]) = compare(&config, &[(&meeting, 6, 32)], 999);
    assert!(misses > 0 && seen.live.is_empty());
    let (seen, ..) = compare(&config, &[(&meeting, 5, 32)], 50);
    assert_eq!(seen.live.len(), 5);
}

/// A few instructions. Those that let blocks meet come only with `mixing`, out of 100.
fn piece(random: &mut Rng, label: &str, mixing: u32) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let (width, index) = (pick(&["", "", ".8", ".16"]), pick(&["r0", "r1", "r4"]));
    let place = format!("and r5, {index}, 63\nimad24 r5, r5, {}, r3\n", pick(&["4", "4", "8"]));
    let (operation, result) = (pick(&["add", "exch", "fadd", "umax", "inc"]), pick(&["rz", "r4"]));
    let special = pick(&["clock", "smid", "warpid"]);
    let fate = pick(&["trap", "ld.global r4, [rz]", "exit", "exit"]);
    let block = random.u32(..200);
    let only = |text: String| format!("isetp.eq p0, r1, {block}\n@p0 {text}\n");
    if random.u32(..100) < mixing {
        return match random.u32(..8) {
            0 | 1 => format!("{place}ld.global{width} r5, [r5 + 8]\niadd r4, r4, r5\n"),
            2 => format!("{place}st.global{width} [r5], r4\n"),
            3 => format!("{place}atom.global.{operation} {result}, [r5], r4\n"),
            4 => "ld.global r5, [r2 - 200]\nxor r4, r4, r5\n".into(),
            5 => format!(
                "and r5, r4, 1016\niadd r5, r5, r3\natom.global.add.64 {result}, [r5], r4\n"
            ),
            6 => "ld.local r5, [12]\niadd r4, r4, r5\nst.local [12], r4\n".into(),
            _ => format!("s2r r5, {special}\niadd r4, r4, r5\n"),
        };
    }
    match random.u32(..9) {
        0..3 => work(label, random.u32(1..40)),
        3 => format!("st.global{width} [r2], r4\nld.global r5, [r2]\niadd r4, r4, r5\n"),
        4 => format!("st.local [4], r0\nst.local{width} [4], r4\nld.local r4, [4]\n"),
        5 => "shl r5, r0, 2\nst.shared [r5], r4\nbar\nxor r5, r5, 132\nld.shared r4, [r5]\n".into(),
        6 => only(format!("st.global [r3 + {}], r4", 4 * random.u32(..COMMON / 4))),
        7 => only(format!("s2r r4, {special}")),
        _ => only(fate.into()),
    }
}

fn compare_random_kernels(seeds: std::ops::Range<u64>) {
    let (mut hits, mut misses, mut faults, mut hangs) = (0, 0, 0, 0);
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        let preset = [Config::mini_fermi, Config::mini_turing][random.usize(..2)];
        let mixing = [0, 5, 20, 50][random.usize(..4)];
        let bodies = Vec::from_iter((0..random.usize(1..3)).map(|_| {
            (0..random.u32(4..14)).fold(String::new(), |mut body, at| {
                write!(body, "{}", piece(random, &format!("loop{at}"), mixing)).unwrap();
                body
            })
        }));
        let shape = |it| (it, random.u32(2..300), random.u32(1..=96));
        let launches = Vec::from_iter(bodies.iter().map(String::as_str).map(shape));
        let (seen, _, forecasts) = compare(&chip(preset()), &launches, random.usize(2..80));
        (hits, misses) = (hits + forecasts[0], misses + forecasts[1]);
        faults += u32::from(seen.fault.is_some() && forecasts[0] > 0);
        hangs += u32::from(!seen.live.is_empty() && forecasts[0] > 0);
    }
    assert!(
        hits > 1000 && misses > 1000 && faults > 3 && hangs > 3,
        "{hits} {misses} {faults} {hangs}"
    );
}

#[test]
fn random_racy_kernels_give_the_results_of_one_thread() {
    compare_random_kernels(0..120);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn many_random_racy_kernels_give_the_results_of_one_thread() {
    compare_random_kernels(120..3000);
}
