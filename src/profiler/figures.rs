//! The figures of one launch, or of all launches of a kernel. Each is `None` if it was not counted
//! or has no meaning.

use std::collections::BTreeMap;

use tesla_isa::Config;
use tesla_waveforms::report::{Profile, State};

use super::run::{Launch, Run};

/// A kind of arithmetic that has its own peak.
pub struct Precision {
    pub name: &'static str,
    /// The peak's name in [`Config::peak_rates`].
    pub rate: &'static str,
    pub flops: fn(&Profile) -> u64,
}

pub const PRECISIONS: [Precision; 5] = [
    Precision { name: "single", rate: "multiply-add", flops: |it| it.single_flops },
    Precision { name: "double", rate: "double precision", flops: |it| it.double_flops },
    Precision { name: "half", rate: "pairs of halves", flops: |it| it.half_flops },
    Precision {
        name: "tensor, into halves",
        rate: "tensor, into halves",
        flops: |it| it.tensor_half_flops,
    },
    Precision {
        name: "tensor, into floats",
        rate: "tensor, into floats",
        flops: |it| it.tensor_single_flops,
    },
];

/// The peak that `tesla info` shows under this name, in thousands of millions a second.
pub fn peak(config: &Config, name: &str) -> Option<f64> {
    config.peak_rates().iter().find(|rate| rate.name == name).map(|rate| rate.value())
}

pub fn peak_bandwidth(config: &Config) -> f64 {
    peak(config, "device memory").expect("every chip has memory")
}

pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The cycles that launches took which ran at once.
pub fn longest(group: &[Launch]) -> Option<u64> {
    group.iter().map(|launch| launch.shader_cycles).max()?
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Its place in the run.
    pub index: usize,
    pub launch: &'a Launch,
    /// It, and those that ran beside it.
    pub group: &'a [Launch],
}

/// Launches of one kernel, taken together.
#[derive(Clone)]
pub struct Figures<'a> {
    pub name: &'a str,
    pub config: &'a Config,
    pub members: Vec<Member<'a>>,
    /// The sum of [`Self::cost`] over the run.
    whole: f64,
}

/// The cycles of a launch, or on the model its instructions.
fn cost(launch: &Launch) -> Option<u64> {
    launch.shader_cycles.or(launch.warp_instructions)
}

impl<'a> Figures<'a> {
    pub fn of_each_launch(run: &'a Run) -> impl Iterator<Item = Self> {
        let whole = run.launches.iter().filter_map(cost).map(|it| it as f64).sum();
        let launches = run.groups().flat_map(|group| group.iter().map(move |it| (it, group)));
        launches.enumerate().map(move |(index, (launch, group))| Self {
            name: &launch.kernel,
            config: &run.config,
            members: vec![Member { index, launch, group }],
            whole,
        })
    }

    /// The costliest comes first.
    pub fn of_each_kernel(run: &'a Run) -> Vec<Self> {
        let mut named = BTreeMap::<_, Self>::new();
        for launch in Self::of_each_launch(run) {
            let member = launch.members[0];
            named.entry(launch.name).and_modify(|it| it.members.push(member)).or_insert(launch);
        }
        let mut kernels = Vec::from_iter(named.into_values());
        kernels.sort_by_cached_key(|it| std::cmp::Reverse(it.sum(cost).unwrap_or(0.0) as u64));
        kernels
    }

    /// The same without the launches that ran beside others.
    pub fn alone(&self) -> Self {
        let members = self.members.iter().filter(|it| it.group.len() == 1).copied().collect();
        Self { members, ..*self }
    }

    pub fn sum(&self, count: impl Fn(&Launch) -> Option<u64>) -> Option<f64> {
        self.members.iter().map(|it| Some(count(it.launch)? as f64)).sum()
    }

    pub fn profiled(&self, count: fn(&Profile) -> u64) -> Option<f64> {
        self.sum(|launch| launch.profile.as_ref().map(count))
    }

    pub fn cycles(&self) -> Option<f64> {
        self.sum(|it| it.shader_cycles)
    }

