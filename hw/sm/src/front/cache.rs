//! The read-only cache, for instructions and for constants.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{
    Purpose, Request, Response, SECTOR_BYTES, SECTOR_WORDS, Sector, SectorAddress,
};

/// A byte's distance from the cache's base: enough for 2^20 instructions.
pub type CacheOffset = Bits<23>;

/// A sector's distance from the base.
type SectorOffset = Bits<18>;
/// One of up to 64 lines.
type LineIndex = Bits<6>;
/// A sector's place in the data RAM: up to 8 for each line.
type Place = Bits<9>;

/// The most sectors in one request.
const BURST: usize = 4;

/// A cache's shape. All three are powers of two.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The capacity: at most 64 lines.
    pub bytes: usize,
    /// The lines in a set.
    pub ways: usize,
    /// The bytes in a line: 32 to 256.
    pub line: usize,
}

impl Geometry {
    /// That of the configuration's instruction cache.
    pub fn of_instructions(config: &Config) -> Self {
        Self {
            bytes: config.instruction_cache_bytes,
            ways: config.instruction_cache_ways,
            line: config.instruction_cache_line,
        }
    }

    /// That of its constant cache.
    pub fn of_constants(config: &Config) -> Self {
        Self {
            bytes: config.constant_cache_bytes,
            ways: config.constant_cache_ways,
            line: config.constant_cache_line,
        }
    }
}

/// A set-associative, read-only cache that replaces the oldest line of a set.
///
/// Shader domain; one lookup a clock. `hit` answers in the same clock, the data in the next. A miss
/// starts a fill unless one is under way; either way the client asks again later. The victim
/// serves hits until the first new data arrive, so that whoever waited for it gets a turn.
#[derive(LogicBlock, Part)]
pub struct Cache {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The address of offset 0: a multiple of the line.
    pub base: Signal<In, Word>,
    /// Empties the cache. Never during a fill.
    pub invalidate: Signal<In, bool>,

    /// The byte wanted.
    pub lookup: Signal<In, Maybe<CacheOffset>>,
    /// It is here.
    pub hit: Signal<Out, bool>,
    /// The aligned 32 bits around the last hit.
    pub word: Signal<Out, Word>,
    /// The aligned 64 bits around it.
    pub double_word: Signal<Out, Bits<64>>,

    /// Reads of memory.
    pub requests: Sender<Request>,
    /// Their data.
    pub response: Signal<In, Maybe<Response>>,
    /// This clock's miss starts a fill.
    pub fill_begins: Signal<Out, bool>,
    /// A line is on its way.
    pub filling: Signal<Out, bool>,

    /// For each line, its first sector.
    tags: Vec<Reg<Shader, Maybe<SectorOffset>>>,
    /// For each set, the way to replace next.
    oldest: Vec<Reg<Shader, LineIndex>>,
    oldest_of_set: Mux<LineIndex, 6>,
    data: Ram<Shader, Sector, 9>,
    word_index: Reg<Shader, Bits<3>>,
    halves: [Mux<Word, 2>; 2],
    /// The line being filled, by its first sector.
    wanted: Reg<Shader, Maybe<SectorOffset>>,
    requested: Reg<Shader, Bits<4>>,
    received: Reg<Shader, Bits<4>>,

    line_shift: Constant<Bits<2>>,
    line_sectors: Constant<Bits<4>>,
    burst_sectors: Constant<Bits<4>>,
    way_shift: Constant<Bits<3>>,
    way_mask: Constant<LineIndex>,
    set_mask: Constant<LineIndex>,
    /// What all its requests have in common.
    burst: Constant<Request>,
    sector: Signal<Local, SectorOffset>,
    first_sector: Signal<Local, SectorOffset>,
    hit_line: Signal<Local, LineIndex>,
    fill_set: Signal<Local, LineIndex>,
    victim: Signal<Local, LineIndex>,
    fill_ends: Signal<Local, bool>,
    address: Signal<Local, SectorAddress>,
    place: Signal<Local, Place>,
    tag: Signal<Local, Maybe<SectorOffset>>,
}

impl Cache {
    /// An empty cache, whose fills have this purpose.
    pub fn new(purpose: Purpose, Geometry { bytes, ways, line }: Geometry) -> Self {
        let sets = bytes / line / ways;
        let line_sectors = line / SECTOR_BYTES;
        let burst_sectors = line_sectors.min(BURST);
        let extra_sectors = (burst_sectors - 1).to_bits();
        Self {
            tags: repeat(sets * ways, Reg::default),
            oldest: repeat(sets, Reg::default),
            oldest_of_set: Mux::new(sets),
            data: Ram::new(bytes / SECTOR_BYTES),
            halves: std::array::from_fn(|_| Mux::new(SECTOR_WORDS / 2)),
            line_shift: constant(line_sectors.ilog2() as usize),
            line_sectors: constant(line_sectors),
            burst_sectors: constant(burst_sectors),
            burst: Constant::new(Request { purpose, extra_sectors, ..Request::default() }),
            way_shift: constant(ways.ilog2() as usize),
            way_mask: constant(ways - 1),
            set_mask: constant(sets - 1),
            ..Self::default()
        }
    }
}

