//! What AVX2 and AVX-512 have in common: the frame of a function, addresses, prefixes and jumps.
//!
//! `rdi` points at the slots. Fetching code is what limits a long tape, so size is speed: the other
//! general registers point at the busiest slots, which a displacement of one byte then reaches.

use super::super::vector::{Opcode, Vector};
use super::{Place, Touches};

const SLOT: i32 = size_of::<Vector>() as i32;
pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
pub const RSI: u8 = 6;
const RDI: u8 = 7;
/// The registers that point into the slots; those with shorter encodings first.
const BASES: [u8; 12] = [1, 2, 3, 5, 6, 8, 9, 10, 11, 13, 14, 15];
/// Those of them that belong to the caller.
const SAVED: [u8; 5] = [3, 5, 13, 14, 15];

/// The fields of a prefix that choose an instruction.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// None, `66`, `F3` or `F2`.
    pub prefix: u8,
    /// `0F`, `0F 38` or `0F 3A`, from 1.
    pub map: u8,
    pub w: bool,
    pub opcode: u8,
}

impl Encoding {
    /// One with the prefix `66`.
    pub const fn of(map: u8, opcode: u8) -> Self {
        Self { prefix: 1, map, w: false, opcode }
    }

    pub const fn with_w(self) -> Self {
        Self { w: true, ..self }
    }

    /// That of an operation on two vectors, if both instruction sets have it.
    pub fn binary(opcode: Opcode) -> Option<Self> {
        Some(match opcode {
            Opcode::And => Self::of(1, 0xdb),
            Opcode::AndNot => Self::of(1, 0xdf),
            Opcode::Or => Self::of(1, 0xeb),
            Opcode::Xor => Self::of(1, 0xef),
            Opcode::Add => Self::of(1, 0xfd),
            Opcode::Sub => Self::of(1, 0xf9),
            Opcode::MulLow => Self::of(1, 0xd5),
            Opcode::MulHigh => Self::of(1, 0xe4),
            Opcode::Max => Self::of(2, 0x3e),
            Opcode::Equal => Self::of(1, 0x75),
            Opcode::Greater => Self::of(1, 0x65),
            Opcode::Lookup | Opcode::Shuffle => Self::of(2, 0x00),
            _ => return None,
        })
    }
}

pub const LOAD: Encoding = Encoding::of(1, 0x6f);
pub const STORE: Encoding = Encoding::of(1, 0x7f);
pub const SHIFT: Encoding = Encoding::of(1, 0x71);

/// For a shift by a constant: what [`SHIFT`] takes in the place of a register, and the constant.
pub fn shift(opcode: Opcode) -> Option<(u8, u8)> {
    match opcode {
        Opcode::Shl(by) => Some((6, by)),
        Opcode::Shr(by) => Some((2, by)),
        Opcode::Sar(by) => Some((4, by)),
        _ => None,
    }
}

/// The number of a register.
pub fn number(place: Place) -> u8 {
    match place {
        Place::Vector(number) => number,
        // An instruction cannot be masked by `k0`.
        Place::Bits(number) => number + 1,
        Place::Slot(_) => unreachable!("only an instruction's last operand can be in memory"),
    }
}

/// Two operands of which the first is in a register. They are swapped if need be.
pub fn register_first(a: Place, b: Place) -> (u8, Place) {
    match (a, b) {
        (Place::Slot(_), _) | (Place::Vector(..8), Place::Vector(8..)) => (number(b), a),
        _ => (number(a), b),
    }
}

/// What an EVEX prefix says beyond the instruction and its registers.
#[derive(Clone, Copy, Default)]
pub struct Evex {
    pub is_wide: bool,
    /// Its operand in memory is narrow all the same.
    pub reads_half: bool,
    /// The register that masks it, or 0.
    pub mask: u8,
    /// The lanes that the mask leaves out are cleared, and not kept.
    pub clears: bool,
}

/// An instruction's last operand.
#[derive(Clone, Copy)]
pub enum Operand {
    Place(Place),
    /// So many bytes from where a general register points.
    At(u8, i32),
    /// `[rdx + 2 * rax]`.
    Cell,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self::Place(place)
    }
}

/// An operand as the ModRM byte, the SIB byte and the displacement give it.
struct Address {
    sib: Option<u8>,
    mode: u8,
    register: u8,
    displacement: i32,
    bytes: usize,
}

