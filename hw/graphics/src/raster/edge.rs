//! The rasteriser's arithmetic for one edge, at the sizes of a tile, a stamp and a pixel.

use tesla_hdl::prelude::*;

use super::EdgeFunction;
use crate::geometry::integer::{at_least_zero, is_negative, product};

/// A stamp's width, in pixels.
pub const STAMP_WIDTH: usize = 8;
/// Its height.
pub const STAMP_HEIGHT: usize = 4;
/// The stamps of a tile: two across, and four down.
pub const STAMPS: usize = 8;

/// An edge function that counts from the first pixel of a tile or of a stamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct LocalEdge {
    c: Word,
    a: Bits<26>,
    b: Bits<26>,
}

/// One edge's share of every stage of the rasteriser. It has no registers.
#[derive(LogicBlock, Part)]
pub struct EdgeEvaluator {
    /// An edge.
    pub edge: Signal<In, EdgeFunction>,
    /// The way from its origin to a tile, in x and y, with signs.
    pub to_tile: Signal<In, Array<Bits<14>, 2>>,
    /// The edge from there.
    pub in_tile: Signal<Out, LocalEdge>,
    /// An edge from a tile.
    pub tile: Signal<In, LocalEdge>,
    /// The tile's stamps that have a pixel inside it, x first.
    pub stamps: Signal<Out, Bits<STAMPS>>,
    /// An edge from a stamp.
    pub stamp: Signal<In, LocalEdge>,
    /// The stamp's pixels that are inside it, x first.
    pub pixels: Signal<Out, Word>,
}

impl Logic for EdgeEvaluator {
    #[hdl_gen]
    fn update(&mut self) {
        let (EdgeFunction { c, a, b }, way) = (self.edge.val(), self.to_tile.val());
        let (along_x, along_y): (Bits<40>, Bits<40>) = (product(a, way[0]), product(b, way[1]));
        let value = sign_extend::<45, 44>(c)
            + sign_extend::<45, 40>(along_x)
            + sign_extend::<45, 40>(along_y);
        self.in_tile.next = LocalEdge { c: limited(value), a, b };

        // A stamp's pixel that is furthest inside is one of its corners.
        let tile = self.tile.val();
        let rise_x = multiple(at_least_zero(tile.a), STAMP_WIDTH - 1);
        let best = LocalEdge {
            c: tile.c + rise_x + multiple(at_least_zero(tile.b), STAMP_HEIGHT - 1),
            ..tile
        };
        self.stamps.next =
            (0..STAMPS).mask(|i| is_inside(best, i % 2 * STAMP_WIDTH, i / 2 * STAMP_HEIGHT));

        let stamp = self.stamp.val();
        self.pixels.next = (0..32).mask(|i| is_inside(stamp, i % STAMP_WIDTH, i / STAMP_WIDTH));
    }
}

/// No function changes by 2^30 across a tile, so of a value beyond that only the sign counts.
#[hdl_fn]
fn limited(value: Bits<45>) -> Word {
    let top = value.get_bits::<15>(30);
    let limit: Word = if is_negative(value) { 0xc000_0000_u64.into() } else { 0x4000_0000.into() };
    if top.any() && !top.all() { limit } else { value.resize() }
}

/// A slope times a number below 16, by shifts and adds.
#[hdl_fn]
fn multiple(slope: Bits<26>, times: usize) -> Word {
    let wide: Word = sign_extend(slope);
    (0..4u64).fold(
        bits::<32>(0),
        |sum, digit| if times >> digit & 1 == 1 { sum + (wide << digit) } else { sum },
    )
}

#[hdl_fn]
fn is_inside(edge: LocalEdge, x: usize, y: usize) -> bool {
    !is_negative(edge.c + multiple(edge.b, y) + multiple(edge.a, x))
}

/// A tile's edge, from one of its stamps.
#[hdl_fn]
pub fn in_stamp(edge: LocalEdge, stamp: Bits<3>) -> LocalEdge {
    let steps = Array([
        multiple(edge.a, STAMP_WIDTH),
        multiple(edge.b, STAMP_HEIGHT),
        multiple(edge.b, 2 * STAMP_HEIGHT),
    ]);
    let c =
        (0..3).fold(edge.c, |sum, i| sum + if stamp.get_bit(i) { steps[i] } else { bits::<32>(0) });
    LocalEdge { c, ..edge }
}
