//! The controller that a TPC's SMs share.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Command, Purpose, Report, Request, Response};
use tesla_hw::memory::packet::{Client, Dispatch, Packet, ReportPacket};
use tesla_hw::prelude::*;
use tesla_hw::tpc::SmController;
use tesla_isa::Config;
use tesla_sim::engine::{Bench, Domains, Engine};

use super::memory_system::far_memory::noise;
use crate::harness::{Agent, Clocks, Outcome, Output, Runner, Sink, Source, Stalls};
use crate::random::Random;

/// The most messages in one flow: enough to fill every queue and wrap its pointers.
const LONGEST_FLOW: usize = 140;

/// A stream's place on the controller, and the stalls of whoever stands there.
struct Ports<'a> {
    bench: &'a Bench,
    stalls: std::iter::Cycle<std::slice::Iter<'a, Stalls>>,
}

impl Ports<'_> {
    fn source<T: Wire>(&mut self, port: &str, domain: Domains, payloads: &[T]) -> Source<T> {
        let stalls = self.stalls.next().cloned().unwrap_or_default();
        let mut source = Source::new(self.bench, port, stalls).in_domain(domain);
        source.extend(payloads.iter().copied());
        source
    }

    fn sink<T: Wire>(&mut self, port: &str, domain: Domains) -> Sink<T> {
        Sink::new(self.bench, port, self.stalls.next().cloned().unwrap_or_default())
            .in_domain(domain)
    }
}

/// What one SM, and the texture unit on its behalf, send and take.
struct Stub {
    told: Vec<Report>,
    asked: Vec<Request>,
    /// The texture unit's results for it. They are writes, and memory's responses are not.
    filtered: Vec<Response>,
    commands: Sink<Command>,
    responses: Sink<Response>,
    samples: Option<Sink<Request>>,
    /// The messages of its batches. They are reads with odd tags, and memory's have even ones.
    delivered: Vec<Response>,
    outputs: Option<Sink<Request>>,
    sources: Vec<Box<dyn Agent>>,
}

fn flow<T: Wire>(
    random: &mut Random,
    most: usize,
    mut adjust: impl FnMut(&mut Random, T) -> T,
) -> Vec<T> {
    let payloads: Vec<T> = (0..random.below(most + 1)).map(|_| noise(random)).collect();
    payloads.into_iter().map(|payload| adjust(random, payload)).collect()
}

impl Stub {
    fn new(
        ports: &mut Ports,
        random: &mut Random,
        sm: usize,
        most: usize,
        config: &Config,
    ) -> Result<Self, TestCaseError> {
        let (textures, graphics) = (config.textures, config.has_graphics());
        let (core, shader) = (ports.bench.domain("core")?, ports.bench.domain("shader")?);
        let (told, asked) = (flow(random, most, |_, it| it), flow(random, most, |_, it| it));
        let filtered =
            flow(random, most * usize::from(textures), |_, it| Response { write: true, ..it });
        let mut sources: Vec<Box<dyn Agent>> = vec![
            Box::new(ports.source(&format!("sm_ports[{sm}].reports"), shader, &told)),
            Box::new(ports.source(&format!("sm_ports[{sm}].requests"), shader, &asked)),
        ];
        if textures {
            sources.push(Box::new(ports.source(&format!("results[{sm}]"), core, &filtered)));
        }
        let delivered = flow(random, most * usize::from(graphics), |_, it: Response| Response {
            write: false,
            tag: it.tag | 1,
            ..it
        });
        if graphics {
            sources.push(Box::new(ports.source(&format!("batches[{sm}]"), core, &delivered)));
        }
        Ok(Self {
            outputs: graphics.then(|| ports.sink(&format!("outputs[{sm}]"), core)),
            delivered,
            commands: ports.sink(&format!("sm_ports[{sm}].commands"), shader),
            responses: ports.sink(&format!("sm_ports[{sm}].responses"), shader),
            samples: textures.then(|| ports.sink(&format!("samples[{sm}]"), core)),
            told,
            asked,
            filtered,
            sources,
        })
    }

