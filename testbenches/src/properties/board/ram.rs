//! The board's RAM.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use tesla_board::{Access, Answer, BoardRam, Burst, ReadBeat, WriteBeat};
use tesla_hw::prelude::*;
use tesla_isa::host::serial::RamMap;
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// What a RAM of some size should hold.
struct Oracle {
    size: u32,
    bytes: BTreeMap<u32, u8>,
    written: u32,
}

impl Oracle {
    /// The first address and the length of each window, as the manual has them.
    fn windows(&self) -> [(u32, u32); 3] {
        [(0x4_0000, self.size / 8 * 7), (0x1_0000, self.size / 16), (0x2_0000, self.size / 16)]
    }

    /// Where the RAM has an address.
    fn place(&self, address: u32) -> Option<u32> {
        let mut before = 0;
        self.windows().into_iter().find_map(|(start, length)| {
            before += length;
            (start..start + length).contains(&address).then(|| before - length + (address - start))
        })
    }

    /// One of few blocks of 128 bytes: next to a window's edge, or where a careless decoder would
    /// find one of those. `half` says whether it is even or odd.
    fn block(&self, random: &mut Random, half: u32) -> u32 {
        let &(start, length) = random.pick(&self.windows());
        let near = *random.pick(&[start - 256, start, start, start + length - 256, start + length]);
        let beyond = [self.size, 1 << 21, 1 << 31];
        near + 128 * half + if random.one_in(4) { *random.pick(&beyond) } else { 0 }
    }

    fn store(&mut self, address: u32, byte: u8) {
        if self.place(address).is_some() {
            self.bytes.insert(address, byte);
        }
    }

    fn check(&self, address: u32, bytes: &[u8], failed: bool) -> TestCaseResult {
        prop_assert_eq!(failed, self.place(address).is_none(), "the response at {:#x}", address);
        for (at, byte) in (address..).zip(bytes) {
            prop_assert_eq!(self.bytes.get(&at).unwrap_or(byte), byte, "the byte at {:#x}", at);
        }
        Ok(())
    }
}

/// The bridge's access, which writes if it has a value.
fn access(bench: &mut Bench, address: u32, value: Option<u32>) -> Result<Answer, TestCaseError> {
    let (address, data) = (address.to_bits(), value.unwrap_or(0).to_bits());
    let data = Access { write: value.is_some(), address, data };
    bench.poke("access", Maybe { valid: true, data });
    bench.step();
    bench.poke("access.valid", false);
    let answer: Maybe<Answer> = bench.peek("answer");
    prop_assert!(answer.valid, "an access has no answer");
    Ok(answer.data)
}

/// Writes to the blocks of one half and reads those of the other, all at once.
fn bursts(
    bench: &mut Bench,
    oracle: &mut Oracle,
    random: &mut Random,
    stalls: &[Stalls; 5],
    half: u32,
) -> TestCaseResult {
    let mut reads = Source::new(bench, "reads", stalls[0].clone());
    let mut writes = Source::<Word>::new(bench, "writes", stalls[1].clone());
    let mut write_beats = Source::new(bench, "write_beats", stalls[2].clone());
    let mut read_beats = Sink::<ReadBeat>::new(bench, "read_beats", stalls[3].clone());
    let (mut due_beats, mut due_outcomes) = (vec![], vec![]);
    for _ in 0..8 {
        let (address, extra) = (oracle.block(random, 1 - half), *random.pick(&[1_u32, 3, 7]));
        reads.extend([Burst { address: address.to_bits(), extra_beats: extra.to_bits() }]);
        due_beats.extend((0..=extra).map(|beat| (address + 16 * beat, beat == extra)));

        let address = oracle.block(random, half) + 32 * random.below(4) as u32;
        writes.extend([address.to_bits()]);
        due_outcomes.push(oracle.place(address).is_none());
        oracle.written |= oracle.place(address).map_or(0, |at| 1 << (at / (oracle.size / 32)));
        for (start, last) in [(address, false), (address + 16, true)] {
            let beat = WriteBeat { last, ..random.wire() };
            let bytes = (start..).zip(beat.data.to_u128().to_le_bytes()).enumerate();
            let strobed = bytes.filter(|&(lane, _)| beat.strobes.get_bit(lane));
            strobed.for_each(|(_, (at, byte))| oracle.store(at, byte));
            write_beats.extend([beat]);
        }
    }
    let mut outcomes = Sink::new(bench, "outcomes", stalls[4].clone()).expecting(due_outcomes);
    for _ in 0..2 * Stalls::LONGEST * (due_beats.len() + 32) {
        cycle(
            bench,
            &mut [&mut reads, &mut writes, &mut write_beats, &mut read_beats, &mut outcomes],
        )?;
    }
    prop_assert_eq!(read_beats.received.len(), due_beats.len());
    for (beat, (address, last)) in read_beats.received.into_iter().zip(due_beats) {
        prop_assert_eq!(beat.last, last);
        oracle.check(address, &beat.data.to_u128().to_le_bytes(), beat.error)?;
    }
    outcomes.finish()
}

