//! A core: what NVIDIA later called a processing block.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_memory::link::SmIndex;

use crate::activity::{CoreActivity, Issue, PassEvent, ProgramKind};
use crate::attributes::AttributePort;
use crate::barriers::BarrierSocket;
use crate::block_table::WarpSocket;
use crate::fp64_unit::Fp64Unit;
use crate::pipe::{PipeBus, PipeSocket, Seats, shared_pipes};
use crate::register_file::RegisterFile;
use crate::scheduler::WarpScheduler;
use crate::sfu_array::SfuArray;
use crate::sp_array::SpArray;
use crate::special::{NewBlock, SpecialRegisters};
use crate::tensor_unit::TensorUnit;
use crate::types::{
    BlockMask, Caches, CoreIndex, Dispatch, FaultRecord, Fetched, Launch, Pc, ThreadCount,
    core_of_warp,
};

/// A scheduler with its warps, their registers, and the pipes that it has to itself.
///
/// Shader domain. It issues an instruction every second clock, or with `sub_cores` in each, to one of
/// those pipes or to one that the SM's cores share.
#[derive(LogicBlock, Part)]
pub struct SmCore {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Its place in the SM,
    pub index: Signal<In, CoreIndex>,
    /// and the SM's in the chip. Both must hold still.
    pub sm: Signal<In, SmIndex>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// A launch begins.
    pub starts: Signal<In, bool>,
    /// The threads in a block, once they are counted.
    pub threads: Signal<Out, Maybe<ThreadCount>>,
    /// A block begins. The data stay for all its warps.
    pub new_block: Signal<In, Maybe<NewBlock>>,
    /// The SM holds a block.
    pub running: Signal<In, bool>,
    /// In a draw, the block slots whose threads are pixels.
    pub pixel_slots: Signal<In, BlockMask>,
    /// The block table.
    pub warps: WarpSocket,
    /// The SM's named barriers, if it has them.
    pub barriers: Option<BarrierSocket>,

    /// The instruction wanted.
    pub fetch: Signal<Out, Maybe<Pc>>,
    /// The front end's answer.
    pub fetched: Signal<In, Fetched>,
    /// The caches that wait for a line.
    pub filling: Signal<In, Caches>,
    /// The shared pipes, in the table's order.
    pub shared: Vec<PipeSocket>,
    /// With graphics and SFUs of its own: the batches' records.
    pub draw: Option<AttributePort>,
    /// What the load/store unit begins, for any core.
    pub pass: Signal<In, Maybe<PassEvent>>,

    /// A fault of the instruction that issues.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// Issue nothing more.
    pub halt: Signal<In, bool>,
    /// What it does.
    pub activity: CoreActivity,

    scheduler: Box<WarpScheduler>,
    register_file: Box<RegisterFile>,
    bus: PipeBus,
    /// One of each for every eight lanes. Only a chip with `sub_cores` has the second kind.
    sp_arrays: Vec<SpArray>,
    int_arrays: Vec<SpArray>,
    special: Vec<SpecialRegisters>,
    /// These two, unless the cores share them.
    sfu_array: Option<Box<SfuArray>>,
    fp64: Option<Fp64Unit>,
    tensor: Option<Box<TensorUnit>>,
    cores: usize,
    _seats: Seats,
}

impl SmCore {
    /// A core of the configuration.
    pub fn new(config: &Config) -> Self {
        let (seats, arrays) = (Seats::new(config), Pipe::of(Unit::Sp).datapaths(config));
        let has_own = |unit| config.pipes().any(|it| it.unit == unit && !(it.shared)(config));
        let writes = repeat(seats.0.len(), Signal::default);
        Self {
            barriers: config.named_barriers.then(BarrierSocket::default),
            shared: shared_pipes(config).map(PipeSocket::new).collect(),
            draw: (has_own(Unit::Sfu) && config.has_graphics()).then(AttributePort::default),
            activity: CoreActivity { writes, ..CoreActivity::default() },
            scheduler: Box::new(WarpScheduler::new(config)),
            register_file: Box::new(RegisterFile::new(config)),
            bus: PipeBus::new(config),
            sp_arrays: repeat(arrays, || SpArray::new(config, Unit::Sp)),
            int_arrays: repeat(Pipe::of(Unit::Int).datapaths(config), || {
                SpArray::new(config, Unit::Int)
            }),
            special: repeat(arrays, || SpecialRegisters::new(config)),
            sfu_array: has_own(Unit::Sfu).then(|| Box::new(SfuArray::new(config))),
            fp64: has_own(Unit::Fp64).then(|| Fp64Unit::new(config)),
            tensor: has_own(Unit::Tensor).then(|| Box::new(TensorUnit::new())),
            cores: config.cores_per_sm,
            _seats: seats,
            ..Self::default()
        }
    }
}

impl Logic for SmCore {
    #[hdl_gen]
    fn update(&mut self) {
        self.wire_scheduler();
        self.wire_register_file();
        self.wire_pipes();
        self.record();
    }
}

