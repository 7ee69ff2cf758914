//! From the rays' answers back to their instructions.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;
use tesla_ray::Answer;
use tesla_vocabulary::Fault;

use crate::types::{Dispatch, FaultRecord, LaneIndex, Pc, Physical, Row, RowWrite};
use crate::types::{ScoreboardTag, WarpResources, bits_for};

/// The most instructions that wait for rays.
pub const TRACING_WARPS: usize = 16;

/// The place of one of them.
pub type Place = Bits<{ bits_for(TRACING_WARPS) }>;

/// A ray's tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Owner {
    /// Its thread's place in the warp,
    pub thread: Bits<{ bits_for(WARP_SIZE) }>,
    /// and its instruction's in the table.
    pub place: Place,
}

/// What an answer needs of its instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Destination {
    d: Maybe<Physical>,
    resources: WarpResources,
    pc: Pc,
}

/// The table of the instructions whose rays are under way.
///
/// It writes an answer's four words to its one thread, a word a clock. An instruction retires two
/// clocks after its last.
#[derive(LogicBlock, Part)]
pub struct TracingWarps {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Instructions, each before its first ray's answer.
    pub instructions: Receiver<Dispatch>,
    /// The place that the next gets.
    pub place: Signal<Out, Place>,
    /// The answers, each with an [`Owner`] as its tag.
    pub hits: Receiver<Answer>,
    /// Their words.
    pub write: Sender<RowWrite>,
    /// The instruction that has all its results.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,
    /// An answer's fault.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,

    /// For each place: whether it is taken,
    taken: Reg<Shader, Bits<TRACING_WARPS>>,
    /// the rays that it waits for,
    awaited: [Reg<Shader, Bits<6>>; TRACING_WARPS],
    /// and its instruction.
    destinations: Ram<Shader, Destination, { Place::BITS }>,
    tags: Ram<Shader, ScoreboardTag, { Place::BITS }>,
    /// The answer that is being written,
    answer: Stage<Shader, Answer>,
    /// and its next word.
    word: Reg<Shader, Bits<2>>,
    /// A tag has been read.
    retiring: Reg<Shader, bool>,
}

#[hdl_fn]
impl TracingWarps {
    /// Gives the place whose answer is written to its end in this clock.
    fn write_back(&mut self) -> Maybe<Place> {
        connect(&mut self.hits, &mut self.answer.push);
        self.destinations.read(self.hits.fire(), self.hits.data.val().tag.cast::<Owner>().place);

        let Maybe { valid, data: Answer { hit, tag, fault, address } } = self.answer.pop.offered();
        let Owner { thread, place } = tag.cast::<Owner>();
        let (Destination { d, resources, pc }, word) = (self.destinations.data(), self.word.q());
        let value = hit.cast::<Array<Word, 4>>()[word.index()];
        let write = RowWrite {
            register: d.data + word.resize(),
            beat: thread.get_bits(LaneIndex::BITS),
            lanes: one_hot(thread.resize::<{ LaneIndex::BITS }>()),
            row: Row::from_fn(|_| value),
        };
        self.write.offer(valid && d.valid, write);
        self.word.set(word + self.write.fire());
        let done = valid && (!d.valid || (self.write.ready.val() && word.all()));
        self.answer.pop.accept(done);

        let record = FaultRecord { fault, resources, threads: one_hot(thread), pc, address };
        self.fault_record.next = Maybe::new(done && fault != Fault::None, record);
        Maybe::new(done, place)
    }
}

impl Logic for TracingWarps {
    #[hdl_gen]
    fn update(&mut self) {
        let taken = self.taken.q();
        let free: Place = lowest_index(!taken);
        self.place.next = free;
        self.instructions.accept(!taken.all());
        let Maybe { valid: enters, data: Dispatch { tag, d, resources, pc, mask, .. } } =
            self.instructions.taken();
        self.destinations.write(enters, free, Destination { d, resources, pc });
        self.tags.write(enters, free, tag);

        let answered = self.write_back();
        let rays = count_ones(mask);
        for (i, awaited) in self.awaited.iter_mut().enumerate() {
            if enters && free == i as u64 {
                awaited.set(rays);
            } else if answered.is(i.to_bits()) {
                assert!(awaited.q().any(), "an answer is awaited");
                awaited.set(awaited.q() - 1);
            }
        }

        let waiting: Bits<TRACING_WARPS> = self.awaited.iter().mask(|it| it.q().any());
        let complete = taken & !waiting;
        self.tags.read(complete.any(), lowest_index(complete));
        self.retiring.set(complete.any());
        self.retire.next = Maybe::new(self.retiring.q(), self.tags.data());
        let entering: Bits<TRACING_WARPS> = if enters { one_hot(free) } else { 0.into() };
        self.taken.set((taken | entering) & !lowest_one(complete));
    }
}
