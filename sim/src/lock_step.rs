//! Shows the model what the hardware's SMs do, so that it can [follow them](tesla_model::LockStep).

use std::collections::HashMap;

use tesla_engine::{Domains, Engine, EngineError, Tick};
use tesla_hw::sm::activity::Issue;
use tesla_hw::sm::types::{LANES, NewWarp, PredicateWrite, REGISTER_BITS, RowWrite, ScoreboardTag};
use tesla_isa::host::{Counter, LaunchValues};
use tesla_isa::{Config, Kernel, Predicate, WARP_SIZE};
use tesla_model::memory::Memory;
use tesla_model::record::Record;
use tesla_model::{Event, Leftovers, Mismatch};

use crate::activity::{Effects, word};
use crate::driver::Location;

pub struct LockStep {
    shader: Domains,
    sms: Vec<Sm>,
    kernel: Option<Kernel>,
    launch: Option<tesla_model::LockStep>,
    /// A command buffer, with the memory that it began with. Only its results are compared.
    drawing: Option<(Config, LaunchValues, Memory)>,
    /// The clock edges since the launch began.
    edges: u64,
    /// The last shader cycle that was followed.
    cycle: u64,
    pub is_recording: bool,
    /// What was left of the records when the last launch ended.
    last_records: Vec<Record>,
}

struct Sm {
    cores: Vec<Effects>,
    /// What has been written to each register of the file, and to each predicate of each warp slot.
    registers: HashMap<u32, [u32; WARP_SIZE]>,
    predicates: HashMap<(u32, u32), u32>,
}

impl LockStep {
    pub fn new(engine: &Engine, config: &Config) -> Result<Self, EngineError> {
        let around = |cores| Sm { cores, registers: HashMap::new(), predicates: HashMap::new() };
        let sms = (0..config.sms()).map(|sm| Effects::of_sm(engine, config, sm).map(around));
        let sms = sms.collect::<Result<_, _>>()?;
        Ok(Self {
            shader: engine.domain("shader")?,
            sms,
            kernel: None,
            launch: None,
            drawing: None,
            edges: 0,
            cycle: 0,
            is_recording: false,
            last_records: vec![],
        })
    }

    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn begin(
        &mut self,
        config: &Config,
        kernel: &Kernel,
        launch: LaunchValues,
        memory: &Memory,
    ) {
        (self.edges, self.kernel) = (0, Some(kernel.clone()));
        match launch.commands {
            Some(_) => self.drawing = Some((config.clone(), launch, memory.clone())),
            None => self.launch = Some(tesla_model::LockStep::new(config, launch, memory)),
        }
        if let (true, Some(model)) = (self.is_recording, &mut self.launch) {
            model.start_recording();
        }
    }

    /// The records since the last call that the hardware has confirmed; after a launch, all the rest.
    pub fn take_records(&mut self) -> Vec<Record> {
        match &mut self.launch {
            Some(model) => model.take_records(self.cycle, false),
            None => std::mem::take(&mut self.last_records),
        }
    }

    fn stop_following(&mut self) -> Option<tesla_model::LockStep> {
        let mut model = self.launch.take()?;
        self.last_records = model.take_records(self.cycle, true);
        Some(model)
    }

    /// Looks at the hardware after a tick, which is in this shader `cycle`.
    pub fn sample(&mut self, engine: &Engine, tick: Tick, cycle: u64) -> Result<(), String> {
        self.edges += 1;
        if !tick.domains.intersects(self.shader) {
            return Ok(());
        }
        self.cycle = cycle;
        let registers = self.kernel.as_ref().map_or(0, |kernel| kernel.registers);
        let events: Vec<_> = self.sms.iter_mut().map(|sm| sm.events(engine, registers)).collect();
        let outcome = self.launch.as_mut().map_or(Ok(()), |model| model.follow(events.into_iter()));
        outcome.inspect_err(|_| self.abandon()).map_err(|it| self.locate(it))
    }