fn ram(size: u32) -> BoardRam {
    BoardRam::new(RamMap::new(size).expect("a board can have so much"))
}

/// The chip and the bridge each read what either wrote. An address outside the windows gets an error
/// and changes nothing, and the pieces that the chip has written to are known.
pub fn keeps_each_byte_apart(runner: &Runner) -> Outcome {
    [128 << 10, 256 << 10].into_iter().try_for_each(|size| {
        let cases = (any::<u64>(), prop::array::uniform5(Stalls::any()));
        runner.check(ram(size), 8, cases, |bench, (seed, stalls)| {
            let random = &mut Random::new(seed);
            let mut oracle = Oracle { size, bytes: BTreeMap::new(), written: 0 };
            for round in 0..6 {
                for forget in [true, false] {
                    bench.poke("forget", forget);
                    bench.step();
                }
                oracle.written = 0;
                bursts(bench, &mut oracle, random, &stalls, round % 2)?;
                for _ in 0..32 {
                    let address = oracle.block(random, round % 2) + 4 * random.below(32) as u32;
                    let answer = access(bench, address, None)?;
                    oracle.check(address, &answer.data.to_u32().to_le_bytes(), answer.refused)?;
                    let value = random.bits() as u32;
                    oracle.check(address, &[], access(bench, address, Some(value))?.refused)?;
                    (address..).zip(value.to_le_bytes()).for_each(|(at, it)| oracle.store(at, it));
                }
                prop_assert_eq!(bench.peek_u64("written"), u64::from(oracle.written));
            }
            Ok(())
        })
    })
}

/// A chip that is stuck in a burst gets the bridge refused, not stuck, and its reset frees the RAM.
pub fn outlives_a_stuck_chip(runner: &Runner) -> Outcome {
    const ADDRESS: u32 = 0x4_0000;
    let cases = (prop::sample::select(&["reads", "writes"][..]), 1..4_usize, any::<u32>());
    runner.check(ram(128 << 10), 8, cases, |bench, (channel, clocks, value)| {
        prop_assert!(!access(bench, ADDRESS, Some(value))?.refused);
        bench.poke(&format!("{channel}.valid"), true);
        bench.steps(clocks);
        prop_assert!(access(bench, ADDRESS, Some(!value))?.refused);
        bench.poke(&format!("{channel}.valid"), false);
        bench.poke("halted", true);
        bench.step();
        prop_assert!(access(bench, ADDRESS, Some(!value))?.refused);
        bench.poke("halted", false);
        let wanted = Answer { refused: false, data: value.to_bits() };
        prop_assert_eq!(access(bench, ADDRESS, None)?, wanted);
        Ok(())
    })
}

crate::properties! {
    "board-ram" {
        keeps_each_byte_apart: "Each side reads what either wrote, and other addresses get errors.",
        outlives_a_stuck_chip: "A stuck chip gets the bridge refused, and its reset frees the RAM.",
    }
}