impl Logic for Cache {
    #[hdl_gen]
    fn update(&mut self) {
        self.sector.next = self.lookup.val().data.get_bits::<18>(5);
        self.first_sector.next =
            (self.sector.val() >> self.line_shift.val()) << self.line_shift.val();
        self.hit.next = false;
        self.hit_line.next = 0.into();
        for line in 0..self.tags.len() {
            if (self.tags[line].q.val()).valid
                && (self.tags[line].q.val()).data == self.first_sector.val()
            {
                self.hit.next = self.lookup.val().valid;
                self.hit_line.next = self.hit_line.val() | line.to_bits::<6>();
            }
        }
        self.data.read.next = self.hit.val();
        self.data.read_address.next = (bit_cast::<9, 6>(self.hit_line.val())
            << self.line_shift.val())
            | bit_cast::<9, 18>(self.sector.val() ^ self.first_sector.val());
        if self.hit.val() {
            self.word_index.d.next = self.lookup.val().data.get_bits::<3>(2);
        }
        for half in 0..2 {
            self.halves[half].select.next = self.word_index.q.val().get_bits::<2>(1);
            for pair in 0..4 {
                self.halves[half].inputs[pair].next = self.data.read_data.val()[2 * pair + half];
            }
        }
        self.double_word.next = (bit_cast::<64, 32>(self.halves[1].chosen.val()) << 32)
            | bit_cast::<64, 32>(self.halves[0].chosen.val());
        self.word.next = self.halves[0].chosen.val();
        if self.word_index.q.val().get_bit(0) {
            self.word.next = self.halves[1].chosen.val();
        }

        self.filling.next = self.wanted.q.val().valid;
        self.fill_begins.next = self.lookup.val().valid && !self.hit.val() && !self.filling.val();
        if self.fill_begins.val() {
            self.wanted.d.next.valid = true;
            self.wanted.d.next.data = self.first_sector.val();
            self.requested.d.next = 0.into();
            self.received.d.next = 0.into();
        }

        // A request's tag is its first sector's place in the line.
        self.address.next = self.base.val().get_bits::<27>(5)
            + bit_cast::<27, 18>(
                self.wanted.q.val().data | bit_cast::<18, 4>(self.requested.q.val()),
            );
        self.requests.valid.next =
            self.filling.val() && self.requested.q.val() != self.line_sectors.val();
        self.requests.data.next = self.burst.val();
        self.requests.data.next.address = self.address.val();
        self.requests.data.next.tag = bit_cast::<8, 4>(self.requested.q.val());
        if self.requests.valid.val() && self.requests.ready.val() {
            self.requested.d.next = self.requested.q.val() + self.burst_sectors.val();
        }

        self.fill_set.next = bit_cast::<6, 18>(self.wanted.q.val().data >> self.line_shift.val())
            & self.set_mask.val();
        self.oldest_of_set.select.next = self.fill_set.val();
        self.victim.next =
            (self.fill_set.val() << self.way_shift.val()) | self.oldest_of_set.chosen.val();
        self.place.next = (bit_cast::<9, 6>(self.victim.val()) << self.line_shift.val())
            | bit_cast::<9, 3>(self.response.val().data.tag.get_bits::<3>(0))
            | bit_cast::<9, 2>(self.response.val().data.sector);
        self.data.write.next = self.response.val().valid;
        self.data.write_address.next = self.place.val();
        self.data.write_data.next = self.response.val().data.data;
        self.fill_ends.next =
            self.response.val().valid && self.received.q.val() == self.line_sectors.val() - 1;
        if self.response.val().valid {
            self.received.d.next = self.received.q.val() + 1;
        }
        if self.fill_ends.val() {
            self.wanted.d.next.valid = false;
        }

        for line in 0..self.tags.len() {
            self.tag.next = self.tags[line].q.val();
            if self.invalidate.val() {
                self.tag.next.valid = false;
            } else if self.response.val().valid && self.victim.val() == line.to_bits::<6>() {
                self.tag.next.valid = self.fill_ends.val();
                self.tag.next.data = self.wanted.q.val().data;
            }
            self.tags[line].d.next = self.tag.val();
        }
        for set in 0..self.oldest.len() {
            self.oldest_of_set.inputs[set].next = self.oldest[set].q.val();
            self.oldest[set].d.next = self.oldest[set].q.val();
            if self.invalidate.val() {
                self.oldest[set].d.next = 0.into();
            } else if self.fill_ends.val() && self.fill_set.val() == set.to_bits::<6>() {
                self.oldest[set].d.next = (self.oldest[set].q.val() + 1) & self.way_mask.val();
            }
        }
    }
}
