//! A block's barriers.

use std::borrow::BorrowMut;

use tesla_isa::{BARRIERS, Barrier};

use super::warp::Warp;

/// How far a warp has got with a barrier.
#[derive(Clone, Copy, PartialEq)]
pub enum Visit {
    /// It has just reached the barrier, with this many votes, or with none if it is not to wait.
    Arrives(Barrier, Option<u32>),
    /// It waits there, with those votes.
    Waits(Barrier, u32),
}

#[derive(Clone)]
pub struct Barriers {
    /// The warps of the block.
    warps: usize,
    /// For each barrier, the warps that have come towards its quorum.
    arrived: [u32; BARRIERS as usize],
}

impl Barriers {
    pub fn new(warps: usize) -> Self {
        Self { warps, arrived: [0; _] }
    }

    /// Takes note of a warp that has arrived or finished, and lets go those that then may.
    /// `warps` are those of the block that have started. Gives the barrier that has opened, if one
    /// has, and a mask of those among `warps` that waited there.
    pub fn settle<W: BorrowMut<Warp>>(&mut self, warps: &mut [W]) -> Option<(Barrier, u32)> {
        let mut opened = None;
        for index in 0..warps.len() {
            let warp: &mut Warp = warps[index].borrow_mut();
            let Some(Visit::Arrives(barrier, votes)) = warp.visit else { continue };
            warp.visit = votes.map(|votes| Visit::Waits(barrier, votes));
            if barrier.warps > 0 {
                let arrived = &mut self.arrived[barrier.number as usize];
                *arrived += 1;
                if *arrived >= barrier.warps {
                    *arrived = 0;
                    let waiters = open(warps, |it| it.number == barrier.number && it.warps > 0);
                    opened = Some((barrier, waiters));
                }
            }
        }

        let unfinished = warps.iter().map(|it| -> &Warp { it.borrow() });
        let mut places = unfinished.filter(|it| !it.is_finished()).map(|it| waiting(it.visit));
        if let Some(Some((barrier @ Barrier { warps: 0, .. }, _))) = places.next()
            && places.all(|place| place.is_some_and(|(other, _)| other == barrier))
            && warps.len() == self.warps
        {
            opened = Some((barrier, open(warps, |it| it == barrier)));
        }
        opened
    }
}

fn waiting(visit: Option<Visit>) -> Option<(Barrier, u32)> {
    if let Some(Visit::Waits(barrier, votes)) = visit { Some((barrier, votes)) } else { None }
}

/// Lets the warps that wait at a barrier go on, each with the sum of their votes.
fn open<W: BorrowMut<Warp>>(warps: &mut [W], is_it: impl Fn(Barrier) -> bool) -> u32 {
    let votes = |warp: &Warp| waiting(warp.visit).filter(|it| is_it(it.0)).map(|it| it.1);
    let count: u32 = warps.iter().filter_map(|it| votes(it.borrow())).sum();
    let mut waiters = 0;
    for (index, warp) in warps.iter_mut().enumerate() {
        let warp: &mut Warp = warp.borrow_mut();
        if votes(warp).is_some() {
            (warp.visit, warp.barrier_count) = (None, count);
            waiters |= 1 << index;
        }
    }
    waiters
}
