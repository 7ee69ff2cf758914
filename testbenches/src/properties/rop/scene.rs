//! Requests to a ROP, aimed at the corners, and what they do when they are served one by one.

use std::array::from_fn;

use tesla_hw::memory::link::{Purpose, Request, Response};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::memory::raster::{PieceFill, QuadPlace};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::graphics::StateWrite;
use tesla_isa::graphics::surface::{PIECE, PIECE_BYTES, offset};
use tesla_isa::graphics::{Blend, Depth, State};
use tesla_model::graphics::rop;

use crate::oracle::memory::PlainMemory;
use crate::random::Random;

/// The serial oracle. Its arithmetic is the model's.
pub struct Scene {
    pub random: Random,
    pub state: State,
    pub memory: PlainMemory,
    /// The addresses of the pieces that random requests go to.
    pub pieces: Vec<u32>,
    /// The requests that have yet to be sent, each with its response.
    pub exchanges: Vec<(Packet<Request>, Packet<Response>)>,
    /// The depth quads, the colour quads and the cleared sectors so far.
    pub counts: [usize; 3],
    /// The piece and the corner of the last random quad.
    last: (u32, [u32; 2]),
}

/// A number of `bits` bits that is often 0, all ones, small, or close to those.
pub fn corner(random: &mut Random, bits: usize) -> u32 {
    let (any, ones) = (random.bits() as u32, u32::MAX >> (32 - bits));
    let small = (any & ones) >> random.below(bits);
    ones & *random.pick(&[0, ones, small, !small, 1 << (any as usize % bits), any, any, any, any])
}

/// `value`, or a number one unit or one bit away, or any other.
fn near(random: &mut Random, value: u32, bits: usize) -> u32 {
    let (bit, any) = (1 << random.below(bits), corner(random, bits));
    let choices =
        [value, value.wrapping_add(1), value.wrapping_sub(1), value ^ bit, value ^ bit, any];
    *random.pick(&choices)
}

impl Scene {
    /// A scene in the state after a reset, on this many pieces, whose addresses differ in few bits.
    pub fn new(seed: u64, count: usize) -> Self {
        let mut random = Random::new(seed);
        let mut pieces = vec![random.bits() as u32 & !(PIECE_BYTES - 1)];
        while pieces.len() < count {
            // Two bits that are four apart cancel in the number of a set.
            let change = random.pick(&[1, 0x11]) * (PIECE_BYTES << random.below(20));
            let change =
                if random.one_in(4) { PIECE_BYTES << (13 + random.below(11)) } else { change };
            pieces.push(random.pick(&pieces) ^ change);
        }
        let (state, memory, exchanges, counts) = Default::default();
        Self { random, state, memory, last: (pieces[0], [0, 0]), pieces, exchanges, counts }
    }

    /// Writes a state register.
    pub fn set(&mut self, index: u32, value: u32) -> StateWrite {
        self.state.write(index, value);
        StateWrite { index: index.to_bits(), value: value.to_bits() }
    }

    /// Writes all the ROP's registers in any order, and then some whose indices are close to theirs.
    pub fn change_state(&mut self) -> Vec<StateWrite> {
        let (mut writes, random) = (vec![], &mut self.random);
        for index in Depth::FIRST..Blend::FIRST + 16 {
            let value = match (index.checked_sub(Blend::FIRST), index % 8) {
                (Some(0), _) if !random.one_in(4) => 15,
                (Some(1 | 13), _) => random.one_in(4).into(),
                (Some(2), _) => (!random.one_in(4)).into(),
                (Some(9..=12), _) => corner(random, 16),
                (None, 1..=3) => corner(random, 8),
                _ => random.bits() as u32 & 0xffff,
            };
            let write = (index, value | (random.bits() as u32) << 16);
            writes.insert(random.below(writes.len() + 1), write);
        }
        for _ in 0..4 {
            let index = random.pick(&writes).0 ^ 1 << (5 + random.below(6));
            writes.push((index, random.bits() as u32));
        }
        writes.into_iter().map(|(index, value)| self.set(index, value)).collect()
    }

    /// Adds a random request, often for the pixels of the last one or for those beside them.
    pub fn add_any(&mut self) {
        let random = &mut self.random;
        let (piece, [x, y]) = match random.below(4) {
            0 => self.last,
            1 => (self.last.0, [self.last.1[0] ^ 2, self.last.1[1]]),
            _ => (*random.pick(&self.pieces), PIECE.map(|side| (random.bits() as u32 % side) & !1)),
        };
        self.last = (piece, [x, y]);
        let coverage = if random.one_in(2) { 15 } else { random.below(16) };
        match random.below(9) {
            0 => {
                let reference = self.state.stencils[random.below(2)].reference;
                let value = near(random, reference, 8) << 24 | corner(random, 24);
                let bytes = u32::from_le_bytes(from_fn(|_| *random.pick(&[0, 255, 255])));
                let splits = [0, 0, 1 << random.below(32), corner(random, 32)];
                let mask = bytes ^ random.pick(&splits);
                let [columns, rows] = [16, 4].map(|bits| corner(random, bits));
                self.clear(piece, value, mask, [columns, rows]);
            }
            1..=4 => self.test(piece, [x, y], coverage),
            _ => self.draw(piece, [x, y], coverage),
        }
    }

