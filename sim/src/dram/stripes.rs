//! Where a port's addresses lie in memory.

use tesla_model::memory::Memory;

use super::pins::{BEAT_BYTES, Burst, ReadBeat, WriteBeat};

/// Memory is dealt out to the partitions in stripes of this many bytes.
const STRIPE_BYTES: u64 = 256;

/// Which stripes of the memory a partition holds.
pub(super) struct Stripes {
    pub partition: u64,
    pub partitions: u64,
}

impl Stripes {
    /// Where an address of the port lies in memory, if it does.
    fn place(&self, memory: &Memory, address: u32) -> Option<u32> {
        let (stripe, offset) =
            (u64::from(address) / STRIPE_BYTES, u64::from(address) % STRIPE_BYTES);
        let place = (stripe * self.partitions + self.partition) * STRIPE_BYTES + offset;
        u32::try_from(place).ok().filter(|&place| memory.answers(place))
    }

    /// The first beat of `burst`.
    pub fn load(&self, memory: &Memory, burst: Burst) -> ReadBeat {
        let (mut bytes, place) = ([0; BEAT_BYTES], self.place(memory, burst.address));
        if let Some(place) = place {
            memory.load(place, &mut bytes);
        }
        ReadBeat {
            data: u128::from_le_bytes(bytes),
            failed: place.is_none(),
            last: burst.beats == 1,
        }
    }

    pub fn store(&self, memory: &mut Memory, address: u32, beat: WriteBeat) -> Option<()> {
        let place = self.place(memory, address)?;
        memory.store_strobed(place, &beat.data.to_le_bytes(), beat.strobes.into()).then_some(())
    }
}
