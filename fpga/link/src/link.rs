//! Requests to a board's bridge, each sent again until its reply comes intact.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tesla_isa::Config;
use tesla_isa::host::serial::{
    BoardRegister, IDENTITY, MAX_WORDS, Operation, Outcome, RamMap, VERSION, fingerprint,
};

use super::SerialError;
use super::frame::{self, Decoder};
use super::port::Port;

/// The seconds that each try of a request waits. A real board needs milliseconds, but a simulated one
/// on a busy machine may need these.
const PATIENCE: &[u64] = &[1, 1, 2, 4, 8];
/// The first request gives up sooner, since there may well be no board.
const FIRST_TRIES: usize = 3;
/// The most words in a fill, so that it takes no longer than a write.
const FILL_WORDS: usize = 16 * MAX_WORDS;

/// The host's end of the line.
pub struct Link {
    path: PathBuf,
    port: Port,
    decoder: Decoder,
    sequence: u8,
    patience: &'static [u64],
}

impl Link {
    /// Opens the line to a board that has the GPU of `config`, and gives that board's RAM.
    pub fn open(path: &Path, config: &Config) -> Result<(Self, RamMap), SerialError> {
        let unsuitable = |cause: String| SerialError::Unsuitable { port: path.into(), cause };
        let port = Port::open(path).map_err(|error| unsuitable(error.to_string()))?;
        let (decoder, patience) = (Decoder::default(), &PATIENCE[..FIRST_TRIES]);
        let mut link = Self { path: path.into(), port, decoder, sequence: 0, patience };
        let greeting = link.read(BoardRegister::Identity.address(), 2).map_err(|error| {
            let (SerialError::Failed { cause, .. } | SerialError::Unsuitable { cause, .. }) = error;
            unsuitable(format!("{cause}\n  Is it the board's port, and is the bitstream loaded?"))
        })?;
        link.patience = PATIENCE;
        let (identity, version) = (greeting[0], greeting[1]);
        if identity != IDENTITY {
            return Err(unsuitable(format!("what answers is not our board, but {identity:#010x}")));
        } else if version != VERSION {
            return Err(unsuitable(format!(
                "the board speaks version {version} of the protocol, and this tesla version \
                 {VERSION}: build its bitstream again"
            )));
        }
        let theirs = link.read_word(BoardRegister::Fingerprint.address())?;
        if theirs != fingerprint(config) {
            return Err(unsuitable(other_gpu(theirs)));
        }
        let bytes = link.read_word(BoardRegister::RamBytes.address())?;
        let map = RamMap::new(bytes);
        Ok((link, map.ok_or_else(|| unsuitable(format!("no board has {bytes} bytes of RAM")))?))
    }

    /// The port.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// One word.
    pub fn read_word(&mut self, address: u32) -> Result<u32, SerialError> {
        Ok(self.read(address, 1)?[0])
    }

    /// Exactly `count` words.
    pub fn read(&mut self, address: u32, count: usize) -> Result<Vec<u32>, SerialError> {
        let mut words = vec![];
        for (address, count) in pieces(address, count, MAX_WORDS) {
            words.extend(self.request(Operation::Read, address, count, &[])?);
        }
        Ok(words)
    }

    /// Stores words.
    pub fn write(&mut self, address: u32, words: &[u32]) -> Result<(), SerialError> {
        let mut pieces = pieces(address, words.len(), MAX_WORDS).zip(words.chunks(MAX_WORDS));
        pieces.try_for_each(|((address, count), words)| {
            self.request(Operation::Write, address, count, words).map(drop)
        })
    }

    /// Stores `count` copies of a word.
    pub fn fill(&mut self, address: u32, count: usize, word: u32) -> Result<(), SerialError> {
        pieces(address, count, FILL_WORDS).try_for_each(|(address, count)| {
            self.request(Operation::Fill, address, count, &[word]).map(drop)
        })
    }

    /// The words that were read.
    fn request(
        &mut self,
        operation: Operation,
        address: u32,
        count: usize,
        values: &[u32],
    ) -> Result<Vec<u32>, SerialError> {
        self.sequence = self.sequence.wrapping_add(1);
        let header = u32::from(self.sequence) | (operation as u32) << 8 | (count as u32) << 16;
        let mut reply = self.exchange(&[&[header, address], values].concat())?;
        let wanted = if operation == Operation::Read { count } else { 0 };
        match reply.pop() {
            Some(outcome) if outcome == Outcome::Done as u32 && reply.len() == wanted => Ok(reply),
            Some(outcome) if outcome == Outcome::Refused as u32 => Err(self.failed(format!(
                "the board refused an access to {address:#x}. Was it reset during the run?"
            ))),
            _ => Err(self.failed("a reply does not fit its request")),
        }
    }

    /// What follows the header and the address in the reply. Replies to earlier requests, which
    /// come when one was sent again needlessly, are passed over.
    fn exchange(&mut self, request: &[u32]) -> Result<Vec<u32>, SerialError> {
        let (bytes, mut heard) = (frame::encode(request), 0);
        for &seconds in self.patience {
            let deadline = Instant::now() + Duration::from_secs(seconds);
            self.port.send(&bytes, deadline).map_err(|error| self.failed(error))?;
            while Instant::now() < deadline {
                let received = self.port.receive(Some(deadline)).map_err(|it| self.failed(it))?;
                heard += received.len();
                let mut frames = received.into_iter().filter_map(|byte| self.decoder.push(byte));
                if let Some(mut reply) = frames.find(|frame| frame.starts_with(&request[..2])) {
                    return Ok(reply.split_off(2));
                }
            }
        }
        let (tries, seconds) = (self.patience.len(), self.patience.iter().sum::<u64>());
        let what = match heard {
            0 => "nothing came back".into(),
            _ => format!("{heard} bytes came back, but no intact reply"),
        };
        Err(self.failed(format!("a request was sent {tries} times in {seconds} s, and {what}")))
    }

    fn failed(&self, cause: impl Display) -> SerialError {
        SerialError::Failed { port: self.path.clone(), cause: cause.to_string() }
    }
}

/// Cuts `count` words into requests of at most `most`: the address and the count of each.
fn pieces(address: u32, count: usize, most: usize) -> impl Iterator<Item = (u32, usize)> {
    (0..count).step_by(most).map(move |done| (address + 4 * done as u32, most.min(count - done)))
}

fn other_gpu(theirs: u32) -> String {
    let is_theirs =
        |name: &&&str| Config::preset(name).is_some_and(|it| fingerprint(&it) == theirs);
    match Config::PRESETS.iter().find(is_theirs) {
        Some(name) => {
            format!("the board has another GPU than this run asks for: the preset {name}")
        }
        None => "the board has another GPU than this run asks for: give the --gpu and --set that \
                 its bitstream was built with, or build that again with this version of tesla"
            .into(),
    }
}
