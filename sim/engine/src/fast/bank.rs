//! RAMs and ROMs. They are served after the tape has left their enables, addresses and data in slots:
//! by generated code if the back end has any for that, and else lane by lane.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::circuit::{Memory, Port};
use super::codegen::generate_ports;
use super::draft::Draft;
use super::graph::Id;
use super::program::Function;
use super::vector::{LIMB_BITS, LaneSet, Vectors, each_lane};
use crate::BackEnd;

/// The columns that generated code serves together, and the least that it does.
pub const ROW: usize = 8;
pub const SHORT_ROW: usize = ROW / 2;

/// Where a memory is among some cells. It is ordered by address, lane and column. An entry is of whole
/// short rows, and there is a spare one before the first.
#[derive(Clone, Copy)]
pub struct Layout {
    pub base: usize,
    length: usize,
    pub address_stride: usize,
    /// Zero for a ROM, which all lanes share.
    lane_stride: usize,
    /// It has all the bits of an address set.
    pub last_address: usize,
}

impl Layout {
    /// Appends a memory to `cells`.
    pub fn new(Memory { access, columns, .. }: &Memory, cells: &mut Vec<u16>) -> Self {
        let length = columns.len().next_multiple_of(SHORT_ROW);
        let lane_stride = if access.write.is_some() { length } else { 0 };
        let address_stride = length + lane_stride * access.lanes.ilog2() as usize;
        let base = cells.len().next_multiple_of(ROW);
        let layout =
            Self { base, length, address_stride, lane_stride, last_address: access.depth - 1 };
        cells.resize(layout.end(), 0);
        for (index, column) in columns.iter().enumerate() {
            for (address, &value) in column.contents.iter().enumerate() {
                cells[layout.entry(address, 0) + index] = value;
            }
        }
        layout
    }

    /// The first cell of an entry.
    #[inline(always)]
    pub fn entry(self, address: usize, lane: usize) -> usize {
        self.base + self.length + address * self.address_stride + lane * self.lane_stride
    }

    /// No port reads this cell, or any after it.
    fn end(self) -> usize {
        self.entry(self.last_address + 1, 0) + SHORT_ROW
    }
}

/// One port of a memory, in all lanes.
#[derive(Clone)]
pub struct BankPort {
    pub writes: bool,
    pub lanes: LaneSet,
    /// The slots of its enable, of the limbs of its address, and of each column's data.
    pub enable: u32,
    pub address: (u32, Option<u32>),
    pub data: Vec<u32>,
    /// The slot of each column's own write enable. Empty if all have the port's.
    pub column_enables: Vec<u32>,
    pub layout: Layout,
}

/// Ports that have their memories among the same cells. All reads come before the writes.
#[derive(Clone, Default)]
pub struct Ports {
    all: Vec<BankPort>,
    code: Option<Arc<Function>>,
}

impl Ports {
    pub fn add_reader(&mut self, draft: &mut Draft, memory: &Memory, layout: Layout) {
        let data = memory.columns.iter().map(|it| draft.slot(it.read_data)).collect();
        self.all
            .push(BankPort { data, ..BankPort::new(draft, memory, layout, &memory.access.read) });
    }

    /// A ROM has none.
    pub fn add_writer(&mut self, draft: &mut Draft, memory: &Memory, layout: Layout) {
        let (Some(port), columns) = (&memory.access.write, &memory.columns) else { return };
        let new = BankPort::new(draft, memory, layout, port);
        let mut known = FxHashMap::default();
        let mut slot =
            |id: Id| *known.entry(id).or_insert_with(|| draft.compute(id, port.enable, new.lanes));
        let data = columns.iter().map(|column| slot(column.write_data)).collect();
        let has_enables = columns.iter().any(|column| column.write_enable != port.enable);
        let enables = columns.iter().filter(|_| has_enables).map(|it| slot(it.write_enable));
        self.all.push(BankPort { writes: true, data, column_enables: enables.collect(), ..new });
    }

    /// Gives each slot its new number, and makes the ports ready to serve.
    pub fn finish(&mut self, moved: &[u32], back_end: BackEnd) {
        self.all.sort_by_key(|port| port.writes);
        let mut slots = 0;
        for BankPort { enable, address: (low, high), data, column_enables, .. } in &mut self.all {
            for slot in data.iter_mut().chain(column_enables).chain(high).chain([low, enable]) {
                *slot = moved[*slot as usize];
                slots = slots.max(*slot as usize + 1);
            }
        }
        let Some(cells) = self.all.iter().map(|port| port.layout.end()).max() else { return };
        if let Some(code) = generate_ports(back_end, &self.all) {
            (self.all, self.code) = (vec![], Some(Arc::new(Function::new(&code, slots, cells))));
        }
    }

    #[inline(always)]
    pub fn serve(&self, vectors: &mut Vectors, cells: &mut [u16]) {
        if let Some(code) = &self.code {
            code.call(vectors, cells);
        }
        for port in &self.all {
            for lane in each_lane(vectors[port.enable as usize].lanes() & port.lanes) {
                port.serve(lane, vectors, cells);
            }
        }
    }
}

impl BankPort {
    fn new(draft: &mut Draft, memory: &Memory, layout: Layout, port: &Port) -> Self {
        let lanes = memory.access.lanes;
        let enable = draft.compute_for_scan(port.enable, lanes);
        let mut limbs = port.address.iter().map(|&id| draft.compute(id, port.enable, lanes));
        let address = (limbs.next().expect("an address has bits"), limbs.next());
        Self { writes: false, lanes, enable, address, data: vec![], column_enables: vec![], layout }
    }

    fn serve(&self, lane: usize, vectors: &mut Vectors, cells: &mut [u16]) {
        let limb = |slot: &u32| vectors[*slot as usize].0[lane];
        let (low, high) = (limb(&self.address.0), self.address.1.as_ref().map_or(0, limb));
        let address = usize::from(high) << LIMB_BITS | usize::from(low);
        let columns = cells[self.layout.entry(address, lane)..].iter_mut().zip(&self.data);
        if !self.writes {
            columns.for_each(|(cell, &slot)| vectors[slot as usize].0[lane] = *cell);
        } else if self.column_enables.is_empty() {
            columns.for_each(|(cell, slot)| *cell = limb(slot));
        } else {
            for ((cell, slot), enable) in columns.zip(self.column_enables.iter().map(limb)) {
                *cell = limb(slot) & enable | *cell & !enable;
            }
        }
    }
}
