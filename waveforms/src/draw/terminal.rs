//! A timing diagram as lines of text.

use super::shorten;
use crate::query::Diagram;
use crate::query::show::{Look, Row};

const MIN_COLUMNS: usize = 24;
const MAX_COLUMNS: usize = 100_000;
const MAX_LABEL: usize = 200;

/// Stands where a signal changes more than once within a column.
const BUSY: char = '▒';

pub fn text(diagram: &Diagram, columns: usize) -> String {
    let labels = diagram.rows.iter().map(|row| row.label.chars().count());
    let margin = labels.fold(diagram.ruler_name().len(), usize::max).min(MAX_LABEL);
    let room = columns.saturating_sub(margin + 2).clamp(MIN_COLUMNS, MAX_COLUMNS);
    // Cycles of equal width are easier to count.
    let cycles = diagram.cycles().1.len();
    let width = if (1..=room).contains(&cycles) { room - room % cycles } else { room };
    let column = |time| (diagram.fraction(time) * width as f64).round() as usize;

    let mut ruler = vec![' '; width];
    for (time, label) in diagram.ruler(width as f64) {
        if column(time) + label.len() <= width {
            put(&mut ruler[column(time)..], &label);
        }
    }
    let line = |label: &str, cells: Vec<char>| {
        let (label, cells) = (shorten(label, margin), String::from_iter(cells));
        format!("{label:margin$}  {cells}").trim_end().to_owned()
    };
    let separator = if diagram.scope.is_empty() { "" } else { ": " };
    let title = format!("{}{separator}{}", diagram.scope, diagram.caption());
    let mut lines = vec![title, line(diagram.ruler_name(), ruler)];
    lines.extend(diagram.rows.iter().map(|row| line(&row.label, cells(row, width, column))));
    if let Some(mark) = diagram.mark.filter(|mark| *mark < diagram.to) {
        lines.push(line("", [vec![' '; column(mark)], vec!['^']].concat()));
    }
    lines.join("\n")
}

fn put(cells: &mut [char], text: &str) {
    cells.iter_mut().zip(text.chars()).for_each(|(cell, character)| *cell = character);
}

fn cells(row: &Row, width: usize, column: impl Fn(u64) -> usize) -> Vec<char> {
    let (mut cells, mut crowded, mut before) = (vec![' '; width], vec![], None);
    for same in row.segments.chunk_by(|a, b| a.text == b.text) {
        let (segment, end) = (&same[0], column(same[same.len() - 1].to));
        let own = &mut cells[column(segment.from)..end];
        let roomy = own.len() > 1;
        match (segment.look, own) {
            (_, []) => crowded.push(end.min(width - 1)),
            (Look::Level(high), own) => {
                own.fill(if high { '▔' } else { '▁' });
                if roomy && before.is_some() {
                    own[0] = if high { '╱' } else { '╲' };
                }
            }
            (_, [edge, rest @ ..]) => {
                *edge = if before.is_some() { '╳' } else { '═' };
                rest.fill('═');
                put(rest, &shorten(&segment.text, rest.len()));
            }
        }
        before = Some(segment.look);
    }
    crowded.into_iter().for_each(|column| cells[column] = BUSY);
    cells
}
