//! Fair choice among as many requesters as a configuration has.

use crate::prelude::*;

const INDEX_BITS: usize = 8;

/// Picks one of a list of requests in the same clock, in turn. Unlike an [`Arbiter`], it takes its
/// size from a value, not from its type.
///
/// While a request stands, no other is accepted twice.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct RoundRobin<D: Domain> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Who wants a turn.
    pub requests: Vec<Signal<In, bool>>,
    /// The winner takes its turn in this clock.
    pub accept: Signal<In, bool>,
    /// Begin again with the first requester.
    pub restart: Signal<In, bool>,
    /// The winner's index, if there is a request.
    pub winner: Signal<Out, Maybe<Bits<INDEX_BITS>>>,

    /// The requester after the last winner.
    first: Reg<D, Bits<INDEX_BITS>>,
}

impl<D: Domain> RoundRobin<D> {
    /// A choice among 1 to 256 `requesters`, which starts with the first.
    pub fn new(requesters: usize) -> Self {
        assert!((1..=1 << INDEX_BITS).contains(&requesters), "cannot choose among {requesters}");
        Self { requests: repeat(requesters, Signal::default), ..Self::default() }
    }
}

impl<D: Domain> Logic for RoundRobin<D> {
    #[hdl_gen]
    fn update(&mut self) {
        /// The lowest request, and the lowest from `first` up.
        let (mut lowest, mut ahead) = (Maybe::default(), Maybe::default());
        for (i, request) in self.requests.iter().enumerate() {
            let found = Maybe::new(true, i.to_bits::<INDEX_BITS>());
            if request.val() && !lowest.valid {
                lowest = found;
            }
            if request.val() && !ahead.valid && self.first.q() <= found.data {
                ahead = found;
            }
        }
        self.winner.next = if ahead.valid { ahead } else { lowest };
        if self.restart.val() {
            self.first.set(0.into());
        } else if self.accept.val() && self.winner.val().valid {
            self.first.set(self.winner.val().data + 1);
        }
    }
}

/// Joins several streams into one, taking from each in turn. Latency 1; one payload a clock.
#[derive(LogicBlock, Part)]
pub struct Merge<D: Domain, T: Wire> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Payloads in. A stream is ready only while it is valid.
    pub push: Vec<Receiver<T>>,
    /// Payloads out.
    pub pop: Sender<T>,

    turn: RoundRobin<D>,
    stage: Stage<D, T>,
}

impl<D: Domain, T: Wire> Merge<D, T> {
    /// A merge of 1 to 256 `streams`.
    pub fn new(streams: usize) -> Self {
        let push = repeat(streams, Receiver::default);
        Self { push, turn: RoundRobin::new(streams), ..Self::default() }
    }
}

impl<D: Domain, T: Wire> Logic for Merge<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        let (winner, room) = (self.turn.winner.val(), self.stage.push.ready.val());
        self.turn.restart.next = false;
        self.turn.accept.next = room;
        self.stage.push.offer(winner.valid, self.push[0].data.val());
        for (i, push) in self.push.iter_mut().enumerate() {
            self.turn.requests[i].next = push.valid.val();
            push.accept(winner.data == i as u64 && push.valid.val() && room);
            if winner.data == i as u64 {
                self.stage.push.data.next = push.data.val();
            }
        }
        connect(&mut self.stage.pop, &mut self.pop);
    }
}
