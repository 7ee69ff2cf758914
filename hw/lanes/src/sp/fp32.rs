//! The SP's floats, as a lane of their own.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use super::decoder::Duties;
use super::float_unit::{FloatUnit, significands};
use super::multiplier::multiply;
use super::{SpOperation, SpResult, decode_for};
use crate::fma::single::Product;
use crate::fma::{self, multiplier_latency};

/// An FP32 lane: the operations of [`tesla_isa::Op::is_fp32`], on a fused multiply-add.
///
/// Shader domain. It takes one operation a clock and never stalls. Every result follows its
/// operation by the same latency, and unless that is 0 comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct Fp32Lane {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<SpOperation>>,
    /// Their results, in order. None has a predicate.
    pub result: Signal<Out, Maybe<SpResult>>,

    _duties: Duties,
    product: Delay<Shader, Product>,
    float_unit: Box<FloatUnit>,
    /// The last register, and those that pad the latency.
    results: Delay<Shader, Word>,
}

impl Fp32Lane {
    /// A lane of the chip whose results take `latency` clocks.
    pub fn new(config: &Config, latency: usize) -> Self {
        let cuts = latency.saturating_sub(1).min(fma::LATENCY);
        Self {
            _duties: Duties::of_fp32_lane(config),
            product: Delay::new(multiplier_latency(cuts)),
            float_unit: Box::new(FloatUnit::new(config, cuts)),
            results: Delay::new(latency - cuts),
            ..Self::default()
        }
    }
}

impl Logic for Fp32Lane {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operation.val().map(|it| decode_for(it, &self._duties));
        let product = self.product.delay(operands.map(|it| significands(multiply(it, true))));
        self.float_unit.operands.next = operands;
        self.float_unit.product.next = product.data;
        let result = self.results.delay(self.float_unit.result.val());
        self.result.next = result.map(|value| SpResult { value, pd: false });
    }
}
