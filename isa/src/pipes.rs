//! The table of an SM's pipes. The scheduler's count of what is free, the register file's ports,
//! the compiler's latencies and the peak rates follow it.

use crate::{Config, Unit, WARP_SIZE};

/// The words in a row of the register file: the threads that one datapath can take in a clock.
pub const ROW_WORDS: usize = 8;
/// The instructions that a pipe queues.
pub const MAX_QUEUE: usize = 4;

/// An execution unit, with the stages that feed it and write its results back.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pipe {
    /// Its name.
    pub name: &'static str,
    /// Its kind, which is also the class of the operations that only it runs.
    pub unit: Unit,
    /// The other classes that it runs.
    pub also: &'static [Unit],
    /// The threads that it takes in a clock; 0 if the chip lacks it. Beyond a row of them, a core's
    /// pipe has a datapath for each row, and those take instructions in turn. A shared pipe has a
    /// port for each core instead.
    pub lanes: fn(&Config) -> usize,
    /// Clocks from an instruction's issue to that of one that needs its result.
    pub latency: fn(&Config) -> usize,
    /// The sources that it can read at once.
    pub read_ports: usize,
    /// How it gets them.
    pub feed: fn(&Config) -> Feed,
    /// The lower number wins a bank of the register file for a write.
    pub write_priority: usize,
    /// An SM has one for all its cores. Only a pipe with a queue can be shared.
    pub shared: fn(&Config) -> bool,
}

/// How a pipe gets its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    /// On read ports that are never refused. Only such a pipe writes predicates.
    Reserved,
    /// On the first pipe's ports. It also shares that pipe's way to the scoreboard.
    Borrowed {
        /// How long an instruction has them.
        clocks: usize,
    },
    /// As the banks allow. It queues [`MAX_QUEUE`] instructions for each of its ports.
    Queued,
}

/// Every pipe. An operation goes to the first that runs its class, unless it is dual-issued.
pub const PIPES: &[Pipe] = &[
    Pipe {
        name: "multiply-add",
        unit: Unit::Sp,
        also: &[Unit::SpOrSfu, Unit::Multiply],
        lanes: |config| config.lanes,
        latency: |config| if config.sub_cores { 4 } else { 24 },
        read_ports: 3,
        feed: |_| Feed::Reserved,
        write_priority: 0,
        shared: |_| false,
    },
    Pipe {
        name: "special function",
        unit: Unit::Sfu,
        also: &[Unit::SpOrSfu],
        lanes: |config| config.sfus / if config.sub_cores { config.cores_per_sm } else { 1 },
        // Two SFUs and the doubles retire before their last write. More SPs can hold that up for longer.
        latency: |config| match (Pipe::of(Unit::Sfu).lanes)(config) {
            2 if config.lanes == ROW_WORDS && !config.sub_cores => 28,
            2 => 32,
            _ => 24,
        },
        read_ports: 2,
        feed: |_| Feed::Queued,
        write_priority: 2,
        shared: |config| !config.sub_cores,
    },
    Pipe {
        name: "load/store",
        unit: Unit::Lsu,
        also: &[],
        lanes: |config| config.load_store_lanes,
        // It varies. This lies between the constant cache's and the shared memory's.
        latency: |config| if config.sub_cores { 24 } else { 30 },
        read_ports: 2,
        feed: |_| Feed::Queued,
        write_priority: 4,
        shared: |_| true,
    },
    Pipe {
        name: "double precision",
        unit: Unit::Fp64,
        also: &[],
        lanes: |config| if config.fp64 { config.fp64_lanes } else { 0 },
        latency: |config| match (config.fp64_lanes, config.lanes) {
            (1, _) if config.sub_cores => 64,
            _ if config.sub_cores => 48,
            (1, ROW_WORDS) => 48,
            (1, _) => 50,
            _ => 34,
        },
        read_ports: 3,
        feed: |config| if config.sub_cores { Feed::Queued } else { Feed::Borrowed { clocks: 8 } },
        write_priority: 1,
        shared: |config| config.sub_cores,
    },
    Pipe {
        name: "integer",
        unit: Unit::Int,
        also: &[],
        lanes: |config| if config.sub_cores { config.lanes } else { 0 },
        latency: |_| 4,
        read_ports: 3,
        feed: |_| Feed::Reserved,
        write_priority: 0,
        shared: |_| false,
    },
    Pipe {
        name: "tensor",
        unit: Unit::Tensor,
        also: &[],
        // An `hmma` takes 8 clocks.
        lanes: |config| if config.tensor_cores { WARP_SIZE / 8 } else { 0 },
        latency: |_| 24,
        read_ports: 3,
        feed: |_| Feed::Queued,
        write_priority: 3,
        shared: |_| false,
    },
    Pipe {
        name: "ray tracing",
        unit: Unit::Ray,
        also: &[],
        lanes: |config| config.rt_core.into(),
        // It varies with the tree, from hundreds of clocks to thousands.
        latency: |_| 200,
        read_ports: 1,
        feed: |_| Feed::Queued,
        write_priority: 5,
        shared: |_| true,
    },
];

