//! Device memory.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config as Cases, RngSeed};
use tesla_isa::Config;
use tesla_model::memory::{Memory, MemoryError};

fn memory(megabytes: usize) -> Memory {
    let mut config = Config::mini();
    config.memory_mb = megabytes;
    Memory::new(&config)
}

proptest! {
    #![proptest_config(Cases {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Cases::default()
    })]

    #[test]
    fn allocations_are_aligned_apart_and_mapped(
        steps in prop::collection::vec((0..200_000u64, any::<prop::sample::Index>(), 0..3), 0..40),
    ) {
        let (mut memory, mut live) = (memory(1), Vec::<(u64, u64)>::new());
        let room = memory.free_bytes();
        for (bytes, victim, choice) in steps {
            if choice == 0 && !live.is_empty() {
                memory.free(live.remove(victim.index(live.len())).0 as u32)?;
            } else if let Ok(start) = memory.allocate(bytes) {
                let (start, end) = (u64::from(start), u64::from(start) + bytes.max(1));
                prop_assert!(start != 0 && start % 256 == 0 && end <= 1 << 20);
                prop_assert!(live.iter().all(|other| other.1 <= start || end <= other.0));
                live.push((start, end));
            }
            let mapped = memory.mapped();
            let first = live.iter().map(|range| range.0).min().unwrap_or(mapped.end.into());
            let last = live.iter().map(|range| range.1).max().unwrap_or(first);
            prop_assert_eq!((mapped.start.into(), mapped.end.into()), (first, last.next_multiple_of(256)));
        }
        live.into_iter().try_for_each(|(start, _)| memory.free(start as u32))?;
        prop_assert_eq!(memory.allocate(room), Ok(Memory::HEAP_BASE));
    }

    #[test]
    fn bytes_and_words_agree_across_pages_and_the_top(
        boundary in prop::sample::select(&[0x1_0000u32, 0][..]),
        stores in prop::collection::vec((-40..40i32, prop::collection::vec(0..3u8, 0..40)), 0..8),
    ) {
        let (mut memory, mut bytes) = (memory(4096), BTreeMap::new());
        for (offset, data) in stores {
            memory.store(boundary.wrapping_add_signed(offset), &data);
            bytes.extend((offset..).zip(data));
        }
        let expected: Vec<u8> = (-80..80).map(|at| *bytes.get(&at).unwrap_or(&0)).collect();
        let (first, mut found) = (boundary.wrapping_sub(80), vec![0xff; 160]);
        memory.load(first, &mut found);
        prop_assert_eq!(&found, &expected);
        let word = |index: u32| memory.load_word(first.wrapping_add(4 * index)).to_le_bytes();
        prop_assert_eq!((0..40).flat_map(word).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_host_stays_within_one_allocation() {
    let mut memory = memory(1);
    let (first, second) = (memory.allocate(256).unwrap(), memory.allocate(10).unwrap());
    assert_eq!(memory.write(first, &[1; 256]), Ok(()));
    for (address, bytes) in [(first + 1, 256), (second + 8, 3), (0, 1), (second, u64::MAX)] {
        assert_eq!(memory.check(address, bytes), Err(MemoryError::OutOfBounds { address, bytes }));
    }
    assert_eq!(memory.free(first + 4), Err(MemoryError::NotAllocated(first + 4)));
    assert_eq!(memory.free(first), Ok(()));
    assert_eq!(memory.free(first), Err(MemoryError::NotAllocated(first)));
    assert!(memory.read(first, &mut [0]).is_err());
    assert!(memory.write_constants(65532, &[1; 4]).is_ok());
    assert!(memory.write_constants(65533, &[1; 4]).is_err());
}

#[test]
fn too_much_is_refused_with_what_there_is() {
    for (megabytes, largest) in [(1, 786_432), (4096, 4_294_704_640)] {
        let mut memory = memory(megabytes);
        for wanted in [largest + 1, u64::MAX] {
            let refusal = MemoryError::Exhausted { wanted, largest, memory_mb: megabytes };
            assert_eq!(memory.allocate(wanted), Err(refusal));
        }
        assert!(memory.allocate(largest).is_ok());
        assert!(memory.allocate(0).is_err());
    }
}
