//! Records runs of a block that an oracle has accepted.

use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tesla_export::netlist::Netlist;
use tesla_export::verilog::{File, Options, Verilog};
use tesla_hw::catalog;
use tesla_hw::catalog::{BLOCKS, Entry};
use tesla_hw::reflect::{Kind, Part, members};
use tesla_isa::{Config, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch};
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer};

use crate::harness::{Failure, Instrument, Property, Runner};
use crate::stimulus::{Recorder, Recording};

/// No case of a property begins after this many edges, and its record ends at twice as many.
const EDGES: usize = 1000;

/// A warp's way through the SPs, the SFUs, a branch, shared memory and global memory.
const KERNEL: &str = "
    .param data
    .shared 128
    s2r r0, tid.x
    shl r0, r0, 2
    iadd r1, r0, data
    ld.global r2, [r1]
    rcp r3, r2
    isetp.lt.u p0, r0, 40
    @p0 bra store
    fmad r3, r3, r2, r2
    store: st.shared [r0], r3
    xor r0, r0, 4
    ld.shared r3, [r0]
    st.global [r1], r3
    exit";

/// A block's ports from power-up on.
pub(crate) struct Run {
    /// What drove the block, and judged it.
    pub source: String,
    pub recording: Recording,
}

/// A run of each property that tests just this design. If there is none, the design is watched
/// inside a chip whose kernel gives the model's results. There is at least one run.
pub(crate) fn record(entry: &Entry, config: &Config) -> Result<Vec<Run>, Failure> {
    let block = entry.build(config);
    let wanted = verilog(&*block).map_err(Failure::of)?;
    let mut runs = vec![];
    // The chip's properties run far too long for an event-driven simulator.
    let is_own = |it: &&Property| it.block == entry.name && !it.full && it.block != BLOCKS[0].name;
    for property in Property::all().into_iter().filter(is_own) {
        let scout = Arc::new(Scout { wanted: wanted.clone(), tape: Tape::default() });
        let (config, cases) = (Some(config.clone()), Some(EDGES as u32));
        property.run(&Runner {
            config,
            cases,
            instrument: Some(scout.clone()),
            ..Runner::default()
        })?;
        let source = format!("the property {}", property.name());
        runs.extend(scout.tape.finish().map(|recording| Run { source, recording }));
    }
    if runs.is_empty() {
        let recording = in_the_chip(block, &wanted, config).map_err(Failure::of)?;
        runs.push(Run { source: "a kernel that agreed with the model".into(), recording });
    }
    Ok(runs)
}

/// Two designs are the same if this is.
fn verilog(block: &dyn Part) -> Result<Vec<File>, EngineError> {
    let netlist =
        Netlist::lower(block).map_err(|error| EngineError::BadDesign(error.to_string()))?;
    Ok(Verilog::new(&netlist, &Options::default()).files().to_vec())
}

fn in_the_chip(
    block: Box<dyn Part>,
    wanted: &[File],
    config: &Config,
) -> Result<Recording, Box<dyn Error>> {
    let (chip, Kind::Block(info)) = (catalog::gpu(config), block.kind()) else {
        return Err("only a block has a testbench".into());
    };
    let prefix = find(&*chip, info.full_name, wanted, "");
    let prefix = prefix.ok_or("no property tests this block, and this GPU has none like it")?;
    let ports = Engine::new(EngineKind::RustHdl, block)?.ports();
    let (mut engine, tape) = (Engine::new(EngineKind::Fast, chip)?, Tape::default());
    tape.lock().recorder = Some(Recorder::new(&engine, ports, &prefix)?);
    engine.observe(Head { tape: tape.clone(), most: usize::MAX });

    let kernel = assemble("testbench.s", KERNEL)?;
    let run = |mut device: Device| -> Result<_, Box<dyn Error>> {
        let mut data: Vec<_> = (1..=32u8).flat_map(|n| f32::from(n).to_le_bytes()).collect();
        let address = device.memory_mut().allocate(data.len() as u64)?;
        device.memory_mut().write(address, &data)?;
        device.launch(&kernel, &Launch::linear(1, 32, &[address]))?;
        device.memory().read(address, &mut data)?;
        Ok(data)
    };
    if run(Device::on_engine(config, engine)?)? != run(Device::new(config, DeviceKind::Model)?)? {
        return Err("the chip disagrees with the model".into());
    }
    Ok(tape.finish().ok_or("the block was never clocked")?)
}

/// The path to the first block of a type whose Verilog is `wanted`, as the start of a signal's name.
fn find(part: &dyn Part, type_name: &str, wanted: &[File], path: &str) -> Option<String> {
    let dotted = if path.is_empty() { String::new() } else { format!("{path}.") };
    if matches!(part.kind(), Kind::Block(info) if info.full_name == type_name) {
        return verilog(part).is_ok_and(|found| found == wanted).then_some(dotted);
    }
    members(part).enumerate().filter(|it| it.1.part.port().is_none()).find_map(|(index, member)| {
        let path = match member.name {
            "" => format!("{path}[{index}]"),
            name => format!("{dotted}{name}"),
        };
        find(member.part, type_name, wanted, &path)
    })
}

/// A recording that an engine and its owner's caller share.
#[derive(Clone, Default)]
struct Tape(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    recorder: Option<Recorder>,
    edges: usize,
    /// The present check is of another design, or the recording is over.
    is_idle: bool,
}

impl Tape {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn finish(&self) -> Option<Recording> {
        self.lock().recorder.take().map(|it| it.recording).filter(|it| it.edges() > 0)
    }
}

/// Puts the first `most` edges of an engine on a tape.
struct Head {
    tape: Tape,
    most: usize,
}

impl Observer for Head {
    fn edge(&mut self, engine: &Engine, domains: Domains) -> Result<(), EngineError> {
        let state = &mut *self.tape.lock();
        if let Some(recorder) = state.recorder.as_mut().filter(|_| state.edges < self.most) {
            recorder.sample(engine, Some(domains));
            state.edges += 1;
        }
        Ok(())
    }
}

/// Records the first engine of a property that runs the wanted design, and spares it the others.
struct Scout {
    wanted: Vec<File>,
    tape: Tape,
}

impl Instrument for Scout {
    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError> {
        let state = &mut *self.tape.lock();
        state.is_idle = state.recorder.is_some() || verilog(&*block)? != self.wanted;
        let mut engine = Engine::new(kind, block)?;
        if !state.is_idle {
            state.recorder = Some(Recorder::new(&engine, engine.ports(), "")?);
            engine.observe(Head { tape: self.tape.clone(), most: 2 * EDGES });
        }
        Ok(engine)
    }

    /// The Verilog's assertions would fail on them.
    fn admits_preludes(&self) -> bool {
        false
    }

    fn admits(&self, _check: usize, case: Option<u32>) -> bool {
        let state = &mut *self.tape.lock();
        if case.is_none() {
            state.is_idle = state.recorder.is_some();
        }
        // A property that runs no engine gets one case.
        !state.is_idle
            && state.edges < EDGES
            && (state.recorder.is_some() || case.unwrap_or(0) == 0)
    }
}
