//! Drivers and monitors for the valid/ready handshake.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::reflect::Wire;
use tesla_sim::engine::{Domains, Engine};

use super::port::compare;
use super::{Input, Output};

/// Something that stands on a block's ports and acts at the edges of one clock.
pub trait Agent {
    /// The clock it acts on; `None` for every edge.
    fn domain(&self) -> Option<Domains> {
        None
    }

    /// Sets inputs for the coming edge.
    fn drive(&mut self, engine: &mut Engine);

    /// Sees what the edge will see, after every agent has driven.
    fn sample(&mut self, engine: &Engine) -> TestCaseResult;
}

/// One edge of all clocks together, with every agent taking part.
pub fn cycle(engine: &mut Engine, agents: &mut [&mut dyn Agent]) -> TestCaseResult {
    edge(engine, engine.all_domains(), agents)
}

/// One edge of some clocks, with their agents taking part.
pub fn edge(
    engine: &mut Engine,
    domains: Domains,
    agents: &mut [&mut dyn Agent],
) -> TestCaseResult {
    let acts = |agent: &dyn Agent| agent.domain().is_none_or(|own| own.intersects(domains));
    for agent in agents.iter_mut().filter(|agent| acts(**agent)) {
        agent.drive(engine);
    }
    for agent in agents.iter_mut().filter(|agent| acts(**agent)) {
        agent.sample(engine)?;
    }
    Ok(engine.edge(domains)?)
}

/// When one end of a stream holds back. The default never does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stalls {
    /// The clocks to let pass before each payload, in a cycle.
    pub pauses: Vec<usize>,
    /// A sink's pause starts only once it has seen `valid`. This hangs a sender that waits for
    /// `ready`.
    pub after_valid: bool,
}

impl Stalls {
    /// With [`Self::any`], neither end takes more clocks than this over one payload.
    pub const LONGEST: usize = 8;

    /// Random stalls, which shrink toward none.
    pub fn any() -> impl Strategy<Value = Self> + Clone {
        let pause = prop_oneof![3 => Just(0), 2 => 0..Self::LONGEST - 1];
        (prop::collection::vec(pause, 0..8), any::<bool>())
            .prop_map(|(pauses, after_valid)| Self { pauses, after_valid })
    }

    fn pause(&self, payload: usize) -> usize {
        payload.checked_rem(self.pauses.len()).map_or(0, |index| self.pauses[index])
    }
}

/// Offers payloads to a block's `Receiver`. While it offers none, `data` holds junk.
#[derive(Debug)]
pub struct Source<T> {
    /// The payloads that the block has not taken yet.
    pub waiting: VecDeque<T>,
    /// How many it has taken.
    pub sent: usize,
    valid: Input<bool>,
    data: Input<T>,
    ready: Output<bool>,
    stalls: Stalls,
    pause: usize,
    offering: bool,
    junk: T,
    domain: Option<Domains>,
}

impl<T: Wire> Source<T> {
    /// A source on the receiver of this name, with nothing to send yet.
    #[track_caller]
    pub fn new(engine: &Engine, port: &str, stalls: Stalls) -> Self {
        Self {
            waiting: VecDeque::new(),
            sent: 0,
            valid: Input::new(engine, &format!("{port}.valid")),
            data: Input::new(engine, &format!("{port}.data")),
            ready: Output::new(engine, &format!("{port}.ready")),
            pause: stalls.pause(0),
            stalls,
            offering: false,
            junk: T::load(&vec![0xa5a5_5a5a_c33c_9669; T::BITS.div_ceil(64)], 0),
            domain: None,
        }
    }

    /// The same source, acting only at the edges of `domain`.
    pub fn in_domain(self, domain: Domains) -> Self {
        Self { domain: Some(domain), ..self }
    }
}

impl<T> Extend<T> for Source<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, payloads: I) {
        self.waiting.extend(payloads);
    }
}

impl<T: Wire> Agent for Source<T> {
    fn domain(&self) -> Option<Domains> {
        self.domain
    }

