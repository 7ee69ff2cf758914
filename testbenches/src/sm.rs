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
        Self::of(&Config::mini())
    }

    fn of(config: &Config) -> Self {
        Self::on(config, DeviceKind::Rtl(EngineKind::Fast))
    }

    fn model() -> Self {
        Self::on(&Config::mini(), DeviceKind::Model)
    }

    fn on(config: &Config, kind: DeviceKind) -> Self {
        let mut device = Device::new(config, kind).unwrap();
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

    /// The rate of a whole launch that loops over `body`, which does `flops` in each thread, as a
    /// share of eight multiply-adds a clock. It needs enough `rounds` that the cold caches and TLB
    /// at the start count for little.
    fn share_of_peak(&mut self, body: &str, flops: u32, rounds: u32) -> f64 {
        let (threads, copies) = (512, 64);
        let kernel = format!(
            "mov r5, {rounds}\n again: {} iadd r5, r5, -1\n isetp.ne.u p0, r5, 0\n @p0 bra again",
            format!("{body}\n").repeat(copies as usize)
        );
        let clocks = self.run(threads, &kernel).unwrap().counts.shader_cycles.unwrap();
        f64::from(threads * copies * rounds * flops) / (16 * clocks) as f64
    }
}

/// One of the chip's SMs, with `mini`'s memory.
fn one_sm_of(mut chip: Config) -> Config {
    let Config { partitions, dram_latency, .. } = Config::mini();
    (chip.tpcs, chip.sms_per_tpc, chip.partitions, chip.dram_latency) =
        (1, 1, partitions, dram_latency);
    chip
}

#[test]
fn dependent_latencies_are_24_28_and_48() {
    let chains = [
        ("fadd r1, r1, r2", 24.0),
        ("fmad r1, r3, r1, r1", 24.0),
        ("fmul r1, r1, r1", 24.0),
        ("iadd r1, r1, 1", 24.0),
        ("isetp.eq.u.xor p1, r1, r2, p1", 24.0),
        ("vany p1, !p1", 24.0),
        ("rsqrt r1, r1", 28.0),
        ("lg2 r1, r1\n fadd r1, r1, r2", 52.0),
        ("dadd r2, r2, r4", 48.0),
        ("dfma r2, r4, r6, r2", 48.0),
        ("d2f r1, r2\n fadd r1, r1, r1\n f2d r2, r1", 120.0),
    ];
    for config in [Config::mini(), one_sm_of(Config::gt200())] {
        let mut rig = Rig::of(&config);
        for (chain, clocks) in chains {
            assert_eq!(rig.clocks(32, chain), clocks, "{chain}");
        }
    }
}

#[test]
fn a_double_takes_32_clocks_and_the_sps_read_ports_for_8() {
    let mut rig = Rig::new();
    assert_eq!(rig.clocks(4 * 32, "dfma r2, r4, r6, r2") / 4.0, 32.0);
    let beside = |floats| format!("dadd r2, r2, r4{}", "\n fmad r1, r1, r8, r9".repeat(floats));
    assert_eq!(rig.clocks(16 * 32, &beside(12)) / 16.0, 8.0 + 12.0 * 4.0);
    assert_eq!(rig.count(Counter::Fp64Instructions, 64, "dmul r2, r2, r4\n i2d.s r2, r0"), 4);
}

/// Doubles retire early, so their last rows race the readers, and other units' writes.
#[test]
fn an_early_result_is_written_before_it_is_read() {
    let round = "dadd r2, r2, r4\n iadd r6, r3, r6\n fmul r7, r7, r8\n iadd r6, r2, r6
                 rcp r9, r6\n xor r6, r9, r6\n ld.shared r10, [rz]\n d2f r7, r2\n iadd r6, r7, r6\n";
    let body = format!(
        "i2d.u r2, r0\n movi r4, 0x9e3779b9\n movi r5, 0x3ff12345\n mov r6, r0\n mov r7, r5
         mov r8, r5\n {} shl r1, r0, 2\n iadd r1, r1, out\n st.global [r1], r6",
        round.repeat(8)
    );
    for (register_banks, mut config) in
        [(4, Config::mini()), (8, Config::mini()), (4, Config::mini_fermi())]
    {
        config.register_banks = register_banks;
        let mut rigs = [Rig::of(&config), Rig::on(&config, DeviceKind::Model)];
        for threads in [32, 96, 512] {
            let [chip, model] = rigs.each_mut().map(|rig| {
                rig.run(threads, &body).unwrap();
                let word = |thread| rig.device.memory().load_word(rig.out + 4 * thread);
                (0..threads).map(word).collect::<Vec<_>>()
            });
            assert_eq!(chip, model, "{threads} threads on {register_banks} banks");
        }
    }
}

