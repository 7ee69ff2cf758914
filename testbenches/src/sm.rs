//! The SM's published timing and rules, measured with small kernels on `mini`.

use tesla_isa::host::{Counter, Fault};
use tesla_isa::{Config, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch, LaunchError, LaunchStats};
use tesla_sim::engine::EngineKind;

/// A device with a buffer of 4 KB, which kernels know as the parameter `out`.
struct Rig {
    device: Device,
    out: u32,
}

impl Rig {
    fn new() -> Self {
        Self::on(DeviceKind::Rtl(EngineKind::Fast))
    }

    fn on(kind: DeviceKind) -> Self {
        let mut device = Device::new(&Config::mini(), kind).unwrap();
        let out = device.memory_mut().allocate(4096).unwrap();
        Self { device, out }
    }

    fn run(&mut self, threads: u32, body: &str) -> Result<LaunchStats, LaunchError> {
        let source = format!(".param out\n.shared 4096\n.local 16\ns2r r0, tid.x\n{body}\nexit");
        let kernel = assemble("test.s", &source).unwrap_or_else(|error| panic!("{error}"));
        self.device.launch(&kernel, &Launch::linear(1, threads, &[self.out]))
    }

    fn count(&mut self, counter: Counter, threads: u32, body: &str) -> u64 {
        self.run(threads, body).unwrap().counts.counter(counter).unwrap()
    }

    /// The clocks that each copy of `body` adds to a loop, once the caches are warm.
    fn clocks(&mut self, threads: u32, body: &str) -> f64 {
        let mut time = |copies: usize| {
            let body = format!("{body}\n").repeat(copies);
            let kernel = format!(
                "mov r1, 0\n mov r2, 0\n mov r3, 0\n mov r10, 0
                 again: bar\n s2r r11, clock\n {body} mov r12, r1\n bar\n s2r r12, clock
                 iadd r10, r10, 1\n isetp.lt.u p0, r10, 2\n @p0 bra again
                 iadd r12, r12, -r11\n mov r11, out\n st.global [r11], r12"
            );
            self.run(threads, &kernel).unwrap();
            f64::from(self.device.memory().load_word(self.out))
        };
        (time(24) - time(8)) / 16.0
    }
}

#[test]
fn dependent_latencies_are_24_and_28() {
    let mut rig = Rig::new();
    for sp in ["fadd r1, r1, r2", "fmad r1, r3, r1, r1", "fmul r1, r1, r1", "iadd r1, r1, 1"] {
        assert_eq!(rig.clocks(32, sp), 24.0, "{sp}");
    }
    assert_eq!(rig.clocks(32, "isetp.eq.u.xor p1, r1, r2, p1"), 24.0);
    assert_eq!(rig.clocks(32, "rsqrt r1, r1"), 28.0);
    assert_eq!(rig.clocks(32, "lg2 r1, r1\n fadd r1, r1, r2"), 52.0);
}

#[test]
fn a_warp_takes_4_clocks_on_the_sps_and_16_on_the_sfus() {
    let mut rig = Rig::new();
    assert_eq!(rig.clocks(8 * 32, "fmad r1, r1, r2, r3") / 8.0, 4.0);
    assert_eq!(rig.clocks(8 * 32, "rcp r1, r1") / 8.0, 16.0);
}

#[test]
fn six_warps_hide_the_latency_of_arithmetic() {
    let mut rig = Rig::new();
    assert_eq!(rig.clocks(6 * 32, "fmad r1, r1, r2, r3"), 24.0);
    assert_eq!(rig.clocks(7 * 32, "fmad r1, r1, r2, r3"), 28.0);
}

#[test]
fn a_multiply_issues_alongside_a_multiply_add() {
    let mut rig = Rig::new();
    let pair = "fmad r1, r1, r2, r3\n fmul r4, r4, r5";
    let clocks = rig.clocks(16 * 32, pair) / 16.0;
    assert!(clocks < 4.5, "a pair takes {clocks} clocks, where the SPs alone would take 8");
    assert_eq!(rig.count(Counter::DualIssues, 32, "fmul r1, r0, r0\n fmul r1, r1, r1"), 0);
}

