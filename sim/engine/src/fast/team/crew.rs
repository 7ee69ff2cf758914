//! The other threads, and the *shifts* in which they work: each on one division of the parts.
//!
//! The engine's own thread is number 0. It does its share of an edge when its caller asks for that.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::super::piece::{self, Part, Piece};
use super::journal::Journal;
use super::letter::Format;
use super::mail::{Post, connect, wait};
use super::meters::Meters;
use super::traffic::Traffic;
use super::worker::{IDLE, Worker};

const BROKEN: &str = "another thread of the engine panicked";

pub struct Crew {
    pub traffic: Traffic,
    pub meters: Meters,
    /// The thread of each part.
    pub owners: Vec<usize>,
    /// Threads 1 and up, as far as they have been needed.
    hands: Vec<Hand>,
    /// None while the engine's thread works alone.
    post: Option<Post>,
    /// The others have been sent all they need for an edge that the engine's thread has not done.
    is_ahead: bool,
    /// The domain's edges that the engine's thread has begun.
    pub edges: u64,
    journal: Journal,
    /// The edges from one copy of the state to the next.
    span: u64,
}

struct Hand {
    thread: Thread,
    orders: Sender<(Worker, Post, u64)>,
    returns: Receiver<Worker>,
    /// None during its shift.
    worker: Option<Worker>,
}

impl Crew {
    pub fn new(pieces: &mut [Piece], traffic: Traffic, threads: usize, span: u64) -> Self {
        let owners = vec![0; piece::parts(pieces).count()];
        traffic.list_shadows(pieces, &owners, 0);
        let meters = Meters::new(owners.len(), threads);
        let (journal, hands) = (Journal::new(pieces, &traffic), vec![]);
        Self {
            traffic,
            meters,
            owners,
            hands,
            post: None,
            is_ahead: false,
            edges: 0,
            journal,
            span,
        }
    }

    pub fn is_at_work(&self) -> bool {
        self.post.is_some()
    }

    /// Takes in the results of the last edge. Gives how long it waited for them.
    pub fn begin_edge(&mut self, pieces: &mut [Piece]) -> Duration {
        self.edges += 1;
        let Some(post) = &mut self.post else { return Duration::ZERO };
        let waited = post.receive(pieces, |_| wake(&self.hands)).expect(BROKEN);
        self.meters.note_wait(0, waited);
        self.is_ahead = false;
        waited
    }

    /// Sets the others off on the next edge. Until then, a shift can end without undoing anything.
    pub fn end_edge(&mut self, pieces: &mut [Piece]) {
        let Some(post) = &mut self.post else { return };
        post.send(pieces);
        self.is_ahead = true;
        if self.edges.is_multiple_of(self.span) {
            self.journal.restart(pieces);
        }
        self.journal.note(pieces);
    }

    /// Takes all parts back. Gives the edges that it had to do again for that.
    pub fn recall(&mut self, pieces: &mut [Piece]) -> usize {
        self.divide(pieces, vec![0; self.owners.len()]);
        if std::mem::take(&mut self.is_ahead) { self.journal.go_back(pieces) } else { 0 }
    }

    /// Moves each part to the thread that `owners` names, just before [`Self::end_edge`].
    pub fn divide(&mut self, pieces: &mut [Piece], owners: Vec<usize>) {
        if self.is_at_work() {
            self.end_shift();
        } else {
            self.journal.restart(pieces);
        }
        let threads: BTreeSet<usize> = owners.iter().copied().chain([0]).collect();
        for thread in self.hands.len() + 1..=threads.last().copied().unwrap_or(0) {
            let (domain, meters) = (self.traffic.domain, self.meters.clone());
            self.hands.push(Hand::hire(Worker::new(pieces, thread, domain, meters, self.span)));
        }
        let workers = self.hands.iter_mut().flat_map(|hand| &mut hand.worker);
        let mut desks: Vec<_> =
            [pieces].into_iter().chain(workers.map(|it| &mut it.pieces[..])).collect();
        move_parts(&mut desks, &self.owners, &owners);
        threads.iter().for_each(|&it| self.traffic.list_shadows(desks[it], &owners, it));
        self.owners = owners;
        if threads.len() > 1 {
            self.begin_shift(&threads);
        }
    }

    fn begin_shift(&mut self, threads: &BTreeSet<usize>) {
        let mut posts: Vec<Post> = (0..=self.hands.len()).map(|_| Post::default()).collect();
        for (a, b) in threads.iter().flat_map(|&b| threads.range(..b).map(move |&a| (a, b))) {
            let routes = [(a, b), (b, a)]
                .map(|(from, to)| Format::pair(self.traffic.between(&self.owners, from, to)));
            let (low, high) = posts.split_at_mut(b);
            connect([&mut low[a], &mut high[0]], routes);
        }
        let mut posts = posts.into_iter();
        self.post = posts.next();
        for ((hand, post), thread) in self.hands.iter_mut().zip(posts).zip(1..) {
            if let Some(worker) = hand.worker.take_if(|_| threads.contains(&thread)) {
                hand.orders.send((worker, post, self.edges)).expect(BROKEN);
            }
        }
    }

    fn end_shift(&mut self) {
        self.post = None;
        for index in 0..self.hands.len() {
            if self.hands[index].worker.is_none() {
                let worker = take(&self.hands[index].returns, |_| wake(&self.hands), None);
                self.hands[index].worker = Some(worker.expect(BROKEN));
            }
        }
    }
}

/// `desks` has each thread's pieces.
fn move_parts(desks: &mut [&mut [Piece]], before: &[usize], after: &[usize]) {
    for piece in 0..desks[0].len() {
        for part in 0..desks[0][piece].parts.len() {
            let Part { number, is_movable, .. } = desks[0][piece].parts[part];
            if is_movable
                && let Ok([from, to]) = desks.get_disjoint_mut([before[number], after[number]])
            {
                from[piece].hand_over(part, &mut to[piece]);
            }
        }
    }
}

fn wake(hands: &[Hand]) {
    hands.iter().for_each(|hand| hand.thread.unpark());
}

/// The next message, or None if its sender is gone. It spins at first, since waking takes long.
fn take<T>(
    messages: &Receiver<T>,
    meanwhile: impl Fn(Duration),
    patience: Option<Duration>,
) -> Option<T> {
    let (began, mut message) = (Instant::now(), Err(TryRecvError::Empty));
    let has_come = || {
        message = messages.try_recv();
        !matches!(message, Err(TryRecvError::Empty))
            || patience.is_some_and(|it| began.elapsed() > it)
    };
    wait(has_come, meanwhile);
    message.or_else(|_| messages.recv()).ok()
}

impl Hand {
    fn hire(worker: Worker) -> Self {
        let ((orders, ordered), (returned, returns)) =
            (channel::<(Worker, Post, u64)>(), channel());
        let work = move || {
            while let Some((mut worker, post, edges)) = take(&ordered, |_| {}, Some(IDLE)) {
                worker.work(post, edges);
                // If the engine is gone, so are its orders.
                _ = returned.send(worker);
            }
        };
        Self { thread: thread::spawn(work).thread().clone(), orders, returns, worker: Some(worker) }
    }
}
