//! The streaming multiprocessor.

pub mod collector;
pub mod control;
pub mod fp64_unit;
pub mod front;
pub mod lsu;
pub mod memory_port;
pub mod register_file;
pub mod scheduler;
pub mod sfu_array;
pub mod sp_array;
pub mod special;
pub mod types;
mod vote;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Command, Report, Request, Response, SmIndex};

use control::Controller;
use fp64_unit::Fp64Unit;
use front::FrontEnd;
use lsu::LoadStoreUnit;
use memory_port::MemoryPort;
use register_file::RegisterFile;
use scheduler::WarpScheduler;
use sfu_array::SfuArray;
use sp_array::SpArray;
use special::SpecialRegisters;
use types::{Activity, Dispatch, ScoreboardTag, Unit};

/// A streaming multiprocessor: runs the blocks that it is given, a warp at a time.
///
/// Shader domain; all ports are registered. It issues an instruction every second clock, to eight
/// SPs (a warp in 4 clocks, dependent latency 24), two SFUs (16 and 28), the load/store unit, or
/// a double-precision lane (32 and 48).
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

    controller: Box<Controller>,
    front_end: FrontEnd,
    scheduler: Box<WarpScheduler>,
    register_file: RegisterFile,
    special: SpecialRegisters,
    sp_array: Box<SpArray>,
    sfu_array: Box<SfuArray>,
    /// One, if the chip has doubles.
    fp64: Vec<Fp64Unit>,
    lsu: Box<LoadStoreUnit>,
    memory_port: MemoryPort,

    no_tag: Constant<Maybe<ScoreboardTag>>,
    dispatch: Signal<Local, Maybe<Dispatch>>,
    doubles: Signal<Local, Maybe<Dispatch>>,
    activity: Signal<Local, Activity>,
}

impl Sm {
    /// An SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            controller: Box::new(Controller::new(config)),
            front_end: FrontEnd::new(config),
            scheduler: Box::new(WarpScheduler::new(config)),
            register_file: RegisterFile::new(config),
            special: SpecialRegisters::new(),
            sp_array: Box::new(SpArray::new(config)),
            sfu_array: Box::new(SfuArray::new()),
            fp64: repeat(config.fp64.into(), Fp64Unit::new),
            lsu: Box::new(LoadStoreUnit::new(config)),
            memory_port: MemoryPort::new(),
            ..Self::default()
        }
    }
}

