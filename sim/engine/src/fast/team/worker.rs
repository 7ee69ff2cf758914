//! A thread that runs some parts, one edge ahead of the engine's caller.
//!
//! Its parts read no pin and no other domain, so the letters of one edge decide all of their next.
//! It therefore starts on that without being asked, and works on through the edges of other domains.

use std::thread;
use std::time::Duration;

use super::super::piece::{self, Part, Piece};
use super::journal::take_copies;
use super::mail::Post;
use super::meters::Meters;
use crate::Domains;

/// How long it waits for a letter before it sleeps.
pub const IDLE: Duration = Duration::from_millis(1);
/// It is woken when it is needed, but must also notice that the engine is gone.
const NAP: Duration = Duration::from_secs(1);

/// All that a thread works on. Between shifts, the engine's own thread has it.
pub struct Worker {
    /// Copies of the domain's pieces. The others are empty.
    pub pieces: Vec<Piece>,
    thread: usize,
    domain: Domains,
    meters: Meters,
    /// The edges from one copy of its state to the next.
    span: u64,
}

impl Worker {
    /// It has no part yet.
    pub fn new(
        pieces: &[Piece],
        thread: usize,
        domain: Domains,
        meters: Meters,
        span: u64,
    ) -> Self {
        let absent = |part: &Part| Part {
            is_here: false,
            cells: vec![],
            copy: Default::default(),
            ..part.clone()
        };
        let copy = |piece: &Piece| match piece.domain == domain {
            true => Piece {
                domain,
                vectors: piece.vectors.clone(),
                shadows: vec![],
                parts: piece.parts.iter().map(absent).collect(),
            },
            false => Piece::default(),
        };
        Self { pieces: pieces.iter().map(copy).collect(), thread, domain, meters, span }
    }

    /// Goes on after so many `edges`. It does one more for each letter from the engine's own thread,
    /// until that closes its post.
    pub fn work(&mut self, mut post: Post, mut edges: u64) {
        let Self { pieces, thread, domain, meters, span } = self;
        let sleep = |waited| {
            if waited > IDLE {
                thread::park_timeout(NAP);
            }
        };
        post.send(pieces);
        while let Some(waited) = post.receive(pieces, sleep) {
            meters.note_wait(*thread, waited);
            // Only now is the last edge sure to stay.
            if edges.is_multiple_of(*span) {
                take_copies(pieces);
            }
            edges += 1;
            piece::edge(pieces, *domain, &mut [], meters.runner(edges));
            post.send(pieces);
        }
    }
}
