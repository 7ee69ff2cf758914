//! What an SM's cache holds and asks for, and the memory behind it.

use std::collections::{HashMap, VecDeque};

use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Purpose, Request, Response, SECTOR_BYTES, Sector};
use tesla_hw::prelude::*;
use tesla_hw::sm::front::CacheGeometry;
use tesla_sim::engine::Bench;

use crate::harness::expect;
use crate::random::Random;

/// A line on its way.
struct Fill {
    line: usize,
    /// The sectors that have been asked for.
    requested: usize,
    /// The responses still owed to each request.
    owed: Vec<VecDeque<Response>>,
    received: usize,
}

/// Sets of lines that leave in the order in which they came.
pub struct Cache {
    /// The address of offset 0.
    pub base: u32,
    /// What memory holds, by offset, in units of 64 bits.
    pub memory: HashMap<usize, u64>,
    port: usize,
    purpose: Purpose,
    geometry: CacheGeometry,
    sets: Vec<VecDeque<usize>>,
    fill: Option<Fill>,
}

impl Cache {
    pub fn new(
        port: usize,
        purpose: Purpose,
        geometry: CacheGeometry,
        random: &mut Random,
    ) -> Self {
        let sets = vec![VecDeque::new(); geometry.bytes / geometry.line / geometry.ways];
        let base = random.bits() as u32 & !255;
        Self { base, memory: HashMap::new(), port, purpose, geometry, sets, fill: None }
    }

    pub fn is_filling(&self) -> bool {
        self.fill.is_some()
    }

    pub fn holds(&self, offset: usize) -> bool {
        let line = offset / self.geometry.line;
        self.sets[line % self.sets.len()].contains(&line)
    }

    /// The aligned 32 bits around an offset that it holds.
    pub fn word(&self, offset: usize) -> Word {
        ((self.memory[&(offset / 8)] >> (8 * (offset & 4))) as u32).to_bits()
    }

    /// Plays memory for one clock, in which `missed` is the offset of a lookup that missed. What is
    /// read for the first time comes from `contents`.
    pub fn serve(
        &mut self,
        bench: &mut Bench,
        missed: Option<usize>,
        random: &mut Random,
        mut contents: impl FnMut(&mut Random) -> u64,
    ) -> TestCaseResult {
        let (port, sectors) = (self.port, self.geometry.line / SECTOR_BYTES);
        let ready = !random.one_in(3);
        bench.poke(&format!("requests[{port}].ready"), ready);
        let asks = self.fill.as_ref().is_some_and(|fill| fill.requested < sectors);
        expect(bench, &format!("requests[{port}].valid"), asks)?;
        let mut response = Maybe { valid: false, data: random.wire() };
        let Some(fill) = &mut self.fill else {
            bench.poke(&format!("responses[{port}]"), response);
            let line = missed.map(|offset| offset / self.geometry.line);
            self.fill = line.map(|line| Fill { line, requested: 0, owed: vec![], received: 0 });
            return Ok(());
        };

        // A request's sectors come in order, and requests in any.
        let turn = random.below(3);
        if let Some(data) = fill.owed.get_mut(turn).and_then(VecDeque::pop_front) {
            response = Maybe { valid: true, data };
            let set = fill.line % self.sets.len();
            if self.sets[set].len() == self.geometry.ways {
                self.sets[set].pop_front();
            }
            fill.received += 1;
            if fill.received == sectors {
                self.sets[set].push_back(fill.line);
            }
        }
        bench.poke(&format!("responses[{port}]"), response);

        if asks {
            let (first, count) = (fill.line * sectors + fill.requested, sectors.min(4));
            let address = self.base.wrapping_add((first * SECTOR_BYTES) as u32);
            let request = Request {
                purpose: self.purpose,
                address: (address / SECTOR_BYTES as u32).to_bits(),
                extra_sectors: (count - 1).to_bits(),
                tag: fill.requested.to_bits(),
                ..Request::default()
            };
            expect(bench, &format!("requests[{port}].data"), request)?;
            let answer = |sector: usize| {
                let data = Sector::from_fn(|word| {
                    let place = self.memory.entry(4 * (first + sector) + word / 2);
                    ((*place.or_insert_with(|| contents(random)) >> (word % 2 * 32)) as u32)
                        .to_bits()
                });
                let last = sector + 1 == count;
                Response {
                    tag: request.tag,
                    sector: sector.to_bits(),
                    last,
                    data,
                    ..Response::default()
                }
            };
            if ready {
                fill.owed.push((0..count).map(answer).collect());
                fill.requested += count;
            }
        }
        self.fill.take_if(|fill| fill.received == sectors);
        Ok(())
    }
}

/// Places that come back, and places that differ from those in a bit or two.
pub struct Haunts {
    places: Vec<usize>,
    bits: usize,
}

impl Haunts {
    /// Places of so many bits.
    pub fn new(bits: usize, random: &mut Random) -> Self {
        Self { places: vec![random.below(1 << bits); 24], bits }
    }

    /// A place close to a recent one.
    pub fn known(&self, random: &mut Random) -> usize {
        random.pick(&self.places) ^ random.below(32)
    }

    /// The same, or now and then a new one.
    pub fn next(&mut self, random: &mut Random) -> usize {
        let known = self.known(random);
        let place = match random.below(100) {
            0 => random.below(1 << self.bits),
            1..4 => known ^ 1 << random.below(self.bits),
            4..6 => known ^ random.below(512),
            _ => return known,
        };
        let replaced = random.below(self.places.len());
        self.places[replaced] = place;
        place
    }
}
