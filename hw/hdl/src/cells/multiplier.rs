//! The multiplier: `#[hdl_gen]` itself multiplies only 16 by 16 bits.

use ast::{VerilogExpression, VerilogOp};

use super::{assignment, signal};
use crate::prelude::*;

/// The low `P` bits, at most 128, of an unsigned product. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Multiplier<const A: usize, const B: usize, const P: usize> {
    /// One factor.
    pub a: Signal<In, Bits<A>>,
    /// The other.
    pub b: Signal<In, Bits<B>>,
    /// Their product.
    pub product: Signal<Out, Bits<P>>,
}

impl<const A: usize, const B: usize, const P: usize> Logic for Multiplier<A, B, P> {
    fn update(&mut self) {
        let product = self.a.val().to_u128().wrapping_mul(self.b.val().to_u128());
        self.product.next = Wire::load(&[product as u64, (product >> 64) as u64], 0);
    }

    fn hdl(&self) -> ast::Verilog {
        let full =
            VerilogExpression::Binary(signal("a").into(), VerilogOp::Mul, signal("b").into());
        let product = VerilogExpression::Cast(full.into(), P);
        ast::Verilog::Combinatorial(vec![assignment("product", product)])
    }
}
