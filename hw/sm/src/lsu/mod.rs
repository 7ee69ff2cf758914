//! The load/store unit: a warp's access becomes subwarps, then passes, then steps of one clock.

mod address;
mod backlog;
mod classifier;
mod coalescer;
mod core_ports;
mod fetches;
mod l1;
mod load_queue;
mod off_chip;
mod on_chip;
mod records;
mod shared;
mod shared_atomics;
mod shuffle;
mod splitter;
mod step_row;
mod stepper;
mod tiles;
mod window;
mod write_back;

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_memory::fetch::FetchPort;
use tesla_memory::link::{Request, Response, SmIndex};
use tesla_vocabulary::Space;

use address::AddressUnit;
pub use coalescer::{Coalescer, Demand, Transaction};
use core_ports::CorePorts;
use fetches::FetchArbiter;
use l1::L1Cache;
use off_chip::OffChip;
use on_chip::OnChip;
pub use on_chip::RecordPort;
pub(crate) use records::extra_words;
use records::{Route, Step};
pub use shared::{RowAccess, SharedMemory, WordAccess};
use splitter::Splitter;
use stepper::Stepper;

use super::activity::PassEvent;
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
    /// A subwarp goes over shared memory once more.
    pub replay: bool,
    /// A transaction begins for a global atomic.
    pub global_atomic: bool,
    /// A group of threads goes to the texture unit.
    pub texture: bool,
    /// A transaction finds its line in the L1 cache, or on its way there.
    pub l1_hit: bool,
    /// That cache asks for a line.
    pub l1_miss: bool,
}

/// Performs loads, stores, atomics, shuffles, texture fetches and outputs in the order of their issue.
///
/// Shader domain; 8, 16 or 32 lanes a clock on the chip, and eight in memory. Each subwarp is served in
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
    /// Empties the L1 cache.
    pub invalidate: Signal<In, bool>,

    /// One for each core, or with eight lanes one for all. It reads addresses, and data to store,
    /// atomics' operands or coordinates.
    pub ports: Vec<PipePort>,
    /// The RT core, if there is one.
    pub fetches: Option<FetchPort>,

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

    /// A bad address. Its faulty lanes are dropped.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// What to count.
    pub events: Signal<Out, LsuEvents>,
    /// Whose transaction or replay that is.
    pub pass: Signal<Out, Maybe<PassEvent>>,

    cores: CorePorts,
    addresses: Box<AddressUnit>,
    splitter: Box<Splitter>,
    stepper: Box<Stepper>,
    /// Parts the stages that cut an access from those that may have to wait.
    steps: Box<Slice<Shader, Step>>,
    /// With generic addresses: the space of the last step, unless that ended its instruction.
    open_space: Option<Reg<Shader, Maybe<Space>>>,
    fetch_arbiter: Option<FetchArbiter>,
    l1: Option<Box<L1Cache>>,
    /// With an L1 cache: the step that goes next has begun, so none of the cache's own may go first.
    begun: Option<Reg<Shader, bool>>,
    on_chip: Box<OnChip>,
    off_chip: Box<OffChip>,
}

impl LoadStoreUnit {
    /// The unit with the configuration's lanes, shared memory, cache, load queue and features.
    pub fn new(config: &Config) -> Self {
        let (pipe, has_l1) = (Pipe::of(Unit::Lsu), config.l1_bytes > 0);
        Self {
            ports: repeat(pipe.ports(config), || PipePort::new(pipe)),
            fetches: config.rt_core.then(FetchPort::default),
            fetch_arbiter: config.rt_core.then(FetchArbiter::default),
            records: config.has_graphics().then(RecordPort::default),
            cores: CorePorts::new(config),
            addresses: Box::new(AddressUnit::new(config)),
            splitter: Box::new(Splitter::new(config)),
            stepper: Box::new(Stepper::new(config)),
            open_space: config.generic_addresses.then(Reg::default),
            l1: has_l1.then(|| Box::new(L1Cache::new(config))),
            begun: has_l1.then(Reg::default),
            on_chip: Box::new(OnChip::new(config)),
            off_chip: Box::new(OffChip::new(config)),
            ..Self::default()
        }
    }
}

impl Logic for LoadStoreUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.cut_accesses();
        let Maybe { valid, data: step } = self.steps.pop.offered();
        let held = self.changes_way(step);
        /// The step after the L1 cache, and one that the cache has for the banks.
        let (mut next, mut own) = (Maybe::new(valid && !held, step), Maybe::<Step>::default());
        if let Some(l1) = &mut self.l1 {
            l1.launch.next = self.launch.val();
            l1.invalidate.next = self.invalidate.val();
            l1.steps.offer(next.valid, step);
            if let (Some(port), Some(arbiter)) = (&mut self.fetches, &mut self.fetch_arbiter) {
                connect(&mut port.request, &mut arbiter.fetches);
                arbiter.draining.next = valid && held;
                arbiter.steps.offer(next.valid, step);
                connect(&mut arbiter.merged, &mut l1.steps);
            }
            l1.request.next = self.off_chip.requests.data.val();
            next = l1.onward.offered();
            own = l1.own.offered();
        }
        let mut taken = self.steer(next, own);
        if let Some(l1) = &mut self.l1 {
            l1.onward.accept(taken);
            taken = l1.steps.ready.val();
        }
        if let Some(arbiter) = &self.fetch_arbiter {
            taken = arbiter.steps.ready.val();
        }
        self.steps.pop.accept(taken && !held);
        if let Some(space) = &mut self.open_space {
            let open = Maybe::new(!step.last, step.access.space);
            if self.steps.pop.fire() {
                space.set(open);
            }
        }
        self.return_results();
        self.tell_events();
    }
}

