//! Where the threads' time goes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::super::partition::Part;
use super::super::vector::Vectors;

/// One edge in so many is timed. A prime keeps in step with no pattern of clocks or pipelines.
const TIMED: u64 = 7;
/// About how many times a mean is made of.
const MEMORY: u64 = 16;

/// A number that one thread writes, in a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Meter(AtomicU64);

#[derive(Clone)]
pub struct Meters {
    /// For each part, [`MEMORY`] times the nanoseconds that it has lately taken for an edge.
    parts: Arc<[Meter]>,
    /// For each thread, all the nanoseconds that it has waited for messages.
    waits: Arc<[Meter]>,
}

impl Meters {
    pub fn new(parts: usize, threads: usize) -> Self {
        let meters = |count| (0..count).map(|_| Meter::default()).collect();
        Self { parts: meters(parts), waits: meters(threads) }
    }

    /// Runs the parts of an edge, and times them if it is that edge's turn.
    #[inline]
    pub fn runner(&self, edge: u64) -> impl FnMut(&mut Part, &mut Vectors, &mut [u16]) {
        let mut last = None;
        move |part, vectors, crossing_cells| {
            let began = edge.is_multiple_of(TIMED).then(|| last.unwrap_or_else(Instant::now));
            part.run(vectors, crossing_cells);
            if let Some(began) = began {
                self.note(part.number, *last.insert(Instant::now()) - began);
            }
        }
    }

    /// Keeps a running mean, on which a thread's loss of its core has little effect.
    fn note(&self, part: usize, time: Duration) {
        let sum = self.parts[part].0.load(Relaxed);
        let time = (time.as_nanos() as u64).min(4 * sum / MEMORY + 1000);
        self.parts[part].0.store(sum - sum / MEMORY + time, Relaxed);
    }

    /// The nanoseconds that each part has lately taken for an edge.
    pub fn times(&self) -> Vec<f64> {
        self.parts.iter().map(|sum| (sum.0.load(Relaxed) / MEMORY) as f64).collect()
    }

    #[inline]
    pub fn note_wait(&self, thread: usize, time: Duration) {
        let sum = &self.waits[thread].0;
        sum.store(sum.load(Relaxed) + time.as_nanos() as u64, Relaxed);
    }

    /// All the nanoseconds that each thread has waited.
    pub fn waits(&self) -> Vec<u64> {
        self.waits.iter().map(|sum| sum.0.load(Relaxed)).collect()
    }
}
