//! Threads at work on one division of the pieces. A new division gets new threads.
//!
//! Every thread has a list of all pieces, in which those of other threads are empty: what it would
//! import from them comes by mail. The engine's own thread does its share of an edge when its caller
//! asks for that. The others are [`Worker`]s, which by then have a head start.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::super::piece::{self, Import, Piece};
use super::Meters;
use super::board::{Alarm, Board};
use super::mail::{Post, route};
use super::worker::{Journal, Worker};
use crate::engine::Domains;

pub struct Shift {
    board: Arc<Board>,
    post: Post,
    /// Room for the letter that is being opened.
    letter: Vec<u64>,
    workers: Vec<JoinHandle<Worker>>,
    /// The edges that the engine's thread has begun.
    edge: u64,
}

impl Shift {
    /// Gives each piece to the thread that `owners` names; the caller's is number 0. Each of the others
    /// borrows one of the `journals`.
    pub fn start(
        pieces: &mut [Piece],
        owners: &[usize],
        domain: Domains,
        meters: &Meters,
        journals: &mut Vec<Journal>,
    ) -> Self {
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
            let journal = journals.pop().expect("there is a journal for each thread");
            let worker = Worker { pieces: own, post, domain, board, meters, journal };
            thread::spawn(move || worker.work())
        };
        let workers = threads.iter().skip(1).zip(posts).map(hire).collect();
        Self { board, post, letter: vec![], workers, edge: 0 }
    }

    /// Takes in the results of the last edge. Gives how long it waited for them.
    pub fn begin_edge(&mut self, pieces: &mut [Piece]) -> Duration {
        let mut waited = Duration::ZERO;
        for inbox in self.post.inboxes.iter().filter(|_| self.edge > 0) {
            waited += self.board.wait(|| inbox.has(self.edge), |_| self.wake());
            self.letter.clear();
            inbox.receive(pieces, self.edge, &mut self.letter);
        }
        self.edge += 1;
        self.post.prepare(self.edge);
        waited
    }

    /// Lets the other threads go on to the next edge. They need no letter for the first.
    pub fn end_edge(&mut self, pieces: &[Piece]) {
        if self.edge > 0 {
            self.post.send(pieces, self.edge);
        }
    }

    /// Takes back all pieces, as they are after the edge that was last begun.
    pub fn end(mut self, pieces: &mut [Piece], journals: &mut Vec<Journal>) {
        self.dismiss();
        for worker in self.workers.drain(..) {
            let worker = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            journals.push(worker.journal);
            for (piece, theirs) in pieces.iter_mut().zip(worker.pieces) {
                if theirs.domain != Domains::default() {
                    *piece = theirs;
                }
            }
        }
    }

    fn dismiss(&self) {
        self.board.end_after(self.edge);
        self.wake();
    }

    fn wake(&self) {
        self.workers.iter().for_each(|worker| worker.thread().unpark());
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        let _alarm = Alarm(self.board.clone());
        self.dismiss();
    }
}

/// What one thread's pieces import from another's.
fn traffic<'a>(
    pieces: &'a [Piece],
    owners: &[usize],
    from: usize,
    to: usize,
) -> Vec<(usize, &'a Import)> {
    let reads = |&index: &usize| owners[index] == to && pieces[index].domain != Domains::default();
    let imports = |index: usize| pieces[index].imports.iter().map(move |import| (index, import));
    (0..owners.len())
        .filter(reads)
        .flat_map(imports)
        .filter(|it| owners[it.1.from] == from)
        .collect()
}
