//! The last stage of `ldmatrix`.

use tesla_hdl::prelude::*;

use super::records::Rows;
use crate::types::{LANES, LaneMask, Row};

/// A pass that reads some of a tile's eight rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TileRead {
    /// Those rows.
    pub lanes: LaneMask,
    /// It is the tile's first pass.
    pub first: bool,
    /// The tile is transposed.
    pub transposed: bool,
}

/// Gathers a tile of 8 by 8 halves over as many passes as its rows need, and deals it out to the
/// warp. A row that no pass reads is zeros.
///
/// Thread `4g + t` gets the halves `2t` and `2t + 1` of row `g`, or if it is transposed of column `g`.
#[derive(LogicBlock, Part)]
pub struct TileBuffer {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A pass goes to the banks.
    pub read: Signal<In, Maybe<TileRead>>,
    /// Its words, a clock later: word `w` of the tile's row `j` is in lane `j` of row `w`.
    pub words: Signal<In, Rows>,
    /// In the same clock, each thread's word of the tile so far.
    pub fragments: Signal<Out, Maybe<Rows>>,

    reading: Delay<Shader, TileRead>,
    gathered: Reg<Shader, Rows>,
}

impl Logic for TileBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: TileRead { lanes, first, transposed } } =
            self.reading.delay(self.read.val());
        let earlier = if first { Rows::default() } else { self.gathered.q() };
        let words = self.words.val();
        let tile = Rows::from_fn(|w| {
            Row::from_fn(|j| if lanes.get_bit(j) { words[w][j] } else { earlier[w][j] })
        });
        if valid {
            self.gathered.set(tile);
        }
        let fragments = Rows::from_fn(|beat| {
            Row::from_fn(|lane| fragment(tile, LANES * beat + lane, transposed))
        });
        self.fragments.next = Maybe::new(valid, fragments);
    }
}

/// One thread's two halves of a tile.
#[hdl_fn]
fn fragment(tile: Rows, thread: usize, transposed: bool) -> Word {
    let (g, t) = (thread / 4, thread % 4);
    let (low, high) = (tile[g / 2][2 * t], tile[g / 2][2 * t + 1]);
    let of_column: Word = concat(high.get_bits::<16>(g % 2 * 16), low.get_bits::<16>(g % 2 * 16));
    if transposed { of_column } else { tile[t][g] }
}
