//! Timing diagrams and charts.

mod chart;
mod curve;
mod ruler;
mod svg;
pub(crate) mod terminal;
pub(crate) mod timing;

pub use chart::BarChart;
pub use curve::Curve;
pub use svg::SVG_MARK;

/// At most `room` characters of a text, with a sign that it was cut.
fn shorten(text: &str, room: usize) -> String {
    match room {
        _ if text.chars().count() <= room => text.to_owned(),
        0 => String::new(),
        _ => text.chars().take(room - 1).chain(['…']).collect(),
    }
}

/// The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|it| *it >= least).unwrap_or(10.0 * power)
}
