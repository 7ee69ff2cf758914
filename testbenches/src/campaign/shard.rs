//! One machine's part of a run.

use std::str::FromStr;

use crate::harness::Share;

/// Part `I` of `N`, as `I/N` gives it.
#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0.
    index: u32,
    count: u32,
}

impl Shard {
    /// Whether the item at this place in a list is this shard's.
    pub fn has(self, place: u32) -> bool {
        place % self.count == self.index
    }

    /// This shard's part of some cases.
    pub fn of(self, cases: Share) -> Share {
        cases.split(self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').map(|(index, count)| (number(index), number(count))) {
            Some((Some(index @ 1..), Some(count))) if index <= count => {
                Ok(Self { index: index - 1, count })
            }
            _ => Err("expected I/N with I from 1 to N, such as 2/8"),
        }
    }
}
