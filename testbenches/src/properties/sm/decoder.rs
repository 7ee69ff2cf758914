//! The instruction decoder, against the instruction set's codec.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::sm::front::{CacheOffset, Decoder};
use tesla_hw::sm::types::Decoded;
use tesla_hw::vocabulary::Fault;
use tesla_isa::field::{self, Field};
use tesla_isa::{Atomic, Config, Instruction, Op, Slot};

use crate::harness::{Outcome, Runner, expect};
use crate::oracle::decoder as oracle;
use crate::random::Random;

/// `word` with one field replaced.
pub(super) fn with(word: u64, field: Field, value: u64) -> u64 {
    word & !field.mask() | value << field.offset & field.mask()
}

/// A word with just the fields of `op`, whose values are legal more often than not.
pub(super) fn plausible(op: Op, random: &mut Random) -> u64 {
    let mut word = random.bits();
    for register in [field::D, field::A, field::B, field::C] {
        let any = random.bits();
        word = with(word, register, *random.pick(&[any, any & !1, any & !3, any & !3, 127]));
    }
    let mut fields = op.fields();
    if op.has(Slot::B) {
        let kinds = [field::B.mask(), field::IMMEDIATE.mask(), field::CONSTANT.mask() << 2];
        let kind = random.below(kinds.len());
        word = with(word, field::B_KIND, kind as u64);
        fields |= kinds[kind] & if kind == 2 { field::CONSTANT.mask() } else { u64::MAX };
    } else if op.has(Slot::Special) {
        word = with(word, field::IMMEDIATE, random.bits() % 20);
    } else if op.has(Slot::Barrier) {
        let (any, number) = (random.bits() % 36, random.bits() % 17);
        word = with(word, field::IMMEDIATE, 32 * random.pick(&[0, 1, 32, 33, any, any]) + number);
    } else if op.has(Slot::Address) && !random.one_in(4) {
        word = with(word, field::WIDTH, *random.pick(&[2, 2, 3, 3, 4]));
        word = with(word, field::SPACE, random.bits() & *random.pick(&[0, 1, 3]));
        word = with(word, field::GENERIC, random.one_in(3).into());
        if op == Op::Atom && random.one_in(4) {
            word = with(word, field::ATOMIC, Atomic::FloatAdd as u64);
        }
        if op == Op::Ld && random.one_in(2) {
            word = with(word, field::CACHING, 0);
        }
    } else if op.has(Slot::Word) {
        let (step, end) = (*random.pick(&[1, 2, 4, 4]), *random.pick(&[512, 512, 512, 1024]));
        word = with(word, field::IMMEDIATE, random.bits() % end / step * step);
        word = with(word, field::WIDTH, *random.pick(&[1, 2, 2, 3, 4, 4]));
    }
    if op.samples() && !random.one_in(4) {
        word = with(word, field::GEOMETRY, 2 + random.bits() % 2);
    }
    with(word & fields, field::OP, op as u64)
}

/// A word, a kernel's registers, whether it is a shader, and whether the fetch was past the end.
fn fetch() -> impl Strategy<Value = (u64, u32, bool, bool)> {
    let accesses = prop::sample::select(
        &[Op::Ld, Op::St, Op::Atom, Op::Atom, Op::Tex, Op::Smp, Op::Smpl, Op::Out, Op::Ldm][..],
    );
    let op = prop_oneof![2 => prop::sample::select(Op::ALL), 1 => accesses];
    (op, any::<u64>().no_shrink()).prop_map(|(op, seed)| {
        let random = &mut Random::new(seed);
        let word = plausible(op, random) ^ u64::from(random.one_in(3)) << random.below(64);
        let needed = Instruction::decode(word).map_or(127, |it| it.registers());
        let any = random.below(128) as u32;
        let registers = *random.pick(&[127, 127, needed, needed, needed.saturating_sub(1), any]);
        (word, registers, !random.one_in(4), random.one_in(30))
    })
}

/// A chip with any mix of the flags that `Config::lacks` asks about.
fn any_features(random: &mut Random) -> Config {
    let mut it = Config::mini_turing();
    let flags = [
        &mut it.votes,
        &mut it.ballot,
        &mut it.textures,
        &mut it.graphics,
        &mut it.fp64,
        &mut it.global_atomics,
        &mut it.wide_atomics,
        &mut it.shared_atomics,
        &mut it.wide_shared_atomics,
        &mut it.float_atomics,
        &mut it.ieee_floats,
        &mut it.full_multiplier,
        &mut it.generic_addresses,
        &mut it.named_barriers,
        &mut it.grid_depth,
        &mut it.shuffles,
        &mut it.halves,
        &mut it.double_atomics,
        &mut it.dot_products,
        &mut it.independent_threads,
        &mut it.warp_match,
        &mut it.tensor_cores,
        &mut it.matrix_loads,
        &mut it.bit_instructions,
        &mut it.rt_core,
        &mut it.sub_cores,
    ];
    flags.into_iter().for_each(|flag| *flag = !random.one_in(3));
    it
}

/// A word is legal to the decoder exactly if the codec reads it, the chip has its feature and the
/// kernel its registers; and then every field is the codec's. The answer holds until the next word.
pub fn agrees_with_the_codec(runner: &Runner) -> Outcome {
    let presets = [
        Config::mini(),
        Config::mini_fermi(),
        Config::mini_turing(),
        Config::g80(),
        Config::fpga(),
    ];
    let random = &mut Random::new(runner.seed);
    let mixed = [(); 8].map(|()| any_features(random));
    runner.configs(presets.into_iter().chain(mixed.clone())).try_for_each(|config| {
        let quick = if mixed.contains(&config) { 10 } else { 50 };
        let fetches = prop::collection::vec((fetch(), prop::bool::weighted(0.1)), 1..400);
        runner.check(Decoder::new(&config), quick, fetches, |bench, fetches| {
            for ((word, registers, drawing, past_end), pause) in fetches {
                bench.poke("word", Maybe { valid: true, data: bits::<64>(word) });
                bench.step();
                bench.poke("word", Maybe { valid: false, data: bits::<64>(!word) });
                bench.steps(pause.into());
                bench.poke_u64("registers", registers.into());
                bench.poke("drawing", drawing);
                bench.poke("past_end", past_end);
                let found: Decoded = bench.peek("decoded");
                let wanted = match oracle::instruction(word, registers, drawing, &config) {
                    _ if past_end => oracle::faulty(Fault::BadPc, found),
                    None => oracle::faulty(Fault::IllegalInstruction, found),
                    Some(instruction) => {
                        let constant = oracle::constant(&instruction);
                        expect(bench, "constant.valid", constant.is_some())?;
                        if let Some(address) = constant {
                            expect::<CacheOffset>(bench, "constant.data", address.to_bits())?;
                        }
                        oracle::decoded(&instruction, word, &config, found)
                    }
                };
                expect(bench, "decoded", wanted)?;
            }
            Ok(())
        })
    })
}

crate::properties! {
    "decoder" {
        agrees_with_the_codec: "It refuses the words that the codec does, and reads the rest alike.",
    }
}
