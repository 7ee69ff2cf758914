//! A stand-in for an SM, whose batches take any time.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::batch::{Batch, Fill, Notice, NoticeKind};
use tesla_hw::memory::link::{Purpose, Request, Response};
use tesla_hw::prelude::*;
use tesla_isa::graphics::shading::MAX_WORDS;
use tesla_sim::engine::Engine;

use super::scene::Scene;
use super::shader::Thread;
use crate::harness::{Agent, Sink, Source, Stalls};
use crate::random::Random;

/// How the SMs hold a TPC up.
#[derive(Clone, Debug, Default)]
pub struct Temper {
    pub stalls: [Stalls; 2],
    /// The most clocks before a batch's first output, or before a `Draw` is answered.
    pub slowness: usize,
    /// Outputs come for some threads at a time, after others that they replace, and past the end.
    pub is_untidy: bool,
}

#[derive(Default)]
struct Slot {
    /// Its shared memory, since it was last free.
    words: Vec<u32>,
    /// If it runs: whether that is pixels, when it speaks, and what it has yet to say.
    running: Option<(bool, usize, VecDeque<Request>)>,
}

/// An SM, which finds its threads' records as a batch says, and runs the scene's shaders on them.
pub struct Sm<'a> {
    scene: &'a Scene,
    deliveries: Sink<Response>,
    notices: Source<Request>,
    slots: Vec<Slot>,
    /// When it answers the `Draw`, if it has yet to.
    ready_at: Option<usize>,
    /// The quads of each batch of pixels.
    pub pixel_batches: Vec<usize>,
    temper: Temper,
    random: Random,
    now: usize,
}

impl<'a> Sm<'a> {
    pub fn new(
        engine: &Engine,
        number: usize,
        slots: usize,
        scene: &'a Scene,
        temper: &Temper,
        seed: u64,
    ) -> Self {
        let [early, late] = temper.stalls.clone();
        Self {
            scene,
            deliveries: Sink::new(engine, &format!("to_sms[{number}]"), early),
            notices: Source::new(engine, &format!("from_sms[{number}]"), late),
            slots: repeat(slots, Slot::default),
            ready_at: None,
            pixel_batches: vec![],
            temper: temper.clone(),
            random: Random::new(seed),
            now: 0,
        }
    }

    /// A `Draw` is on its way.
    pub fn hear_draw(&mut self) {
        self.ready_at = Some(self.now + 1 + self.random.below(self.temper.slowness + 1));
    }

    /// Whether it runs a batch of pixels, or else one of vertices.
    pub fn runs(&self, pixels: bool) -> bool {
        self.slots.iter().flat_map(|slot| &slot.running).any(|it| it.0 == pixels)
    }

    /// It has nothing left to say.
    pub fn is_silent(&self) -> bool {
        self.ready_at.is_none()
            && self.notices.waiting.is_empty()
            && !self.runs(false)
            && !self.runs(true)
    }

    fn take(&mut self, message: Response) -> TestCaseResult {
        let number = message.tag.index().wrapping_sub(0xc0);
        let slot = self.slots.get_mut(number).ok_or(TestCaseError::fail("no such slot"))?;
        prop_assert!(self.ready_at.is_none(), "a batch may have overtaken the `Draw`");
        prop_assert!(slot.running.is_none() && !message.write, "a message for a slot that runs");
        slot.words.resize(self.scene.linkage.batch_bytes() as usize / 4, 0xdead_beef);
        if message.last {
            return self.start(number, message.data.unpack());
        }
        let Fill { words, first, count } = message.data.unpack();
        for (place, word) in (first.index()..).zip(words).take(count.index()) {
            *slot.words.get_mut(place).ok_or(TestCaseError::fail("a fill past the slot"))? =
                word.to_u32();
        }
        Ok(())
    }

