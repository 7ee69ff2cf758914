//! RAMs and ROMs. Each lane has an address of its own, so they are served lane by lane, after the
//! tape has left their enables, addresses and data in slots.

use super::circuit::{Memory, Port};
use super::graph::{Graph, Id, ONES};
use super::guards::Store;
use super::tape::Slots;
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
                base,
                address_stride,
                lane_stride,
            }
        };
        self.reads.push(BankPort { data: read_data, ..connect(&access.read, &[]) });
        let write_data: Vec<Id> = columns.iter().map(|column| column.write_data).collect();
        self.writes.extend(access.write.as_ref().map(|port| connect(port, &write_data)));
    }
}

impl BankPort {
    #[inline]
    pub fn read(&self, vectors: &mut [Vector], cells: &[u16]) {
        for lane in each_lane(vectors[self.control].lanes() & self.lanes) {
            let entry = &cells[self.entry(vectors, lane)..][..self.columns];
            for (vector, &cell) in vectors[self.data..][..self.columns].iter_mut().zip(entry) {
                vector.0[lane] = cell;
            }
        }
    }

    #[inline]
    pub fn write(&self, vectors: &[Vector], cells: &mut [u16]) {
        for lane in each_lane(vectors[self.control].lanes() & self.lanes) {
            let entry = &mut cells[self.entry(vectors, lane)..][..self.columns];
            for (vector, cell) in vectors[self.data..][..self.columns].iter().zip(entry) {
                *cell = vector.0[lane];
            }
        }
    }

    #[inline]
    fn entry(&self, vectors: &[Vector], lane: usize) -> usize {
        let limb = |index: usize| usize::from(vectors[self.control + 1 + index].0[lane]);
        let upper = if self.address_limbs > 1 { limb(1) << LIMB_BITS } else { 0 };
        self.base + (upper | limb(0)) * self.address_stride + lane * self.lane_stride
    }
}
