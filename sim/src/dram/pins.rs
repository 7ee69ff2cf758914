//! The five channels of an AXI4 port, seen from the subordinate, and the rules of their handshakes.

use serde::{Deserialize, Serialize};
use tesla_engine::{Engine, EngineError, Signal};

use super::AxiViolation;

pub(super) const BEAT_BYTES: usize = 16;
/// No burst may cross a multiple of this.
const BOUNDARY: u64 = 4096;
const INCREMENTING: u64 = 1;
const DECERR: u64 = 3;

/// Whole beats at rising addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Burst {
    pub address: u32,
    pub beats: u32,
}

impl Burst {
    /// What is left of the burst at each of its beats.
    pub fn rests(self) -> impl Iterator<Item = Self> {
        (0..self.beats).map(move |done| Self {
            address: self.address + done * BEAT_BYTES as u32,
            beats: self.beats - done,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WriteBeat {
    pub data: u128,
    pub strobes: u16,
    pub last: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ReadBeat {
    pub data: u128,
    pub failed: bool,
    pub last: bool,
}

/// What the manager hands over at one edge.
pub(super) struct Taken {
    pub read: Option<Burst>,
    pub write: Option<Burst>,
    pub beat: Option<WriteBeat>,
}

/// A channel's signals, with `N` of them for its payload.
struct Channel<const N: usize> {
    name: &'static str,
    valid: Signal,
    ready: Signal,
    payload: [Signal; N],
    state: Handshake,
}

/// Where a channel's handshake stands.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Handshake {
    /// The level of whichever of `valid` and `ready` the subordinate drives.
    driven: bool,
    /// The manager's offer at the last edge, if it was not taken.
    stalled: Option<[u128; 4]>,
    /// The subordinate's offer was taken at the last edge.
    taken: bool,
}

impl<const N: usize> Channel<N> {
    fn new(
        engine: &Engine,
        port: &str,
        name: &'static str,
        payload: [&str; N],
    ) -> Result<Self, EngineError> {
        let find = |pin| engine.signal(&format!("{port}.{name}{pin}"));
        let (valid, ready) = (find("valid")?, find("ready")?);
        let mut signals = [valid; N];
        for (signal, pin) in signals.iter_mut().zip(payload) {
            *signal = find(pin)?;
        }
        Ok(Self { name, valid, ready, payload: signals, state: Handshake::default() })
    }

    /// The payload that the manager hands over at this edge. The error is the channel's name.
    #[inline]
    fn receive(&mut self, engine: &Engine) -> Result<Option<[u128; N]>, &'static str> {
        if engine.get_u64(self.valid) == 0 {
            return if self.state.stalled.is_some() { Err(self.name) } else { Ok(None) };
        }
        let offer = self.payload.map(|signal| {
            let mut words = [0; 2];
            engine.read(signal, &mut words);
            u128::from(words[1]) << 64 | u128::from(words[0])
        });
        if self.state.stalled.is_some_and(|stalled| stalled[..N] != offer) {
            return Err(self.name);
        }
        self.state.stalled = (!self.state.driven)
            .then(|| std::array::from_fn(|i| offer.get(i).copied().unwrap_or(0)));
        Ok(self.state.driven.then_some(offer))
    }

    fn accept(&mut self, engine: &mut Engine, ready: bool) {
        if std::mem::replace(&mut self.state.driven, ready) != ready {
            engine.set_u64(self.ready, ready.into());
        }
    }

    fn watch(&mut self, engine: &Engine) {
        self.state.taken = self.state.driven && engine.get_u64(self.ready) == 1;
    }

    fn can_offer(&self) -> bool {
        !self.state.driven || self.state.taken
    }

    fn offer(&mut self, engine: &mut Engine, payload: Option<[u128; N]>) {
        if std::mem::replace(&mut self.state.driven, payload.is_some()) != payload.is_some() {
            engine.set_u64(self.valid, payload.is_some().into());
        }
        for (&signal, value) in self.payload.iter().zip(payload.into_iter().flatten()) {
            engine.write(signal, &[value as u64, (value >> 64) as u64]);
        }
    }
}

pub(super) struct Pins {
    port: String,
    ar: Channel<4>,
    aw: Channel<4>,
    w: Channel<3>,
    r: Channel<3>,
    b: Channel<1>,
}

impl Pins {
    pub fn new(engine: &Engine, port: &str) -> Result<Self, EngineError> {
        let address = ["addr", "len", "size", "burst"];
        Ok(Self {
            port: port.to_owned(),
            ar: Channel::new(engine, port, "ar", address)?,
            aw: Channel::new(engine, port, "aw", address)?,
            w: Channel::new(engine, port, "w", ["data", "strb", "last"])?,
            r: Channel::new(engine, port, "r", ["data", "resp", "last"])?,
            b: Channel::new(engine, port, "b", ["resp"])?,
        })
    }

    pub fn save(&self) -> [Handshake; 5] {
        [self.ar.state, self.aw.state, self.w.state, self.r.state, self.b.state]
    }

    pub fn restore(&mut self, handshakes: [Handshake; 5]) {
        [self.ar.state, self.aw.state, self.w.state, self.r.state, self.b.state] = handshakes;
    }

    pub fn reset(&mut self, engine: &mut Engine) {
        self.accept(engine, [false; 3]);
        self.offer_data(engine, None);
        self.offer_response(engine, None);
        (self.ar.state.stalled, self.aw.state.stalled, self.w.state.stalled) = (None, None, None);
    }

    #[inline]
    pub fn sample(&mut self, engine: &Engine) -> Result<Taken, AxiViolation> {
        self.r.watch(engine);
        self.b.watch(engine);
        let (read, write) = (self.ar.receive(engine), self.aw.receive(engine));
        let beat = self.w.receive(engine);
        let unsteady =
            |name| self.violation(&format!("an offer on `{name}` changed before it was taken"));
        let burst = |offer: Option<_>| offer.map(|fields| self.burst(fields)).transpose();
        Ok(Taken {
            read: burst(read.map_err(unsteady)?)?,
            write: burst(write.map_err(unsteady)?)?,
            beat: beat.map_err(unsteady)?.map(|[data, strobes, last]| WriteBeat {
                data,
                strobes: strobes as u16,
                last: last == 1,
            }),
        })
    }

    /// Sets `arready`, `awready` and `wready`.
    pub fn accept(&mut self, engine: &mut Engine, [read, write, beat]: [bool; 3]) {
        self.ar.accept(engine, read);
        self.aw.accept(engine, write);
        self.w.accept(engine, beat);
    }

    pub fn can_offer_data(&self) -> bool {
        self.r.can_offer()
    }

    pub fn offer_data(&mut self, engine: &mut Engine, beat: Option<ReadBeat>) {
        self.r.offer(engine, beat.map(|beat| [beat.data, response(beat.failed), beat.last.into()]));
    }

    pub fn can_offer_response(&self) -> bool {
        self.b.can_offer()
    }

    pub fn offer_response(&mut self, engine: &mut Engine, failed: Option<bool>) {
        self.b.offer(engine, failed.map(|failed| [response(failed)]));
    }

    pub fn violation(&self, rule: &str) -> AxiViolation {
        AxiViolation(format!("on `{}`, {rule}", self.port))
    }

    fn burst(&self, fields: [u128; 4]) -> Result<Burst, AxiViolation> {
        let [address, extra_beats, size, kind] = fields.map(|field| field as u64);
        let (beats, beat_bytes) = (extra_beats + 1, BEAT_BYTES as u64);
        if kind != INCREMENTING || 1 << size != beat_bytes || address % beat_bytes != 0 {
            Err(self.violation("a burst is not one of whole beats at rising addresses"))
        } else if address % BOUNDARY + beats * beat_bytes > BOUNDARY {
            Err(self.violation("a burst crosses a 4 KB boundary"))
        } else {
            Ok(Burst { address: address as u32, beats: beats as u32 })
        }
    }
}

fn response(failed: bool) -> u128 {
    if failed { DECERR.into() } else { 0 }
}
