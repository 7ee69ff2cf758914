//! Runs a launch on the instruction-level model.

use std::time::Instant;

use tesla_isa::host::{Counter, LaunchValues, Wait};
use tesla_isa::{Config, Kernel, WARP_SIZE};
use tesla_model::{Model, Stop, WarpState};

use super::launch::thread_coordinates;
use super::{
    Counts, FaultReport, Hang, LaunchError, LiveWarp, Location, Memory, Progress, ThreadFault,
    Watch,
};

/// Runs a launch that is loaded in `memory`, and gives what was counted however it ends.
pub(super) fn run(
    config: &Config,
    kernel: &Kernel,
    values: LaunchValues,
    blocks_per_sm: u32,
    memory: &mut Memory,
    watch: &mut Watch,
) -> (Counts, Result<(), LaunchError>) {
    let began = Instant::now();
    let mut model = Model::new(config, values, blocks_per_sm, memory);
    let blocks = u64::from(values.grid_x) * u64::from(values.grid_y);
    let outcome = loop {
        if let Err((stop, warp)) = model.advance(memory) {
            break Err(LaunchError::Fault(fault(kernel, &values, stop, &warp).into()));
        }
        let (blocks_done, shader_cycles) = (model.blocks_done(), model.shader_cycles());
        if let Some(report) = &mut watch.progress {
            report(Progress { kernel: &kernel.name, blocks_done, blocks, shader_cycles });
        }
        if blocks_done == blocks {
            break Ok(());
        } else if watch.is_interrupted() {
            break Err(LaunchError::Interrupted(hang(kernel, &model).into()));
        } else if watch.has_expired(shader_cycles) {
            break Err(LaunchError::Watchdog(hang(kernel, &model).into()));
        }
    };
    let counts = Counts {
        shader_cycles: None,
        sim_seconds: began.elapsed().as_secs_f64(),
        counters: std::array::from_fn(|index| model.counter(Counter::ALL[index])),
        ..Counts::default()
    };
    (counts, outcome)
}

pub(super) fn fault(
    kernel: &Kernel,
    values: &LaunchValues,
    stop: Stop,
    warp: &WarpState,
) -> FaultReport {
    let index = warp.place.rank * WARP_SIZE as u32 + stop.lane;
    let thread = ThreadFault {
        sm: warp.place.sm as usize,
        block: warp.place.block,
        thread: thread_coordinates(values, index),
        location: Location::of(kernel, warp.pc),
        address: stop.address,
    };
    FaultReport { thread: Some(thread), ..FaultReport::new(kernel, stop.fault) }
}

fn hang(kernel: &Kernel, model: &Model) -> Hang {
    let describe = |warp: WarpState| LiveWarp {
        sm: warp.place.sm as usize,
        block: warp.place.block,
        warp: warp.place.rank,
        location: Location::of(kernel, warp.pc),
        mask: warp.active,
        wait: if warp.at_barrier { Wait::Barrier } else { Wait::Turn },
    };
    let warps = model.live_warps().into_iter().map(describe).collect();
    Hang { kernel: kernel.name.clone(), shader_cycles: model.shader_cycles(), warps }
}
