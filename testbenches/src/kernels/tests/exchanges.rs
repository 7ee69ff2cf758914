//! Shuffles and `match`, against lanes that are worked out from the manual's words.

use tesla_isa::Config;
use tesla_sim::driver::Device;

use super::semantics::check;
use super::{chip, model};

/// The second warp has 20 threads, so some of its sources do not exist.
const THREADS: u32 = 52;

fn shuffles(device: &mut Device) {
    let mut reads = |code: &str, source: &dyn Fn(u32) -> u32| {
        let wanted = |thread: u32| {
            Some(thread / 32 * 32 + source(thread % 32))
                .filter(|&it| it < THREADS)
                .unwrap_or(thread)
        };
        check(device, THREADS, code, wanted);
    };
    reads("shfl.idx r2, [37], r0", &|_| 5);
    reads("shfl.idx r2, [r0 - 1], r0", &|lane| (lane + 31) % 32);
    reads("shfl.idx.w4 r2, [6], r0", &|lane| lane / 4 * 4 + 2);
    reads("shfl.up.w8 r2, [3], r0", &|lane| if lane % 8 < 3 { lane } else { lane - 3 });
    reads("shfl.down.w16 r2, [5], r0", &|lane| if lane % 16 > 10 { lane } else { lane + 5 });
    reads("shfl.bfly r2, [21], r0", &|lane| lane ^ 21);
    // A butterfly reaches an earlier segment, but no later one.
    reads("shfl.bfly.w8 r2, [8], r0", &|lane| lane & !8);
    reads("shfl.down.w1 r2, [1], r0", &|lane| lane);
    let guarded = "mov r2, r0 \n and r3, r0, 3 \n isetp.ne p0, r3, 0 \n @p0 shfl.down r2, [1], r2";
    reads(guarded, &|lane| if matches!(lane % 4, 1 | 2) { lane + 1 } else { lane });
}

#[test]
fn a_shuffle_reads_the_thread_that_the_manual_names() {
    let tesla = Config::load("mini", &["shuffles=true".into()]).unwrap();
    shuffles(&mut model(&Config::mini_turing()));
    shuffles(&mut chip(&tesla));
}

#[test]
fn a_match_finds_only_threads_that_take_part() {
    let (even, code) = (0x5555_5555, "and r3, r0, 1 \n match r2, r3");
    let wanted = |thread: u32| even << (thread % 2) & if thread < 32 { !0 } else { 0xf_ffff };
    check(&mut model(&Config::mini_turing()), THREADS, code, wanted);
}
