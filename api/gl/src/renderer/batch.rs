//! A command buffer in the making, and the memory that only its commands need.

use std::collections::{HashMap, HashSet};

use tesla_isa::graphics::Commands;
use tesla_sim::driver::{Device, Memory};

use crate::Result;

/// A batch is run once it has so many words of commands and data, or a sixteenth of the memory.
const MOST_WORDS: usize = 1 << 18;

#[derive(Default)]
pub struct Batch {
    pub commands: Commands,
    /// The address of each piece of code, constants, descriptor or vertices.
    placed: HashMap<Vec<u32>, u32>,
    placed_words: usize,
    /// The resources that have been drawn on since the last `sync`.
    drawn: HashSet<u32>,
}

impl Batch {
    /// Puts words in memory until the batch has run. The same words are put there only once.
    pub fn place(&mut self, memory: &mut Memory, words: Vec<u32>) -> Result<u32> {
        if let Some(&address) = self.placed.get(&words) {
            return Ok(address);
        }
        let address = memory.allocate(4 * words.len() as u64)?;
        (address..).step_by(4).zip(&words).for_each(|(at, &word)| memory.store_word(at, word));
        self.placed_words += words.len().next_multiple_of(Memory::ALIGNMENT as usize / 4);
        self.placed.insert(words, address);
        Ok(address)
    }

    pub fn will_draw_on(&mut self, resource: u32) {
        self.drawn.insert(resource);
    }

    pub fn will_sample(&mut self, resource: u32) {
        if self.drawn.contains(&resource) {
            self.commands.sync();
            self.drawn.clear();
        }
    }

    pub fn is_full(&self, memory: &Memory) -> bool {
        self.placed_words + self.commands.words().len() > MOST_WORDS.min(memory.end() as usize / 64)
    }

    /// Runs the commands. If asked to count, it gives the pixels that passed all tests.
    pub fn run(mut self, device: &mut Device, counts: bool) -> Result<u32> {
        let mut passed = 0;
        if !self.commands.words().is_empty() {
            let counter = counts.then(|| device.memory_mut().allocate(4)).transpose()?;
            counter.into_iter().for_each(|address| self.commands.report(address));
            device.run_commands(&self.commands)?;
            if let Some(address) = counter {
                passed = device.memory().load_word(address);
                device.memory_mut().free(address)?;
            }
        }
        self.placed.into_values().try_for_each(|address| device.memory_mut().free(address))?;
        Ok(passed)
    }
}
