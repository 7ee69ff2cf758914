//! Clock domains, their pins, and the order of their edges in time.

use std::ops::BitOr;

use tesla_hdl::reflect::{Direction, Part, Shape};

use super::{Engine, EngineError, names};

/// A set of one engine's clock domains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Domains(pub(super) u8);

impl Domains {
    /// How many domains a design may have.
    pub(super) const LIMIT: usize = 7;

    pub(super) fn only(index: usize) -> Self {
        Self(1 << index)
    }

    /// The number of its first domain.
    pub(super) fn index(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// Whether the sets have a domain in common.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Domains {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Self> for Domains {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::default(), Self::bitor)
    }
}

/// The inputs through which a top block gets its clocks and resets.
#[derive(Default)]
pub(super) struct ClockPins {
    pub domains: Vec<String>,
    /// Each input whose bit 0 is a clock, with its domain.
    pub clocks: Vec<(String, Domains)>,
    /// Each reset bit, with the level that asserts it.
    pub resets: Vec<(String, bool)>,
}

impl ClockPins {
    pub fn of(top: &dyn Part) -> Result<Self, EngineError> {
        let mut pins = Self::default();
        for port in names::ports(top).iter().filter(|port| port.direction == Direction::In) {
            match (&port.shape, port.name.strip_suffix("_clk")) {
                (Shape::Clock(domain), _) => {
                    pins.add_clock(&port.name, domain)?;
                    pins.resets.push((format!("{}.reset", port.name), true));
                }
                (Shape::Bits(1), Some(domain)) => pins.add_clock(&port.name, domain)?,
                (Shape::Bits(1), None) if port.name == "rst_n" => {
                    pins.resets.push((port.name.clone(), false));
                }
                _ => {}
            }
        }
        Ok(pins)
    }

    fn add_clock(&mut self, port: &str, domain: &str) -> Result<(), EngineError> {
        if self.domain(domain).is_err() {
            if self.domains.len() == Domains::LIMIT {
                let message = format!("a design may have at most {} clocks", Domains::LIMIT);
                return Err(EngineError::BadClocks(message));
            }
            self.domains.push(domain.to_owned());
        }
        self.clocks.push((port.to_owned(), self.domain(domain)?));
        Ok(())
    }

    pub fn domain(&self, name: &str) -> Result<Domains, EngineError> {
        let index = self.domains.iter().position(|domain| domain == name);
        index.map(Domains::only).ok_or_else(|| EngineError::NoSuchDomain(name.to_owned()))
    }

    pub fn is_clock(&self, port: &str) -> bool {
        self.clocks.iter().any(|(name, _)| name == port)
    }
}

/// The timing of one domain's clock, in picoseconds. It first rises at `phase + period`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clock {
    /// The domain's name.
    pub domain: String,
    /// The time between rising edges; at least 2.
    pub period: u64,
    /// The delay of every edge.
    pub phase: u64,
}

impl Clock {
    /// A clock with the given period and phase.
    pub fn new(domain: &str, period: u64, phase: u64) -> Self {
        Self { domain: domain.to_owned(), period, phase }
    }

    /// A clock of the given frequency, with its period rounded to a picosecond.
    pub fn mhz(domain: &str, frequency: impl Into<f64>) -> Self {
        Self::new(domain, (1e6 / frequency.into()).round() as u64, 0)
    }
}

/// An instant at which clocks rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    /// In picoseconds.
    pub time: u64,
    /// The domains whose clocks rise.
    pub domains: Domains,
}

/// Gives the rising edges of several clocks in order.
#[derive(Clone, Debug)]
pub struct Schedule {
    clocks: Vec<Running>,
    now: u64,
}

#[derive(Clone, Debug)]
struct Running {
    domain: Domains,
    period: u64,
    next: u64,
}

impl Schedule {
    /// One second: 64 bits of picoseconds then hold millions of edges of the slowest clock.
    const LONGEST: u64 = 1_000_000_000_000;

    /// A schedule at time 0. A domain of `engine` that `clocks` leaves out stands still.
    pub fn new(engine: &Engine, clocks: &[Clock]) -> Result<Self, EngineError> {
        let mut running: Vec<Running> = vec![];
        for Clock { domain: name, period, phase } in clocks {
            let domain = engine.domain(name)?;
            let fault = if running.iter().any(|clock| clock.domain == domain) {
                "is given twice"
            } else if !(2..=Self::LONGEST).contains(period) || *phase > Self::LONGEST {
                "needs a period from 2 ps to 1 s, and a phase of at most 1 s"
            } else {
                running.push(Running { domain, period: *period, next: phase + period });
                continue;
            };
            return Err(EngineError::BadClocks(format!("the clock of domain `{name}` {fault}")));
        }
        Ok(Self { clocks: running, now: 0 })
    }

    /// The time of the last tick.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The tick that [`Self::advance`] will give. With no clocks, it is empty and 1 ns away.
    pub fn peek(&self) -> Tick {
        let time = self.clocks.iter().map(|clock| clock.next).min().unwrap_or(self.now + 1000);
        let rising = self.clocks.iter().filter(|clock| clock.next == time);
        Tick { time, domains: rising.map(|clock| clock.domain).collect() }
    }

    /// Moves to the next instant at which any clock rises.
    pub fn advance(&mut self) -> Tick {
        let tick = self.peek();
        for clock in self.clocks.iter_mut().filter(|clock| clock.next == tick.time) {
            clock.next += clock.period;
        }
        self.now = tick.time;
        tick
    }

    /// Passes over all ticks up to and including those at a later `time`.
    pub fn skip_to(&mut self, time: u64) {
        for clock in self.clocks.iter_mut().filter(|clock| clock.next <= time) {
            clock.next += ((time - clock.next) / clock.period + 1) * clock.period;
        }
        self.now = self.now.max(time);
    }

    /// The period of a domain's clock, if it runs.
    pub fn period(&self, domain: Domains) -> Option<u64> {
        self.clocks.iter().find(|clock| clock.domain == domain).map(|clock| clock.period)
    }
}