/// Three warps loop at different paces, so that a double's last rows and an SP's come to hold a
/// function's last row up until the clock in which it is read.
#[test]
fn a_functions_last_row_is_not_overtaken_by_its_reader() {
    let loops: [(&str, &[usize]); 3] = [
        ("dadd r2, r2, r4", &[2, 2, 0, 1]),
        ("rsqrt r7, r6\n iadd r8, r7, r8\n fadd r6, r6, 1.0", &[2, 2, 0, 2, 0, 1]),
        ("fadd r7, r6, r6\n iadd r8, r6, r0", &[2, 0, 0, 2, 1]),
    ];
    let mut body = "shr.u r1, r0, 5\n i2d.u r2, r0\n i2d.u r4, r1\n i2f.u r6, r0\n mov r7, r6
                    mov r8, r6\n mov r9, 150\n"
        .to_owned();
    body.extend((0..3).map(|warp| format!("isetp.eq.u p0, r1, {warp}\n @p0 bra l{warp}\n")));
    body += "bra l2\n";
    for (warp, (work, pauses)) in loops.into_iter().enumerate() {
        body += &format!("l{warp}:\n");
        body.extend(pauses.iter().map(|&nops| format!("{work}\n{}", "nop\n".repeat(nops))));
        body += &format!("iadd r9, r9, -1\n isetp.ne.u p0, r9, 0\n @p0 bra l{warp}\n bra end\n");
    }
    body += "end: shl r1, r0, 2\n iadd r1, r1, out\n st.global [r1], r8";
    let mut config = Config::mini();
    config.register_banks = 4;
    let [chip, model] = [Rig::of(&config), Rig::model()].map(|mut rig| {
        rig.run(96, &body).unwrap();
        Vec::from_iter((0..96).map(|thread| rig.device.memory().load_word(rig.out + 4 * thread)))
    });
    assert_eq!(chip, model);
}

#[test]
fn whole_kernels_reach_the_peak_of_multiply_adds_and_pass_it_by_dual_issue() {
    let mads = "fmad r1, r1, r3, r4\n fmad r2, r2, r3, r4";
    let share = Rig::of(&one_sm_of(Config::g80())).share_of_peak(mads, 4, 24);
    assert!(share >= 0.95, "multiply-adds reach {share:.3} of the peak");
    let mixed = "fmad r1, r1, r3, r4\n fmul r2, r2, r3";
    let share = Rig::of(&one_sm_of(Config::gt200())).share_of_peak(mixed, 3, 24);
    assert!(share >= 1.2, "with multiplies they reach {share:.3} of it");
}

#[test]
fn a_warp_takes_4_clocks_on_the_sps_and_16_on_the_sfus() {
    let mut rig = Rig::new();
    assert_eq!(rig.clocks(8 * 32, "fmad r1, r1, r2, r3") / 8.0, 4.0);
    assert_eq!(rig.clocks(8 * 32, "rcp r1, r1") / 8.0, 16.0);
}

#[test]
fn fermis_two_cores_take_a_multiply_add_every_clock() {
    let mut rig = Rig::of(&Config::mini_fermi());
    let chains = [
        ("ffma r1, r1, r2, r3", 1.0, 24.0),
        ("imad r1, r1, r2, r3", 2.0, 24.0),
        ("rcp r1, r1", 8.0, 24.0),
        ("dfma r2, r4, r6, r2", 8.0, 34.0),
    ];
    for (chain, interval, latency) in chains {
        // The two runs that are compared may end in different turns of the cores, a few clocks apart.
        let clocks = rig.clocks(32 * 32, chain) / 32.0;
        assert!((clocks - interval).abs() < 0.05, "a warp's `{chain}` takes {clocks} clocks");
        assert_eq!(rig.clocks(32, chain), latency, "{chain}");
    }
}