    fn start(
        &mut self,
        number: usize,
        Batch { layout, entry, last_thread }: Batch,
    ) -> TestCaseResult {
        let (linkage, threads) = (self.scene.linkage, last_thread.index() + 1);
        let (shader, wanted) = match layout.pixels {
            true => (&self.scene.pixel_shader, (linkage.pixel_entry, linkage.primitive_stride())),
            false => (&self.scene.vertex_shader, (linkage.vertex_entry, linkage.vertex_stride())),
        };
        prop_assert_eq!(
            (entry.to_u32(), layout.stride.to_u32()),
            wanted,
            "the entry and the stride"
        );
        if layout.pixels {
            let quads = &layout.quads.0[..threads / 4];
            let is_next =
                |pair: &[tesla_hw::memory::batch::QuadOffset]| pair[1].record - pair[0].record <= 1;
            prop_assert!(threads % 4 == 0 && quads.windows(2).all(is_next), "{:?}", quads);
            self.pixel_batches.push(quads.len());
        }
        let words = std::mem::take(&mut self.slots[number].words);
        let outputs = Vec::from_iter((0..threads).map(|thread| {
            let quad = layout.quads[thread / 4];
            let record = if layout.pixels { quad.record.index() } else { thread };
            let (dx, dy) = (2 * quad.dx.index() + thread % 2, 2 * quad.dy.index() + thread / 2 % 2);
            let record = &words[record * layout.stride.index()..];
            shader.run(&Thread { record, dx: dx as u32, dy: dy as u32 })
        }));
        let mut said = self.rows(number, &outputs, layout.pixels);
        said.push_back(self.notice(NoticeKind::Ended, number));
        let time = self.now + self.random.below(self.temper.slowness + 1);
        self.slots[number].running = Some((layout.pixels, time, said));
        Ok(())
    }

    /// A notice with junk in all that it does not use.
    fn notice(&mut self, kind: NoticeKind, slot: usize) -> Request {
        let notice = Notice { kind, slot: slot.to_bits(), ..self.random.wire() };
        Request { purpose: Purpose::Output, address: notice.unpack(), ..self.random.wire() }
    }

    fn rows(&mut self, slot: usize, outputs: &[Vec<u32>], pixels: bool) -> VecDeque<Request> {
        let (linkage, words, random) = (self.scene.linkage, outputs[0].len(), &mut self.random);
        let is_used = |word: &usize| {
            !pixels || [true, linkage.gives_depth, linkage.discards][word.saturating_sub(3)]
        };
        let mut rows = VecDeque::new();
        for (beat, threads) in outputs.chunks(8).enumerate() {
            let all = (1_u32 << threads.len()) - 1;
            for word in (0..words).filter(is_used) {
                let row = |word: usize, lanes: u32, mut data: Array<Word, 8>, is_true: bool| {
                    let taking_part = || (0..8).filter(move |lane| lanes >> lane & 1 == 1);
                    for lane in taking_part().filter(|_| is_true) {
                        data[lane] = threads[lane][word].to_bits();
                    }
                    let (word, beat, slot) = (word.to_bits(), beat.to_bits(), slot.to_bits());
                    let address = Notice { word, beat, slot, kind: NoticeKind::Row }.unpack();
                    let byte_mask =
                        taking_part().map(|lane| 15_u32 << (4 * lane)).sum::<u32>().to_bits();
                    Request {
                        purpose: Purpose::Output,
                        address,
                        byte_mask,
                        data,
                        ..Request::default()
                    }
                };
                let is_untidy = self.temper.is_untidy && random.one_in(3);
                let first = if is_untidy { all & random.bits() as u32 } else { all };
                rows.push_back(row(word, first, random.wire(), true));
                if is_untidy {
                    rows.push_front(row(word, all, random.wire(), false));
                    rows.push_back(row(word, all & !first, random.wire(), true));
                    let past = (word | 1 << random.below(MAX_WORDS.ilog2() as usize)).max(words);
                    rows.push_back(row(past, all, random.wire(), false));
                }
            }
        }
        rows
    }
}

impl Agent for Sm<'_> {
    fn drive(&mut self, engine: &mut Engine) {
        if self.notices.waiting.is_empty() {
            let (first, now) = (self.random.below(self.slots.len()), self.now);
            let (before, after) = self.slots.split_at_mut(first);
            let mut turns = after.iter_mut().chain(before).map(|slot| &mut slot.running);
            if let Some(running) = turns.find(|it| it.as_ref().is_some_and(|it| it.1 <= now)) {
                self.notices.extend(running.as_mut().and_then(|it| it.2.pop_front()));
                running.take_if(|it| it.2.is_empty());
            } else if self.ready_at.take_if(|time| *time <= now).is_some() {
                let slot = self.random.below(8);
                let ready = self.notice(NoticeKind::Ready, slot);
                self.notices.extend([ready]);
            }
        }
        self.deliveries.drive(engine);
        self.notices.drive(engine);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.now += 1;
        self.deliveries.sample(engine)?;
        self.notices.sample(engine)?;
        self.deliveries.received.pop().map_or(Ok(()), |message| self.take(message))
    }
}
