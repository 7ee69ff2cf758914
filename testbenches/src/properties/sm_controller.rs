//! The controller that a TPC's SMs share.

use proptest::prelude::*;
use tesla_hw::link::{Command, Report, Request, Response};
use tesla_hw::packet::{Bulletin, Dispatch, Packet};
use tesla_hw::prelude::*;
use tesla_hw::tpc::SmController;
use tesla_sim::engine::Bench;

use super::crossbar::any_wire;
use crate::harness::{Agent, Clocks, Outcome, Runner, Sink, Source, Stalls};

const SMS: usize = 3;
const FIRST_SM: usize = 6;

/// Messages, each with an SM's place in the TPC.
fn traffic<T: Wire>() -> impl Strategy<Value = Vec<(usize, T)>> {
    prop::collection::vec((0..SMS, any_wire()), 0..20)
}

/// The messages of one SM, in order.
fn share<T: Copy>(messages: &[(usize, T)], sm: usize) -> Vec<T> {
    messages.iter().filter(|(owner, _)| *owner == sm).map(|&(_, message)| message).collect()
}

/// What came out, as [`traffic`] gives it. A packet of no SM here gets a place that none has.
fn unpack<T: Wire>(sink: &Sink<Packet<T>>) -> Vec<(usize, T)> {
    let place = |packet: &Packet<T>| (packet.sm.index().wrapping_sub(FIRST_SM), packet.message);
    sink.received.iter().map(place).collect()
}

/// Stands in for an SM.
struct Stub {
    commands: Sink<Command>,
    reports: Source<Report>,
    requests: Source<Request>,
    responses: Sink<Response>,
}

impl Stub {
    fn new(bench: &Bench, sm: usize, stalls: &Stalls) -> Result<Self, TestCaseError> {
        let (shader, port) = (bench.domain("shader")?, |name| format!("sm_{name}[{sm}]"));
        Ok(Self {
            commands: Sink::new(bench, &port("commands"), stalls.clone()).in_domain(shader),
            reports: Source::new(bench, &port("reports"), stalls.clone()).in_domain(shader),
            requests: Source::new(bench, &port("requests"), stalls.clone()).in_domain(shader),
            responses: Sink::new(bench, &port("responses"), stalls.clone()).in_domain(shader),
        })
    }
}

/// At any clocks and stalls, each SM gets its own commands and responses and every broadcast, and
/// its reports and requests leave under its index, all in order.
pub fn keeps_the_sms_apart(runner: &Runner) -> Outcome {
    let addressed = (prop::bool::weighted(0.3), FIRST_SM - 1..=FIRST_SM + SMS, any_wire());
    let dispatch = addressed.prop_map(|(broadcast, sm, command)| Dispatch {
        broadcast,
        sm: sm.to_bits(),
        command,
    });
    let flows = (prop::collection::vec(dispatch, 0..20), traffic(), traffic(), traffic());
    let stalls = prop::collection::vec(Stalls::any(), SMS + 1);
    let cases = (flows, stalls, Clocks::any(&["core", "shader"]));
    runner.check(SmController::new(SMS), 16, cases, |bench, (flows, stalls, clocks)| {
        let (dispatches, reports, requests, responses) = flows;
        let (core, outer) = (bench.domain("core")?, || stalls[SMS].clone());
        bench.poke_u64("first_sm", FIRST_SM as u64);
        let mut report_sink = Sink::<Bulletin>::new(bench, "reports", outer()).in_domain(core);
        let mut request_sink =
            Sink::<Packet<Request>>::new(bench, "requests", outer()).in_domain(core);
        let mut response_source = Source::new(bench, "responses", outer()).in_domain(core);
        let pack = |&(sm, message): &(usize, Response)| Packet {
            sm: (FIRST_SM + sm).to_bits(),
            message,
            ..Packet::default()
        };
        response_source.extend(responses.iter().map(pack));
        let mut stubs = vec![];
        for (sm, stalls) in stalls[..SMS].iter().enumerate() {
            let mut stub = Stub::new(bench, sm, stalls)?;
            stub.reports.extend(share(&reports, sm));
            stub.requests.extend(share(&requests, sm));
            stubs.push(stub);
        }

        let mut waiting = dispatches.iter();
        let mut time = clocks.start(bench, 2 * Stalls::LONGEST * 22);
        while !time.is_over() {
            if time.schedule.peek().domains.intersects(core) {
                let next = if bench.peek("room") { waiting.next().copied() } else { None };
                let (valid, data) = (next.is_some(), next.unwrap_or_default());
                bench.poke("dispatch", Maybe { valid, data });
            }
            let mut agents: Vec<&mut dyn Agent> =
                vec![&mut report_sink, &mut request_sink, &mut response_source];
            for Stub { commands, reports, requests, responses } in &mut stubs {
                agents.extend([commands as &mut dyn Agent, reports, requests, responses]);
            }
            time.step(bench, &mut agents)?;
        }

        prop_assert_eq!(report_sink.received.len(), reports.len());
        prop_assert_eq!(request_sink.received.len(), requests.len());
        for (sm, stub) in stubs.into_iter().enumerate() {
            let is_mine = |it: &&Dispatch| it.broadcast || it.sm.index() == FIRST_SM + sm;
            let commands: Vec<_> = dispatches.iter().filter(is_mine).map(|it| it.command).collect();
            prop_assert_eq!(stub.commands.received, commands);
            prop_assert_eq!(stub.responses.received, share(&responses, sm));
            let told = report_sink.received.iter().filter(|it| it.sm.index() == FIRST_SM + sm);
            prop_assert_eq!(told.map(|it| it.message).collect::<Vec<_>>(), share(&reports, sm));
            prop_assert_eq!(share(&unpack(&request_sink), sm), share(&requests, sm));
            prop_assert_eq!(bench.peek_u64(&format!("sm_indices[{sm}]")), (FIRST_SM + sm) as u64);
        }
        Ok(())
    })
}

crate::properties! {
    "sm-controller" {
        keeps_the_sms_apart:
            "At any clocks and stalls, each SM gets just its own messages, in order.",
    }
}
