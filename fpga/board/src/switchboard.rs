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
    facts: Vec<Constant<Word>>,
    for_chip: Signal<Local, bool>,
    for_board: Signal<Local, bool>,
    register: Signal<Local, Bits<3>>,
    writes: Signal<Local, bool>,
    own: Signal<Local, Answer>,
    running: Reg<Memory, bool>,
    answers: Reg<Memory, bool>,
}

impl Switchboard {
    pub fn new(config: &Config, map: RamMap) -> Self {
        let facts = [serial::IDENTITY, serial::VERSION, serial::fingerprint(config), map.bytes()];
        Self { facts: facts.map(|fact| constant(fact as usize)).into(), ..Self::default() }
    }
}

impl Logic for Switchboard {
    #[hdl_gen]
    fn update(&mut self) {
        // In reset the chip would never answer.
        self.for_chip.next =
            (self.access.val().data.address >> CHIP_BITS) == CHIP && self.running.q.val();
        self.for_board.next = (self.access.val().data.address >> BOARD_BITS) == BOARD;
        self.to_chip.next = self.access.val();
        self.to_chip.next.valid = self.access.val().valid && self.for_chip.val();
        self.to_ram.next = self.access.val();
        self.to_ram.next.valid =
            self.access.val().valid && !self.for_chip.val() && !self.for_board.val();

        self.register.next = self.access.val().data.address.get_bits::<3>(2);
        self.answers.d.next = self.access.val().valid && self.for_board.val();
        self.writes.next =
            self.access.val().valid && self.for_board.val() && self.access.val().data.write;
        self.forget.next = self.writes.val() && self.register.val() == WRITTEN;
        if self.writes.val() && self.register.val() == RUN {
            self.running.d.next = self.access.val().data.data.get_bit(0);
        }
        self.run.next = self.running.q.val();

        self.own.next.refused = self.register.val() != RUN && self.register.val() != WRITTEN;
        self.own.next.data = self.written.val();
        if self.register.val() == RUN {
            self.own.next.data = bits::<32>(0).replace_bit(0, self.running.q.val());
        }
        for i in 0..self.facts.len() {
            if self.register.val() == i.to_bits::<3>() {
                self.own.next.refused = self.access.val().data.write;
                self.own.next.data = self.facts[i].val();
            }
        }

        self.answer.next = self.from_ram.val();
        if self.answers.q.val() {
            self.answer.next.valid = true;
            self.answer.next.data = self.own.val();
        } else if self.from_chip.val().valid {
            self.answer.next = self.from_chip.val();
        }
    }
}
