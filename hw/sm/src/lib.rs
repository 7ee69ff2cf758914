//! The streaming multiprocessor.

pub mod activity;
pub mod attributes;
pub mod barriers;
pub mod batch_port;
mod block_table;
pub mod collector;
pub mod control;
pub mod fp64_unit;
pub mod front;
pub mod lsu;
pub mod memory_port;
pub mod pipe;
pub mod ray_pipe;
pub mod register_file;
pub mod scheduler;
pub mod sfu_array;
mod sm_core;
pub mod sp_array;
pub mod special;
pub mod tensor_unit;
pub mod types;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, Unit};
use tesla_memory::link::{Command, Report, Request, Response, SmIndex};

use activity::Activity;
use attributes::{AttributePort, RecordRead};
use barriers::NamedBarriers;
use batch_port::BatchPort;
use block_table::BlockTable;
use control::{Controller, Events};
use fp64_unit::SharedFp64;
use front::{FillSwitch, FrontEnd};
use lsu::LoadStoreUnit;
use memory_port::MemoryPort;
use pipe::{PipeSwitch, shared_pipes};
use ray_pipe::RayPipe;
use sfu_array::SfuArray;
use sm_core::SmCore;
use types::{Caches, Row, in_turn};

/// A streaming multiprocessor: runs the blocks that it is given, a warp at a time.
///
/// Shader domain; all ports are registered. Its cores hold the warps, and share the block table, the
/// barriers and some pipes. `tesla_isa::pipes` says which, and has each pipe's rate and latency. They
/// share a front end too, unless they are `sub_cores`.
#[derive(LogicBlock, Part)]
pub struct Sm {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Its place in the chip. Must hold still.
    pub index: Signal<In, SmIndex>,
    /// What the work distributor and the host ask.
    pub commands: Receiver<Command>,
    /// What it tells them.
    pub reports: Sender<Report>,
    /// Reads and writes of memory.
    pub requests: Sender<Request>,
    /// Their answers. Always ready.
    pub responses: Receiver<Response>,

    /// What the cores do, for traces: all in turn,
    activity: Option<Signal<Local, Activity>>,
    /// or with `sub_cores` each by itself.
    activities: Vec<Signal<Local, Activity>>,

    controller: Box<Controller>,
    block_table: BlockTable,
    barriers: Option<Box<NamedBarriers>>,
    /// One for all cores, or one for each.
    front_ends: Vec<FrontEnd>,
    /// For their instruction caches, and for their constant caches.
    fills: [FillSwitch; 2],
    cores: Vec<SmCore>,
    /// One for each shared pipe,
    switches: Vec<PipeSwitch>,
    /// whose kinds are these.
    _shared: Vec<Unit>,
    sfu_array: Option<Box<SfuArray>>,
    lsu: Box<LoadStoreUnit>,
    fp64: Option<Box<SharedFp64>>,
    ray_pipe: Option<Box<RayPipe>>,
    memory_port: MemoryPort,
    batch_port: Option<BatchPort>,
}

impl Sm {
    /// An SM of the configuration.
    pub fn new(config: &Config) -> Self {
        let cores = config.cores_per_sm;
        let sub_cores = if config.sub_cores { cores } else { 0 };
        let shared: Vec<_> = shared_pipes(config).map(|pipe| pipe.unit).collect();
        Self {
            activity: (sub_cores == 0).then(Signal::default),
            activities: repeat(sub_cores, Signal::default),
            controller: Box::new(Controller::new(config)),
            block_table: BlockTable::new(config),
            barriers: config.named_barriers.then(|| Box::new(NamedBarriers::new(config))),
            front_ends: repeat(sub_cores.max(1), || FrontEnd::new(config)),
            fills: std::array::from_fn(|_| FillSwitch::new(sub_cores.max(1))),
            cores: repeat(cores, || SmCore::new(config)),
            switches: shared_pipes(config).map(|pipe| PipeSwitch::new(pipe, config)).collect(),
            sfu_array: shared.contains(&Unit::Sfu).then(|| Box::new(SfuArray::new(config))),
            lsu: Box::new(LoadStoreUnit::new(config)),
            fp64: shared.contains(&Unit::Fp64).then(|| Box::new(SharedFp64::new(config))),
            ray_pipe: shared.contains(&Unit::Ray).then(|| Box::new(RayPipe::new(config))),
            _shared: shared,
            memory_port: MemoryPort::new(config.has_graphics()),
            batch_port: config.has_graphics().then(BatchPort::default),
            ..Self::default()
        }
    }
}

