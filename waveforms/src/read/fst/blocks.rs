//! Finds how far an FST file is whole.
//!
//! The file is a row of blocks, each a type byte and then its big-endian length. A reader sets
//! memory aside by the sizes within them, so each size is checked against what the block can hold.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use flate2::read::{GzDecoder, ZlibDecoder};

use super::excerpt::{Excerpt, Source};
use crate::fst_writer::varint as push_varint;
use crate::read::{MAX_WIDTH, too_wide, unreadable};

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

/// The widths that stand for a real number and for text.
const REAL: u64 = 0;
const TEXT: u64 = u32::MAX as u64;

/// Neither deflate nor LZ4 packs more bytes than this into one.
const MAX_RATIO: u64 = 1040;
const MAX_SIGNALS: u64 = 1 << 26;
/// Nothing is unpacked in one piece to more bytes than this.
const MAX_UNPACKED: u64 = 1 << 31;
/// The same for first values that have to be filled up.
const MAX_FRAME: u64 = 1 << 28;

pub fn is_start(head: &[u8]) -> bool {
    let header = [&[HEADER][..], &HEADER_BYTES.to_be_bytes()].concat();
    head.starts_with(&header) || head.starts_with(&[WRAPPER, 0, 0])
}

/// That part, and what is wrong after it if there is more.
pub fn whole_part(file: File) -> Result<(Excerpt, Option<String>), String> {
    let mut scan = Scan {
        source: Box::new(file),
        has_names: false,
        widths: None,
        changed: 0,
        frame: None,
        stated_end: 0,
        time: 0,
    };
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
    let Some(widths) = scan.widths.take().filter(|_| scan.has_names) else {
        let damage = damage.unwrap_or("the file is not finished".into());
        return Err(format!("{damage}, and the list of its signals is lost"));
    };
    if widths.iter().any(|&width| width != TEXT && width > MAX_WIDTH as u64) {
        return Err(too_wide());
    }
    let unfit = "the file is damaged: its changes do not fit the list of its signals";
    if scan.changed > widths.len() as u64 {
        return Err(unfit.into());
    }
    if scan.time < scan.stated_end {
        damage.get_or_insert("the file ends before the time that its header states".into());
    }
    let (head, start) = scan.widen_frame(&widths).or(Err(unfit))?;
    Ok((Excerpt::new(head, scan.source, start..end), damage))
}

struct Scan {
    source: Box<dyn Source>,
    has_names: bool,
    /// Each signal's, with [`REAL`] and [`TEXT`].
    widths: Option<Vec<u64>>,
    /// The most signals that any block of changes has room for.
    changed: u64,
    frame: Option<Frame>,
    /// The last time, as the header has it. Zero if the writer did not finish.
    stated_end: u64,
    /// The last time of the blocks so far.
    time: u64,
}

/// The values with which the first block of changes starts.
struct Frame {
    /// The place of that block's length.
    block: u64,
    signals: u64,
    bytes: u64,
    stored: Range<u64>,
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
        let mut input = BufReader::new(self.section(start + 24..start + length, unpacked)?);
        let widths = (0..signals).map(|_| Ok(varint(&mut input)?.0)).collect::<io::Result<_>>()?;
        drop(input);
        self.widths = Some(widths);
        Ok(())
    }

    /// Reads what is stored in a range. It is packed unless it has its unpacked size.
    fn section(&mut self, stored: Range<u64>, unpacked: u64) -> io::Result<Box<dyn Read + '_>> {
        self.source.seek(SeekFrom::Start(stored.start))?;
        let length = stored.end - stored.start;
        let input = self.source.by_ref().take(length);
        Ok(if unpacked == length { Box::new(input) } else { Box::new(ZlibDecoder::new(input)) })
    }

    /// A writer may declare signals after the first time, as NVC does, and the first values then
    /// lack them. Gives a start for the file in which they are unknown, and where the rest begins.
    fn widen_frame(&mut self, widths: &[u64]) -> io::Result<(Vec<u8>, u64)> {
        let is_short = |frame: &Frame| frame.signals < widths.len() as u64;
        let Some(Frame { block, signals, bytes, stored }) = self.frame.take().filter(is_short)
        else {
            return Ok((vec![], 0));
        };
        let (mut head, mut values) = (vec![], vec![]);
        self.section(0..block + 32, block + 32)?.read_to_end(&mut head)?;
        self.section(stored.clone(), bytes)?.take(bytes).read_to_end(&mut values)?;
        for &width in &widths[signals as usize..] {
            match width {
                TEXT => {}
                // This is a NaN in either byte order.
                REAL => values.extend([0xff; 8]),
                _ => values.resize(values.len() + width as usize, b'x'),
            }
            check(values.len() as u64 <= MAX_FRAME)?;
        }
        for number in [values.len(), values.len(), widths.len()] {
            push_varint(&mut head, number as u64);
        }
        head.extend(values);
        let length = self.word(block)? + head.len() as u64 - stored.end;
        head[block as usize..][..8].copy_from_slice(&length.to_be_bytes());
        Ok((head, stored.end))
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
        let framed = self.varint(&mut at)?;
        check(packed <= length && framed <= MAX_SIGNALS)?;
        check_packing(bits, packed)?;
        let frame = Frame { block: start, signals: framed, bytes: bits, stored: at..at + packed };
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

        self.changed = self.changed.max(signals);
        self.frame.get_or_insert(frame);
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
