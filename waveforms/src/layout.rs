//! Layouts that open a trace in GTKWave or Surfer with its signals in the order of the pipeline.

use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tesla_support::output::{Output, OutputError};

use crate::{Pattern, Variable};

const MARK: &str = "tesla-rtl layout 1";
/// The most rows in a group. Viewers crawl with many thousands, and the rest are a click away.
const GROUP_ROWS: usize = 96;

/// GTKWave draws time in frames of about 200 pixels, each `2^-zoom` long. This many fit our window.
const GTKWAVE_FRAMES: f64 = 4.0;

/// The way of an instruction through an SM.
const SM_GROUPS: &[(&str, &[&str])] = &[
    ("issue", &["activity", "activities", "cores[?].activity"]),
    ("fetch", &["front_ends"]),
    ("scheduler", &["cores[?].scheduler", "block_table"]),
    ("register_file", &["cores[?].register_file"]),
    ("sp", &["cores[?].sp_arrays", "cores[?].int_arrays"]),
    ("sfu", &["sfu_array", "cores[?].sfu_array"]),
    ("fp64", &["fp64", "cores[?].fp64"]),
    ("tensor", &["cores[?].tensor"]),
    ("rays", &["ray_pipe"]),
    ("load_store", &["lsu", "memory_port"]),
];
/// The way of a request from there.
const CHIP_GROUPS: &[(&str, &[&str])] = &[
    ("tpc", &["tpcs"]),
    ("crossbar", &["crossbar"]),
    ("partitions", &["partitions"]),
    ("dram", &["m"]),
];
/// Operands and results. An SP's may as well be integers, so each is shown both ways.
const FLOATS: &[&str] = &[
    "*operation.data.a",
    "*operation.data.b",
    "*operation.data.c",
    "*result.data.value",
    "*sfus[?].result.data",
];
/// Last names of numbers that count rather than hold bits.
const DECIMALS: &[&str] = &["pc", "warp", "beat", "register", "sm", "port", "winner", "level"];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Plain,
    Hex,
    Decimal,
    Float,
}

type Group<'a> = (String, Vec<(&'a Variable, Format)>);

/// Writes `NAME.gtkw` and `NAME.sucl` beside the trace `NAME.vcd` or `NAME.fst`, and gives those
/// that it left alone because they are somebody's own. GTKWave opens on the picoseconds in `view`.
pub fn write_layouts(
    trace: &Path,
    top: &str,
    variables: &[Variable],
    view: Range<u64>,
) -> Result<Vec<PathBuf>, OutputError> {
    let groups = arrange(variables);
    let mut kept = vec![];
    for (extension, text) in
        [("gtkw", gtkwave(trace, top, &groups, view)), ("sucl", surfer(top, &groups))]
    {
        let path = trace.with_extension(extension);
        match Output::create(&path, MARK.as_bytes()) {
            Err(OutputError::NotOurs(_)) => kept.push(path),
            output => output?.finish_with(text.as_bytes())?,
        }
    }
    Ok(kept)
}

/// The SM that a signal is in, as in `tpcs[1].sms[0]`.
#[doc(hidden)]
pub fn sm_of(name: &str) -> Option<&str> {
    let start = name.find(".sms[")?;
    Some(&name[..=start + name[start..].find(']')?])
}

/// The chip's pins and launch, the first traced SM, then the way to memory.
fn arrange(variables: &[Variable]) -> Vec<Group<'_>> {
    let sm = variables.iter().find_map(|variable| sm_of(&variable.name)).unwrap_or_default();
    let in_sm = SM_GROUPS.iter().map(|(title, parts)| {
        (*title, parts.iter().map(|part| Pattern::new(&format!("{sm}.{part}"))).collect())
    });
    let outside = CHIP_GROUPS
        .iter()
        .map(|(title, parts)| (*title, parts.iter().copied().map(Pattern::new).collect()));
    let mut rules: Vec<(&str, Vec<Pattern>)> = vec![("top", vec![])];
    rules.extend(in_sm.chain([("rest_of_sm", vec![Pattern::new(sm)])]).chain(outside));

    let floats: Vec<_> = FLOATS.iter().copied().map(Pattern::new).collect();
    let mut groups: Vec<Group> = rules.iter().map(|rule| (rule.0.to_owned(), vec![])).collect();
    for variable in variables.iter().filter(|it| sm_of(&it.name).is_none_or(|own| own == sm)) {
        let name = &variable.name;
        let group = rules.iter().position(|rule| rule.1.iter().any(|it| it.picks(name)));
        let rows = &mut groups[group.unwrap_or(0)].1;
        if rows.len() >= GROUP_ROWS {
            continue;
        }
        let counts = DECIMALS.contains(&name.rsplit('.').next().unwrap_or_default());
        let format = match variable.width {
            0 | 1 => Format::Plain,
            _ if counts => Format::Decimal,
            _ => Format::Hex,
        };
        if variable.width == 32 && floats.iter().any(|it| it.picks(name)) {
            rows.push((variable, Format::Float));
        }
        rows.push((variable, format));
    }
    groups.retain(|group| !group.1.is_empty());
    groups
}

