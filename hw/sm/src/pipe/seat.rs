//! Which of a core's ports each pipe of the table gets.

use tesla_isa::pipes::{Feed, PIPES, Pipe};
use tesla_isa::{Config, Unit};

/// The sources of an instruction, and so the read ports that the SPs reserve.
pub const SOURCES: usize = PIPES[0].read_ports;

/// The pipes that a chip's cores share.
pub fn shared_pipes(config: &Config) -> impl Iterator<Item = &'static Pipe> {
    config.pipes().filter(|pipe| (pipe.shared)(config))
}

/// One datapath's place in a core.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// Its pipe's row in the table.
    pub row: usize,
    /// Which of that pipe's datapaths it is.
    pub copy: usize,
    /// How it gets its operands.
    pub feed: Feed,
    /// The cores share it.
    pub shared: bool,
    /// The first of its read ports.
    pub first_read: usize,
    /// Its way to the scoreboard. Each pipe with read ports of its own has one.
    pub retire_port: usize,
    /// If its pipe has a queue, its place among those that do.
    pub queue: usize,
}

impl Seat {
    /// Its pipe.
    pub fn pipe(self) -> &'static Pipe {
        &PIPES[self.row]
    }

    /// Whether its read ports are never refused.
    pub fn reserves(self) -> bool {
        self.feed == Feed::Reserved
    }

    /// Whether it uses the first pipe's read ports.
    pub fn borrows(self) -> bool {
        matches!(self.feed, Feed::Borrowed { .. })
    }

    /// Whether it has a queue.
    pub fn queues(self) -> bool {
        self.feed == Feed::Queued
    }
}

/// A read port of the register file.
#[derive(Clone, Copy, Debug)]
pub struct ReadPort {
    /// The copy of the banks that it reads.
    pub copy: usize,
    /// It is never refused.
    pub reserved: bool,
}

/// A core's datapaths: the first of each pipe, and then the second ones. Each has the write port
/// with its number in this list.
#[derive(Clone, Debug, Default)]
pub struct Seats(pub Vec<Seat>);

impl Seats {
    /// Those of the configuration.
    pub fn new(config: &Config) -> Self {
        let (mut seats, mut reads) = (Self::default(), 0);
        for copy in 0..PIPES[0].datapaths(config) {
            for pipe in config.pipes().filter(|pipe| copy < pipe.datapaths(config)) {
                let mut seat = Seat {
                    row: Pipe::row_of(pipe.unit),
                    copy,
                    feed: (pipe.feed)(config),
                    shared: (pipe.shared)(config),
                    first_read: reads,
                    retire_port: seats.retire_ports(),
                    queue: seats.queues(),
                };
                if seat.borrows() {
                    (seat.first_read, seat.retire_port) = (0, 0);
                } else {
                    reads += pipe.read_ports;
                }
                if copy > 0 {
                    seat.retire_port = seats.0[seats.find(pipe.unit, 0)].retire_port;
                }
                seats.0.push(seat);
            }
        }
        seats
    }

    /// The number of one of a pipe's datapaths.
    pub fn find(&self, unit: Unit, copy: usize) -> usize {
        self.0.iter().take_while(|seat| (seat.pipe().unit, seat.copy) != (unit, copy)).count()
    }

    /// The numbers of the shared pipes.
    pub fn shared(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&seat| self.0[seat].shared).collect()
    }

    /// How many pipes have a queue.
    pub fn queues(&self) -> usize {
        self.0.iter().filter(|seat| seat.queues()).count()
    }

    /// How many ways lead to the scoreboard.
    pub fn retire_ports(&self) -> usize {
        self.0.iter().filter(|seat| seat.copy == 0 && !seat.borrows()).count()
    }

    /// The register file's read ports.
    ///
    /// A copy of the banks can promise to start one read a clock. That serves a row of SPs, which
    /// starts its three in different clocks. With `sub_cores` all three start at once, and so each
    /// source has a copy, which serves all rows: they get their instructions in different clocks.
    pub fn read_ports(&self, config: &Config) -> Vec<ReadPort> {
        let ports = |seat: &Seat| {
            let (own, reserved) = (seat.copy, seat.reserves());
            (0..seat.pipe().read_ports).map(move |source| ReadPort {
                copy: if config.sub_cores { source } else { own },
                reserved,
            })
        };
        self.0.iter().filter(|seat| !seat.borrows()).flat_map(ports).collect()
    }

    /// Whether one seat's write wins a bank over another's.
    pub fn outranks(&self, seat: usize, other: usize) -> bool {
        let rank = |seat: usize| (self.0[seat].pipe().write_priority, seat);
        rank(seat) < rank(other)
    }
}
