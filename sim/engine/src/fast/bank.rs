//! RAMs and ROMs. They are served after the tape has left their enables, addresses and data in slots.
//!
//! Each lane has an address of its own, but instances mostly do the same. So a RAM keeps a vector for
//! each limb of each entry, and all lanes that have one address are served together.

use std::array::from_fn;

use super::circuit::{Memory, Port};
use super::draft::Draft;
use super::graph::{Id, ONES};
use super::vector::{LANES, LIMB_BITS, LaneSet, Opcode, Vector, each_lane};

/// A RAM with fewer lanes would waste too much of such vectors.
const FEWEST_LANES: u32 = 4;

/// Where a memory is among some cells, counting the lanes of those. It is ordered by address, column
/// and lane.
#[derive(Clone, Copy)]
pub struct Layout {
    base: usize,
    columns: usize,
    /// 1 for a ROM, which all lanes share.
    lanes: usize,
}

impl Layout {
    /// Appends a memory to `cells`.
    pub fn new(Memory { access, columns, .. }: &Memory, cells: &mut Vec<Vector>) -> Self {
        let lanes = match access.lanes.ilog2() + 1 {
            _ if access.write.is_none() => 1,
            lanes @ ..FEWEST_LANES => lanes as usize,
            _ => LANES,
        };
        let layout = Self { base: cells.len() * LANES, columns: columns.len(), lanes };
        cells.resize(layout.index(access.depth, 0, 0).div_ceil(LANES), Vector::default());
        for (index, column) in columns.iter().enumerate() {
            for (address, &value) in column.contents.iter().enumerate() {
                *layout.cell(cells, address, index, 0) = value;
            }
        }
        layout
    }

    #[inline(always)]
    fn index(self, address: usize, column: usize, lane: usize) -> usize {
        self.base + (address * self.columns + column) * self.lanes + lane.min(self.lanes - 1)
    }

    #[inline(always)]
    pub fn cell(
        self,
        cells: &mut [Vector],
        address: usize,
        column: usize,
        lane: usize,
    ) -> &mut u16 {
        let index = self.index(address, column, lane);
        &mut cells[index / LANES].0[index % LANES]
    }
}

/// One port of a memory, in all lanes.
#[derive(Clone)]
pub struct BankPort {
    lanes: LaneSet,
    /// The slots of its enable, of the limbs of its address, and of each column's data.
    enable: u32,
    address: Vec<u32>,
    data: Vec<u32>,
    /// The slot of each column's own write enable. Empty if all have the port's.
    column_enables: Vec<u32>,
    layout: Layout,
}

impl BankPort {
    pub fn reader(draft: &mut Draft, memory: &Memory, layout: Layout) -> Self {
        let data = memory.columns.iter().map(|it| draft.slot(it.read_data)).collect();
        Self { data, ..Self::new(draft, memory, layout, &memory.access.read) }
    }

    /// A ROM has none.
    pub fn writer(draft: &mut Draft, memory: &Memory, layout: Layout) -> Option<Self> {
        let (port, columns) = (memory.access.write.as_ref()?, &memory.columns);
        let new = Self::new(draft, memory, layout, port);
        let mut known: Vec<(Id, u32)> = vec![];
        let mut slot = |id: Id| {
            known.iter().find(|it| it.0 == id).map(|it| it.1).unwrap_or_else(|| {
                known.push((id, draft.compute(id, port.enable, new.lanes)));
                known[known.len() - 1].1
            })
        };
        let data = columns.iter().map(|column| slot(column.write_data)).collect();
        let has_enables = columns.iter().any(|column| column.write_enable != port.enable);
        let enables = columns.iter().filter(|_| has_enables).map(|it| slot(it.write_enable));
        Some(Self { data, column_enables: enables.collect(), ..new })
    }

