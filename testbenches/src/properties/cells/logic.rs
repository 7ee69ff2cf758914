//! The library's functions.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::{Modifiers, from_word};
use tesla_isa::field;

use crate::harness::{Outcome, Runner};

/// Each function of two words.
#[derive(LogicBlock, Part)]
struct Functions {
    a: Signal<In, Word>,
    b: Signal<In, Word>,
    count: Signal<Out, Bits<6>>,
    index: Signal<Out, Bits<5>>,
    one_hot: Signal<Out, Word>,
    chosen: Signal<Out, Bits<8>>,
    product: Signal<Out, Bits<50>>,
    bytes: Signal<Out, Array<Bits<8>, 4>>,
    fields: Signal<Out, Modifiers>,
}

impl Logic for Functions {
    #[hdl_gen]
    fn update(&mut self) {
        let (a, b) = (self.a.val(), self.b.val());
        self.count.next = count_ones(a);
        self.index.next = lowest_index(a);
        self.one_hot.next = lowest_one(a);
        self.bytes.next = a.cast();
        self.chosen.next = self.bytes.val()[b.resize::<2>().index()];
        self.product.next = a.times(b.resize::<24>());
        self.fields.next = from_word(concat(b, a));
    }
}

/// Words with few or many bits set, as well as half.
fn mask() -> impl Strategy<Value = u32> {
    let sparse = any::<[u32; 4]>().prop_map(|[a, b, c, d]| a & b & c & d);
    prop_oneof![any::<u32>(), sparse.clone(), sparse.prop_map(|mask| !mask), Just(0), Just(!0)]
}

fn ones_are_counted(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 200, mask(), |bench, mask| {
        bench.poke_u64("a", mask.into());
        prop_assert_eq!(bench.peek_u64("count"), u64::from(mask.count_ones()));
        Ok(())
    })
}

fn the_lowest_bit_is_found(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 200, (mask(), 0..32), |bench, (mask, shift)| {
        let mask: u32 = mask << shift;
        bench.poke_u64("a", mask.into());
        let lowest = (0..32u64).find(|bit| mask >> bit & 1 == 1);
        prop_assert_eq!(bench.peek_u64("index"), lowest.unwrap_or(0));
        prop_assert_eq!(bench.peek_u64("one_hot"), lowest.map_or(0, |bit| 1 << bit));
        Ok(())
    })
}

fn a_mux_selects(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 64, (any::<u32>(), 0..4usize), |bench, (word, select)| {
        bench.poke_u64("a", word.into());
        bench.poke_u64("b", select as u64);
        prop_assert_eq!(bench.peek_u64("chosen"), u64::from(word.to_le_bytes()[select]));
        Ok(())
    })
}

fn a_multiplier_keeps_the_low_bits(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 200, (mask(), mask()), |bench, (a, b)| {
        let (a, b) = (u64::from(a), u64::from(b >> 8));
        bench.poke_u64("a", a);
        bench.poke_u64("b", b);
        prop_assert_eq!(bench.peek_u64("product"), a * b % (1 << 50));
        Ok(())
    })
}

fn a_cast_keeps_the_bits(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 16, any::<u32>(), |bench, word| {
        bench.poke_u64("a", word.into());
        let bytes = [0, 1, 2, 3].map(|byte| bench.peek_u64(&format!("bytes[{byte}]")) as u8);
        prop_assert_eq!(bytes, word.to_le_bytes());
        Ok(())
    })
}

fn fields_come_from_the_word(runner: &Runner) -> Outcome {
    runner.check(Functions::default(), 32, any::<u64>(), |bench, word| {
        bench.poke_u64("a", word & 0xffff_ffff);
        bench.poke_u64("b", word >> 32);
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
        a_mux_selects: "An index from a signal gives the item that it names.",
        a_multiplier_keeps_the_low_bits: "A multiplier gives the low bits of the product.",
        a_cast_keeps_the_bits: "A cast changes the type and no bit.",
        fields_come_from_the_word: "Each field is cut from where the instruction set puts it.",
    }
}
