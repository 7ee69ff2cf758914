//! GTKWave's Fast Signal Trace format.
//!
//! The `fst-writer` crate has no text values, which states and instructions need, and no deflate.
//!
//! A file is a row of blocks, each a type byte and a length. After the header, the variables' widths
//! and the hierarchy come blocks of changes, in which each variable's are compressed on their own.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use flate2::{Compress, Compression, FlushCompress, Status};
use tesla_support::output::{Output, OutputError};

use crate::writer::{Declaration, MARK, declarations};
use crate::{TraceWriter, Variable};

const HEADER: u8 = 0;
const GEOMETRY: u8 = 3;
const HIERARCHY: u8 = 4;
const CHANGES: u8 = 8;

const SCOPE: u8 = 254;
const UPSCOPE: u8 = 255;
const WIRE: u8 = 16;
const STRING: u8 = 21;
const PICOSECONDS: i8 = -12;

/// Changes are held until there are about this many bytes of them.
const BLOCK_BYTES: usize = 4 << 20;

pub(crate) struct FstWriter {
    output: Output,
    path: PathBuf,
    scopes: u64,
    tracks: Vec<Track>,
    /// Every variable's value before this block, one character a bit.
    frame: Vec<u8>,
    /// This block's times, each as the distance from the one before.
    times: Vec<u8>,
    time_count: u64,
    block_start: u64,
    first_time: Option<u64>,
    time: u64,
    held: usize,
    blocks: u64,
    written: u64,
    deflater: Compress,
}

struct Track {
    width: usize,
    value: Option<Vec<u64>>,
    changes: Vec<u8>,
    /// The index, among this block's times, of its last change.
    time_index: u64,
}

impl FstWriter {
    pub(crate) fn create(
        path: &Path,
        top: &str,
        variables: &[Variable],
    ) -> Result<Self, OutputError> {
        let track =
            |it: &Variable| Track { width: it.width, value: None, changes: vec![], time_index: 0 };
        let mut writer = Self {
            output: Output::create(path, MARK.as_bytes())?,
            path: path.into(),
            scopes: 0,
            tracks: variables.iter().map(track).collect(),
            frame: vec![],
            times: vec![],
            time_count: 0,
            block_start: 0,
            first_time: None,
            time: 0,
            held: 0,
            blocks: 0,
            written: 0,
            deflater: Compress::new(Compression::new(2), true),
        };
        writer.note_frame();
        writer.declare(top, variables).map_err(|error| writer.failure(error))?;
        Ok(writer)
    }

    fn header(&mut self) -> io::Result<()> {
        let variables = self.tracks.len() as u64;
        let mut body = longs(&[self.first_time.unwrap_or(0), self.time]);
        // Readers tell the byte order of real values from this constant.
        body.extend(std::f64::consts::E.to_le_bytes());
        body.extend(longs(&[BLOCK_BYTES as u64, self.scopes, variables, variables, self.blocks]));
        body.push(PICOSECONDS as u8);
        // The version in 128 bytes; then no date in 119, the file's type and no offset of time.
        let end = body.len() + 128 + 119 + 1 + 8;
        body.extend(MARK.bytes());
        body.resize(end, 0);
        self.block(HEADER, &body)
    }

    fn declare(&mut self, top: &str, variables: &[Variable]) -> io::Result<()> {
        self.header()?;
        let (mut tree, mut widths) = (vec![], vec![]);
        for declaration in declarations(top, variables) {
            match declaration {
                Declaration::Enter(scope) => {
                    self.scopes += 1;
                    tree.extend([&[SCOPE, 0], scope.as_bytes(), &[0, 0]].concat());
                }
                Declaration::Leave => tree.push(UPSCOPE),
                Declaration::Variable(name, width) => {
                    let range =
                        if width > 1 { format!(" [{}:0]", width - 1) } else { String::new() };
                    let kind = if width == 0 { STRING } else { WIRE };
                    tree.extend([&[kind, 0], name.as_bytes(), range.as_bytes(), &[0]].concat());
                    varint(&mut tree, width as u64);
                    tree.push(0);
                    varint(&mut widths, if width == 0 { u32::MAX.into() } else { width as u64 });
                }
            }
        }
        let sizes = longs(&[widths.len() as u64, variables.len() as u64]);
        let widths = deflate(&mut self.deflater, &widths).unwrap_or(widths);
        self.block(GEOMETRY, &[sizes, widths].concat())?;
        let mut gzip = GzEncoder::new(longs(&[tree.len() as u64]), Compression::default());
        gzip.write_all(&tree)?;
        self.block(HIERARCHY, &gzip.finish()?)
    }

    fn block(&mut self, kind: u8, body: &[u8]) -> io::Result<()> {
        self.written += 9 + body.len() as u64;
        self.output.write_all(&[kind])?;
        self.output.write_all(&longs(&[8 + body.len() as u64]))?;
        self.output.write_all(body)
    }

    fn note_frame(&mut self) {
        self.frame.clear();
        for Track { width, value, .. } in &self.tracks {
            let digit = |i: usize| {
                value.as_ref().map_or(b'x', |v| b'0' + (v[i / 64] >> (i % 64) & 1) as u8)
            };
            self.frame.extend((0..*width).rev().map(digit));
        }
    }

    fn move_to(&mut self, time: u64) -> io::Result<()> {
        if self.time_count > 0 && time == self.time {
            return Ok(());
        }
        if self.held >= BLOCK_BYTES {
            self.flush()?;
        }
        if self.time_count == 0 {
            self.block_start = time;
        }
        varint(&mut self.times, if self.time_count == 0 { time } else { time - self.time });
        (self.time, self.time_count, self.held) = (time, self.time_count + 1, self.held + 2);
        self.first_time.get_or_insert(time);
        Ok(())
    }

