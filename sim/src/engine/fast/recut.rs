//! Cuts the team's domain into other pieces, while the design runs.

use std::time::Instant;

use super::cut::{CLUSTERS, Item, Plan, Set, members};
use super::machine::Machine;
use super::merge::mix;
use super::partition::{Share, Sink};
use super::placement::Placement;
use super::survey::Survey;

/// A survey has so many looks,
const LOOKS: u32 = 32;
/// so many edges apart.
const SPACING: u64 = 211;
/// A new cut must promise to take less than this part of the present one's time.
const WORTH_COMPILING: f64 = 0.9;

impl Machine {
    /// Follows an edge after which the team finds that its pieces do not divide well.
    #[cold]
    pub(super) fn study(&mut self, placement: &Placement) {
        let Some(mut team) = self.team.take_if(|it| it.is_restless() || it.edges % SPACING == 0)
        else {
            return;
        };
        let owners = team.pause(&mut self.pieces);
        let mut survey = self.survey.take().unwrap_or_else(|| {
            let sinks = |is_movable| -> Vec<Sink> {
                let shares = self.shares.iter().filter(|share| share.domain == team.domain);
                shares
                    .filter(|it| it.is_movable == is_movable)
                    .flat_map(|it| it.sinks.clone())
                    .collect()
            };
            let (fixed, movable) = (sinks(false), sinks(true));
            Survey::new(&self.circuit, &mut self.compiler, placement, &fixed, &movable)
        });
        survey.look(|id| {
            let home = self.home(id);
            *self.vector(home)
        });
        survey.note_times(&team.times());
        if survey.looks < LOOKS && !team.is_restless() {
            team.resume(&mut self.pieces, owners);
        } else {
            let (began, (mut items, times)) = (Instant::now(), survey.conclude());
            self.calibrate(&survey, &mut items, &times);
            let blocks = survey.blocks(&self.circuit, placement);
            let mut plan = Plan::search(&items, &blocks, team.threads(), times[0]);
            let pieces = team.threads() + 1;
            if team.is_restless() {
                let random = |cluster| mix(team.edges, cluster as u64) as usize >> 8;
                plan.pieces = std::array::from_fn(|cluster| random(cluster) % pieces);
            }
            if plan.time < WORTH_COMPILING * team.best_time(&times) || team.is_restless() {
                let share = |piece| {
                    let sinks = survey.clusters.iter().filter(|it| plan.pieces[it.1] == piece);
                    let sinks = sinks.map(|it| it.0).collect();
                    Share { domain: team.domain, group: None, is_movable: true, sinks }
                };
                self.replace_movable((0..pieces).map(share).collect());
                team.take_on(&mut self.pieces, began.elapsed());
            } else {
                team.be_content();
                team.resume(&mut self.pieces, owners);
            }
        }
        (self.team, self.survey) = (Some(team), Some(survey));
    }

    /// Turns work from operations into nanoseconds, at the rate that each piece has had.
    fn calibrate(&self, survey: &Survey, items: &mut [Item], times: &[f64]) {
        let piece_of = |&(sink, cluster): &(Sink, usize)| {
            let id = *sink.outputs(&self.circuit).first()?;
            Some((cluster, self.homes.get(&id)?.piece as usize))
        };
        // Cluster 0 is not in any piece that moves, so it takes the rate of all of them together.
        let mut pieces = [0; CLUSTERS];
        survey
            .clusters
            .iter()
            .filter_map(piece_of)
            .for_each(|(cluster, piece)| pieces[cluster] = piece);
        let set = |piece| {
            (1..CLUSTERS).filter(move |&it| pieces[it] == piece).fold(0, |set, it| set | 1 << it)
        };
        let work = |set: Set| items.iter().filter(|it| it.users & set != 0).map(|it| it.work).sum();
        let mut figures: Vec<(f64, f64)> =
            (0..times.len()).map(|it| (times[it], work(set(it)))).collect();
        let moving = figures[1..].iter().filter(|it| it.1 > 0.0);
        figures[0] = moving.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        for item in items {
            let (time, work) = figures[members(item.users).last().map_or(0, |it| pieces[it])];
            item.work *= time / work.max(1.0);
        }
    }
}
