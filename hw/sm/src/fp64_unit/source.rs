//! One source of a double-precision instruction.

use tesla_hdl::prelude::*;

use crate::types::{LANES, Physical, Row};

/// Reads a pair of registers in eight clocks, and hands it out a thread at a time.
///
/// A float or an integer comes with the register after it, which the lane ignores.
#[derive(LogicBlock, Part)]
pub struct Source {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Read the pair that begins with this register.
    pub start: Signal<In, Maybe<Maybe<Physical>>>,
    /// The read of its low word, at once, and that of its high word four clocks later.
    pub read: Signal<Out, Maybe<Maybe<Physical>>>,
    /// Their rows.
    pub row: Signal<In, Row>,
    /// The first threads can be looked up from the next clock on.
    pub arrives: Signal<Out, bool>,
    /// Look a thread up:
    pub running: Signal<In, bool>,
    /// this one. They come in order.
    pub thread: Signal<In, Bits<5>>,
    /// Its double, one clock later.
    pub operand: Signal<Out, Bits<64>>,

    register: Reg<Shader, Maybe<Physical>>,
    /// Which of the eight rows is on `row`.
    cursor: Reg<Shader, Maybe<Bits<3>>>,
    /// The low and the high word, by beat.
    words: [Ram<Shader, Row, 2>; 2],
    lane: Reg<Shader, Bits<3>>,
    lanes: [Mux<Word, 3>; 2],
}

impl Source {
    /// A source that holds nothing yet.
    pub fn new() -> Self {
        Self { lanes: std::array::from_fn(|_| Mux::new(LANES)), ..Self::default() }
    }
}

impl Logic for Source {
    #[hdl_gen]
    fn update(&mut self) {
        self.read.next.valid = self.cursor.q.val().data == 3;
        self.read.next.data.valid = self.register.q.val().valid;
        self.read.next.data.data = self.register.q.val().data + 1;
        if self.start.val().valid {
            self.read.next = self.start.val();
            self.register.d.next = self.start.val().data;
            self.cursor.d.next.valid = true;
        }
        if self.cursor.q.val().valid {
            self.cursor.d.next.valid = !self.cursor.q.val().data.all();
            self.cursor.d.next.data = self.cursor.q.val().data + 1;
        }
        self.arrives.next = self.cursor.q.val().data == 4;

        if self.running.val() {
            self.lane.d.next = self.thread.val().get_bits::<3>(0);
        }
        for word in 0..2 {
            self.words[word].write.next = self.cursor.q.val().valid
                && self.cursor.q.val().data.get_bits::<1>(2) == word.to_bits::<1>();
            self.words[word].write_address.next = self.cursor.q.val().data.get_bits::<2>(0);
            self.words[word].write_data.next = self.row.val();
            // A row is read only once, as the next instruction's may land before it is used up.
            self.words[word].read.next =
                self.running.val() && !self.thread.val().get_bits::<3>(0).any();
            self.words[word].read_address.next = self.thread.val().get_bits::<2>(3);
            self.lanes[word].select.next = self.lane.q.val();
            for lane in 0..LANES {
                self.lanes[word].inputs[lane].next = self.words[word].read_data.val()[lane];
            }
        }
        self.operand.next = (bit_cast::<64, 32>(self.lanes[1].chosen.val()) << 32)
            | bit_cast::<64, 32>(self.lanes[0].chosen.val());
    }
}
