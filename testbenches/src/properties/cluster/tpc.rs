//! A whole TPC in a draw, with the test as its front, its memory and its ROPs.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Command, CommandKind, ReportKind, Request, Response};
use tesla_hw::memory::packet::{Client, Dispatch, Packet, ReportPacket};
use tesla_hw::prelude::*;
use tesla_hw::sm::activity::{Issue, ProgramKind};
use tesla_hw::vocabulary::{Fault, Op};
use tesla_isa::graphics::{Linkage, Targets};
use tesla_isa::host::LaunchRegister;
use tesla_isa::{Config, WARP_SIZE, assemble};
use tesla_sim::engine::{Bench, Clock, Domains};

use super::front::{Front, Pace, Rops};
use super::scene::{Scene, Size};
use super::shader::{LOCAL_BYTES, REGISTERS};
use crate::harness::{Clocks, Outcome, Runner, Sink, Source, Stalls, Timeline, expect};
use crate::oracle::memory::PlainMemory;
use crate::properties::sm::maybe::maybe;
use crate::random::Random;

/// No case takes as many periods of its slowest clock.
const PATIENCE: usize = 400_000;

struct Rig<'a> {
    bench: &'a mut Bench,
    config: &'a Config,
    time: Timeline,
    core: Domains,
    random: Random,
    commands: VecDeque<Command>,
    memory: PlainMemory,
    /// Where the next draw's code goes.
    free: u32,
    responses: Source<Packet<Response>>,
    reports: Sink<ReportPacket>,
    /// For each shader clock, what the first core issues.
    issued: Vec<Option<Op>>,
}

impl<'a> Rig<'a> {
    fn new(
        bench: &'a mut Bench,
        config: &'a Config,
        clocks: &Clocks,
        seed: u64,
    ) -> Result<Self, TestCaseError> {
        let core = bench.domain("core")?;
        Ok(Self {
            time: clocks.start(bench, PATIENCE),
            responses: Source::new(bench, "responses", Stalls::default()).in_domain(core),
            reports: Sink::new(bench, "reports", Stalls::default()).in_domain(core),
            commands: VecDeque::from([Command { kind: CommandKind::Run, ..Command::default() }]),
            random: Random::new(seed),
            memory: PlainMemory::default(),
            free: 0x1_0000,
            issued: vec![],
            bench,
            config,
            core,
        })
    }

    /// Loads two shaders, and queues the commands that begin their draw.
    fn configure(
        &mut self,
        linkage: &mut Linkage,
        [vertices, pixels]: [&str; 2],
    ) -> TestCaseResult {
        let code = assemble("shaders.s", &format!("trap\n{vertices}\n{pixels}"))?.code;
        let length = assemble("vertices.s", vertices)?.code.len() as u32;
        (linkage.vertex_entry, linkage.pixel_entry) = (1, 1 + length);
        for (address, &word) in (self.free..).step_by(8).zip(&code) {
            self.memory.store(address, 8, word);
        }
        let values = [
            (LaunchRegister::LocalBase, 0x100_0000),
            (LaunchRegister::LocalShift, 7),
            (LaunchRegister::LocalBytes, LOCAL_BYTES),
            (LaunchRegister::CodeBase, self.free),
            (LaunchRegister::CodeLength, code.len() as u32),
            (LaunchRegister::Registers, REGISTERS),
            (LaunchRegister::SharedBytes, linkage.batch_bytes()),
        ];
        self.free += 0x1_0000;
        self.commands.extend(values.map(|(register, value)| Command {
            kind: CommandKind::Configure,
            index: (register as usize).to_bits(),
            value: value.to_bits(),
            ..Command::default()
        }));
        self.commands.push_back(Command { kind: CommandKind::Draw, ..Command::default() });
        let fit =
            self.config.occupancy(WARP_SIZE, REGISTERS as usize, linkage.batch_bytes() as usize)?;
        self.bench.poke_u64("graphics.slots", fit.blocks as u64);
        Ok(())
    }

    /// Runs a draw until it is over, or an SM reports.
    fn draw(&mut self, scene: &Scene, pace: &Pace) -> TestCaseResult {
        let mut front = Front::new(self.bench, "graphics", scene, pace)?;
        let mut rops = Rops::new(scene, pace.latency, self.random.bits());
        let mut requests =
            Sink::<Packet<Request>>::new(self.bench, "requests", pace.requests.clone())
                .in_domain(self.core);
        self.bench.poke("graphics.vertices.valid", false);
        self.bench.poke("graphics.pixels.valid", false);
        while self.reports.received.is_empty() {
            let rising = self.time.schedule.peek().domains;
            if rising.intersects(self.core) {
                front.has_begun = self.commands.is_empty();
                if front.is_over(self.bench, &rops)? {
                    prop_assert!(
                        self.responses.waiting.is_empty(),
                        "idle while memory owes an answer"
                    );
                    break;
                }
                let has_room = front.writes.is_empty() && self.bench.peek("room");
                let command = self.commands.pop_front_if(|_| has_room);
                let dispatch =
                    command.map(|command| Dispatch { broadcast: true, sm: bits(0), command });
                self.bench.poke("dispatch", maybe(dispatch, &mut self.random));
                let answer = |message| Packet { sm: bits(0), client: Client::PreRop, message };
                self.responses.extend(rops.answer().map(answer));
            }
            self.time.step(
                self.bench,
                &mut [&mut front, &mut requests, &mut self.responses, &mut self.reports],
            )?;
            match requests.received.pop() {
                Some(packet) if packet.client == Client::PreRop => rops.take(packet.message)?,
                Some(packet) => {
                    let answers = self.memory.serve(&packet.message).into_iter();
                    self.responses.extend(answers.map(|it| packet.carrying(it)));
                }
                None => {}
            }
            let issue: Maybe<Issue> = self.bench.peek("sms[0].cores[0].activity.issue");
            if rising != self.core {
                self.issued.push(issue.valid.then_some(issue.data.op));
            }
            if issue.valid {
                let is_pixel = issue.data.pc.to_u32() >= scene.linkage.pixel_entry;
                let kind = if is_pixel { ProgramKind::Pixel } else { ProgramKind::Vertex };
                expect(self.bench, "sms[0].cores[0].activity.program", kind)?;
            }
        }
        Ok(())
    }
}

