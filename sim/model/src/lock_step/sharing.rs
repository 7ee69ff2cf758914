//! The words whose values the model cannot know, and so takes from the hardware.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::memory::Memory;

/// Which SMs have written each word of global memory in a launch. Their order is the hardware's secret.
#[derive(Default)]
pub struct Sharing(HashMap<u32, Writers>);

struct Writers {
    /// The SM, if there has been only one.
    only: Option<u32>,
    /// Some write was a plain store.
    has_store: bool,
}

impl Sharing {
    /// Notes a store or an atomic.
    pub fn write(&mut self, sm: u32, address: u32, is_store: bool) {
        match self.0.entry(address & !3) {
            Entry::Vacant(room) => _ = room.insert(Writers { only: Some(sm), has_store: is_store }),
            Entry::Occupied(known) => {
                let writers = known.into_mut();
                writers.only = writers.only.filter(|&it| it == sm);
                writers.has_store |= is_store;
            }
        }
    }

    /// Whether another SM has written this word.
    pub fn is_written_elsewhere(&self, sm: u32, address: u32) -> bool {
        self.0.get(&(address & !3)).is_some_and(|writers| writers.only != Some(sm))
    }

    /// Whether a plain store to this word has raced with another SM's write.
    pub fn has_race(&self, address: u32) -> bool {
        self.0.get(&address).is_some_and(Writers::race)
    }

    /// Gives `model` what each race has left in `hardware`.
    pub fn settle(&self, hardware: &Memory, model: &mut Memory) {
        for (&address, _) in self.0.iter().filter(|it| it.1.race()) {
            model.store_word(address, hardware.load_word(address));
        }
    }
}

impl Writers {
    fn race(&self) -> bool {
        self.has_store && self.only.is_none()
    }
}
