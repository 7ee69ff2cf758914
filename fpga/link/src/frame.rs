//! Frames: words and their CRC-32, as bytes between two flags.

use tesla_isa::host::serial::{ESCAPE, FLAG, FLIP};

/// The bytes that carry `words`.
pub(super) fn encode(words: &[u32]) -> Vec<u8> {
    let mut plain: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    plain.extend(crc32fast::hash(&plain).to_le_bytes());
    let mut bytes = vec![FLAG];
    for byte in plain {
        match byte {
            FLAG | ESCAPE => bytes.extend([ESCAPE, byte ^ FLIP]),
            _ => bytes.push(byte),
        }
    }
    bytes.push(FLAG);
    bytes
}

/// Finds the intact frames in a row of bytes.
#[derive(Default)]
pub(super) struct Decoder {
    plain: Vec<u8>,
    escaped: bool,
}

impl Decoder {
    /// Takes the next byte, and gives the words of the frame that it ends.
    pub fn push(&mut self, byte: u8) -> Option<Vec<u32>> {
        let escaped = std::mem::replace(&mut self.escaped, byte == ESCAPE);
        match byte {
            FLAG => return words(&std::mem::take(&mut self.plain)),
            ESCAPE => {}
            _ => self.plain.push(if escaped { byte ^ FLIP } else { byte }),
        }
        None
    }
}

fn words(plain: &[u8]) -> Option<Vec<u32>> {
    let (body, sum) = plain.split_last_chunk()?;
    let (words, []) = body.as_chunks() else { return None };
    let is_intact = crc32fast::hash(body) == u32::from_le_bytes(*sum);
    is_intact.then(|| words.iter().copied().map(u32::from_le_bytes).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Vec<Vec<u32>> {
        let mut decoder = Decoder::default();
        bytes.iter().filter_map(|&byte| decoder.push(byte)).collect()
    }

    #[test]
    fn no_lost_or_changed_byte_gives_other_words_or_harms_the_next_frame() {
        let (words, next) = (vec![0x7e7d_5e5d, 0, 0x2000_007e, u32::MAX], vec![1, 2, 3]);
        let sound = encode(&words);
        assert_eq!(decode(&sound), [&words[..]]);
        for at in 0..sound.len() {
            for stand_in in (0..=u8::MAX).map(|byte| vec![byte]).chain([vec![]]) {
                let bytes = [&sound[..at], &stand_in, &sound[at + 1..], &encode(&next)].concat();
                let mut frames = decode(&bytes);
                assert_eq!(frames.pop().as_ref(), Some(&next), "{stand_in:?} at {at}");
                assert!(frames.iter().all(|frame| *frame == words), "{stand_in:?} at {at}");
            }
        }
    }
}
