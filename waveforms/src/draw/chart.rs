//! Bars that compare designs.

use super::svg::{Svg, text_width};
use super::{round_step, shorten};

const MARGIN: f64 = 16.0;
const PITCH: f64 = 24.0;
const PLOT_WIDTH: f64 = 440.0;
const MAX_LABEL: usize = 72;
const COLOURS: [&str; 8] =
    ["#2563eb", "#059669", "#d97706", "#7c3aed", "#db2777", "#0891b2", "#65a30d", "#64748b"];

/// Groups of horizontal bars. Each group has its own scale, which starts at zero, and each bar is
/// also given as a multiple of its group's first.
///
/// ```
/// let mut chart = tesla_waveforms::BarChart::new("shader_cycles");
/// chart.group("transpose.cu", [("tpcs=4", Ok(900.0)), ("tpcs=8", Err("failed"))]);
/// assert!(chart.to_svg().contains("failed"));
/// ```
pub struct BarChart {
    title: String,
    groups: Vec<(String, Vec<Bar>)>,
}

/// A label, and a length or the reason why there is none.
type Bar = (String, Result<f64, String>);

impl BarChart {
    /// A chart with no bars.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), groups: vec![] }
    }

    /// Adds a group. Each bar has a label, and a length that is not negative or a reason for none.
    pub fn group<'a>(
        &mut self,
        name: &str,
        bars: impl IntoIterator<Item = (&'a str, Result<f64, &'a str>)>,
    ) {
        let bar = |(label, value): (_, Result<f64, &str>)| {
            (shorten(label, MAX_LABEL), value.map_err(|reason| shorten(reason, MAX_LABEL)))
        };
        self.groups.push((shorten(name, MAX_LABEL), bars.into_iter().map(bar).collect()));
    }

    /// The picture. It carries [`crate::SVG_MARK`].
    pub fn to_svg(&self) -> String {
        let labels = self.groups.iter().flat_map(|group| &group.1).map(|bar| text_width(&bar.0));
        let left = (2.0 * MARGIN + labels.fold(0.0, f64::max) + 10.0).round();
        let (mut svg, mut y) = (Svg::default(), 40.0);
        svg.text("title", MARGIN, 26.0, &self.title);
        for (name, bars) in &self.groups {
            svg.text("group", MARGIN, y + 16.0, name);
            y = group(&mut svg, bars, left, y + PITCH) + 10.0;
        }
        let colours = COLOURS.iter().enumerate().map(|(i, it)| format!(".bar{i}{{fill:{it}}}"));
        let style = colours.collect::<String>() + ".failed{fill:#dc2626}.group{font-weight:bold}";
        svg.finish(left + PLOT_WIDTH + 170.0, y, &style)
    }
}

/// Draws the bars from `top` down, and gives the group's bottom.
fn group(svg: &mut Svg, bars: &[Bar], left: f64, top: f64) -> f64 {
    let values = || bars.iter().filter_map(|bar| bar.1.as_ref().ok().copied());
    let longest = values().fold(0.0, f64::max);
    let step = if longest > 0.0 { round_step(longest / 4.0) } else { 1.0 };
    let step = if values().all(|value| value.fract() == 0.0) { step.max(1.0) } else { step };
    let steps = (longest / step).ceil().max(1.0);
    let bottom = top + PITCH * bars.len() as f64;
    for tick in (0..=steps as usize).filter(|_| values().next().is_some()) {
        let x = left + PLOT_WIDTH * tick as f64 / steps;
        svg.path("grid", &format!("M{x:.1} {top}V{bottom}"));
        svg.text("faint middle", x, bottom + 14.0, &figure(step * tick as f64));
    }
    let first = bars.first().and_then(|bar| bar.1.as_ref().ok()).filter(|first| **first > 0.0);
    for (index, (label, value)) in bars.iter().enumerate() {
        let y = top + PITCH * index as f64;
        svg.text("end", left - 10.0, y + 16.0, label);
        match value {
            Ok(value) => {
                let length = PLOT_WIDTH * value / (step * steps);
                let class = format!("bar{}", index % COLOURS.len());
                svg.rectangle(&class, left, y + 4.0, length, PITCH - 8.0);
                let ratio = first.filter(|_| index > 0).map(|it| format!(" ({:.2}×)", value / it));
                let text = figure(*value) + &ratio.unwrap_or_default();
                svg.text("value", left + length + 6.0, y + 16.0, &text);
            }
            Err(reason) => svg.text("failed", left + 6.0, y + 16.0, reason),
        }
    }
    bottom + 18.0
}

/// A number with its thousands set apart, and at most four decimals.
pub(super) fn figure(value: f64) -> String {
    let text = format!("{value:.4}");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    let text = format!("{}.{fraction}", groups.collect::<Vec<_>>().join(","));
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
