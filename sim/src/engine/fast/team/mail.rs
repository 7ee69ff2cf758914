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
use super::super::piece::{Import, Piece};
use super::super::vector::Vector;

const WORDS_IN_A_LINE: usize = 8;
const LOW_BYTES: u64 = 0x00ff_00ff_00ff_00ff;

/// How a vector travels.
#[derive(Clone, Copy)]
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
    /// The low half of the edge's number, above the number of words.
    head: Flag,
    words: Box<[AtomicU64]>,
}

/// What one piece reads of another, as one end sees it.
struct Parcel {
    piece: usize,
    /// For each packing.
    slots: [Vec<u32>; 3],
}

/// One end of a route.
struct End {
    letters: Arc<[Letter; 2]>,
    parcels: Vec<Parcel>,
}

pub struct Outbox {
    end: End,
    /// What the receiver has, but for the masks.
    sent: Vec<Vector>,
    /// The words in the longest of the last few letters.
    length: usize,
}

pub struct Inbox(End);

/// One thread's ends of its routes.
#[derive(Default)]
pub struct Post {
    pub inboxes: Vec<Inbox>,
    pub outboxes: Vec<Outbox>,
}

/// A route for some imports, each with the piece that makes it. They must be up to date.
pub fn route(pieces: &[Piece], imports: &[(usize, &Import)]) -> (Outbox, Inbox) {
    let (mut from, mut to, mut sent) = (vec![], vec![], vec![]);
    for &(reader, import) in imports {
        let mut ways: Vec<_> = import.slots.iter().zip(&import.facts).collect();
        ways.sort_unstable_by_key(|way| way.0);
        let (mut there, mut here) = <([Vec<u32>; 3], [Vec<u32>; 3])>::default();
        for (slots, &facts) in ways {
            there[Packing::of(facts) as usize].push(slots.0);
            here[Packing::of(facts) as usize].push(slots.1);
        }
        let numbers = there[Packing::Bytes as usize..].iter().flatten();
        sent.extend(numbers.map(|&slot| pieces[import.from].vectors[slot as usize]));
        from.push(Parcel { piece: import.from, slots: there });
        to.push(Parcel { piece: reader, slots: here });
    }
    // With a line to spare, so that two letters share none.
    let most = imports.iter().map(|it| 5 * it.1.slots.len()).sum::<usize>() + WORDS_IN_A_LINE;
    let words = || (0..most).map(|_| AtomicU64::new(0)).collect();
    let letters = Arc::new(from_fn(|_| Letter { head: Flag::default(), words: words() }));
    let end = End { letters: letters.clone(), parcels: from };
    (Outbox { end, sent, length: 0 }, Inbox(End { letters, parcels: to }))
}