#[test]
fn turings_four_cores_each_take_an_instruction_every_clock() {
    let mut rig = Rig::of(&one_sm_of(Config::mini_turing()));
    let chains = [
        ("ffma r1, r1, r2, r3", 0.5, 4.0),
        ("imad r1, r1, r2, r3", 0.5, 4.0),
        ("ffma r1, r1, r2, r3\n imad r1, r1, r2, r3", 0.5, 8.0),
        ("isetp.eq.u.xor p1, r1, r2, p1", 0.5, 12.0),
        ("rcp r1, r1", 2.0, 24.0),
        ("dfma r2, r4, r6, r2", 16.0, 48.0),
    ];
    for (chain, interval, latency) in chains {
        let clocks = rig.clocks(32 * 32, chain) / 32.0;
        assert!((clocks - interval).abs() < 0.05, "a warp's `{chain}` takes {clocks} clocks");
        assert_eq!(rig.clocks(32, chain), latency, "{chain}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_whole_kernel_keeps_turings_fp32_and_int32_lanes_busy_together() {
    let pair = "ffma r1, r1, r3, r4\n imad r2, r2, r3, r4";
    // The SM has eight times as many FP32 lanes, and as many INT32 lanes.
    let share = Rig::of(&one_sm_of(Config::mini_turing())).share_of_peak(pair, 2, 96) / 8.0;
    assert!(share >= 0.9, "each kind reaches {share:.3} of its peak");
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
fn coalescing_follows_compute_capabilities_1_0_and_1_2() {
    let idle = "shl r1, r0, 2\n and r2, r0, 5\n isetp.ne.u p0, r2, 0\n @p0 exit";
    let cases = [
        ("in kind", "shl r1, r0, 2", "32", [2, 2]),
        ("some idle", idle, "32", [2, 2]),
        ("one half idle", "shl r1, r0, 2\n isetp.gt.u p0, r0, 15\n @p0 exit", "32", [1, 1]),
        ("misaligned", "shl r1, r0, 2\n iadd r1, r1, 32", "32", [32, 3]),
        ("permuted", "xor r1, r0, 1\n shl r1, r1, 2", "32", [32, 2]),
        ("one word", "mov r1, 0", "32", [32, 2]),
        ("bytes", "mov r1, r0", "u8", [32, 2]),
        ("bytes a word apart", "shl r1, r0, 2", "u8", [32, 4]),
        ("halves", "shl r1, r0, 1", "u16", [32, 2]),
        ("pairs", "shl r1, r0, 3", "64", [2, 2]),
        ("fours", "shl r1, r0, 4", "128", [4, 4]),
    ];
    for (rule, minor) in [0, 2].into_iter().enumerate() {
        let config = Config::mini().with_capability(10 + minor);
        for mut rig in [Rig::of(&config), Rig::on(&config, DeviceKind::Model)] {
            for (name, offset, width, transactions) in cases {
                let store = width.trim_start_matches('u');
                let body = format!(
                    "{offset}\n iadd r1, r1, out\n ld.global.{width} r4, [r1]
                     st.global.{store} [r1], r4"
                );
                let counts = rig.run(32, &body).unwrap().counts;
                let counted = [Counter::GlobalLoadTransactions, Counter::GlobalStoreTransactions]
                    .map(|counter| counts.counter(counter).unwrap());
                assert_eq!(counted, [transactions[rule]; 2], "{name}, by 1.{minor}");
            }
            assert_eq!(rig.count(Counter::LocalLoadTransactions, 32, "ld.local.128 r4, [rz]"), 8);
        }
    }
}

#[test]
fn a_dependent_load_takes_38_clocks_from_shared_memory_and_22_from_the_constant_cache() {
    let mut rig = Rig::of(&one_sm_of(Config::gt200()));
    rig.run(1, "st.shared [rz], rz").unwrap();
    let chains = ["ld.shared r1, [r1]", "ld.const r1, [r1 + 64]"];
    assert_eq!(chains.map(|chain| rig.clocks(32, chain)), [38.0, 22.0]);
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
    for rig in [&mut rig, &mut Rig::model()] {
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
    let mut rigs = [Rig::new(), Rig::model()];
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
