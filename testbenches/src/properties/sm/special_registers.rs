//! The special registers.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::SmIndex;
use tesla_hw::prelude::*;
use tesla_hw::sm::special::{BlockId, NewBlock, SpecialQuery, SpecialRegisters};
use tesla_hw::sm::types::{LANES, Launch, Row, ThreadCount};
use tesla_hw::vocabulary::Special;
use tesla_isa::Config;
use tesla_sim::engine::Bench;

use super::maybe::{expect_maybe, maybe};
use crate::harness::{Outcome, Runner, expect};
use crate::random::Random;

/// For any shape of block, counting its threads takes a clock for each, and stops at the largest block;
/// then every register reads as the instruction set says, one clock after it was asked for.
pub fn read_as_specified(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi(), Config::mini_turing()]).try_for_each(
        |config| {
            let most = config.block_threads;
            let side = |limit| prop_oneof![3 => 1..4_usize, 2 => 1..24_usize, 1 => 1..limit];
            let shape = [side(2 * most), side(2 * most), side(1024)];
            let launches = prop::collection::vec((shape, any::<u64>().no_shrink()), 1..3);
            runner.check(SpecialRegisters::new(&config), 40, launches, |bench, launches| {
                launches.into_iter().try_for_each(|(shape, seed)| {
                    launch(bench, shape, &config, &mut Random::new(seed))
                })
            })
        },
    )
}

fn launch(
    bench: &mut Bench,
    [x, y, z]: [usize; 3],
    config: &Config,
    random: &mut Random,
) -> TestCaseResult {
    let most = config.block_threads;
    let (block_x, block_y, block_z) = (x.to_bits(), y.to_bits(), z.to_bits());
    let launch = Launch { block_x, block_y, block_z, ..random.wire() };
    let (index, threads) = (random.wire::<SmIndex>(), (x * y * z).min(most));
    bench.poke("launch", launch);
    bench.poke("index", index);
    bench.poke("starts", true);
    bench.step();
    bench.poke("starts", false);
    bench.poke("running", true);
    for _ in 0..threads {
        expect(bench, "threads.valid", false)?;
        bench.step();
    }

    let (mut clock, mut sampled, mut blocks) =
        (threads, None, vec![None::<BlockId>; config.block_slots()]);
    for _ in 0..300 {
        expect_maybe::<ThreadCount>(bench, "threads", Some(threads.to_bits()))?;
        let (running, new_block) =
            (random.one_in(2), random.one_in(4).then(|| random.wire::<NewBlock>()));
        bench.poke("running", running);
        bench.poke("new_block", maybe(new_block, random));
        let first = random.below(threads) / LANES * LANES;
        let mut query: SpecialQuery = random.wire();
        (query.resources.rank, query.beat) =
            ((first / 32).to_bits(), (first / LANES % 4).to_bits());
        let asks = !random.one_in(5);
        bench.poke("query", Maybe { valid: asks, data: query });
        bench.step();

        if asks && query.beat == 0 {
            sampled = Some(clock);
        }
        let block = blocks[query.resources.block.index() % blocks.len()];
        let value = |thread: usize| match query.register {
            _ if thread >= threads => None,
            Special::ThreadX => Some(thread % x),
            Special::ThreadY => Some(thread / x % y),
            Special::ThreadZ => Some(thread / x / y),
            Special::BlockSizeX => Some(x),
            Special::BlockSizeY => Some(y),
            Special::BlockSizeZ => Some(z),
            Special::BlockX => block.map(|id| id.x.index()),
            Special::BlockY => block.map(|id| id.y.index()),
            Special::BlockZ => block.map(|id| id.z.index()).filter(|_| config.grid_depth),
            Special::GridZ => config.grid_depth.then_some(launch.grid_z.index()),
            // The scheduler makes a `mov` of these.
            Special::BarrierCount | Special::Elsewhere => None,
            Special::GridX => Some(launch.grid_x.index()),
            Special::GridY => Some(launch.grid_y.index()),
            Special::Lane => Some(thread % 32),
            Special::Warp => Some(query.warp.index()),
            Special::Sm => Some(index.index()),
            Special::Clock => sampled,
        };
        if asks {
            let found: Row = bench.peek("row");
            let word = |lane| value(first + lane).map_or(found[lane], usize::to_bits);
            expect(bench, "row", Row::from_fn(word))?;
        }
        clock += usize::from(running);
        if let Some(NewBlock { slot, id }) = new_block {
            blocks[slot.index() % config.block_slots()] = Some(id);
        }
    }
    Ok(())
}

crate::properties! {
    "special-registers" {
        read_as_specified: "Each thread reads its own indices, for any shape of block.",
    }
}
