//! The shape and the timings of each kind of DRAM. Times are in memory clocks.

use tesla_isa::config::Dram;

/// The bytes of a burst.
pub(super) const BURST_BYTES: u32 = 32;
/// The clocks for which a burst has the data bus.
pub(super) const BURST: u64 = 2;
/// From the end of a read's data to the start of a write's.
pub(super) const TURNAROUND: u64 = 2;

/// One channel.
pub(super) struct DataSheet {
    pub banks: usize,
    pub row_bytes: u32,
    /// From a read to its data.
    pub cl: u64,
    /// From a write to its data.
    pub wl: u64,
    /// From an activate to a read or write of its row.
    pub rcd: u64,
    /// From a precharge to its bank's next activate.
    pub rp: u64,
    /// From an activate to its bank's precharge.
    pub ras: u64,
    /// From an activate to any other.
    pub rrd: u64,
    /// From the end of a write's data to its bank's precharge.
    pub wr: u64,
    /// From the end of a write's data to any read.
    pub wtr: u64,
}

/// Two chips of 32 bits side by side, each with rows of 2 KB.
const GDDR3: DataSheet = DataSheet {
    banks: 8,
    row_bytes: 4096,
    cl: 10,
    wl: 7,
    rcd: 12,
    rp: 10,
    ras: 25,
    rrd: 8,
    wr: 11,
    wtr: 6,
};

/// One chip of 32 bits.
const GDDR5: DataSheet = DataSheet {
    banks: 16,
    row_bytes: 2048,
    cl: 12,
    wl: 4,
    rcd: 12,
    rp: 12,
    ras: 28,
    rrd: 6,
    wr: 12,
    wtr: 5,
};

/// One chip of 32 bits. Its two halves have 16 banks each, and each can activate a row every 12 clocks.
const GDDR6: DataSheet = DataSheet {
    banks: 32,
    row_bytes: 2048,
    cl: 24,
    wl: 8,
    rcd: 24,
    rp: 24,
    ras: 55,
    rrd: 6,
    wr: 24,
    wtr: 10,
};

impl DataSheet {
    pub fn of(kind: Dram) -> &'static Self {
        match kind {
            Dram::Gddr3 => &GDDR3,
            Dram::Gddr5 => &GDDR5,
            Dram::Gddr6 => &GDDR6,
        }
    }

    /// Folding in the higher bits keeps arrays a power of two apart out of each other's banks.
    pub fn bank_of(&self, row: u32) -> usize {
        let groups = (0..u32::BITS).step_by(self.banks.ilog2() as usize);
        groups.fold(0, |bank, low| bank ^ row >> low) as usize % self.banks
    }
}
