//! Shows the model what the hardware's SMs do, so that it can [follow them](tesla_model::LockStep).

use tesla_engine::{Domains, Engine, EngineError, Signal, Tick};
use tesla_hw::prelude::{Maybe, Synth, Word};
use tesla_hw::reflect::Wire;
use tesla_hw::sm::register_file::write_ports;
use tesla_hw::sm::types::{Dispatch, LANES, NewWarp, PredicateWrite, RowWrite, ScoreboardTag};
use tesla_isa::Config;
use tesla_isa::host::{Counter, LaunchValues};
use tesla_model::Event;
use tesla_model::memory::Memory;

pub struct LockStep {
    shader: Domains,
    probes: Vec<Probes>,
    launch: Option<tesla_model::LockStep>,
}

impl LockStep {
    pub fn new(engine: &Engine, config: &Config) -> Result<Self, EngineError> {
        let probes = (0..config.sms()).map(|sm| Probes::new(engine, config, sm));
        let probes = probes.collect::<Result<_, _>>()?;
        Ok(Self { shader: engine.domain("shader")?, probes, launch: None })
    }

    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn begin(&mut self, config: &Config, launch: LaunchValues, memory: &Memory) {
        self.launch = Some(tesla_model::LockStep::new(config, launch, memory));
    }

    /// Looks at the hardware after a tick.
    pub fn sample(&mut self, engine: &Engine, tick: Tick) -> Result<(), String> {
        let running = tick.domains.intersects(self.shader);
        let Some(model) = self.launch.as_mut().filter(|_| running) else { return Ok(()) };
        let outcome = model.follow(self.probes.iter().map(|sm| sm.events(engine)));
        outcome.inspect_err(|_| self.launch = None)
    }

    /// Stops following a launch that has failed.
    pub fn abandon(&mut self) {
        self.launch = None;
    }

    /// Compares what a launch that the hardware completed has left behind.
    pub fn end(
        &mut self,
        memory: &Memory,
        counted: impl Fn(Counter) -> Option<u64>,
    ) -> Result<(), String> {
        self.launch.take().map_or(Ok(()), |model| model.end(memory, counted))
    }
}

/// A payload, and the signals that are all high when it moves.
struct Tap {
    conditions: Vec<Signal>,
    data: Signal,
}

impl Tap {
    fn new(
        engine: &Engine,
        name: &str,
        conditions: &[&str],
        data: &str,
    ) -> Result<Self, EngineError> {
        let field = |field: &&str| engine.signal(&format!("{name}.{field}"));
        let conditions = conditions.iter().map(field).collect::<Result<_, _>>()?;
        Ok(Self { conditions, data: field(&data)? })
    }

    fn get<T: Wire>(&self, engine: &Engine) -> Option<T> {
        let moves = self.conditions.iter().all(|&signal| engine.get_u64(signal) == 1);
        moves.then(|| engine.get(self.data))
    }
}

struct Probes {
    block: Tap,
    start: Tap,
    writes: Vec<Tap>,
    predicate: Tap,
    retirements: Vec<Tap>,
    issue: Tap,
}

impl Probes {
    fn new(engine: &Engine, config: &Config, index: usize) -> Result<Self, EngineError> {
        let sm =
            format!("tpcs[{}].sms[{}]", index / config.sms_per_tpc, index % config.sms_per_tpc);
        let maybe = |name: &str, data| Tap::new(engine, &format!("{sm}.{name}"), &["valid"], data);
        let stream =
            |name: &str| Tap::new(engine, &format!("{sm}.{name}"), &["valid", "ready"], "data");
        let write = |port| stream(&format!("register_file.writes[{port}]"));
        let retirement = |unit| maybe(&format!("activity.retire[{unit}]"), "data");
        let units =
            engine.signal(&format!("{sm}.activity.retire"))?.width() / Maybe::<ScoreboardTag>::BITS;
        Ok(Self {
            block: maybe("controller.new_block", "data.id")?,
            start: stream("scheduler.start")?,
            writes: (0..write_ports(config)).map(write).collect::<Result<_, _>>()?,
            predicate: maybe("scheduler.predicate_write", "data")?,
            retirements: (0..units).map(retirement).collect::<Result<_, _>>()?,
            issue: maybe("dispatch", "data")?,
        })
    }

    /// What the SM does at the next edge, older instructions first.
    fn events(&self, engine: &Engine) -> Vec<Event> {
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
        let issue = |it: Dispatch| Event::Issue {
            slot: word(it.tag.warp),
            pc: word(it.pc),
            mask: word(it.mask),
            tag: word(it.tag),
        };
        let block = |id: Word| Event::Block([word(id) & 0xffff, word(id) >> 16]);
        let start = |it: NewWarp| Event::Start {
            slot: word(it.warp),
            rank: word(it.resources.rank),
            block_slot: word(it.resources.block),
            registers: word(it.resources.registers),
        };
        let mut events = vec![];
        events.extend(self.writes.iter().filter_map(|tap| tap.get(engine)).map(write));
        events.extend(self.predicate.get(engine).map(predicate));
        events.extend(self.retirements.iter().filter_map(|tap| tap.get(engine)).map(retire));
        events.extend(self.issue.get(engine).map(issue));
        events.extend(self.block.get(engine).map(block));
        events.extend(self.start.get(engine).map(start));
        events
    }
}

/// A field of up to 32 bits, as a number.
fn word(field: impl Wire) -> u32 {
    let mut words = [0];
    field.store(&mut words, 0);
    words[0] as u32
}
