//! The instructions by which a warp's threads get what others of them hold or name.

use tesla_isa::host::Counter;
use tesla_isa::{Instruction, Op, Register, Shuffle, WARP_SIZE};

use super::access::{Words, addresses, checked_rows};
use super::lanes::{self, Lanes, each, holds, mask_where};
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
    let result = match it.op {
        Op::Shfl => shuffle(it, registers, mask),
        Op::Match => {
            let values = registers.read(it.a);
            each(|lane| mask & mask_where(|other| values[other] == values[lane]))
        }
        _ => return load_tiles(it, registers, mask, around),
    };
    registers.write(it.d, &result, mask);
    Ok(())
}

fn shuffle(it: &Instruction, registers: &Registers, mask: u32) -> Lanes {
    let (operands, data) = (addresses(it, registers), registers.read(it.c));
    let size = it.modifiers.segment.lanes() as usize;
    each(|lane| {
        let (n, first) = (operands[lane] as usize % WARP_SIZE, lane / size * size);
        let source = match it.modifiers.shuffle {
            Shuffle::Index => Some(first + n % size),
            Shuffle::Up => lane.checked_sub(n).filter(|&source| source >= first),
            Shuffle::Down => Some(lane + n),
            Shuffle::Butterfly => Some(lane ^ n),
        };
        data[source.filter(|&it| it < first + size && holds(mask, it)).unwrap_or(lane)]
    })
}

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
        let mut halves = [[0; 8]; 8];
        for row in lanes::of(givers >> (8 * tile) & 0xff) {
            halves[row] = std::array::from_fn(|column| {
                let address = rows[8 * tile + row] + 2 * column as u32;
                Words::get(&*around.shared, address) >> (address % 4 * 8) & 0xffff
            });
        }
        let at =
            |g: usize, k: usize| if it.modifiers.transpose { halves[k][g] } else { halves[g][k] };
        let fragment =
            each(|lane| at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16);
        registers.write(Register(it.d.0 + tile as u8), &fragment, mask);
    }
    Ok(())
}
