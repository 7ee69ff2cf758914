//! Two threads that exchange messages in step: each sends one, then receives one, and so on.
//!
//! A message is written and read in place. Two places take turns, and no lock is needed: before a
//! thread writes its message `n` it has received the other's `n - 1`, which that sent only after it
//! had read message `n - 2`, the last in the same place.
#![expect(unsafe_code, reason = "a lock costs a trip between cores, and atomics a store a word")]

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::super::host::{prefetch, prefetch_to_write};
use super::super::vector::Vector;

const VECTORS_IN_A_LINE: usize = 2;

/// What a receiver watches, in a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Flag {
    /// How many messages had been sent with this one.
    number: AtomicU64,
    is_closed: AtomicBool,
}

struct Place {
    flag: Flag,
    vectors: Box<[UnsafeCell<Vector>]>,
}

// SAFETY: only a `Link` reaches the vectors, and only in its turn.
unsafe impl Sync for Place {}

/// One thread's end.
pub struct Link {
    outward: Arc<[Place; 2]>,
    inward: Arc<[Place; 2]>,
    /// The messages that it has sent, and received.
    sent: u64,
    received: u64,
}

impl Place {
    fn new(length: usize) -> Self {
        Self {
            flag: Flag::default(),
            vectors: (0..length).map(|_| UnsafeCell::default()).collect(),
        }
    }

    fn message(&self) -> *mut [Vector] {
        let first = UnsafeCell::raw_get(self.vectors.as_ptr());
        std::ptr::slice_from_raw_parts_mut(first, self.vectors.len())
    }

    /// Something in each cache line of the message.
    fn lines(&self) -> impl Iterator<Item = &UnsafeCell<Vector>> {
        self.vectors.iter().step_by(VECTORS_IN_A_LINE).chain(self.vectors.last())
    }
}

impl Link {
    /// Two ends, which send messages of so many vectors.
    pub fn pair(lengths: [usize; 2]) -> [Self; 2] {
        let routes = lengths.map(|length| Arc::new([length; 2].map(Place::new)));
        [0, 1].map(|end| {
            let (outward, inward) = (routes[end].clone(), routes[1 - end].clone());
            Self { outward, inward, sent: 0, received: 0 }
        })
    }

    /// Gets the lines for the next message back from the receiver's cache, ahead of time.
    pub fn prepare(&self) {
        self.outward[self.sent as usize % 2].lines().for_each(prefetch_to_write);
    }

    #[inline]
    pub fn send(&mut self, write: impl FnOnce(&mut [Vector])) {
        assert_eq!(self.sent, self.received, "it is not this end's turn to send");
        let place = &self.outward[self.sent as usize % 2];
        // SAFETY: the other end has read the last message here, and waits for the flag to read again.
        write(unsafe { &mut *place.message() });
        self.sent += 1;
        place.flag.number.store(self.sent, Release);
    }

    /// Whether the next message has come, or never will.
    #[inline]
    pub fn is_ready(&self) -> bool {
        let Flag { number, is_closed } = &self.inward[self.received as usize % 2].flag;
        number.load(Acquire) > self.received || is_closed.load(Acquire)
    }

    /// The next message, if it has come.
    #[inline]
    pub fn receive(&mut self) -> Option<&[Vector]> {
        assert_eq!(self.sent, self.received + 1, "it is not this end's turn to receive");
        let place = &self.inward[self.received as usize % 2];
        (place.flag.number.load(Acquire) > self.received).then(|| {
            self.received += 1;
            place.lines().for_each(prefetch);
            // SAFETY: the other end writes here again only after this one has sent, which it cannot
            // do while the message is borrowed.
            unsafe { &*place.message() }
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.outward.iter().for_each(|place| place.flag.is_closed.store(true, Release));
    }
}

#[cfg(test)]
mod tests {
    use super::super::channel::wait;
    use super::*;

    #[test]
    fn every_message_arrives_whole_and_in_order() {
        let talk = |mut link: Link, mine: u16, length| {
            for edge in 0..5000 {
                link.prepare();
                link.send(|message| message.fill(Vector::splat(2 * edge + mine)));
                wait(|| link.is_ready(), |_| {});
                assert_eq!(
                    link.receive().unwrap(),
                    vec![Vector::splat(2 * edge + 1 - mine); length]
                );
            }
        };
        let [first, second] = Link::pair([40, 7]);
        std::thread::scope(|scope| {
            scope.spawn(|| talk(second, 1, 40));
            talk(first, 0, 7);
        });
    }

    #[test]
    fn a_message_outlives_its_sender_and_none_is_awaited_after_it() {
        let [mut stays, mut leaves] = Link::pair([1, 1]);
        stays.send(|_| {});
        assert!(!stays.is_ready() && stays.receive().is_none());
        leaves.send(|message| message[0] = Vector::splat(5));
        drop(leaves);
        assert_eq!(stays.receive().unwrap(), [Vector::splat(5)]);
        stays.send(|_| {});
        assert!(stays.is_ready() && stays.receive().is_none());
    }

    #[test]
    #[should_panic(expected = "not this end's turn")]
    fn an_end_cannot_get_ahead() {
        let [mut link, _other] = Link::pair([1, 1]);
        (0..2).for_each(|_| link.send(|_| {}));
    }
}
