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
