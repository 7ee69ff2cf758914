//! Runs launches on the instruction-level model.

use std::time::Instant;

use tesla_isa::WARP_SIZE;
use tesla_isa::host::{Counter, Wait};
use tesla_model::{Model, Stop, Threads, WarpState};

use super::chip::{Job, Loaded, Ran};
use super::launch::thread_coordinates;
use super::{
    FaultReport, Hang, LaunchError, LiveWarp, Location, Memory, Progress, ThreadFault, Watch,
};

/// Runs a job, and gives what was counted however it ends.
pub(super) fn run(
    job: Job,
    memory: &mut Memory,
    threads: &Threads,
    watch: &mut Watch,
    is_observed: bool,
) -> Ran {
    let began = Instant::now();
    let start = |it: &Loaded| (it.values, it.blocks_per_sm);
    let mut model = match memory.shadow() {
        None => Model::new(job.config, job.launches.iter().map(start), memory),
        Some(_) => Model::sanitized(job.config, &job.first().kernel, start(job.first()), memory),
    };
    let (kernel, blocks) = (&job.first().kernel.name, job.blocks());
    if is_observed {
        model.start_recording();
    }
    let outcome = loop {
        let advanced = model.advance(memory, threads);
        watch.tell(model.take_records());
        if let Err((stop, warp)) = advanced {
            let launch = &job.launches[model.kernel_of(warp.place.sm as usize)];
            break Err(LaunchError::Fault(fault(launch, stop, &warp).into()));
        }
        let (blocks_done, shader_cycles) = (model.blocks_done(), model.shader_cycles());
        if let Some(report) = &mut watch.progress {
            report(Progress { kernel, blocks_done, blocks, shader_cycles });
        }
        if blocks_done == blocks {
            break Ok(());
        } else if watch.is_interrupted() {
            break Err(LaunchError::Interrupted(hang(&job, &mut model, memory)));
        } else if watch.has_expired(shader_cycles) || model.is_stuck() {
            break Err(LaunchError::Watchdog(hang(&job, &mut model, memory)));
        }
    };
    let mut counts = job.no_counts();
    for (kernel, counts) in counts.iter_mut().enumerate() {
        counts.counters = std::array::from_fn(|index| model.counter(kernel, Counter::ALL[index]));
    }
    model.finish(memory);
    counts[0].sim_seconds = began.elapsed().as_secs_f64();
    (counts, outcome)
}

pub(super) fn fault(launch: &Loaded, stop: Stop, warp: &WarpState) -> FaultReport {
    let index = warp.place.rank * WARP_SIZE as u32 + stop.lane;
    let thread = ThreadFault {
        sm: warp.place.sm as usize,
        block: warp.place.block,
        thread: thread_coordinates(&launch.values, index),
        location: Location::of(&launch.kernel, warp.pc),
        address: stop.address,
    };
    FaultReport { thread: Some(thread), ..FaultReport::new(launch, stop.fault) }
}

fn hang(job: &Job, model: &mut Model, memory: &mut Memory) -> Box<Hang> {
    let warps = model.live_warps(memory);
    let describe = |warp: WarpState| {
        let sm = warp.place.sm as usize;
        let kernel = &job.launches[model.kernel_of(sm)].kernel;
        LiveWarp {
            kernel: kernel.name.clone(),
            sm,
            block: warp.place.block,
            warp: warp.place.rank,
            location: Location::of(kernel, warp.pc),
            mask: warp.active,
            wait: if warp.at_barrier { Wait::Barrier } else { Wait::Turn },
        }
    };
    Hang::new(job, model.shader_cycles(), warps.into_iter().map(describe).collect())
}
