//! Litmus tests: two threads on two SMs race on two words, and see only what CUDA allows.
//!
//! Both words start as 0. Each test runs once in turns, which has just one outcome, and then as
//! races with random places and delays. The turns show that a test bites: without its fence, a
//! thread does read a stale word from its L1.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use tesla_isa::config::{Replacement, WritePolicy};
use tesla_isa::{Config, Kernel, WARP_SIZE, assemble};
use tesla_sim::driver::{Device, Launch};

use crate::harness::{Outcome, Runner};
use crate::random::Random;

/// What a thread left in `r8`, `r9` and `r10`.
type Seen = [u32; 3];

#[derive(Clone)]
struct Test {
    name: &'static str,
    /// The threads, with `;` between instructions. `r12` holds 1 and `r13` 2. What comes before
    /// `meet` fills the L1, and loads `r10`.
    threads: [&'static str; 2],
    /// Of what both saw, and the words `x` and `y` at the end.
    allows: fn(Seen, Seen, [u32; 2]) -> bool,
    /// What the second sees if the first runs from `meet` to its end before it.
    in_turns: Seen,
}

const SEND: &str = "meet; st.global [x], r12; membar; st.global [y], r12";
const SEND_BY_ATOMICS: &str =
    "meet; atom.global.add r8, [x], r12; membar; atom.global.exch r9, [y], r12";

/// Whoever has seen the flag `y` sees the datum `x`.
fn is_received(_: Seen, [flag, datum, _]: Seen, end: [u32; 2]) -> bool {
    flag <= datum && datum <= 1 && end == [1, 1]
}

/// Any order at all, but no value that was never stored, and no store lost.
fn is_plausible(first: Seen, second: Seen, end: [u32; 2]) -> bool {
    first.iter().chain(&second).all(|&value| value <= 1) && end == [1, 1]
}

/// `x` goes from 0 to 1 to 2, and is never seen to go back.
fn is_in_order(_: Seen, [second, third, first]: Seen, end: [u32; 2]) -> bool {
    [first, second, third, 2].is_sorted() && end == [2, 0]
}

const MESSAGE_PASSING: &[Test] = &[
    Test {
        name: "fences, and a cached datum",
        threads: [SEND, "ld.ca r10, [x]; meet; ld.cg r8, [y]; membar; ld.ca r9, [x]"],
        allows: is_received,
        in_turns: [1, 1, 0],
    },
    Test {
        name: "fences, and a cached flag that is polled",
        threads: [
            SEND,
            "ld.ca r10, [y]; ld.cs r9, [x]; meet; poll: ld.ca r8, [y]; membar; isetp.eq p0, r8, 0;
             @p0 bra poll; ld.cs r9, [x]",
        ],
        allows: is_received,
        in_turns: [1, 1, 0],
    },
    Test {
        name: "uncached loads, of which the second needs the first",
        threads: [
            SEND,
            "ld.ca r10, [x]; meet; ld.cg r8, [y]; and r1, r8, 0; iadd r4, r4, r1; ld.cg r9, [x]",
        ],
        allows: is_received,
        in_turns: [1, 1, 0],
    },
    Test {
        name: "no fence before a cached datum",
        threads: [SEND, "ld.ca r10, [x]; meet; ld.cg r8, [y]; ld.ca r9, [x]"],
        allows: is_plausible,
        in_turns: [1, 0, 0],
    },
    Test {
        name: "no fences, and a cached flag",
        threads: [
            "meet; st.global [x], r12; st.global [y], r12",
            "ld.ca r10, [y]; meet; ld.ca r8, [y]; ld.cg r9, [x]",
        ],
        allows: is_plausible,
        in_turns: [0, 1, 0],
    },
];

const STORE_BUFFERING: &[Test] = &[
    Test {
        name: "fences",
        threads: [
            "ld.ca r10, [y]; meet; st.global [x], r12; membar; ld.ca r8, [y]",
            "ld.ca r10, [x]; meet; st.global [y], r12; membar; ld.ca r8, [x]",
        ],
        allows: |first, second, end| is_plausible(first, second, end) && first[0] + second[0] > 0,
        in_turns: [1, 0, 0],
    },
    Test {
        name: "no fences",
        threads: [
            "ld.ca r10, [y]; meet; st.global [x], r12; ld.ca r8, [y]",
            "ld.ca r10, [x]; meet; st.global [y], r12; ld.ca r8, [x]",
        ],
        allows: is_plausible,
        in_turns: [0, 0, 0],
    },
];

const COHERENCE: &[Test] = &[
    Test {
        name: "uncached loads",
        threads: [
            "meet; st.global [x], r12; st.global [x], r13",
            "ld.cg r10, [x]; meet; ld.cg r8, [x]; ld.cg r9, [x]",
        ],
        allows: is_in_order,
        in_turns: [2, 2, 0],
    },
    Test {
        name: "cached loads",
        threads: [
            "meet; st.global [x], r12; st.global [x], r13",
            "ld.ca r10, [x]; meet; ld.ca r8, [x]; membar; ld.ca r9, [x]",
        ],
        allows: is_in_order,
        in_turns: [0, 2, 0],
    },
    Test {
        name: "each reads what it stored, or what came after",
        threads: [
            "ld.ca r10, [x]; meet; ld.ca r9, [x]; st.global [x], r12; ld.ca r8, [x]",
            "ld.ca r10, [x]; meet; membar; ld.ca r9, [x]; st.global [x], r13; ld.ca r8, [x]",
        ],
        allows: |[first, first_before, _], [second, second_before, _], [x, _]| match x {
            1 => first == 1 && matches!(second, 1 | 2) && second_before == 0,
            2 => second == 2 && matches!(first, 1 | 2) && first_before == 0,
            _ => false,
        },
        in_turns: [2, 1, 0],
    },
];

const ADD_AND_LOAD: &str = "ld.ca r10, [x]; meet; atom.global.add r8, [x], r12; ld.ca r9, [x]";

const ATOMICS: &[Test] = &[
    Test {
        name: "each sees its own atomic, which works on no stale word",
        threads: [ADD_AND_LOAD, ADD_AND_LOAD],
        allows: |first, second, end| {
            let is_fresh = |[old, after, before]: Seen| before <= old && old < after && after <= 2;
            is_fresh(first) && is_fresh(second) && first[0] + second[0] == 1 && end == [2, 0]
        },
        in_turns: [1, 2, 0],
    },
    Test {
        name: "an atomic flag, and a fence",
        threads: [
            SEND_BY_ATOMICS,
            "ld.ca r10, [x]; meet; atom.global.or r8, [y], rz; membar; ld.ca r9, [x]",
        ],
        allows: is_received,
        in_turns: [1, 1, 0],
    },
    Test {
        name: "an atomic is no fence",
        threads: [
            SEND_BY_ATOMICS,
            "ld.ca r10, [x]; meet; atom.global.or r8, [y], rz; ld.ca r9, [x]",
        ],
        allows: is_plausible,
        in_turns: [1, 0, 0],
    },
];

/// A warp of each block runs each trial, and has a record of 8 words: the addresses of `x` and `y`,
/// a delay and a turn, and then what it saw and its SM. `r2` points at the trial's count of
/// arrivals and ends, which must reach the turn before the thread goes on from `meet`.
const FRAME: &str = ".param records; .param counts; .param in_turns
    s2r r0, tid.x; and r1, r0, 31; isetp.ne p0, r1, 0; @p0 exit
    s2r r3, ctaid.x; iadd r2, r0, counts
    shl r0, r0, 1; imad24 r0, r3, 32, r0; iadd r0, r0, records; ld.global.128 r4, [r0]
    mov r8, 0; mov r9, 0; mov r10, 0; s2r r11, smid; mov r12, 1; mov r13, 2
    isetp.ne p0, r3, 0; @p0 bra second
    FIRST; bra end
    second: SECOND
    end: st.global.128 [r0 + 16], r8; isetp.eq p0, rz, in_turns; @p0 exit
    membar; atom.global.add rz, [r2], r12; exit";

/// The arrival waits for `r10`, so that the line is in the L1 by then.
const MEET: &str = "and r1, r10, 0; iadd r1, r1, 1; atom.global.add rz, [r2], r1
    wait#: ld.cg r1, [r2]; isetp.lt.u p0, r1, r7; @p0 bra wait#
    delay#: iadd r6, r6, -1; isetp.gt.s p0, r6, 0; @p0 bra delay#";

const RACES: usize = 8;
const LINE_BYTES: u32 = 128;
/// The words lie in these, which span two partitions. The counts and the records follow.
const LINES: u32 = 4;
const COUNTS: u32 = 1024;
const RECORDS: u32 = 2048;
const BYTES: usize = 4096;

#[derive(Clone, Copy, Debug)]
struct Trial {
    /// The offsets of `x` and `y`.
    places: [u32; 2],
    delays: [u32; 2],
    turns: [u32; 2],
}

impl Test {
    fn kernel(&self) -> Result<Kernel, TestCaseError> {
        let [first, second] = [0, 1].map(|thread| {
            self.threads[thread].replace("meet", &MEET.replace('#', &thread.to_string()))
        });
        let text = FRAME.replace("FIRST", &first).replace("SECOND", &second);
        let spelling = [(";", "\n"), ("[x]", "[r4]"), ("[y]", "[r5]"), ("ld.c", "ld.global.c")];
        let text = spelling.iter().fold(text, |text, (short, long)| text.replace(short, long));
        Ok(assemble("litmus.s", &text)?)
    }