    /// The message, with the kernel and the source line.
    fn locate(&self, Mismatch { what, pc }: Mismatch) -> String {
        let Some(kernel) = &self.kernel else { return what };
        let place = pc.map(|pc| format!("at {} ", Location::of(kernel, pc))).unwrap_or_default();
        format!("{what}\n  {place}in `{}`", kernel.name)
    }

    /// Stops following a launch that has failed.
    pub fn abandon(&mut self) {
        self.stop_following();
        self.drawing = None;
    }

    /// Compares what a launch that the hardware completed has left behind.
    pub fn end(
        &mut self,
        memory: &Memory,
        counted: impl Fn(Counter) -> Option<u64>,
    ) -> Result<(), String> {
        let outcome = match self.drawing.take() {
            Some((config, launch, wanted)) => {
                tesla_model::LockStep::compare_drawing(&config, launch, wanted, memory, self.edges)
            }
            None => self.stop_following().map_or(Ok(()), |model| model.end(memory, counted)),
        };
        outcome.map_err(|it| self.locate(it))
    }
}

impl Sm {
    /// What it does at the next edge. A warp that starts has `count` registers.
    fn events(&mut self, engine: &Engine, count: u32) -> Vec<Event> {
        let mut events = events(engine, &self.cores);
        for event in &mut events {
            match event {
                Event::Write { register, words } => {
                    let lanes = self.registers.entry(*register).or_default();
                    words.iter().for_each(|&(lane, word)| lanes[lane] = word);
                }
                &mut Event::Predicate { slot, predicate, mask, values } => {
                    let threads = self.predicates.entry((slot, predicate)).or_default();
                    *threads = *threads & !mask | values & mask;
                }
                Event::Start { slot, registers, leftovers, .. } => {
                    let words =
                        |at| self.registers.get(&(*registers + at)).copied().unwrap_or_default();
                    let threads =
                        |it: u8| self.predicates.get(&(*slot, it.into())).copied().unwrap_or(0);
                    leftovers.registers = (0..count).map(words).collect();
                    leftovers.predicates = (0..Predicate::TRUE.0).map(threads).collect();
                }
                _ => {}
            }
        }
        events
    }
}

/// What an SM does at the next edge, each core's older instructions first.
fn events(engine: &Engine, cores: &[Effects]) -> Vec<Event> {
    let write = |it: RowWrite| {
        let lanes = (0..LANES).filter(|&lane| it.lanes.get_bit(lane));
        let first = word(it.beat) as usize * LANES;
        let words = lanes.map(|lane| (first + lane, word(it.row[lane]))).collect();
        Event::Write { register: word(it.register), words }
    };
    let predicate = |it: PredicateWrite| Event::Predicate {
        slot: word(it.warp),
        predicate: word(it.predicate),
        mask: word(it.mask),
        values: word(it.values),
    };
    let retire = |it: ScoreboardTag| Event::Retire { tag: word(it) };
    let mut events = vec![];
    for (index, core) in (0..).zip(cores) {
        events.extend(core.writes.iter().filter_map(|tap| tap.get(engine)).map(write));
        events.extend(core.predicate_write.get(engine).map(predicate));
        events.extend(core.retire.iter().filter_map(|tap| tap.get(engine)).map(retire));
        if let Some(Issue { warp, pc, mask, .. }) = core.issue.get(engine) {
            let tag = word(ScoreboardTag { warp, entry: core.entry.get(engine) });
            events.push(Event::Issue { slot: word(warp), pc: word(pc), mask: word(mask), tag });
        }
        if let Some(NewWarp { warp, resources, .. }) = core.start.get(engine) {
            let block = core.block.get(engine);
            events.push(Event::Block([block.x, block.y, block.z].map(word)));
            events.push(Event::Start {
                slot: word(warp),
                rank: word(resources.rank),
                block_slot: word(resources.block),
                registers: index << REGISTER_BITS | word(resources.registers),
                leftovers: Leftovers::default(),
            });
        }
    }
    events
}
