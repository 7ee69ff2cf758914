//! Cuts an instruction word into its fields.

use tesla_hdl::prelude::*;
use tesla_hdl::reflect::store_bits;
use tesla_isa::field::{self, Field};

use ast::{VerilogExpression, VerilogStatement};

/// Fills each field of the struct `T` from the instruction field of the same name. Only wires.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Fields<T: Wire> {
    /// The instruction.
    pub word: Signal<In, Bits<64>>,
    /// Its fields.
    pub fields: Signal<Out, T>,
    _layout: Layout<T>,
}

impl<T: Wire> Fields<T> {
    /// What the cell makes of `word`.
    pub fn of(word: u64) -> T {
        Layout::default().cut(word)
    }
}

impl<T: Wire> Logic for Fields<T> {
    fn update(&mut self) {
        self.fields.next = self._layout.cut(self.word.val().to_u64());
    }

    fn hdl(&self) -> ast::Verilog {
        let signal = |name: &str| VerilogExpression::Signal(name.into());
        let at = |offset: usize| VerilogExpression::Literal(offset.into());
        let wire = |&(field, offset): &(Field, usize)| VerilogStatement::SliceAssignment {
            base: signal("fields"),
            width: field.width,
            offset: at(offset),
            replacement: VerilogExpression::Slice(
                signal("word").into(),
                field.width,
                at(field.offset).into(),
            ),
        };
        ast::Verilog::Combinatorial(self._layout.0.iter().map(wire).collect())
    }
}

/// Each field of the word, with its offset in `T`.
struct Layout<T>(Vec<(Field, usize)>, std::marker::PhantomData<T>);

impl<T: Wire> Default for Layout<T> {
    fn default() -> Self {
        let place = |(name, offset, shape): (String, usize, tesla_hdl::reflect::Shape)| {
            let field = field::ALL.iter().find(|f| f.name == name && f.width == shape.width());
            (*field.unwrap_or_else(|| panic!("no instruction field is like `{name}`")), offset)
        };
        Self(T::shape().parts().into_iter().map(place).collect(), std::marker::PhantomData)
    }
}

impl<T: Wire> Layout<T> {
    fn cut(&self, word: u64) -> T {
        let mut words = T::default().to_words();
        for &(field, offset) in &self.0 {
            store_bits(&mut words, offset, field.width, field.get(word));
        }
        T::load(&words, 0)
    }
}
