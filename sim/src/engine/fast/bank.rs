//! RAMs and ROMs. Each lane has an address of its own, so they are served lane by lane, after the
//! tape has left their enables, addresses and data in slots.

use super::circuit::{Memory, Port};
use super::graph::{Graph, Id, ONES};
use super::guards::Store;
use super::slots::Slots;
use super::vector::{LIMB_BITS, LaneSet, Vector, each_lane};
use crate::engine::Domains;

/// One port of a memory, in all lanes.
#[derive(Clone)]
pub struct BankPort {
    pub domain: Domains,
    lanes: LaneSet,
    /// The enable, then the limbs of the address.
    control: usize,
    address_limbs: usize,
    /// The first of `columns` slots.
    data: usize,
    columns: usize,
    /// The slot of each column's own write enable. Empty if all have the port's.
    column_enables: Vec<usize>,
    /// Where the memory starts among all cells, which are ordered by address, lane and column.
    base: usize,
    address_stride: usize,
    /// Zero for a ROM, which all lanes share.
    lane_stride: usize,
}

/// All memories.
#[derive(Default)]
pub struct Banks {
    pub reads: Vec<BankPort>,
    pub writes: Vec<BankPort>,
    /// What the ports of each domain need from its tape.
    pub stores: Vec<(Domains, Store)>,
    pub cells: Vec<u16>,
}

impl Banks {
    /// Its read data must have no slots yet, so that they get adjacent ones.
    pub fn add(&mut self, graph: &Graph, Memory { access, columns }: &Memory, slots: &mut Slots) {
        let read_data = slots.vectors.len();
        columns.iter().for_each(|column| _ = slots.of(graph, column.read_data));
        let lane_stride = if access.write.is_some() { columns.len() } else { 0 };
        let address_stride = columns.len() + lane_stride * access.lanes.ilog2() as usize;
        let base = self.cells.len();
        self.cells.resize(base + access.depth * address_stride, 0);
        for (index, column) in columns.iter().enumerate() {
            for (address, &value) in column.contents.iter().enumerate() {
                self.cells[base + address * address_stride + index] = value;
            }
        }
        let mut connect = |port: &Port, data: &[Id]| {
            let (control, lanes) = (slots.vectors.len(), access.lanes);
            let operands = port.address.iter().chain(data).map(|&value| (port.enable, value));
            for (enable, value) in [(ONES, port.enable)].into_iter().chain(operands) {
                let store = Store { slot: slots.add(), enable, value, keeps: false, lanes };
                self.stores.push((port.domain, store));
            }
            let address_limbs = port.address.len();
            BankPort {
                domain: port.domain,
                lanes,
                control,
                address_limbs,
                data: control + 1 + address_limbs,
                columns: columns.len(),
                column_enables: vec![],
                base,
                address_stride,
                lane_stride,
            }
        };
        self.reads.push(BankPort { data: read_data, ..connect(&access.read, &[]) });
        let Some(port) = &access.write else { return };
        let mut data: Vec<Id> = columns.iter().map(|column| column.write_data).collect();
        let mut enables = vec![];
        if columns.iter().any(|column| column.write_enable != port.enable) {
            for column in columns {
                let known = data.iter().position(|&id| id == column.write_enable);
                enables.push(known.unwrap_or(data.len()));
                data.extend(known.is_none().then_some(column.write_enable));
            }
        }
        let port = connect(port, &data);
        let column_enables = enables.into_iter().map(|index| port.data + index).collect();
        self.writes.push(BankPort { column_enables, ..port });
    }
}

/// Calls a method with a constant for the commonest numbers of columns, so that its loops unroll.
macro_rules! unrolled {
    ($port:ident.$method:ident($($argument:expr),*)) => {
        match $port.columns {
            1 => $port.$method(1, $($argument),*),
            2 => $port.$method(2, $($argument),*),
            4 => $port.$method(4, $($argument),*),
            8 => $port.$method(8, $($argument),*),
            16 => $port.$method(16, $($argument),*),
            columns => $port.$method(columns, $($argument),*),
        }
    };
}

impl BankPort {
    /// Where its memory is among all cells.
    pub fn cells(&self, depth: usize) -> std::ops::Range<usize> {
        self.base..self.base + depth * self.address_stride
    }

    #[inline]
    pub fn read(&self, vectors: &mut [Vector], cells: &[u16]) {
        let active = vectors[self.control].lanes() & self.lanes;
        if active != 0 {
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
            return unrolled!(self.write_lanes(active, vectors, cells));
        }
        let entries = self.entries(vectors);
        for (column, &enable) in self.column_enables.iter().enumerate() {
            for lane in each_lane(vectors[enable].lanes() & active) {
                cells[entries(lane) + column] = vectors[self.data + column].0[lane];
            }
        }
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
        let Self { base, address_stride, lane_stride, .. } = *self;
        let low = vectors[self.control + 1];
        let high =
            if self.address_limbs > 1 { vectors[self.control + 2] } else { Vector::default() };
        move |lane| {
            let address = usize::from(high.0[lane]) << LIMB_BITS | usize::from(low.0[lane]);
            base + address * address_stride + lane * lane_stride
        }
    }
}
