//! A warp's way to global and local memory.

use tesla_isa::Space;

use crate::atomic::Change;
use crate::forecast::{Draft, Log};
use crate::memory::Memory;

/// All that another block could change is read through this, so that a [forecast](crate::forecast)
/// sees it. Words are read and written at multiples of four.
pub enum Port<'a> {
    Direct(&'a mut Memory),
    /// The block runs ahead of its time, and changes nothing yet.
    Ahead(&'a Memory, &'a mut Draft),
    /// It repeats the accesses of its log that have taken effect. Later ones are direct.
    Again(&'a mut Memory, &'a mut Log),
}

impl Port<'_> {
    /// The memory, for what no kernel can change: constants, page tables and bounds.
    #[inline(always)]
    pub fn fixed(&self) -> &Memory {
        match self {
            Self::Direct(memory) | Self::Again(memory, _) => memory,
            Self::Ahead(memory, _) => memory,
        }
    }

    /// The memory, for the sanitizer and the recorder. No block that they watch runs ahead.
    #[inline(always)]
    pub fn watched(&self) -> &Memory {
        let Self::Direct(memory) = self else { unreachable!("a watched block has no forecast") };
        memory
    }

    pub fn watched_mut(&mut self) -> &mut Memory {
        let Self::Direct(memory) = self else { unreachable!("a watched block has no forecast") };
        memory
    }

    #[inline(always)]
    pub fn load(&mut self, space: Space, address: u32, words: &mut [u32]) {
        match self {
            Self::Ahead(memory, draft) => draft.load(memory, space, address, words),
            Self::Again(_, log) if log.is_repeating() => words.copy_from_slice(log.repeat()),
            Self::Direct(memory) | Self::Again(memory, _) => memory.load_words(address, words),
        }
    }

    /// The words of global memory from the one that holds the byte at `address`.
    #[inline(always)]
    pub fn words<const COUNT: usize>(&mut self, address: u32) -> [u32; COUNT] {
        let mut words = [0; COUNT];
        self.load(Space::Global, address & !3, &mut words);
        words
    }

    #[inline(always)]
    pub fn store(&mut self, space: Space, address: u32, words: &[u32]) {
        match self {
            Self::Ahead(memory, draft) => draft.store(memory, space, address, words),
            Self::Again(_, log) if log.is_repeating() => _ = log.repeat(),
            Self::Direct(memory) | Self::Again(memory, _) => memory.store_words(address, words),
        }
    }

    /// Stores the low byte or half of `word`.
    #[inline(always)]
    pub fn store_part(&mut self, space: Space, address: u32, bytes: u32, word: u32) {
        match self {
            Self::Ahead(memory, draft) => draft.store_part(memory, space, address, bytes, word),
            Self::Again(_, log) if log.is_repeating() => _ = log.repeat(),
            Self::Direct(memory) | Self::Again(memory, _) => {
                memory.store_part(address, bytes, word)
            }
        }
    }

    /// Makes an atomic change whose thread does not ask what was there.
    #[inline(always)]
    pub fn change(&mut self, address: u32, change: Change) {
        match self {
            Self::Ahead(_, draft) => draft.change(address, change),
            Self::Again(_, log) if log.is_repeating() => _ = log.repeat(),
            Self::Direct(memory) | Self::Again(memory, _) => change.make_in(memory, address),
        }
    }

    /// The warp asks when or where it runs, which only its real turn can tell.
    pub fn ask_schedule(&mut self) {
        if let Self::Ahead(_, draft) = self {
            draft.is_spoilt = true;
        }
    }
}
