//! Two threads that exchange messages in step: each sends one, then receives one, and so on.
//!
//! Each way is a ring buffer of whole messages, in which they are written and read in place.

use rtrb::{Consumer, Producer, RingBuffer};

use super::super::host::{prefetch, prefetch_to_write};

/// The messages in a ring. Two would do, but the sender asks the receiver's cache how far that has
/// read only when the ring seems full.
const MESSAGES: usize = 8;
const LINE_BYTES: usize = 64;

/// One thread's end.
pub struct Link<T> {
    outward: Producer<T>,
    inward: Consumer<T>,
    /// The items in a message that it sends, and in one that it receives.
    lengths: [usize; 2],
}

/// Something in each cache line of a message.
fn lines<T>(message: &[T]) -> impl Iterator<Item = &T> {
    message.iter().step_by((LINE_BYTES / size_of::<T>()).max(1)).chain(message.last())
}

impl<T: Default> Link<T> {
    /// Two ends, which send messages of so many items. An empty one gets an item, so that it is noticed.
    pub fn pair(lengths: [usize; 2]) -> [Self; 2] {
        let [a, b] = lengths.map(|length| length.max(1));
        let [(from_a, to_b), (from_b, to_a)] = [a, b].map(|it| RingBuffer::new(MESSAGES * it));
        [
            Self { outward: from_a, inward: to_a, lengths: [a, b] },
            Self { outward: from_b, inward: to_b, lengths: [b, a] },
        ]
    }

    /// Gets the lines for the next message back from the receiver's cache, ahead of time.
    pub fn prepare(&mut self) {
        if let Ok(mut place) = self.outward.write_chunk_uninit(self.lengths[0]) {
            lines(place.as_mut_slices().0).for_each(prefetch_to_write);
        }
    }

    #[inline]
    pub fn send(&mut self, write: impl FnOnce(&mut [T])) {
        let mut place = self.outward.write_chunk(self.lengths[0]).expect("the ends keep in step");
        write(place.as_mut_slices().0);
        place.commit_all();
    }

    /// Whether the next message has come, or never will.
    #[inline]
    pub fn is_ready(&self) -> bool {
        !self.inward.is_empty() || self.inward.is_abandoned()
    }

    /// Reads the next message, if it has come.
    #[inline]
    pub fn receive<R>(&mut self, read: impl FnOnce(&[T]) -> R) -> Option<R> {
        let place = self.inward.read_chunk(self.lengths[1]).ok()?;
        let (message, _) = place.as_slices();
        lines(message).for_each(prefetch);
        let result = read(message);
        place.commit_all();
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::super::channel::wait;
    use super::*;

    #[test]
    fn every_message_arrives_whole_and_in_order() {
        let talk = |mut link: Link<u32>, mine: u32, length| {
            for edge in 0..5000 {
                link.prepare();
                link.send(|message| message.fill(2 * edge + mine));
                wait(|| link.is_ready(), |_| {});
                assert_eq!(link.receive(<[_]>::to_vec), Some(vec![2 * edge + 1 - mine; length]));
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
        assert!(!stays.is_ready() && stays.receive(|_| {}).is_none());
        leaves.send(|message| message[0] = 5);
        drop(leaves);
        assert_eq!(stays.receive(|message| message[0]), Some(5));
        stays.send(|_| {});
        assert!(stays.is_ready() && stays.receive(|_| {}).is_none());
    }

    #[test]
    fn an_empty_message_is_awaited_like_any_other() {
        let [mut sender, mut receiver] = Link::<u8>::pair([0, 0]);
        assert!(!receiver.is_ready());
        sender.send(|_| {});
        assert!(receiver.is_ready() && receiver.receive(|_| {}).is_some() && !receiver.is_ready());
    }
}
