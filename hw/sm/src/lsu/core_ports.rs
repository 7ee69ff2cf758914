//! The unit's side of the cores' register files.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_CORES;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};

use super::records::{Loaded, Lookup, Rows, rows_of};
use super::write_back::WriteBack;
use crate::collector::{Collector, Job, QUEUE};
use crate::pipe::PipePort;
use crate::types::{CoreIndex, WarpIndex, core_of_warp};

/// A collector and a write-back stage for each of the unit's ports.
///
/// A port moves one row a clock each way, so more than eight lanes need one for each core. Their
/// instructions go on in the order of their issue, and all else finds its port by its warp.
#[derive(LogicBlock, Part)]
pub struct CorePorts {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The ports.
    pub ports: Vec<PipePort>,
    /// The instructions.
    pub jobs: Sender<Job>,
    /// Rows of an instruction's addresses, and of one's data, to look at.
    pub lookups: [Signal<In, Maybe<Lookup>>; 2],
    /// Those rows, from the next clock until the next lookup.
    pub operands: [Signal<Out, Rows>; 2],
    /// The operands of this warp's instruction are no longer needed.
    pub credit: Signal<In, Maybe<WarpIndex>>,
    /// Each port's results from on the chip.
    pub from_chip: Vec<Receiver<Loaded>>,
    /// The results from memory.
    pub from_memory: Receiver<Loaded>,

    collectors: Vec<Collector>,
    write_backs: Vec<WriteBack>,
    /// With several ports: that of each instruction in the collectors,
    order: Option<Fifo<Shader, CoreIndex>>,
    /// and that of each operand's last lookup.
    looked_at: [Reg<Shader, CoreIndex>; 2],
    rows: usize,
}

impl CorePorts {
    /// Those of the configuration.
    pub fn new(config: &Config) -> Self {
        let pipe = Pipe::of(Unit::Lsu);
        let (ports, rows) = (pipe.ports(config), rows_of(config));
        Self {
            ports: repeat(ports, || PipePort::new(pipe)),
            from_chip: repeat(ports, Receiver::default),
            collectors: repeat(ports, || Collector::with_rows(&[1, 4], &[rows; 2])),
            write_backs: repeat(ports, || WriteBack::new(config)),
            order: (ports > 1).then(|| Fifo::new(ports * QUEUE)),
            rows,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl CorePorts {
    fn collect_operands(&mut self) {
        let ports = self.ports.len();
        let credit = self.credit.val().map(|warp| core_of_warp(warp, ports));
        let mut turn = CoreIndex::default();
        if let Some(order) = &self.order {
            turn = if order.pop.valid.val() { order.pop.data.val() } else { turn };
        }
        let mut job = self.collectors[0].jobs.offered();
        for p in 0..ports {
            self.collectors[p].serve(&mut self.ports[p]);
            self.ports[p].credit.next = credit.is(p.to_bits());
            self.collectors[p].jobs.accept(self.jobs.ready.val() && turn == p as u64);
            if p > 0 && turn == p as u64 {
                job = self.collectors[p].jobs.offered();
            }
        }
        self.jobs.offer(job.valid, job.data);

        if let Some(order) = &mut self.order {
            let issuing: Bits<MAX_CORES> = self.ports.iter().mask(|port| port.dispatch.val().valid);
            assert!(issuing == lowest_one(issuing), "one core issues at a time");
            order.push.offer(issuing.any(), encode(issuing));
            order.pop.accept(self.jobs.fire());
        }
    }

    /// Looks rows of one operand up.
    fn look_up(&mut self, operand: usize) {
        let Maybe { valid, data: Lookup { warp, rows: wanted } } = self.lookups[operand].val();
        let owner = core_of_warp(warp, self.ports.len());
        if valid {
            self.looked_at[operand].set(owner);
        }
        let mut rows = Rows::default();
        for (p, collector) in self.collectors.iter_mut().enumerate() {
            for r in 0..self.rows {
                collector.lookups[2 * r + operand].next =
                    Maybe::new(valid && owner == p as u64, wanted[r]);
                if p == 0 || self.looked_at[operand].q() == p as u64 {
                    rows[r] = collector.operands[2 * r + operand].val();
                }
            }
        }
        self.operands[operand].next = rows;
    }

    fn write_results(&mut self) {
        let Maybe { valid, data: loaded } = self.from_memory.offered();
        let owner = core_of_warp(loaded.destination.tag.warp, self.ports.len());
        for (p, write_back) in self.write_backs.iter_mut().enumerate() {
            connect(&mut self.from_chip[p], &mut write_back.results[0]);
            write_back.results[1].offer(valid && owner == p as u64, loaded);
            connect(&mut write_back.write, &mut self.ports[p].write);
            self.ports[p].retire.next = write_back.retire.val();
        }
        self.from_memory.accept(self.write_backs.iter().any(|it| it.results[1].ready.val()));
    }
}

impl Logic for CorePorts {
    #[hdl_gen]
    fn update(&mut self) {
        self.collect_operands();
        for operand in 0..2_usize {
            self.look_up(operand);
        }
        self.write_results();
    }
}
