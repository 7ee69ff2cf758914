//! The front end: from a PC to a decoded instruction, through the caches.

mod cache;
mod decoder;
mod fills;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response};

pub use cache::{Cache, CacheGeometry, CacheOffset};
pub use decoder::Decoder;
pub use fills::FillSwitch;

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
            instructions: Cache::new(Purpose::Code, CacheGeometry::of_instructions(config)),
            constants: Cache::new(Purpose::Constant, CacheGeometry::of_constants(config)),
            decoder: Decoder::new(config),
            ..Self::default()
        }
    }
}

impl Logic for FrontEnd {
    #[hdl_gen]
    fn update(&mut self) {
        let (launch, fetch) = (self.launch.val(), self.fetch.val());
        let (instructions, constants) = (&mut self.instructions, &mut self.constants);

        // Clock 0: look the instruction up.
        let in_code = fetch.data < launch.code_length;
        instructions.lookup.next = fetch.when(in_code).map(|pc| pc.resize() << 3);
        let found = instructions.hit.val();
        let missed = Caches { instruction: fetch.valid && in_code && !found, constant: false };
        let past_end = fetch.valid && !in_code;
        self.outcome[0].set(Outcome { found, past_end, has_constant: false, missed });

        // Clock 1: the word goes to the decoder.
        self.decoder.word.next =
            Maybe::new(self.outcome[0].q().found, instructions.double_word.val());
        self.outcome[1].set(self.outcome[0].q());

        // Clock 2: decode, and look a constant operand up.
        let decoding = self.outcome[1].q();
        self.decoder.registers.next = launch.registers;
        self.decoder.drawing.next = launch.drawing;
        self.decoder.past_end.next = decoding.past_end;
        if decoding.found || decoding.past_end {
            self.decoded.set(self.decoder.decoded.val());
        }
        let operand = self.decoder.constant.val().when(decoding.found);
        constants.lookup.next = if operand.valid { operand } else { self.constant_load.offered() };
        self.constant_load.accept(!operand.valid && constants.hit.val());
        let missed = Caches { constant: operand.valid && !constants.hit.val(), ..decoding.missed };
        self.outcome[2].set(Outcome { has_constant: operand.valid, missed, ..decoding });

        // Clock 3: answer.
        let answering = self.outcome[2].q();
        self.constant_word.next = constants.word.val();
        self.fetched.next = Fetched { missed: answering.missed, instruction: self.decoded.q() };
        if answering.has_constant {
            self.fetched.next.instruction.value = constants.word.val();
        }

        // Fills.
        instructions.base.next = launch.code_base;
        instructions.invalidate.next = self.invalidate.val();
        connect(&mut instructions.requests, &mut self.requests[0]);
        instructions.response.next = self.responses[0].val();
        constants.base.next = launch.constant_base;
        constants.invalidate.next = self.invalidate.val();
        connect(&mut constants.requests, &mut self.requests[1]);
        constants.response.next = self.responses[1].val();

        self.hits.next = Caches { instruction: found, constant: constants.hit.val() };
        self.misses.next = Caches {
            instruction: instructions.fill_begins.val(),
            constant: constants.fill_begins.val(),
        };
        self.filling.next =
            Caches { instruction: instructions.filling.val(), constant: constants.filling.val() };
    }
}
