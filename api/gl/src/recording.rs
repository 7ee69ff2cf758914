//! A recorded stream: a line with the format's name and version, and then the packets in gzip,
//! which brings its own checksum. A packet is three little-endian words (its client, its kind and
//! its body's length in bytes) and its body.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use tesla_support::input::InputError;
use tesla_support::output::{Output, OutputError};

use crate::Packet;
use crate::gallium::MAX_RESOURCE_BYTES;

const FORMAT: &str = "tesla-gl-stream ";
/// Goes up when an older file can no longer be read as it was meant.
const VERSION: &str = "1";
/// The upload of the largest resource, and its header.
const MOST_BODY_BYTES: u32 = MAX_RESOURCE_BYTES as u32 + 64;

/// Writes a stream. The file appears when it is finished.
pub struct Recorder {
    path: PathBuf,
    packed: GzEncoder<Output>,
}

impl Recorder {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self, OutputError> {
        let mut file = Output::create(path, FORMAT.as_bytes())?;
        writeln!(file, "{FORMAT}{VERSION}").map_err(|error| OutputError::Io(path.into(), error))?;
        Ok(Self { path: path.into(), packed: GzEncoder::new(file, Compression::default()) })
    }

    /// Adds a packet.
    pub fn record(&mut self, Packet { client, kind, body }: &Packet) -> Result<(), OutputError> {
        let header = [*client, *kind, body.len() as u32].map(u32::to_le_bytes);
        let written = self.packed.write_all(header.as_flattened()).and(self.packed.write_all(body));
        written.map_err(|error| OutputError::Io(self.path.clone(), error))
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<(), OutputError> {
        self.packed.finish().map_err(|error| OutputError::Io(self.path, error))?.finish()
    }
}

/// Reads a stream, a packet at a time.
pub struct Replay {
    path: PathBuf,
    unpacked: BufReader<GzDecoder<BufReader<File>>>,
    /// How many have been started on.
    packets: u64,
}

impl Replay {
    /// Opens the file, and checks that it is a stream of a version that we know.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let wrong = |cause: String| InputError::new(path.display(), cause);
        let unreadable = |error| wrong(format!("cannot read it: {error}"));
        let (mut file, mut line) = (BufReader::new(File::open(path).map_err(unreadable)?), vec![]);
        file.by_ref().take(32).read_until(b'\n', &mut line).map_err(unreadable)?;
        match String::from_utf8_lossy(&line).strip_prefix(FORMAT).map(str::trim_end) {
            Some(VERSION) => Ok(Self {
                path: path.into(),
                unpacked: BufReader::new(GzDecoder::new(file)),
                packets: 0,
            }),
            Some(version) => Err(wrong(format!(
                "it is a stream of version {version}, and this tesla reads version {VERSION}"
            ))),
            None => Err(wrong("it is not a stream from `tesla gl --record`".into())),
        }
    }

    /// The next packet, or none at the end.
    pub fn packet(&mut self) -> Result<Option<Packet>, InputError> {
        self.packets += 1;
        self.read().map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.blame("the file is cut short"),
            _ => self.blame(format_args!("the file is damaged: {error}")),
        })
    }

    /// An error that names the file and the last packet that was read.
    pub fn blame(&self, cause: impl Display) -> InputError {
        InputError::new(self.path.display(), format_args!("packet {}: {cause}", self.packets))
    }

    fn read(&mut self) -> io::Result<Option<Packet>> {
        if self.unpacked.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = [[0; 4]; 3];
        self.unpacked.read_exact(header.as_flattened_mut())?;
        let [client, kind, length] = header.map(u32::from_le_bytes);
        if length > MOST_BODY_BYTES {
            let cause = format!("it claims {length} bytes, and the limit is {MOST_BODY_BYTES}");
            return Err(io::Error::other(cause));
        }
        let mut body = vec![];
        match self.unpacked.by_ref().take(length.into()).read_to_end(&mut body)? {
            read if read == length as usize => Ok(Some(Packet { client, kind, body })),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
