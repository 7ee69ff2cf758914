//! Published against measured, as a table, JSON and plots.

use serde_json::{Value, json};
use tesla_isa::Config;
use tesla_waveforms::{BarChart, Curve};

use super::measure::{Results, unit_bytes};
use super::published::{Basis, Figure, Reading, Standing};

const VERSION: u32 = 1;
/// How every JSON file of ours starts, or nearly.
pub const JSON_MARK: &str = "\"format\": \"tesla-calibration\"";
/// The plot of all figures.
pub const ERRORS_PLOT: &str = "errors";
/// The sweeps, with their plots' titles.
pub const SWEEPS: [(&str, &str); 8] = [
    ("data", "Global memory: clocks a hop, by the ring's size"),
    ("large-l1", "Global memory with the large L1: clocks a hop, by the ring's size"),
    ("l2", "Global memory: clocks a hop, by each partition's share of the ring"),
    ("constant", "Constant memory: clocks a hop, by the ring's size"),
    ("instruction", "Instructions: clocks each, by the loop's size"),
    ("texture", "Textures: clocks a hop, by the ring's size"),
    ("texture-l1", "Textures: clocks a hop, by the ring's size"),
    ("tlb", "Global memory, links 512 KB apart: clocks a hop, by the ring's size"),
];

const GROUPS: [(Basis, &str); 3] =
    [(Basis::Predicted, "Predicted"), (Basis::Fitted, "Fitted"), (Basis::Set, "Set")];

pub struct Report<'a> {
    pub board: &'static str,
    pub config: &'a Config,
    pub figures: &'a [&'static Figure],
    pub results: &'a Results,
}

impl Report<'_> {
    /// In percent of the published figure. One that cannot be found is wholly wrong.
    fn error(&self, figure: &Figure) -> f64 {
        self.results
            .read(figure)
            .map_or(-100.0, |measured| 100.0 * (measured / figure.published - 1.0))
    }

    fn those(&self, basis: Basis) -> impl Iterator<Item = &'static Figure> {
        self.figures.iter().copied().filter(move |figure| figure.basis == basis)
    }

    /// The mean size of some figures' errors.
    fn mean_error<'a>(&self, figures: impl Iterator<Item = &'a Figure>) -> Option<f64> {
        let errors: Vec<f64> = figures.map(|it| self.error(it).abs()).collect();
        (!errors.is_empty()).then(|| errors.iter().sum::<f64>() / errors.len() as f64)
    }

    pub fn table(&self) -> String {
        let mut text = format!("Against the {}\n", self.board);
        for (basis, heading) in GROUPS {
            if self.those(basis).next().is_some() {
                text += &format!(
                    "\n{heading:<28}{:>10}{:>10}  {:<13}{:>7}  Source\n",
                    "Published", "Measured", "Unit", "Error"
                );
            }
            for figure @ Figure { what, published, unit, source, .. } in self.those(basis) {
                let measured = self
                    .results
                    .read(figure)
                    .map_or("no step".into(), |it| rounded(it).to_string());
                // Adding zero takes the sign off one that has rounded to zero.
                let error = (self.error(figure) * 10.0).round() / 10.0 + 0.0;
                let doubt = if is_confirmed(figure) { "" } else { ", provisional" };
                text += &format!(
                    "{what:<28}{published:>10}{measured:>10}  {unit:<13}{error:>+6.1}%  {source}{doubt}\n"
                );
            }
        }
        let count = self.those(Basis::Predicted).count();
        text + &match self.mean_error(self.those(Basis::Predicted)) {
            Some(mean) => {
                let all = self.figures.len();
                format!("\nMean error of the predicted figures: {mean:.1}% ({count} of {all})\n")
            }
            None => "\nNone of these figures is predicted, so there is no mean error.\n".into(),
        }
    }

    pub fn json(&self) -> String {
        let figure = |figure: &&Figure| {
            json!({
                "name": figure.what,
                "benchmark": figure.benchmark,
                "unit": figure.unit,
                "published": figure.published,
                "measured": self.results.read(figure),
                "error_percent": self.error(figure),
                "basis": figure.basis,
                "confirmed": is_confirmed(figure),
                "source": figure.source,
            })
        };
        let sweeps =
            SWEEPS.iter().filter_map(|&(name, _)| Some((name, json!(self.results.0.get(name)?))));
        let confirmed = self.figures.iter().copied().filter(|it| is_confirmed(it));
        let body = json!({
            "version": VERSION,
            "board": self.board,
            "mean_predicted_error_percent": self.mean_error(self.those(Basis::Predicted)),
            "mean_error_percent": self.mean_error(confirmed),
            "figures": self.figures.iter().map(figure).collect::<Value>(),
            "sweeps": sweeps.collect::<Value>(),
            "config": self.config,
        });
        format!("{{\n  {JSON_MARK},{}\n", &format!("{body:#}")[1..])
    }

    /// The plot of a sweep that has run, or of all figures.
    pub fn plot(&self, name: &str) -> String {
        let Some(&(_, title)) = SWEEPS.iter().find(|sweep| sweep.0 == name) else {
            let mut chart =
                BarChart::new(&format!("Measured, in percent of the {}'s figure", self.board));
            for (basis, heading) in GROUPS {
                let bars = self
                    .those(basis)
                    .map(|it| (it.what, Ok((100.0 + self.error(it)).round().max(0.0))));
                chart.group(heading, [("Published", Ok(100.0))].into_iter().chain(bars));
            }
            return chart.to_svg();
        };
        let mut curve = Curve::new(title, self.results.0.get(name).map_or(&[], Vec::as_slice));
        for figure in self
            .figures
            .iter()
            .filter(|it| it.benchmark == name && matches!(it.reading, Reading::Step(..)))
        {
            let level = figure.what.split([' ', ',']).nth(1).unwrap_or_default();
            let label = format!("{level}, {} {}", figure.published, figure.unit);
            curve.mark(figure.published as u64 * unit_bytes(figure), &label);
        }
        curve.to_svg()
    }
}

fn is_confirmed(figure: &Figure) -> bool {
    figure.standing == Standing::Confirmed
}

/// To as many decimals as mean anything.
fn rounded(value: f64) -> f64 {
    let scale = if value.abs() < 20.0 { 100.0 } else { 10.0 };
    (value * scale).round() / scale
}
