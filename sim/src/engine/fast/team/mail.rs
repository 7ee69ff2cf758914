//! Carries state from one thread to another, after each edge.
//!
//! What costs time is each cache line that moves between cores, and above all each one that must
//! arrive before the next can be asked for. So a letter is one short run of words. Masks come first,
//! a bit for each lane. Other vectors go in batches of 64: a word that tells which have changed, and
//! then those, with a byte for each lane if that is enough.

use std::array::from_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::super::graph::Facts;
use super::super::host::{prefetch, prefetch_to_write};
use super::super::piece::{Home, Piece};
use super::super::vector::Vector;

const WORDS_IN_A_LINE: usize = 8;
const LOW_BYTES: u64 = 0x00ff_00ff_00ff_00ff;

/// How a vector travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Packing {
    Mask,
    Bytes,
    Whole,
}

impl Packing {
    pub fn of(facts: Facts) -> Self {
        match facts.ones {
            _ if facts.is_mask => Self::Mask,
            ..256 => Self::Bytes,
            _ => Self::Whole,
        }
    }

    /// The cache lines that it fills, if it `changes` at that part of all edges.
    pub fn lines(self, changes: f64) -> f64 {
        match self {
            Self::Mask => 1.0 / 32.0,
            Self::Bytes => changes / 4.0,
            Self::Whole => changes / 2.0,
        }
    }
}

/// A number in a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
pub struct Flag(pub AtomicU64);

/// The state after one edge. A sender is at most one edge ahead, so two letters take turns.
struct Letter {
    /// The edge in the upper half, and the number of words in the lower.
    head: Flag,
    words: Box<[AtomicU64]>,
}

/// One end of a route: the homes of its vectors there, for each packing.
struct End {
    letters: Arc<[Letter; 2]>,
    homes: [Vec<Home>; 3],
}

pub struct Outbox {
    end: End,
    /// What the receiver has.
    sent: [Vec<Vector>; 3],
    /// The words in the last letter.
    length: usize,
}

pub struct Inbox(End);

/// A route for vectors, each from one home to another. At the start, both must hold the same.
pub fn route(pieces: &[Piece], ways: &[(Packing, Home, Home)]) -> (Outbox, Inbox) {
    // With a line to spare, so that two letters share none.
    let words = || (0..5 * ways.len() + WORDS_IN_A_LINE).map(|_| AtomicU64::new(0)).collect();
    let letters = Arc::new(from_fn(|_| Letter { head: Flag::default(), words: words() }));
    let packed = |packing: usize| ways.iter().filter(move |way| way.0 as usize == packing);
    let sent = from_fn(|packing| packed(packing).map(|way| *at(pieces, way.1)).collect());
    let from = End {
        letters: letters.clone(),
        homes: from_fn(|it| packed(it).map(|way| way.1).collect()),
    };
    let to = End { letters, homes: from_fn(|it| packed(it).map(|way| way.2).collect()) };
    (Outbox { end: from, sent, length: 0 }, Inbox(to))
}

#[inline(always)]
fn at(pieces: &[Piece], home: Home) -> &Vector {
    &pieces[home.piece as usize].vectors[home.slot as usize]
}

fn each_bit(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl Outbox {
    /// Gets the lines of an edge's letter back from the receiver's cache, while that edge is worked out.
    pub fn prepare(&self, edge: u32) {
        let words = &self.end.letters[edge as usize % 2].words;
        words.iter().take(self.length * 3 / 2).step_by(WORDS_IN_A_LINE).for_each(prefetch_to_write);
    }

    /// Sends the state after an edge.
    #[inline(never)]
    pub fn send(&mut self, pieces: &[Piece], edge: u32) {
        let (letter, mut length) = (&self.end.letters[edge as usize % 2], 0);
        let mut put = |word: u64| {
            letter.words[length].store(word, Relaxed);
            length += 1;
        };
        for four in self.end.homes[Packing::Mask as usize].chunks(4) {
            put(four
                .iter()
                .rev()
                .fold(0, |word, &home| word << 16 | u64::from(at(pieces, home).lanes())));
        }
        for packing in [Packing::Bytes, Packing::Whole] {
            let (homes, sent) =
                (&self.end.homes[packing as usize], &mut self.sent[packing as usize]);
            for (homes, sent) in homes.chunks(64).zip(sent.chunks_mut(64)) {
                // Changes follow no pattern, so they are found without a branch.
                let mut changed = 0;
                for (&home, sent) in homes.iter().zip(sent.iter_mut()).rev() {
                    let now = at(pieces, home);
                    changed = changed << 1 | u64::from(now.differs_from(sent));
                    *sent = *now;
                }
                put(changed);
                for [a, b, c, d] in each_bit(changed).map(|index| sent[index].words()) {
                    match packing {
                        Packing::Whole => [a, b, c, d].into_iter().for_each(&mut put),
                        _ => [(a, b), (c, d)]
                            .into_iter()
                            .for_each(|(low, high)| put(low & LOW_BYTES | (high & LOW_BYTES) << 8)),
                    }
                }
            }
        }
        letter.head.0.store(u64::from(edge) << 32 | length as u64, Release);
        self.length = length;
    }
}

impl Inbox {
    /// Takes in the state after an edge, if that has come.
    #[inline(never)]
    pub fn receive(&self, pieces: &mut [Piece], edge: u32) -> bool {
        let End { letters, homes } = &self.0;
        let letter = &letters[edge as usize % 2];
        let head = letter.head.0.load(Acquire);
        let words = &letter.words[..head as u32 as usize];
        // Before the first edge there is no letter, and nothing to learn from one.
        if (head >> 32) as u32 != edge || words.is_empty() {
            return (head >> 32) as u32 == edge;
        }
        words.iter().step_by(WORDS_IN_A_LINE).for_each(prefetch);
        let mut words = words.iter();
        let mut take = || words.next().map_or(0, |word| word.load(Relaxed));
        let mut set =
            |home: Home, vector| pieces[home.piece as usize].vectors[home.slot as usize] = vector;
        for four in homes[Packing::Mask as usize].chunks(4) {
            let word = take();
            (0..)
                .zip(four)
                .for_each(|(at, &home)| set(home, Vector::mask((word >> (16 * at)) as u16)));
        }
        for batch in homes[Packing::Bytes as usize].chunks(64) {
            for index in each_bit(take()) {
                let (low, high) = (take(), take());
                set(
                    batch[index],
                    Vector::from_words([low, low >> 8, high, high >> 8].map(|it| it & LOW_BYTES)),
                );
            }
        }
        for batch in homes[Packing::Whole as usize].chunks(64) {
            each_bit(take())
                .for_each(|index| set(batch[index], Vector::from_words(from_fn(|_| take()))));
        }
        true
    }
}
