//! RAMs and ROMs. Each lane has an address of its own, so they are served lane by lane, after the
//! tape has left their enables, addresses and data in slots.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::circuit::{Memory, Port};
use super::draft::Draft;
use super::graph::{Id, ONES};
use super::rows::{self, Entries, ROW};
use super::vector::{LIMB_BITS, LaneSet, Vector, each_lane};

/// Where a memory is among some cells. It is ordered by address, lane and column.
#[derive(Clone, Copy)]
pub struct Layout {
    base: usize,
    address_stride: usize,
    /// Zero for a ROM, which all lanes share.
    lane_stride: usize,
}

impl Layout {
    /// Appends a memory to `cells`.
    pub fn new(Memory { access, columns, .. }: &Memory, cells: &mut Vec<u16>) -> Self {
        let lane_stride = if access.write.is_some() { columns.len() } else { 0 };
        let address_stride = columns.len() + lane_stride * access.lanes.ilog2() as usize;
        let layout = Self { base: cells.len(), address_stride, lane_stride };
        cells.resize(layout.entry(access.depth, 0), 0);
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
        self.base + address * self.address_stride + lane * self.lane_stride
    }
}

/// One port of a memory, in all lanes.
#[derive(Clone)]
pub struct BankPort {
    lanes: LaneSet,
    /// The enable, then the limbs of the address.
    control: usize,
    address_limbs: usize,
    /// The first of `columns` slots.
    data: usize,
    columns: usize,
    /// The slot of each column's own write enable. Empty if all have the port's.
    column_enables: Vec<usize>,
    layout: Layout,
}

impl BankPort {
    /// The memory's read data must have no slots yet, so that they get adjacent ones.
    pub fn reader(draft: &mut Draft, memory: &Memory, layout: Layout, asleep: Id) -> Self {
        let slots: Vec<_> = memory.columns.iter().map(|it| draft.slot(it.read_data)).collect();
        let port = Self::new(draft, memory, layout, &memory.access.read, &[], asleep);
        Self { data: slots[0] as usize, ..port }
    }

    /// A ROM has none.
    pub fn writer(draft: &mut Draft, memory: &Memory, layout: Layout, asleep: Id) -> Option<Self> {
        let (port, columns) = (memory.access.write.as_ref()?, &memory.columns);
        let mut data: Vec<Id> = columns.iter().map(|column| column.write_data).collect();
        let mut enables = vec![];
        if columns.iter().any(|column| column.write_enable != port.enable) {
            for column in columns {
                let known = data.iter().position(|&id| id == column.write_enable);
                enables.push(known.unwrap_or(data.len()));
                data.extend(known.is_none().then_some(column.write_enable));
            }
        }
        let port = Self::new(draft, memory, layout, port, &data, asleep);
        let column_enables = enables.into_iter().map(|index| port.data + index).collect();
        Some(Self { column_enables, ..port })
    }

    fn new(
        draft: &mut Draft,
        memory: &Memory,
        layout: Layout,
        port: &Port,
        data: &[Id],
        asleep: Id,
    ) -> Self {
        let (lanes, address_limbs) = (memory.access.lanes, port.address.len());
        let control = draft.compute(port.enable, ONES, lanes, asleep) as usize;
        port.address
            .iter()
            .chain(data)
            .for_each(|&id| _ = draft.compute(id, port.enable, lanes, asleep));
        let (data, columns) = (control + 1 + address_limbs, memory.columns.len());
        Self { lanes, control, address_limbs, data, columns, column_enables: vec![], layout }
    }
}

/// Calls a method with a constant for the commonest numbers of columns, so that its loops unroll.
macro_rules! unrolled {
    ($port:ident.$method:ident($($argument:expr),*)) => {
        match $port.columns {
            1 => $port.$method(1, $($argument),*),
            2 => $port.$method(2, $($argument),*),
            4 => $port.$method(4, $($argument),*),
            columns => $port.$method(columns, $($argument),*),
        }
    };
}

impl BankPort {
    #[inline]
    pub fn read(&self, vectors: &mut [Vector], cells: &[u16]) {
        let active = vectors[self.control].lanes() & self.lanes;
        if active == 0 {
            return;
        }
        if self.is_worth_transposing(active) {
            self.read_rows(active, vectors, cells);
        } else {
            unrolled!(self.read_lanes(active, vectors, cells));
        }
    }

    #[inline]
    pub fn write(&self, vectors: &[Vector], cells: &mut [u16]) {
        let active = vectors[self.control].lanes() & self.lanes;
        if active == 0 {
            return;
        }
        let everywhere = |&enable: &usize| vectors[enable].lanes() & active == active;
        if self.column_enables.iter().all(everywhere) {
            return match self.is_worth_transposing(active) {
                true => self.write_rows(active, vectors, cells),
                false => unrolled!(self.write_lanes(active, vectors, cells)),
            };
        }
        let entries = self.entries(vectors);
        for (column, &enable) in self.column_enables.iter().enumerate() {
            for lane in each_lane(vectors[enable].lanes() & active) {
                cells[entries(lane) + column] = vectors[self.data + column].0[lane];
            }
        }
    }

    /// It has a row's worth of columns, and at least three active lanes.
    #[inline(always)]
    fn is_worth_transposing(&self, active: LaneSet) -> bool {
        self.columns >= ROW && each_lane(active).nth(2).is_some()
    }

    #[inline(never)]
    fn read_rows(&self, active: LaneSet, vectors: &mut [Vector], cells: &[u16]) {
        let entries = self.all_entries(active, vectors);
        rows::read(&mut vectors[self.data..][..self.columns], active, cells, &entries);
    }

    #[inline(never)]
    fn write_rows(&self, active: LaneSet, vectors: &[Vector], cells: &mut [u16]) {
        let entries = self.all_entries(active, vectors);
        rows::write(&vectors[self.data..][..self.columns], active, cells, &entries);
    }

    /// An idle lane's address may be garbage.
    #[inline(always)]
    fn all_entries(&self, active: LaneSet, vectors: &[Vector]) -> Entries {
        let entries = self.entries(vectors);
        from_fn(|lane| select_unpredictable(active >> lane & 1 == 1, entries(lane), 0))
    }

    #[inline(always)]
    fn read_lanes(&self, columns: usize, active: LaneSet, vectors: &mut [Vector], cells: &[u16]) {
        let entries = self.entries(vectors);
        let data = &mut vectors[self.data..][..columns];
        for lane in each_lane(active) {
            let entry = &cells[entries(lane)..][..columns];
            data.iter_mut().zip(entry).for_each(|(vector, &cell)| vector.0[lane] = cell);
        }
    }

    #[inline(always)]
    fn write_lanes(&self, columns: usize, active: LaneSet, vectors: &[Vector], cells: &mut [u16]) {
        let (entries, data) = (self.entries(vectors), &vectors[self.data..][..columns]);
        for lane in each_lane(active) {
            let entry = &mut cells[entries(lane)..][..columns];
            data.iter().zip(entry).for_each(|(vector, cell)| *cell = vector.0[lane]);
        }
    }

    /// For a lane, the first cell of the entry that it addresses.
    #[inline(always)]
    fn entries(&self, vectors: &[Vector]) -> impl Fn(usize) -> usize + use<> {
        let layout = self.layout;
        let low = vectors[self.control + 1];
        let high =
            if self.address_limbs > 1 { vectors[self.control + 2] } else { Vector::default() };
        move |lane| {
            let address = usize::from(high.0[lane]) << LIMB_BITS | usize::from(low.0[lane]);
            layout.entry(address, lane)
        }
    }
}
