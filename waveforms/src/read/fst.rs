//! Finds how far an FST file is whole.
//!
//! The file is a row of blocks, each a type byte and then its big-endian length. A reader sets
//! memory aside by the sizes within them, so each size is checked against what the block can hold.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use flate2::read::GzDecoder;

use super::Whole;
use super::excerpt::{Excerpt, Source};

const HEADER: u8 = 0;
const HEADER_BYTES: u64 = 329;
const CHANGES: [u8; 3] = [1, 5, 8];
const BLACKOUTS: u8 = 2;
const GEOMETRY: u8 = 3;
const HIERARCHY: [u8; 3] = [4, 6, HIERARCHY_PACKED_TWICE];
const HIERARCHY_PACKED_TWICE: u8 = 7;
/// A whole file, compressed with gzip.
const WRAPPER: u8 = 254;
const SKIP: u8 = 255;

/// Neither deflate nor LZ4 packs more bytes than this into one.
const MAX_RATIO: u64 = 1040;
const MAX_SIGNALS: u64 = 1 << 26;
/// Nothing is unpacked in one piece to more bytes than this.
const MAX_UNPACKED: u64 = 1 << 31;

pub fn is_start(head: &[u8]) -> bool {
    let header = [&[HEADER][..], &HEADER_BYTES.to_be_bytes()].concat();
    head.starts_with(&header) || head.starts_with(&[WRAPPER, 0, 0])
}

pub fn whole_part(file: File) -> Result<Whole, String> {
    let source = Box::new(file);
    let mut scan = Scan { source, has_names: false, has_widths: false, stated_end: 0, time: 0 };
    let unreadable = |error| format!("cannot read it: {error}");
    if scan.bytes(0).map_err(unreadable)? == [WRAPPER] {
        let inner = scan.unpack().ok_or("the file is cut short or damaged: it does not unpack")?;
        scan.source = Box::new(Cursor::new(inner));
    }
    let length = scan.source.seek(SeekFrom::End(0)).map_err(unreadable)?;
    let (mut end, mut damage) = (0, None);
    while end < length && damage.is_none() {
        match scan.block(end, length) {
            Ok(next) => end = next,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                damage = Some(format!("the file ends within the block at byte {end}"));
            }
            Err(_) => damage = Some(format!("the block at byte {end} is damaged")),
        }
    }
    if !(scan.has_names && scan.has_widths) {
        let damage = damage.unwrap_or("the file is not finished".into());
        return Err(format!("{damage}, and the list of its signals is lost"));
    }
    if scan.time < scan.stated_end {
        damage.get_or_insert("the file ends before the time that its header states".into());
    }
    Ok(Whole { contents: Excerpt::new(scan.source, 0..end, None), damage })
}

struct Scan {
    source: Box<dyn Source>,
    has_names: bool,
    has_widths: bool,
    /// The last time, as the header has it. Zero if the writer did not finish.
    stated_end: u64,
    /// The last time of the blocks so far.
    time: u64,
}

fn check(holds: bool) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}

fn check_packing(unpacked: u64, packed: u64) -> io::Result<()> {
    check(unpacked <= packed.saturating_mul(MAX_RATIO).min(MAX_UNPACKED))
}

impl Scan {
    fn bytes<const N: usize>(&mut self, offset: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.source.seek(SeekFrom::Start(offset))?;
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn word(&mut self, offset: u64) -> io::Result<u64> {
        self.bytes(offset).map(u64::from_be_bytes)
    }

    /// Reads a number of seven bits a byte, and moves `offset` past it.
    fn varint(&mut self, offset: &mut u64) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let [byte] = self.bytes(*offset)?;
            *offset += 1;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }

    fn unpack(&mut self) -> Option<Vec<u8>> {
        // The block's type and its two lengths come before the packed file.
        let (length, mut unpacked) = (self.word(9).ok()?, vec![]);
        let mut file = GzDecoder::new(&mut self.source).take(MAX_UNPACKED);
        (file.read_to_end(&mut unpacked).ok()? as u64 == length).then_some(unpacked)
    }

    /// Checks the block at `offset`, and gives its end.
    fn block(&mut self, offset: u64, file_length: u64) -> io::Result<u64> {
        let ([kind], start) = (self.bytes(offset)?, offset + 1);
        let length = self.word(start)?;
        if length > file_length - start {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        check(length >= 8 && (kind == HEADER) == (offset == 0))?;
        match kind {
            HEADER => {
                check(length == HEADER_BYTES)?;
                self.stated_end = self.word(start + 16)?;
            }
            BLACKOUTS => check(self.varint(&mut (start + 8))? <= length)?,
            GEOMETRY => {
                let unpacked = self.word(start + 8)?;
                check_packing(unpacked, length)?;
                check(length >= 24 && self.word(start + 16)? <= unpacked.min(MAX_SIGNALS))?;
                self.has_widths = true;
            }
            _ if HIERARCHY.contains(&kind) => {
                let mut packed = length;
                if kind == HIERARCHY_PACKED_TWICE {
                    packed = self.varint(&mut (start + 16))?;
                    check_packing(packed, length)?;
                }
                check_packing(self.word(start + 8)?, packed)?;
                check(length >= 16)?;
                self.has_names = true;
            }
            _ if CHANGES.contains(&kind) => self.changes(start, length)?,
            _ => check(kind == SKIP)?,
        }
        Ok(start + length)
    }

    /// A block of changes has its times, all values at its start, the changes, an index of them,
    /// and last a table of times.
    fn changes(&mut self, start: u64, length: u64) -> io::Result<()> {
        check(length >= 64)?;
        let (first, last) = (self.word(start + 8)?, self.word(start + 16)?);
        check(first <= last && self.time <= last)?;
        check(self.stated_end == 0 || last <= self.stated_end)?;

        let mut at = start + 32;
        let (unpacked, packed) = (self.varint(&mut at)?, self.varint(&mut at)?);
        check(packed <= length && self.varint(&mut at)? <= MAX_SIGNALS)?;
        check_packing(unpacked, packed)?;
        check(self.varint(&mut (at + packed))? <= MAX_SIGNALS)?;

        let trailer = start + length - 24;
        let (unpacked, packed) = (self.word(trailer)?, self.word(trailer + 8)?);
        check(packed <= length - 64 && self.word(trailer + 16)? <= unpacked)?;
        check_packing(unpacked, packed)?;
        check(self.word(trailer - packed - 8)? <= length - 64 - packed)?;
        self.time = last;
        Ok(())
    }
}
