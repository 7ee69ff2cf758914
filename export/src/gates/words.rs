//! The netlist's operations as gates. A word is its bits, the lowest first.

use super::graph::{Graph, HIGH, LOW, Literal};
use crate::netlist::{Binary, Reduce};

pub(super) type Word = Vec<Literal>;

pub(super) fn is_set(words: &[u64], bit: usize) -> bool {
    words[bit / 64] >> (bit % 64) & 1 == 1
}

pub(super) fn not(word: &[Literal]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

/// Whether an operation with a result of this width is one that SAT solvers find hard.
pub(super) fn is_costly(kind: Binary, width: usize) -> bool {
    match kind {
        Binary::Mul => width > 16,
        Binary::Add | Binary::Sub | Binary::Shl | Binary::Shr => width > 32,
        _ => false,
    }
}

impl Graph {
    pub fn reduce(&mut self, kind: Reduce, word: &[Literal]) -> Literal {
        match kind {
            Reduce::Any => self.any(word.iter().copied()),
            Reduce::All => !self.any(not(word)),
            Reduce::Parity => word.iter().fold(LOW, |odd, &bit| self.xor(odd, bit)),
        }
    }

    pub fn binary(&mut self, kind: Binary, a: &[Literal], b: &[Literal]) -> Word {
        match kind {
            Binary::And => self.bitwise(Self::and, a, b),
            Binary::Or => self.bitwise(Self::or, a, b),
            Binary::Xor => self.bitwise(Self::xor, a, b),
            Binary::Add => self.sum(a, b, LOW).0,
            Binary::Sub => self.sum(a, &not(b), HIGH).0,
            Binary::Mul => self.product(a, b),
            Binary::Shl => self.shift_left(a, b),
            Binary::Shr => {
                let mirrored: Word = a.iter().rev().copied().collect();
                self.shift_left(&mirrored, b).into_iter().rev().collect()
            }
            Binary::Eq => vec![!self.differ(a, b)],
            Binary::Lt => vec![!self.sum(a, &not(b), HIGH).1],
            Binary::LtSigned => {
                let below = self.binary(Binary::Lt, a, b)[0];
                let signs_differ = self.xor(a[a.len() - 1], b[b.len() - 1]);
                vec![self.xor(below, signs_differ)]
            }
        }
    }

    pub fn differ(&mut self, a: &[Literal], b: &[Literal]) -> Literal {
        let differences = self.bitwise(Self::xor, a, b);
        self.any(differences)
    }

    pub fn choose(&mut self, select: Literal, then: &[Literal], otherwise: &[Literal]) -> Word {
        self.bitwise(|graph, then, otherwise| graph.mux(select, then, otherwise), then, otherwise)
    }

    /// The entry at `address`, of a table that has all that it can name.
    pub fn look_up(&mut self, table: &[Word], address: &[Literal]) -> Word {
        let Some((&top, rest)) = address.split_last() else { return table[0].clone() };
        let (low, high) = table.split_at(table.len() / 2);
        let (low, high) = (self.look_up(low, rest), self.look_up(high, rest));
        self.choose(top, &high, &low)
    }

    fn bitwise(
        &mut self,
        gate: impl Fn(&mut Self, Literal, Literal) -> Literal,
        a: &[Literal],
        b: &[Literal],
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    /// The sum, and the carry out of it.
    fn sum(&mut self, a: &[Literal], b: &[Literal], mut carry: Literal) -> (Word, Literal) {
        let mut sum = vec![];
        for (&a, &b) in a.iter().zip(b) {
            let half = self.xor(a, b);
            sum.push(self.xor(half, carry));
            let (generated, passed) = (self.and(a, b), self.and(half, carry));
            carry = self.or(generated, passed);
        }
        (sum, carry)
    }

    fn product(&mut self, a: &[Literal], b: &[Literal]) -> Word {
        let mut product = vec![LOW; a.len()];
        for (place, &digit) in b.iter().enumerate() {
            let row: Word = a.iter().map(|&bit| self.and(bit, digit)).collect();
            let (sum, carry) = self.sum(&product.split_off(place), &row, LOW);
            product.extend(sum);
            product.push(carry);
        }
        product
    }

    fn shift_left(&mut self, word: &[Literal], amount: &[Literal]) -> Word {
        let mut word = word.to_vec();
        for (place, &digit) in amount.iter().enumerate() {
            let distance = word.len().min(1 << place.min(31));
            let moved = [&vec![LOW; distance], &word[..word.len() - distance]].concat();
            word = self.choose(digit, &moved, &word);
        }
        word
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gates on constants fold to constants, which makes the graph its own simulator.
    #[test]
    fn each_operation_is_exact_on_all_operands_of_four_bits() {
        let word = |number: i32, width| (0..width).map(move |bit| (number >> bit & 1 == 1).into());
        let signed = |number: i32| number << 28;
        for (a, b) in (0..16).flat_map(|a| (0..16).map(move |b| (a, b))) {
            let (graph, [x, y]) =
                (&mut Graph::new(), [a, b].map(|it| Word::from_iter(word(it, 4))));
            for (kind, wanted, width) in [
                (Binary::And, a & b, 4),
                (Binary::Or, a | b, 4),
                (Binary::Xor, a ^ b, 4),
                (Binary::Add, a + b, 4),
                (Binary::Sub, a - b, 4),
                (Binary::Mul, a * b, 8),
                (Binary::Shl, a << b, 4),
                (Binary::Shr, a >> b, 4),
                (Binary::Eq, (a == b).into(), 1),
                (Binary::Lt, (a < b).into(), 1),
                (Binary::LtSigned, (signed(a) < signed(b)).into(), 1),
            ] {
                let wanted = Word::from_iter(word(wanted, width));
                assert_eq!(graph.binary(kind, &x, &y), wanted, "{kind:?} of {a} and {b}");
            }
            let reduced = [Reduce::Any, Reduce::All, Reduce::Parity].map(|it| graph.reduce(it, &x));
            assert_eq!(reduced, [a != 0, a == 15, a.count_ones() % 2 == 1].map(Literal::from));
            let table: Vec<Word> = (0..16).map(|at| word(at ^ b, 4).collect()).collect();
            assert_eq!(graph.look_up(&table, &x), Word::from_iter(word(a ^ b, 4)));
        }
    }
}
