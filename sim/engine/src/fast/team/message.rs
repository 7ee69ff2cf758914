//! Packs state into messages. Each cache line that moves between cores costs time, so narrow limbs
//! share a vector. Leaving out what has not changed would cost more than it saves.

use std::array::from_fn;

use super::super::graph::Facts;
use super::super::host::widely;
use super::super::partition::Partition;
use super::super::vector::{LIMB_BITS, Vector};
use super::traffic::Export;

/// Where one end of a route finds or leaves the limbs of a message.
pub struct Format(Vec<Parcel>);

/// Limbs of one partition and width. Repeats fill the last vector.
struct Parcel {
    partition: usize,
    /// How many share a vector.
    crowd: usize,
    slots: Vec<u32>,
}

/// How many limbs of this kind share a vector.
pub fn crowd(facts: Facts) -> usize {
    match facts.ones {
        _ if facts.is_mask => LIMB_BITS,
        ..0x10 => 4,
        0x10..0x100 => 2,
        _ => 1,
    }
}

/// Calls a function with a crowd as a constant.
macro_rules! unrolled {
    ($crowd:expr, $function:ident($($argument:expr),*)) => {
        match $crowd {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            _ => $function::<LIMB_BITS>($($argument),*),
        }
    };
}

impl Format {
    /// The sender's, which has the limbs' homes, and the receiver's, which has where they are shown.
    pub fn pair<'a>(limbs: impl Iterator<Item = &'a Export>) -> [Self; 2] {
        let kind = |limb: &Export| (limb.home.partition as usize, crowd(limb.facts));
        let mut limbs: Vec<_> = limbs.map(|it| (kind(it), [it.home.slot, it.shown])).collect();
        limbs.sort_unstable();
        from_fn(|end| {
            let parcels = limbs.chunk_by(|a, b| a.0 == b.0).map(|alike| {
                let (partition, crowd) = alike[0].0;
                let slots = alike.iter().cycle().take(alike.len().next_multiple_of(crowd));
                Parcel { partition, crowd, slots: slots.map(|limb| limb.1[end]).collect() }
            });
            Self(parcels.collect())
        })
    }

    /// The vectors in a message.
    pub fn length(&self) -> usize {
        self.0.iter().map(|parcel| parcel.slots.len() / parcel.crowd).sum()
    }

    pub fn pack(&self, partitions: &[Partition], mut message: &mut [Vector]) {
        widely(
            #[inline(always)]
            || {
                for Parcel { partition, crowd, slots } in &self.0 {
                    unrolled!(crowd, pack(slots, &partitions[*partition].vectors, &mut message));
                }
            },
        );
    }

    pub fn unpack(&self, partitions: &mut [Partition], mut message: &[Vector]) {
        widely(
            #[inline(always)]
            || {
                for Parcel { partition, crowd, slots } in &self.0 {
                    unrolled!(
                        crowd,
                        unpack(slots, &mut partitions[*partition].vectors, &mut message)
                    );
                }
            },
        );
    }
}

/// Puts `N` limbs into each of a message's next vectors, the first of them highest.
#[inline(always)]
fn pack<const N: usize>(slots: &[u32], vectors: &[Vector], message: &mut &mut [Vector]) {
    let (width, crowds) = (LIMB_BITS / N, slots.as_chunks::<N>().0);
    let places = message.split_off_mut(..crowds.len()).expect("a message has room for its format");
    for (crowd, place) in crowds.iter().zip(places) {
        let mut all = Vector::default();
        for &slot in crowd {
            let limb = &vectors[slot as usize];
            all = Vector(from_fn(|lane| {
                all.0[lane].unbounded_shl(width as u32) | limb.0[lane] & !0 >> (LIMB_BITS - width)
            }));
        }
        *place = all;
    }
}

#[inline(always)]
fn unpack<const N: usize>(slots: &[u32], vectors: &mut [Vector], message: &mut &[Vector]) {
    let (width, crowds) = (LIMB_BITS / N, slots.as_chunks::<N>().0);
    let places = message.split_off(..crowds.len()).expect("a message is read as it was written");
    for (crowd, &(mut all)) in crowds.iter().zip(places) {
        for &slot in crowd {
            vectors[slot as usize] = Vector(from_fn(|lane| match width {
                1 => (all.0[lane] as i16 >> (LIMB_BITS - 1)) as u16,
                _ => all.0[lane] >> (LIMB_BITS - width),
            }));
            all = Vector(from_fn(|lane| all.0[lane].unbounded_shl(width as u32)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::merge::mix;
    use super::super::super::partition::Home;
    use super::*;

    #[test]
    fn limbs_of_every_width_arrive_where_they_are_shown() {
        const LIMBS: u32 = 100;
        let kinds = [0x1, 0xf, 0x10, 0xff, 0x100, 0xffff].map(Facts::number);
        let limb = |slot: u32| Export {
            part: 0,
            home: Home { partition: slot % 2, slot },
            shown: LIMBS + slot,
            facts: kinds.get(slot as usize % 9).copied().unwrap_or(Facts::MASK),
        };
        let limbs: Vec<Export> = (0..LIMBS).map(limb).collect();
        let partition = Partition {
            vectors: [Vector::splat(7); 2 * LIMBS as usize][..].into(),
            ..Partition::default()
        };
        let [mut sender, mut receiver, mut expected] = from_fn(|_| vec![partition.clone(); 2]);
        for Export { home: Home { partition, slot }, shown, facts, .. } in &limbs {
            let random = |lane| (mix(mix((*slot).into(), 0), lane as u64) >> 48) as u16;
            let value = Vector(from_fn(|lane| facts.fit(random(lane))));
            sender[*partition as usize].vectors[*slot as usize] = value;
            expected[*partition as usize].vectors[*shown as usize] = value;
        }
        let [from, to] = Format::pair(limbs.iter());
        // In each partition: 11 whole limbs, 11 bytes, 11 or 12 nibbles, and 16 or 17 masks.
        assert_eq!([from.length(), to.length()], [(11 + 6 + 3 + 1) + (11 + 6 + 3 + 2); 2]);
        let mut message = vec![Vector::splat(!0); from.length()];
        from.pack(&sender, &mut message);
        to.unpack(&mut receiver, &message);
        (0..2).for_each(|partition| {
            assert_eq!(receiver[partition].vectors[..], expected[partition].vectors[..])
        });
    }
}