#[test]
fn coalescing_follows_compute_capability_1_0() {
    let cases = [
        ("in order", "shl r1, r0, 2", "32", 2),
        ("some idle", "shl r1, r0, 2\n and r2, r0, 5\n isetp.ne.u p0, r2, 0\n @p0 exit", "32", 2),
        ("one half idle", "shl r1, r0, 2\n isetp.gt.u p0, r0, 15\n @p0 exit", "32", 1),
        ("misaligned", "shl r1, r0, 2\n iadd r1, r1, 32", "32", 32),
        ("permuted", "xor r1, r0, 1\n shl r1, r1, 2", "32", 32),
        ("one word", "mov r1, 0", "32", 32),
        ("bytes", "mov r1, r0", "u8", 32),
        ("halves", "shl r1, r0, 1", "u16", 32),
        ("pairs", "shl r1, r0, 3", "64", 2),
        ("fours", "shl r1, r0, 4", "128", 4),
    ];
    let mut rig = Rig::new();
    for (name, offset, width, transactions) in cases {
        let store = width.trim_start_matches('u');
        let body = format!(
            "{offset}\n iadd r1, r1, out\n ld.global.{width} r4, [r1]\n st.global.{store} [r1], r4"
        );
        let counts = rig.run(32, &body).unwrap().counts;
        assert_eq!(counts.counter(Counter::GlobalLoadTransactions), Some(transactions), "{name}");
        assert_eq!(counts.counter(Counter::GlobalStoreTransactions), Some(transactions), "{name}");
    }
    assert_eq!(rig.count(Counter::LocalLoadTransactions, 32, "ld.local.128 r4, [rz]"), 8);
}

#[test]
fn a_word_stride_takes_its_common_factor_with_the_banks_in_passes() {
    let mut rig = Rig::new();
    for (stride, passes) in [(0, 1), (1, 1), (2, 2), (3, 1), (4, 4), (6, 2), (16, 16), (17, 1)] {
        let body = format!("imul24.u r1, r0, {}\n ld.shared r2, [r1]", 4 * stride);
        assert_eq!(
            rig.count(Counter::SharedConflictReplays, 32, &body),
            2 * (passes - 1),
            "{stride}"
        );
    }
    assert_eq!(rig.count(Counter::SharedConflictReplays, 16, "ld.shared.u8 r2, [r0]"), 3);
    for rig in [&mut rig, &mut Rig::on(DeviceKind::Model)] {
        assert_eq!(rig.count(Counter::SharedConflictReplays, 16, "st.shared [rz], r0"), 15);
    }
}

#[test]
fn a_pass_over_shared_memory_takes_two_clocks() {
    let mut rig = Rig::new();
    assert_eq!(rig.clocks(16 * 32, "ld.shared r1, [rz]") / 16.0, 4.0);
    let conflicted = "and r1, r0, 15\n shl r1, r1, 6\n ld.shared r1, [r1]";
    assert_eq!(rig.clocks(8 * 32, conflicted) / 8.0, 64.0);
}

#[test]
fn each_fault_names_its_thread_as_the_model_does() {
    let cases = [
        ("shl r1, r0, 2\n iadd r1, r1, out\n st.global [r1+3956], r0", Fault::GlobalAddress, 35),
        ("ld.global r1, [rz]", Fault::GlobalAddress, 0),
        ("shr.u r1, r0, 5\n ld.shared.u16 r1, [r1]", Fault::Misaligned, 32),
        ("shl r1, r0, 7\n st.shared [r1+256], r0", Fault::SharedAddress, 30),
        ("shr.u r1, r0, 1\n ld.local.u8 r1, [r1]", Fault::LocalAddress, 32),
        ("shl r1, r0, 12\n ld.const r1, [r1]", Fault::ConstantAddress, 32),
        ("isetp.eq.u p0, r0, 37\n @p0 trap", Fault::Trap, 37),
        ("isetp.eq.u p0, r0, 3\n @!p0 exit\n deeper: call deeper", Fault::StackOverflow, 3),
        ("isetp.lt.u p0, r0, 33\n @p0 exit\n .word 0x0", Fault::IllegalInstruction, 33),
    ];
    let mut rigs = [Rig::new(), Rig::on(DeviceKind::Model)];
    for (body, kind, thread) in cases {
        // The second warp is there only where it alone is at fault, so that no two race.
        let threads = if thread < 32 { 32 } else { 40 };
        let [chip, model] = rigs.each_mut().map(|rig| match rig.run(threads, body) {
            Err(LaunchError::Fault(report)) => (report.kind, report.thread.unwrap()),
            other => panic!("{body}: {other:?}"),
        });
        assert_eq!((chip.0, chip.1.thread), (kind, [thread, 0, 0]), "{body}");
        assert_eq!(chip, model, "{body}");
    }
}
