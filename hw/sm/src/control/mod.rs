//! The SM's side of the conversation with the work distributor and the host.

mod archive;
mod counters;
mod launcher;
mod status;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_memory::batch::{Notice, NoticeKind};
use tesla_memory::link::{Command, CommandKind, KernelIndex, Report, ReportKind};
use tesla_vocabulary::{Fault, LaunchRegister, Wait};

use archive::CounterArchive;
use counters::Counters;
pub use counters::Events;
use launcher::Launcher;
use status::Status;

use super::activity::Activity;
use super::batch_port::BatchSocket;
use super::scheduler::Context;
use super::special::{BlockId, NewBlock};
use super::types::{BlockMask, FaultRecord, Launch, NewWarp, ThreadCount, WarpIndex};

/// Carries out commands in order, and reports blocks that end, the first fault, and what was read.
#[derive(LogicBlock, Part)]
pub struct Controller {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What the SM is asked.
    pub commands: Receiver<Command>,
    /// What it has to tell.
    pub reports: Sender<Report>,

    /// The launch registers.
    pub launch: Signal<Out, Launch>,
    /// Which of the launches that run together they describe.
    pub kernel: Signal<Out, KernelIndex>,
    /// A launch begins, or the SM begins on another.
    pub starts: Signal<Out, bool>,
    /// A launch or a draw does, so the caches are stale.
    pub invalidate: Signal<Out, bool>,
    /// With graphics: where a draw's blocks come from.
    pub batches: Option<BatchSocket>,
    /// The threads in a block, once they are counted.
    pub threads: Signal<In, Maybe<ThreadCount>>,
    /// A block begins.
    pub new_block: Signal<Out, Maybe<NewBlock>>,
    /// Its warps.
    pub new_warps: Sender<NewWarp>,
    /// The block that has more warps to come.
    pub launching: Signal<Out, BlockMask>,
    /// The blocks that still have a warp.
    pub occupied: Signal<In, BlockMask>,
    /// Memory owes the SM nothing.
    pub quiet: Signal<In, bool>,

    /// Faults of the cores and of the load/store unit.
    pub fault_records: [Signal<In, Maybe<FaultRecord>>; 2],
    /// There has been one.
    pub halt: Signal<Out, bool>,
    /// What the schedulers do, to be counted: all in turn, or with `sub_cores` each by itself.
    pub activity: Vec<Signal<In, Activity>>,
    /// What else there is to count with each of those.
    pub events: Vec<Signal<In, Events>>,
    /// A warp slot to show.
    pub inspect: Sender<WarpIndex>,
    /// What it waits for, one clock later.
    pub inspected_wait: Signal<In, Wait>,
    /// Its context.
    pub inspected_context: Signal<In, Context>,

    inbox: Fifo<Shader, Command>,
    outbox: Fifo<Shader, Report>,
    /// The SM's copy of the launch registers.
    registers: Reg<Shader, Launch>,
    launch_registers: usize,
    has_depth: bool,
    has_large_l1: bool,
    launcher: Launcher,
    /// One set for each `activity`. The host reads their sum.
    counters: Vec<Counters>,
    archive: Option<CounterArchive>,
    status: Status,
    first_fault: Reg<Shader, FaultRecord>,
    fault_reported: Reg<Shader, bool>,
}

impl Controller {
    /// The controller of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        let sets = if config.sub_cores { config.cores_per_sm } else { 1 };
        Self {
            activity: repeat(sets, Signal::default),
            events: repeat(sets, Signal::default),
            batches: config.has_graphics().then(BatchSocket::default),
            inbox: Fifo::new(2),
            // Room for every report that can be owed at once: each block's, a fault and a read.
            outbox: Fifo::new(2 * config.block_slots()),
            launch_registers: host::LaunchRegister::of(config).len(),
            has_depth: config.grid_depth,
            has_large_l1: config.has_large_l1(),
            launcher: Launcher::new(config),
            counters: repeat(sets, || Counters::new(config)),
            archive: (config.kernels > 1).then(|| CounterArchive::new(config.kernels)),
            status: Status::new(config),
            ..Self::default()
        }
    }
}