/// The number of a shared pipe's switch.
fn switch(shared: &[Unit], unit: Unit) -> usize {
    shared.iter().take_while(|&&other| other != unit).count()
}

impl Logic for Sm {
    #[hdl_gen]
    fn update(&mut self) {
        self.wire_controller();
        self.wire_cores();
        self.wire_front_ends();
        self.wire_shared_pipes();
        self.wire_draws();
        self.wire_counters();
    }
}

#[hdl_fn]
impl Sm {
    /// Launches, blocks, and what the host can see.
    fn wire_controller(&mut self) {
        let (controller, blocks) = (&mut self.controller, &mut self.block_table);
        connect(&mut self.commands, &mut controller.commands);
        connect(&mut controller.reports, &mut self.reports);
        connect(&mut controller.new_warps, &mut blocks.new_warps);
        blocks.kept_shut.next = controller.launching.val();
        controller.occupied.next = blocks.occupied.val();
        let fills = self.front_ends.iter().any(|it| it.filling.val() != Caches::default());
        controller.quiet.next = self.lsu.stores_done.val() && !fills;
        connect(&mut controller.inspect, &mut blocks.inspect);
        controller.inspected_wait.next = blocks.inspected_wait.val();
        controller.inspected_context.next = blocks.inspected_context.val();
    }

    /// The cores take turns at the barriers, and only one at a time has a fault.
    fn wire_cores(&mut self) {
        let (controller, blocks) = (&mut self.controller, &mut self.block_table);
        let mut fault = Maybe::default();
        for (c, core) in self.cores.iter_mut().enumerate() {
            core.index.next = c.to_bits();
            core.sm.next = self.index.val();
            core.launch.next = controller.launch.val();
            core.starts.next = controller.starts.val();
            core.new_block.next = controller.new_block.val();
            core.halt.next = controller.halt.val();
            controller.threads.next = core.threads.val();
            core.running.next = blocks.occupied.val().any();
            core.pixel_slots.next = 0.into();
            connect(&mut blocks.cores[c], &mut core.warps);
            for (switch, socket) in self.switches.iter_mut().zip(&mut core.shared) {
                connect(&mut switch.cores[c], socket);
            }
            core.pass.next = self.lsu.pass.val();
            fault = in_turn(c, fault, core.fault_record.val());
        }
        controller.fault_records[0].next = fault;

        if let Some(barriers) = &mut self.barriers {
            barriers.start.next = blocks.new_warps.taken().map(|it| it.warp);
            barriers.occupied.next = blocks.occupied.val();
            barriers.shut.next = blocks.shut.val();
            blocks.kept_shut.next = controller.launching.val() | barriers.keeps_shut.val();
            for (port, core) in barriers.cores.iter_mut().zip(&mut self.cores) {
                if let Some(socket) = &mut core.barriers {
                    connect(port, socket);
                }
            }
        }
    }

    /// Cores that share a front end take turns at it. The caches are the memory port's first clients.
    fn wire_front_ends(&mut self) {
        let sharers = self.cores.len() / self.front_ends.len();
        for (f, front_end) in self.front_ends.iter_mut().enumerate() {
            front_end.launch.next = self.controller.launch.val();
            front_end.invalidate.next = self.controller.invalidate.val();
            let mut fetch = Maybe::default();
            for sharer in 0..sharers {
                let core = &mut self.cores[f + sharer];
                fetch = in_turn(sharer, fetch, core.fetch.val());
                core.fetched.next = front_end.fetched.val();
                core.filling.next = front_end.filling.val();
            }
            front_end.fetch.next = fetch;
            front_end.constant_load.offer(false, 0.into());
            for (cache, fills) in self.fills.iter_mut().enumerate() {
                connect(&mut front_end.requests[cache], &mut fills.from_caches[f]);
                front_end.responses[cache].next = fills.to_caches[f].val();
            }
        }
        for (cache, fills) in self.fills.iter_mut().enumerate() {
            connect(&mut fills.requests, &mut self.memory_port.from_clients[cache]);
            fills.response.next = self.memory_port.to_clients[cache].val();
        }
    }

