//! Draws a block's diagram from its netlist.
//!
//! `parts` finds the boxes and `links` the arrows between them; `layers` orders those from top to
//! bottom, `layout` places them, and `picture` writes the SVG.

mod layers;
mod layout;
mod links;
mod parts;
mod picture;

use crate::netlist::Netlist;

/// The top's sub-blocks, coloured by clock domain, and what flows between them, as SVG.
///
/// A list of sub-blocks is one stack of boxes. An arrow stands for all the ports through which data
/// flows from one box to another, whatever logic and small registers lie between. Clocks, resets and
/// the `ready` of a stream are left out. The same netlist always gives the same bytes.
pub fn draw(netlist: &Netlist) -> String {
    let mut parts = parts::find(netlist);
    let links = links::find(netlist.top(), &mut parts);
    let layout = layout::place(&parts, &links);
    picture::write(netlist.top().name, &parts, &links, &layout)
}