impl Pipe {
    /// The row of the first pipe that runs a class of operations.
    ///
    /// # Panics
    /// For [`Unit::Control`], which needs no pipe.
    pub const fn row_of(class: Unit) -> usize {
        let mut row = 0;
        while !PIPES[row].runs(class) {
            row += 1;
        }
        row
    }

    /// That pipe.
    pub const fn of(class: Unit) -> &'static Self {
        &PIPES[Self::row_of(class)]
    }

    /// Whether it runs a class of operations.
    pub const fn runs(&self, class: Unit) -> bool {
        let mut other = 0;
        while other < self.also.len() && self.also[other] as u8 != class as u8 {
            other += 1;
        }
        self.unit as u8 == class as u8 || other < self.also.len()
    }

    /// Whether it has a queue, and so may have to wait for the register file.
    pub fn queues(&self, config: &Config) -> bool {
        (self.feed)(config) == Feed::Queued
    }

    /// The datapaths that a core sees of it.
    pub fn datapaths(&self, config: &Config) -> usize {
        let rows = (self.lanes)(config).div_ceil(ROW_WORDS);
        if (self.shared)(config) { rows.min(1) } else { rows }
    }

    /// The ports of a shared pipe. One port moves a row in a clock.
    pub fn ports(&self, config: &Config) -> usize {
        if (self.lanes)(config) > ROW_WORDS { config.cores_per_sm } else { 1 }
    }

    /// The instructions that one core can have in its queue; 0 if it has none.
    pub fn queue_share(&self, config: &Config) -> usize {
        match (self.queues(config), (self.shared)(config)) {
            (false, _) => 0,
            (true, false) => MAX_QUEUE,
            (true, true) => MAX_QUEUE * self.ports(config) / config.cores_per_sm,
        }
    }

    /// The clocks between two warps at its full rate, on a chip that has it.
    pub fn interval(&self, config: &Config) -> usize {
        WARP_SIZE / (self.lanes)(config)
    }

    /// Its lanes in a whole SM.
    pub fn lanes_per_sm(&self, config: &Config) -> usize {
        (self.lanes)(config) * if (self.shared)(config) { 1 } else { config.cores_per_sm }
    }
}

impl Config {
    /// The pipes that the chip has.
    pub fn pipes(&self) -> impl Iterator<Item = &'static Pipe> {
        PIPES.iter().filter(|pipe| (pipe.lanes)(self) > 0)
    }

    /// Whether a multiply may go to the SFUs. It gains only if the SPs leave issue slots over.
    /// Their multipliers know neither denormals nor rounding up and down.
    pub fn has_dual_issue(&self) -> bool {
        Pipe::of(Unit::Sp).interval(self) > self.slot_clocks() && !self.ieee_floats
    }

    /// Clocks between a core's issue slots.
    pub fn slot_clocks(&self) -> usize {
        if self.sub_cores { 1 } else { 2 }
    }

    /// The least clocks between two issues of one warp.
    pub fn issue_interval(&self) -> usize {
        if self.sub_cores { 1 } else { 8 }
    }

    /// Clocks from the issue of an instruction that writes a predicate to that of one that reads it.
    /// Predicates have no bypass, and are read for the whole warp at once.
    pub fn predicate_latency(&self) -> usize {
        (PIPES[0].latency)(self) + if self.sub_cores { 8 } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Op, Slot};

    #[test]
    fn the_table_keeps_the_rules_that_the_hardware_relies_on() {
        for (row, pipe) in PIPES.iter().enumerate() {
            assert_eq!(Pipe::row_of(pipe.unit), row, "{} has a kind of its own", pipe.name);
        }
        for config in Config::PRESETS.iter().filter_map(|name| Config::preset(name)) {
            for pipe in config.pipes() {
                let name = pipe.name;
                let queues = pipe.queues(&config);
                assert!(queues || !(pipe.shared)(&config), "{name} is shared, but has no queue");
                assert!(!queues || pipe.queue_share(&config) > 0, "each core can queue for {name}");
            }
            for &op in Op::ALL.iter().filter(|op| op.row().unit != Unit::Control) {
                let feed = (Pipe::of(config.unit_of(op)).feed)(&config);
                assert!(feed == Feed::Reserved || !op.has(Slot::Pd), "{op:?} writes a predicate");
            }
        }
    }
}