    fn wire_shared_pipes(&mut self) {
        let (controller, lsu, memory) =
            (&mut self.controller, &mut self.lsu, &mut self.memory_port);
        let (loads, client) = (switch(&self._shared, Unit::Lsu), self.fills.len());
        for (port, socket) in lsu.ports.iter_mut().zip(&mut self.switches[loads].ports) {
            connect(port, socket);
        }
        lsu.invalidate.next = controller.invalidate.val();
        lsu.index.next = self.index.val();
        lsu.launch.next = controller.launch.val();
        connect(&mut lsu.constant_load, &mut self.front_ends[0].constant_load);
        lsu.constant_word.next = self.front_ends[0].constant_word.val();
        connect(&mut lsu.requests, &mut memory.from_clients[client]);
        lsu.response.next = memory.to_clients[client].val();
        connect(&mut memory.requests, &mut self.requests);
        connect(&mut self.responses, &mut memory.responses);
        controller.fault_records[1].next = lsu.fault_record.val();

        if let Some(sfus) = &mut self.sfu_array {
            connect(&mut sfus.port, &mut self.switches[switch(&self._shared, Unit::Sfu)].ports[0]);
        }
        if let Some(fp64) = &mut self.fp64 {
            connect(&mut fp64.port, &mut self.switches[switch(&self._shared, Unit::Fp64)].ports[0]);
        }
        if let (Some(rays), Some(fetches)) = (&mut self.ray_pipe, &mut lsu.fetches) {
            connect(&mut rays.port, &mut self.switches[switch(&self._shared, Unit::Ray)].ports[0]);
            connect(fetches, &mut rays.fetches);
            rays.launch.next = controller.launch.val();
            if rays.fault_record.val().valid {
                controller.fault_records[1].next = rays.fault_record.val();
            }
        }
    }

    /// The TPC fills shared memory, and the SFUs read it: those of several cores in turn.
    fn wire_draws(&mut self) {
        let (launch, client) = (self.controller.launch.val(), self.fills.len() + 1);
        if let (Some(port), Some(batches)) = (&mut self.batch_port, &mut self.controller.batches)
            && let Some(records) = &mut self.lsu.records
        {
            port.shared_bytes.next = launch.shared_bytes;
            port.delivery.next = self.memory_port.to_clients[client].val();
            connect(&mut port.requests, &mut self.memory_port.from_clients[client]);
            connect(&mut port.link, batches);
            records.fill.next = port.fill.val();
            let (words, mut read) = (records.words.val(), Maybe::<RecordRead>::default());
            if let Some(sfus) = &mut self.sfu_array
                && let Some(draw) = &mut sfus.draw
            {
                read = show_records(draw, port, launch.drawing, words);
            }
            for (c, core) in self.cores.iter_mut().enumerate() {
                core.pixel_slots.next = port.pixel_slots.val();
                if let Some(draw) = &mut core.draw {
                    read = in_turn(c, read, show_records(draw, port, launch.drawing, words));
                }
            }
            records.read.next = read;
        }
    }

    /// Each front end's cores have a set of counters. The first also counts for the shared pipes.
    fn wire_counters(&mut self) {
        let sharers = self.cores.len() / self.front_ends.len();
        for (f, front_end) in self.front_ends.iter().enumerate() {
            let (hits, misses) = (front_end.hits.val(), front_end.misses.val());
            let (mut activity, mut events) =
                (Activity::default(), Events { hits, misses, ..Events::default() });
            for sharer in 0..sharers {
                let record = &self.cores[f + sharer].activity;
                activity = record.added_to(sharer, activity);
                events.diverged |= record.diverged.val();
                events.bank_conflict |= record.bank_conflict.val();
                events.tensors.set_bit(sharer, record.tensor_works.val());
            }
            self.controller.activity[f].next = activity;
            self.controller.events[f].next = events;
            if let Some(traced) = &mut self.activity {
                traced.next = activity;
            } else {
                self.activities[f].next = activity;
            }
        }
        self.controller.events[0].next.lsu = self.lsu.events.val();
        if let Some(rays) = &self.ray_pipe {
            self.controller.events[0].next.ray = rays.events.val();
        }
    }
}

/// Shows some SFUs the batches, and the `words` last read. Gives what they read next.
#[hdl_fn]
fn show_records(
    sfus: &mut AttributePort,
    batches: &BatchPort,
    drawing: bool,
    words: Row,
) -> Maybe<RecordRead> {
    sfus.drawing.next = drawing;
    sfus.layout.next = batches.layout.val();
    sfus.slot.next = batches.slot.val();
    sfus.words.next = words;
    sfus.read.val()
}
