//! Serves the ports of memories on x86-64: all lanes at once, and a row of columns at a time.
//!
//! An entry has its columns side by side and a vector its lanes, so this is a transposition in each
//! half of a vector. The work is in a few subroutines, which stay in the processor's cache, and the
//! only branch that depends on the design is on each port's enable. `rsi` points at the cells.

use rustc_hash::FxHashMap;

use super::super::bank::{BankPort, Layout, ROW, SHORT_ROW};
use super::super::vector::{LANES, Vector};
use super::Place;
use super::avx512::{STORE_LANES, VECTOR_TO_BITS};
use super::x86::{Code, Encoding, Evex, LOAD, Operand, RAX, RCX, RDX, RSI, RSP, STORE};

const AND: Encoding = Encoding::of(1, 0xdb);
const XOR: Encoding = Encoding::of(1, 0xef);
const TEST: Encoding = Encoding::of(2, 0x17);
const INTERLEAVE: [Encoding; 2] = [Encoding::of(1, 0x61), Encoding::of(1, 0x69)];
const LOAD_UNALIGNED: Encoding = Encoding { prefix: 2, ..LOAD };
const STORE_UNALIGNED: Encoding = Encoding { prefix: 2, ..STORE };
const UPPER_HALF: Encoding = Encoding::of(3, 0x39);

/// The registers that hold the lanes that are enabled, and that no subroutine's result is in.
const ACTIVE: u8 = 15;
const SPARE: [u8; 2] = [13, 14];
/// Where the entries are, above the address to which a subroutine returns.
const ENTRIES: i32 = 8;

/// A row of so many columns, and where its subroutines begin.
#[derive(Clone, Copy)]
struct Row {
    columns: usize,
    /// From the cells at `rdx` into `registers`, and back.
    load: usize,
    store: usize,
    registers: [u8; ROW],
}

struct Generator {
    code: Code,
    has_bits: bool,
    /// The subroutine that finds the entries.
    entries: usize,
    rows: [Row; 2],
    /// Where the constants for each shape of memory are.
    shapes: FxHashMap<Vec<u8>, usize>,
}

/// A function that serves the ports in their order. With `has_bits` it uses AVX-512, and else AVX2.
pub fn generate(ports: &[BankPort], has_bits: bool) -> Vec<u8> {
    let mut code = Code::new(&[], [0; 2]);
    let start = code.jump(&[0xe9]);
    let (entries, rows) = (entries(&mut code), [ROW, SHORT_ROW].map(|it| Row::new(&mut code, it)));
    let mut generator = Generator { code, has_bits, entries, rows, shapes: FxHashMap::default() };
    let shapes: Vec<_> = ports.iter().map(|port| generator.shape(port)).collect();

    let code = &mut generator.code;
    code.land(start);
    // sub rsp, room for the entries
    code.bytes.extend([0x48, 0x83, 0xec, 4 * LANES as u8]);
    let look = |port: &BankPort| {
        code.vex(LOAD, ACTIVE, 0, Place::Slot(port.enable));
        code.vex(TEST, ACTIVE, 0, Place::Vector(ACTIVE));
        code.jump(&[0x0f, 0x85])
    };
    let jumps: Vec<_> = ports.iter().map(look).collect();
    code.bytes.extend([0x48, 0x83, 0xc4, 4 * LANES as u8]);
    code.leave();
    for ((port, shape), jump) in ports.iter().zip(shapes).zip(jumps) {
        generator.code.land(jump);
        generator.serve(port, shape);
        generator.code.relative(&[0xe9], jump);
    }
    generator.code.bytes
}

/// The place among the entries of a lane's: interleaving works within each half of a vector.
fn entry_of(lane: usize) -> usize {
    lane & 3 | (lane & 4) << 1 | (lane & 8) >> 1
}

