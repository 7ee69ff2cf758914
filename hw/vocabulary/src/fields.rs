//! Cuts an instruction word into its fields.

use std::any::TypeId;
use std::cell::RefCell;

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

/// Each field of the word, with its offset in a struct.
type Layout = Vec<(Field, usize)>;

/// It is kept, since rust-hdl's simulator asks at every evaluation.
fn layout<T: Wire>() -> Layout {
    thread_local!(static KNOWN: RefCell<Vec<(TypeId, Layout)>> = const { RefCell::new(vec![]) });
    KNOWN.with_borrow_mut(|known| {
        let index = known.iter().position(|it| it.0 == TypeId::of::<T>()).unwrap_or_else(|| {
            known.push((TypeId::of::<T>(), match_names::<T>()));
            known.len() - 1
        });
        known[index].1.clone()
    })
}

fn match_names<T: Wire>() -> Layout {
    let place = |(name, offset, shape): (String, usize, tesla_hdl::reflect::Shape)| {
        let field = field::ALL.iter().find(|f| f.name == name && f.width == shape.width());
        (*field.unwrap_or_else(|| panic!("no instruction field is like `{name}`")), offset)
    };
    T::shape().parts().into_iter().map(place).collect()
}
