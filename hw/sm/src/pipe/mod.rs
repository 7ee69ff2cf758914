//! What all pipes have in common: their port, their lane sequencer, and the way to a core.

mod bus;
mod seat;
mod sequencer;
mod switch;

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;

pub(crate) use bus::PipeBus;
pub(crate) use seat::shared_pipes;
pub use seat::{ReadPort, SOURCES, Seat, Seats};
pub(crate) use sequencer::{LaneSequencer, LaneStep};
pub(crate) use switch::PipeSwitch;

use crate::types::{Dispatch, Physical, PredicateWrite, Row, RowWrite, ScoreboardTag, WarpIndex};

/// All that passes between a pipe and a core, as the pipe sees it.
#[bundle(PipeSocket)]
pub struct PipePort {
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of the register file, one port for each source. A reserved port never refuses.
    #[part(arbitrated)]
    pub reads: Vec<Sender<Maybe<Physical>>>,
    /// Their rows.
    pub rows: Vec<Signal<In, Maybe<Row>>>,
    /// From a pipe with a queue: the last read for this warp's instruction has been granted.
    pub collected: Signal<Out, Maybe<WarpIndex>>,
    /// From a pipe with a queue: its oldest instruction has made room for another.
    pub credit: Signal<Out, bool>,
    /// Results.
    #[part(arbitrated)]
    pub write: Sender<RowWrite>,
    /// Predicate results, no later than `retire`.
    pub predicate_write: Signal<Out, Maybe<PredicateWrite>>,
    /// The instruction whose result may be read, or the store that is on its way.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,
}

impl PipePort {
    /// The port of a pipe of the table.
    pub fn new(pipe: &Pipe) -> Self {
        let reads = repeat(pipe.read_ports, Sender::default);
        Self { rows: repeat(reads.len(), Signal::default), reads, ..Self::default() }
    }

    /// Drives the reports that only some pipes make with none. Those pipes assign them afterwards.
    #[hdl_fn]
    pub fn report_nothing(&mut self) {
        self.collected.next = Maybe::default();
        self.credit.next = false;
        self.predicate_write.next = Maybe::default();
    }
}

impl PipeSocket {
    /// The socket for a pipe of the table.
    pub fn new(pipe: &Pipe) -> Self {
        let reads = repeat(pipe.read_ports, Receiver::default);
        Self { rows: repeat(reads.len(), Signal::default), reads, ..Self::default() }
    }
}
