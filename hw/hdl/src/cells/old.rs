//! TRANSITIONAL: the old spellings, until every block is ported. Use none of these.
#![allow(missing_docs)]
use crate::prelude::*;

#[hdl_fn]
pub fn bit_cast<const M: usize, const N: usize>(x: Bits<N>) -> Bits<M> {
    x.resize()
}
macro_rules! old {
    ($name:ident [$($g:tt)*] [$($a:tt)*] { $($f:tt)* } $($u:tt)*) => {
        #[derive(LogicBlock, Part)]
        #[part(role = Role::Inline)]
        pub struct $name<$($g)*> { $($f)* }
        impl<$($g)*> Logic for $name<$($a)*> { $($u)* }
    };
}
old! { Mux [T: Wire, const S: usize] [T, S] { pub inputs: Vec<Signal<In, T>>, pub select: Signal<In, Bits<S>>, pub chosen: Signal<Out, T> }
    #[hdl_gen]
    fn update(&mut self) {
        self.chosen.next = self.inputs[0].val();
        for i in 1..self.inputs.len() {
            if self.select.val() == i.to_bits::<S>() {
                self.chosen.next = self.inputs[i].val();
            }
        }
    }
}
impl<T: Wire, const S: usize> Mux<T, S> {
    pub fn new(inputs: usize) -> Self {
        Self { inputs: repeat(inputs, Signal::default), ..Self::default() }
    }
}
old! { Lowest [const N: usize, const S: usize] [N, S] { pub mask: Signal<In, Bits<N>>, pub one_hot: Signal<Out, Bits<N>>, pub index: Signal<Out, Bits<S>>, pub above: Signal<Out, Bits<N>> }
    #[hdl_gen]
    fn update(&mut self) {
        self.above.next = above_lowest(self.mask.val());
        self.one_hot.next = lowest_one(self.mask.val());
        self.index.next = lowest_index(self.mask.val());
    }
}
impl<const N: usize, const S: usize> Lowest<N, S> {
    pub fn new() -> Self {
        Self::default()
    }
}
old! { Cast [A: Wire, B: Wire] [A, B] { pub from: Signal<In, A>, pub to: Signal<Out, B> }
    #[hdl_gen]
    fn update(&mut self) {
        self.to.next = self.from.val().cast();
    }
}
old! { Multiplier [const A: usize, const B: usize, const P: usize] [A, B, P] { pub a: Signal<In, Bits<A>>, pub b: Signal<In, Bits<B>>, pub product: Signal<Out, Bits<P>> }
    #[hdl_gen]
    fn update(&mut self) {
        self.product.next = self.a.val().times(self.b.val());
    }
}
old! { Ones [] [] { pub mask: Signal<In, Word>, pub count: Signal<Out, Bits<6>> }
    #[hdl_gen]
    fn update(&mut self) {
        self.count.next = count_ones(self.mask.val());
    }
}
old! { Divider [] [] { pub dividend: Signal<In, Bits<24>>, pub quotient: Signal<Out, Bits<24>>, pub remainder: Signal<Out, Bits<4>>, divisor: usize }
    #[hdl_gen]
    fn update(&mut self) {
        let (q, r) = divide(self.dividend.val(), self.divisor);
        self.quotient.next = q;
        self.remainder.next = r;
    }
}
impl Divider {
    pub fn new(divisor: usize) -> Self {
        Self { divisor, ..Self::default() }
    }
}
/// A number as a `Constant`.
pub fn constant<const N: usize>(value: usize) -> Constant<Bits<N>> {
    Constant::new(value.to_bits())
}
