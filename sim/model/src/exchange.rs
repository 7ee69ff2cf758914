//! The instructions by which a warp's threads get what others of them hold or name.

use tesla_isa::host::Counter;
use tesla_isa::{Instruction, Op, Register, Shuffle, WARP_SIZE};

use super::access::{addresses, checked_rows};
use super::lanes::{self, Lanes, each, holds, mask_where, vectorised};
use super::registers::Registers;
use super::traffic::phase_replays;
use super::warp::{Stop, Surroundings};

/// Executes `shfl`, `match` or `ldmatrix` in the lanes of `mask`.
pub fn execute(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    vectorised(
        #[inline(always)]
        move || {
            let result = match it.op {
                Op::Shfl => shuffle(it, registers, mask),
                Op::Match => {
                    let values = registers.read(it.a);
                    each!(|lane| mask & mask_where!(|other| values[other] == values[lane]))
                }
                _ => return load_tiles(it, registers, mask, around),
            };
            registers.write(it.d, &result, mask);
            Ok(())
        },
    )
}

#[inline(always)]
fn shuffle(it: &Instruction, registers: &Registers, mask: u32) -> Lanes {
    let (operands, data) = (addresses(it, registers), registers.read(it.c));
    let size = it.modifiers.segment.lanes() as usize;
    each!(|lane| {
        let (n, first) = (operands[lane] as usize % WARP_SIZE, lane & !(size - 1));
        let source = match it.modifiers.shuffle {
            Shuffle::Index => Some(first + (n & (size - 1))),
            Shuffle::Up => lane.checked_sub(n).filter(|&source| source >= first),
            Shuffle::Down => Some(lane + n),
            Shuffle::Butterfly => Some(lane ^ n),
        };
        data[source.filter(|&it| it < first + size && holds(mask, it)).unwrap_or(lane)]
    })
}

#[inline(always)]
fn load_tiles(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let tiles = it.modifiers.width.registers();
    let givers = mask & u32::MAX >> (32 - 8 * tiles);
    let rows = checked_rows(it, registers, givers, around)?;
    let replays = phase_replays(&rows, givers, 16, around.program);
    around.counters.add(Counter::SharedConflictReplays, replays);
    for tile in 0..tiles as usize {
        // A row of eight halves goes to four threads.
        let mut fragment = [0; WARP_SIZE];
        for row in lanes::of(givers >> (8 * tile) & 0xff) {
            let words = &around.shared[rows[8 * tile + row] as usize / 4..][..4];
            fragment[4 * row..][..4].copy_from_slice(words);
        }
        if it.modifiers.transpose {
            let at = |row: usize, k: usize| fragment[4 * row + k / 2] >> (k % 2 * 16) & 0xffff;
            fragment =
                each!(|lane| at(lane % 4 * 2, lane / 4) | at(lane % 4 * 2 + 1, lane / 4) << 16);
        }
        registers.write(Register(it.d.0 + tile as u8), &fragment, mask);
    }
    Ok(())
}
