//! The combinational cells.

use proptest::collection::vec;
use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::{Modifiers, from_word};
use tesla_isa::field;

use crate::harness::{Outcome, Runner};

#[derive(LogicBlock, Part)]
struct Fields {
    word: Signal<In, Bits<64>>,
    fields: Signal<Out, Modifiers>,
}

impl Logic for Fields {
    #[hdl_gen]
    fn update(&mut self) {
        self.fields.next = from_word(self.word.val());
    }
}

/// Words with few or many bits set, as well as half.
fn mask() -> impl Strategy<Value = u32> {
    let sparse = any::<[u32; 4]>().prop_map(|[a, b, c, d]| a & b & c & d);
    prop_oneof![any::<u32>(), sparse.clone(), sparse.prop_map(|mask| !mask), Just(0), Just(!0)]
}

fn ones_are_counted(runner: &Runner) -> Outcome {
    runner.check(Ones::default(), 200, mask(), |bench, mask| {
        bench.poke_u64("mask", mask.into());
        prop_assert_eq!(bench.peek_u64("count"), u64::from(mask.count_ones()));
        Ok(())
    })
}

fn the_lowest_bit_is_found(runner: &Runner) -> Outcome {
    runner.check(Lowest::<32, 5>::new(), 200, (mask(), 0..32), |bench, (mask, shift)| {
        let mask: u32 = mask << shift;
        bench.poke_u64("mask", mask.into());
        let lowest = (0..32u64).find(|bit| mask >> bit & 1 == 1);
        prop_assert_eq!(bench.peek_u64("index"), lowest.unwrap_or(0));
        prop_assert_eq!(bench.peek_u64("one_hot"), lowest.map_or(0, |bit| 1 << bit));
        Ok(())
    })
}

fn a_mux_selects(runner: &Runner) -> Outcome {
    const INPUTS: usize = 5;
    let cases = (vec(any::<u32>(), INPUTS), 0..8usize);
    runner.check(Mux::<Word, 3>::new(INPUTS), 64, cases, |bench, (inputs, select)| {
        for (index, &input) in inputs.iter().enumerate() {
            bench.poke_u64(&format!("inputs[{index}]"), input.into());
        }
        bench.poke_u64("select", select as u64);
        let chosen = *inputs.get(select).unwrap_or(&inputs[0]);
        prop_assert_eq!(bench.peek_u64("chosen"), u64::from(chosen));
        Ok(())
    })
}

fn a_multiplier_keeps_the_low_bits(runner: &Runner) -> Outcome {
    let multiplier = Multiplier::<32, 24, 50>::default();
    runner.check(multiplier, 200, (mask(), mask()), |bench, (a, b)| {
        let (a, b) = (u64::from(a), u64::from(b >> 8));
        bench.poke_u64("a", a);
        bench.poke_u64("b", b);
        prop_assert_eq!(bench.peek_u64("product"), a * b % (1 << 50));
        Ok(())
    })
}

fn a_cast_keeps_the_bits(runner: &Runner) -> Outcome {
    runner.check(Cast::<Word, Array<Bits<8>, 4>>::default(), 16, any::<u32>(), |bench, word| {
        bench.poke_u64("from", word.into());
        let bytes = [0, 1, 2, 3].map(|byte| bench.peek_u64(&format!("to[{byte}]")) as u8);
        prop_assert_eq!(bytes, word.to_le_bytes());
        Ok(())
    })
}

fn fields_come_from_the_word(runner: &Runner) -> Outcome {
    runner.check(Fields::default(), 32, any::<u64>(), |bench, word| {
        bench.poke_u64("word", word);
        for (name, _, shape) in Modifiers::shape().parts() {
            let field = field::ALL.iter().find(|field| field.name == name).expect("it has a field");
            let (code, found) =
                (word >> field.offset & ((1 << field.width) - 1), format!("fields.{name}"));
            // What an enum makes of a code that it lacks is the engine's affair.
            let is_lacking = matches!(shape, tesla_hw::reflect::Shape::Enum { variants, .. }
                if variants.iter().all(|variant| variant.1 != code));
            prop_assert!(is_lacking || bench.peek_u64(&found) == code, "{}", found);
        }
        Ok(())
    })
}

crate::properties! {
    "cells" {
        ones_are_counted: "The population count is exact.",
        the_lowest_bit_is_found: "The priority encoder gives the lowest set bit and its place.",
        a_mux_selects: "A multiplexer gives the input named, or else the first.",
        a_multiplier_keeps_the_low_bits: "A multiplier gives the low bits of the product.",
        a_cast_keeps_the_bits: "A cast changes the type and no bit.",
        fields_come_from_the_word: "Each field is cut from where the instruction set puts it.",
    }
}