    /// Runs the trials at once, checks each, and gives what the second thread of each saw.
    fn run(&self, device: &mut Device, trials: &[Trial]) -> Result<Vec<Seen>, TestCaseError> {
        let memory = device.memory_mut();
        let base = memory.allocate(BYTES as u64)?;
        memory.store(base, &[0; BYTES]);
        let word = |trial: usize, thread: usize, word: usize| {
            base + RECORDS + 4 * (16 * trial + 8 * thread + word) as u32
        };
        for (trial, Trial { places: [x, y], delays, turns }) in trials.iter().enumerate() {
            for (thread, (&delay, &turn)) in delays.iter().zip(turns).enumerate() {
                for (at, value) in [base + x, base + y, delay, turn].into_iter().enumerate() {
                    memory.store_word(word(trial, thread, at), value);
                }
            }
        }
        let in_turns = trials.iter().any(|trial| trial.turns == IN_TURNS);
        let parameters = [base + RECORDS, base + COUNTS, in_turns.into()];
        let launch = Launch::linear(2, (WARP_SIZE * trials.len()) as u32, &parameters);
        device.set_watchdog(500_000);
        device.launch(&self.kernel()?, &launch)?;

        let (memory, mut seen) = (device.memory_mut(), vec![]);
        for (number, trial) in trials.iter().enumerate() {
            let read = |thread, at| memory.load_word(word(number, thread, at));
            let [first, second] = [0, 1].map(|thread| [4, 5, 6].map(|at| read(thread, at)));
            let end = trial.places.map(|place| memory.load_word(base + place));
            prop_assert_ne!(read(0, 7), read(1, 7), "the threads share an SM");
            prop_assert!(
                (self.allows)(first, second, end),
                "{}: the threads see {:?} and {:?}, and leave {:?}, in {:?}",
                self.name,
                first,
                second,
                end,
                trial
            );
            seen.push(second);
        }
        memory.free(base)?;
        Ok(seen)
    }

