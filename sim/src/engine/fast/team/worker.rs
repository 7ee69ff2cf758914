//! A thread that runs some pieces, one edge ahead of the engine's caller.
//!
//! Its pieces read no pin and no other domain, so the letters of one edge decide all of their next.
//! It therefore starts on that without being asked, and works on through the edges of other domains.
//!
//! If the caller then wants to look inside, that was an edge too many. Keeping what each edge
//! overwrites would cost as much as the edge, so the thread goes back to a copy that it takes now
//! and then, and opens the letters since then once more.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::super::piece::{self, Piece};
use super::super::vector::Vector;
use super::Meters;
use super::board::{Alarm, Board};
use super::mail::Post;
use crate::engine::Domains;

/// How long it waits for a letter before it sleeps.
const IDLE: Duration = Duration::from_millis(1);

pub struct Worker {
    /// All pieces, of which those of other threads are empty.
    pub pieces: Vec<Piece>,
    pub post: Post,
    pub domain: Domains,
    pub board: Arc<Board>,
    pub meters: Meters,
    pub journal: Journal,
}

/// The state after an edge, and the letters of all later ones. Its memory is slow to get from the
/// system, so it is handed on from shift to shift.
pub struct Journal {
    /// The edges from one copy to the next.
    span: u64,
    edge: u64,
    state: Vec<(Vec<Vector>, Vec<u16>)>,
    letters: Vec<u64>,
}

impl Worker {
    /// Leaves the pieces as they are after the shift's last edge.
    pub fn work(mut self) -> Self {
        let _alarm = Alarm(self.board.clone());
        for edge in 1.. {
            if (edge - 1) % self.journal.span == 0 {
                self.journal.begin(&self.pieces, edge - 1);
            }
            self.post.prepare(edge);
            piece::edge(&mut self.pieces, self.domain, &mut [], self.meters.runner(edge));
            self.post.send(&self.pieces, edge);
            if let Err(last) = self.receive(edge) {
                if last < edge {
                    self.go_back(last);
                }
                break;
            }
        }
        self
    }

    /// Takes in an edge's letters. Fails with the shift's last edge: this one, or the one before.
    fn receive(&mut self, edge: u64) -> Result<(), u64> {
        let last = || self.board.last_edge().filter(|&last| last <= edge);
        for inbox in &self.post.inboxes {
            let sleep = |waited| {
                // Once the shift is over, nobody would wake it again.
                if waited > IDLE && self.board.last_edge().is_none() {
                    thread::park();
                }
            };
            self.board.wait(|| inbox.has(edge) || last().is_some(), sleep);
            if let Some(last) = last().filter(|_| !inbox.has(edge)) {
                return Err(last);
            }
            inbox.receive(&mut self.pieces, edge, &mut self.journal.letters);
        }
        Ok(())
    }

    fn go_back(&mut self, to: u64) {
        for (piece, (vectors, cells)) in self.pieces.iter_mut().zip(&self.journal.state) {
            piece.vectors.clone_from(vectors);
            piece.cells.clone_from(cells);
        }
        let mut pile = &self.journal.letters[..];
        for _ in self.journal.edge..to {
            piece::edge(&mut self.pieces, self.domain, &mut [], |_, piece, cells| piece.run(cells));
            self.post.inboxes.iter().for_each(|inbox| pile = inbox.open(&mut self.pieces, pile));
        }
    }
}

impl Journal {
    pub fn new(span: u64) -> Self {
        Self { span, edge: 0, state: vec![], letters: vec![] }
    }

    fn begin(&mut self, pieces: &[Piece], edge: u64) {
        self.state.resize_with(pieces.len(), Default::default);
        for ((vectors, cells), piece) in self.state.iter_mut().zip(pieces) {
            vectors.clone_from(&piece.vectors);
            cells.clone_from(&piece.cells);
        }
        self.letters.clear();
        self.edge = edge;
    }
}