impl Logic for Sm {
    #[hdl_gen]
    fn update(&mut self) {
        // Launches and blocks.
        connect(&mut self.commands, &mut self.controller.commands);
        connect(&mut self.controller.reports, &mut self.reports);
        self.front_end.launch.next = self.controller.launch.val();
        self.front_end.invalidate.next = self.controller.starts.val();
        self.lsu.index.next = self.index.val();
        self.lsu.launch.next = self.controller.launch.val();
        self.special.index.next = self.index.val();
        self.special.launch.next = self.controller.launch.val();
        self.special.starts.next = self.controller.starts.val();
        self.special.new_block.next = self.controller.new_block.val();
        self.special.running.next = self.scheduler.occupied.val().any();
        self.controller.threads.next = self.special.threads.val();
        connect(&mut self.controller.new_warps, &mut self.scheduler.start);
        self.scheduler.launching.next = self.controller.launching.val();
        self.controller.occupied.next = self.scheduler.occupied.val();
        self.controller.quiet.next = self.lsu.stores_done.val()
            && !self.front_end.filling.val().instruction
            && !self.front_end.filling.val().constant;

        // Fetch and issue.
        self.front_end.fetch.next = self.scheduler.fetch.val();
        self.scheduler.fetched.next = self.front_end.fetched.val();
        self.scheduler.filling.next = self.front_end.filling.val();
        self.dispatch.next = self.scheduler.dispatch.val();
        self.sp_array.dispatch.next = self.dispatch.val();
        self.sp_array.dispatch.next.valid =
            self.dispatch.val().valid && self.dispatch.val().data.unit == Unit::Sp;
        self.sfu_array.dispatch.next = self.dispatch.val();
        self.sfu_array.dispatch.next.valid =
            self.dispatch.val().valid && self.dispatch.val().data.unit == Unit::Sfu;
        self.lsu.dispatch.next = self.dispatch.val();
        self.lsu.dispatch.next.valid =
            self.dispatch.val().valid && self.dispatch.val().data.unit == Unit::Lsu;

        // Operands.
        for i in 0..3 {
            connect(&mut self.sp_array.reads[i], &mut self.register_file.reads[i]);
            self.sp_array.rows[i].next = self.register_file.rows[i].val();
        }
        for i in 0..2 {
            connect(&mut self.sfu_array.reads[i], &mut self.register_file.reads[3 + i]);
            self.sfu_array.rows[i].next = self.register_file.rows[3 + i].val();
            connect(&mut self.lsu.reads[i], &mut self.register_file.reads[5 + i]);
            self.lsu.rows[i].next = self.register_file.rows[5 + i].val();
        }
        self.special.query.next = self.sp_array.special.val();
        self.sp_array.special_row.next = self.special.row.val();
        self.scheduler.collected[0].next = self.sfu_array.collected.val();
        self.scheduler.collected[1].next = self.lsu.collected.val();
        self.scheduler.credits[0].next = self.sfu_array.credit.val();
        self.scheduler.credits[1].next = self.lsu.credit.val();

        // Results.
        connect(&mut self.sp_array.write, &mut self.register_file.writes[0]);
        connect(&mut self.sfu_array.write, &mut self.register_file.writes[1]);
        connect(&mut self.lsu.write, &mut self.register_file.writes[2]);
        self.scheduler.predicate_write.next = self.sp_array.predicate_write.val();
        self.activity.next.retire[0] = self.sp_array.retire.val();
        self.activity.next.retire[1] = self.sfu_array.retire.val();
        self.activity.next.retire[2] = self.lsu.retire.val();
        for i in 0..3 {
            self.scheduler.retire[i].next = self.activity.val().retire[i];
        }

        // Doubles, which share the SPs' read ports and their way to the scoreboard.
        self.doubles.next = self.dispatch.val();
        self.doubles.next.valid =
            self.dispatch.val().valid && self.dispatch.val().data.unit == Unit::Fp64;
        self.activity.next.retire[3] = self.no_tag.val();
        for unit in 0..self.fp64.len() {
            self.fp64[unit].dispatch.next = self.doubles.val();
            for i in 0..3 {
                if (self.fp64[unit].reads[i].val()).valid {
                    self.register_file.reads[i].valid.next = true;
                    self.register_file.reads[i].data.next = (self.fp64[unit].reads[i].val()).data;
                }
                self.fp64[unit].rows[i].next = (self.register_file.rows[i].val()).data;
            }
            connect(&mut self.fp64[unit].write, &mut self.register_file.writes[3]);
            self.activity.next.retire[3] = self.fp64[unit].retire.val();
            if self.activity.val().retire[3].valid {
                self.scheduler.retire[0].next = self.fp64[unit].retire.val();
            }
        }

        // Memory.
        connect(&mut self.lsu.constant_load, &mut self.front_end.constant_load);
        self.lsu.constant_word.next = self.front_end.constant_word.val();
        for i in 0..2 {
            connect(&mut self.front_end.requests[i], &mut self.memory_port.from_clients[i]);
            self.front_end.responses[i].next = self.memory_port.to_clients[i].val();
        }
        connect(&mut self.lsu.requests, &mut self.memory_port.from_clients[2]);
        self.lsu.response.next = self.memory_port.to_clients[2].val();
        connect(&mut self.memory_port.requests, &mut self.requests);
        connect(&mut self.responses, &mut self.memory_port.responses);

        // What the host can see.
        self.controller.fault_records[0].next = self.scheduler.fault_record.val();
        self.controller.fault_records[1].next = self.lsu.fault_record.val();
        self.scheduler.halt.next = self.controller.halt.val();
        connect(&mut self.controller.inspect, &mut self.scheduler.inspect);
        self.controller.inspected_wait.next = self.scheduler.inspected_wait.val();
        self.controller.inspected_context.next = self.scheduler.inspected_context.val();

        self.activity.next.issue.valid = self.dispatch.val().valid;
        self.activity.next.issue.data.warp = self.dispatch.val().data.tag.warp;
        self.activity.next.issue.data.pc = self.dispatch.val().data.pc;
        self.activity.next.issue.data.op = self.dispatch.val().data.op;
        self.activity.next.issue.data.unit = self.dispatch.val().data.unit;
        self.activity.next.issue.data.mask = self.dispatch.val().data.mask;
        self.activity.next.stall = self.scheduler.stall.val();
        self.activity.next.resident = self.scheduler.resident.val();
        self.controller.activity.next = self.activity.val();
        self.controller.events.next.diverged = self.scheduler.diverged.val();
        self.controller.events.next.bank_conflict = self.register_file.conflict.val();
        self.controller.events.next.hits = self.front_end.hits.val();
        self.controller.events.next.misses = self.front_end.misses.val();
        self.controller.events.next.lsu = self.lsu.events.val();
    }
}