    fn holds(&self, runner: &Runner, device: &mut Device, random: &mut Random) -> TestCaseResult {
        let x = 4 * random.below((LINES * LINE_BYTES) as usize / 4) as u32;
        let trial = Trial { places: [x, x ^ LINE_BYTES], delays: [0; 2], turns: IN_TURNS };
        prop_assert_eq!(self.run(device, &[trial])?[0], self.in_turns, "{}, in turns", self.name);
        runner.count("races", RACES);
        self.run(device, &races(random)).map(drop)
    }
}

/// The first thread goes on when both have arrived, and the second when the first has ended.
const IN_TURNS: [u32; 2] = [2, 3];

/// No two share a word, but they share sectors and lines, so each disturbs the others' caching.
fn races(random: &mut Random) -> [Trial; RACES] {
    let mut free: Vec<u32> = (0..LINES * LINE_BYTES).step_by(4).collect();
    std::array::from_fn(|_| {
        let at = random.below(free.len() - 1);
        let x = free.remove(at);
        let at = if random.one_in(3) { at } else { random.below(free.len()) };
        let longest = *random.pick(&[2, 6, 16]);
        Trial {
            places: [x, free.remove(at)],
            delays: [(); 2].map(|()| random.below(longest) as u32),
            turns: [*random.pick(&[0, 2, 2]); 2],
        }
    })
}

fn all_hold(runner: &Runner, device: &mut Device, tests: &[Test], seed: u64) -> TestCaseResult {
    let random = &mut Random::new(seed);
    tests.iter().try_for_each(|test| test.holds(runner, device, random))
}

/// Without an L1 no outcome in turns is stale.
fn has_l1(config: &Config) -> bool {
    config.l1_bytes > 0
}

fn hold_on(runner: &Runner, own: Config, tests: &[Test]) -> Outcome {
    runner.configs([own]).filter(has_l1).try_for_each(|config| {
        let device = std::cell::RefCell::new(runner.device(&config)?);
        runner.for_all(1, any::<u64>().no_shrink(), |seed| {
            all_hold(runner, &mut device.borrow_mut(), tests, seed)
        })
    })
}

fn passes_messages(runner: &Runner) -> Outcome {
    hold_on(runner, Config::mini_fermi(), MESSAGE_PASSING)
}

fn buffers_no_store_past_a_fence(runner: &Runner) -> Outcome {
    hold_on(runner, Config::mini_fermi(), STORE_BUFFERING)
}

fn keeps_a_word_coherent(runner: &Runner) -> Outcome {
    hold_on(runner, Config::mini_fermi(), COHERENCE)
}

fn orders_atomics_and_cached_loads(runner: &Runner) -> Outcome {
    hold_on(runner, Config::mini_fermi(), ATOMICS)
}

/// Its L1 is written through, and takes a whole line in a step.
fn holds_on_turing(runner: &Runner) -> Outcome {
    let tests = [MESSAGE_PASSING, STORE_BUFFERING, COHERENCE, ATOMICS];
    hold_on(runner, Config::mini_turing(), &tests.concat())
}

/// Fermi or Tesla, with an L1 of at least two sets and maybe an L2, each with any policies.
fn cached_chip() -> impl Strategy<Value = Config> {
    use WritePolicy::{Back, Evict, Through};
    let replacement = || select(&[Replacement::Fifo, Replacement::Lru, Replacement::Random][..]);
    let l1 = (select(&[1024, 16384_usize][..]), select(&[Evict, Through][..]), replacement());
    let l2 =
        (select(&[0, 1024, 8192_usize][..]), select(&[Evict, Through, Back][..]), replacement());
    (select(vec![Config::mini_fermi(), Config::mini()]), l1, l2).prop_map(|(mut chip, l1, l2)| {
        (chip.l1_bytes, chip.l1_write_policy, chip.l1_replacement) = l1;
        (chip.l2_bytes, chip.l2_write_policy, chip.l2_replacement) = l2;
        chip.l1_shared_bytes = 0;
        chip
    })
}

fn holds_with_any_caches(runner: &Runner) -> Outcome {
    let cases = (cached_chip(), any::<u64>(), prop::option::of(any::<u64>())).no_shrink();
    runner.for_all(8, cases, |(chip, seed, stalls)| {
        let mut device =
            runner.device(runner.config.as_ref().filter(|it| has_l1(it)).unwrap_or(&chip))?;
        stalls.into_iter().for_each(|seed| device.stall_memory(seed));
        let all = [MESSAGE_PASSING, STORE_BUFFERING, COHERENCE, ATOMICS];
        all.into_iter().try_for_each(|tests| all_hold(runner, &mut device, tests, seed))
    })
}

crate::properties! {
    "litmus" {
        passes_messages: "After fences a flag's datum is seen. Without them, a cached flag or datum is stale.",
        buffers_no_store_past_a_fence: "Of two SMs that store, fence and load, one sees the other's store. Without fences neither need.",
        keeps_a_word_coherent: "A word is never seen to go back, and a thread sees its own store.",
        orders_atomics_and_cached_loads: "An atomic works on no stale word, is seen by its thread's loads, and is no fence.",
        #[full] holds_on_turing: "All of these hold on Turing.",
        #[full] holds_with_any_caches: "All of these hold with any cache policies, also on Tesla, whatever the DRAM's stalls.",
    }
}
