//! The crossbar.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::Crossbar;
use tesla_hw::memory::link::{Request, Response};
use tesla_hw::memory::packet::Packet;
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_PARTITIONS;
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Outcome, Runner, Sink, Source, Stalls, cycle};

/// TPCs, SMs in each, and partitions.
const SHAPES: [(usize, usize, usize); 4] = [(1, 1, 1), (8, 2, 6), (10, 3, 8), (3, 4, 16)];

fn shaped((tpcs, sms_per_tpc, partitions): (usize, usize, usize)) -> Config {
    let mut config = Config::g80();
    (config.tpcs, config.sms_per_tpc, config.partitions) = (tpcs, sms_per_tpc, partitions);
    config
}

/// A payload with every bit at random.
pub(super) fn any_wire<T: Wire + std::fmt::Debug>() -> impl Strategy<Value = T> + Clone {
    prop::collection::vec(any::<u64>(), T::BITS.div_ceil(64)).prop_map(|words| T::load(&words, 0))
}

/// The agents on one direction of the crossbar.
struct Ends<T> {
    sources: Vec<Source<T>>,
    sinks: Vec<Sink<T>>,
}

impl<T: Wire> Ends<T> {
    fn new(bench: &Bench, from: (&str, usize), to: (&str, usize), stalls: &[Stalls]) -> Self {
        let stalls = |port: usize| stalls[port % stalls.len()].clone();
        let source = |port| Source::new(bench, &format!("{}[{port}]", from.0), stalls(port));
        let sink = |port| Sink::new(bench, &format!("{}[{port}]", to.0), stalls(from.1 + port));
        Self { sources: (0..from.1).map(source).collect(), sinks: (0..to.1).map(sink).collect() }
    }

    fn cycle(&mut self, bench: &mut Bench) -> TestCaseResult {
        let sources = self.sources.iter_mut().map(|source| source as &mut dyn Agent);
        let sinks = self.sinks.iter_mut().map(|sink| sink as &mut dyn Agent);
        cycle(bench, &mut sources.chain(sinks).collect::<Vec<_>>())
    }

    /// Lets each rival send its `flit` to `output` again and again. Gives whose leaves in each clock.
    fn race(
        mut self,
        bench: &mut Bench,
        rivals: &[usize],
        output: usize,
        flit: impl Fn(usize) -> T,
        sender: impl Fn(T) -> usize,
    ) -> Result<Vec<Option<usize>>, TestCaseError> {
        rivals.iter().for_each(|&input| self.sources[input].extend([flit(input); ROUNDS]));
        let clock = |_| self.cycle(bench).map(|()| self.sinks[output].received.pop().map(&sender));
        (0..MOST_LATENCY + ROUNDS * rivals.len()).map(clock).collect()
    }

    /// Sends each `(input, flit)`, and checks that every flow is what `route` makes of its flits.
    /// `origin` reads the input off a flit. For the first `jam` clocks nothing may leave, so queues fill.
    fn check(
        mut self,
        bench: &mut Bench,
        (flits, jam): (Vec<(usize, T)>, usize),
        route: impl Fn(T) -> (usize, T),
        origin: impl Fn(&T) -> usize,
    ) -> TestCaseResult {
        let (mut expected, mut found) =
            (BTreeMap::<_, Vec<T>>::new(), BTreeMap::<_, Vec<T>>::new());
        for &(input, flit) in &flits {
            self.sources[input].waiting.push_back(flit);
            let (output, routed) = route(flit);
            expected.entry((input, output)).or_default().push(routed);
        }
        let mut sources = Vec::from_iter(self.sources.iter_mut().map(|it| it as &mut dyn Agent));
        (0..jam).try_for_each(|_| cycle(bench, &mut sources))?;
        let mut quiet = 0;
        while quiet < 4 * Stalls::LONGEST {
            self.cycle(bench)?;
            quiet += 1;
            for (output, sink) in self.sinks.iter_mut().enumerate() {
                for flit in sink.received.drain(..) {
                    let flow = found.entry((origin(&flit), output)).or_default();
                    flow.push(flit);
                    prop_assert!(flow.len() <= flits.len(), "flits keep coming");
                    quiet = 0;
                }
            }
        }
        prop_assert_eq!(found, expected);
        Ok(())
    }
}

/// Where a request goes, and what it is there, worked out in bytes.
fn route(mut request: Packet<Request>, partitions: usize) -> (usize, Packet<Request>) {
    let address = 32 * request.message.address.index();
    let there = address / 256 / partitions * 256 + address % 256;
    request.message.address = (there / 32).to_bits();
    (address / 256 % partitions, request)
}

