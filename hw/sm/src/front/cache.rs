//! The read-only cache, for instructions and for constants.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response, SECTOR_BYTES, SECTOR_WORDS, Sector};

/// A byte's distance from the cache's base: enough for 2^20 instructions.
pub type CacheOffset = Bits<23>;

/// A sector's distance from the base.
type SectorOffset = Bits<18>;
/// A line.
type LineIndex = Bits<{ LINES.ilog2() as usize }>;

/// The most lines in a cache.
const LINES: usize = 64;
/// The most sectors in one request.
const BURST: usize = 4;

/// A cache's shape. All three are powers of two.
#[derive(Clone, Copy, Debug)]
pub struct CacheGeometry {
    /// The capacity: at most 64 lines.
    pub bytes: usize,
    /// The lines in a set.
    pub ways: usize,
    /// The bytes in a line: 32 to 256.
    pub line: usize,
}

impl CacheGeometry {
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
    /// Up to 8 sectors for each line.
    data: Ram<Shader, Sector, 9>,
    word_index: Reg<Shader, Bits<3>>,
    /// The line being filled, by its first sector.
    wanted: Reg<Shader, Maybe<SectorOffset>>,
    requested: Reg<Shader, Bits<4>>,
    received: Reg<Shader, Bits<4>>,

    purpose: Constant<Purpose>,
    line_sectors: usize,
    ways: usize,
}

impl Cache {
    /// An empty cache, whose fills have this purpose.
    pub fn new(purpose: Purpose, CacheGeometry { bytes, ways, line }: CacheGeometry) -> Self {
        Self {
            tags: repeat(bytes / line, Reg::default),
            oldest: repeat(bytes / line / ways, Reg::default),
            data: Ram::new(bytes / SECTOR_BYTES),
            purpose: Constant::new(purpose),
            line_sectors: line / SECTOR_BYTES,
            ways,
            ..Self::default()
        }
    }

    /// Asks memory for the wanted line. A request's tag is its first sector's place in the line.
    #[hdl_fn]
    fn request_line(&mut self) {
        let (wanted, requested) = (self.wanted.q(), self.requested.q());
        let burst = self.line_sectors.min(BURST) as u64;
        let request = Request {
            purpose: self.purpose.val(),
            address: self.base.val().get_bits(5) + (wanted.data | requested.resize()).resize(),
            extra_sectors: (burst - 1).into(),
            tag: requested.resize(),
            ..Request::default()
        };
        self.requests.offer(wanted.valid && requested != self.line_sectors as u64, request);
        if self.requests.fire() {
            self.requested.set(requested + burst);
        }
    }
}

impl Logic for Cache {
    #[hdl_gen]
    fn update(&mut self) {
        let line_shift = self.line_sectors.ilog2() as u64;
        let (lookup, wanted) = (self.lookup.val(), self.wanted.q());

        // Compare with all tags, and read the data.
        let sector: SectorOffset = lookup.data.get_bits(5);
        let first_sector = sector >> line_shift << line_shift;
        let matching: Bits<LINES> = self.tags.iter().mask(|tag| tag.q().is(first_sector));
        let hit = lookup.valid && matching.any();
        let hit_line: LineIndex = encode(matching);
        self.hit.next = hit;
        self.data.read(hit, hit_line.resize() << line_shift | (sector ^ first_sector).resize());
        if hit {
            self.word_index.set(lookup.data.get_bits(2));
        }

        // A clock later, pick the words.
        let pairs: Array<Bits<64>, { SECTOR_WORDS / 2 }> = self.data.data().cast();
        let pair = pairs[self.word_index.q().get_bits::<2>(1).index()];
        self.double_word.next = pair;
        self.word.next = pair.cast::<Array<Word, 2>>()[self.word_index.q().resize::<1>().index()];

        // A miss starts a fill.
        self.filling.next = wanted.valid;
        self.fill_begins.next = lookup.valid && !hit && !wanted.valid;
        if self.fill_begins.val() {
            self.wanted.set(Maybe::new(true, first_sector));
            self.requested.set(0.into());
            self.received.set(0.into());
        }
        self.request_line();

        // Its sectors replace the oldest line of its set.
        let Maybe { valid: arrives, data: response } = self.response.val();
        let fill_ends = arrives && self.received.q() == self.line_sectors as u64 - 1;
        let fill_set: LineIndex =
            (wanted.data >> line_shift).resize() & (self.oldest.len() as u64 - 1);
        let mut victim = fill_set << self.ways.ilog2() as u64;
        for (set, oldest) in self.oldest.iter_mut().enumerate() {
            if fill_set == set as u64 {
                victim = victim | oldest.q();
            }
            if self.invalidate.val() {
                oldest.set(0.into());
            } else if fill_ends && fill_set == set as u64 {
                oldest.set((oldest.q() + 1) & (self.ways as u64 - 1));
            }
        }
        let within_line = response.tag.resize::<3>() | response.sector.resize();
        let entry = victim.resize() << line_shift | within_line.resize();
        self.data.write(arrives, entry, response.data);
        if arrives {
            self.received.set(self.received.q() + 1);
        }
        if fill_ends {
            self.wanted.d.next.valid = false;
        }
        for (line, tag) in self.tags.iter_mut().enumerate() {
            if self.invalidate.val() {
                tag.d.next.valid = false;
            } else if arrives && victim == line as u64 {
                tag.set(Maybe::new(fill_ends, wanted.data));
            }
        }
        assert!(!(self.invalidate.val() && wanted.valid), "a cache is not emptied during a fill");
    }
}
