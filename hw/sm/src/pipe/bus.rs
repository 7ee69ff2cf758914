//! The wires between a core's pipes, and its scheduler and register file.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::pipes::PIPES;

use super::{PipeSocket, Seats};
use crate::types::{
    Dispatch, Physical, PredicateWrite, Retirements, Row, RowWrite, ScoreboardTag, Unit, WarpIndex,
    in_turn,
};

/// Gives each datapath its instructions and its ports, as the table of pipes says.
///
/// It adds no clock to any path. Datapaths that share a port never want it in the same clock: the
/// scheduler keeps their issues apart, and their latencies are fixed.
#[derive(LogicBlock, Part)]
pub struct PipeBus {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// One for each of the core's [`Seats`].
    pub sockets: Vec<PipeSocket>,

    /// The instruction issued.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// From each pipe with a queue, the warp whose operands it has read,
    pub collected: Vec<Signal<Out, Maybe<WarpIndex>>>,
    /// and whether it has room for another instruction.
    pub credits: Vec<Signal<Out, bool>>,
    /// Predicate results.
    pub predicate_write: Signal<Out, Maybe<PredicateWrite>>,
    /// The instructions that retire, on each way to the scoreboard,
    pub retire: Vec<Signal<Out, Maybe<ScoreboardTag>>>,
    /// and by their pipes.
    pub retirements: Signal<Out, Retirements>,

    /// The register file's read ports.
    #[part(arbitrated)]
    pub reads: Vec<Sender<Maybe<Physical>>>,
    /// Their rows.
    pub rows: Vec<Signal<In, Maybe<Row>>>,
    /// Its write ports.
    #[part(arbitrated)]
    pub writes: Vec<Sender<RowWrite>>,

    /// For each pipe with two datapaths: it is the second's turn.
    turns: Vec<Option<Reg<Shader, bool>>>,
    _seats: Seats,
}

impl PipeBus {
    /// The bus of a core of the configuration.
    pub fn new(config: &Config) -> Self {
        let seats = Seats::new(config);
        let reads = seats.read_ports(config).len();
        Self {
            sockets: seats.0.iter().map(|seat| PipeSocket::new(seat.pipe())).collect(),
            collected: repeat(seats.queues(), Signal::default),
            credits: repeat(seats.queues(), Signal::default),
            retire: repeat(seats.retire_ports(), Signal::default),
            reads: repeat(reads, Sender::default),
            rows: repeat(reads, Signal::default),
            writes: repeat(seats.0.len(), Sender::default),
            turns: PIPES.iter().map(|it| (it.datapaths(config) > 1).then(Reg::default)).collect(),
            _seats: seats,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl PipeBus {
    /// Sends a datapath the instruction, if that is for its pipe and it is its turn.
    fn send(&mut self, number: usize) {
        let seat = self._seats.0[number];
        let all = self.dispatch.val();
        let mut own = all.when(all.data.unit == Unit::from(seat.pipe().unit));
        if let Some(turn) = &mut self.turns[seat.row] {
            turn.set(turn.q() != own.valid);
            own = own.when(turn.q() == (seat.copy == 1));
        }
        self.sockets[number].dispatch.next = own;
    }

    /// Gives a datapath its ports of the register file.
    fn feed(&mut self, number: usize) {
        let seat = self._seats.0[number];
        let socket = &mut self.sockets[number];
        for (source, read) in socket.reads.iter_mut().enumerate() {
            let port = &mut self.reads[seat.first_read + source];
            if !seat.borrows() {
                port.offer(read.valid.val(), read.data.val());
            } else if read.valid.val() {
                port.offer(true, read.data.val());
            }
            read.accept(port.ready.val());
            socket.rows[source].next = self.rows[seat.first_read + source].val();
        }
        connect(&mut socket.write, &mut self.writes[number]);
    }

    /// Passes a datapath's reports on to the scheduler.
    fn hear(&mut self, number: usize) {
        let seat = self._seats.0[number];
        let socket = &self.sockets[number];
        let tag = socket.retire.val();
        let sharers = seat.copy + usize::from(seat.borrows());
        let way = &mut self.retire[seat.retire_port];
        assert!(!(tag.valid && way.val().valid), "one instruction at a time retires on a way");
        way.next = in_turn(sharers, way.val(), tag);
        self.retirements.next[seat.row] = in_turn(seat.copy, self.retirements.val()[seat.row], tag);
        if seat.reserves() {
            let write = socket.predicate_write.val();
            self.predicate_write.next = in_turn(number, self.predicate_write.val(), write);
        }
        if seat.queues() {
            self.collected[seat.queue].next = socket.collected.val();
            self.credits[seat.queue].next = socket.credit.val();
        }
    }
}

impl Logic for PipeBus {
    #[hdl_gen]
    fn update(&mut self) {
        for way in &mut self.retire {
            way.next = Maybe::default();
        }
        self.predicate_write.next = Maybe::default();
        self.retirements.next = Retirements::default();

        for number in 0..self.sockets.len() {
            self.send(number);
            self.feed(number);
            self.hear(number);
        }
    }
}