    pub fn microseconds(&self) -> Option<f64> {
        Some(self.cycles()? / self.config.shader_mhz as f64)
    }

    pub fn share(&self) -> Option<f64> {
        ratio(self.sum(cost)?, self.whole)
    }

    fn sm_cycles(&self) -> Option<f64> {
        Some(self.cycles()? * self.config.sms() as f64)
    }

    pub fn core_cycles(&self) -> Option<f64> {
        Some(self.sm_cycles()? * self.config.cores_per_sm as f64)
    }

    pub fn instructions(&self) -> Option<f64> {
        self.sum(|it| it.warp_instructions)
    }

    pub fn ipc(&self) -> Option<f64> {
        ratio(self.instructions()?, self.sm_cycles()?)
    }

    pub fn occupancy(&self) -> Option<f64> {
        let warp_cycles = self.sum(|it| it.warp_slots)? * self.config.slot_clocks() as f64;
        ratio(warp_cycles, self.sm_cycles()? * self.config.warps as f64)
    }

    pub fn gflops(&self, precision: &Precision) -> Option<f64> {
        ratio(self.profiled(precision.flops)?, 1000.0 * self.microseconds()?)
    }

    /// The share of its own peak, for the precision that comes nearest to that.
    pub fn arithmetic(&self) -> Option<f64> {
        let share = |it: &Precision| ratio(self.gflops(it)?, peak(self.config, it.rate)?);
        PRECISIONS.iter().filter_map(share).reduce(f64::max)
    }

    /// The share of the DRAM's peak. Launches that ran at once have one figure.
    pub fn bandwidth(&self) -> Option<f64> {
        let (mut bytes, mut cycles) = (0.0, 0.0);
        for Member { group, .. } in &self.members {
            bytes += group[0].profile?.dram_bytes as f64;
            cycles += longest(group)? as f64;
        }
        let nanoseconds = 1000.0 * cycles / self.config.shader_mhz as f64;
        ratio(bytes, nanoseconds * peak_bandwidth(self.config))
    }

    /// Those of global loads and stores.
    pub fn transactions(&self) -> Option<f64> {
        let loads = self.sum(|it| it.global_load_transactions)?;
        Some(loads + self.sum(|it| it.global_store_transactions)?)
    }

    /// The share of them that perfect coalescing would also need.
    pub fn coalescing(&self) -> Option<f64> {
        let excess = ratio(self.profiled(|it| it.excess_transactions)?, self.transactions()?)?;
        Some((1.0 - excess).max(0.0))
    }

    /// All issue slots of the chip in that time, by [`State`].
    pub fn slots(&self) -> Option<[f64; State::COUNT]> {
        let mut slots = [0.0; State::COUNT];
        for (state, count) in [
            (State::Issue, self.instructions()),
            (State::Unit, self.sum(|it| it.stall_unit)),
            (State::Result, self.sum(|it| it.stall_result)),
            (State::Fetch, self.sum(|it| it.stall_fetch)),
            (State::Memory, self.sum(|it| it.stall_memory)),
            (State::Miss, self.sum(|it| it.stall_miss)),
            (State::Barrier, self.sum(|it| it.stall_barrier)),
        ] {
            slots[state as usize] = count?;
        }
        let all = self.core_cycles()? / self.config.slot_clocks() as f64;
        slots[State::Empty as usize] = (all - slots.iter().sum::<f64>()).max(0.0);
        Some(slots)
    }

    /// The share of those slots that went to a state.
    pub fn slot_share(&self, state: State) -> Option<f64> {
        let slots = self.slots()?;
        ratio(slots[state as usize], slots.iter().sum())
    }

    /// The state that lost the most issue slots, and its share of all.
    pub fn main_stall(&self) -> Option<(State, f64)> {
        use State::*;
        let slots = self.slots()?;
        let worst = [Empty, Unit, Result, Memory, Fetch, Miss, Barrier]
            .into_iter()
            .max_by(|&a, &b| slots[a as usize].total_cmp(&slots[b as usize]))?;
        Some((worst, self.slot_share(worst)?))
    }
}