pub struct Code {
    pub bytes: Vec<u8>,
    /// The offset at which each base points.
    bases: Vec<i32>,
}

impl Code {
    /// Starts a function. A short displacement goes `reach` slots to each side, for a narrow and for a
    /// wide instruction.
    pub fn new(touches: &[Touches], reach: [usize; 2]) -> Self {
        let bases = choose_bases(touches, reach).iter().map(|&slot| slot as i32 * SLOT).collect();
        let mut code = Self { bytes: vec![], bases };
        code.for_saved(0x50, SAVED);
        for (base, offset) in BASES.into_iter().zip(&code.bases) {
            // lea base, [rdi + offset]
            code.bytes.extend([0x48 | base >> 3 << 2, 0x8d, 0b10 << 6 | (base & 7) << 3 | RDI]);
            code.bytes.extend(offset.to_le_bytes());
        }
        code
    }

    /// Pushes or pops those of the caller's registers that are bases.
    fn for_saved(&mut self, opcode: u8, registers: impl IntoIterator<Item = u8>) {
        for register in registers.into_iter().filter(|it| BASES[..self.bases.len()].contains(it)) {
            self.bytes.extend([0x40 | register >> 3, opcode | register & 7]);
        }
    }

    /// A short displacement counts in units of `scale` bytes.
    fn address(&self, operand: impl Into<Operand>, scale: i32) -> Address {
        let direct =
            |mode, register, sib| Address { sib, mode, register, displacement: 0, bytes: 0 };
        let from = |register: u8, offset: i32| {
            let is_short = offset % scale == 0 && i8::try_from(offset / scale).is_ok();
            let (mode, displacement, bytes) =
                if is_short { (0b01, offset / scale, 1) } else { (0b10, offset, 4) };
            Address {
                sib: (register == RSP).then_some(RSP << 3 | RSP),
                mode,
                register,
                displacement,
                bytes,
            }
        };
        match operand.into() {
            Operand::Place(Place::Slot(slot)) => {
                let offset = slot as i32 * SLOT;
                let mut ways =
                    self.bases.iter().zip(BASES).map(|(base, it)| from(it, offset - base));
                ways.find(|it| it.bytes == 1).unwrap_or(from(RDI, offset))
            }
            Operand::Place(register) => direct(0b11, number(register), None),
            Operand::At(register, offset) => from(register, offset),
            Operand::Cell => direct(0b00, RSP, Some(1 << 6 | RAX << 3 | RDX)),
        }
    }

    /// Whether an operand is shorter after an EVEX prefix, which scales its displacement.
    pub fn favours_evex(&self, place: Place) -> bool {
        self.address(place, SLOT).bytes < self.address(place, 1).bytes
    }

    fn end(&mut self, opcode: u8, reg: u8, address: Address) {
        self.bytes.extend([opcode, address.mode << 6 | (reg & 7) << 3 | address.register & 7]);
        self.bytes.extend(address.sib);
        self.bytes.extend(&address.displacement.to_le_bytes()[..address.bytes]);
    }

    /// An instruction on the first eight general registers. Its opcode is the last of some bytes.
    pub fn general(&mut self, opcode: &[u8], reg: u8, last: Operand) {
        self.bytes.extend(&opcode[..opcode.len() - 1]);
        self.end(opcode[opcode.len() - 1], reg, self.address(last, 1));
    }

    /// `vpblendvb`.
    pub fn blend(&mut self, to: u8, select: u8, then: Place, otherwise: u8) {
        self.vex(Encoding::of(3, 0x4c), to, otherwise, then);
        self.bytes.push(select << 4);
    }

    /// An instruction on whole narrow vectors.
    pub fn vex(&mut self, encoding: Encoding, reg: u8, vvvv: u8, last: impl Into<Operand>) {
        self.vex_of_length(1, encoding, reg, vvvv, last);
    }

    pub fn vex_of_length(
        &mut self,
        length: u8,
        encoding: Encoding,
        reg: u8,
        vvvv: u8,
        last: impl Into<Operand>,
    ) {
        let (Encoding { prefix, map, w, opcode }, address) = (encoding, self.address(last, 1));
        let (not_r, not_b) = (!reg >> 3 & 1, !address.register >> 3 & 1);
        let rest = (!vvvv & 15) << 3 | length << 2 | prefix;
        if map == 1 && not_b == 1 && !w {
            self.bytes.extend([0xc5, not_r << 7 | rest]);
        } else {
            self.bytes.extend([
                0xc4,
                not_r << 7 | 1 << 6 | not_b << 5 | map,
                u8::from(w) << 7 | rest,
            ]);
        }
        self.end(opcode, reg, address);
    }

