//! Collects a launch's findings, and puts its threads and instructions into the user's terms.

use rustc_hash::FxHashMap;
use tesla_isa::host::LaunchValues;
use tesla_isa::{Kernel, WARP_SIZE};

use super::{Finding, Party, Problem};

/// A thread, by its number in the launch, at an instruction.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub thread: u32,
    pub pc: u32,
}

pub struct Report {
    pub kernel: Kernel,
    pub launch: LaunchValues,
    /// Each finding's place in `findings`, by what tells it apart.
    known: FxHashMap<(Problem, bool, u32, u32), usize>,
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn new(kernel: &Kernel, launch: LaunchValues) -> Self {
        Self { kernel: kernel.clone(), launch, known: FxHashMap::default(), findings: Vec::new() }
    }

    pub fn threads_per_block(&self) -> u32 {
        self.launch.block_x * self.launch.block_y * self.launch.block_z
    }

    /// How far apart the numbers of two blocks' first threads are.
    pub fn stride(&self) -> u32 {
        self.threads_per_block().next_multiple_of(WARP_SIZE as u32)
    }

    /// Counts a finding. Only for the first at these instructions is `describe` asked for the title
    /// and the details.
    pub fn add(
        &mut self,
        problem: Problem,
        is_note: bool,
        parties: &[(Site, &'static str)],
        describe: impl FnOnce(&Self) -> (String, Vec<String>),
    ) {
        let key = (problem, is_note, parties[0].0.pc, parties[parties.len() - 1].0.pc);
        if let Some(&index) = self.known.get(&key) {
            return self.findings[index].count += 1;
        }
        let (title, details) = describe(self);
        let parties = parties.iter().map(|&(site, verb)| self.party(site, verb)).collect();
        let kernel = Some(self.kernel.name.clone());
        self.known.insert(key, self.findings.len());
        self.findings.push(Finding {
            is_note,
            kernel,
            parties,
            ..Finding::new(problem, title, details)
        });
    }

    /// An instruction's source file and line, or else its pc.
    pub fn place(&self, pc: u32) -> String {
        self.kernel.source(pc).map_or(format!("pc {pc}"), |(file, line)| {
            format!("{}:{line}", file.trim_start_matches("./"))
        })
    }

    fn party(&self, Site { thread, pc }: Site, verb: &'static str) -> Party {
        let spread = |index: u32, width, height| {
            [index % width, index / width % height, index / width / height]
        };
        let LaunchValues { grid_x, grid_y, block_x, block_y, .. } = self.launch;
        let block = spread(thread / self.stride(), grid_x, grid_y);
        Party {
            verb,
            block,
            thread: spread(thread % self.stride(), block_x, block_y),
            place: self.place(pc),
        }
    }
}