/// At any clocks and stalls, draw after draw, the SMs' `lda`, `ipa` and `out` give the oracle's outputs
/// and requests, and nothing is reported.
fn shades_vertices_and_pixels(runner: &Runner) -> Outcome {
    shades(runner, Config::mini(), 2)
}

fn shades_on_wide_cores(runner: &Runner) -> Outcome {
    let mut config = Config::mini_fermi();
    config.blocks = 5;
    shades(runner, config, 6)
}

fn shades_on_four_cores(runner: &Runner) -> Outcome {
    shades(runner, Config::mini_turing(), 6)
}

fn shades(runner: &Runner, own: Config, quick: u32) -> Outcome {
    runner.configs([own]).filter(Config::has_graphics).try_for_each(|config| {
        let size = (1..4_usize, 1..10_usize, 1..3_usize)
            .prop_map(|(batches, primitives, stamps)| Size { batches, primitives, stamps });
        let draws = prop::collection::vec((size, Pace::any()), 1..3);
        let cases = (any::<u64>().no_shrink(), Clocks::any(&["core", "shader"]), draws);
        runner.check(
            tesla_hw::catalog::tpc(&config),
            quick,
            cases,
            |bench, (seed, clocks, draws)| {
                let mut rig = Rig::new(bench, &config, &clocks, seed)?;
                for (size, pace) in draws {
                    let mut scene = Scene::new(&mut rig.random, size);
                    let vertices = scene.vertex_shader.code(&mut rig.random, "vertex")?;
                    let pixels = scene.pixel_shader.code(&mut rig.random, "pixel")?;
                    rig.configure(&mut scene.linkage, [&vertices, &pixels])?;
                    rig.draw(&scene, &pace)?;
                    prop_assert_eq!(&rig.reports.received, &[]);
                }
                Ok(())
            },
        )
    })
}

/// An `ipa` has the SFUs for 4 clocks, and one of the 4 places in their queue for 18.
fn keeps_interpolating(runner: &Runner) -> Outcome {
    const RUN: usize = 100;
    let config = Config::mini();
    let clocks = Clocks(vec![Clock::new("core", 7, 0), Clock::new("shader", 3, 0)]);
    runner.check(tesla_hw::catalog::tpc(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let mut rig = Rig::new(bench, &config, &clocks, seed)?;
        let linkage = Linkage { outputs: 4, planes: 2, ..Linkage::default() };
        let size = Size { batches: 0, primitives: 24, stamps: 3 };
        let mut scene = Scene::with(&mut rig.random, size, linkage, Targets::default());
        let pixels = "ipa r0, [0], r7\nipa r1, [4], r7\nipa r2, [0], r7\n".repeat(16) + "exit";
        rig.configure(&mut scene.linkage, ["exit", &pixels])?;
        rig.draw(&scene, &Pace::default())?;
        let times = (0..rig.issued.len()).filter(|&clock| rig.issued[clock] == Some(Op::Ipa));
        let best = Vec::from_iter(times).windows(RUN + 1).map(|run| run[RUN] - run[0]).min();
        prop_assert!(best.is_some_and(|clocks| clocks <= 18 * RUN / 4), "{:?} clocks", best);
        Ok(())
    })
}

/// A shader faults as a kernel does, and to it a block has no shared memory.
fn reports_a_shaders_fault(runner: &Runner) -> Outcome {
    let config = Config::mini();
    let faults = vec![
        ("st.shared [rz], rz", Fault::SharedAddress),
        ("atom.shared.add r0, [rz], rz", Fault::SharedAddress),
        ("ld.local r0, [rz + 4]", Fault::LocalAddress),
        ("lda r8, [0]", Fault::IllegalInstruction),
    ];
    let cases =
        (any::<u64>().no_shrink(), Clocks::any(&["core", "shader"]), prop::sample::select(faults));
    runner.check(
        tesla_hw::catalog::tpc(&config),
        12,
        cases,
        |bench, (seed, clocks, (line, fault))| {
            let mut rig = Rig::new(bench, &config, &clocks, seed)?;
            let linkage = Linkage { outputs: 4, ..Linkage::default() };
            let size = Size { batches: 1, primitives: 0, stamps: 1 };
            let mut scene = Scene::with(&mut rig.random, size, linkage, Targets::default());
            rig.configure(&mut scene.linkage, [&format!("{line}\nexit"), "exit"])?;
            rig.draw(&scene, &Pace::default())?;
            let report = rig.reports.received.pop().map(|it| (it.message.kind, it.message.value));
            prop_assert_eq!(report, Some((ReportKind::Fault, fault.unpack())));
            Ok(())
        },
    )
}

crate::properties! {
    "tpc" {
        shades_vertices_and_pixels: "At any clocks, its SMs run both shaders at once, and give the oracle's bits.",
        #[full] shades_on_wide_cores: "The same on Fermi's SM, which has 2 cores of 16 lanes.",
        #[full] shades_on_four_cores: "The same on Turing's, whose four cores' SFUs take turns at the records of 16 batches.",
        keeps_interpolating: "An SM can take two `ipa`s every 9 clocks.",
        reports_a_shaders_fault: "A shader faults as a kernel does, and has no shared memory.",
    }
}
