//! Which of a core's ports each pipe of the table gets.

use tesla_isa::pipes::{PIPES, Pipe};
use tesla_isa::{Config, Unit};

/// Adds `$amount` up over the table's first `$rows` pipes. Constants cannot use iterators.
macro_rules! sum {
    ($rows:expr, |$pipe:ident| $amount:expr) => {{
        let (mut row, mut sum) = (0, 0);
        while row < $rows {
            let $pipe = &PIPES[row];
            (row, sum) = (row + 1, sum + $amount as usize);
        }
        sum
    }};
}

/// The read ports on one copy of the register file's banks.
pub const READ_PORTS: usize = first_read(PIPES.len());
/// The first of them, which win over the rest.
pub const RESERVED_PORTS: usize = PIPES[0].read_ports();
/// The pipes that have a queue.
pub const QUEUED_PIPES: usize = queue_of(PIPES.len());
/// The ways to the scoreboard: one for each pipe that has read ports of its own.
pub const RETIRE_PORTS: usize = retire_port(PIPES.len());

const fn first_read(row: usize) -> usize {
    sum!(row, |pipe| if pipe.borrows() { 0 } else { pipe.read_ports() })
}

const fn retire_port(row: usize) -> usize {
    sum!(row, |pipe| !pipe.borrows())
}

/// The place of a row's pipe among those that have a queue.
pub const fn queue_of(row: usize) -> usize {
    sum!(row, |pipe| pipe.queues())
}

/// The pipes that a chip's cores share.
pub fn shared_pipes(config: &Config) -> impl Iterator<Item = &'static Pipe> {
    config.pipes().filter(|pipe| pipe.shared)
}

/// One datapath's place in a core.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// Its pipe's row in the table.
    pub row: usize,
    /// Which of that pipe's datapaths it is, and so which copy of the banks it reads.
    pub copy: usize,
}

impl Seat {
    /// Its pipe.
    pub fn pipe(self) -> &'static Pipe {
        &PIPES[self.row]
    }

    /// The first of its read ports.
    pub fn first_read(self) -> usize {
        self.copy * READ_PORTS + first_read(self.owner())
    }

    /// Its way to the scoreboard.
    pub fn retire_port(self) -> usize {
        retire_port(self.owner())
    }

    /// The row of the pipe whose ports it uses.
    fn owner(self) -> usize {
        if self.pipe().borrows() { 0 } else { self.row }
    }
}

/// A core's datapaths: the first of each pipe, and then the second ones. Each has the write port
/// with its number in this list.
#[derive(Clone, Debug, Default)]
pub struct Seats(pub Vec<Seat>);

impl Seats {
    /// Those of the configuration.
    pub fn new(config: &Config) -> Self {
        let pipe = |(row, pipe): (usize, &Pipe)| {
            (0..pipe.datapaths(config)).map(move |copy| Seat { row, copy })
        };
        let mut seats: Vec<_> = PIPES.iter().enumerate().flat_map(pipe).collect();
        seats.sort_by_key(|seat| seat.copy);
        Self(seats)
    }

    /// The number of one of a pipe's datapaths.
    pub fn find(&self, unit: Unit, copy: usize) -> usize {
        self.0.iter().take_while(|seat| (seat.pipe().unit, seat.copy) != (unit, copy)).count()
    }

    /// The numbers of the shared pipes.
    pub fn shared(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&seat| self.0[seat].pipe().shared).collect()
    }

    /// The register file's read ports.
    pub fn read_ports(&self) -> usize {
        self.0.iter().map(|seat| seat.first_read() + seat.pipe().read_ports()).max().unwrap_or(0)
    }

    /// Whether one seat's write wins a bank over another's.
    pub fn outranks(&self, seat: usize, other: usize) -> bool {
        let rank = |seat: usize| (self.0[seat].pipe().write_priority, seat);
        rank(seat) < rank(other)
    }
}
