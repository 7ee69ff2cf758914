//! Records runs of a block that an oracle has accepted.

use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tesla_hw::catalog;
use tesla_hw::reflect::Part;
use tesla_isa::assemble;
use tesla_sim::driver::{Device, Launch};
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer};
use tesla_sim::vectors::{Layout, Ports, Vectors};

use super::Effort;
use crate::block::{Block, find_within};
use crate::harness::{Failure, Instrument, Property, Runner};
use crate::programs::Program;

/// No case of a property begins after this many edges: by default, and if their number is given.
const EDGES: usize = 60_000;
const MOST_EDGES: usize = 500_000;
/// The edges of one run that are kept. A block without a clock has runs of a hundredth of that.
const LONGEST: usize = 10_000;
/// By default, the programs that run on a whole chip.
const PROGRAMS: u32 = 3;

/// Two warps' ways through the SPs, the SFUs, a branch, shared memory and global memory. The second
/// comes late to the barrier, behind which the first reads what it has written.
const KERNEL: &str = "
    .param data
    .shared 256
    s2r r0, tid.x
    shl r0, r0, 2
    iadd r1, r0, data
    isetp.lt.u p0, r0, 168
    mov r3, r0
    @p0 bra store
    ld.global r2, [r1]
    rcp r3, r2
    fmad r3, r3, r2, r2
    store: st.shared [r0], r3
    bar
    xor r0, r0, 252
    ld.shared r3, [r0]
    st.global [r1], r3
    exit";

/// A block's ports from one reset to the next.
pub(crate) struct Run {
    /// What drove the block, and judged it.
    pub source: String,
    pub vectors: Vectors,
}

/// The runs of each property that tests this design, alone or within a larger block. If there is none,
/// it is watched inside a chip whose programs run in lock-step with the model. There is at least one run.
pub(crate) fn record(block: &Block, effort: &Effort) -> Result<Vec<Run>, Failure> {
    let layout = Engine::new(EngineKind::RustHdl, block.build()).map_err(Failure::of)?.ports();
    let (layout, home) = (Arc::new(Layout::new(&layout)), block.home());
    let mut runs = vec![];
    // The chip's properties run far too long for an event-driven simulator.
    let is_own = |it: &&Property| it.block == home && !it.full && home != catalog::BLOCKS[0].name;
    for property in Property::all().into_iter().filter(is_own) {
        let most = if effort.cases.is_some() { MOST_EDGES } else { EDGES };
        let scout = Arc::new(Scout { block: block.clone(), tape: Tape::new(&layout), most });
        property.run(&Runner {
            config: Some(block.config.clone()),
            seed: effort.seed,
            cases: effort.cases.or(Some(EDGES as u32)),
            instrument: Some(scout.clone()),
            ..Runner::default()
        })?;
        runs.extend(scout.tape.finish(&format!("the property {}", property.name())));
    }
    if runs.is_empty() {
        runs = in_the_chip(block, &layout, effort).map_err(Failure::of)?;
    }
    Ok(runs)
}

fn in_the_chip(
    block: &Block,
    layout: &Arc<Layout>,
    effort: &Effort,
) -> Result<Vec<Run>, Box<dyn Error>> {
    let (config, tape) = (&block.config, Tape::new(layout));
    let path = find_within(&*catalog::gpu(config), &*block.build());
    let path = path.ok_or("no property tests this block, and this GPU has none like it")?;
    let device = || -> Result<_, Box<dyn Error>> {
        let mut engine = Engine::new(EngineKind::Fast, catalog::gpu(config))?;
        tape.attach(&mut engine, &path)?;
        let mut device = Device::on_engine(config, engine)?;
        device.start_lock_step()?;
        Ok(device)
    };

    let mut first = device()?;
    let data: Vec<_> = (1..=64u8).flat_map(|n| f32::from(n).to_le_bytes()).collect();
    let address = first.memory_mut().allocate(data.len() as u64)?;
    first.memory_mut().write(address, &data)?;
    first.launch(&assemble("testbench.s", KERNEL)?, &Launch::linear(1, 64, &[address]))?;
    drop(first);
    for number in 1..effort.cases.unwrap_or(PROGRAMS) {
        let seed = effort.seed.wrapping_mul(1 << 32).wrapping_add(number.into());
        let program = Program { seed, length: 16, grid: [2, 1, 1], block: [40, 1, 1] };
        program.run(&mut device()?).map_err(|error| error.to_string())?;
    }
    let runs = Vec::from_iter(tape.finish("a kernel that agreed with the model"));
    if runs.is_empty() { Err("the block was never reset".into()) } else { Ok(runs) }
}

/// Runs that engines and their owners' caller share.
#[derive(Clone)]
struct Tape {
    layout: Arc<Layout>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    runs: Vec<Vectors>,
    edges: usize,
    /// Some engine has had the block,
    has_found: bool,
    /// and the last one has not.
    is_idle: bool,
}

impl Tape {
    fn new(layout: &Arc<Layout>) -> Self {
        Self { layout: layout.clone(), state: Arc::default() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the block at `path` in an engine.
    fn attach(&self, engine: &mut Engine, path: &str) -> Result<(), EngineError> {
        let prefix = if path.is_empty() { String::new() } else { format!("{path}.") };
        let ports = Ports::new(engine, &self.layout, &prefix)?;
        let longest = if self.layout.has_clock() { LONGEST } else { LONGEST / 100 };
        engine.observe(Head { tape: self.clone(), ports, longest, runs: vec![] });
        Ok(())
    }

    fn finish(&self, source: &str) -> impl Iterator<Item = Run> {
        let runs =
            std::mem::take(&mut self.lock().runs).into_iter().filter(Vectors::checks_anything);
        runs.map(|vectors| Run { source: source.into(), vectors })
    }
}

/// Records one engine.
struct Head {
    tape: Tape,
    ports: Ports,
    longest: usize,
    runs: Vec<Vectors>,
}

impl Observer for Head {
    fn edge(&mut self, engine: &Engine, domains: Domains) -> Result<(), EngineError> {
        self.ports.record(engine, domains, &mut self.runs, self.longest);
        self.tape.lock().edges += 1;
        Ok(())
    }

    fn end(&mut self, _: &Engine) {
        self.tape.lock().runs.append(&mut self.runs);
    }
}

/// Records a property's engines that have the block, and spares it the others.
struct Scout {
    block: Block,
    tape: Tape,
    most: usize,
}

impl Instrument for Scout {
    fn engine(&self, kind: EngineKind, design: Box<dyn Part>) -> Result<Engine, EngineError> {
        let path = find_within(&*design, &*self.block.build());
        let mut engine = Engine::new(kind, design)?;
        path.iter().try_for_each(|path| self.tape.attach(&mut engine, path))?;
        let state = &mut *self.tape.lock();
        (state.has_found, state.is_idle) = (state.has_found || path.is_some(), path.is_none());
        Ok(engine)
    }

    /// The Verilog's assertions would fail on them.
    fn admits_preludes(&self) -> bool {
        false
    }

    fn admits(&self, _check: usize, case: Option<u32>) -> bool {
        let state = &mut *self.tape.lock();
        // A check that has shown no engine gets one case.
        let is_wanted = case.is_none() || !state.is_idle && (state.has_found || case == Some(0));
        is_wanted && state.edges < self.most
    }
}
