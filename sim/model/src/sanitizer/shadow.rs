//! What the sanitizer knows of device memory from one launch to the next, and what it has found.

use std::collections::BTreeMap;

use super::bits::Bits;
use super::{Finding, Problem};

/// An allocation, a shared array or a stack frame.
#[derive(Clone)]
pub(super) struct Region {
    pub name: String,
    pub start: u32,
    pub bytes: u32,
    pub is_freed: bool,
    /// The program has to free it.
    is_claimed: bool,
}

impl Region {
    pub fn new(name: impl Into<String>, start: u32, bytes: u32) -> Self {
        Self { name: name.into(), start, bytes, is_freed: false, is_claimed: false }
    }

    #[inline(always)]
    pub fn holds(&self, address: u32, bytes: u32) -> bool {
        self.bytes >= bytes && address.wrapping_sub(self.start) <= self.bytes - bytes
    }

    /// How far an address is from its nearer end, or 0 within it.
    pub fn distance(&self, address: u32) -> u32 {
        let (before, after) =
            (self.start.wrapping_sub(address), address.wrapping_sub(self.start + self.bytes));
        if self.holds(address, 1) { 0 } else { before.min(after) }
    }

    /// Where an access lies, as in "4 bytes at offset 1024 of allocation 1, which has 1024 bytes".
    pub fn locate(&self, address: u32, bytes: u64) -> String {
        let (offset, name) = (address.wrapping_sub(self.start) as i32, &self.name);
        let has = if self.is_freed { "had" } else { "has" };
        format!(
            "{} at offset {offset} of {name}, which {has} {}",
            size(bytes),
            size(self.bytes.into())
        )
    }
}

fn size(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}

/// The allocations, which of their bytes have been written, and the findings.
pub struct Shadow {
    /// By their starts. A freed one stays until its place is used again.
    regions: BTreeMap<u32, Region>,
    pub(crate) written: Bits,
    claims: u32,
    leaked: Vec<Region>,
    findings: Vec<Finding>,
}

impl Default for Shadow {
    fn default() -> Self {
        let (regions, claims, leaked, findings) = Default::default();
        Self { regions, written: Bits::new(1 << 32), claims, leaked, findings }
    }
}

impl Shadow {
    /// An address this far from every allocation is not blamed on one.
    const NEAR: u32 = 1 << 16;
    /// The most leaks that are named.
    const LISTED: usize = 8;

    pub(crate) fn allocate(&mut self, start: u32, bytes: u32) {
        while let Some(old) =
            self.below(start + bytes.max(1) - 1).filter(|it| it.start + it.bytes.max(1) > start)
        {
            self.forget(old.start);
        }
        self.regions.insert(start, Region::new("an allocation", start, bytes));
        self.written.clear(start, bytes);
    }

    /// False if no live allocation starts there.
    pub(crate) fn free(&mut self, start: u32) -> bool {
        self.regions.get_mut(&start).is_some_and(|it| !std::mem::replace(&mut it.is_freed, true))
    }

    /// Treats an allocation as if it were none.
    pub fn forget(&mut self, start: u32) {
        self.regions.remove(&start);
    }

    pub(crate) fn name(&mut self, start: u32, name: String) {
        self.regions.get_mut(&start).into_iter().for_each(|it| it.name.clone_from(&name));
    }

    /// Says that the host's code has asked for an allocation, which gets the next number.
    pub fn claim(&mut self, start: u32, noun: &str) {
        self.claims += 1;
        self.claim_as(start, format!("{noun} {}", self.claims));
    }

    pub(super) fn claim_as(&mut self, start: u32, name: String) {
        if let Some(it) = self.regions.get_mut(&start) {
            (it.name, it.is_claimed) = (name, true);
        }
    }

    /// The program gives up all that it has not freed, as a reset of the device does.
    pub fn abandon(&mut self) {
        for it in self.regions.values_mut().filter(|it| it.is_claimed && !it.is_freed) {
            self.leaked.push(it.clone());
            it.is_freed = true;
        }
    }

    /// The program can free nothing any more, as after a fault.
    pub fn waive_leaks(&mut self) {
        self.regions.values_mut().for_each(|it| it.is_claimed = false);
    }

