//! The round-robin arbiter.

use crate::prelude::*;

/// Grants one of up to `N` requests in the same clock, in turn.
///
/// A standing request is granted before `N` other grants have been accepted.
#[derive(LogicBlock, Part)]
pub struct Arbiter<D: Domain, const N: usize, const S: usize> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// One bit for each requester.
    pub requests: Signal<In, Bits<N>>,
    /// The grant is used in this clock, so the turn moves on.
    pub accept: Signal<In, bool>,
    /// The winner's bit; empty without a request.
    pub grant: Signal<Out, Bits<N>>,
    /// The winner's index.
    pub winner: Signal<Out, Bits<S>>,

    /// The lowest request, and the lowest whose turn has not passed: both are found at once.
    first: Lowest<N, S>,
    ahead: Lowest<N, S>,
    later: Signal<Local, Bits<N>>,
    /// The requesters up to and including the last winner.
    served: Reg<D, Bits<N>>,
}

impl<D: Domain, const N: usize, const S: usize> Arbiter<D, N, S> {
    /// An arbiter that starts with requester 0.
    pub fn new() -> Self {
        Self { first: Lowest::new(), ahead: Lowest::new(), ..Self::default() }
    }
}

impl<D: Domain, const N: usize, const S: usize> Logic for Arbiter<D, N, S> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, served);
        self.first.mask.next = self.requests.val();
        self.ahead.mask.next = self.requests.val() & !self.served.q.val();
        self.grant.next = self.first.one_hot.val();
        self.winner.next = self.first.index.val();
        self.later.next = self.first.above.val();
        if (self.requests.val() & !self.served.q.val()).any() {
            self.grant.next = self.ahead.one_hot.val();
            self.winner.next = self.ahead.index.val();
            self.later.next = self.ahead.above.val();
        }
        if self.accept.val() && self.requests.val().any() {
            self.served.d.next = !self.later.val();
        }
    }
}
