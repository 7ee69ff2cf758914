//! The way from several cores to a pipe that they share.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::pipes::{MAX_QUEUE, Pipe};

use super::{PipePort, PipeSocket};
use crate::types::{BEATS, Beat, CoreIndex, core_of_register, core_of_warp, in_turn};

/// Makes one pipe look to each core like its own. If the pipe has a port for each core, it is only wires.
///
/// The cores issue to it in different clocks, and each has its share of the pipe's queue, so instructions
/// need no arbiter. A read, a write or a report goes to the core whose register or warp it names.
#[derive(LogicBlock, Part)]
pub struct PipeSwitch {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The pipe's one port, or that for each core.
    pub ports: Vec<PipeSocket>,
    /// The cores.
    pub cores: Vec<PipePort>,

    /// The core of each instruction in the pipe's queue, which gets its credit.
    owners: Option<Fifo<Shader, CoreIndex>>,
    /// For each read port, the clocks until another read's rows cannot meet those of the last.
    sweeps: Vec<Reg<Shader, Beat>>,
}

impl PipeSwitch {
    /// The switch between a pipe and the configuration's cores.
    pub fn new(pipe: &Pipe, config: &Config) -> Self {
        let (cores, ports) = (config.cores_per_sm, pipe.ports(config));
        Self {
            ports: repeat(ports, || PipeSocket::new(pipe)),
            cores: repeat(cores, || PipePort::new(pipe)),
            owners: (cores > ports).then(|| Fifo::new(MAX_QUEUE)),
            sweeps: repeat(if cores > ports { pipe.read_ports } else { 0 }, Reg::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl PipeSwitch {
    /// Instructions, and the reports on them.
    fn switch_instructions(&mut self) {
        let cores = self.cores.len();
        let (collected, retire) = (self.ports[0].collected.val(), self.ports[0].retire.val());
        let predicate = self.ports[0].predicate_write.val();
        let mut dispatch = Maybe::default();
        for (c, core) in self.cores.iter_mut().enumerate() {
            assert!(!(dispatch.valid && core.dispatch.val().valid), "one core issues at a time");
            dispatch = in_turn(c, dispatch, core.dispatch.val());
            core.collected.next = collected.when(core_of_warp(collected.data, cores) == c as u64);
            core.retire.next = retire.when(core_of_warp(retire.data.warp, cores) == c as u64);
            core.predicate_write.next =
                predicate.when(core_of_warp(predicate.data.warp, cores) == c as u64);
        }
        self.ports[0].dispatch.next = dispatch;
        if let Some(owners) = &mut self.owners {
            owners.push.offer(dispatch.valid, core_of_warp(dispatch.data.tag.warp, cores));
            owners.pop.accept(self.ports[0].credit.val());
            for (c, core) in self.cores.iter_mut().enumerate() {
                core.credit.next = owners.pop.taken().is(c.to_bits());
            }
        }
    }

    /// One read port, and its rows.
    fn switch_reads(&mut self, port: usize) {
        let (read, sweep) = (self.ports[0].reads[port].offered(), self.sweeps[port].q());
        let cores = self.cores.len();
        let mut granted = false;
        let mut row = Maybe::default();
        for (c, core) in self.cores.iter_mut().enumerate() {
            let is_own = core_of_register(read.data.data, cores) == c as u64;
            core.reads[port].offer(read.valid && is_own && !sweep.any(), read.data);
            granted |= core.reads[port].fire();
            row = in_turn(c, row, core.rows[port].val());
        }
        self.ports[0].reads[port].accept(granted);
        self.ports[0].rows[port].next = row;
        if granted {
            self.sweeps[port].set((BEATS - 1).to_bits());
        } else if sweep.any() {
            self.sweeps[port].set(sweep - 1);
        }
    }

    fn switch_writes(&mut self) {
        let cores = self.cores.len();
        let write = self.ports[0].write.offered();
        for (c, core) in self.cores.iter_mut().enumerate() {
            let is_own = core_of_register(write.data.register, cores) == c as u64;
            core.write.offer(write.valid && is_own, write.data);
        }
        self.ports[0].write.accept(self.cores.iter().any(|core| core.write.fire()));
    }
}

impl Logic for PipeSwitch {
    #[hdl_gen]
    fn update(&mut self) {
        if self.owners.is_none() {
            for (port, core) in self.ports.iter_mut().zip(&mut self.cores) {
                connect(port, core);
            }
        } else {
            self.switch_instructions();
            for port in 0..self.sweeps.len() {
                self.switch_reads(port);
            }
            self.switch_writes();
        }
    }
}