    /// The last allocation that starts at or below an address.
    pub(super) fn below(&self, address: u32) -> Option<&Region> {
        self.regions.range(..=address).next_back().map(|it| it.1)
    }

    /// The allocation that an access was most likely meant for.
    pub(super) fn nearest(&self, address: u32) -> Option<&Region> {
        let both = self
            .below(address)
            .into_iter()
            .chain(self.regions.range(address..).next().map(|it| it.1));
        both.min_by_key(|it| it.distance(address)).filter(|it| it.distance(address) < Self::NEAR)
    }

    pub(super) fn locate(&self, address: u32, bytes: u64) -> String {
        let astray =
            || format!("{} at address {address:#x}, far from every allocation", size(bytes));
        self.nearest(address).map_or_else(astray, |it| it.locate(address, bytes))
    }

    pub(super) fn is_freed(&self, address: u32) -> bool {
        self.below(address).is_some_and(|it| it.is_freed && it.holds(address, 1))
    }

    /// The host has asked to copy or fill a range that is not within one allocation.
    pub fn refused_copy(&mut self, address: u32, bytes: u64) {
        let (problem, title) = match self.is_freed(address) {
            true => (Problem::UseAfterFree, "the host copies or fills freed memory"),
            false => (Problem::OutOfBounds, "the host copies or fills outside an allocation"),
        };
        let details = vec![
            self.locate(address, bytes),
            "The call has failed, and has changed nothing.".into(),
        ];
        self.add(Finding::new(problem, title, details));
    }

    /// The host has asked to free what it cannot.
    pub fn refused_free(&mut self, address: u32) {
        let (title, place) = self.bad_free(address);
        self.add(Finding::new(Problem::BadFree, format!("the host makes {title}"), vec![place]));
    }

    /// What is wrong with freeing an address, and where that lies.
    pub(super) fn bad_free(&self, address: u32) -> (&'static str, String) {
        match self.nearest(address) {
            Some(it) if it.start == address && it.is_freed => ("a second free", it.name.clone()),
            Some(it) if it.start == address => ("a free with the wrong function", it.name.clone()),
            _ => ("a free of what is no allocation", self.locate(address, 1)),
        }
    }

    /// The host has read a range. A gap of less than a wide word may be a struct's padding.
    pub fn copied_to_host(&mut self, address: u32, bytes: u32) {
        if let Some(gap) = self.written.gaps(address, bytes).into_iter().find(|it| it.len() >= 8) {
            let details = vec![self.locate(address + gap.start, gap.len() as u64)];
            let title = "the host copies memory that was never written";
            self.add(Finding { is_note: true, ..Finding::new(Problem::Unwritten, title, details) });
        }
    }

    /// Keeps a finding, or counts it with the one that it repeats. An error takes a note's place.
    pub(super) fn add(&mut self, new: Finding) {
        match self.findings.iter_mut().find(|it| it.repeats(&new)) {
            Some(old) if old.is_note && !new.is_note => *old = new,
            Some(old) => old.count += if old.is_note == new.is_note { new.count } else { 0 },
            None => self.findings.push(new),
        }
    }

    /// The findings so far, in the order of their first occurrences. With `leaks`, the last is of what
    /// the program has not freed.
    pub fn take_findings(&mut self, leaks: bool) -> Vec<Finding> {
        if leaks {
            self.abandon();
            let leaked = std::mem::take(&mut self.leaked);
            let total = size(leaked.iter().map(|it| u64::from(it.bytes)).sum());
            let listed = leaked.iter().take(Self::LISTED);
            let mut details =
                Vec::from_iter(listed.map(|it| format!("{}: {}", it.name, size(it.bytes.into()))));
            details.extend(
                (leaked.len() > Self::LISTED)
                    .then(|| format!("and {} more", leaked.len() - Self::LISTED)),
            );
            let leak = Finding::new(
                Problem::Leak,
                format!("a leak of {total}, which the program never frees"),
                details,
            );
            self.findings.extend((!leaked.is_empty()).then_some(leak));
        }
        std::mem::take(&mut self.findings)
    }
}
