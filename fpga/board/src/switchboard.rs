//! The board's address map, and its own registers.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::ADDRESS_BITS;
use tesla_isa::host::serial::{self, BOARD_BASE, BoardRegister, CHIP_BASE, RamMap};

use super::{Access, Answer};

/// The bits of an address within the board's registers.
const BOARD_BITS: u64 = 5;
/// And within the chip's.
const CHIP_BITS: u64 = ADDRESS_BITS as u64;
const CHIP: u64 = CHIP_BASE as u64 >> CHIP_BITS;
const BOARD: u64 = BOARD_BASE as u64 >> BOARD_BITS;
const RUN: u64 = BoardRegister::Run as u64;
const WRITTEN: u64 = BoardRegister::Written as u64;

/// Hands each of the bridge's accesses to the chip, to the board's registers, which are here, or to
/// the RAM, which refuses what is not its own.
///
/// Memory domain. It adds no latency, and its registers answer in the next clock.
#[derive(LogicBlock, Part)]
pub(super) struct Switchboard {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The bridge's access.
    pub access: Signal<In, Maybe<Access>>,
    /// Its answer.
    pub answer: Signal<Out, Maybe<Answer>>,
    /// The access, if it is for the chip.
    pub to_chip: Signal<Out, Maybe<Access>>,
    /// The chip's answer.
    pub from_chip: Signal<In, Maybe<Answer>>,
    /// The access, if it is for the RAM.
    pub to_ram: Signal<Out, Maybe<Access>>,
    /// The RAM's answer.
    pub from_ram: Signal<In, Maybe<Answer>>,
    /// The chip is out of reset. Straight from a register.
    pub run: Signal<Out, bool>,
    /// The pieces of the RAM that the chip has written to.
    pub written: Signal<In, Word>,
    /// Clears them.
    pub forget: Signal<Out, bool>,

    /// The registers that never change, in order.
    _facts: [u32; 4],
    running: Reg<Memory, bool>,
    answers: Reg<Memory, bool>,
}

impl Switchboard {
    pub fn new(config: &Config, map: RamMap) -> Self {
        let facts = [serial::IDENTITY, serial::VERSION, serial::fingerprint(config), map.bytes()];
        Self { _facts: facts, ..Self::default() }
    }
}

impl Logic for Switchboard {
    #[hdl_gen]
    fn update(&mut self) {
        let (access, running) = (self.access.val(), self.running.q());
        /// In reset the chip would never answer.
        let for_chip = access.data.address >> CHIP_BITS == CHIP && running;
        let for_board = access.data.address >> BOARD_BITS == BOARD;
        self.to_chip.next = access.when(for_chip);
        self.to_ram.next = access.when(!for_chip && !for_board);
        self.answers.set(access.valid && for_board);

        let register = access.data.address.get_bits::<3>(2);
        let writes = access.valid && for_board && access.data.write;
        self.forget.next = writes && register == WRITTEN;
        if writes && register == RUN {
            self.running.set(access.data.data.get_bit(0));
        }
        self.run.next = running;

        let mut own = Answer {
            refused: register != RUN && register != WRITTEN,
            data: if register == RUN { running.unpack() } else { self.written.val() },
        };
        for (i, fact) in self._facts.iter().enumerate() {
            if register == i as u64 {
                own = Answer { refused: access.data.write, data: fact.to_bits() };
            }
        }

        let (chip, ram) = (self.from_chip.val(), self.from_ram.val());
        self.answer.next = if self.answers.q() {
            assert!(!chip.valid && !ram.valid, "the board's registers answer alone");
            Maybe::new(true, own)
        } else if chip.valid {
            assert!(!ram.valid, "the chip answers alone");
            chip
        } else {
            ram
        };
    }
}
