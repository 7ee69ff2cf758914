//! The engines agree on the whole chip: in memory, in cycles and counters, and in their traces.

use std::fs;

use tesla_hw::catalog;
use tesla_isa::Config;
use tesla_sim::driver::{Counts, Device, DeviceKind, Workload};
use tesla_sim::engine::{BackEnd, Engine, EngineKind};

/// The output and the counts of each.
fn run_all(device: &mut Device, workloads: &[Workload]) -> (Vec<Vec<u32>>, Vec<Counts>) {
    let untimed = |(memory, mut counts): (_, Counts)| {
        counts.sim_seconds = 0.0;
        (memory, counts)
    };
    workloads.iter().map(|workload| workload.run(device).unwrap()).map(untimed).unzip()
}

/// Also checks memory against the model, so that the engines cannot agree on doing nothing.
fn agree(config: &Config, kinds: &[EngineKind], workloads: &[Workload], traced: bool) {
    let (expected, _) = run_all(&mut Device::new(config, DeviceKind::Model).unwrap(), workloads);
    let folder = tempfile::tempdir().unwrap();
    let mut first = None;
    for &kind in kinds {
        let (mut device, path) =
            (Device::new(config, kind.into()).unwrap(), folder.path().join(kind.name()));
        if traced {
            device.start_trace(&path, &Default::default()).unwrap();
        }
        let (memory, counts) = run_all(&mut device, workloads);
        device.finish_trace().unwrap();
        let trace = traced.then(|| fs::read(&path).unwrap());
        let (first_counts, first_trace) = first.get_or_insert((counts.clone(), trace.clone()));
        assert!(memory == expected, "{kind} leaves other memory than the model");
        assert_eq!(&counts, first_counts, "{kind} counts otherwise than {}", kinds[0]);
        assert!(trace == *first_trace, "{kind} writes another trace than {}", kinds[0]);
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn all_engines_agree_on_mini() {
    agree(&Config::mini(), &EngineKind::ALL, &[Workload::BoxMuller(150)], true);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn fast_and_verilator_agree_on_longer_kernels_on_mini() {
    let workloads = [
        Workload::MatrixMultiply { tiles: 7, depth: 20 },
        Workload::VectorAdd(2000),
        Workload::Collatz(150),
    ];
    agree(&Config::mini(), &[EngineKind::Fast, EngineKind::Verilator], &workloads, true);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn threads_change_nothing_on_mini() {
    let (config, workloads) = (Config::mini(), [Workload::Sort { blocks: 2, keys: 3 }]);
    let on = |engine: Result<Engine, _>| {
        run_all(&mut Device::on_engine(&config, engine.unwrap()).unwrap(), &workloads)
    };
    let top = || catalog::gpu(&config);
    let alone = on(Engine::new(EngineKind::Fast, top()));
    assert!(on(Engine::restless(top())) == alone);
    assert!(on(Engine::with_threads(EngineKind::Fast, top(), 2)) == alone);
}

/// Eighteen SMs make one full group, and one with fourteen lanes to spare.
#[test]
fn groups_of_sms_agree_with_the_model_on_one_thread_and_on_two() {
    let mut config = Config::g80();
    (config.tpcs, config.sms_per_tpc) = (6, 3);
    let workloads = [Workload::NBody { blocks: 20, sources: 3 }];
    let on = |kind, threads| {
        run_all(&mut Device::with_threads(&config, kind, threads).unwrap(), &workloads)
    };
    let alone = on(DeviceKind::default(), 1);
    assert!(alone.0 == on(DeviceKind::Model, 1).0);
    assert!(alone == on(DeviceKind::default(), 2));
}

/// The outputs, the cycles and the counters. `gt200` has two tiles of SMs, which AVX-512 runs as one.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn every_back_end_agrees_on_whole_chips() {
    let workloads = [Workload::MatrixMultiply { tiles: 3, depth: 8 }, Workload::BoxMuller(2500)];
    for config in [Config::g80(), Config::gt200(), Config::gf100(), Config::mini_turing()] {
        let on = |back_end| {
            let engine = Engine::with_back_end(catalog::gpu(&config), back_end).unwrap();
            run_all(&mut Device::on_engine(&config, engine).unwrap(), &workloads)
        };
        let expected = on(BackEnd::Interpreter);
        for back_end in BackEnd::available().filter(|&it| it != BackEnd::Interpreter) {
            assert!(on(back_end) == expected, "{back_end} differs on {} SMs", config.sms());
        }
    }
}

fn fast_and_verilator_agree_on(config: &Config) {
    let sms = config.sms() as u32;
    let workloads = [
        Workload::MatrixMultiply { tiles: sms + 2, depth: 20 },
        Workload::VectorAdd(900 * sms),
        Workload::Sort { blocks: sms + 3, keys: 5 },
        Workload::BoxMuller(300 * sms),
    ];
    agree(config, &[EngineKind::Fast, EngineKind::Verilator], &workloads, false);
}

#[test]
#[ignore = "Verilator takes many minutes to build sixteen SMs"]
fn fast_and_verilator_agree_on_g80() {
    fast_and_verilator_agree_on(&Config::g80());
}

#[test]
#[ignore = "Verilator takes many minutes to build thirty SMs"]
fn fast_and_verilator_agree_on_gt200() {
    fast_and_verilator_agree_on(&Config::gt200());
}
