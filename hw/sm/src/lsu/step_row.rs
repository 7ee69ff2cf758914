//! What the stepper makes of a pass for one row of lanes.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Space;

use super::records::{BankAddress, Destination, Pass, Route, ShortAddress, StepRow, WarpAccess};
use crate::types::{BEATS, Beat, LANES, LaneMask, Row, lanes_of};

/// What one row of lanes works on in a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Share {
    /// Its beat of the subwarp.
    pub beat: Beat,
    /// Its register within an operand,
    pub register: Bits<2>,
    /// and its word within what a thread addresses.
    pub word: Bits<2>,
    /// It has any part in the step.
    pub works: bool,
}

/// One row of a step, without its data.
#[hdl_fn]
pub fn row_of(pass: Pass, share: Share, lanes: LaneMask, row: usize) -> StepRow {
    let access = pass.access;
    let addresses = addresses_in(pass, share.beat, share.word);
    let (mut word, mut beat, mut written) = (share.word, pass.beat | share.beat, lanes);
    if access.tiles {
        // A tile fills a register of the whole warp, once all its rows have been read.
        word = pass.word;
        beat = row.to_bits();
        written = if pass.ends_phase { lanes_of(access.members, beat) } else { 0.into() };
    }
    // The result of a `match` or an `ldmatrix` is whole words, whatever the lane's own address.
    let is_whole = access.compares || access.tiles;
    let offsets: Array<Bits<2>, LANES> =
        addresses.map(|address| if is_whole { 0.into() } else { address.resize() });
    let destination = Destination {
        tag: access.tag,
        route: route_of(access),
        register: access.d.data + word.resize(),
        beat,
        lanes: if access.d.valid && share.register == share.word { written } else { 0.into() },
        width: access.width,
        signed: access.signed,
        offsets,
        ..Destination::default()
    };
    StepRow { destination, lanes, addresses, ..StepRow::default() }
}

#[hdl_fn]
fn route_of(access: WarpAccess) -> Route {
    if access.space == Space::Shared && !access.store { Route::Shared } else { Route::Plain }
}

/// The distance to a word of a wide access. A local word is a whole warp's width from the next.
#[hdl_fn]
pub fn word_offset(access: WarpAccess, word: Bits<2>) -> BankAddress {
    let words: BankAddress = word.resize();
    if access.space == Space::Local { words << 7 } else { words << 2 }
}

/// The addresses of this word, for a beat of the subwarp.
#[hdl_fn]
pub fn addresses_in(pass: Pass, beat: Beat, word: Bits<2>) -> Array<BankAddress, LANES> {
    let beats: Array<Array<ShortAddress, LANES>, BEATS> = pass.addresses.cast();
    let (own, offset) = (beats[beat.index()], word_offset(pass.access, word));
    Array::from_fn(|lane| {
        if pass.access.by_rows() {
            concat(word, (4 * lane).to_bits::<5>())
        } else {
            own[lane].resize::<17>() | offset
        }
    })
}

/// A row with its data operand. A byte or a half is repeated to fill its word.
#[hdl_fn]
pub fn with_data(row: StepRow, operand: Row) -> StepRow {
    let width = row.destination.width;
    let data = operand.map(|word| {
        let half = if width == 0 { word & 0xff | word << 8 } else { word };
        if width < 2 { half & 0xffff | half << 16 } else { half }
    });
    let bytes = row.destination.offsets.map(|offset| match width.index() {
        0 => bits::<4>(1) << offset,
        1 => bits::<4>(3) << offset,
        _ => bits::<4>(15),
    });
    StepRow { data, bytes, ..row }
}