    /// The variable's track, and how many of this block's times have passed since its last change.
    fn track(&mut self, time: u64, variable: usize) -> Result<(&mut Track, u64), OutputError> {
        self.move_to(time).map_err(|error| self.failure(error))?;
        let track = &mut self.tracks[variable];
        let last = std::mem::replace(&mut track.time_index, self.time_count - 1);
        Ok((track, self.time_count - 1 - last))
    }

    fn flush(&mut self) -> io::Result<()> {
        let count = self.tracks.len() as u64;
        let unpacked: usize = self.tracks.iter().map(|track| track.changes.len()).sum();
        let mut body = longs(&[self.block_start, self.time, unpacked as u64]);
        let frame = deflate(&mut self.deflater, &self.frame);
        let frame = frame.as_ref().unwrap_or(&self.frame);
        [self.frame.len() as u64, frame.len() as u64, count]
            .into_iter()
            .for_each(|n| varint(&mut body, n));
        body.extend(frame);
        varint(&mut body, count);

        // Where each track starts: the distance from the last, or a count of those with no change.
        let (mut positions, mut last_start, mut silent) = (vec![], body.len(), 0);
        body.push(b'Z');
        for track in &mut self.tracks {
            if track.changes.is_empty() {
                silent += 1;
                continue;
            }
            if silent > 0 {
                varint(&mut positions, std::mem::take(&mut silent) << 1);
            }
            signed_varint(&mut positions, ((body.len() - last_start) as u64) << 1 | 1);
            last_start = body.len();
            let packed = deflate(&mut self.deflater, &track.changes);
            varint(&mut body, packed.as_ref().map_or(0, |_| track.changes.len() as u64));
            body.extend(packed.as_ref().unwrap_or(&track.changes));
            (track.changes, track.time_index) = (vec![], 0);
        }
        if silent > 0 {
            varint(&mut positions, silent << 1);
        }
        body.extend(&positions);
        body.extend(longs(&[positions.len() as u64]));

        let times = deflate(&mut self.deflater, &self.times);
        let times = times.as_ref().unwrap_or(&self.times);
        body.extend(times);
        body.extend(longs(&[self.times.len() as u64, times.len() as u64, self.time_count]));
        (self.times, self.time_count, self.held, self.blocks) = (vec![], 0, 0, self.blocks + 1);
        self.note_frame();
        self.block(CHANGES, &body)
    }

    fn complete(&mut self, time: u64) -> io::Result<()> {
        // A reader stumbles over a block with no change, so the end joins the last one.
        self.held = 0;
        self.move_to(time)?;
        self.flush()?;
        self.output.seek(SeekFrom::Start(0))?;
        self.header()
    }

    fn failure(&self, error: io::Error) -> OutputError {
        OutputError::Io(self.path.clone(), error)
    }
}

impl TraceWriter for FstWriter {
    fn change(&mut self, time: u64, variable: usize, words: &[u64]) -> Result<(), OutputError> {
        let (track, steps) = self.track(time, variable)?;
        let (width, before) = (track.width, track.changes.len());
        track.value.get_or_insert_with(|| words.to_vec()).copy_from_slice(words);
        if width == 1 {
            varint(&mut track.changes, steps << 2 | (words[0] & 1) << 1);
        } else {
            varint(&mut track.changes, steps << 1);
            // Bytes from the top bit down, with the last one filled up with zeros.
            let byte = |top: usize| match top.checked_sub(7) {
                None => (words[0] << (7 - top)) as u8,
                Some(low) => {
                    let pair = u128::from(words[top / 64]) << 64 | u128::from(words[low / 64]);
                    (pair >> (low % 64)) as u8
                }
            };
            track.changes.extend((0..width.div_ceil(8)).map(|index| byte(width - 1 - 8 * index)));
        }
        self.held += self.tracks[variable].changes.len() - before;
        Ok(())
    }

    fn text(&mut self, time: u64, variable: usize, text: &str) -> Result<(), OutputError> {
        let (track, steps) = self.track(time, variable)?;
        varint(&mut track.changes, steps << 1);
        varint(&mut track.changes, text.len() as u64);
        track.changes.extend(text.bytes());
        self.held += text.len() + 2;
        Ok(())
    }

    fn bytes(&self) -> u64 {
        self.written + self.held as u64
    }

    fn finish(mut self: Box<Self>, time: u64) -> Result<(), OutputError> {
        self.complete(time).map_err(|error| self.failure(error))?;
        self.output.finish()
    }
}

/// The bytes in zlib's format, if that is shorter.
fn deflate(deflater: &mut Compress, bytes: &[u8]) -> Option<Vec<u8>> {
    const NOT_WORTH_TRYING: usize = 32;
    if bytes.len() < NOT_WORTH_TRYING {
        return None;
    }
    let mut packed = Vec::with_capacity(bytes.len());
    deflater.reset();
    let status = deflater.compress_vec(bytes, &mut packed, FlushCompress::Finish).ok()?;
    (status == Status::StreamEnd && packed.len() < bytes.len()).then_some(packed)
}

fn longs(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

/// Seven bits a byte, lowest first, with the top bit set in all bytes but the last.
pub(crate) fn varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// The same, for a reader that takes the last byte's bit 6 as a sign.
fn signed_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x40 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
