//! The one handshake.
//!
//! A payload moves at a rising edge at which `valid` and `ready` are both high. `valid` never waits
//! for `ready`, and once it is high it stays high, with `data` still, until the payload has moved.
//! `ready` may wait for `valid`.

use crate::prelude::*;

/// The port on which a block offers payloads.
#[bundle(Receiver)]
pub struct Sender<T: Wire> {
    /// A payload is on offer.
    pub valid: Signal<Out, bool>,
    /// The payload.
    pub data: Signal<Out, T>,
    /// The receiver takes it.
    pub ready: Signal<In, bool>,
}

// A block drives its own sender as it drives a sub-block's receiver, so both have all methods.
macro_rules! handshake {
    ($($end:ident),*) => {$(
        #[hdl_fn]
        impl<T: Wire> $end<T> {
            /// Offers `data`, if `valid`.
            pub fn offer(&mut self, valid: bool, data: T) {
                self.valid.next = valid;
                self.data.next = data;
            }

            /// Takes what is on offer, if `ready`.
            pub fn accept(&mut self, ready: bool) {
                self.ready.next = ready;
            }

            /// Whether a payload moves in this clock.
            pub fn fire(&self) -> bool {
                self.valid.val() && self.ready.val()
            }

            /// The payload on offer.
            pub fn offered(&self) -> Maybe<T> {
                Maybe::new(self.valid.val(), self.data.val())
            }

            /// The payload that moves in this clock.
            pub fn taken(&self) -> Maybe<T> {
                Maybe::new(self.fire(), self.data.val())
            }
        }
    )*};
}
handshake!(Sender, Receiver);
