//! A figure against a size that spans octaves.

use super::chart::figure;
use super::round_step;
use super::svg::Svg;

const LEFT: f64 = 64.0;
const TOP: f64 = 44.0;
const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 220.0;

/// A line through points, over a logarithmic axis of bytes, with some sizes marked.
///
/// ```
/// let mut curve = tesla_waveforms::Curve::new("Latency", &[(1024, 30.0), (4096, 90.0)]);
/// curve.mark(2048, "L1");
/// assert!(curve.to_svg().contains("2 KB"));
/// ```
pub struct Curve {
    title: String,
    points: Vec<(u64, f64)>,
    marks: Vec<(u64, String)>,
}

impl Curve {
    /// A curve through these sizes, which rise from at least 1, and values, which are not negative.
    pub fn new(title: &str, points: &[(u64, f64)]) -> Self {
        Self { title: title.into(), points: points.into(), marks: vec![] }
    }

    /// Draws a labelled line at a size.
    pub fn mark(&mut self, bytes: u64, label: &str) {
        self.marks.push((bytes, label.into()));
    }

    /// The picture. It carries [`crate::SVG_MARK`].
    pub fn to_svg(&self) -> String {
        let octave = |bytes: u64| (bytes.max(1) as f64).log2();
        let sizes = || self.points.iter().map(|it| it.0).chain(self.marks.iter().map(|it| it.0));
        let first = octave(sizes().min().unwrap_or(1)).floor();
        let last = octave(sizes().max().unwrap_or(1)).ceil().max(first + 1.0);
        let highest = self.points.iter().fold(1.0, |highest: f64, point| highest.max(point.1));
        let step = round_step(highest / 5.0);
        let steps = (highest / step).ceil();
        let x = |bytes| LEFT + WIDTH * (octave(bytes) - first) / (last - first);
        let y = |value: f64| TOP + HEIGHT * (1.0 - value / (step * steps));

        let mut svg = Svg::default();
        svg.text("title", 16.0, 26.0, &self.title);
        for value in (0..=steps as usize).map(|tick| step * tick as f64) {
            svg.path("grid", &format!("M{LEFT} {:.1}h{WIDTH}", y(value)));
            svg.text("faint end", LEFT - 8.0, y(value) + 4.0, &figure(value));
        }
        for bytes in (first as u32..=last as u32).map(|octave| 1 << octave.min(63)) {
            svg.path("grid", &format!("M{:.1} {TOP}v{HEIGHT}", x(bytes)));
            svg.text("faint middle", x(bytes), TOP + HEIGHT + 18.0, &size(bytes));
        }
        for (bytes, label) in &self.marks {
            svg.path("mark", &format!("M{:.1} {TOP}v{HEIGHT}", x(*bytes)));
            svg.text("marked end", x(*bytes) - 5.0, TOP + 14.0, label);
        }
        let places = self.points.iter().map(|&(bytes, value)| (x(bytes), y(value)));
        let corners: Vec<_> = places.clone().map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
        svg.path(
            "line",
            &corners.first().map_or(String::new(), |_| format!("M{}", corners.join("L"))),
        );
        places.for_each(|(x, y)| svg.rectangle("point", x - 2.5, y - 2.5, 5.0, 5.0));
        let style = ".line{stroke:#2563eb;stroke-width:2;fill:none}.point{fill:#2563eb}\
            .mark{stroke:#d97706;stroke-dasharray:4 3}.marked{fill:#d97706}";
        svg.finish(LEFT + WIDTH + 40.0, TOP + HEIGHT + 32.0, style)
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{} KB", bytes >> 10),
        _ => format!("{} MB", bytes >> 20),
    }
}
