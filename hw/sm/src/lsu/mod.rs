//! The load/store unit: a warp's access becomes half-warps, then passes, then steps of one row.

mod address;
mod coalescer;
mod load_queue;
mod off_chip;
mod on_chip;
mod records;
mod shared;
mod splitter;
mod stepper;
mod write_back;

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_memory::link::{Request, Response, SmIndex};
use tesla_vocabulary::Space;

use address::AddressUnit;
pub use coalescer::{Coalescer, Demand, Transaction};
use off_chip::OffChip;
use on_chip::OnChip;
pub use on_chip::RecordPort;
use records::Step;
pub(crate) use records::extra_words;
pub use shared::{SharedAccess, SharedMemory};
use splitter::Splitter;
use stepper::Stepper;
use write_back::WriteBack;

use super::activity::PassEvent;
use super::collector::Collector;
use super::front::CacheOffset;
use super::pipe::PipePort;
use super::types::{FaultRecord, Launch};

/// What the load/store unit does in one clock, for the counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct LsuEvents {
    /// A transaction begins for a global load,
    pub global_load: bool,
    /// a global store,
    pub global_store: bool,
    /// a local load,
    pub local_load: bool,
    /// or a local store.
    pub local_store: bool,
    /// A half-warp goes over shared memory once more.
    pub replay: bool,
    /// A transaction begins for a global atomic.
    pub global_atomic: bool,
    /// A group of threads goes to the texture unit.
    pub texture: bool,
}

/// Performs loads, stores, atomics, texture fetches and outputs in the order of their issue.
///
/// Shader domain; eight lanes a clock, so a warp in four clocks at best. Each half-warp is served in
/// passes: one for each memory transaction, round of shared-memory banks or constant word. What
/// waits for an answer from memory does so in a queue of its own, so that later accesses go on.
#[derive(LogicBlock, Part)]
pub struct LoadStoreUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The SM's place in the chip.
    pub index: Signal<In, SmIndex>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,

    /// The cores. It reads addresses, and data to store, atomics' operands or coordinates.
    pub port: PipePort,

    /// A lookup in the constant cache.
    pub constant_load: Sender<CacheOffset>,
    /// Its word, one clock after it was taken.
    pub constant_word: Signal<In, Word>,
    /// Transactions.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,
    /// Memory has every store so far.
    pub stores_done: Signal<Out, bool>,
    /// With graphics: the way to the batches' records in shared memory.
    pub records: Option<RecordPort>,

    /// A bad address. Its half-warp's faulty lanes are dropped.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// What to count.
    pub events: Signal<Out, LsuEvents>,
    /// Whose any of that is.
    pub pass: Signal<Out, Maybe<PassEvent>>,

    collector: Collector,
    addresses: AddressUnit,
    splitter: Splitter,
    stepper: Stepper,
    /// Parts the stages that cut an access from those that may have to wait.
    steps: Slice<Shader, Step>,
    on_chip: OnChip,
    off_chip: OffChip,
    write_back: WriteBack,
}

impl LoadStoreUnit {
    /// The unit with the configuration's shared memory, load queue and features.
    pub fn new(config: &Config) -> Self {
        Self {
            port: PipePort::new(Pipe::of(Unit::Lsu)),
            records: config.has_graphics().then(RecordPort::default),
            collector: Collector::with_registers(4),
            addresses: AddressUnit::new(config),
            splitter: Splitter::new(config),
            on_chip: OnChip::new(config),
            off_chip: OffChip::new(config),
            write_back: WriteBack::new(config.shared_delay),
            ..Self::default()
        }
    }
}

impl Logic for LoadStoreUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.serve(&mut self.port);
        self.addresses.index.next = self.index.val();
        self.addresses.launch.next = self.launch.val();
        connect(&mut self.collector.jobs, &mut self.addresses.jobs);
        self.collector.lookups[0].next = self.addresses.lookup.val();
        self.addresses.row.next = self.collector.operands[0].val();
        self.fault_record.next = self.addresses.fault_record.val();
        connect(&mut self.addresses.half_warps, &mut self.splitter.half_warps);
        connect(&mut self.splitter.passes, &mut self.stepper.passes);
        self.collector.lookups[1].next = self.stepper.lookup.val();
        self.stepper.row.next = self.collector.operands[1].val();
        self.port.credit.next = self.stepper.credit.val();
        connect(&mut self.stepper.steps, &mut self.steps.push);

        // A store to memory has no result to wait for, so it retires the on-chip way.
        let Maybe { valid, data: step } = self.steps.pop.offered();
        let access = step.access;
        /// The step's result comes from memory, later.
        let deferred = access.in_memory() && !access.store;
        let leaves = access.in_memory() && (deferred || self.on_chip.has_room.val());
        self.off_chip.steps.offer(valid && leaves, step);
        self.on_chip.steps.offer(valid && !deferred, step);
        let may_leave = self.off_chip.steps.ready.val();
        self.on_chip.may_leave.next = may_leave;
        self.steps.pop.accept(if deferred { may_leave } else { self.on_chip.steps.ready.val() });

        connect(&mut self.on_chip.constant_load, &mut self.constant_load);
        self.on_chip.constant_word.next = self.constant_word.val();
        if let (Some(port), Some(records)) = (&mut self.records, &mut self.on_chip.records) {
            connect(records, port);
        }
        connect(&mut self.off_chip.requests, &mut self.requests);
        self.off_chip.response.next = self.response.val();
        self.stores_done.next = self.off_chip.stores_done.val();

        connect(&mut self.on_chip.results, &mut self.write_back.results[0]);
        connect(&mut self.off_chip.results, &mut self.write_back.results[1]);
        connect(&mut self.write_back.write, &mut self.port.write);
        self.port.retire.next = self.write_back.retire.val();

        /// The space of the pass that begins, and of its transaction if it has one.
        let pass = Maybe::new(self.steps.pop.fire() && step.begins_pass, access.space);
        let transaction = pass.when(step.lanes.any() && !access.output);
        self.events.next = LsuEvents {
            global_load: transaction.is(Space::Global) && !access.writes() && !access.sample,
            global_store: transaction.is(Space::Global) && access.store,
            local_load: transaction.is(Space::Local) && !access.store,
            local_store: transaction.is(Space::Local) && access.store,
            replay: pass.is(Space::Shared) && step.replay,
            global_atomic: transaction.is(Space::Global) && access.atomic,
            texture: transaction.valid && access.sample,
        };
        let event = PassEvent { tag: access.tag, replay: self.events.val().replay };
        self.pass.next = Maybe::new(self.events.val() != LsuEvents::default(), event);
    }
}
