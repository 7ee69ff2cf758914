//! The bus between the front of the chip and the TPCs.

use proptest::prelude::*;
use tesla_hw::host::CommandBus;
use tesla_hw::memory::packet::{Dispatch, ReportPacket};
use tesla_hw::prelude::*;
use tesla_isa::Config;

use crate::harness::{Agent, Outcome, Runner, Source, Stalls, cycle};
use crate::properties::memory_system::far_memory::noise;
use crate::random::Random;

/// The messages of each sender.
const FLOW: usize = 12;
const SENDERS: [&str; 3] = ["from_host", "from_distributor", "from_front"];

/// Every command is shown once, in its sender's order, and only while all TPCs have room. Every report
/// is shown once, in its TPC's order.
pub fn shows_each_message_once(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::g80()]).try_for_each(|config| {
        let (tpcs, senders) = (config.tpcs, &SENDERS[..2 + usize::from(config.has_graphics())]);
        runner.check(
            CommandBus::new(&config),
            8,
            (any::<u64>(), Stalls::any()),
            |bench, (seed, stalls)| {
                let random = &mut Random::new(seed);
                let mut commands: Vec<Vec<Dispatch>> =
                    repeat(senders.len(), || repeat(FLOW, || noise(random)));
                let mut reports: Vec<Vec<ReportPacket>> =
                    repeat(config.nodes(), || repeat(FLOW, || noise(random)));
                let mut sources: Vec<Box<dyn Agent>> = vec![];
                for (port, flow) in senders.iter().zip(&commands) {
                    let mut source = Source::new(bench, port, stalls.clone());
                    source.extend(flow.iter().copied());
                    sources.push(Box::new(source));
                }
                for (tpc, flow) in reports.iter().enumerate() {
                    let mut source =
                        Source::new(bench, &format!("from_tpcs[{tpc}]"), stalls.clone());
                    source.extend(flow.iter().copied());
                    sources.push(Box::new(source));
                }

                for _ in 0..FLOW * (2 * Stalls::LONGEST + tpcs) {
                    let full = random.one_in(3).then(|| random.below(tpcs));
                    (0..tpcs)
                        .for_each(|tpc| bench.poke(&format!("room[{tpc}]"), full != Some(tpc)));
                    let dispatch: Maybe<Dispatch> = bench.peek("dispatch");
                    prop_assert!(!dispatch.valid || full.is_none());
                    prop_assert!(
                        strike(&mut commands, dispatch)
                            && strike(&mut reports, bench.peek("report"))
                    );
                    let mut agents: Vec<_> =
                        sources.iter_mut().map(|it| &mut **it as &mut dyn Agent).collect();
                    cycle(bench, &mut agents)?;
                }
                prop_assert!(commands.concat().is_empty() && reports.concat().is_empty());
                Ok(())
            },
        )
    })
}

/// Takes what is shown off the front of its flow, and says whether it was there.
fn strike<T: Wire>(flows: &mut [Vec<T>], shown: Maybe<T>) -> bool {
    let flow = flows.iter_mut().find(|flow| flow.first() == Some(&shown.data));
    !shown.valid || flow.map(|flow| flow.remove(0)).is_some()
}

crate::properties! {
    "command-bus" {
        shows_each_message_once: "Each command and report is shown once, in order, when there is room.",
    }
}
