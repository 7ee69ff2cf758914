//! RAMs and ROMs. They are served after the tape has left their enables, addresses and data in slots.
//! Each lane has an address of its own, so that is done lane by lane, or else by [`rows`](super::rows).

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::circuit::{Memory, Port};
use super::draft::Draft;
use super::graph::Id;
use super::vector::{LIMB_BITS, LaneSet, Vector, each_lane};

/// The columns that are served together, and the least that are. An entry is of whole short rows.
pub const ROW: usize = 8;
pub const SHORT_ROW: usize = ROW / 2;

/// Where a memory is among some cells. It is ordered by address, lane and column.
#[derive(Clone, Copy)]
pub struct Layout {
    pub base: u32,
    pub address_stride: u32,
    /// Zero for a ROM, which all lanes share.
    pub lane_stride: u32,
    /// It has all the bits of an address set.
    pub last_address: u32,
}

impl Layout {
    /// Appends a memory to `cells`.
    pub fn new(Memory { access, columns, .. }: &Memory, cells: &mut Vec<u16>) -> Self {
        let entry = columns.len().next_multiple_of(SHORT_ROW);
        let lane_stride = if access.write.is_some() { entry } else { 0 };
        let address_stride = entry + lane_stride * access.lanes.ilog2() as usize;
        let (base, end) = (cells.len(), cells.len() + access.depth * address_stride);
        assert!(u32::try_from(end).is_ok(), "the memories of a partition are below 8 GB");
        cells.resize(end, 0);
        let [base, address_stride, lane_stride] = [base, address_stride, lane_stride].map(|it| it as u32);
        let layout = Self { base, address_stride, lane_stride, last_address: access.depth as u32 - 1 };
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
        (self.base + address as u32 * self.address_stride + lane as u32 * self.lane_stride) as usize
    }
}

/// The ports of some memories, which are served together.
#[derive(Clone, Default)]
pub struct Ports {
    all: Vec<BankPort>,
    /// The slot of each one's enable. Most are idle, and then nothing else is looked at.
    enables: Vec<(u32, LaneSet)>,
}

/// One port of a memory, in all lanes.
#[derive(Clone)]
pub struct BankPort {
    /// The slots of the limbs of its address, and of each column's data. Spare ones fill the last row.
    pub address: (u32, Option<u32>),
    pub data: Vec<u32>,
    columns: usize,
    /// The slot of each column's own write enable. Empty if all have the port's.
    pub column_enables: Vec<u32>,
    pub distinct_enables: Vec<u32>,
    last_slot: u32,
    pub layout: Layout,
}

impl Ports {
    pub fn add_reader(&mut self, draft: &mut Draft, memory: &Memory, layout: Layout) {
        let data = memory.columns.iter().map(|it| draft.slot(it.read_data)).collect();
        let port = self.start(draft, memory, layout, &memory.access.read);
        self.all.push(BankPort { data: padded(data, draft.spare()), ..port });
    }

    /// A ROM has none.
    pub fn add_writer(&mut self, draft: &mut Draft, memory: &Memory, layout: Layout) {
        let (Some(port), columns) = (&memory.access.write, &memory.columns) else { return };
        let new = self.start(draft, memory, layout, port);
        let mut known = FxHashMap::default();
        let mut slot = |id: Id| {
            *known.entry(id).or_insert_with(|| draft.compute(id, port.enable, memory.access.lanes))
        };
        let data = columns.iter().map(|column| slot(column.write_data)).collect();
        let has_enables = columns.iter().any(|column| column.write_enable != port.enable);
        let enables = columns.iter().filter(|_| has_enables).map(|it| slot(it.write_enable));
        let column_enables = padded(enables.collect(), self.enables[self.all.len()].0);
        self.all.push(BankPort { data: padded(data, draft.spare()), column_enables, ..new });
    }

