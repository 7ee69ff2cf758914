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

    /// The lowest request, and the lowest from `first` up.
    lowest: Signal<Local, Maybe<Bits<INDEX_BITS>>>,
    ahead: Signal<Local, Maybe<Bits<INDEX_BITS>>>,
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
        dff_setup!(self, clock, first);
        self.lowest.next.valid = false;
        self.lowest.next.data = 0.into();
        self.ahead.next = self.lowest.val();
        for i in 0..self.requests.len() {
            if self.requests[i].val() && !self.lowest.val().valid {
                self.lowest.next.valid = true;
                self.lowest.next.data = i.to_bits::<INDEX_BITS>();
            }
            if self.requests[i].val()
                && !self.ahead.val().valid
                && self.first.q.val() <= i.to_bits::<INDEX_BITS>()
            {
                self.ahead.next.valid = true;
                self.ahead.next.data = i.to_bits::<INDEX_BITS>();
            }
        }
        self.winner.next = self.lowest.val();
        if self.ahead.val().valid {
            self.winner.next = self.ahead.val();
        }
        if self.restart.val() {
            self.first.d.next = 0.into();
        } else if self.accept.val() && self.winner.val().valid {
            self.first.d.next = self.winner.val().data + 1;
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
        clock!(self, clock, turn, stage);
        self.turn.restart.next = false;
        self.turn.accept.next = self.stage.push.ready.val();
        self.stage.push.valid.next = self.turn.winner.val().valid;
        self.stage.push.data.next = self.push[0].data.val();
        for i in 0..self.push.len() {
            self.turn.requests[i].next = self.push[i].valid.val();
            self.push[i].ready.next = false;
            if self.turn.winner.val().data == i.to_bits::<INDEX_BITS>() {
                self.stage.push.data.next = self.push[i].data.val();
                self.push[i].ready.next = self.push[i].valid.val() && self.stage.push.ready.val();
            }
        }
        Stream::join(&mut self.stage.pop, &mut self.pop);
    }
}
