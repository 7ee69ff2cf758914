//! What limits a kernel, in words.

use std::collections::BTreeSet;

use tesla_waveforms::report::{Costs, Report, State};

use super::columns::Form::Share;
use super::figures::{Figures, ratio};

/// DRAM loses time to opening rows and turning round, so it is the limit well short of its peak.
const BUSY_DRAM: f64 = 0.6;
/// The share of the issue slots from which the lanes are nearly full: they take a warp in every second.
const BUSY_SLOTS: f64 = 0.4;
/// The same for the doubles and the tensor cores, as a share of their own peak.
const BUSY_UNIT: f64 = 0.7;

/// Only a report can tell which instructions are to blame.
pub fn verdict(figures: &Figures, report: Option<&Report>) -> Option<String> {
    let (stall, share) = figures.main_stall()?;
    let graphics = report.and_then(|it| busiest_unit(figures, it));
    let cause = match stall {
        State::Empty => {
            let shares_chip = figures.members.iter().any(|it| it.group.len() > 1);
            let lack = match figures.config.cores_per_sm {
                1 if graphics.is_none() => "an SM had no block",
                _ => "a scheduler had no warp",
            };
            format!("{lack} {}to run", if shares_chip { "of it " } else { "" })
        }
        State::Memory if figures.sum(|it| it.rays) > Some(0.0) => {
            "warps waited for memory or for rays".into()
        }
        _ => format!("warps waited for {}", stall.names().awaits),
    };
    let mut text = format!("In {} of the issue slots, {cause}", Share.text(share));

    let blame = |cost, is_high| report.and_then(|it| culprit(figures, it, cost, is_high));
    let scattered = blame(|it| it.excess, |it| 2 * it.excess >= it.transactions);
    let conflicted = blame(|it| it.replays, |it| it.replays > 2 * it.executions);
    let dram = figures.bandwidth().filter(|&share| share >= BUSY_DRAM);
    let clauses = [
        dram.map(|share| format!("; DRAM is the limit, at {} of its peak", Share.text(share))),
        scattered.map(|place| format!("; an access at {place} is not coalesced")),
        conflicted.map(|place| format!("; there are bank conflicts at {place}")),
    ];
    if clauses.iter().all(Option::is_none) && stall == State::Unit && is_near_peak(figures) {
        text += ", as they must near the peak";
    }
    text.extend(clauses.into_iter().flatten());
    text += ".";

    if let Some((unit, load)) = graphics {
        text += &format!(" The busiest unit: {unit}, at {} of its peak.", Share.text(load));
    }
    if figures.members.iter().any(|it| !it.launch.completed) {
        text += if figures.members.len() > 1 { " A" } else { " The" };
        text += " launch did not end.";
    }
    Some(text)
}

fn is_near_peak(figures: &Figures) -> bool {
    let tensor = || ratio(figures.sum(|it| it.tensor_clocks)?, figures.core_cycles()?);
    figures.slot_share(State::Issue) > Some(BUSY_SLOTS)
        || figures.arithmetic() > Some(BUSY_UNIT)
        || tensor() > Some(BUSY_UNIT)
}

/// The place of the instruction that has the most of a cost, among those for which it is high.
fn culprit(
    figures: &Figures,
    report: &Report,
    cost: fn(&Costs) -> u64,
    is_high: fn(&Costs) -> bool,
) -> Option<String> {
    let launches = figures.members.iter().filter_map(|it| report.launches.get(it.index));
    let listings = BTreeSet::from_iter(launches.map(|it| it.kernel));
    let instructions = listings.into_iter().flat_map(|index| {
        let listing = &report.kernels[index];
        listing.costs.iter().enumerate().map(move |(pc, costs)| (listing, pc, costs))
    });
    let guilty = instructions.filter(|(.., costs)| cost(costs) > 0 && is_high(costs));
    let (listing, pc, _) = guilty.min_by_key(|(.., costs)| std::cmp::Reverse(cost(costs)))?;
    Some(listing.place(pc))
}

/// For command buffers, the graphics unit that came nearest to its peak, and how near.
fn busiest_unit(figures: &Figures, report: &Report) -> Option<(&'static str, f64)> {
    let mut busy = vec![];
    for member in &figures.members {
        let launch = report.launches.get(member.index)?;
        let units = &launch.drawing.as_ref()?.units;
        busy.resize(units.len(), ("", 0.0));
        for (sum, &(name, load)) in busy.iter_mut().zip(units) {
            *sum = (name, sum.1 + load * launch.cycles as f64);
        }
    }
    let (name, cycles) = busy.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((name, ratio(cycles, figures.cycles()?)?))
}
