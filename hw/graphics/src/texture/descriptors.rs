//! The cache of descriptors, and that of samplers.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Sector, SectorAddress};

use super::records::{Fill, Miss, MissTag};

const ENTRIES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entry<T: Wire> {
    valid: bool,
    address: SectorAddress,
    descriptor: T,
}

/// The four descriptors of `SECTORS` that were read last. A hit answers in the same clock; a miss holds
/// up every fetch behind it.
#[derive(LogicBlock, Part)]
pub struct DescriptorCache<const SECTORS: usize> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Empties the cache.
    pub invalidate: Signal<In, bool>,
    /// The descriptor wanted. It holds still until it is found.
    pub wanted: Signal<In, Maybe<SectorAddress>>,
    /// That descriptor, once it is here.
    pub found: Signal<Out, Maybe<Array<Sector, SECTORS>>>,
    /// Reads of memory.
    pub misses: Sender<Miss>,
    /// Their answers, in any order.
    pub fill: Signal<In, Maybe<Fill>>,

    /// The newest first.
    entries: [Reg<Core, Entry<Array<Sector, SECTORS>>>; ENTRIES],
    /// The sectors of a miss that have been asked for.
    asked: Reg<Core, Bits<SECTORS>>,
    /// Those that wait for the others.
    #[part(default = repeat(if SECTORS > 1 { SECTORS } else { 0 }, Reg::default))]
    early: Vec<Reg<Core, Maybe<Sector>>>,
}

impl<const SECTORS: usize> Logic for DescriptorCache<SECTORS> {
    #[hdl_gen]
    fn update(&mut self) {
        let (wanted, fill, asked) = (self.wanted.val(), self.fill.val(), self.asked.q());
        assert!(!fill.valid || asked.any(), "a descriptor comes only if it was asked for");
        let mut sectors: Array<Maybe<Sector>, SECTORS> = Array::from_fn(|_| fill.map(|it| it.data));
        for (i, early) in self.early.iter().enumerate() {
            if !fill.valid || fill.data.tag.slot != i as u64 {
                sectors[i] = early.q();
            }
        }
        let arrives = sectors.into_iter().all(|sector| sector.valid);
        for (i, early) in self.early.iter_mut().enumerate() {
            if fill.valid {
                early.set(sectors[i].when(!arrives));
            }
        }

        let mut found = Maybe::new(false, self.entries[0].q().descriptor);
        /// What an entry takes over when all move down by one.
        let mut newer =
            Entry { valid: true, address: wanted.data, descriptor: sectors.map(|it| it.data) };
        for entry in &mut self.entries {
            let held = entry.q();
            if held.valid && held.address == wanted.data {
                found = Maybe::new(wanted.valid, held.descriptor);
            }
            let next = if arrives { newer } else { held };
            entry.set(Entry { valid: next.valid && !self.invalidate.val(), ..next });
            newer = held;
        }
        self.found.next = found;

        // Sectors are asked for from the lowest up.
        let slot = (0..SECTORS - 1).fold(bits::<3>(0), |count, i| count + asked.get_bit(i));
        let tag = MissTag { slot, descriptor: true, ..MissTag::default() };
        let asks = wanted.valid && !found.valid && !asked.all();
        self.misses.offer(asks, Miss { address: wanted.data + slot.resize::<27>(), tag });
        if arrives {
            self.asked.set(0.into());
        } else if self.misses.fire() {
            self.asked.set((asked << 1).replace_bit(0, true));
        }
    }
}
