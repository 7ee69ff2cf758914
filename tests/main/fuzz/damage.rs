//! Random changes to a valid input.

use tesla_testbenches::random::Random;

/// What parsers stumble over.
const ODD: &str = "0 -1 255 256 65536 2147483648 4294967295 4294967296 9223372036854775807 \
                   -9223372036854775808 18446744073709551615 1e999 nan 0x . - é İ \u{feff} \0 \r \
                   \" ` \\ # [ ] { } ( )";

/// The sample with one to three changes.
pub fn damaged(sample: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..*random.pick(&[1, 1, 1, 2, 3]) {
        if !bytes.is_empty() {
            bytes = if str::from_utf8(sample).is_ok() && !random.one_in(5) {
                change_a_word(&bytes, random)
            } else {
                change_bytes(bytes, random)
            };
        }
    }
    bytes
}

/// The sample, which is text, with a few of its whole numbers changed.
pub fn renumbered(sample: &[u8], random: &mut Random) -> Vec<u8> {
    let piece = |piece: &[u8]| match str::from_utf8(piece).map(str::parse::<u64>) {
        Ok(Ok(number)) if random.one_in(30) => {
            let near = [number.wrapping_add(1), number.wrapping_sub(1)];
            let new = [0, 1, near[0], near[1], 1000, u32::MAX.into(), u64::MAX];
            random.pick(&new).to_string().into_bytes()
        }
        _ => piece.to_vec(),
    };
    sample.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).flat_map(piece).collect()
}

/// The sample, which is words of 32 bits, with a few of them changed. Most are among the small
/// numbers, since text and pixels would otherwise take nearly all of the damage.
pub fn reworded(sample: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    let (words, _) = bytes.as_chunks_mut();
    let small: Vec<_> =
        (0..words.len()).filter(|&at| matches!(words[at], [1..=255, _, _, 0])).collect();
    for _ in 0..1 + random.below(4) {
        let at = (random.pick(&small) + random.below(3)).min(words.len() - 1);
        let word = u32::from_le_bytes(words[at]);
        let near = [word.wrapping_add(1), word.wrapping_sub(1), word ^ 1 << random.below(32)];
        let odd = [0, 1, 5, 1000, 0x7f80_0000, 0x7fff_ffff, 1 << 31, u32::MAX];
        words[at] = random.pick(&[&near[..], &near, &odd].concat()).to_le_bytes();
    }
    if random.one_in(8) { change_bytes(bytes, random) } else { bytes }
}

fn change_a_word(text: &[u8], random: &mut Random) -> Vec<u8> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words: Vec<_> = text.chunk_by(|a, b| in_word(a) && in_word(b)).collect();
    let filled: Vec<_> = (0..words.len()).filter(|&at| words[at] != b" ").chain([0]).collect();
    let at = *random.pick(&filled);
    let new = match random.below(10) {
        0 => vec![],
        1 => words[at].repeat(*random.pick(&[2, 100, 10_000])),
        2 => words[at..].iter().take(1 + random.below(30)).copied().collect::<Vec<_>>().concat(),
        3..6 => random.pick(&Vec::from_iter(ODD.split(' '))).as_bytes().to_vec(),
        // A word of the same kind often leaves the text valid, and so gets further.
        _ => {
            let kind = |word: &[u8]| (in_word(&word[0]), word[0].is_ascii_digit());
            let alike: Vec<_> = words.iter().filter(|it| kind(it) == kind(words[at])).collect();
            random.pick(&alike).to_vec()
        }
    };
    [words[..at].concat(), new, words[at + 1..].concat()].concat()
}

fn change_bytes(mut bytes: Vec<u8>, random: &mut Random) -> Vec<u8> {
    let at = random.below(bytes.len());
    let run = at..bytes.len().min(at + 1 + random.below(8));
    match random.below(10) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(run)),
        2 | 3 => bytes[run].fill(*random.pick(&[0, 0x7f, 0x80, 0xff])),
        4 | 5 => bytes[at] = random.bits() as u8,
        _ => bytes[at] ^= 1 << random.below(8),
    }
    bytes
}
