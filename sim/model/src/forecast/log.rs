//! The accesses that a block made while it ran ahead.

use rustc_hash::FxHashMap;
use tesla_isa::Space;

use crate::atomic::Change;
use crate::memory::Memory;
use crate::transfer::with_part;

/// The words that a draft copies at once. No access has more.
const LINE: usize = 16;
/// A log with more words is given up. Only a turn that traces very long rays comes near it.
const MOST_WORDS: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Store,
    /// A store of so many bytes.
    Part(u8),
    Change,
}

#[derive(Clone, Copy)]
struct Access {
    address: u32,
    kind: Kind,
    /// How many of the log's words are its own.
    words: u8,
    /// The address moves with the block's slot.
    is_local: bool,
}

/// A place in each of a log's lists.
#[derive(Clone, Copy, Default)]
struct Position {
    access: usize,
    word: usize,
    change: usize,
}

#[derive(Default)]
pub struct Log {
    accesses: Vec<Access>,
    /// What the loads found, and what the stores store.
    words: Vec<u32>,
    changes: Vec<Change>,
    /// The first access that has not taken effect,
    played: Position,
    /// and the first that the block has not repeated.
    repeated: Position,
}

impl Log {
    pub fn accesses(&self) -> usize {
        self.accesses.len()
    }

    /// Its size, in units of about 32 bytes.
    pub fn size(&self) -> usize {
        self.words.len() / 8 + self.changes.len()
    }

    /// Lets the accesses before `end` take effect, with local memory `moved` by so many bytes. False
    /// if it stops at a load that finds something else than it did.
    pub fn play(&mut self, end: usize, moved: u32, memory: &mut Memory) -> bool {
        let at = &mut self.played;
        for &Access { address, kind, words, is_local } in &self.accesses[at.access..end] {
            let address = if is_local { address.wrapping_add(moved) } else { address };
            let words = &self.words[at.word..][..words.into()];
            match kind {
                Kind::Load if memory.holds(address, words) => {}
                Kind::Load => return false,
                Kind::Store => memory.store_words(address, words),
                Kind::Part(bytes) => memory.store_part(address, bytes.into(), words[0]),
                Kind::Change => {
                    self.changes[at.change].make_in(memory, address);
                    at.change += 1;
                }
            }
            (at.access, at.word) = (at.access + 1, at.word + words.len());
        }
        true
    }

    /// Whether the block's next access has taken effect already.
    #[inline(always)]
    pub fn is_repeating(&self) -> bool {
        self.repeated.access < self.played.access
    }

    /// The words of that access.
    pub fn repeat(&mut self) -> &[u32] {
        let at = &mut self.repeated;
        let words = &self.words[at.word..][..self.accesses[at.access].words.into()];
        (at.access, at.word) = (at.access + 1, at.word + words.len());
        words
    }
}

/// A log that is being written.
#[derive(Default)]
pub struct Draft {
    pub log: Log,
    /// The block has done what a log cannot hold.
    pub is_spoilt: bool,
    /// The lines that it has stored to, by number, so that it reads its own stores. Whatever is
    /// amiss here only makes [`Log::play`] stop.
    lines: FxHashMap<u32, [u32; LINE]>,
}

impl Draft {
    /// Gives the log, unless that is spoilt, and starts another.
    pub fn finish(&mut self) -> Option<Log> {
        self.lines.clear();
        // The copy has no spare room, and the next log need not grow.
        let Log { accesses, words, changes, .. } = &mut self.log;
        let log = (!std::mem::take(&mut self.is_spoilt)).then(|| Log {
            accesses: accesses.clone(),
            words: words.clone(),
            changes: changes.clone(),
            ..Log::default()
        });
        accesses.clear();
        words.clear();
        changes.clear();
        log
    }

    #[inline(always)]
    pub fn load(&mut self, memory: &Memory, space: Space, address: u32, words: &mut [u32]) {
        memory.load_words(address, words);
        if !self.lines.is_empty() {
            for (line, at, piece) in pieces(address, words.len()) {
                if let Some(line) = self.lines.get(&line) {
                    words[piece.clone()].copy_from_slice(&line[at..][..piece.len()]);
                }
            }
        }
        self.note(Kind::Load, space, address, words);
    }

    #[inline(always)]
    pub fn store(&mut self, memory: &Memory, space: Space, address: u32, words: &[u32]) {
        for (line, at, piece) in pieces(address, words.len()) {
            self.line(memory, line)[at..][..piece.len()].copy_from_slice(&words[piece]);
        }
        self.note(Kind::Store, space, address, words);
    }

    pub fn store_part(&mut self, memory: &Memory, space: Space, at: u32, bytes: u32, word: u32) {
        let old = &mut self.line(memory, at / 4 / LINE as u32)[at as usize / 4 % LINE];
        *old = with_part(*old, at, bytes, word);
        self.note(Kind::Part(bytes as u8), space, at, &[word]);
    }

    pub fn change(&mut self, address: u32, change: Change) {
        self.log.changes.push(change);
        self.note(Kind::Change, Space::Global, address, &[]);
    }

    #[inline(always)]
    fn note(&mut self, kind: Kind, space: Space, address: u32, words: &[u32]) {
        self.is_spoilt |= self.log.words.len() > MOST_WORDS;
        if !self.is_spoilt {
            let is_local = space == Space::Local;
            self.log.accesses.push(Access { address, kind, words: words.len() as u8, is_local });
            self.log.words.extend_from_slice(words);
        }
    }

    fn line(&mut self, memory: &Memory, number: u32) -> &mut [u32; LINE] {
        self.lines.entry(number).or_insert_with(|| {
            let mut line = [0; LINE];
            memory.load_words(number.wrapping_mul(4 * LINE as u32), &mut line);
            line
        })
    }
}

/// Cuts an access where a line ends: each piece's line, its place there and its place in the access.
#[inline(always)]
fn pieces(
    address: u32,
    words: usize,
) -> impl Iterator<Item = (u32, usize, std::ops::Range<usize>)> {
    let (line, at) = (address / 4 / LINE as u32, address as usize / 4 % LINE);
    let cut = words.min(LINE - at);
    [(line, at, 0..cut), (line + 1, 0, cut..words)].into_iter().filter(|it| !it.2.is_empty())
}
