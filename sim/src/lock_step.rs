//! Shows the model what the hardware's SMs do, so that it can [follow them](tesla_model::LockStep).

use tesla_engine::{Domains, Engine, EngineError, Tick};
use tesla_hw::sm::activity::Issue;
use tesla_hw::sm::types::{LANES, NewWarp, PredicateWrite, REGISTER_BITS, RowWrite, ScoreboardTag};
use tesla_isa::Config;
use tesla_isa::host::{Counter, LaunchValues};
use tesla_model::Event;
use tesla_model::graphics::Renderer;
use tesla_model::memory::Memory;

use crate::activity::{Effects, word};

pub struct LockStep {
    shader: Domains,
    /// The cores of each SM.
    sms: Vec<Vec<Effects>>,
    launch: Option<tesla_model::LockStep>,
    /// A command buffer, with the memory that it began with. Only its results are compared.
    drawing: Option<(Config, LaunchValues, Memory)>,
}

impl LockStep {
    pub fn new(engine: &Engine, config: &Config) -> Result<Self, EngineError> {
        let sms = (0..config.sms()).map(|sm| Effects::of_sm(engine, config, sm));
        let sms = sms.collect::<Result<_, _>>()?;
        Ok(Self { shader: engine.domain("shader")?, sms, launch: None, drawing: None })
    }

    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn begin(&mut self, config: &Config, launch: LaunchValues, memory: &Memory) {
        match launch.commands {
            Some(_) => self.drawing = Some((config.clone(), launch, memory.clone())),
            None => self.launch = Some(tesla_model::LockStep::new(config, launch, memory)),
        }
    }

    /// Looks at the hardware after a tick.
    pub fn sample(&mut self, engine: &Engine, tick: Tick) -> Result<(), String> {
        let running = tick.domains.intersects(self.shader);
        let Some(model) = self.launch.as_mut().filter(|_| running) else { return Ok(()) };
        let outcome = model.follow(self.sms.iter().map(|cores| events(engine, cores)));
        outcome.inspect_err(|_| self.launch = None)
    }

    /// Stops following a launch that has failed.
    pub fn abandon(&mut self) {
        (self.launch, self.drawing) = (None, None);
    }

    /// Compares what a launch that the hardware completed has left behind.
    pub fn end(
        &mut self,
        memory: &Memory,
        counted: impl Fn(Counter) -> Option<u64>,
    ) -> Result<(), String> {
        if let Some((config, launch, wanted)) = self.drawing.take() {
            return compare_drawing(&config, launch, wanted, memory);
        }
        self.launch.take().map_or(Ok(()), |model| model.end(memory, counted))
    }
}

/// Runs a command buffer on the model, and compares every allocation with what the hardware `got`.
fn compare_drawing(
    config: &Config,
    launch: LaunchValues,
    mut wanted: Memory,
    got: &Memory,
) -> Result<(), String> {
    let ended = Renderer::new(config, launch, &mut wanted, &mut |_| true).run();
    ended.or(Err("the model does not run the command buffer to its end"))?;
    match got.first_difference(&wanted).filter(|&address| address < wanted.mapped().end) {
        Some(address) => {
            let [got, wanted] = [got, &wanted].map(|it| it.load_word(address));
            Err(format!("the word at {address:#x} ends as {got:#010x}, not {wanted:#010x}"))
        }
        None => Ok(()),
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
            let block = word(core.block.get(engine));
            events.push(Event::Block([block & 0xffff, block >> 16]));
            events.push(Event::Start {
                slot: word(warp),
                rank: word(resources.rank),
                block_slot: word(resources.block),
                registers: index << REGISTER_BITS | word(resources.registers),
            });
        }
    }
    events
}
