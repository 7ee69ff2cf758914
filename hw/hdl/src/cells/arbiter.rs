//! The round-robin arbiter.

use crate::prelude::*;

/// Grants one of up to `N` requests in the same clock, in turn, from requester 0 on.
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

    /// The requesters up to and including the last winner.
    served: Reg<D, Bits<N>>,
}

impl<D: Domain, const N: usize, const S: usize> Logic for Arbiter<D, N, S> {
    #[hdl_gen]
    fn update(&mut self) {
        let all = self.requests.val();
        /// The requests whose turn has not passed. Both winners are found at once.
        let ahead = all & !self.served.q();
        self.grant.next = if ahead.any() { lowest_one(ahead) } else { lowest_one(all) };
        self.winner.next = if ahead.any() { lowest_index(ahead) } else { lowest_index(all) };
        if self.accept.val() && all.any() {
            self.served.set(!if ahead.any() { above_lowest(ahead) } else { above_lowest(all) });
        }
    }
}