    fn agents(&mut self) -> impl Iterator<Item = &mut dyn Agent> {
        let sources = self.sources.iter_mut().map(|it| &mut **it as &mut dyn Agent);
        let samples =
            self.samples.iter_mut().chain(&mut self.outputs).map(|it| it as &mut dyn Agent);
        sources.chain(samples).chain([&mut self.commands as &mut dyn Agent, &mut self.responses])
    }
}

/// Notes what a port shows that cannot be refused.
struct Listener {
    port: Option<Output<Maybe<Response>>>,
    core: Domains,
    heard: Vec<Response>,
}

impl Agent for Listener {
    fn domain(&self) -> Option<Domains> {
        Some(self.core)
    }

    fn drive(&mut self, _: &mut Engine) {}

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        let shown = self.port.map(|port| port.get(engine));
        self.heard.extend(shown.filter(|it| it.valid).map(|it| it.data));
        Ok(())
    }
}

/// The messages of those packets that have this SM and client.
fn share<T: Wire>(packets: &[Packet<T>], sm: usize, client: Client) -> Vec<T> {
    let own = packets.iter().filter(|it| it.sm.index() == sm && it.client == client);
    own.map(|it| it.message).collect()
}

fn exchange(
    bench: &mut Bench,
    config: &Config,
    seed: u64,
    most: usize,
    stalls: &[Stalls],
    clocks: &Clocks,
) -> TestCaseResult {
    let (random, core) = (&mut Random::new(seed), bench.domain("core")?);
    let (sms, textures, graphics) = (config.sms_per_tpc, config.textures, config.has_graphics());
    let first = random.below(256 - sms);
    bench.poke_u64("first_sm", first as u64);
    let dispatches = flow(random, most, |random, it: Dispatch| {
        let stranger = if random.one_in(4) { 1 << random.below(8) } else { 0 };
        Dispatch {
            broadcast: random.one_in(3),
            sm: ((first + random.below(sms)) ^ stranger).to_bits(),
            ..it
        }
    });
    let responses = flow(random, sms * most, |random, it: Packet<Response>| {
        let is_texel = textures && random.one_in(4);
        let (sm, client) = if is_texel {
            (first, Client::Texture)
        } else if graphics && random.one_in(4) {
            (first, Client::PreRop)
        } else {
            (first + random.below(sms), Client::Sm)
        };
        Packet {
            sm: sm.to_bits(),
            client,
            message: Response { write: false, tag: it.message.tag & 0xfe, ..it.message },
        }
    });
    let texel_reads: Vec<Request> = flow(random, most * usize::from(textures), |_, it| it);
    let rop_requests: Vec<Request> = flow(random, most * usize::from(graphics), |_, it| it);
    // The TLB's reports are known by an SM that is not here.
    let stranger = (first + sms).to_bits();
    let faults =
        flow(random, 4 * usize::from(config.paging), |_, it| ReportPacket { sm: stranger, ..it });

    let mut ports = Ports { bench, stalls: stalls.iter().cycle() };
    let stub = |sm| Stub::new(&mut ports, random, sm, most, config);
    let mut stubs = (0..sms).map(stub).collect::<Result<Vec<_>, _>>()?;
    let mut reports = ports.sink::<ReportPacket>("reports", core);
    let mut requests = ports.sink::<Packet<Request>>("requests", core);
    let mut texels = textures.then(|| ports.sink::<Response>("texels", core));
    let mut sources: Vec<Box<dyn Agent>> =
        vec![Box::new(ports.source("responses", core, &responses))];
    sources
        .extend(textures.then(|| Box::new(ports.source("texel_reads", core, &texel_reads)) as _));
    sources
        .extend(graphics.then(|| Box::new(ports.source("rop_requests", core, &rop_requests)) as _));
    let mut rop_responses = Listener {
        port: graphics.then(|| Output::new(bench, "rop_response")),
        core,
        heard: vec![],
    };
    sources.extend(config.paging.then(|| Box::new(ports.source("faults", core, &faults)) as _));

    let mut waiting = dispatches.iter();
    let mut time = clocks.start(bench, Stalls::LONGEST * (sms + 2) * (most + 4));
    while !time.is_over() {
        if time.schedule.peek().domains.intersects(core) {
            let next = if bench.peek("room") { waiting.next().copied() } else { None };
            bench.poke(
                "dispatch",
                Maybe { valid: next.is_some(), data: next.unwrap_or_else(|| noise(random)) },
            );
        }
        let mut agents: Vec<&mut dyn Agent> = vec![&mut reports, &mut requests, &mut rop_responses];
        agents.extend(texels.iter_mut().map(|it| it as &mut dyn Agent));
        agents.extend(sources.iter_mut().map(|it| &mut **it as &mut dyn Agent));
        agents.extend(stubs.iter_mut().flat_map(Stub::agents));
        time.step(bench, &mut agents)?;
    }

    let (mut reports, mut requests) = (reports.received, requests.received);
    for (place, stub) in stubs.into_iter().enumerate() {
        let sm = first + place;
        let is_mine = |it: &&Dispatch| it.broadcast || it.sm.index() == sm;
        let commands: Vec<_> = dispatches.iter().filter(is_mine).map(|it| it.command).collect();
        prop_assert_eq!(stub.commands.received, commands);
        let mut answers = stub.responses.received;
        let delivered = answers.extract_if(.., |it| !it.write && it.tag.get_bit(0));
        prop_assert_eq!(delivered.collect::<Vec<_>>(), stub.delivered);
        let answers = answers.into_iter().partition(|it| it.write);
        prop_assert_eq!(answers, (stub.filtered, share(&responses, sm, Client::Sm)));
        let told = reports.extract_if(.., |it| it.sm.index() == sm).map(|it| it.message);
        prop_assert_eq!(told.collect::<Vec<_>>(), stub.told);
        let (outputs, asked): (Vec<_>, Vec<_>) =
            stub.asked.into_iter().partition(|it| graphics && it.purpose == Purpose::Output);
        prop_assert_eq!(stub.outputs.map_or(vec![], |sink| sink.received), outputs);
        let asked = asked.into_iter().partition(|it| textures && it.purpose == Purpose::Sample);
        let samples = stub.samples.map_or(vec![], |sink| sink.received);
        prop_assert_eq!((samples, share(&requests, sm, Client::Sm)), asked);
        requests.retain(|it| it.sm.index() != sm || it.client != Client::Sm);
        prop_assert_eq!(bench.peek_u64(&format!("sm_indices[{place}]")), sm as u64);
    }
    prop_assert_eq!(reports, faults);
    prop_assert_eq!(requests.len(), texel_reads.len() + rop_requests.len());
    prop_assert_eq!(share(&requests, first, Client::PreRop), rop_requests);
    prop_assert_eq!(rop_responses.heard, share(&responses, first, Client::PreRop));
    prop_assert_eq!(share(&requests, first, Client::Texture), texel_reads);
    prop_assert_eq!(
        texels.map_or(vec![], |sink| sink.received),
        share(&responses, first, Client::Texture)
    );
    Ok(())
}

/// At any clocks and stalls, each SM gets its own commands, responses and results and every broadcast.
/// Its samples go to the texture unit, its outputs to the graphics blocks, and its reports and other
/// requests leave under its index. So do the texture unit's reads, the pre-ROP's requests and the TLB's fault. Each flow stays in order.
pub fn keeps_the_sms_apart(runner: &Runner) -> Outcome {
    let mut bare = Config::gt200();
    (bare.textures, bare.paging) = (false, false);
    runner.configs([Config::mini(), bare]).try_for_each(|config| {
        let most = prop_oneof![3 => 0..30usize, 1 => Just(LONGEST_FLOW)];
        let stalls = prop::collection::vec(Stalls::any(), 1..8);
        let cases = (any::<u64>(), most, stalls, Clocks::any(&["core", "shader"]));
        runner.check(
            SmController::new(&config),
            12,
            cases,
            |bench, (seed, most, stalls, clocks)| {
                exchange(bench, &config, seed, most, &stalls, &clocks)
            },
        )
    })
}

crate::properties! {
    "sm-controller" {
        keeps_the_sms_apart:
            "At any clocks and stalls, each SM gets just its own messages, in kind.",
    }
}
