//! The front end: from a PC to a decoded instruction, through the caches.

mod cache;
mod decoder;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response};

pub use cache::{Cache, CacheOffset, Geometry};
pub use decoder::Decoder;

use super::types::{Caches, Decoded, Fetched, Launch, Pc};

/// Clocks from a fetch to its answer.
pub const FETCH_LATENCY: usize = 3;

/// Fetches and decodes instructions, and fills in their constant operands.
///
/// Shader domain. A fetch is answered `FETCH_LATENCY` clocks later, with an instruction or a miss.
/// The load/store unit borrows the constant cache in the clocks in which no fetch needs it.
#[derive(LogicBlock, Part)]
pub struct FrontEnd {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// Empties both caches.
    pub invalidate: Signal<In, bool>,

    /// The instruction wanted.
    pub fetch: Signal<In, Maybe<Pc>>,
    /// The answer.
    pub fetched: Signal<Out, Fetched>,
    /// The load/store unit's lookup, taken when it hits.
    pub constant_load: Receiver<CacheOffset>,
    /// Its word, one clock later.
    pub constant_word: Signal<Out, Word>,

    /// Fills: the instruction cache's, then the constant cache's.
    pub requests: [Sender<Request>; 2],
    /// Their data.
    pub responses: [Signal<In, Maybe<Response>>; 2],
    /// The caches that wait for a line.
    pub filling: Signal<Out, Caches>,
    /// The caches that hit in this clock.
    pub hits: Signal<Out, Caches>,
    /// The caches that begin a fill in this clock.
    pub misses: Signal<Out, Caches>,

    instructions: Cache,
    constants: Cache,
    decoder: Decoder,
    /// What became of the fetch of one clock ago, of two, and of three.
    outcome: [Reg<Shader, Outcome>; FETCH_LATENCY],
    decoded: Reg<Shader, Decoded>,
    constant_operand: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Outcome {
    /// There is something to decode.
    found: bool,
    past_end: bool,
    has_constant: bool,
    missed: Caches,
}

impl FrontEnd {
    /// The front end with the configuration's caches.
    pub fn new(config: &Config) -> Self {
        Self {
            instructions: Cache::new(Purpose::Code, Geometry::of_instructions(config)),
            constants: Cache::new(Purpose::Constant, Geometry::of_constants(config)),
            decoder: Decoder::new(config),
            ..Self::default()
        }
    }
}

impl Logic for FrontEnd {
    #[hdl_gen]
    fn update(&mut self) {
        // Clock 0: look the instruction up.
        self.instructions.lookup.next.valid =
            self.fetch.val().valid && self.fetch.val().data < self.launch.val().code_length;
        self.instructions.lookup.next.data = bit_cast::<23, 20>(self.fetch.val().data) << 3;
        self.outcome[0].d.next.past_end =
            self.fetch.val().valid && self.fetch.val().data >= self.launch.val().code_length;
        self.outcome[0].d.next.found = self.instructions.hit.val();
        self.outcome[0].d.next.has_constant = false;
        self.outcome[0].d.next.missed.instruction = self.fetch.val().valid
            && self.fetch.val().data < self.launch.val().code_length
            && !self.instructions.hit.val();
        self.outcome[0].d.next.missed.constant = false;

        // Clock 1: the word goes to the decoder.
        self.decoder.word.next.valid = self.outcome[0].q.val().found;
        self.decoder.word.next.data = self.instructions.double_word.val();
        self.outcome[1].d.next = self.outcome[0].q.val();

        // Clock 2: decode, and look a constant operand up.
        self.decoder.registers.next = self.launch.val().registers;
        self.decoder.past_end.next = self.outcome[1].q.val().past_end;
        if self.outcome[1].q.val().found || self.outcome[1].q.val().past_end {
            self.decoded.d.next = self.decoder.decoded.val();
        }
        self.constant_operand.next =
            self.outcome[1].q.val().found && self.decoder.constant.val().valid;
        self.constants.lookup.next.valid =
            self.constant_operand.val() || self.constant_load.valid.val();
        self.constants.lookup.next.data = self.constant_load.data.val();
        if self.constant_operand.val() {
            self.constants.lookup.next.data = self.decoder.constant.val().data;
        }
        self.constant_load.ready.next = !self.constant_operand.val() && self.constants.hit.val();
        self.outcome[2].d.next = self.outcome[1].q.val();
        self.outcome[2].d.next.has_constant = self.constant_operand.val();
        self.outcome[2].d.next.missed.constant =
            self.constant_operand.val() && !self.constants.hit.val();

        // Clock 3: answer.
        self.constant_word.next = self.constants.word.val();
        self.fetched.next.missed = self.outcome[2].q.val().missed;
        self.fetched.next.instruction = self.decoded.q.val();
        if self.outcome[2].q.val().has_constant {
            self.fetched.next.instruction.value = self.constants.word.val();
        }

        self.instructions.base.next = self.launch.val().code_base;
        self.instructions.invalidate.next = self.invalidate.val();
        connect(&mut self.instructions.requests, &mut self.requests[0]);
        self.instructions.response.next = self.responses[0].val();
        self.filling.next.instruction = self.instructions.filling.val();
        self.hits.next.instruction = self.instructions.hit.val();
        self.misses.next.instruction = self.instructions.fill_begins.val();

        self.constants.base.next = self.launch.val().constant_base;
        self.constants.invalidate.next = self.invalidate.val();
        connect(&mut self.constants.requests, &mut self.requests[1]);
        self.constants.response.next = self.responses[1].val();
        self.filling.next.constant = self.constants.filling.val();
        self.hits.next.constant = self.constants.hit.val();
        self.misses.next.constant = self.constants.fill_begins.val();
    }
}
