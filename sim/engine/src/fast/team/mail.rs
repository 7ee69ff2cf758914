//! Carries state between threads: a letter each way after every edge. A shift ends when the engine's
//! own thread drops its post, and each other does so when it misses a letter.

use std::time::{Duration, Instant};

use super::super::piece::Piece;
use super::letter::Format;
use super::link::Link;

/// How long a thread spins before it lets others have its core.
const SPIN: Duration = Duration::from_micros(40);

/// One thread's ways to and from each other.
#[derive(Default)]
pub struct Post(Vec<Route>);

struct Route {
    link: Link,
    outward: Format,
    inward: Format,
}

/// Joins two posts, with a [`Format::pair`] for the letters from each.
pub fn connect([a, b]: [&mut Post; 2], [[from_a, to_b], [from_b, to_a]]: [[Format; 2]; 2]) {
    let [at_a, at_b] = Link::pair([from_a.length(), from_b.length()]);
    a.0.push(Route { link: at_a, outward: from_a, inward: to_a });
    b.0.push(Route { link: at_b, outward: from_b, inward: to_b });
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

impl Post {
    /// Sends the state after an edge.
    pub fn send(&mut self, pieces: &[Piece]) {
        for Route { link, outward, .. } in &mut self.0 {
            link.send(|letter| outward.pack(pieces, letter));
        }
    }

    /// Takes in a letter from each other thread, and gives how long it waited, with `meanwhile` as in
    /// [`wait`]. None if one of them will send no more.
    pub fn receive(
        &mut self,
        pieces: &mut [Piece],
        meanwhile: impl Fn(Duration),
    ) -> Option<Duration> {
        let mut waited = Duration::ZERO;
        for Route { link, inward, .. } in &mut self.0 {
            waited += wait(|| link.is_ready(), &meanwhile);
            inward.unpack(pieces, link.receive()?);
            link.prepare();
        }
        Some(waited)
    }
}
