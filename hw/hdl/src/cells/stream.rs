//! The one handshake.
//!
//! A payload moves at a rising edge at which `valid` and `ready` are both high. `valid` never waits
//! for `ready`, and once it is high it stays high, with `data` still, until the payload has moved.
//! `ready` may wait for `valid`.

use ast::{VerilogLink, VerilogLinkDetails};

use crate::prelude::*;

/// The port on which a block offers payloads.
#[derive(LogicInterface, Part)]
#[part(interface)]
pub struct Sender<T: Wire> {
    /// A payload is on offer.
    pub valid: Signal<Out, bool>,
    /// The payload.
    pub data: Signal<Out, T>,
    /// The other side takes it.
    pub ready: Signal<In, bool>,
}

/// The port on which a block takes payloads.
#[derive(LogicInterface, Part)]
#[part(interface)]
pub struct Receiver<T: Wire> {
    /// A payload is on offer.
    pub valid: Signal<In, bool>,
    /// The payload.
    pub data: Signal<In, T>,
    /// This side takes it.
    pub ready: Signal<Out, bool>,
}

/// Wires ports together in `#[hdl_gen]` code: `Stream::join(&mut self.from, &mut self.to)`.
pub struct Stream;

impl Stream {
    /// Payloads flow from `source` (a child's sender or the block's own receiver) to `sink` (a
    /// child's receiver or the block's own sender).
    pub fn join<T: Wire>(source: &mut impl Port<T>, sink: &mut impl Port<T>) {
        sink.offer(source.offered());
        source.take(sink.taken());
    }

    #[doc(hidden)]
    pub fn join_hdl(_: &str, source: &str, sink: &str) -> Vec<VerilogLink> {
        let wire = |name: &str| VerilogLinkDetails {
            my_name: format!(".{name}"),
            owner_name: source.to_owned(),
            other_name: sink.to_owned(),
        };
        vec![
            VerilogLink::Forward(wire("valid")),
            VerilogLink::Forward(wire("data")),
            VerilogLink::Backward(wire("ready")),
        ]
    }
}

/// Either end of a stream.
pub trait Port<T> {
    fn offered(&self) -> (bool, T);
    fn offer(&mut self, offer: (bool, T));
    fn taken(&self) -> bool;
    fn take(&mut self, ready: bool);
}

macro_rules! port {
    ($($end:ident),*) => {$(
        impl<T: Wire> Port<T> for $end<T> {
            fn offered(&self) -> (bool, T) {
                (self.valid.val(), self.data.val())
            }
            fn offer(&mut self, offer: (bool, T)) {
                (self.valid.next, self.data.next) = offer;
            }
            fn taken(&self) -> bool {
                self.ready.val()
            }
            fn take(&mut self, ready: bool) {
                self.ready.next = ready;
            }
        }
    )*};
}
port!(Sender, Receiver);
