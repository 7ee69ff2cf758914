//! One thread of a launch, at the replay's present moment.

use tesla_isa::{Predicate, Register, Space, WARP_SIZE};
use tesla_model::Place;
use tesla_model::control::Cause;
use tesla_model::record::{Cell, Resident};

use crate::Result;
use crate::launch::Launch;
use crate::lines::Site;
use crate::values::{self, Coordinates, Expression, Frame, Thread, Value};

pub const LANES: u32 = WARP_SIZE as u32;

/// A thread of the grid, which need not be on the chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Focus {
    pub block: [u32; 3],
    /// Its warp's number in the block.
    pub rank: u32,
    pub lane: u32,
}

impl Focus {
    /// The lowest of some threads of a warp.
    pub fn first(place: Place, threads: u32) -> Self {
        Self { block: place.block, rank: place.rank, lane: threads.trailing_zeros() % LANES }
    }

    pub fn is_in(&self, place: Place) -> bool {
        (self.block, self.rank) == (place.block, place.rank)
    }

    pub fn is_among(&self, threads: u32) -> bool {
        threads >> self.lane & 1 == 1
    }
}

pub struct ThreadView<'a> {
    pub launch: &'a Launch,
    pub focus: Focus,
    pub warp: Option<&'a Resident>,
    /// As [`tesla_model::control::Control::calls`], but a thread at a barrier counts as on it.
    calls: Vec<u32>,
}

impl<'a> ThreadView<'a> {
    pub fn new(launch: &'a Launch, focus: Focus) -> Self {
        Self::within(launch, focus, launch.replay.warps().find(|it| focus.is_in(it.place)))
    }

    /// A lane of a warp, without the search for that.
    pub fn at(launch: &'a Launch, place: Place, lane: u32) -> Self {
        let focus = Focus::first(place, 1 << lane);
        let warp = launch.replay.warp(place.sm, place.slot).filter(|it| focus.is_in(it.place));
        Self::within(launch, focus, warp)
    }

    fn within(launch: &'a Launch, focus: Focus, warp: Option<&'a Resident>) -> Self {
        let mut calls = warp.map_or(vec![], |it| it.control.calls(focus.lane as usize));
        if let (Some(pc), Some(warp)) = (calls.first_mut(), warp) {
            *pc -= u32::from(is_at_barrier(launch, warp, focus));
        }
        Self { launch, focus, warp, calls }
    }

    pub fn is_live(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn has_started(&self) -> bool {
        self.launch.replay.has_started(self.focus.block, self.focus.rank)
    }

    /// Its warp, unless it has exited or is yet to start.
    pub fn live_warp(&self) -> Result<&'a Resident> {
        self.warp.filter(|_| self.is_live()).ok_or_else(|| match self.has_started() {
            true => "the thread has exited: `reverse-step` goes back into it".into(),
            false => "the thread has not started: `step` runs until it does".into(),
        })
    }

    pub fn state(&self) -> &'static str {
        match self.warp.filter(|_| self.is_live()) {
            None if self.has_started() => "exited",
            None => "not started",
            Some(warp) if is_at_barrier(self.launch, warp, self.focus) => "at a barrier",
            Some(warp) if self.focus.is_among(warp.control.path.active) => "active",
            Some(_) => "diverged",
        }
    }

    pub fn name(&self) -> String {
        let Coordinates { block, thread, .. } = self.coordinates();
        format!("block {}, thread {}", triple(block), triple(thread))
    }

    /// Where each of its calls has come to, innermost first.
    pub fn sites(&self) -> impl Iterator<Item = &'a Site> {
        let (lines, pcs) = (&self.launch.lines, self.calls.iter().enumerate());
        pcs.flat_map(move |(index, &pc)| lines.sites(pc - u32::from(index > 0)))
    }

    pub fn depth(&self) -> usize {
        self.sites().count()
    }

    /// The variables' side of one of those calls. A thread that has none still knows the globals.
    pub fn frame(&self, level: usize) -> Frame<'_> {
        let mut frames = values::backtrace(&self.launch.symbols, self);
        frames.swap_remove(level.min(frames.len() - 1))
    }

    pub fn evaluate(&self, level: usize, text: &str) -> Result<Value> {
        let value =
            self.frame(level).evaluate(&Expression::parse(text).map_err(|it| it.to_string())?);
        value.map_err(|error| match self.live_warp() {
            Ok(_) => error.to_string(),
            Err(state) => format!("{error}\n{state}"),
        })
    }

    /// The generic address that a pointer or an integer holds, or else where the value is.
    pub fn address(&self, level: usize, value: &Value) -> Result<u32> {
        let (space, address) = self.frame(level).address(value).map_err(|it| it.to_string())?;
        Ok(space.window().wrapping_add(address))
    }

    /// Where one of its bytes is kept. An address of the global space may be any generic one.
    pub fn cell(&self, space: Space, address: u32) -> Option<Cell> {
        let (space, address) =
            if space == Space::Global { resolve(address) } else { (space, address) };
        let place = match space {
            Space::Shared | Space::Local => self.warp.filter(|_| self.is_live())?.place,
            _ => Place { sm: 0, slot: 0, block: self.focus.block, rank: self.focus.rank },
        };
        self.launch.replay.cell(place, self.focus.lane as usize, space, address)
    }
}

fn is_at_barrier(launch: &Launch, warp: &Resident, focus: Focus) -> bool {
    if !launch.config.independent_threads {
        return warp.at_barrier && focus.is_among(warp.control.path.active);
    }
    let paths = || warp.control.waiting().into_iter();
    warp.at_barrier || paths().any(|it| it.cause == Cause::Barrier && focus.is_among(it.threads))
}

/// The space that a generic address lies in, and its address there.
pub fn resolve(generic: u32) -> (Space, u32) {
    let below = Space::ALL.iter().copied().filter(|it| it.window() <= generic);
    let space = below.max_by_key(|it| it.window()).unwrap_or(Space::Global);
    (space, generic - space.window())
}

pub fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x},{y},{z})")
}

impl Thread for ThreadView<'_> {
    fn pc(&self) -> u32 {
        self.calls.first().copied().unwrap_or(u32::MAX)
    }

    fn return_addresses(&self) -> Vec<u32> {
        self.calls.iter().skip(1).copied().collect()
    }

    fn register(&self, index: u32) -> Option<u32> {
        let warp = self.warp.filter(|_| index < self.launch.kernel.registers)?;
        Some(warp.register(Register(index as u8))[self.focus.lane as usize])
    }

    fn predicate(&self, index: u32) -> Option<bool> {
        let warp = self.warp.filter(|_| index < Predicate::TRUE.0.into())?;
        Some(self.focus.is_among(warp.predicate(Predicate(index as u8))))
    }

    fn read(&self, space: Space, address: u32, bytes: u32) -> Option<Vec<u8>> {
        let byte = |address| self.launch.replay.byte(self.warp, self.cell(space, address)?);
        (address..address.checked_add(bytes)?).map(byte).collect()
    }

    fn coordinates(&self) -> Coordinates {
        let block_size @ [width, height, _] = self.launch.block_size();
        let index = self.focus.rank * LANES + self.focus.lane;
        let thread = [index % width, index / width % height, index / width / height];
        let (block, grid_size) = (self.focus.block, self.launch.grid_size());
        Coordinates { thread, block, block_size, grid_size }
    }
}
