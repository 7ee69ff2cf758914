//! The analysis as text for a terminal.

use tesla_waveforms::report::{Analysis, Row, Table};

use super::columns::Form::{Count, Microseconds};
use super::figures::longest;
use super::run::Run;

const WIDTH: usize = 100;

pub fn text(run: &Run, analysis: &Analysis) -> String {
    if run.launches.is_empty() {
        let place = if run.fast_forwarded > 0 { " on the RTL" } else { "" };
        return format!("\nSummary: no kernel was launched{place}.");
    }
    let mut lines = vec![String::new(), headline(run)];
    lines.extend(table(&analysis.kernels));
    let verdict = |row: &Row| Some(format!("{}: {}", row.name, row.verdict.as_ref()?));
    let verdicts = Vec::from_iter(analysis.kernels.rows.iter().filter_map(verdict));
    for sentences in [&verdicts, &analysis.notes].into_iter().filter(|it| !it.is_empty()) {
        lines.push(String::new());
        lines.extend(sentences.iter().flat_map(|it| wrap(it)));
    }
    // Names are users' text, and must not steer the terminal.
    let tame = |line: &String| line.trim_end().replace(char::is_control, "\u{fffd}");
    Vec::from_iter(lines.iter().map(tame)).join("\n")
}

fn headline(run: &Run) -> String {
    let launches = match run.launches.len() {
        1 => "1 launch".into(),
        many => format!("{} launches", Count.text(many as f64)),
    };
    match run.groups().map(longest).sum::<Option<u64>>() {
        None => format!("Summary of {launches} on the model"),
        Some(cycles) => format!(
            "Summary of {launches}: {} shader cycles, {}",
            Count.text(cycles as f64),
            Microseconds.text(cycles as f64 / run.config.shader_mhz as f64)
        ),
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// A name that is too long for its column stands above its figures.
fn table(Table { titles, rows }: &Table) -> Vec<String> {
    let mut grid = vec![("Kernel", titles.clone())];
    for Row { name, cells, .. } in rows {
        grid.push((name, cells.iter().map(|it| &*it.text).collect()));
        if cells.iter().any(|it| it.change.is_some()) {
            let changes = cells.iter().map(|it| it.change.as_ref().map_or("", |it| &it.text));
            grid.push(("  change", changes.collect()));
        }
    }
    let widest = |column: usize| grid.iter().map(|it| it.1[column].len()).fold(0, usize::max);
    let widths = Vec::from_iter((0..titles.len()).map(widest));
    let room = |gap: usize| WIDTH.saturating_sub(widths.iter().map(|it| it + gap).sum());
    let names = grid.iter().map(|it| length(it.0));
    let name_width = names.filter(|&it| it <= room(1)).fold(0, usize::max);
    let gap = if name_width <= room(2) { 2 } else { 1 };

    let mut lines = vec![];
    for (mut name, cells) in grid.iter().map(|(name, cells)| (*name, cells)) {
        if length(name) > name_width {
            lines.extend(wrap(std::mem::take(&mut name)));
        }
        let cells = cells.iter().zip(&widths).map(|(it, width)| format!("{it:>0$}", width + gap));
        lines.push(format!("{name:name_width$}{}", String::from_iter(cells)));
    }
    lines
}

/// Breaks a text at blanks, or within a word that has none. Later lines are indented.
fn wrap(text: &str) -> Vec<String> {
    let (mut lines, mut rest, mut indent) = (vec![], text, "");
    while let Some((limit, _)) = rest.char_indices().nth(WIDTH - indent.len()) {
        let (line, later) = rest.split_at(rest[..limit].rfind(' ').map_or(limit, |it| it + 1));
        lines.push(format!("{indent}{line}"));
        (rest, indent) = (later, "  ");
    }
    lines.push(format!("{indent}{rest}"));
    lines
}