    /// Tests depths that are close to the stored ones, at an even place in a piece.
    pub fn test(&mut self, piece: u32, corner: [u32; 2], coverage: usize) {
        let (mut request, pixels) = self.quad(Purpose::Depth, piece, corner, coverage);
        let (back, mut passed) = (request.byte_mask.unpack::<QuadPlace>().back, 0);
        for (pixel, address) in pixels {
            let stored = self.memory.load(address, 4) as u32;
            let depth = near(&mut self.random, stored, 24) ^ (self.random.bits() as u32) << 24;
            request.data[pixel] = depth.to_bits();
            let (word, passes) = rop::test(&self.state, back, depth, stored);
            self.memory.store(address, 4, word.into());
            passed |= u32::from(passes) << pixel;
        }
        self.counts[0] += 1;
        self.add(request, passed);
    }

    /// Draws colours there.
    pub fn draw(&mut self, piece: u32, corner: [u32; 2], coverage: usize) {
        let (mut request, pixels) = self.quad(Purpose::Colour, piece, corner, coverage);
        for (pixel, address) in pixels {
            let stored = self.memory.load(address, 4) as u32;
            let colour = self.colour(stored);
            for (word, pair) in colour.chunks(2).enumerate() {
                request.data[2 * pixel + word] =
                    (u32::from(pair[1]) << 16 | u32::from(pair[0])).to_bits();
            }
            self.memory.store(address, 4, rop::blend(&self.state.blend, colour, stored).into());
        }
        self.counts[1] += 1;
        self.add(request, 0);
    }

    /// Clears some columns of some rows.
    pub fn clear(&mut self, piece: u32, value: u32, mask: u32, [columns, rows]: [u32; 2]) {
        let mut sectors = 0_u8;
        for x in (0..PIECE[0]).filter(|x| columns >> x & 1 == 1) {
            for y in (0..PIECE[1]).filter(|y| rows >> y & 1 == 1) {
                let address = piece + offset(1, x, y);
                let stored = self.memory.load(address, 4) as u32;
                self.memory.store(address, 4, (stored ^ (stored ^ value) & mask).into());
                sectors |= 1 << (address / 32 % 8);
            }
        }
        self.counts[2] += sectors.count_ones().max(1) as usize;
        let (value, mask) = (value.to_bits(), mask.to_bits());
        let data =
            PieceFill { value, mask, columns: columns.to_bits(), rows: rows.to_bits() }.unpack();
        let (purpose, address) = (Purpose::Clear, (piece / 32).to_bits());
        let request = Request { purpose, address, data, ..self.random.wire() };
        self.add(request, 0);
    }

    /// A colour. A byte hides the low bits of a blend, so most channels lie just where their byte changes.
    fn colour(&mut self, stored: u32) -> [u16; 4] {
        let mut colour = from_fn(|_| corner(&mut self.random, 16) as u16);
        for c in (0..4).rev() {
            let byte = |channel: u16| {
                let mut colour = colour;
                colour[c] = channel;
                rop::blend(&self.state.blend, colour, stored).to_le_bytes()[c]
            };
            let (mut same, mut other) = (colour[c], self.random.bits() as u16);
            if !self.random.one_in(4) && byte(same) != byte(other) {
                while same.abs_diff(other) > 1 {
                    let middle = same.midpoint(other);
                    *if byte(middle) == byte(same) { &mut same } else { &mut other } = middle;
                }
                colour[c] = *self.random.pick(&[same, other]);
            }
        }
        colour
    }

    /// A quad's request, with junk wherever it has no meaning, and the addresses of its covered pixels.
    fn quad(
        &mut self,
        purpose: Purpose,
        piece: u32,
        [x, y]: [u32; 2],
        coverage: usize,
    ) -> (Request, Vec<(usize, u32)>) {
        let address = |pixel: usize| piece + offset(1, x + pixel as u32 % 2, y + pixel as u32 / 2);
        let junk: Request = self.random.wire();
        let place = QuadPlace { coverage: coverage.to_bits(), right: x % 4 == 2, back: junk.write };
        let byte_mask = junk.byte_mask << QuadPlace::BITS as u64 | place.unpack::<Word>();
        let covered = (0..4).filter(|pixel| coverage >> pixel & 1 == 1);
        let request = Request { purpose, address: (address(0) / 32).to_bits(), byte_mask, ..junk };
        (request, covered.map(|pixel| (pixel, address(pixel))).collect())
    }

    fn add(&mut self, message: Request, passed: u32) {
        let (write, data) = (message.purpose != Purpose::Depth, passed.to_bits::<32>().unpack());
        let response = Response { write, tag: message.tag, sector: 0.into(), last: true, data };
        let client = if self.random.one_in(2) { Client::PreRop } else { self.random.wire() };
        let request = Packet { sm: self.random.wire(), client, message };
        self.exchanges.push((request, request.carrying(response)));
    }
}
