//! Cuts an instruction word into its fields.

use tesla_hdl::prelude::*;
use tesla_isa::field::{self, Field};

/// Fills each field of the struct `T` from the instruction field of the same name. Only wires.
#[hdl_fn]
pub fn from_word<T: Wire>(word: Bits<64>) -> T {
    const { assert!(T::BITS <= 256, "the fields have at most 256 bits") };
    let mut packed = Bits::<256>::default();
    for (field, offset) in layout::<T>() {
        for bit in 0..field.width {
            packed.set_bit(offset + bit, word.get_bit(field.offset + bit));
        }
    }
    packed.unpack()
}

/// Each field of the word, with its offset in `T`.
fn layout<T: Wire>() -> Vec<(Field, usize)> {
    let place = |(name, offset, shape): (String, usize, tesla_hdl::reflect::Shape)| {
        let field = field::ALL.iter().find(|f| f.name == name && f.width == shape.width());
        (*field.unwrap_or_else(|| panic!("no instruction field is like `{name}`")), offset)
    };
    T::shape().parts().into_iter().map(place).collect()
}
