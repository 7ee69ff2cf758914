//! Runs a block in rust-hdl on random inputs, as the oracle for its netlist and its Verilog.

use num_bigint::BigUint;
use tesla_export::netlist::leaves;
use tesla_hw::reflect::bridge::{has_changed, update_all};
use tesla_hw::reflect::{Direction, Kind, Part, Shape, load_bits, store_bits};

/// The pins at one instant. All clocks toggle together, and inputs change while they are low.
pub struct Step {
    pub inputs: Vec<BigUint>,
    pub outputs: Vec<BigUint>,
}

/// How many steps hold the reset.
pub const RESET_STEPS: usize = 4;

pub fn witness(block: &mut dyn Part, clocks: usize) -> Vec<Step> {
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    let step = |time: usize| {
        ports(block, Direction::In, &mut |port, shape| {
            let mut words = port.value();
            match shape {
                Shape::Clock(_) => {
                    words[0] = (time as u64 % 2) | u64::from(time < RESET_STEPS) << 1
                }
                _ if time.is_multiple_of(2) => random.fill(&mut words, shape),
                _ => {}
            }
            port.drive(&words);
        });
        let settled = (0..1000).any(|_| {
            update_all(block);
            !has_changed(block)
        });
        assert!(settled, "rust-hdl does not settle");
        Step { inputs: pins(block, Direction::In), outputs: pins(block, Direction::Out) }
    };
    (0..2 * clocks).map(step).collect()
}

fn ports(part: &mut dyn Part, wanted: Direction, visit: &mut dyn FnMut(&mut dyn Part, &Shape)) {
    let mut index = 0;
    while let Some(member) = part.member_mut(index) {
        match member.kind() {
            Kind::Signal(direction, shape) if direction == wanted => visit(member, &shape),
            Kind::List | Kind::Interface(_) => ports(member, wanted, visit),
            _ => {}
        }
        index += 1;
    }
}

fn pins(block: &mut dyn Part, direction: Direction) -> Vec<BigUint> {
    let mut values = vec![];
    ports(block, direction, &mut |port, shape| {
        let words = port.value();
        for leaf in leaves(shape) {
            let mut value = BigUint::ZERO;
            for bit in 0..leaf.shape.width() {
                value.set_bit(bit as u64, load_bits(&words, leaf.offset + bit, 1) == 1);
            }
            values.push(value);
        }
    });
    values
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 >> 8
    }

    /// Random leaves, often all zeros or all ones, since carries and comparisons turn on those.
    fn fill(&mut self, words: &mut [u64], shape: &Shape) {
        for leaf in leaves(shape) {
            if let Shape::Enum { width, variants, .. } = leaf.shape {
                let code = variants[self.next() as usize % variants.len()].1;
                store_bits(words, leaf.offset, *width, code);
                continue;
            }
            let style = self.next() % 8;
            for bit in 0..leaf.shape.width() {
                let value = if style < 2 { style } else { self.next() & 1 };
                store_bits(words, leaf.offset + bit, 1, value);
            }
        }
    }
}
