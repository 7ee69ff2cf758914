//! A timing diagram as SVG.

use super::shorten;
use super::svg::{CHARACTER, Svg, text_width};
use crate::query::Diagram;
use crate::query::show::{Look, Row, Segment};

const MARGIN: f64 = 16.0;
const TOP: f64 = 62.0;
const PITCH: f64 = 30.0;
/// The height of a wave.
const SWING: f64 = 20.0;
/// Half the width of the crossing between two values.
const SLANT: f64 = 3.0;
/// A value that is narrower than this is drawn as part of a busy stretch.
const THINNEST: f64 = 1.5;
const PLOT_WIDTHS: (f64, f64) = (640.0, 1100.0);

/// The fill and outline of states, in the order in which a row shows them.
const STATES: [(&str, &str); 8] = [
    ("#d1fae5", "#059669"),
    ("#fef3c7", "#d97706"),
    ("#ede9fe", "#7c3aed"),
    ("#fce7f3", "#db2777"),
    ("#cffafe", "#0891b2"),
    ("#ffedd5", "#ea580c"),
    ("#ecfccb", "#65a30d"),
    ("#e0e7ff", "#4f46e5"),
];

const STYLE: &str = ".band{fill:#f8fafc}.high{fill:#dbeafe}.busy{fill:#94a3b8}\
    .level{fill:none;stroke:#1d4ed8;stroke-width:1.5;stroke-linejoin:round}\
    .number{fill:#dbeafe;stroke:#2563eb}.unknown{fill:#fee2e2;stroke:#dc2626}\
    .idle{fill:#fff;stroke:#d1d5db}.off{fill:#b6bcc6}\
    path.filling{stroke:none}path.outline{fill:none}\
    .mark{stroke:#dc2626;stroke-width:1.5;stroke-dasharray:4 3}";

pub fn svg(diagram: &Diagram) -> String {
    let labels = diagram.rows.iter().map(|row| text_width(&row.label));
    let left = (MARGIN + labels.fold(text_width("cycle"), f64::max) + 14.0).round();
    let width = plot_width(diagram);
    let x = |time| left + diagram.fraction(time) * width;
    let bottom = TOP + PITCH * diagram.rows.len() as f64;
    let mut svg = Svg::default();

    let caption = diagram.caption();
    let heading = MARGIN + 1.1 * text_width(&diagram.scope) + 24.0 + text_width(&caption);
    let right = (left + width).max(heading);
    svg.text("title", MARGIN, 26.0, &diagram.scope);
    svg.text("faint end", right, 26.0, &caption);
    for row in (0..diagram.rows.len()).step_by(2) {
        let top = TOP + PITCH * row as f64;
        svg.rectangle("band", MARGIN / 2.0, top, left + width, PITCH);
    }

    let (ruler, edges) = (diagram.ruler(width / CHARACTER / 1.15), diagram.cycles().1);
    let every_cycle = !edges.is_empty() && width / edges.len() as f64 >= 6.0;
    let lines = if every_cycle { edges.to_vec() } else { ruler.iter().map(|it| it.0).collect() };
    let line = |time, top: f64| format!("M{:.1} {top}V{bottom}", x(time));
    svg.path("grid", &lines.into_iter().map(|time| line(time, TOP - 4.0)).collect::<String>());
    svg.text("faint end", left - 14.0, TOP - 8.0, diagram.ruler_name());
    // A number stands over the middle of its cycle.
    let shift = if every_cycle { width / edges.len() as f64 / 2.0 } else { 0.0 };
    for (time, label) in ruler {
        let (middle, half) = (x(time) + shift, text_width(&label) / 2.0);
        if middle - half > left - 10.0 && middle + half < right + MARGIN {
            svg.text("faint middle", middle, TOP - 8.0, &label);
        }
    }

    for (index, row) in diagram.rows.iter().enumerate() {
        let middle = TOP + PITCH * (index as f64 + 0.5);
        svg.text("end", left - 14.0, middle + 4.0, &row.label);
        wave(&mut svg, row, middle, &x);
    }
    if let Some(mark) = diagram.mark.filter(|mark| *mark < diagram.to) {
        svg.path("mark", &line(mark, TOP - 4.0));
    }
    let states = STATES.iter().enumerate();
    let states = states.map(|(i, (fill, line))| format!(".state{i}{{fill:{fill};stroke:{line}}}"));
    svg.finish(right + MARGIN, bottom + MARGIN, &(STYLE.to_owned() + &states.collect::<String>()))
}

