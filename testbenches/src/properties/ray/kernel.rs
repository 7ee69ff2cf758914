//! `trace` in a whole chip.

use std::cell::RefCell;

use proptest::prelude::*;
use tesla_isa::host::Fault;
use tesla_isa::ray::{RECORD_BYTES, STACK_LEVELS};
use tesla_isa::{Config, assemble};
use tesla_model::ray::Query;
use tesla_sim::driver::{Device, DeviceKind, Launch, LaunchError};

use super::scene::Scene;
use super::world::{Shape, World};
use super::{seed, shaft};
use crate::harness::{Failure, Outcome, Runner};
use crate::properties::chip::in_lock_step;
use crate::random::Random;

/// Each thread has 16 words: a ray, a root, a kind, two that are free, and its hit. Kind 1 takes the
/// closest hit, 2 takes any, and 0 has no ray. The second `trace` writes over its own ray, and the
/// `mov` over a source of both.
const KERNEL: &str = "
    .param threads
    s2r r0, ctaid.x
    s2r r1, ntid.x
    s2r r2, tid.x
    imad24 r0, r0, r1, r2
    shl r0, r0, 6
    iadd r0, r0, threads
    ld.global.128 r4, [r0]
    ld.global.128 r8, [r0 + 16]
    ld.global.64 r2, [r0 + 32]
    ld.global.128 r12, [r0 + 48]
    isetp.eq p0, r3, 1
    isetp.eq p1, r3, 2
    @p0 trace r12, r2, r4, r8
    @p1 trace.any r4, r2, r4, r8
    mov r11, 0
    @!p1 st.global.128 [r0 + 48], r12
    @p1 st.global.128 [r0 + 48], r4
    exit";

/// Room for any of the trees.
const TREE_BYTES: u64 = 1 << 16;

/// Runs the threads in blocks of this size, and gives their hits.
fn launch(
    device: &mut Device,
    world: &World,
    threads: &[Option<Query>],
    block: u32,
) -> Result<Result<Vec<[u32; 4]>, LaunchError>, TestCaseError> {
    let bytes = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let memory = device.memory_mut();
    for (&address, record) in &world.records {
        memory.write(address, &bytes(record))?;
    }
    let table = memory.allocate(64 * threads.len() as u64)?;
    for (address, thread) in (table..).step_by(64).zip(threads) {
        let mut words = thread
            .map_or(vec![], |it| [&it.ray[..], &[it.root, 1 + u32::from(it.any_hit)]].concat());
        words.resize(16, 0);
        memory.write(address, &bytes(&words))?;
    }
    let (kernel, count) = (assemble("rays.s", KERNEL)?, threads.len() as u32);
    device.set_watchdog(200_000);
    let outcome = device.launch(&kernel, &Launch::linear(count / block, block, &[table]));
    let hit = |thread| {
        [48, 52, 56, 60].map(|offset| device.memory().load_word(table + 64 * thread + offset))
    };
    let hits = outcome.map(|_| (0..count).map(hit).collect());
    device.memory_mut().free(table)?;
    Ok(hits)
}

fn chips(runner: &Runner) -> impl Iterator<Item = Config> {
    runner.configs([Config::mini_turing()]).filter(|it| it.rt_core)
}

fn traces_rays_as_the_model_does(runner: &Runner) -> Outcome {
    chips(runner).try_for_each(|config| {
        let mut device = in_lock_step(runner, &config)?;
        let root = device.memory_mut().allocate(TREE_BYTES).map_err(Failure::of)?;
        let device = RefCell::new(device);
        runner.for_all(2, (seed(), 1..4_u32, 1..200_u32), |(seed, blocks, block)| {
            let random = &mut Random::new(seed);
            let scene = Scene::soup(1 + random.below(60), 0.4, random);
            let world = World::grown(&scene, Shape::Bush, root, 0, random);
            let threads = Vec::from_iter((0..blocks * block).map(|_| {
                let query = Query { ray: scene.wild_ray(random), root, any_hit: random.one_in(3) };
                (!random.one_in(5)).then_some(query)
            }));
            runner.count("rays", threads.iter().flatten().count());
            let hits = launch(&mut device.borrow_mut(), &world, &threads, block)??;
            for (thread, hit) in threads.into_iter().zip(hits) {
                prop_assert_eq!(hit, thread.map_or([0; 4], |it| world.walk(it, &mut vec![]).hit));
            }
            Ok(())
        })
    })
}

fn reports_a_damaged_tree_as_the_model_does(runner: &Runner) -> Outcome {
    chips(runner).try_for_each(|config| {
        let model = Device::new(&config, DeviceKind::Model).map_err(Failure::of)?;
        let devices = RefCell::new([runner.device(&config)?, model]);
        runner.for_all(1, 0..80_usize, |culprit| {
            // From its second node on, the shaft just fits the stack.
            for (kind, offset) in
                [(Fault::BadTree, 0), (Fault::Misaligned, 4), (Fault::GlobalAddress, 1 << 31)]
            {
                let mut reports = vec![];
                for device in devices.borrow_mut().iter_mut() {
                    let root = device.memory_mut().allocate(TREE_BYTES)?;
                    let (world, query) = shaft(STACK_LEVELS + 1, 2, root);
                    let mut threads =
                        [Some(Query { root: root + RECORD_BYTES as u32, ..query }); 80];
                    threads[culprit] = Some(Query { root: root + offset, ..query });
                    let outcome = launch(device, &world, &threads, 80)?;
                    device.memory_mut().free(root)?;
                    let Err(LaunchError::Fault(mut report)) = outcome else {
                        return Err(TestCaseError::fail(format!(
                            "{outcome:?} in place of {kind:?}"
                        )));
                    };
                    report.thread.iter_mut().for_each(|thread| thread.sm = 0);
                    reports.push(report);
                }
                let thread = reports[0].thread.as_ref().map(|it| it.thread[0] as usize);
                prop_assert_eq!((reports[0].kind, thread), (kind, Some(culprit)));
                prop_assert_eq!(&reports[0], &reports[1]);
            }
            Ok(())
        })
    })
}

crate::properties! {
    "gpu" {
        traces_rays_as_the_model_does: "`trace` matches the model in lock-step on `mini-turing`, and so do its counters.",
        reports_a_damaged_tree_as_the_model_does: "A ray's fault names its kind, thread, instruction and record.",
    }
}