impl Logic for Controller {
    #[hdl_gen]
    fn update(&mut self) {
        // Each command goes to the part that carries it out.
        connect(&mut self.commands, &mut self.inbox.push);
        let command = self.inbox.pop.data.val();
        let kind = Maybe::new(self.inbox.pop.valid.val(), command.kind);
        if kind.is(CommandKind::Configure) {
            self.registers.set(self.configured(command));
        }
        let switched = self.show_counters(Maybe::new(kind.valid, command));
        let has_graphics = self.batches.is_some();
        let starts =
            kind.is(CommandKind::Start) || (has_graphics && kind.is(CommandKind::Run)) || switched;
        let draws = has_graphics && kind.is(CommandKind::Draw);
        self.starts.next = starts;
        self.invalidate.next = starts || draws;
        if starts || draws {
            self.registers.d.next.drawing = draws;
        }
        let z = if self.has_depth { command.z } else { 0.into() };
        let block = BlockId { x: command.value.resize(), y: command.value.get_bits(16), z };
        self.launcher.blocks.offer(kind.is(CommandKind::Block), block);
        self.status.reads.offer(kind.is(CommandKind::Read), command.index);
        self.inbox.pop.accept(match command.kind {
            CommandKind::Block => self.launcher.blocks.ready.val(),
            CommandKind::Read => self.status.reads.ready.val(),
            CommandKind::Switch if self.archive.is_some() => switched,
            _ => true,
        });

        self.launch.next = self.registers.q();
        self.launcher.launch.next = self.launch.val();
        self.launcher.threads.next = self.threads.val();
        self.launcher.allowed.next = BlockMask::mask();
        self.launcher.entry.next = 0.into();
        self.launcher.occupied.next = self.occupied.val();
        self.launcher.quiet.next = self.quiet.val();
        connect(&mut self.launcher.new_warps, &mut self.new_warps);
        self.new_block.next = self.launcher.new_block.val();
        self.launching.next = self.launcher.launching.val();

        // The load/store unit's instruction is the older, so it is the one kept.
        let fault = self.first_fault.q().fault;
        let halted = fault != Fault::None;
        self.halt.next = halted;
        if kind.is(CommandKind::Stop) && !halted {
            self.first_fault.d.next.fault = Fault::Stopped;
        }
        for record in &self.fault_records {
            if record.val().valid && !halted {
                self.first_fault.set(record.val().data);
            }
        }

        for (set, counters) in self.counters.iter_mut().enumerate() {
            counters.clear.next = self.starts.val();
            counters.events.next = self.events[set].val();
            counters.activity.next = self.activity[set].val();
        }
        self.status.kernel.next = self.kernel.val();
        self.status.fault_record.next = self.first_fault.q();
        self.status.new_block.next = self.new_block.val();
        connect(&mut self.status.inspect, &mut self.inspect);
        self.status.inspected_wait.next = self.inspected_wait.val();
        self.status.inspected_context.next = self.inspected_context.val();

        // One report a clock: what was read, else the fault, else a block's end.
        let answer = self.status.answer.val();
        self.launcher.end_reported.next = !answer.valid && !halted;
        let (is_due, report) = if answer.valid {
            (true, Report { kind: ReportKind::Value, value: answer.data })
        } else if halted {
            (!self.fault_reported.q(), Report { kind: ReportKind::Fault, value: fault.unpack() })
        } else {
            let is_done = self.launcher.ended.val().valid && !self.launch.val().drawing;
            (is_done, Report { kind: ReportKind::BlockDone, value: 0.into() })
        };
        self.fault_reported.set(self.fault_reported.q() || (halted && !answer.valid));
        self.outbox.push.offer(is_due, report);
        assert!(!is_due || self.outbox.push.ready.val(), "there is room for every report");
        connect(&mut self.outbox.pop, &mut self.reports);
        self.serve_tpc(draws);
    }
}

#[hdl_fn]
impl Controller {
    /// Shows the status the counter that a command names. True as a `Switch` has put them all aside.
    fn show_counters(&mut self, command: Maybe<Command>) -> bool {
        let mut select: Bits<5> = command.data.index.resize();
        let live = (1..self.counters.len())
            .fold(self.counters[0].value.val(), |sum, set| sum + self.counters[set].value.val());
        self.status.counter.next = live;
        self.kernel.next = 0.into();
        let mut switched = false;
        if let Some(archive) = &mut self.archive {
            archive.command.next = command;
            select = archive.select.val();
            archive.live.next = live;
            self.status.counter.next = archive.count.val();
            self.kernel.next = archive.kernel.val();
            switched = archive.switched.val();
        }
        for counters in &mut self.counters {
            counters.select.next = select;
        }
        switched
    }

    /// In a draw the TPC brings the blocks, picks their slots, and hears of their ends.
    fn serve_tpc(&mut self, draws: bool) {
        if let Some(tpc) = &mut self.batches {
            let (launcher, drawing) = (&mut self.launcher, self.registers.q().drawing);
            let batch = tpc.batches.offered();
            assert!(!batch.valid || drawing, "a batch comes only in a draw");
            if drawing {
                launcher.blocks.offer(batch.valid, BlockId::default());
                launcher.threads.next = Maybe::new(true, batch.data.last_thread.resize() + 1);
                launcher.allowed.next = one_hot(batch.data.slot);
                launcher.entry.next = batch.data.entry;
            }
            tpc.batches.accept(launcher.blocks.ready.val());

            let ended = launcher.ended.val().when(drawing && launcher.end_reported.val());
            let kind = if draws { NoticeKind::Ready } else { NoticeKind::Ended };
            let notice = Notice { slot: ended.data, kind, ..Notice::default() };
            tpc.notice.next = Maybe::new(draws || ended.valid, notice);
        }
    }

    /// The launch registers after a write. Each keeps the bits that its range needs.
    fn configured(&self, command: Command) -> Launch {
        let Command { index, value, .. } = command;
        let mut launch = self.registers.q();
        if index < self.launch_registers as u64 {
            match index.unpack::<LaunchRegister>() {
                LaunchRegister::CodeBase => launch.code_base = value,
                LaunchRegister::CodeLength => launch.code_length = value.resize(),
                LaunchRegister::ConstantBase => launch.constant_base = value,
                LaunchRegister::LocalBase => launch.local_base = value,
                LaunchRegister::LocalBytes => launch.local_bytes = value.resize(),
                LaunchRegister::LocalShift => launch.local_shift = value.resize(),
                LaunchRegister::MemoryBase => launch.memory_base = value,
                LaunchRegister::MemoryLimit => launch.memory_limit = value,
                LaunchRegister::GridX => launch.grid_x = value.resize(),
                LaunchRegister::GridY => launch.grid_y = value.resize(),
                LaunchRegister::BlockX => launch.block_x = value.resize(),
                LaunchRegister::BlockY => launch.block_y = value.resize(),
                LaunchRegister::BlockZ => launch.block_z = value.resize(),
                LaunchRegister::Registers => launch.registers = value.resize(),
                LaunchRegister::SharedBytes => launch.shared_bytes = value.resize(),
                LaunchRegister::GridZ if self.has_depth => launch.grid_z = value.resize(),
                LaunchRegister::LargeL1 if self.has_large_l1 => launch.large_l1 = value.get_bit(0),
                _ => {}
            }
        }
        launch
    }
}
