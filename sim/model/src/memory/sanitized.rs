//! How the memory hands out addresses under the sanitizer: with gaps, and not again soon.

use std::ops::Range;

use super::Memory;
use crate::sanitizer::Shadow;

impl Memory {
    /// Has the sanitizer watch this memory, and the launches that the model runs on it. Nothing may
    /// have been allocated yet.
    pub fn sanitize(&mut self) {
        (self.heap.is_guarded, self.aperture.is_guarded) = (true, true);
        self.shadow = Some(Box::default());
    }

    /// What the sanitizer knows and has found, if it is on.
    pub fn shadow(&self) -> Option<&Shadow> {
        self.shadow.as_deref()
    }

    /// The same, to tell it more.
    pub fn shadow_mut(&mut self) -> Option<&mut Shadow> {
        self.shadow.as_deref_mut()
    }

    /// Gives the allocation that starts at `address` the name by which findings call it.
    pub fn name(&mut self, address: u32, name: impl FnOnce() -> String) {
        if let Some(shadow) = &mut self.shadow {
            shadow.name(address, name());
        }
    }

    pub(super) fn register(&mut self, address: Option<u32>, bytes: u64) -> Option<u32> {
        if let Some((shadow, address)) = self.shadow.as_mut().zip(address) {
            shadow.allocate(address, bytes as u32);
        }
        address
    }

    /// Frees a range. Under the sanitizer it first waits, so that a use after the free is seen.
    pub(super) fn hold_back(&mut self, range: Range<u32>) {
        self.quarantined_bytes += range.len() as u32;
        self.quarantine.push_back(range);
        self.shrink_quarantine(if self.shadow.is_some() { self.end() / 4 } else { 0 });
    }

    pub(super) fn shrink_quarantine(&mut self, bytes: u32) {
        while let Some(range) = self.quarantine.pop_front_if(|_| self.quarantined_bytes > bytes) {
            self.quarantined_bytes -= range.len() as u32;
            self.heap.release(range);
        }
    }
}