#[hdl_fn]
impl LoadStoreUnit {
    /// The stages from the cores to the steps.
    fn cut_accesses(&mut self) {
        for (inner, port) in self.cores.ports.iter_mut().zip(&mut self.ports) {
            connect(inner, port);
        }
        self.addresses.index.next = self.index.val();
        self.addresses.launch.next = self.launch.val();
        connect(&mut self.cores.jobs, &mut self.addresses.jobs);
        self.cores.lookups[0].next = self.addresses.lookup.val();
        self.addresses.registers.next = self.cores.operands[0].val();
        self.fault_record.next = self.addresses.fault_record.val();
        connect(&mut self.addresses.subwarps, &mut self.splitter.subwarps);
        connect(&mut self.splitter.passes, &mut self.stepper.passes);
        self.cores.lookups[1].next = self.stepper.lookup.val();
        self.stepper.operands.next = self.cores.operands[1].val();
        self.cores.credit.next = self.stepper.credit.val();
        connect(&mut self.stepper.steps, &mut self.steps.push);
    }

    /// Whether a step must wait because a generic access moves on to another space. Its results
    /// take another way there, and could overtake the earlier ones.
    fn changes_way(&self, step: Step) -> bool {
        let mut idle = self.on_chip.idle.val() && self.off_chip.idle.val();
        if let Some(l1) = &self.l1 {
            idle &= l1.idle.val();
        }
        if let Some(space) = &self.open_space {
            space.q().valid && space.q().data != step.access.space && !step.access.store && !idle
        } else {
            false
        }
    }

    /// Sends the `next` step on or off the chip, and gives whether it is taken. The L1 cache's `own`
    /// step has the way on the chip first.
    fn steer(&mut self, next: Maybe<Step>, own: Maybe<Step>) -> bool {
        let Maybe { valid, data: step } = next;
        let access = step.access;
        let mut yields = false;
        if let (Some(l1), Some(begun)) = (&mut self.l1, &self.begun) {
            yields = own.valid && !begun.q();
            l1.own.accept(!begun.q() && self.on_chip.has_room.val());
        }

        // A store to memory has no result to wait for, so it retires the on-chip way.
        /// The step's result comes from memory, later.
        let deferred = access.in_memory() && !access.store;
        let has_room = self.on_chip.has_room.val() && !yields;
        self.off_chip.steps.offer(valid && access.in_memory() && (deferred || has_room), step);
        let near = if yields { own.data } else { step };
        self.on_chip.steps.offer(yields || (valid && !deferred), near);
        let may_leave = self.off_chip.steps.ready.val();
        self.on_chip.may_leave.next = may_leave;

        // An offer to another block stands until it is taken, and nothing may split an atomic.
        if let Some(begun) = &mut self.begun {
            let offers = self.on_chip.constant_load.valid.val()
                || (self.off_chip.requests.valid.val() && !deferred);
            if self.on_chip.steps.fire() {
                begun.set(near.access.atomic && !near.ends_group);
            } else if offers {
                begun.set(true);
            }
        }
        if deferred { may_leave } else { self.on_chip.steps.ready.val() && !yields }
    }

    /// The ways to the other blocks, and back to the cores.
    fn return_results(&mut self) {
        connect(&mut self.on_chip.constant_load, &mut self.constant_load);
        self.on_chip.constant_word.next = self.constant_word.val();
        if let (Some(port), Some(records)) = (&mut self.records, &mut self.on_chip.records) {
            connect(records, port);
        }
        if let (Some(port), Some(fetched)) = (&mut self.fetches, &self.on_chip.fetched) {
            port.answer.next = fetched.val();
        }
        connect(&mut self.off_chip.requests, &mut self.requests);
        self.off_chip.response.next = self.response.val();
        self.stores_done.next = self.off_chip.stores_done.val();

        for (results, port) in self.on_chip.results.iter_mut().zip(&mut self.cores.from_chip) {
            connect(results, port);
        }
        connect(&mut self.off_chip.results, &mut self.cores.from_memory);
        if let Some(l1) = &mut self.l1 {
            let Maybe { valid, data: loaded } = self.off_chip.results.offered();
            let is_fill = loaded.destination.route == Route::Fill;
            l1.fills.offer(valid && is_fill, loaded.words);
            if is_fill {
                self.cores.from_memory.valid.next = false;
                self.off_chip.results.accept(l1.fills.ready.val());
            }
        }
    }

    fn tell_events(&mut self) {
        let Maybe { valid, data: step } = self.steps.pop.taken();
        let access = step.access;
        /// The space of the pass that begins, and of its transaction if it has one.
        let pass = Maybe::new(valid && step.begins_pass, access.space);
        let transaction = pass.when(step.rows[0].lanes.any() && !access.output);
        let events = LsuEvents {
            global_load: transaction.is(Space::Global) && !access.writes() && !access.sample,
            global_store: transaction.is(Space::Global) && access.store,
            local_load: transaction.is(Space::Local) && !access.store,
            local_store: transaction.is(Space::Local) && access.store,
            replay: pass.is(Space::Shared) && step.replay,
            global_atomic: transaction.is(Space::Global) && access.atomic,
            texture: transaction.valid && access.sample,
            ..LsuEvents::default()
        };
        let event = PassEvent { tag: access.tag, replay: events.replay };
        self.pass.next = Maybe::new(events != LsuEvents::default(), event);
        self.events.next = events;
        if let Some(l1) = &self.l1 {
            self.events.next = LsuEvents { l1_hit: l1.hit.val(), l1_miss: l1.miss.val(), ..events };
        }
    }
}
