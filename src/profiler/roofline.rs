//! Each kernel's place under the chip's peaks.

use tesla_isa::Config;
use tesla_waveforms::report::{Point, Position, Roofline};

use super::analysis::{Pair, list};
use super::columns::Better::Neither;
use super::columns::Form::{Count, Measure, Share};
use super::figures::{Figures, PRECISIONS, Precision, peak, peak_bandwidth, ratio};

/// A kernel's arithmetic in one precision.
#[derive(Clone, Copy)]
struct Measured {
    flops: f64,
    bytes: f64,
    at: Position,
    /// Its rate, as a share of the most that its chip allows at that intensity.
    of_roof: f64,
}

/// DRAM cannot tell whose bytes it moves, so only launches that ran alone count.
fn measure(kernel: &Figures, precision: &Precision) -> Option<Measured> {
    let kernel = kernel.alone();
    let (flops, bytes) = (kernel.profiled(precision.flops)?, kernel.profiled(|it| it.dram_bytes)?);
    let gflops = kernel.gflops(precision).filter(|&it| it > 0.0)?;
    let intensity = ratio(flops, bytes);
    let slope = intensity.map_or(f64::INFINITY, |it| it * peak_bandwidth(kernel.config));
    let of_roof = gflops / slope.min(peak(kernel.config, precision.rate)?);
    Some(Measured { flops, bytes, at: Position { intensity, gflops }, of_roof })
}

pub fn roofline(config: &Config, kernels: &[Pair]) -> Roofline {
    let present = PRECISIONS.iter().filter_map(|it| Some((it, peak(config, it.rate)?)));
    let (mut points, mut idle, mut overlapped) = (vec![], vec![], vec![]);
    for (kernel, before) in kernels {
        for (roof, (precision, _)) in present.clone().enumerate() {
            let Some(now) = measure(kernel, precision) else { continue };
            let was = before.and_then(|it| measure(it, precision));
            let cells = vec![
                Count.cell(Some(now.flops), was.map(|it| it.flops), Neither),
                Count.cell(Some(now.bytes), was.map(|it| it.bytes), Neither),
                Measure.cell(now.at.intensity, was.and_then(|it| it.at.intensity), Neither),
                Measure.cell(Some(now.at.gflops), was.map(|it| it.at.gflops), Neither),
                Share.cell(Some(now.of_roof), was.map(|it| it.of_roof), Neither),
            ];
            let (name, was) = (kernel.name.into(), was.map(|it| it.at));
            points.push(Point { name, roof, at: now.at, was, cells });
        }
        if kernel.arithmetic() == Some(0.0) {
            idle.push(kernel.name);
        } else if kernel.alone().members.len() < kernel.members.len() {
            overlapped.push(kernel.name);
        }
    }

    let mut roofs = Vec::from_iter(present.map(|(precision, peak)| (precision.name, peak)));
    roofs.extend(peak(config, "with SFU multiplies").map(|it| ("single, with SFUs", it)));
    let any = |test: fn(&Point) -> bool, note: &str| points.iter().any(test).then(|| note.into());
    let notes = [
        any(|it| it.was.is_some(), "A ring is a kernel's place in the baseline."),
        any(
            |it| [Some(it.at), it.was].iter().flatten().any(|it| it.intensity.is_none()),
            "A kernel that moved no byte to or from DRAM stands at the right edge.",
        ),
        list("These do no floating-point arithmetic, and so have no point", &idle),
        list(
            "DRAM cannot tell whose bytes it moves, so launches that ran beside others are left out",
            &overlapped,
        ),
    ];
    Roofline {
        bandwidth: peak_bandwidth(config),
        roofs,
        titles: vec!["Operations", "Bytes", "Intensity", "GFLOPS", "Of the roof"],
        notes: notes.into_iter().flatten().collect(),
        points,
    }
}