#[hdl_fn]
impl SmCore {
    fn wire_scheduler(&mut self) {
        let (scheduler, warps, bus) = (&mut self.scheduler, &mut self.warps, &mut self.bus);
        scheduler.index.next = self.index.val();
        connect(&mut warps.start, &mut scheduler.start);
        warps.occupied.next = scheduler.occupied.val();
        warps.shut.next = scheduler.shut.val();
        scheduler.shut_elsewhere.next = warps.shut_elsewhere.val();
        scheduler.yields.next = warps.yields.val();
        connect(&mut warps.inspect, &mut scheduler.inspect);
        warps.inspected_wait.next = scheduler.inspected_wait.val();
        warps.inspected_context.next = scheduler.inspected_context.val();

        self.fetch.next = scheduler.fetch.val();
        scheduler.fetched.next = self.fetched.val();
        scheduler.filling.next = self.filling.val();
        self.fault_record.next = scheduler.fault_record.val();
        scheduler.halt.next = self.halt.val();

        bus.dispatch.next = scheduler.dispatch.val();
        scheduler.predicate_write.next = bus.predicate_write.val();
        for queue in 0..bus.credits.len() {
            scheduler.collected[queue].next = bus.collected[queue].val();
            scheduler.credits[queue].next = bus.credits[queue].val();
        }
        for (input, way) in scheduler.retire.iter_mut().zip(&bus.retire) {
            input.next = way.val();
        }
        if let (Some(outer), Some(inner)) = (&mut self.barriers, &mut scheduler.barriers) {
            connect(outer, inner);
        }
    }

    fn wire_register_file(&mut self) {
        for (port, read) in self.bus.reads.iter_mut().enumerate() {
            connect(read, &mut self.register_file.reads[port]);
            self.bus.rows[port].next = self.register_file.rows[port].val();
        }
        for (write, port) in self.bus.writes.iter_mut().zip(&mut self.register_file.writes) {
            connect(write, port);
        }
    }

    fn wire_pipes(&mut self) {
        let sockets = &mut self.bus.sockets;
        for (copy, array) in self.sp_arrays.iter_mut().enumerate() {
            connect(&mut array.port, &mut sockets[self._seats.find(Unit::Sp, copy)]);
            self.special[copy].query.next = array.special.val();
            array.special_row.next = self.special[copy].row.val();
        }
        // If there are integer lanes, it is they that read the special registers.
        for (copy, array) in self.int_arrays.iter_mut().enumerate() {
            connect(&mut array.port, &mut sockets[self._seats.find(Unit::Int, copy)]);
            self.special[copy].query.next = array.special.val();
            array.special_row.next = self.special[copy].row.val();
        }
        for special in &mut self.special {
            special.index.next = self.sm.val();
            special.launch.next = self.launch.val();
            special.starts.next = self.starts.val();
            special.new_block.next = self.new_block.val();
            special.running.next = self.running.val();
            self.threads.next = special.threads.val();
        }
        if let Some(sfus) = &mut self.sfu_array {
            connect(&mut sfus.port, &mut sockets[self._seats.find(Unit::Sfu, 0)]);
            if let (Some(inner), Some(outer), Some(yields)) =
                (&mut sfus.draw, &mut self.draw, &mut sfus.yields)
            {
                connect(inner, outer);
                yields.next = self.warps.yields.val();
            }
        }
        self.activity.tensor_works.next = false;
        if let Some(tensor) = &mut self.tensor {
            connect(&mut tensor.port, &mut sockets[self._seats.find(Unit::Tensor, 0)]);
            self.activity.tensor_works.next = tensor.busy.val();
        }
        if let Some(fp64) = &mut self.fp64 {
            connect(&mut fp64.port, &mut sockets[self._seats.find(Unit::Fp64, 0)]);
        }
        for (i, pipe) in self.shared.iter_mut().enumerate() {
            connect(pipe, &mut sockets[self._seats.shared()[i]]);
        }
    }

    fn record(&mut self) {
        let (activity, scheduler) = (&mut self.activity, &self.scheduler);
        let (dispatch, pass) = (scheduler.dispatch.val(), self.pass.val());
        let Dispatch { tag, resources, pc, op, unit, mask, .. } = dispatch.data;
        activity.start.next = scheduler.start.taken();
        activity.block.next = self.new_block.val().data.id;
        activity.resident.next = scheduler.resident.val();
        activity.waits.next = scheduler.waits.val();
        activity.issue_slot.next = scheduler.picks.val();
        activity.stall.next = scheduler.stall.val();
        activity.issue.next =
            Maybe::new(dispatch.valid, Issue { warp: tag.warp, pc, op, unit, mask });
        activity.program.next = if !self.launch.val().drawing {
            ProgramKind::Compute
        } else if self.pixel_slots.val().get_bit(resources.block.index()) {
            ProgramKind::Pixel
        } else {
            ProgramKind::Vertex
        };
        activity.entry.next = tag.entry;
        activity.diverged.next = scheduler.diverged.val();
        activity.pass.next =
            pass.when(core_of_warp(pass.data.tag.warp, self.cores) == self.index.val());
        for (shown, port) in activity.writes.iter_mut().zip(&self.register_file.writes) {
            shown.next = port.taken();
        }
        activity.bank_conflict.next = self.register_file.conflict.val();
        activity.predicate_write.next = self.bus.predicate_write.val();
        activity.retire.next = self.bus.retirements.val();
    }
}