/// A subroutine that leaves the first cell of each lane's entry on the stack, counted from the memory's
/// spare entry, which the idle lanes get. The address is in `ymm0` and `ymm1`, and `rcx` has the shape.
fn entries(code: &mut Code) -> usize {
    let (start, shape) = (code.bytes.len(), |index| Operand::At(RCX, 32 * index));
    code.vex(AND, ACTIVE, ACTIVE, shape(0));
    for (half, interleave) in (0..).zip(INTERLEAVE) {
        code.vex(interleave, 2, 0, Place::Vector(1));
        code.vex(interleave, 3, ACTIVE, Place::Vector(ACTIVE));
        code.vex(AND, 2, 2, shape(-1));
        // vpmulld; vpaddd
        code.vex(Encoding::of(2, 0x40), 2, 2, shape(-2));
        code.vex(Encoding::of(1, 0xfe), 2, 2, shape(half - 4));
        code.vex(AND, 2, 2, Place::Vector(3));
        code.vex(STORE_UNALIGNED, 2, 0, Operand::At(RSP, ENTRIES + 32 * half));
    }
    code.bytes.push(0xc3);
    start
}

/// Leaves in `eax` where a lane's entry is, and gives its row.
fn row_of(code: &mut Code, lane: usize) -> Operand {
    code.general(&[0x8b], RAX, Operand::At(RSP, ENTRIES + 4 * entry_of(lane) as i32));
    Operand::Cell
}

/// Interleaves the first half of some registers with the second, as far as the `wanted` first results
/// of the last round need it. After enough rounds that is a transposition.
fn shuffle(code: &mut Code, registers: &mut [u8], rounds: u32, wanted: usize) {
    let half = registers.len() / 2;
    let mut needed = vec![(0..registers.len()).map(|it| it < wanted).collect::<Vec<_>>()];
    for round in 1..rounds as usize {
        let is_needed = |it: usize| needed[round - 1][2 * (it % half)..][..2].contains(&true);
        needed.push((0..registers.len()).map(is_needed).collect());
    }
    for needed in needed.iter().rev() {
        let old = registers.to_vec();
        let mut free = (0..=ROW as u8).find(|it| !old.contains(it)).expect("one is left over");
        for (at, (&a, &b)) in old[..half].iter().zip(&old[half..]).enumerate() {
            for (side, to) in [std::mem::replace(&mut free, b), a].into_iter().enumerate() {
                registers[2 * at + side] = to;
                if needed[2 * at + side] {
                    code.vex(INTERLEAVE[side], to, a, Place::Vector(b));
                }
            }
        }
    }
}

impl Row {
    /// A short row is loaded as a whole one, so the cells must not end with it.
    fn new(code: &mut Code, columns: usize) -> Self {
        let (load, mut registers) = (code.bytes.len(), std::array::from_fn(|it| it as u8));
        for (lane, &register) in registers.iter().enumerate() {
            let row = row_of(code, lane);
            code.vex_of_length(0, LOAD_UNALIGNED, register, 0, row);
            // vinserti128
            let row = row_of(code, lane + ROW);
            code.vex(Encoding::of(3, 0x38), register, register, row);
            code.bytes.push(1);
        }
        shuffle(code, &mut registers, ROW.ilog2(), columns);
        code.bytes.push(0xc3);

        let (store, mut rows) = (code.bytes.len(), registers);
        shuffle(code, &mut rows[..columns], columns.ilog2(), columns);
        // A whole half, or else each quarter: vmovq and vmovhps.
        let quarters = [Encoding::of(1, 0xd6), Encoding { prefix: 0, ..Encoding::of(1, 0x17) }];
        let stores = if columns == ROW { &[STORE_UNALIGNED][..] } else { &quarters };
        for (at, &register) in rows[..columns].iter().enumerate() {
            code.vex(UPPER_HALF, register, 0, Place::Vector(SPARE[0]));
            code.bytes.push(1);
            for (first, register) in [(0, register), (ROW, SPARE[0])] {
                for (lane, &store) in (first + at * stores.len()..).zip(stores) {
                    let row = row_of(code, lane);
                    code.vex_of_length(0, store, register, 0, row);
                }
            }
        }
        code.bytes.push(0xc3);
        Self { columns, load, store, registers }
    }
}

