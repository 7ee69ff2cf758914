//! The thread pool, and the *epochs* in which it works: each on one division of the parts.
//!
//! The engine's own thread is number 0. It does its share of an edge when its caller asks for that.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::super::partition::{self, Part, Partition};
use super::channel::{Endpoint, connect, wait};
use super::journal::Journal;
use super::message::Format;
use super::meters::Meters;
use super::traffic::Traffic;
use super::worker::{IDLE, Worker};

const BROKEN: &str = "another thread of the engine panicked";

pub struct ThreadPool {
    pub traffic: Traffic,
    pub meters: Meters,
    /// The thread of each part.
    pub owners: Vec<usize>,
    /// Threads 1 and up, as far as they have been needed.
    handles: Vec<Handle>,
    /// None while the engine's thread works alone.
    endpoint: Option<Endpoint>,
    /// The others have been sent all they need for an edge that the engine's thread has not done.
    is_ahead: bool,
    /// The domain's edges that the engine's thread has begun.
    pub edges: u64,
    journal: Journal,
    /// The edges from one copy of the state to the next.
    span: u64,
}

struct Handle {
    thread: Thread,
    orders: Sender<(Worker, Endpoint, u64)>,
    returns: Receiver<Worker>,
    /// None during its epoch.
    worker: Option<Worker>,
}

impl ThreadPool {
    pub fn new(partitions: &mut [Partition], traffic: Traffic, threads: usize, span: u64) -> Self {
        let owners = vec![0; partition::parts(partitions).count()];
        traffic.list_shadows(partitions, &owners, 0);
        let meters = Meters::new(owners.len(), threads);
        let (journal, handles) = (Journal::new(partitions, &traffic), vec![]);
        Self {
            traffic,
            meters,
            owners,
            handles,
            endpoint: None,
            is_ahead: false,
            edges: 0,
            journal,
            span,
        }
    }

    pub fn is_at_work(&self) -> bool {
        self.endpoint.is_some()
    }

    /// Takes in the results of the last edge. Gives how long it waited for them.
    pub fn begin_edge(&mut self, partitions: &mut [Partition]) -> Duration {
        self.edges += 1;
        let Some(endpoint) = &mut self.endpoint else { return Duration::ZERO };
        let waited = endpoint.receive(partitions, |_| wake(&self.handles)).expect(BROKEN);
        self.meters.note_wait(0, waited);
        self.is_ahead = false;
        waited
    }

    /// Sets the others off on the next edge. Until then, an epoch can end without undoing anything.
    pub fn end_edge(&mut self, partitions: &mut [Partition]) {
        let Some(endpoint) = &mut self.endpoint else { return };
        endpoint.send(partitions);
        self.is_ahead = true;
        if self.edges.is_multiple_of(self.span) {
            self.journal.restart(partitions);
        }
        self.journal.note(partitions);
    }

    /// Takes all parts back. Gives the edges that it had to do again for that.
    pub fn recall(&mut self, partitions: &mut [Partition]) -> usize {
        self.divide(partitions, vec![0; self.owners.len()]);
        if std::mem::take(&mut self.is_ahead) { self.journal.go_back(partitions) } else { 0 }
    }

    /// Moves each part to the thread that `owners` names, just before [`Self::end_edge`].
    pub fn divide(&mut self, partitions: &mut [Partition], owners: Vec<usize>) {
        if self.is_at_work() {
            self.end_epoch();
        } else {
            self.journal.restart(partitions);
        }
        let threads: BTreeSet<usize> = owners.iter().copied().chain([0]).collect();
        for thread in self.handles.len() + 1..=threads.last().copied().unwrap_or(0) {
            let (domain, meters) = (self.traffic.domain, self.meters.clone());
            self.handles
                .push(Handle::spawn(Worker::new(partitions, thread, domain, meters, self.span)));
        }
        let workers = self.handles.iter_mut().flat_map(|handle| &mut handle.worker);
        let mut replicas: Vec<_> =
            [partitions].into_iter().chain(workers.map(|it| &mut it.partitions[..])).collect();
        move_parts(&mut replicas, &self.owners, &owners);
        threads.iter().for_each(|&it| self.traffic.list_shadows(replicas[it], &owners, it));
        self.owners = owners;
        if threads.len() > 1 {
            self.begin_epoch(&threads);
        }
    }

    fn begin_epoch(&mut self, threads: &BTreeSet<usize>) {
        let mut endpoints: Vec<Endpoint> =
            (0..=self.handles.len()).map(|_| Endpoint::default()).collect();
        for (a, b) in threads.iter().flat_map(|&b| threads.range(..b).map(move |&a| (a, b))) {
            let routes = [(a, b), (b, a)]
                .map(|(from, to)| Format::pair(self.traffic.between(&self.owners, from, to)));
            let (low, high) = endpoints.split_at_mut(b);
            connect([&mut low[a], &mut high[0]], routes);
        }
        let mut endpoints = endpoints.into_iter();
        self.endpoint = endpoints.next();
        for ((handle, endpoint), thread) in self.handles.iter_mut().zip(endpoints).zip(1..) {
            if let Some(worker) = handle.worker.take_if(|_| threads.contains(&thread)) {
                handle.orders.send((worker, endpoint, self.edges)).expect(BROKEN);
            }
        }
    }

    fn end_epoch(&mut self) {
        self.endpoint = None;
        for index in 0..self.handles.len() {
            if self.handles[index].worker.is_none() {
                let worker = take(&self.handles[index].returns, |_| wake(&self.handles), None);
                self.handles[index].worker = Some(worker.expect(BROKEN));
            }
        }
    }
}

/// `replicas` has each thread's partitions.
fn move_parts(replicas: &mut [&mut [Partition]], before: &[usize], after: &[usize]) {
    for partition in 0..replicas[0].len() {
        for part in 0..replicas[0][partition].parts.len() {
            let Part { number, is_movable, .. } = replicas[0][partition].parts[part];
            if is_movable
                && let Ok([from, to]) = replicas.get_disjoint_mut([before[number], after[number]])
            {
                from[partition].hand_over(part, &mut to[partition]);
            }
        }
    }
}

fn wake(handles: &[Handle]) {
    handles.iter().for_each(|handle| handle.thread.unpark());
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

impl Handle {
    fn spawn(worker: Worker) -> Self {
        let ((orders, ordered), (returned, returns)) =
            (channel::<(Worker, Endpoint, u64)>(), channel());
        let work = move || {
            while let Some((mut worker, endpoint, edges)) = take(&ordered, |_| {}, Some(IDLE)) {
                worker.work(endpoint, edges);
                // If the engine is gone, so are its orders.
                _ = returned.send(worker);
            }
        };
        Self { thread: thread::spawn(work).thread().clone(), orders, returns, worker: Some(worker) }
    }
}
