//! Words, text and images all say the same.

use proptest::prelude::*;
use tesla_isa::{
    Geometry, ImageError, Instruction, Kernel, NO_JOIN, Op, Parameter, SourceLine, Width, assemble,
    disassemble, field,
};

use crate::for_all;

/// Any legal instruction: an operation, with each of many random bits that it can take.
fn instruction() -> impl Strategy<Value = Instruction> {
    let bits = prop::collection::vec(field::OP.width..64, 0..120);
    (prop::sample::select(Op::ALL), bits).prop_map(|(op, bits)| {
        let flip = |it: Instruction, bit| {
            Instruction::decode(it.encode().unwrap() ^ 1u64 << bit).unwrap_or(it)
        };
        // With all other bits clear a size is a byte, which some operations cannot have.
        let of_words = op as u64 | (Width::Word as u64) << field::WIDTH.offset;
        let flat = of_words | (Geometry::Two as u64) << field::GEOMETRY.offset;
        // Nor can a warp that does not wait name no threads.
        let one_warp = op as u64 | 32 << field::IMMEDIATE.offset;
        let words = [op as u64, of_words, flat, one_warp];
        let first = words.into_iter().find_map(|it| Instruction::decode(it).ok());
        bits.into_iter().fold(first.unwrap(), flip)
    })
}

/// Kernels with any names, and with code that need not make sense.
fn kernel() -> impl Strategy<Value = Kernel> {
    use prop::collection::vec;
    let name = || prop_oneof!["[a-c]", "r1|inf|c0|none|_Z1[$]", "[ -~]{0,6}", any::<String>()];
    let near = (instruction(), 0..12u32, 0..12u32).prop_map(|(mut it, target, join)| {
        it.target = target * u32::from(it.target != 0);
        it.join = if it.op == Op::Bra && join > 0 { join } else { NO_JOIN };
        it.encode().unwrap()
    });
    let code = vec((prop_oneof![9 => near, 1 => any::<u64>()], 0..2u32, 0..3u32), 1..16);
    let parameter = (name(), 0..40u32, 0..20u32).prop_map(|(name, offset, bytes)| Parameter {
        name,
        offset,
        bytes,
    });
    let sizes = (prop_oneof![Just(127), 0..128u32], 0..=65536u32, 0..=16384u32);
    (name(), code, sizes, vec(parameter, 0..5), vec(any::<u32>(), 0..10), vec(name(), 0..4))
        .prop_map(
            |(name, code, (registers, shared_bytes, local_bytes), parameters, literals, files)| {
                let lines = code.iter().map(|&(_, file, line)| SourceLine { file, line });
                let lines = lines.filter(|_| files.len() > 1).collect();
                let code = code.iter().map(|it| it.0).collect();
                Kernel {
                    name,
                    code,
                    registers,
                    shared_bytes,
                    local_bytes,
                    parameters,
                    literals,
                    files,
                    lines,
                    marks: None,
                }
            },
        )
}

#[test]
fn a_word_that_decodes_encodes_to_itself() {
    for_all(3000, (instruction(), 0..64), |(it, bit)| {
        let word = it.encode()?;
        prop_assert_eq!(Instruction::decode(word)?, it);
        if let Ok(other) = Instruction::decode(word ^ 1u64 << bit) {
            prop_assert!(other != it && other.encode()? == word ^ 1u64 << bit);
        }
        Ok(())
    });
}

#[test]
fn an_instruction_assembles_from_its_text() {
    for_all(8000, instruction(), |mut it| {
        it.target = 0;
        it.join = if it.op == Op::Bra && it.join % 2 == 0 { 0 } else { NO_JOIN };
        let compares = matches!(it.op, Op::Isetp | Op::Fsetp | Op::Fcmp);
        if compares && it.modifiers.combine == Default::default() {
            it.ps = tesla_isa::Condition::ALWAYS;
        }
        let kernel = assemble("one.s", &format!("L0: {it}\nexit"))?;
        prop_assert_eq!(kernel.code[0], it.encode()?, "{}", it);
        Ok(())
    });
}

#[test]
fn a_kernel_survives_its_listing_and_its_image() {
    for_all(600, kernel(), |kernel| {
        prop_assert_eq!(&assemble("listing.s", &disassemble(&kernel))?, &kernel);
        prop_assert_eq!(Kernel::from_image(&kernel.to_image())?, kernel);
        Ok(())
    });
}

const STORED: &[u8] = include_bytes!("../fixtures/version1.tki");

/// This also pins every opcode and field.
#[test]
fn a_stored_image_still_reads() {
    let kernel = assemble("version1.s", include_str!("../fixtures/version1.s")).unwrap();
    assert_eq!(Kernel::from_image(STORED).unwrap(), kernel);
}

#[test]
fn any_damage_to_an_image_is_noticed() {
    for at in 0..STORED.len() {
        let mut changed = STORED.to_vec();
        changed[at] ^= 1 << (at % 8);
        assert!(
            Kernel::from_image(&changed).is_err() && Kernel::from_image(&STORED[..at]).is_err()
        );
    }
    let later = [Kernel::IMAGE_MAGIC, &[2, 0, 0, 0]].concat();
    assert_eq!(Kernel::from_image(&later), Err(ImageError::Version(2)));
    let greedy = Kernel { code: vec![0], registers: 128, ..Kernel::default() };
    assert_eq!(
        Kernel::from_image(&greedy.to_image()),
        Err(ImageError::Damaged("it has too many registers"))
    );
}
