//! Every back end does what a tape says. NEON runs under qemu if the host lacks it.

pub mod qemu;
mod writer;

use tesla_hw::catalog;
use tesla_isa::Config;

use crate::{BackEnd, Engine, EngineKind, Options};
use writer::Writer;

fn back_ends() -> impl Iterator<Item = BackEnd> {
    BackEnd::ALL.into_iter().filter(|&it| it.is_available() || it == BackEnd::Neon)
}

#[test]
fn every_back_end_runs_random_tapes() {
    for back_end in back_ends() {
        for (seed, count) in [0, 1, 30, 300, 5000, 15_000].into_iter().enumerate() {
            let mut writer = Writer::new(back_end, seed as u64);
            writer.write(count);
            writer.check(&format!("{count} operations"));
        }
    }
}

/// An AArch64 `add` reaches 16 MB.
#[test]
fn every_back_end_reaches_far_slots() {
    for back_end in back_ends() {
        let mut writer = Writer::new(back_end, 1);
        writer.write(600);
        writer.leave_slots_until((16 << 20) - 16_000);
        writer.write(600);
        writer.check("16 MB of slots");
    }
}

/// An AArch64 `cbz` reaches 1 MB, and `MulHigh` is 24 bytes there.
#[test]
fn every_back_end_skips_long_regions() {
    for back_end in back_ends() {
        let mut writer = Writer::new(back_end, 2);
        writer.guard(false, |writer| {
            writer.write(50);
            writer.guard(true, |writer| writer.write_products((1 << 20) / 24));
            writer.write_products(1);
        });
        writer.write(50);
        writer.check("1 MB of code");
    }
}

/// From a random state, in which most units have something to do.
#[test]
fn every_back_end_runs_the_chip_alike() {
    let states = |back_end: BackEnd| {
        let options = Options { back_end: Some(back_end), ..Options::default() };
        let top = catalog::gpu(&Config::mini());
        let mut engine = Engine::build(EngineKind::Fast, top, None, options).unwrap();
        engine.ignore_assertions();
        engine.set_reset(false);
        let domains = engine.domain_names().iter().map(|it| engine.domain(it).unwrap()).collect();
        [1, 2, 3].map(|seed| {
            engine.scramble(seed).unwrap();
            (0..20).for_each(|_| engine.edge(domains).unwrap());
            engine.save().unwrap()
        })
    };
    let expected = states(BackEnd::Interpreter);
    for back_end in back_ends().filter(|&it| it != BackEnd::Interpreter) {
        assert!(states(back_end) == expected, "{back_end} leaves another state");
    }
}