fn each_bit(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl End {
    fn letter(&self, edge: u64) -> &Letter {
        &self.letters[edge as usize % 2]
    }
}

impl Post {
    /// Comes before an edge.
    pub fn prepare(&self, edge: u64) {
        self.outboxes.iter().for_each(|outbox| outbox.prepare(edge));
    }

    /// Sends the state after an edge. Meanwhile, the letters that others have sent can be on their way.
    pub fn send(&mut self, pieces: &[Piece], edge: u64) {
        self.inboxes.iter().for_each(|inbox| _ = inbox.has(edge));
        self.outboxes.iter_mut().for_each(|outbox| outbox.send(pieces, edge));
    }
}

impl Outbox {
    /// Gets the lines of an edge's letter back from the receiver's cache, while that edge is worked out.
    fn prepare(&self, edge: u64) {
        let Letter { head, words } = self.end.letter(edge);
        words.iter().take(self.length).step_by(WORDS_IN_A_LINE).for_each(prefetch_to_write);
        prefetch_to_write(head);
    }

    /// Sends the state after an edge.
    #[inline(never)]
    fn send(&mut self, pieces: &[Piece], edge: u64) {
        let Letter { head, words } = self.end.letter(edge);
        let (mut room, mut sent) = (&words[..], &mut self.sent[..]);
        for Parcel { piece, slots: [masks, bytes, wholes] } in &self.end.parcels {
            let vectors = &pieces[*piece].vectors[..];
            let lanes = |&slot: &u32| u64::from(vectors[slot as usize].lanes());
            let word =
                |four: &[u32]| four.iter().rev().fold(0, |all, slot| all << 16 | lanes(slot));
            let (fours, rest) = masks.as_chunks::<4>();
            fours.iter().for_each(|four| put(&mut room, [word(four)]));
            if !rest.is_empty() {
                put(&mut room, [word(rest)]);
            }
            let halve = |[a, b, c, d]: [u64; 4]| {
                [(a, b), (c, d)].map(|(low, high)| low & LOW_BYTES | (high & LOW_BYTES) << 8)
            };
            put_changes(&mut room, vectors, bytes, &mut sent, halve);
            put_changes(&mut room, vectors, wholes, &mut sent, |words| words);
        }
        let length = words.len() - room.len();
        head.0.store(edge << 32 | length as u64, Release);
        self.length = length.max(self.length - self.length / 64);
    }
}

#[inline(always)]
fn put<const N: usize>(room: &mut &[AtomicU64], words: [u64; N]) {
    let (places, rest) = room.split_first_chunk::<N>().expect("a letter has room for everything");
    (0..N).for_each(|at| places[at].store(words[at], Relaxed));
    *room = rest;
}

/// Puts those of some vectors that differ from the next of `sent`.
#[inline(always)]
fn put_changes<const N: usize>(
    room: &mut &[AtomicU64],
    vectors: &[Vector],
    slots: &[u32],
    sent: &mut &mut [Vector],
    pack: impl Fn([u64; 4]) -> [u64; N],
) {
    for batch in slots.chunks(64) {
        let sent = sent.split_off_mut(..batch.len()).expect("each slot has its copy");
        // Changes follow no pattern, so they are found without a branch.
        let mut changed = 0;
        for (&slot, sent) in batch.iter().zip(&*sent).rev() {
            changed = changed << 1 | u64::from(vectors[slot as usize].differs_from(sent));
        }
        put(room, [changed]);
        for index in each_bit(changed) {
            sent[index] = vectors[batch[index] as usize];
            put(room, pack(sent[index].words()));
        }
    }
}

impl Inbox {
    /// Whether the letter of an edge has come. If so, it sets out for this core's cache.
    #[inline]
    pub fn has(&self, edge: u64) -> bool {
        let Letter { head, words } = self.0.letter(edge);
        let head = head.0.load(Acquire);
        let has_come = (head >> 32) as u32 == edge as u32;
        if has_come {
            words[..head as u32 as usize].iter().step_by(WORDS_IN_A_LINE).for_each(prefetch);
        }
        has_come
    }

    /// Appends a letter that has come to `pile`, and takes in its state.
    #[inline]
    pub fn receive(&self, pieces: &mut [Piece], edge: u64, pile: &mut Vec<u64>) {
        let (Letter { head, words }, start) = (self.0.letter(edge), pile.len());
        let words = &words[..head.0.load(Relaxed) as u32 as usize];
        pile.extend(words.iter().map(|word| word.load(Relaxed)));
        self.open(pieces, &pile[start..]);
    }

    /// Takes in the state that the first letter of a pile holds, and gives the rest of the pile.
    #[inline(never)]
    pub fn open<'a>(&self, pieces: &mut [Piece], mut pile: &'a [u64]) -> &'a [u64] {
        for Parcel { piece, slots: [masks, bytes, wholes] } in &self.0.parcels {
            let vectors = &mut pieces[*piece].vectors[..];
            let mut set = |four: &[u32]| {
                let [word] = take(&mut pile);
                for (at, &slot) in four.iter().enumerate() {
                    vectors[slot as usize] = Vector::mask((word >> (16 * at)) as u16);
                }
            };
            let (fours, rest) = masks.as_chunks::<4>();
            fours.iter().for_each(|four| set(four));
            if !rest.is_empty() {
                set(rest);
            }
            let double = |[low, high]: [u64; 2]| {
                [low, low >> 8, high, high >> 8].map(|word| word & LOW_BYTES)
            };
            take_changes(&mut pile, vectors, bytes, double);
            take_changes(&mut pile, vectors, wholes, |words| words);
        }
        pile
    }
}

#[inline(always)]
fn take<const N: usize>(pile: &mut &[u64]) -> [u64; N] {
    let (words, rest) = pile.split_first_chunk().expect("a letter is read as it was written");
    *pile = rest;
    *words
}

#[inline(always)]
fn take_changes<const N: usize>(
    pile: &mut &[u64],
    vectors: &mut [Vector],
    slots: &[u32],
    unpack: impl Fn([u64; N]) -> [u64; 4],
) {
    for batch in slots.chunks(64) {
        let [changed] = take(pile);
        for index in each_bit(changed) {
            vectors[batch[index] as usize] = Vector::from_words(unpack(take(pile)));
        }
    }
}
