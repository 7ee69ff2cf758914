//! Lays the fields of a memory's entries out in columns of one limb each.

use std::collections::BTreeMap;

use tesla_export::netlist;
use tesla_hdl::reflect::load_bits;

use super::graph::{Facts, Graph, Id, ZERO};
use super::vector::LIMB_BITS;
use super::word::{Segment, Word, limb_spans, low_bits};

/// One limb of every entry of a memory. Narrow fields share one.
pub struct Column {
    pub read_data: Id,
    /// Implies the write port's enable. `ZERO` for a ROM, as is the data.
    pub write_enable: Id,
    pub write_data: Id,
    /// Empty for a RAM.
    pub contents: Vec<u16>,
}

/// Makes the state that a memory reads into. Each limb of each field goes into the first column that
/// has room for it, since a port's time goes by its columns.
pub fn add_read_data(
    graph: &mut Graph,
    module: &netlist::Module,
    memory: &netlist::Memory,
    words: &mut [Word],
) {
    let (mut filled, mut places) = (vec![], vec![]);
    for &node in &memory.read_data {
        for (_, width) in limb_spans(module[node].width) {
            let column =
                filled.iter().position(|bits| bits + width <= LIMB_BITS).unwrap_or(filled.len());
            filled.resize(filled.len().max(column + 1), 0);
            places.push((node, column, filled[column] as u8, width as u8));
            filled[column] += width;
        }
    }
    let facts = |bits| if bits == 1 { Facts::MASK } else { Facts::number(low_bits(bits)) };
    let columns: Vec<Id> = filled.into_iter().map(|bits| graph.state(facts(bits))).collect();
    for (node, column, low, width) in places {
        words[node.index()].0.push(Segment { limb: columns[column], low, width });
    }
}

/// Some bits of a field that lie in one column.
struct Piece {
    field: usize,
    /// Its lowest bit in the field, and in the entry.
    low: usize,
    offset: usize,
    width: usize,
}

/// The columns of a memory, once all the module's nodes have their words.
pub fn connect(
    graph: &mut Graph,
    memory: &netlist::Memory,
    words: &[Word],
    write_enable: Id,
) -> Vec<Column> {
    let (mut pieces, mut start) = (BTreeMap::<Id, Vec<Piece>>::new(), 0);
    for (field, node) in memory.read_data.iter().enumerate() {
        let word = &words[node.index()];
        for (segment, (low, width)) in word.0.iter().zip(limb_spans(word.width())) {
            pieces.entry(segment.limb).or_default().push(Piece {
                field,
                low,
                offset: start + low,
                width,
            });
        }
        start += word.width();
    }
    let column = |(read_data, pieces): (Id, Vec<Piece>)| {
        let write_data = memory.write.as_ref().map_or(ZERO, |port| {
            let bits = |it: &Piece| words[port.data[it.field].index()].slice(it.low, it.width).0;
            Word(pieces.iter().flat_map(bits).collect()).limbs(graph)[0]
        });
        let limb = |entry: &Vec<u64>| {
            let add =
                |all: u64, it: &Piece| all << it.width | load_bits(entry, it.offset, it.width);
            graph.facts(read_data).fit(pieces.iter().rev().fold(0, add) as u16)
        };
        Column {
            read_data,
            write_enable,
            write_data,
            contents: memory.contents.iter().map(limb).collect(),
        }
    };
    pieces.into_iter().map(column).collect()
}