fn gtkwave(trace: &Path, top: &str, groups: &[Group], view: Range<u64>) -> String {
    let mut text = format!("[*] {MARK}\n");
    // With its own place beside the trace's, GTKWave finds the trace after both have moved.
    let trace = std::path::absolute(trace).unwrap_or_else(|_| trace.into());
    for (key, path) in [("dumpfile", trace.clone()), ("savefile", trace.with_extension("gtkw"))] {
        if let Some(path) = path.to_str().filter(|path| !path.contains(['\n', '\r', '"'])) {
            _ = writeln!(text, "[{key}] \"{path}\"");
        }
    }
    let zoom = -((view.end - view.start).max(1) as f64 / GTKWAVE_FRAMES).log2();
    _ = writeln!(text, "[timestart] {}\n[size] 1500 900", view.start);
    // After the zoom come the times of the main marker and of the 26 named ones.
    _ = writeln!(text, "*{:.6}{}", zoom.min(0.0), " -1".repeat(27));
    text += "[sst_width] 200\n[signals_width] 420\n[sst_expanded] 1\n";
    for (title, rows) in groups {
        _ = writeln!(text, "@800200\n-{title}");
        for (Variable { name, width }, format) in rows {
            let flags = match format {
                Format::Plain => 0x28,
                Format::Hex => 0x22,
                Format::Decimal => 0x24,
                Format::Float => 0x4_0020,
            };
            let range = if *width > 1 { format!("[{}:0]", width - 1) } else { String::new() };
            // GTKWave shows only what follows the last dot, which is `valid` in every other row.
            let label = sm_of(name)
                .map_or(&name[..], |sm| &name[sm.len() + 1..])
                .replace(".data.", ".")
                .replace('.', "/");
            _ = writeln!(text, "@{flags:x}\n+{{{label}}} {top}.{name}{range}");
        }
        _ = writeln!(text, "@1000200\n-{title}");
    }
    text
}

fn surfer(top: &str, groups: &[Group]) -> String {
    let (mut text, mut items) = (format!("# {MARK}\n"), 0_usize);
    for (title, rows) in groups {
        _ = writeln!(text, "divider_add {title}");
        items += 1;
        let mut rows: Vec<_> = rows.iter().map(|&(it, format)| (surfer_name(it), format)).collect();
        rows.dedup();
        for (name, format) in rows {
            _ = writeln!(text, "variable_add {top}.{name}");
            let translator = match format {
                Format::Decimal => Some("Unsigned"),
                Format::Float => Some("FP: 32-bit IEEE 754"),
                Format::Plain | Format::Hex => None,
            };
            if let Some(translator) = translator {
                // Surfer numbers its rows in base 16, with the letters a to p as digits.
                let letter = |digit: char| char::from(b'a' + digit.to_digit(16).unwrap_or(0) as u8);
                let row: String = format!("{items:x}").chars().map(letter).collect();
                _ = writeln!(text, "item_focus {row}\nitem_set_format {translator}\nitem_unfocus");
            }
            items += 1;
        }
    }
    text + "zoom_fit\n"
}

/// Surfer takes an array for a scope of items such as `[0]`, and one of single bits for a vector.
fn surfer_name(Variable { name, width }: &Variable) -> String {
    let (scopes, own) = name.split_at(name.rfind('.').unwrap_or(0));
    let vector = own.rsplit_once('[').filter(|_| *width == 1).map(|(vector, _)| vector);
    scopes.to_owned() + &vector.unwrap_or(own).replace('[', ".[")
}
