//! What all threads of a shift can see, and how they wait for one another.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::{Duration, Instant};

use super::mail::Flag;

/// How long a thread spins before it lets others have its core.
const SPIN: Duration = Duration::from_micros(40);

#[derive(Default)]
pub struct Board {
    /// Once the shift is over, one more than its last edge.
    end: Flag,
    /// A thread has panicked, so nobody must wait for it.
    broken: Flag,
}

impl Board {
    pub fn end_after(&self, edge: u64) {
        self.end.0.store(edge + 1, Release);
    }

    /// None while the shift goes on.
    pub fn last_edge(&self) -> Option<u64> {
        self.end.0.load(Acquire).checked_sub(1)
    }

    /// Gives how long it took. If that is long, `meanwhile` is called again and again with the time.
    #[inline]
    pub fn wait(
        &self,
        mut is_ready: impl FnMut() -> bool,
        meanwhile: impl Fn(Duration),
    ) -> Duration {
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
                assert!(self.broken.0.load(Relaxed) == 0, "another thread of the engine panicked");
                meanwhile(waited);
                thread::yield_now();
            }
        }
    }
}

/// Marks the board as broken if it is dropped in a panic.
pub struct Alarm(pub Arc<Board>);

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.broken.0.fetch_or(thread::panicking().into(), Relaxed);
    }
}