    pub fn evex(&mut self, evex: Evex, encoding: Encoding, reg: u8, vvvv: u8, last: Place) {
        let Encoding { prefix, map, w, opcode } = encoding;
        let address = self.address(last, SLOT << u8::from(evex.is_wide && !evex.reads_half));
        let not = |register: u8, bit: u8| !register >> bit & 1;
        let (rm, length) = (address.register, 1 + u8::from(evex.is_wide));
        self.bytes.extend([
            0x62,
            not(reg, 3) << 7 | not(rm, 4) << 6 | not(rm, 3) << 5 | not(reg, 4) << 4 | map,
            u8::from(w) << 7 | (!vvvv & 15) << 3 | 1 << 2 | prefix,
            u8::from(evex.clears) << 7 | length << 5 | not(vvvv, 4) << 3 | evex.mask,
        ]);
        self.end(opcode, reg, address);
    }

    /// Jumps unless one of some bits of `eax` is `set`.
    pub fn skip_unless_in_eax(&mut self, bits: u32, set: bool) -> usize {
        // not eax; test eax, bits; jz
        self.bytes.extend(if set { &[][..] } else { &[0xf7, 0xd0] });
        self.bytes.push(0xa9);
        self.bytes.extend(bits.to_le_bytes());
        self.skip_if_flag(true)
    }

    /// Jumps unless the first lane of a slot is `set`.
    pub fn skip_unless_in_slot(&mut self, slot: Place, set: bool) -> usize {
        // cmp byte [slot], all or none; jz
        let address = self.address(slot, 1);
        self.bytes.extend((address.register >= 8).then_some(0x41));
        self.end(0x80, 7, address);
        self.bytes.push(if set { 0 } else { 0xff });
        self.skip_if_flag(true)
    }

    /// Jumps if the zero flag is set, or else if the carry flag is.
    pub fn skip_if_flag(&mut self, zero: bool) -> usize {
        self.jump(&[0x0f, if zero { 0x84 } else { 0x82 }])
    }

    /// A jump to the matching [`Self::land`].
    pub fn jump(&mut self, opcode: &[u8]) -> usize {
        self.relative(opcode, 0);
        self.bytes.len()
    }

    /// An instruction that ends with the distance to a place in the code.
    pub fn relative(&mut self, opcode: &[u8], to: usize) {
        self.bytes.extend(opcode);
        self.bytes.extend((to.wrapping_sub(self.bytes.len() + 4) as u32).to_le_bytes());
    }

    pub fn land(&mut self, jump: usize) {
        let distance = (self.bytes.len() - jump) as u32;
        self.bytes[jump - 4..jump].copy_from_slice(&distance.to_le_bytes());
    }

    pub fn leave(&mut self) {
        self.for_saved(0x58, SAVED.into_iter().rev());
        // vzeroupper; ret
        self.bytes.extend([0xc5, 0xf8, 0x77, 0xc3]);
    }
}

/// Even slots, each of which reaches the most that those before it do not.
fn choose_bases(touches: &[Touches], reach: [usize; 2]) -> Vec<usize> {
    let (mut left, mut bases) = (touches.to_vec(), vec![]);
    let around = |base: usize, width: usize| {
        base.saturating_sub(reach[width])..(base + reach[width]).min(touches.len())
    };
    while bases.len() < BASES.len() {
        let mut before = vec![[0; 2]];
        for (slot, [narrow, wide]) in left.iter().enumerate() {
            before.push([before[slot][0] + narrow, before[slot][1] + wide]);
        }
        let gain = |base: usize| -> u32 {
            let reached = [0, 1].map(|width| (around(base, width), width));
            reached
                .iter()
                .map(|(it, width)| before[it.end][*width] - before[it.start][*width])
                .sum()
        };
        let best = (0..touches.len()).step_by(2).max_by_key(|&base| gain(base));
        // Setting a base takes as long as a few displacements.
        let Some(base) = best.filter(|&base| gain(base) > 4) else { break };
        (0..2).for_each(|width| left[around(base, width)].iter_mut().for_each(|it| it[width] = 0));
        bases.push(base);
    }
    bases
}
