//! The datapath that makes a plane.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{ONE, Raw};
use tesla_vocabulary::graphics::{PlaneKind, Sprite};

use super::coefficient::{self, Coefficient, CoefficientUnit, Weighing};
use super::edges::Edge;
use super::interpolant::{self, Interpolant, Mixture, Value};
use crate::geometry::float::{Aligned, align};
use crate::geometry::records::{Corner, WEIGHT_POINT, pick};

/// The clocks that a plane takes.
pub const LATENCY: usize = 1 + interpolant::LATENCY + coefficient::LATENCY;
const FIXED_ONE: u64 = 1 << WEIGHT_POINT;

/// What a plane is made of, beside the outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Recipe {
    /// It is the depth plane, less the first corner's depth. Then the rest is not used.
    pub is_depth: bool,
    pub kind: PlaneKind,
    pub sprite: Sprite,
    pub provoking: Bits<2>,
    pub back: bool,
    /// The polygon offset, in 256ths of a step.
    pub offset: Value,
}

/// The figure over which a plane lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Basis {
    pub edges: Array<Edge, 3>,
    pub inverse_area: Raw,
}

/// One plane to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PlaneOrder {
    pub recipe: Recipe,
    pub corners: Array<Corner, 3>,
    pub basis: Basis,
}

/// Makes one plane a clock: three [`Interpolant`]s find its values at the corners, and three
/// [`CoefficientUnit`]s weigh those by the edge functions. Latency 9; it never stalls.
#[derive(LogicBlock, Part)]
pub struct PlaneUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What to make.
    pub order: Signal<In, Maybe<PlaneOrder>>,
    /// The output that it takes, of the primitive's three vertices.
    pub outputs: Signal<In, Array<Word, 3>>,
    /// The plane's `c`, `a` and `b`.
    pub plane: Signal<Out, Array<Coefficient, 3>>,

    ordered: Delay<Core, PlaneOrder>,
    aligned: Delay<Core, Aligned>,
    interpolants: [Interpolant; 3],
    #[part(default = Delay::new(interpolant::LATENCY))]
    basis: Delay<Core, Basis>,
    units: [CoefficientUnit; 3],
    /// A plane with no slope keeps its bits, and goes round the arithmetic.
    #[part(default = Delay::new(LATENCY))]
    constant: Delay<Core, Word>,
}

impl Logic for PlaneUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let (order, outputs) = (self.order.val(), self.outputs.val());
        let Recipe { is_depth, kind, provoking, back, .. } = order.data.recipe;
        let is_constant = !is_depth && matches!(kind, PlaneKind::Flat | PlaneKind::Facing);
        let facing = bits::<32>(ONE).replace_bit(31, back);
        let word = if kind == PlaneKind::Flat { pick(outputs, provoking) } else { facing };
        let constant = self.constant.delay(Maybe::new(order.valid && is_constant, word));
        let ordered = self.ordered.delay(order.when(!is_constant));
        let aligned = self.aligned.delay(Maybe::new(order.valid, align(outputs))).data;

        let PlaneOrder { recipe, corners, basis } = ordered.data;
        let inverse_ws = align(corners.map(|it| it.place.inverse_w));
        let is_over_w =
            !recipe.is_depth && matches!(recipe.kind, PlaneKind::Perspective | PlaneKind::InverseW);
        let (given, given_unit) = given_values(recipe, corners);
        let values: Array<Bits<33>, 3> = aligned.values.map(|it| sign_extend(it));
        let rises = Array([values[1] - values[0], values[2] - values[0]]);
        for (i, interpolant) in self.interpolants.iter_mut().enumerate() {
            let mixture = Mixture {
                first: if given.valid { given.data[i] } else { sign_extend(values[0]) },
                rises: if given.valid { Array::default() } else { rises },
                weights: corners[i].weights,
                factor: if is_over_w { inverse_ws.values[i].resize() } else { FIXED_ONE.into() },
            };
            interpolant.mixture.next = Maybe::new(ordered.valid, mixture);
        }

        /// The exponent of the values' unit.
        let mut unit = if given.valid { given_unit } else { aligned.exponent.resize::<10>() - 157 };
        if is_over_w {
            unit = unit + inverse_ws.exponent.resize::<10>() - 127;
        }
        let scale = Raw { exponent: basis.inverse_area.exponent + unit, ..basis.inverse_area };
        let weighed =
            self.basis.delay(Maybe::new(ordered.valid, Basis { inverse_area: scale, ..basis }));
        let at_corners: Array<Value, 3> = Array::from_fn(|i| self.interpolants[i].value.val());
        for (term, unit) in self.units.iter_mut().enumerate() {
            let edges = weighed.data.edges.map(|it| coefficient_of(it, term));
            let weighing = Weighing { values: at_corners, edges, scale: weighed.data.inverse_area };
            unit.weighing.next = Maybe::new(weighed.valid, weighing);
        }

        self.plane.next = Array::from_fn(|term| {
            let made = self.units[term].coefficient.val();
            let kept = if term == 0 { constant.data } else { bits::<32>(0) };
            Coefficient { float: if constant.valid { kept } else { made.float }, ..made }
        });
    }
}

/// An edge's `c`, `a` or `b`, with the slopes for a whole pixel.
#[hdl_fn]
fn coefficient_of(edge: Edge, term: usize) -> Bits<52> {
    let slope: Bits<52> = sign_extend(if term == 1 { edge.a } else { edge.b });
    if term == 0 { edge.c } else { slope << 8 }
}

/// A corner's depth, in 256ths of a step.
#[hdl_fn]
pub fn depth_of(corner: Corner) -> Value {
    (corner.place.z - (corner.place.z >> 24)).resize()
}

/// The values at the corners of a plane that takes no output, and the exponent of their unit.
#[hdl_fn]
fn given_values(recipe: Recipe, corners: Array<Corner, 3>) -> (Maybe<Array<Value, 3>>, Bits<10>) {
    /// The corners at which a sprite's coordinate is 1.
    let ones: Bits<3> = match recipe.sprite {
        _ if recipe.kind == PlaneKind::InverseW => 0b111.into(),
        Sprite::S => 0b010.into(),
        Sprite::T => 0b100.into(),
        Sprite::InvertedT => 0b011.into(),
        Sprite::One => 0b111.into(),
        _ => 0.into(),
    };
    let (values, point): (Array<Value, 3>, Bits<10>) = match recipe.kind {
        _ if recipe.is_depth => (corners.map(|it| depth_of(it) - depth_of(corners[0])), 8.into()),
        PlaneKind::X => (corners.map(|it| sign_extend(it.place.at[0])), 8.into()),
        PlaneKind::Y => (corners.map(|it| sign_extend(it.place.at[1])), 8.into()),
        PlaneKind::Z => (corners.map(|it| it.place.z.resize::<36>() + recipe.offset), 32.into()),
        _ => (
            Array::from_fn(|i| bits::<36>(0).replace_bit(WEIGHT_POINT as usize, ones.get_bit(i))),
            WEIGHT_POINT.into(),
        ),
    };
    let is_output = matches!(recipe.kind, PlaneKind::Linear | PlaneKind::Perspective);
    let is_given = recipe.is_depth || !is_output || recipe.sprite != Sprite::None;
    (Maybe::new(is_given, values), !point + 1)
}
