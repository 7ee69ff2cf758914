//! The commands that print variables and memory.

use tesla_isa::Space;

use super::{Console, number};
use crate::Result;
use crate::thread::{LANES, ThreadView};
use crate::values::{Format, Frame, Named, Thread};

const MOST_UNITS: u32 = 1 << 16;

/// Splits `/LETTERS REST`.
fn split_letters(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix('/') else { return ("", text) };
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(letters, rest)| (letters, rest.trim()))
}

/// What `[/x] EXPRESSION` is in a thread.
fn show(thread: &ThreadView, level: usize, text: &str) -> Result<String> {
    let (format, text) = match split_letters(text) {
        ("" | "d", text) => (Format::Natural, text),
        ("x", text) => (Format::Hex, text),
        (other, _) => return Err(format!("there is no format /{other}: /x is hexadecimal")),
    };
    Ok(thread.frame(level).display(&thread.evaluate(level, text)?, format))
}

pub fn print(Console { debugger, .. }: &mut Console, text: &str) -> Result<String> {
    let value = show(&debugger.thread()?, debugger.level, text)?;
    Ok(format!("{} = {value}", split_letters(text).1))
}

/// Neighbours that have the same value share a line.
pub fn lanes(Console { debugger, .. }: &mut Console, text: &str) -> Result<String> {
    let own = debugger.thread()?;
    let (place, outer) = (own.live_warp()?.place, own.depth().saturating_sub(debugger.level));
    show(&own, debugger.level, text)?;
    let value = |lane| {
        let thread = ThreadView::at(own.launch, place, lane);
        let value = show(&thread, thread.depth().saturating_sub(outer), text);
        match thread.state() {
            "active" => value.unwrap_or_else(|it| format!("<{it}>")),
            state @ "exited" => format!("({state})"),
            state => value.map_or(format!("({state})"), |it| format!("{it} ({state})")),
        }
    };
    let values: Vec<_> = (0..own.lanes()).map(|lane| (lane, value(lane))).collect();
    let row = |run: &[(u32, String)]| match run {
        [(first, value), .., (last, _)] => format!("lanes {first}-{last}: {value}"),
        _ => format!("lane {}: {}", run[0].0, run[0].1),
    };
    Ok(values.chunk_by(|a, b| a.1 == b.1).map(row).collect::<Vec<_>>().join("\n"))
}

impl ThreadView<'_> {
    /// How many threads its warp began with.
    pub(super) fn lanes(&self) -> u32 {
        (self.launch.block_size().iter().product::<u32>() - self.focus.rank * LANES).min(LANES)
    }
}

impl Console {
    /// The expressions of `display` that have a value here.
    pub(super) fn displayed(&self) -> Vec<String> {
        let Ok(thread) = self.debugger.thread() else { return vec![] };
        let row = |(number, text): (u32, &String)| {
            let value = show(&thread, self.debugger.level, text).ok()?;
            Some(format!("{number}: {} = {value}", split_letters(text).1))
        };
        (1..).zip(&self.displays).filter_map(row).collect()
    }
}

pub fn display(console: &mut Console, text: &str) -> Result<String> {
    let shown = print(console, text)?;
    console.displays.push(text.into());
    Ok(format!("{}: {shown}", console.displays.len()))
}

pub fn undisplay(Console { displays, .. }: &mut Console, text: &str) -> Result<String> {
    match text {
        "" => displays.clear(),
        _ => match number(text)? as usize {
            which if (1..=displays.len()).contains(&which) => _ = displays.remove(which - 1),
            which => return Err(format!("there is no display {which}")),
        },
    }
    Ok(String::new())
}

pub fn whatis(Console { debugger, .. }: &mut Console, text: &str) -> Result<String> {
    Ok(format!("type = {}", debugger.thread()?.evaluate(debugger.level, text)?.ty()))
}

fn variables(console: &Console, which: fn(&Frame) -> Vec<Named>) -> Result<String> {
    let thread = console.debugger.thread()?;
    thread.live_warp()?;
    let frame = thread.frame(console.debugger.level);
    let row = |it: &Named| format!("{} = {}", it.name, frame.display(&it.value, Format::Natural));
    let rows: Vec<_> = which(&frame).iter().map(row).collect();
    Ok(match (&rows[..], thread.launch.symbols.has_locals()) {
        ([], true) => "There are none.".into(),
        ([], false) => {
            "None are known: only CUDA that is compiled with -G names its variables.".into()
        }
        _ => rows.join("\n"),
    })
}

pub fn arguments(console: &mut Console, _: &str) -> Result<String> {
    variables(console, |frame| frame.parameters())
}

pub fn locals(console: &mut Console, _: &str) -> Result<String> {
    variables(console, |frame| frame.locals())
}

pub fn examine(Console { debugger, .. }: &mut Console, text: &str) -> Result<String> {
    let (letters, text) = split_letters(text);
    let (count, letters) =
        letters.split_at(letters.find(|it: char| !it.is_ascii_digit()).unwrap_or(letters.len()));
    let count = if count.is_empty() { 1 } else { number(count)? };
    let (mut format, mut bytes) = ('x', 4);
    for letter in letters.chars() {
        match (letter, "bhwg".find(letter)) {
            (_, Some(power)) => bytes = 1 << power,
            ('x' | 'd' | 'u' | 'f', _) => format = letter,
            _ => return Err(format!("`{letter}` is no format (x, d, u, f) or unit (b, h, w, g)")),
        }
    }
    if format == 'f' && bytes < 4 {
        return Err("a float takes the unit w, and a double g".into());
    } else if !(1..=MOST_UNITS).contains(&count) {
        return Err(format!("the count must be 1 to {MOST_UNITS}"));
    }
    let (thread, level) = (debugger.thread()?, debugger.level);
    let start = thread.address(level, &thread.evaluate(level, text)?)?;
    let mut shown = String::new();
    for index in 0..count {
        let address = start.wrapping_add(index * bytes);
        let Some(unit) = thread.read(Space::Global, address, bytes) else {
            let cause = format!("no memory is at {address:#010x}");
            return if index == 0 { Err(cause) } else { Ok(format!("{shown}\n<{cause}>")) };
        };
        if index % if bytes < 4 { 8 } else { 16 / bytes } == 0 {
            shown += &format!("{}{address:#010x}:", if index == 0 { "" } else { "\n" });
        }
        let bits = unit.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * bytes;
        shown += &match format {
            'd' => format!("  {}", (bits << unused) as i64 >> unused),
            'u' => format!("  {bits}"),
            'f' if bytes == 4 => format!("  {:?}", f32::from_bits(bits as u32)),
            'f' => format!("  {:?}", f64::from_bits(bits)),
            _ => format!("  {bits:#0width$x}", width = 2 + 2 * bytes as usize),
        };
    }
    Ok(shown)
}