    fn start(&mut self, draft: &mut Draft, memory: &Memory, layout: Layout, port: &Port) -> BankPort {
        let lanes = memory.access.lanes;
        self.enables.push((draft.compute_for_scan(port.enable, lanes), lanes));
        let mut limbs = port.address.iter().map(|&id| draft.compute(id, port.enable, lanes));
        let address = (limbs.next().expect("an address has bits"), limbs.next());
        BankPort { address, data: vec![], columns: memory.columns.len(), column_enables: vec![], distinct_enables: vec![], last_slot: 0, layout }
    }

    /// Gives each slot its new number.
    pub fn renumber(&mut self, moved: &[u32]) {
        self.enables.iter_mut().for_each(|it| it.0 = moved[it.0 as usize]);
        for port in &mut self.all {
            let (low, high) = &mut port.address;
            for slot in port.data.iter_mut().chain(&mut port.column_enables).chain(high).chain([low]) {
                *slot = moved[*slot as usize];
                port.last_slot = port.last_slot.max(*slot);
            }
            port.distinct_enables = BTreeSet::from_iter(port.column_enables.clone()).into_iter().collect();
        }
    }

    /// Serves them as read ports.
    #[inline(always)]
    pub fn read(&self, vectors: &mut [Vector], cells: &[u16]) {
        for (&(enable, lanes), port) in self.enables.iter().zip(&self.all) {
            if let active @ 1.. = vectors[enable as usize].lanes() & lanes {
                port.read(active, vectors, cells);
            }
        }
    }

    #[inline(always)]
    pub fn write(&self, vectors: &[Vector], cells: &mut [u16]) {
        for (&(enable, lanes), port) in self.enables.iter().zip(&self.all) {
            if let active @ 1.. = vectors[enable as usize].lanes() & lanes {
                port.write(active, vectors, cells);
            }
        }
    }
}

fn padded(mut slots: Vec<u32>, spare: u32) -> Vec<u32> {
    slots.resize(slots.len().next_multiple_of(SHORT_ROW), spare);
    slots
}

impl BankPort {
    /// Whether all that it can touch is among these.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn fits(&self, vectors: &[Vector], cells: &[u16]) -> bool {
        let end = self.layout.entry(self.layout.last_address as usize + 1, 0);
        (self.last_slot as usize) < vectors.len() && end <= cells.len()
    }

    #[inline(always)]
    fn read(&self, active: LaneSet, vectors: &mut [Vector], cells: &[u16]) {
        #[cfg(target_arch = "x86_64")]
        if !active.is_power_of_two() && super::rows::read(self, active, vectors, cells) {
            return;
        }
        for lane in each_lane(active) {
            let entry = &cells[self.entry(vectors, lane)..][..self.columns];
            for (&slot, &cell) in self.data.iter().zip(entry) {
                vectors[slot as usize].0[lane] = cell;
            }
        }
    }

    #[inline(always)]
    fn write(&self, active: LaneSet, vectors: &[Vector], cells: &mut [u16]) {
        #[cfg(target_arch = "x86_64")]
        if !active.is_power_of_two() && super::rows::write(self, active, vectors, cells) {
            return;
        }
        for lane in each_lane(active) {
            let limb = |slot: &u32| vectors[*slot as usize].0[lane];
            let entry = &mut cells[self.entry(vectors, lane)..][..self.columns];
            let columns = entry.iter_mut().zip(self.data.iter().map(limb));
            if self.distinct_enables.iter().all(|enable| limb(enable) != 0) {
                columns.for_each(|(cell, data)| *cell = data);
            } else {
                let enabled = columns.zip(self.column_enables.iter().map(limb));
                enabled.for_each(|((cell, data), enable)| *cell = data & enable | *cell & !enable);
            }
        }
    }

    /// The first cell of the entry that a lane addresses.
    #[inline(always)]
    fn entry(&self, vectors: &[Vector], lane: usize) -> usize {
        let limb = |slot: u32| usize::from(vectors[slot as usize].0[lane]);
        self.layout.entry(self.address.1.map_or(0, limb) << LIMB_BITS | limb(self.address.0), lane)
    }
}
