//! The board's RTL behind a pseudo-terminal. It touches nothing but the top's pins.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tesla_board::Ulx3s;
use tesla_engine::{Engine, EngineKind, Schedule, Signal};
use tesla_isa::Config;
use tesla_isa::host::serial::MEGABAUD;
use tesla_link::{Port, SerialError};
use tesla_sim::driver::{DeviceError, clocks};

/// The time of a bit on the line, in picoseconds.
const BIT: u64 = 1_000_000 / MEGABAUD as u64;
/// The time between two looks at the pseudo-terminal.
const SLICE: u64 = 40 * BIT;

/// A ULX3S on the fast engine. Software stands in only for the PLL and the USB serial chip, so every
/// byte passes the UART bit by bit.
///
/// Its clocks run only while the line or the bridge is in use. A host that waits for a kernel keeps
/// asking, and so keeps them running.
pub struct SimulatedBoard {
    engine: Engine,
    schedule: Schedule,
    to_board: Signal,
    from_board: Signal,
    busy: Signal,
    transmitter: Transmitter,
    receiver: Receiver,
    path: PathBuf,
    port: Port,
    _other_end: Port,
}

impl SimulatedBoard {
    /// A board just after power-up, with the GPU of `config`. As on a real one, no host can count on
    /// what its RAM holds.
    pub fn new(config: &Config) -> Result<Self, DeviceError> {
        config.validate().map_err(|error| DeviceError::Config(error.to_string()))?;
        let top = Ulx3s::new(config).map_err(DeviceError::Config)?;
        let mut engine = Engine::new(EngineKind::Fast, Box::new(top))?;
        engine.scramble(1)?;
        let (port, path, other_end) = Port::pseudo_terminal().map_err(|error| {
            SerialError::Unsuitable { port: "a pseudo-terminal".into(), cause: error.to_string() }
        })?;
        let mut board = Self {
            schedule: Schedule::new(&engine, &clocks(config))?,
            to_board: engine.input("ftdi_txd")?,
            from_board: engine.signal("ftdi_rxd")?,
            busy: engine.signal("led_busy")?,
            transmitter: Transmitter::default(),
            receiver: Receiver::default(),
            engine,
            path,
            port,
            _other_end: other_end,
        };
        board.engine.set_u64(board.engine.input("button_n")?, 1);
        board.run_slice()?;
        board.engine.set_u64(board.engine.input("locked")?, 1);
        while board.engine.get_u64(board.engine.signal("led_ready")?) == 0 {
            board.run_slice()?;
        }
        board.run_slice()?;
        Ok(board)
    }

    /// The port that a host opens.
    pub fn port(&self) -> &Path {
        &self.path
    }

    /// Serves one host after another, for ever.
    pub fn serve(&mut self) -> Result<Infallible, DeviceError> {
        let port = self.path.clone();
        let failed = |error: std::io::Error| SerialError::Failed {
            port: port.clone(),
            cause: error.to_string(),
        };
        loop {
            let is_active = self.run_slice()?;
            // A line does not wait for its listener.
            self.port.send(&self.receiver.bytes, Instant::now()).map_err(failed)?;
            self.receiver.bytes.clear();
            if self.engine.get_u64(self.busy) == 1 {
                // What waits now was sent again by a host that found us slow. A busy bridge drops such
                // bytes. Kept for later, they would make us slower with every request.
                self.transmitter.bytes.clear();
                self.port.receive(Some(Instant::now())).map_err(failed)?;
            } else if self.transmitter.bytes.is_empty() {
                let bytes = self.port.receive(is_active.then(Instant::now)).map_err(failed)?;
                self.transmitter.bytes.extend(bytes);
            }
        }
    }

    /// Whether the line or the bridge was in use.
    fn run_slice(&mut self) -> Result<bool, DeviceError> {
        let (end, mut is_active) = (self.schedule.now() + SLICE, false);
        while self.schedule.now() < end {
            let tick = self.schedule.advance();
            self.receiver.listen(tick.time, self.engine.get_u64(self.from_board) == 1);
            self.engine.set_u64(self.to_board, self.transmitter.level(tick.time).into());
            self.engine.edge(tick.domains)?;
            is_active |= self.transmitter.sending.is_some() || self.receiver.start.is_some();
        }
        Ok(is_active || self.engine.get_u64(self.busy) == 1)
    }
}

/// The half of the USB serial chip that sends.
#[derive(Default)]
struct Transmitter {
    bytes: VecDeque<u8>,
    /// When the present byte began, and its bits with the start and the stop bit.
    sending: Option<(u64, u16)>,
}

impl Transmitter {
    fn level(&mut self, time: u64) -> bool {
        if self.sending.is_none_or(|(start, _)| time >= start + 10 * BIT) {
            let start = self.sending.map_or(time, |(start, _)| start + 10 * BIT);
            self.sending = self.bytes.pop_front().map(|it| (start, u16::from(it) << 1 | 1 << 9));
        }
        self.sending.is_none_or(|(start, bits)| bits >> ((time - start) / BIT) & 1 == 1)
    }
}

/// The half that receives.
#[derive(Default)]
struct Receiver {
    bytes: Vec<u8>,
    /// When the present byte began.
    start: Option<u64>,
    bits: u16,
    sampled: u64,
}

impl Receiver {
    /// The line has had `level` up to `time`.
    fn listen(&mut self, time: u64, level: bool) {
        match self.start {
            None if !level => (self.start, self.bits, self.sampled) = (Some(time), 0, 0),
            Some(start) if time >= start + self.sampled * BIT + BIT / 2 => {
                self.bits |= u16::from(level) << self.sampled;
                self.sampled += 1;
                if self.sampled == 10 {
                    self.bytes.extend(level.then_some((self.bits >> 1) as u8));
                    self.start = None;
                }
            }
            _ => {}
        }
    }
}
