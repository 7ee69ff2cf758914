//! The device, as a host program meets it: on the hardware and on the model.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tesla_isa::host::{Counter, Fault, Wait};
use tesla_isa::{Config, Kernel, assemble};
use tesla_sim::driver::{Device, DeviceError, DeviceKind, Launch, LaunchError};

/// Each thread stores its index in the grid.
const COUNT: &str = "
.kernel count
.param out
    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    shl r1, r0, 2
    iadd r1, r1, out
    st.global [r1], r0
    exit";

/// Thread (2,3,1) of block (1,2) stores to `target`.
const STRAY: &str = "
.kernel stray
.param target
    s2r r0, tid.x
    s2r r1, tid.y
    imad24 r0, r0, 16, r1
    s2r r1, tid.z
    imad24 r0, r0, 16, r1
    s2r r1, ctaid.x
    imad24 r0, r0, 16, r1
    s2r r1, ctaid.y
    imad24 r0, r0, 16, r1
    isetp.eq p0, r0, 0x23112
    mov r1, target
    @p0 st.global [r1], r0
    exit";

/// The first warp waits at a barrier for the second, which waits for a flag that is never set.
const STUCK: &str = "
.kernel stuck
.param flag
    s2r r0, tid.x
    mov r1, flag
    isetp.lt p0, r0, 32
    @p0 bra meet
spin:
    ld.global r2, [r1]
    isetp.eq p0, r2, 0
    @p0 bra spin
meet:
    bar
    exit";

fn kernel(source: &str) -> Kernel {
    assemble("test.s", source).unwrap()
}

fn devices() -> [Device; 2] {
    [DeviceKind::default(), DeviceKind::Model]
        .map(|kind| Device::new(&Config::mini(), kind).unwrap())
}