impl Generator {
    /// Adds the constants that [`entries`] needs, and gives where the last begins.
    fn shape(&mut self, port: &BankPort) -> usize {
        let layout @ Layout { address_stride, last_address, .. } = port.layout;
        let mut firsts = [0; LANES];
        (0..LANES).for_each(|it| firsts[entry_of(it)] = (layout.entry(0, it) - layout.base) as u32);
        let alike = [address_stride, last_address].map(|it| [it as u32; LANES / 2]);
        let words = firsts.iter().chain(alike.as_flattened()).flat_map(|it| it.to_le_bytes());
        let constants =
            words.chain(Vector::mask(port.lanes).0.into_iter().flat_map(u16::to_le_bytes));
        let bytes = &mut self.code.bytes;
        *self.shapes.entry(constants.collect()).or_insert_with_key(|constants| {
            bytes.resize(bytes.len().next_multiple_of(size_of::<Vector>()), 0);
            bytes.extend(constants);
            bytes.len() - size_of::<Vector>()
        })
    }

    fn serve(&mut self, port: &BankPort, shape: usize) {
        let Self { code, has_bits, entries, rows, .. } = self;
        let call = |code: &mut Code, subroutine| code.relative(&[0xe8], subroutine);
        // lea rcx, [shape]
        code.relative(&[0x48, 0x8d, 0x0d], shape);
        code.vex(LOAD, 0, 0, Place::Slot(port.address.0));
        match port.address.1 {
            Some(high) => code.vex(LOAD, 1, 0, Place::Slot(high)),
            None => code.vex(XOR, 1, 1, Place::Vector(1)),
        }
        call(code, *entries);
        if *has_bits && !port.writes {
            code.evex(Evex::default(), VECTOR_TO_BITS, 1, 0, Place::Vector(ACTIVE));
        }
        let mut enables = port.column_enables.clone();
        enables.sort_unstable();
        enables.dedup();
        for (index, &enable) in enables.iter().enumerate() {
            code.vex(
                AND,
                SPARE[1],
                if index == 0 { ACTIVE } else { SPARE[1] },
                Place::Slot(enable),
            );
        }
        for (first, slots) in (0..).step_by(ROW).zip(port.data.chunks(ROW)) {
            let row = rows[usize::from(slots.len() <= rows[1].columns)];
            // lea rdx, [rsi + the row of the spare entry]
            code.general(
                &[0x48, 0x8d],
                RDX,
                Operand::At(RSI, 2 * (port.layout.base + first) as i32),
            );
            let columns = slots.iter().map(|&slot| Place::Slot(slot)).zip(row.registers);
            if !port.writes {
                call(code, row.load);
                for (slot, register) in columns {
                    if *has_bits {
                        code.evex(
                            Evex { mask: 1, ..Evex::default() },
                            STORE_LANES,
                            register,
                            0,
                            slot,
                        );
                    } else {
                        code.vex(LOAD, SPARE[0], 0, slot);
                        code.blend(register, ACTIVE, Place::Vector(register), SPARE[0]);
                        code.vex(STORE, register, 0, slot);
                    }
                }
                continue;
            }
            if enables.is_empty() {
                columns.for_each(|(slot, register)| code.vex(LOAD, register, 0, slot));
            } else {
                // What is there matters only if an active lane leaves a column out.
                code.vex(TEST, SPARE[1], 0, Place::Vector(ACTIVE));
                let is_whole = code.skip_if_flag(false);
                call(code, row.load);
                code.land(is_whole);
                for ((slot, register), &enable) in columns.zip(&port.column_enables[first..]) {
                    code.vex(LOAD, SPARE[0], 0, Place::Slot(enable));
                    code.blend(register, SPARE[0], slot, register);
                }
            }
            call(code, row.store);
        }
    }
}