    fn new(draft: &mut Draft, memory: &Memory, layout: Layout, port: &Port) -> Self {
        let lanes = memory.access.lanes;
        let enable = draft.compute(port.enable, ONES, lanes);
        let address =
            port.address.iter().map(|&id| draft.compute(id, port.enable, lanes)).collect();
        Self { lanes, enable, address, data: vec![], column_enables: vec![], layout }
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut u32> {
        let Self { enable, address, data, column_enables, .. } = self;
        [address, data, column_enables].into_iter().flatten().chain([enable])
    }

    #[inline(always)]
    pub fn read(&self, vectors: &mut [Vector], cells: &[Vector]) {
        let active = vectors[self.enable as usize].lanes() & self.lanes;
        if active == 0 {
            return;
        }
        let addresses = self.addresses(vectors);
        if self.layout.lanes < LANES {
            for lane in each_lane(active) {
                for (column, &slot) in self.data.iter().enumerate() {
                    let index = self.layout.index(address_in(&addresses, lane), column, lane);
                    vectors[slot as usize].0[lane] = cells[index / LANES].0[index % LANES];
                }
            }
            return;
        }
        for (first, lanes) in self.entries(addresses, active) {
            for (&slot, cell) in self.data.iter().zip(&cells[first..]) {
                let data = &mut vectors[slot as usize];
                *data = Opcode::Mux.apply(&lanes, cell, data);
            }
        }
    }

    #[inline(always)]
    pub fn write(&self, vectors: &[Vector], cells: &mut [Vector]) {
        let active = vectors[self.enable as usize].lanes() & self.lanes;
        if active == 0 {
            return;
        }
        let addresses = self.addresses(vectors);
        if self.layout.lanes < LANES {
            for (column, &slot) in self.data.iter().enumerate() {
                let enable = self.column_enables.get(column).unwrap_or(&self.enable);
                for lane in each_lane(vectors[*enable as usize].lanes() & active) {
                    let cell = self.layout.cell(cells, address_in(&addresses, lane), column, lane);
                    *cell = vectors[slot as usize].0[lane];
                }
            }
            return;
        }
        for (first, lanes) in self.entries(addresses, active) {
            let columns = self.data.iter().zip(&mut cells[first..]);
            if self.column_enables.is_empty() {
                for (&slot, cell) in columns {
                    *cell = Opcode::Mux.apply(&lanes, &vectors[slot as usize], cell);
                }
            } else {
                for ((&slot, cell), &enable) in columns.zip(&self.column_enables) {
                    let lanes = Opcode::And.apply(&lanes, &vectors[enable as usize], &lanes);
                    *cell = Opcode::Mux.apply(&lanes, &vectors[slot as usize], cell);
                }
            }
        }
    }

    /// The lower and the upper limb. An idle lane's address may be garbage.
    #[inline(always)]
    fn addresses(&self, vectors: &[Vector]) -> [Vector; 2] {
        let limb = |index| self.address.get(index).map(|&it: &u32| vectors[it as usize]);
        [limb(0).unwrap_or_default(), limb(1).unwrap_or_default()]
    }

    /// The first cell of each entry that some active lanes address, with the mask of those.
    #[inline(always)]
    fn entries(
        &self,
        addresses @ [low, high]: [Vector; 2],
        mut active: LaneSet,
    ) -> impl Iterator<Item = (usize, Vector)> + use<> {
        let (layout, enabled) = (self.layout, Vector::mask(active));
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let first = each_lane(active).next()?;
                let differs =
                    |lane: usize| (low.0[lane] ^ low.0[first]) | (high.0[lane] ^ high.0[first]);
                let lanes = Vector(from_fn(|it| {
                    u16::from(differs(it) == 0).wrapping_neg() & enabled.0[it]
                }));
                active &= !lanes.lanes();
                Some((layout.base / LANES + address_in(&addresses, first) * layout.columns, lanes))
            },
        )
    }
}

#[inline(always)]
fn address_in([low, high]: &[Vector; 2], lane: usize) -> usize {
    usize::from(high.0[lane]) << LIMB_BITS | usize::from(low.0[lane])
}