/// Runs a good launch, checks it, and gives its cycles.
fn count(device: &mut Device, blocks: u32) -> Option<u64> {
    let mut bytes = vec![0xff; 4 * 50 * blocks as usize];
    let out = device.memory_mut().allocate(bytes.len() as u64).unwrap();
    device.memory_mut().write(out, &bytes).unwrap();
    let stats = device.launch(&kernel(COUNT), &Launch::linear(blocks, 50, &[out])).unwrap();
    device.memory().read(out, &mut bytes).unwrap();
    device.memory_mut().free(out).unwrap();
    assert_eq!(bytes, (0..50 * blocks).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(stats.counts.counter(Counter::WarpInstructions), Some(16 * u64::from(blocks)));
    stats.counts.shader_cycles
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn all_68_sms_of_tu102_run_two_blocks() {
    count(&mut Device::new(&Config::tu102(), DeviceKind::default()).unwrap(), 136);
}

#[test]
fn a_fault_names_its_thread_and_leaves_the_device_working() {
    for mut device in devices() {
        let buffer = device.memory_mut().allocate(256).unwrap();
        let wild = [0, buffer - 4, buffer + 256, device.memory().end() - 512, u32::MAX - 3];
        let cases = wild.map(|address| (address, Fault::GlobalAddress));
        for (address, kind) in cases.into_iter().chain([(buffer + 2, Fault::Misaligned)]) {
            let launch =
                Launch { grid: [3, 4, 1], block: [5, 4, 3], ..Launch::linear(1, 1, &[address]) };
            let error = device.launch(&kernel(STRAY), &launch).unwrap_err();
            let text = error.to_string();
            let LaunchError::Fault(report) = error else { panic!("{text}") };
            let thread = report.thread.unwrap();
            assert_eq!((report.kind, thread.address), (kind, Some(address)));
            assert_eq!((thread.block, thread.thread), ([1, 2, 0], [2, 3, 1]));
            assert!(text.contains("pc 11 `@p0 st.global [r1], r0` (test.s:15)"), "{text}");
            count(&mut device, 3);
        }
    }
}

#[test]
fn the_watchdog_lists_the_live_warps() {
    for mut device in devices() {
        let flag = device.memory_mut().allocate(4).unwrap();
        device.set_watchdog(3000);
        let error = device.launch(&kernel(STUCK), &Launch::linear(3, 40, &[flag])).unwrap_err();
        let LaunchError::Watchdog(hang) = error else { panic!("{error}") };
        assert!((3000..5000).contains(&hang.shader_cycles));
        let warps = hang.warps.iter().map(|it| (it.sm, it.block[0], it.warp, it.mask));
        let blocks = [(0, 0), (0, 2), (1, 1)].into_iter();
        assert!(warps.eq(blocks.flat_map(|(sm, x)| [(sm, x, 0, u32::MAX), (sm, x, 1, 0xff)])));
        for warp in hang.warps {
            assert_eq!(warp.wait == Wait::Barrier, warp.warp == 0, "{warp}");
            assert_eq!((4..7).contains(&warp.location.pc), warp.warp == 1, "{warp}");
        }
        count(&mut device, 3);
    }
}

#[test]
fn a_stopped_launch_holds_still_while_its_warps_are_read() {
    let [mut device, _] = devices();
    let out = device.memory_mut().allocate(1 << 20).unwrap();
    device.set_watchdog(800);
    let error = device.launch(&kernel(COUNT), &Launch::linear(16, 256, &[out])).unwrap_err();
    let LaunchError::Watchdog(hang) = error else { panic!("{error}") };
    assert!((800..850).contains(&hang.shader_cycles) && hang.warps.len() > 24, "{hang}");
    assert!(hang.warps.iter().all(|warp| warp.block[0] < 12), "{hang}");
}

#[test]
fn the_interrupt_flag_ends_a_launch() {
    for mut device in devices() {
        let (flag, interrupt) =
            (device.memory_mut().allocate(4).unwrap(), Arc::new(AtomicBool::new(false)));
        device.set_interrupt(interrupt.clone());
        device.set_progress(move |_| interrupt.store(true, Ordering::Relaxed));
        let error = device.launch(&kernel(STUCK), &Launch::linear(1, 64, &[flag])).unwrap_err();
        assert!(
            matches!(&error, LaunchError::Interrupted(hang) if hang.warps.len() == 2),
            "{error}"
        );
    }
}

/// Blocks are built on the stack, of which a new thread has 2 MB.
#[test]
fn building_the_largest_sm_leaves_room_on_a_threads_stack() {
    let build = || tesla_hw::catalog::gpu(&Config::mini_turing()).member(0).is_some();
    assert!(std::thread::Builder::new().stack_size(3 << 19).spawn(build).unwrap().join().unwrap());
}

#[test]
fn a_launch_that_cannot_run_says_why() {
    let [_, mut device] = devices();
    let (plain, one) = (kernel(COUNT), Launch::linear(1, 1, &[0]));
    let mut refusal =
        |kernel: &Kernel, launch| device.launch(kernel, &launch).unwrap_err().to_string();
    for (launch, cause) in [
        (Launch::linear(0, 1, &[0]), "the grid's x is 0, and must be 1 to 65535"),
        (
            Launch { grid: [1, 1, 2], ..one.clone() },
            "the grid's z is 2, and must be 1; use `--gpu gf100`",
        ),
        (Launch { block: [1, 1, 65], ..one.clone() }, "the block's z is 65, and must be 1 to 64"),
        (Launch { block: [512, 512, 64], ..one.clone() }, "16777216 threads, and the limit is 512"),
        (Launch::linear(1, 1, &[]), "it takes 4 bytes of parameters, and got 0"),
        (Launch::linear(1, 1, &[0; 1025]), "4100 bytes of parameters, and the limit is 4096"),
        (Launch { dynamic_shared_bytes: 65536, ..one.clone() }, "has 16384; use `--gpu tu102`"),
        (
            Launch { dynamic_shared_bytes: u32::MAX, ..one.clone() },
            "shared memory, and an SM has 16384",
        ),
    ] {
        let message = refusal(&plain, launch);
        assert!(
            message.starts_with("cannot launch `count`") && message.ends_with(cause),
            "{message}"
        );
    }
    let greedy = Kernel { registers: 17, ..plain.clone() };
    assert!(refusal(&greedy, Launch::linear(1, 512, &[0])).contains("needs 8704 registers"));

    let nearly_all = device.memory().free_bytes() - 4096;
    device.memory_mut().allocate(nearly_all).unwrap();
    let error = device.launch(&Kernel { local_bytes: 64, ..plain }, &one).unwrap_err();
    assert!(matches!(error, LaunchError::Memory { .. }), "{error}");
    assert!(device.stats().launches.is_empty());
}

#[test]
fn watching_a_run_does_not_change_its_timing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.vcd");
    let ([mut plain, mut model], [mut watched, _]) = (devices(), devices());
    assert!(matches!(model.start_trace(&path, &Default::default()), Err(DeviceError::NoSignals)));
    let seen = Rc::new(RefCell::new(vec![]));
    let notes = seen.clone();
    watched.set_progress(move |progress| notes.borrow_mut().push(progress.blocks_done));
    watched.start_trace(&path, &Default::default()).unwrap();
    for blocks in [2, 40] {
        seen.borrow_mut().clear();
        assert_eq!(count(&mut watched, blocks), count(&mut plain, blocks));
        assert!(seen.borrow().is_sorted() && seen.borrow().last() == Some(&blocks.into()));
    }
    watched.finish_trace().unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("$scope module activity"));
}

#[test]
fn any_clocks_and_memory_stalls_give_the_same_results() {
    for (seed, clocks) in [(100, 1500, 900), (1500, 100, 900), (600, 600, 600), (900, 1400, 70)]
        .into_iter()
        .enumerate()
    {
        let mut config = Config::mini();
        (config.core_mhz, config.shader_mhz, config.mem_mhz) = clocks;
        (config.tpcs, config.sms_per_tpc, config.partitions) = (2, 1, 3);
        let mut device = Device::new(&config, DeviceKind::default()).unwrap();
        device.stall_memory(seed as u64);
        device.set_watchdog(50);
        let out = device.memory_mut().allocate(4096).unwrap();
        assert!(device.launch(&kernel(COUNT), &Launch::linear(20, 50, &[out])).is_err());
        device.set_watchdog(Device::DEFAULT_WATCHDOG);
        count(&mut device, 20);
    }
}

#[test]
fn stats_hold_each_launch_and_the_totals() {
    for mut device in devices() {
        let cycles = [count(&mut device, 1), count(&mut device, 4)];
        let json: serde_json::Value = serde_json::from_str(&device.stats().to_json()).unwrap();
        assert_eq!((&json["version"], &json["config"]["tpcs"]), (&1.into(), &1.into()));
        assert_eq!(json["engine"], device.kind().name());
        assert_eq!(json["warp_instructions"], 80);
        assert_eq!(json["launches"][1]["warp_instructions"], 64);
        assert_eq!(json["launches"][1]["blocks_per_sm"], 8);
        assert_eq!(json["shader_cycles"].as_u64(), cycles.into_iter().sum());
        assert_eq!(cycles[0].is_none(), device.kind() == DeviceKind::Model);
    }
}
