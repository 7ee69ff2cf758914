//! The engines agree on the whole chip: in memory, in cycles and counters, and in their traces.

use std::fs;

use tesla_isa::Config;
use tesla_sim::driver::{Counts, Device, DeviceKind};
use tesla_sim::engine::EngineKind;

use super::workload::Workload;

/// Also checks memory against the model, so that the engines cannot agree on doing nothing.
fn agree(config: &Config, kinds: &[EngineKind], workloads: &[Workload], traced: bool) {
    let run_all = |device: &mut Device| -> (Vec<_>, Vec<_>) {
        let runs = workloads.iter().map(|workload| workload.run(device));
        let untimed = |(memory, mut counts): (_, Counts)| {
            counts.sim_seconds = 0.0;
            (memory, counts)
        };
        runs.map(untimed).unzip()
    };
    let (expected, _) = run_all(&mut Device::new(config, DeviceKind::Model).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let mut first = None;
    for &kind in kinds {
        let (mut device, path) =
            (Device::new(config, kind.into()).unwrap(), folder.path().join(kind.name()));
        if traced {
            device.start_trace(&path, &Default::default()).unwrap();
        }
        let (memory, counts) = run_all(&mut device);
        device.finish_trace().unwrap();
        let trace = traced.then(|| fs::read(&path).unwrap());
        let (first_counts, first_trace) = first.get_or_insert((counts.clone(), trace.clone()));
        assert!(memory == expected, "{kind} leaves other memory than the model");
        assert_eq!(&counts, first_counts, "{kind} counts otherwise than {}", kinds[0]);
        assert!(trace == *first_trace, "{kind} writes another trace than {}", kinds[0]);
    }
}

#[test]
fn all_engines_agree_on_mini() {
    agree(&Config::mini(), &EngineKind::ALL, &[Workload::BoxMuller(150)], true);
}

#[test]
fn fast_and_verilator_agree_on_longer_kernels_on_mini() {
    let workloads = [
        Workload::MatrixMultiply { tiles: 7, depth: 20 },
        Workload::VectorAdd(2000),
        Workload::Collatz(150),
    ];
    agree(&Config::mini(), &[EngineKind::Fast, EngineKind::Verilator], &workloads, true);
}

#[test]
#[ignore = "Verilator takes many minutes to build sixteen SMs"]
fn fast_and_verilator_agree_on_g80() {
    let workloads = [
        Workload::MatrixMultiply { tiles: 50, depth: 20 },
        Workload::VectorAdd(15_000),
        Workload::Collatz(2100),
        Workload::BoxMuller(5000),
    ];
    agree(&Config::g80(), &[EngineKind::Fast, EngineKind::Verilator], &workloads, false);
}
