//! The command processor.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::{self, CommandKind, MAX_ATTRIBUTES, MAX_OUTPUTS, MAX_PLANES};
use tesla_vocabulary::graphics::{Linkage, StateWrite};

use super::assembler::Draw;
use super::clear::Clear;

const SET: u64 = CommandKind::Set as u64;
const DRAW: u64 = CommandKind::Draw as u64;
const CLEAR: u64 = CommandKind::Clear as u64;
const SYNC: u64 = CommandKind::Sync as u64;
const REPORT: u64 = CommandKind::Report as u64;
const TOPOLOGIES: u64 = graphics::Topology::ALL.len() as u64;
const MOST_WORDS: usize = 6;

/// A word of a command buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct CommandWord {
    /// The word.
    pub word: Word,
    /// Where it is.
    pub address: Word,
    /// The words after it in the buffer.
    pub left: Word,
}

/// How a command buffer ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ending {
    /// Memory has all its results. High for one clock.
    pub finished: bool,
    /// The address of a bad command, until reset.
    pub bad_command: Maybe<Word>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Header {
    register: Bits<16>,
    words: Bits<12>,
    kind: Bits<4>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Phase {
    #[default]
    Idle,
    /// Waiting for the pipeline to empty, and for a header.
    Header,
    /// Taking the command's words.
    Body,
    /// Handing the command to its unit.
    Execute,
    /// Writing the ROPs back at the end of the buffer.
    Finish,
    Faulted,
}

/// The command processor: checks each command, waits until no draw is under way, and hands it out.
/// A draw does not wait for a draw, and only a `sync` or a `report` waits for a clear.
///
/// Core domain; a word a clock, and two more clocks for each command.
#[derive(LogicBlock, Part)]
pub struct CommandProcessor {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A buffer begins.
    pub start: Signal<In, bool>,
    /// Its words.
    pub words: Receiver<CommandWord>,
    /// No more will come.
    pub exhausted: Signal<In, bool>,
    /// No clear is under way, and memory has every report.
    pub cleared: Signal<In, bool>,
    /// No draw is under way.
    pub drained: Signal<In, bool>,
    /// The bus of state registers.
    pub state: Signal<Out, Maybe<StateWrite>>,
    /// Draws.
    pub draws: Sender<Draw>,
    /// Clears.
    pub clears: Sender<Clear>,
    /// Addresses at which to store the pixels that have passed.
    pub reports: Sender<Word>,
    /// The ROPs are to write back what they hold.
    pub flush: Signal<Out, bool>,
    /// They have.
    pub clean: Signal<In, bool>,
    /// Empties the texture caches.
    pub sync: Signal<Out, bool>,
    /// A buffer is under way.
    pub running: Signal<Out, bool>,
    /// The end of the buffer.
    pub ending: Signal<Out, Ending>,

    phase: Reg<Core, Phase>,
    /// The command in hand, with the words that it has yet to get.
    header: Reg<Core, Header>,
    address: Reg<Core, Word>,
    /// Its words, the last at the top.
    body: Reg<Core, Array<Word, MOST_WORDS>>,
    writing: Delay<Core, StateWrite>,
    linkage: Reg<Core, Linkage>,
}

/// Whether a command exists, and ends within the `left` words of the buffer.
#[hdl_fn]
fn is_well_formed(header: Header, left: Word) -> bool {
    let Header { register, words, kind } = header;
    let mut has_its_length = kind == SET
        && register.resize::<17>() + words.resize::<17>() <= graphics::STATE_REGISTERS as u64;
    for (code, length) in lengths() {
        has_its_length |= kind == code && words == length;
    }
    has_its_length && words.resize::<32>() <= left
}

/// The code and the words of each kind of command that has a fixed length.
fn lengths() -> Vec<(u64, u64)> {
    CommandKind::ALL.iter().filter_map(|&kind| Some((kind as u64, kind.words()?.into()))).collect()
}

#[hdl_fn]
fn is_in_range(linkage: Linkage) -> bool {
    let Linkage { attributes, outputs, planes, .. } = linkage;
    let outputs_fit = outputs >= 4 && outputs <= MAX_OUTPUTS as u64;
    attributes <= MAX_ATTRIBUTES as u64 && outputs_fit && planes <= MAX_PLANES as u64
}

impl Logic for CommandProcessor {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, header, drained) = (self.phase.q(), self.header.q(), self.drained.val());
        /// Draws in a row have the same state, and so may overlap.
        let overlaps =
            header.kind == DRAW && self.words.data.val().word.cast::<Header>().kind == DRAW;
        self.words
            .accept((phase == Phase::Header && (drained || overlaps)) || phase == Phase::Body);
        let Maybe { valid: takes, data: CommandWord { word, address, left } } = self.words.taken();

        let sets = phase == Phase::Body && takes && header.kind == SET;
        let write = StateWrite { index: header.register.resize(), value: word };
        let state = self.writing.delay(Maybe::new(sets, write));
        self.state.next = state;
        self.linkage.set(self.linkage.q().written(state));

        let body = self.body.q();
        let (base, pitch, third, fourth, fifth, sixth) =
            (body[0], body[1], body[2], body[3], body[4], body[5]);
        let executes = Maybe::new(phase == Phase::Execute, header.kind);
        let can_draw = third < TOPOLOGIES && is_in_range(self.linkage.q());
        let draw = Draw { topology: third.unpack(), first: fourth, count: fifth, bias: sixth };
        self.draws.offer(executes.is(DRAW.into()) && can_draw, draw);
        let (from, to) = (third.cast(), fourth.cast());
        let clear = Clear { base, pitch: pitch.resize(), from, to, value: fifth, mask: sixth };
        self.clears.offer(executes.is(CLEAR.into()), clear);
        let cleared = self.cleared.val();
        self.reports.offer(executes.is(REPORT.into()) && cleared, sixth);
        let syncs = executes.is(SYNC.into()) && cleared;
        self.flush.next = syncs || phase == Phase::Finish;
        self.sync.next = syncs && self.clean.val();
        let is_done = header.kind == SET
            || self.draws.fire()
            || self.clears.fire()
            || self.reports.fire()
            || self.sync.val();
        self.running.next = phase != Phase::Idle;
        self.ending.next = Ending {
            finished: phase == Phase::Finish && self.clean.val(),
            bad_command: Maybe::new(phase == Phase::Faulted, self.address.q()),
        };

        match phase {
            Phase::Idle if self.start.val() => self.phase.set(Phase::Header),
            Phase::Header if takes => {
                let next: Header = word.cast();
                self.header.set(next);
                self.address.set(address);
                let after = if next.words.any() { Phase::Body } else { Phase::Execute };
                self.phase.set(if is_well_formed(next, left) { after } else { Phase::Faulted });
            }
            Phase::Header if drained && cleared && self.exhausted.val() => {
                self.phase.set(Phase::Finish)
            }
            Phase::Body if takes => {
                self.body.set(Array([pitch, third, fourth, fifth, sixth, word]));
                self.header.set(Header {
                    register: header.register + 1,
                    words: header.words - 1,
                    ..header
                });
                if header.words == 1 {
                    self.phase.set(Phase::Execute);
                }
            }
            Phase::Execute if header.kind == DRAW && !can_draw => self.phase.set(Phase::Faulted),
            Phase::Execute if is_done => self.phase.set(Phase::Header),
            Phase::Finish if self.clean.val() => self.phase.set(Phase::Idle),
            _ => {}
        }
    }
}
