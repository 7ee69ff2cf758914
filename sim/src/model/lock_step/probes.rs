//! The signals of an SM that lock-step reads.

use tesla_hw::prelude::{Maybe, Synth, Word};
use tesla_hw::reflect::Wire;
use tesla_hw::sm::register_file::write_ports;
use tesla_hw::sm::types::{Dispatch, NewWarp, PredicateWrite, RowWrite, Ticket};
use tesla_isa::Config;

use crate::engine::{Engine, EngineError, Signal};

/// Something that an SM does.
pub enum Event {
    /// The block with this x and y gets the slot of the warp that starts next.
    Block([u32; 2]),
    Start(NewWarp),
    Write(Box<RowWrite>),
    Predicate(PredicateWrite),
    Retire(Ticket),
    Issue(Box<Dispatch>),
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

pub struct Probes {
    block: Tap,
    start: Tap,
    writes: Vec<Tap>,
    predicate: Tap,
    retirements: Vec<Tap>,
    issue: Tap,
}

impl Probes {
    pub fn new(engine: &Engine, config: &Config, index: usize) -> Result<Self, EngineError> {
        let sm =
            format!("tpcs[{}].sms[{}]", index / config.sms_per_tpc, index % config.sms_per_tpc);
        let maybe = |name: &str, data| Tap::new(engine, &format!("{sm}.{name}"), &["valid"], data);
        let stream =
            |name: &str| Tap::new(engine, &format!("{sm}.{name}"), &["valid", "ready"], "data");
        let write = |port| stream(&format!("register_file.writes[{port}]"));
        let retirement = |unit| maybe(&format!("activity.retire[{unit}]"), "data");
        let units =
            engine.signal(&format!("{sm}.activity.retire"))?.width() / Maybe::<Ticket>::BITS;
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
    pub fn events(&self, engine: &Engine) -> Vec<Event> {
        let block = |id: Word| {
            let id = word(id);
            Event::Block([id & 0xffff, id >> 16])
        };
        let mut events = vec![];
        events.extend(
            self.writes.iter().filter_map(|tap| tap.get(engine)).map(Box::new).map(Event::Write),
        );
        events.extend(self.predicate.get(engine).map(Event::Predicate));
        events.extend(self.retirements.iter().filter_map(|tap| tap.get(engine)).map(Event::Retire));
        events.extend(self.issue.get(engine).map(Box::new).map(Event::Issue));
        events.extend(self.block.get(engine).map(block));
        events.extend(self.start.get(engine).map(Event::Start));
        events
    }
}

/// A field of up to 32 bits, as a number.
pub fn word(field: impl Wire) -> u32 {
    let mut words = [0];
    field.store(&mut words, 0);
    words[0] as u32
}