/// Under any stalls no flit is lost, repeated, changed or sent the wrong way, and those from one
/// input to one output stay in order.
pub fn delivers_every_flit(runner: &Runner) -> Outcome {
    let stalls = prop::collection::vec(Stalls::any(), 1..12);
    runner
        .configs([Config::mini(), Config::mini_fermi()].into_iter().chain(SHAPES.map(shaped)))
        .try_for_each(|config| {
            let (tpcs, Config { sms_per_tpc, partitions, .. }) = (config.nodes(), config.clone());
            let sms = 0..tpcs * sms_per_tpc;
            let requests =
                prop::collection::vec((sms.clone(), any_wire::<Packet<Request>>()), 0..80);
            let responses =
                prop::collection::vec((0..partitions, sms, any_wire::<Packet<Response>>()), 0..80);
            let cases = (requests, responses, stalls.clone(), prop_oneof![Just(0), 0..60_usize]);
            runner.check(
                Crossbar::new(&config),
                12,
                cases,
                |bench, (requests, responses, stalls, jam)| {
                    let request =
                        |(sm, Packet { client, message, .. }): (usize, Packet<Request>)| {
                            (sm / sms_per_tpc, Packet { sm: sm.to_bits(), client, message })
                        };
                    Ends::new(bench, ("from_tpcs", tpcs), ("to_partitions", partitions), &stalls)
                        .check(
                        bench,
                        (requests.into_iter().map(request).collect(), jam),
                        |flit| route(flit, partitions),
                        |flit| flit.sm.index() / sms_per_tpc,
                    )?;
                    let response = |(partition, sm, packet): (usize, usize, Packet<Response>)| {
                        let Packet { client, message, .. } = packet;
                        let message = Response { tag: partition.to_bits(), ..message };
                        (partition, Packet { sm: sm.to_bits(), client, message })
                    };
                    Ends::new(bench, ("from_partitions", partitions), ("to_tpcs", tpcs), &stalls)
                        .check(
                            bench,
                            (responses.into_iter().map(response).collect(), jam),
                            |flit| (flit.sm.index() / sms_per_tpc, flit),
                            |flit| flit.message.tag.index(),
                        )
                },
            )
        })
}

/// The flits that each rival sends, and the most clocks that any design may take over the first.
const ROUNDS: usize = 5;
const MOST_LATENCY: usize = 16;

/// Each of some inputs sends to one output, first requests and then responses. `judge` gets the rivals,
/// and for each clock the one whose flit has left, if any.
fn contend(
    runner: &Runner,
    judge: impl Fn(&[usize], bool, &[Option<usize>]) -> TestCaseResult,
) -> Outcome {
    runner.configs([Config::mini(), Config::g80()]).try_for_each(|config| {
        let (tpcs, partitions) = (config.nodes(), config.partitions);
        let some_of = |count| prop::sample::subsequence(Vec::from_iter(0..count), 1..=count);
        let cases = (some_of(tpcs), 0..partitions, some_of(partitions), 0..tpcs);
        runner.check(
            Crossbar::new(&config),
            16,
            cases,
            |bench, (askers, partition, answerers, tpc)| {
                let steady = [Stalls::default()];
                let ends =
                    Ends::new(bench, ("from_tpcs", tpcs), ("to_partitions", partitions), &steady);
                let message = Request { address: (8 * partition).to_bits(), ..Request::default() };
                let request =
                    |input: usize| Packet { sm: input.to_bits(), message, ..Packet::default() };
                judge(
                    &askers,
                    false,
                    &ends.race(bench, &askers, partition, request, |it| it.sm.index())?,
                )?;

                let ends =
                    Ends::new(bench, ("from_partitions", partitions), ("to_tpcs", tpcs), &steady);
                let response = |input: usize| {
                    let message = Response { tag: input.to_bits(), ..Response::default() };
                    Packet {
                        sm: (tpc * config.sms_per_tpc).to_bits(),
                        message,
                        ..Packet::default()
                    }
                };
                judge(
                    &answerers,
                    true,
                    &ends.race(bench, &answerers, tpc, response, |it| it.message.tag.index())?,
                )
            },
        )
    })
}

/// Inputs that all want one output get it strictly in turn, and it moves a flit in every clock.
pub fn shares_an_output_fairly(runner: &Runner) -> Outcome {
    contend(runner, |rivals, _, clocks| {
        let served: Vec<_> =
            clocks.iter().copied().skip_while(Option::is_none).map_while(|it| it).collect();
        let mut round = served[..served.len().min(rivals.len())].to_vec();
        prop_assert_eq!(&served, &round.repeat(ROUNDS));
        round.sort_unstable();
        prop_assert_eq!(round, rivals);
        Ok(())
    })
}

fn has_latencies_of_2_and_4(runner: &Runner) -> Outcome {
    contend(runner, |rivals, is_response, clocks| {
        let latency = if is_response { 4 } else { 2 };
        prop_assert_eq!(&clocks[latency - 1..=latency], &[None, Some(rivals[0])]);
        Ok(())
    })
}

#[derive(LogicBlock, Part)]
struct Divider {
    dividend: Signal<In, Bits<24>>,
    quotient: Signal<Out, Bits<24>>,
    remainder: Signal<Out, Bits<4>>,
    divisor: u64,
}

impl Logic for Divider {
    #[hdl_gen]
    fn update(&mut self) {
        let result = divide(self.dividend.val(), self.divisor as usize);
        self.quotient.next = result.0;
        self.remainder.next = result.1;
    }
}

/// The divider behind the address mapping is exact for every number of partitions. Its error grows
/// with the dividend, so the largest are always tried.
pub fn divides_exactly(runner: &Runner) -> Outcome {
    const END: u64 = 1 << 24;
    (1..=MAX_PARTITIONS as u64).try_for_each(|divisor| {
        let cases = prop::collection::vec(0..END, 32);
        runner.check(Divider { divisor, ..Divider::default() }, 4, cases, |bench, dividends| {
            for dividend in dividends.into_iter().chain(0..32).chain(END - 32..END) {
                bench.poke_u64("dividend", dividend);
                let found = (bench.peek_u64("quotient"), bench.peek_u64("remainder"));
                prop_assert_eq!(found, (dividend / divisor, dividend % divisor));
            }
            Ok(())
        })
    })
}

crate::properties! {
    "crossbar" {
        delivers_every_flit: "No flit is lost, repeated, misrouted or reordered in its flow.",
        shares_an_output_fairly: "Rivals for an output get it in turn, a flit a clock.",
        #[ours] has_latencies_of_2_and_4: "A request takes two clocks and a response four, and the lowest input goes first.",
    }
    "divider" {
        divides_exactly: "The address mapping divides exactly by any number of partitions.",
    }
}
