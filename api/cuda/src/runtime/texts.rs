//! One PTX file for every generation.
//!
//! What clang makes of a source depends on the chip: on `__CUDA_ARCH__`, and on whether denormals
//! count. So where a generation's text differs from that of the one before, it follows as comments.

use std::borrow::Cow;

use tesla_isa::Config;

/// What marks the text for the chips from some generation on.
struct Later {
    heading: &'static str,
    is_for: fn(&Config) -> bool,
}

/// Fermi and Turing. Tesla's text comes first, and has no mark.
const LATER: [Later; 2] = [
    Later {
        heading: "// tesla: on a chip with ieee_floats, this text takes the place of that above\n",
        is_for: |chip| chip.ieee_floats,
    },
    Later {
        heading: "// tesla: with compute capability 7.5, this text takes the place of those above\n",
        is_for: |chip| chip.capability() >= 75,
    },
];
const PREFIX: &str = "//|";
/// A line of a text from `-G` whose doubles the optimiser would have done without.
pub const NARROWS_NOTE: &str = "// tesla: floats will do for its doubles";

/// A chip for each text, from the first.
pub fn chips() -> [Config; 3] {
    [Config::g80(), Config::gf100(), Config::tu102()]
}

/// A file with the texts for the first of the [`chips`].
pub fn join(texts: &[Vec<u8>]) -> Vec<u8> {
    let mut file = texts[0].clone();
    for (pair, later) in texts.windows(2).zip(&LATER).filter(|(pair, _)| pair[0] != pair[1]) {
        file.extend(later.heading.bytes());
        for line in pair[1].split_inclusive(|&byte| byte == b'\n') {
            file.extend(PREFIX.bytes().chain(line.iter().copied()));
        }
    }
    file
}

/// The text for a chip. Each of its lines keeps its number, and the notes at the end of the file go
/// with any.
pub fn choose<'a>(file: &'a str, chip: &Config) -> Cow<'a, str> {
    match of_generation(file, chip) {
        text if !chip.fp64 && text.contains(NARROWS_NOTE) => {
            text.replace(NARROWS_NOTE, ".target map_f64_to_f32").into()
        }
        text => text,
    }
}

fn of_generation<'a>(file: &'a str, chip: &Config) -> Cow<'a, str> {
    let present = || LATER.iter().filter(|it| file.contains(it.heading));
    if present().next().is_none() {
        return file.into();
    }
    let wanted = present().rfind(|it| (it.is_for)(chip)).map(|it| it.heading);
    let mut current = None;
    let keep = |line: &'a str| match line.strip_prefix(PREFIX) {
        _ if LATER.iter().any(|it| it.heading == line) => {
            current = Some(line);
            "\n"
        }
        None if current.is_some() => line,
        text if current == wanted => text.unwrap_or(line),
        _ => "\n",
    };
    file.split_inclusive('\n').map(keep).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chip_gets_its_own_text_and_the_notes() {
        for texts in [["a\n", "b\n", "c\n"], ["a\n", "a\n", "c\n"], ["a\n", "b\n", "b\n"]] {
            let file = String::from_utf8(join(&texts.map(Vec::from))).unwrap() + "note\n";
            for (chip, text) in chips().iter().zip(texts) {
                let chosen = choose(&file, chip);
                assert_eq!(chosen.lines().count(), file.lines().count());
                assert_eq!(chosen.replace('\n', ""), text.replace('\n', "note"));
            }
        }
    }
}