    fn drive(&mut self, engine: &mut Engine) {
        let offer = self.waiting.front().filter(|_| self.pause == 0);
        self.offering = offer.is_some();
        self.valid.set(engine, self.offering);
        self.data.set(engine, *offer.unwrap_or(&self.junk));
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.pause = self.pause.saturating_sub(1);
        if self.offering && self.ready.get(engine) {
            self.waiting.pop_front();
            self.sent += 1;
            self.pause = self.stalls.pause(self.sent);
        }
        Ok(())
    }
}

/// Takes payloads from a block's `Sender`, and fails if a stalled offer is withdrawn or changes.
#[derive(Debug)]
pub struct Sink<T> {
    /// The payloads taken, in order. A test may remove them.
    pub received: Vec<T>,
    /// What is still to come, if the sink was told.
    due: Option<VecDeque<T>>,
    port: String,
    valid: Output<bool>,
    data: Output<T>,
    ready: Input<bool>,
    stalls: Stalls,
    pause: usize,
    taken: usize,
    /// What was on offer at the last edge, and not taken.
    stalled: Option<T>,
    domain: Option<Domains>,
}

impl<T: Wire> Sink<T> {
    /// A sink on the sender of this name.
    #[track_caller]
    pub fn new(engine: &Engine, port: &str, stalls: Stalls) -> Self {
        Self {
            received: vec![],
            due: None,
            port: port.to_owned(),
            valid: Output::new(engine, &format!("{port}.valid")),
            data: Output::new(engine, &format!("{port}.data")),
            ready: Input::new(engine, &format!("{port}.ready")),
            pause: stalls.pause(0),
            stalls,
            taken: 0,
            stalled: None,
            domain: None,
        }
    }

    /// The same sink, acting only at the edges of `domain`.
    pub fn in_domain(self, domain: Domains) -> Self {
        Self { domain: Some(domain), ..self }
    }

    /// The same sink, which fails as soon as an offer is not the next of `payloads`.
    pub fn expecting(self, payloads: impl IntoIterator<Item = T>) -> Self {
        Self { due: Some(payloads.into_iter().collect()), ..self }
    }

    /// Fails unless all that was expected has come.
    pub fn finish(&self) -> TestCaseResult {
        let missing = self.due.as_ref().map_or(0, VecDeque::len);
        prop_assert!(missing == 0, "`{}` still owes {} payloads", self.port, missing);
        Ok(())
    }

    /// Fails unless the offer is `wanted`, for the reason given.
    fn demand(&self, offer: Option<T>, wanted: Option<T>, reason: &str) -> TestCaseResult {
        let port = &self.port;
        let compared = match (offer, wanted) {
            _ if offer == wanted => return Ok(()),
            (Some(offer), Some(wanted)) => compare(&format!("{port}.data"), offer, wanted),
            _ => compare(&format!("{port}.valid"), offer.is_some(), wanted.is_some()),
        };
        compared.map_err(|(TestCaseError::Fail(how) | TestCaseError::Reject(how))| {
            TestCaseError::fail(format!("`{port}` {reason}: {how}"))
        })
    }

    fn is_awake(&self) -> bool {
        !self.stalls.after_valid || self.stalled.is_some()
    }

    fn is_ready(&self) -> bool {
        self.is_awake() && self.pause == 0
    }
}

impl<T: Wire> Agent for Sink<T> {
    fn domain(&self) -> Option<Domains> {
        self.domain
    }

    fn drive(&mut self, engine: &mut Engine) {
        self.ready.set(engine, self.is_ready());
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        let offer = self.valid.get(engine).then(|| self.data.get(engine));
        if self.stalled.is_some() {
            self.demand(offer, self.stalled, "did not hold a stalled offer")?;
        } else if let (Some(due), Some(_)) = (&self.due, offer) {
            self.demand(offer, due.front().copied(), "offers what is not due")?;
        }
        let ready = self.is_ready();
        self.pause = self.pause.saturating_sub(usize::from(self.is_awake()));
        self.stalled = offer.filter(|_| !ready);
        if let Some(payload) = offer.filter(|_| ready) {
            self.received.push(payload);
            self.due.as_mut().and_then(VecDeque::pop_front);
            self.taken += 1;
            self.pause = self.stalls.pause(self.taken);
        }
        Ok(())
    }
}
