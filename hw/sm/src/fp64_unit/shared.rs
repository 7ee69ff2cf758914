//! The double-precision unit, when an SM has one for all its cores.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit, WARP_SIZE};

use super::Fp64Unit;
use crate::collector::{Collector, Job, RowAddress};
use crate::pipe::{PipePort, SOURCES};
use crate::types::{BEATS, Beat, Dispatch, RowWrite, ScoreboardTag, bits_for};

/// The rows of a pair of registers.
const ROWS: u64 = 2 * BEATS as u64;
/// What can wait for the register file. An instruction starts only while there is room for its rows and
/// for those of the two that can be ahead of it in the lanes.
const BACKLOG: usize = 32;

/// Puts an [`Fp64Unit`], which cannot wait, between a collector and a queue of results.
///
/// Shader domain; an instruction in 16 clocks on two lanes, or in 32 on one. To the unit the collector
/// is a register file that never refuses: it gives each source's rows just when they are expected.
#[derive(LogicBlock, Part)]
pub struct SharedFp64 {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The cores.
    pub port: PipePort,

    collector: Collector,
    unit: Fp64Unit,
    interval: usize,
    /// The clocks since the last instruction began, until the next can.
    elapsed: Reg<Shader, Bits<{ bits_for(WARP_SIZE) }>>,
    /// The unit reads its sources a clock apart.
    stagger: [Delay<Shader, RowAddress>; SOURCES],
    /// An instruction's last row comes two clocks after its last threads.
    #[part(default = Delay::new(2))]
    ending: Delay<Shader, ScoreboardTag>,
    #[part(default = Fifo::new(BACKLOG))]
    results: Fifo<Shader, Finished>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Finished {
    write: Maybe<RowWrite>,
    retire: Maybe<ScoreboardTag>,
}

impl SharedFp64 {
    /// The unit, idle.
    pub fn new(config: &Config) -> Self {
        let pipe = Pipe::of(Unit::Fp64);
        Self {
            port: PipePort::new(pipe),
            collector: Collector::with_sources(&[2; SOURCES]),
            unit: Fp64Unit::new(config),
            interval: pipe.interval(config),
            stagger: std::array::from_fn(Delay::new),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl SharedFp64 {
    /// Starts the oldest instruction, and hands the unit its rows.
    fn feed(&mut self) {
        let Maybe { valid, data: Job { instruction, slot } } = self.collector.jobs.offered();
        let elapsed = self.elapsed.q();
        let has_room = self.results.level.val() < BACKLOG as u64 - 3 * (ROWS + 1);
        let begins = valid && !elapsed.any() && has_room;
        let runs = begins || elapsed.any();
        self.unit.port.dispatch.next = Maybe::new(begins, instruction);
        self.elapsed.set((elapsed + runs) & (self.interval as u64 - 1));
        self.collector.jobs.accept(elapsed == ROWS - 1);
        self.port.credit.next = elapsed == ROWS;

        let row = RowAddress { beat: elapsed.resize(), slot, word: elapsed.get_bits(Beat::BITS) };
        for (source, stagger) in self.stagger.iter_mut().enumerate() {
            self.collector.lookups[source].next =
                stagger.delay(Maybe::new(runs && elapsed < ROWS, row));
            self.unit.port.reads[source].accept(true);
            self.unit.port.rows[source].next =
                Maybe::new(true, self.collector.operands[source].val());
        }
    }

    /// Queues the unit's rows, and writes them as the register files allow.
    fn write_back(&mut self) {
        let write = self.unit.port.write.offered();
        let retire = self.ending.delay(self.unit.port.retire.val());
        self.unit.port.write.accept(true);
        self.results.push.offer(write.valid || retire.valid, Finished { write, retire });
        assert!(!write.valid || self.results.push.ready.val(), "there is room for every row");

        let Maybe { valid, data: oldest } = self.results.pop.offered();
        self.port.write.offer(valid && oldest.write.valid, oldest.write.data);
        self.results.pop.accept(!oldest.write.valid || self.port.write.ready.val());
        self.port.retire.next = oldest.retire.when(self.results.pop.fire());
    }
}

impl Logic for SharedFp64 {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.serve(&mut self.port);
        // The unit reads a pair for every source.
        let pair: Bits<2> = 1.into();
        self.collector.dispatch.next = self.port.dispatch.val().map(|it| Dispatch {
            a_extra: pair,
            b_extra: pair,
            c_extra: pair,
            ..it
        });
        self.feed();
        self.write_back();
    }
}
