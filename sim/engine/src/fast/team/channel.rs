//! Carries state between threads: a message each way after every edge. An epoch ends when the engine's
//! own thread drops its endpoint, and each other does so when it misses a message.

use std::time::{Duration, Instant};

use super::super::partition::Partition;
use super::super::vector::Vector;
use super::link::Link;
use super::message::Format;

/// How long a thread spins before it lets others have its core.
const SPIN: Duration = Duration::from_micros(40);

/// One thread's ends of its channels to each other thread.
#[derive(Default)]
pub struct Endpoint(Vec<Channel>);

struct Channel {
    link: Link<Vector>,
    outward: Format,
    inward: Format,
}

/// Joins two endpoints, with a [`Format::pair`] for the messages from each.
pub fn connect([a, b]: [&mut Endpoint; 2], [[from_a, to_b], [from_b, to_a]]: [[Format; 2]; 2]) {
    let [at_a, at_b] = Link::pair([from_a.length(), from_b.length()]);
    a.0.push(Channel { link: at_a, outward: from_a, inward: to_a });
    b.0.push(Channel { link: at_b, outward: from_b, inward: to_b });
}

/// Gives how long it took. If that is long, `meanwhile` is called again and again with the time.
#[inline]
pub fn wait(mut is_ready: impl FnMut() -> bool, meanwhile: impl Fn(Duration)) -> Duration {
    if is_ready() {
        return Duration::ZERO;
    }
    let began = Instant::now();
    loop {
        for _ in 0..64 {
            std::hint::spin_loop();
            if is_ready() {
                return began.elapsed();
            }
        }
        let waited = began.elapsed();
        if waited > SPIN {
            meanwhile(waited);
            std::thread::yield_now();
        }
    }
}

impl Endpoint {
    /// Sends the state after an edge.
    pub fn send(&mut self, partitions: &[Partition]) {
        for Channel { link, outward, .. } in &mut self.0 {
            link.send(|message| outward.pack(partitions, message));
        }
    }

    /// Takes in a message from each other thread, and gives how long it waited, with `meanwhile` as in
    /// [`wait`]. None if one of them will send no more.
    pub fn receive(
        &mut self,
        partitions: &mut [Partition],
        meanwhile: impl Fn(Duration),
    ) -> Option<Duration> {
        let mut waited = Duration::ZERO;
        for Channel { link, inward, .. } in &mut self.0 {
            waited += wait(|| link.is_ready(), &meanwhile);
            link.receive(|message| inward.unpack(partitions, message))?;
            link.prepare();
        }
        Some(waited)
    }
}
