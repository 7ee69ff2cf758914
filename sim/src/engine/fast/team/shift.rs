//! Threads at work on one division of the pieces. A new division gets new threads.
//!
//! Every thread has a list of all pieces, in which those of other threads are empty: what it would
//! import from them comes by mail. The engine's own thread calls each edge,
//! does its share, and goes on to other domains and to its caller without waiting for the others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::super::piece::{self, Home, Piece};
use super::Meters;
use super::mail::{Flag, Inbox, Outbox, Packing, route};
use crate::engine::Domains;

/// How long a thread spins before it lets others have its core.
const SPIN: Duration = Duration::from_micros(40);
/// How long a worker waits for the next edge before it sleeps.
const IDLE: Duration = Duration::from_millis(1);
/// Set in the call once there are no more edges.
const OVER: u64 = 1 << 32;

#[derive(Default)]
struct Board {
    /// The last edge that was called.
    call: Flag,
    /// A thread has panicked, so nobody must wait for it.
    broken: Flag,
}

#[derive(Default)]
struct Post {
    inboxes: Vec<Inbox>,
    outboxes: Vec<Outbox>,
}

pub struct Shift {
    board: Arc<Board>,
    post: Post,
    workers: Vec<JoinHandle<Vec<Piece>>>,
    edge: u32,
}

impl Shift {
    /// Gives each piece to the thread that `owners` names; the caller's is number 0.
    pub fn start(pieces: &mut [Piece], owners: &[usize], domain: Domains, meters: &Meters) -> Self {
        for index in (0..owners.len()).filter(|&it| pieces[it].domain == domain).collect::<Vec<_>>()
        {
            piece::import(pieces, index);
        }
        let threads: BTreeSet<usize> = owners.iter().copied().collect();
        let mut posts: Vec<Post> = threads.iter().map(|_| Post::default()).collect();
        for (sender, &from) in threads.iter().enumerate() {
            for (receiver, &to) in threads.iter().enumerate().filter(|it| it.0 != sender) {
                let (outbox, inbox) = route(pieces, &traffic(pieces, owners, from, to));
                posts[sender].outboxes.push(outbox);
                posts[receiver].inboxes.push(inbox);
            }
        }
        let (board, mut posts) = (Arc::<Board>::default(), posts.into_iter());
        let post = posts.next().unwrap_or_default();
        let hire = |(&thread, post): (&usize, Post)| {
            let mut own: Vec<Piece> = owners.iter().map(|_| Piece::default()).collect();
            for (index, _) in owners.iter().enumerate().filter(|it| *it.1 == thread) {
                std::mem::swap(&mut own[index], &mut pieces[index]);
            }
            let (board, meters) = (board.clone(), meters.clone());
            thread::spawn(move || work(own, post, domain, &board, &meters))
        };
        let workers = threads.iter().skip(1).zip(posts).map(hire).collect();
        Self { board, post, workers, edge: 0 }
    }

    /// Calls an edge and takes in the results of the last. Gives how long it waited for them.
    pub fn begin_edge(&mut self, pieces: &mut [Piece]) -> Duration {
        let last = self.edge;
        self.edge = last.wrapping_add(1);
        self.board.call.0.store(self.edge.into(), Release);
        let wake = |_| self.workers.iter().for_each(|worker| worker.thread().unpark());
        let receive = |inbox: &Inbox| self.board.wait(|| inbox.receive(pieces, last), wake);
        let waited = self.post.inboxes.iter().map(receive).sum();
        self.post.outboxes.iter().for_each(|outbox| outbox.prepare(self.edge));
        waited
    }

    pub fn end_edge(&mut self, pieces: &[Piece]) {
        self.post.outboxes.iter_mut().for_each(|outbox| outbox.send(pieces, self.edge));
    }

    /// Lets the threads finish the last edge, and takes their pieces back.
    pub fn end(mut self, pieces: &mut [Piece]) {
        self.dismiss();
        for worker in self.workers.drain(..) {
            let theirs = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            for (piece, theirs) in pieces.iter_mut().zip(theirs) {
                if theirs.domain != Domains::default() {
                    *piece = theirs;
                }
            }
        }
    }

    fn dismiss(&self) {
        self.board.call.0.store(OVER | u64::from(self.edge), Release);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        let _alarm = Alarm(&self.board);
        self.dismiss();
    }
}

/// What one thread's pieces import from another's: where it is, and where it goes.
fn traffic(
    pieces: &[Piece],
    owners: &[usize],
    from: usize,
    to: usize,
) -> Vec<(Packing, Home, Home)> {
    let mut ways = vec![];
    for (index, (piece, _)) in (0..).zip(pieces.iter().zip(owners)).filter(|it| *it.1.1 == to) {
        let imports = piece.imports.iter().filter(|_| piece.domain != Domains::default());
        for import in imports.filter(|import| owners[import.from] == from) {
            for (&(there, slot), &facts) in import.slots.iter().zip(&import.facts) {
                let source = Home { piece: import.from as u32, slot: there };
                ways.push((Packing::of(facts), source, Home { piece: index, slot }));
            }
        }
    }
    ways.sort_unstable();
    ways
}

fn work(
    mut pieces: Vec<Piece>,
    mut post: Post,
    domain: Domains,
    board: &Board,
    meters: &Meters,
) -> Vec<Piece> {
    let (_alarm, mut done) = (Alarm(board), 0);
    loop {
        for inbox in &post.inboxes {
            board.wait(|| inbox.receive(&mut pieces, done), |_| ());
        }
        post.outboxes.iter().for_each(|outbox| outbox.prepare(done.wrapping_add(1)));
        let mut call = 0;
        let is_called = || {
            call = board.call.0.load(Acquire);
            call != u64::from(done)
        };
        board.wait(is_called, |waited| {
            if waited > IDLE {
                thread::park()
            }
        });
        if call as u32 == done {
            return pieces;
        }
        done = done.wrapping_add(1);
        piece::edge(&mut pieces, domain, &mut [], meters.runner(done));
        post.outboxes.iter_mut().for_each(|outbox| outbox.send(&pieces, done));
    }
}

impl Board {
    /// Gives how long it took. If that is long, `meanwhile` is called again and again with the time.
    #[inline]
    fn wait(&self, mut is_ready: impl FnMut() -> bool, meanwhile: impl Fn(Duration)) -> Duration {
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
struct Alarm<'a>(&'a Board);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.broken.0.fetch_or(thread::panicking().into(), Relaxed);
    }
}
