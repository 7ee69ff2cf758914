//! What clang and our headers are told of the chip that device code is for.

use std::ops::RangeInclusive;

use tesla_compiler::Feature;
use tesla_isa::{Caching, Config};

use super::{Job, clang, debug};
use crate::runtime::{CACHING_NOTE, MAX_REGISTERS_NOTE};

/// The numbers in `sm_10` to `sm_13`.
const TESLAS: RangeInclusive<u32> = 10..=13;
/// clang's targets, each with its version of PTX. It has none as old as Tesla or Fermi.
const OLDEST: (u32, u32) = (35, 63);
const TURING: (u32, u32) = (75, 65);

impl Job {
    /// The job for a program that will run on this chip, and need not on any other.
    pub fn for_chip(mut self, config: &Config) -> Self {
        self.chip = Some(config.clone());
        self
    }
}

/// One compilation of device code.
#[derive(Clone)]
pub(super) struct Target<'a> {
    job: &'a Job,
    pub chip: Config,
    /// A tenth of `__CUDA_ARCH__`.
    pub architecture: u32,
}

impl<'a> Target<'a> {
    /// Code that asks is told of the chip's capability, unless `-arch` names another. For a Tesla
    /// that is the lowest Tesla named, and for a later chip the highest, if it is below its own.
    pub fn new(job: &'a Job, chip: Config) -> Self {
        let (own, named) = (chip.capability(), job.architectures.iter().copied());
        let named = match TESLAS.contains(&own) {
            true => named.min().filter(|it| TESLAS.contains(it)),
            false => named.max().filter(|it| (*TESLAS.start()..own).contains(it)),
        };
        Self { job, chip, architecture: named.unwrap_or(own) }
    }

    fn keeps_denormals(&self) -> bool {
        self.chip.ieee_floats && !self.job.flushes
    }

    fn machine(&self) -> (u32, u32) {
        if self.architecture > OLDEST.0 { TURING } else { OLDEST }
    }

    /// For both of clang's passes over device code. `naming` is the pass's option for the target.
    fn common(&self, naming: &str) -> Vec<String> {
        let (machine, version) = self.machine();
        let flush = if self.keeps_denormals() { &[] } else { clang::FLUSH };
        let debug = if self.job.debugs { clang::DEBUG } else { &[] };
        let words = clang::DEVICE.iter().chain(flush).chain(debug).chain(&[
            "-Xclang",
            "-target-feature",
            "-Xclang",
        ]);
        let own = [format!("+ptx{version}"), format!("{naming}=sm_{machine}")];
        words.map(|&it| it.to_owned()).chain(own).collect()
    }

    /// For its pass over the source.
    pub fn front_end(&self) -> Vec<String> {
        self.common("--cuda-gpu-arch")
    }

    /// For its pass over the IR.
    pub fn back_end(&self) -> Vec<String> {
        self.common("-march")
    }

    /// What the source is told.
    pub fn options(&self) -> Vec<String> {
        let chosen = [
            ("-D__TESLA_IEEE_FLOATS", self.keeps_denormals()),
            ("-D__TESLA_NAMED_BARRIERS", self.chip.named_barriers),
            ("-D__TESLA_L1", self.chip.l1_bytes > 0),
            // `new` gives null when the heap is full.
            ("-fcheck-new", Feature::has_software(&self.chip)),
        ];
        let chosen = chosen.into_iter().filter(|it| it.1).map(|it| it.0.to_owned());
        let architecture = format!("-D__CUDA_ARCH__={}0", self.architecture);
        chosen.chain(["-U__CUDA_ARCH__".to_owned(), architecture]).collect()
    }

    /// Adds what the run must know to the PTX that clang made of `ir`.
    pub fn finish(&self, ir: &str, mut ptx: Vec<u8>) -> Vec<u8> {
        if self.chip.ieee_floats && self.job.flushes {
            // In PTX for a Tesla, every operation flushes.
            let own = format!(".target sm_{}", self.machine().0);
            ptx = String::from_utf8_lossy(&ptx).replacen(&own, ".target sm_13", 1).into_bytes();
        }
        if self.job.debugs {
            ptx.extend(debug::shared_types(ir).bytes());
        }
        if let Some(limit) = self.job.max_registers {
            ptx.extend(format!("\n{MAX_REGISTERS_NOTE} {limit}\n").bytes());
        }
        // `__ldcg` has become a plain load, and the program may yet meet a Tesla that is given an L1.
        let has_lost_hints = self.chip.l1_bytes == 0 && ir.contains("__ldcg");
        if let Some(caching) = has_lost_hints.then_some(Caching::Global).or(self.job.caching) {
            ptx.extend(format!("\n{CACHING_NOTE} {}\n", caching.name()).bytes());
        }
        ptx
    }
}
