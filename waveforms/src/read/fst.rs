//! Finds how far an FST file is whole.
//!
//! The file is a row of blocks, each a type byte and then its big-endian length. A reader sets
//! memory aside by the sizes within them, so each size is checked against what the block can hold.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use flate2::read::{GzDecoder, ZlibDecoder};

use super::Whole;
use super::excerpt::{Excerpt, Source};

const HEADER: u8 = 0;
const HEADER_BYTES: u64 = 329;
const CHANGES: [u8; 3] = [1, 5, CHANGES_SIGNED_INDEX];
const CHANGES_SIGNED_INDEX: u8 = 8;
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
    let mut scan =
        Scan { source, has_names: false, listed: None, changed: None, stated_end: 0, time: 0 };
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
    let Some(listed) = scan.listed.filter(|_| scan.has_names) else {
        let damage = damage.unwrap_or("the file is not finished".into());
        return Err(format!("{damage}, and the list of its signals is lost"));
    };
    if scan.changed.is_some_and(|it| it.signals > listed.signals || it.bits < listed.bits) {
        return Err("the file is damaged: its changes do not fit the list of its signals".into());
    }
    if scan.time < scan.stated_end {
        damage.get_or_insert("the file ends before the time that its header states".into());
    }
    Ok(Whole { contents: Excerpt::new(scan.source, 0..end, None), damage })
}

struct Scan {
    source: Box<dyn Source>,
    has_names: bool,
    /// What the list of widths has.
    listed: Option<Extent>,
    /// The most that any block of changes has room for.
    changed: Option<Extent>,
    /// The last time, as the header has it. Zero if the writer did not finish.
    stated_end: u64,
    /// The last time of the blocks so far.
    time: u64,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    signals: u64,
    /// Of all of them together.
    bits: u64,
}

/// Reads a number of seven bits a byte. Also gives how many bits that were.
fn varint(input: &mut impl Read) -> io::Result<(u64, u32)> {
    let (mut value, mut byte) = (0, [0]);
    for shift in (0..63).step_by(7) {
        input.read_exact(&mut byte)?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok((value, shift + 7));
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// From a block's index, the steps from each signal's changes to the next one's.
fn steps(kind: u8, mut index: &[u8], signals: u64) -> io::Result<Vec<u64>> {
    let (mut steps, mut count) = (vec![], 0);
    while !index.is_empty() {
        // An even entry counts signals that have no changes. One that is zero, or in a signed index
        // negative, gives a signal the changes of another.
        let (entry, bits) = varint(&mut index)?;
        let is_signed = kind == CHANGES_SIGNED_INDEX;
        if entry == 0 && !is_signed {
            varint(&mut index)?;
        } else if entry & 1 == 1 && entry > 1 && !(is_signed && entry >> (bits - 1) == 1) {
            steps.push(entry >> 1);
        }
        count += if entry & 1 == 0 { (entry >> 1).max(1) } else { 1 };
        check(count <= signals)?;
    }
    Ok(steps)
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

    /// Reads a [`varint`], and moves `offset` past it.
    fn varint(&mut self, offset: &mut u64) -> io::Result<u64> {
        self.source.seek(SeekFrom::Start(*offset))?;
        let (value, bits) = varint(&mut self.source)?;
        *offset += u64::from(bits / 7);
        Ok(value)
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
            GEOMETRY => self.geometry(start, length)?,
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
            _ if CHANGES.contains(&kind) => self.changes(kind, start, length)?,
            _ => check(kind == SKIP)?,
        }
        Ok(start + length)
    }

    /// The block of widths has their size and their number, and then them, packed if that helps.
    fn geometry(&mut self, start: u64, length: u64) -> io::Result<()> {
        let (unpacked, signals) = (self.word(start + 8)?, self.word(start + 16)?);
        check_packing(unpacked, length)?;
        check(length >= 24 && signals <= unpacked.min(MAX_SIGNALS))?;
        let stored = self.source.by_ref().take(length - 24);
        let mut widths = BufReader::<Box<dyn Read>>::new(if unpacked == length - 24 {
            Box::new(stored)
        } else {
            Box::new(ZlibDecoder::new(stored))
        });
        let mut bits = 0_u64;
        for _ in 0..signals {
            let (width, _) = varint(&mut widths)?;
            // Text has no width.
            bits = bits.saturating_add(if width == u64::from(u32::MAX) { 0 } else { width });
        }
        self.listed = Some(Extent { signals, bits });
        Ok(())
    }

    /// A block of changes has its times, all values at its start, the changes, an index of them,
    /// and last a table of times.
    fn changes(&mut self, kind: u8, start: u64, length: u64) -> io::Result<()> {
        check(length >= 64)?;
        let (first, last) = (self.word(start + 8)?, self.word(start + 16)?);
        check(first <= last && self.time <= last)?;
        check(self.stated_end == 0 || last <= self.stated_end)?;

        let mut at = start + 32;
        let (bits, packed) = (self.varint(&mut at)?, self.varint(&mut at)?);
        check(packed <= length && self.varint(&mut at)? <= MAX_SIGNALS)?;
        check_packing(bits, packed)?;
        at += packed;
        let signals = self.varint(&mut at)?;
        check(signals <= MAX_SIGNALS)?;

        let trailer = start + length - 24;
        let (unpacked, packed) = (self.word(trailer)?, self.word(trailer + 8)?);
        check(packed <= length - 64 && self.word(trailer + 16)? <= unpacked)?;
        check_packing(unpacked, packed)?;
        let index_end = trailer - packed - 8;
        let index_bytes = self.word(index_end)?;
        check(at <= index_end && index_bytes <= index_end - at)?;
        let mut index = vec![0; index_bytes as usize];
        self.source.seek(SeekFrom::Start(index_end - index_bytes))?;
        self.source.read_exact(&mut index)?;
        self.tracks(at, index_end - index_bytes - at, &steps(kind, &index, signals)?)?;

        let most = self.changed.unwrap_or_default();
        self.changed =
            Some(Extent { signals: signals.max(most.signals), bits: bits.max(most.bits) });
        self.time = last;
        Ok(())
    }

    /// Each signal's changes start with their size when unpacked.
    fn tracks(&mut self, start: u64, mut left: u64, steps: &[u64]) -> io::Result<()> {
        self.source.seek(SeekFrom::Start(start))?;
        let (mut input, mut read) = (BufReader::new(&mut self.source), 0);
        for (place, &step) in steps.iter().enumerate() {
            check((read..left).contains(&step))?;
            left -= step;
            input.seek_relative((step - read) as i64)?;
            let (unpacked, bits) = varint(&mut input)?;
            read = u64::from(bits / 7);
            check_packing(unpacked, steps.get(place + 1).map_or(left, |&next| next.min(left)))?;
        }
        Ok(())
    }
}