/// As wide as the values need, within bounds. Those that the window cuts do not count.
fn plot_width(diagram: &Diagram) -> f64 {
    let segments = diagram.rows.iter().flat_map(|row| &row.segments);
    let whole = segments.filter(|it| !it.is_idle() && it.from > diagram.from && it.to < diagram.to);
    let needed = whole.map(|segment| {
        let text = if let Look::Level(_) = segment.look { 0.0 } else { text_width(&segment.text) };
        (text + 2.0 * SLANT + 1.0) / (diagram.fraction(segment.to) - diagram.fraction(segment.from))
    });
    needed.fold(PLOT_WIDTHS.0, f64::max).min(PLOT_WIDTHS.1).ceil()
}

fn wave(svg: &mut Svg, row: &Row, middle: f64, x: &dyn Fn(u64) -> f64) {
    let (top, bottom) = (middle - SWING / 2.0, middle + SWING / 2.0);
    let is_thin = |segment: &Segment| x(segment.to) - x(segment.from) < THINNEST;
    let (mut line, mut fill, mut states) = (String::new(), String::new(), vec![]);
    let mut joined = false;
    for run in row.segments.chunk_by(|a, b| is_thin(a) && is_thin(b)) {
        let (segment, left, right) = (&run[0], x(run[0].from), x(run[run.len() - 1].to));
        let was_joined = std::mem::take(&mut joined);
        let class = match segment.look {
            _ if is_thin(segment) => {
                svg.rectangle("busy", left, top, (right - left).max(1.0), SWING);
                continue;
            }
            Look::Level(high) => {
                let (step, y) =
                    (if was_joined { 'L' } else { 'M' }, if high { top } else { bottom });
                line += &format!("{step}{left:.1} {y}H{right:.1}");
                if high && !segment.is_idle() {
                    let end = x(segment.counts_to);
                    fill += &format!("M{left:.1} {top}H{end:.1}V{bottom}H{left:.1}z");
                }
                joined = true;
                continue;
            }
            _ if segment.is_idle() => "idle".into(),
            Look::Number => "number".into(),
            Look::Unknown => "unknown".into(),
            Look::State => {
                let known = states.iter().position(|state| *state == &segment.text);
                let index = known.unwrap_or(states.len());
                states.extend(known.is_none().then_some(&segment.text));
                format!("state{}", index % STATES.len())
            }
        };
        value(svg, segment, &class, middle, x);
    }
    svg.path("high", &fill);
    svg.path("level", &line);
}

/// A value between two crossings. It is filled for as long as it counts.
fn value(svg: &mut Svg, segment: &Segment, class: &str, middle: f64, x: &dyn Fn(u64) -> f64) {
    let (top, bottom) = (middle - SWING / 2.0, middle + SWING / 2.0);
    let (left, right) = (x(segment.from), x(segment.to));
    let slant = SLANT.min((right - left) / 2.0);
    let (inner_left, inner_right) = (left + slant, right - slant);
    let start = format!("M{inner_left:.1} {bottom}L{left:.1} {middle}L{inner_left:.1} {top}");
    let outline =
        format!("{start}H{inner_right:.1}L{right:.1} {middle}L{inner_right:.1} {bottom}z");
    let mut centre = (left + right) / 2.0;
    if segment.is_idle() || segment.counts_to == segment.to {
        svg.path(class, &outline);
    } else {
        let end = x(segment.counts_to).max(inner_left).min(inner_right);
        svg.path("idle", &outline);
        svg.path(&format!("{class} filling"), &format!("{start}H{end:.1}V{bottom}z"));
        svg.path(&format!("{class} outline"), &outline);
        centre = centre
            .min(((left + end) / 2.0).max(inner_left + text_width(&segment.text) / 2.0 + 1.0));
    }
    let text = shorten(&segment.text, ((inner_right - inner_left) / CHARACTER) as usize);
    // What does not count is not worth a stump.
    if !(text.is_empty() || segment.is_idle() && text != segment.text) {
        svg.text(
            if segment.is_idle() { "middle off" } else { "middle" },
            centre,
            middle + 4.0,
            &text,
        );
    }
}
