//! What travels between an SM and the rest of the chip. Every message is a single flit.

use crate::prelude::*;

/// Bytes in a sector: the least that memory moves, and the width of a link.
pub const SECTOR_BYTES: usize = 32;
/// Words in a sector.
pub const SECTOR_WORDS: usize = SECTOR_BYTES / 4;

/// A sector's data, lowest address first.
pub type Sector = Array<Word, SECTOR_WORDS>;
/// A byte address divided by the size of a sector.
pub type SectorAddress = Bits<27>;
/// An SM's place in the chip: its TPC times the SMs in a TPC, plus its place there.
pub type SmIndex = Bits<8>;
/// An SM's own name for a request. Others only pass it back.
pub type Tag = Bits<8>;

/// A read of one, two or four sectors, or a write to one. Memory takes the requests that one SM
/// makes for one address in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Request {
    /// A write, not a read.
    pub write: bool,
    /// The first sector: a multiple of their number.
    pub address: SectorAddress,
    /// The number of sectors less one: 0, 1 or 3.
    pub extra_sectors: Bits<2>,
    /// Comes back with each response.
    pub tag: Tag,
    /// Which bytes to write.
    pub byte_mask: Bits<SECTOR_BYTES>,
    /// What to write.
    pub data: Sector,
}

/// One sector of a read, or the news that memory has a write. A read's sectors arrive in order,
/// though others' may come between; requests are answered in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Response {
    /// It answers a write.
    pub write: bool,
    /// The request's tag.
    pub tag: Tag,
    /// Which of the request's sectors this is.
    pub sector: Bits<2>,
    /// It is the request's last response.
    pub last: bool,
    /// What was read.
    pub data: Sector,
}

/// The kinds of [`Command`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Order {
    /// Set the launch register `index` to `value`. Only while no block runs.
    #[default]
    Configure,
    /// A launch begins: invalidate the caches and clear the counters. Only while no block runs.
    Start,
    /// Run the block whose x and y are the low and high half of `value`. It must fit.
    Block,
    /// Report the SM register `index`. One read at a time.
    Read,
    /// Issue no more, as after a fault, so that the warps hold still to be read.
    Stop,
}

/// What the host interface and the work distributor ask of an SM. It takes each in bounded time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Command {
    /// What to do.
    pub order: Order,
    /// The register, if the order names one.
    pub index: Bits<8>,
    /// The value or the block.
    pub value: Word,
}

/// The kinds of [`Report`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum News {
    /// A block has ended. An SM holds back its last such report until memory has all its stores.
    #[default]
    BlockDone,
    /// The SM has stopped until reset, but still answers reads; `value` is the kind of fault.
    Fault,
    /// `value` answers the read.
    Value,
}

/// What an SM tells the host interface and the work distributor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Report {
    /// What happened.
    pub news: News,
    /// The value, if there is one.
    pub value: Word,
}
