//! The registers that the host reads from an SM, laid out as `tesla_isa::host::SmRegister` says.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{self, SmRegister};
use tesla_memory::link::KernelIndex;
use tesla_vocabulary::{Fault, Wait};

use crate::scheduler::Context;
use crate::special::{BlockId, NewBlock};
use crate::types::{BLOCK_BITS, FaultRecord, WarpIndex};

// The index of each register, or of the first on its page.
const COUNTERS: usize = SmRegister::Counter(host::Counter::ALL[0]).index() as usize;
const FAULT_KIND: usize = SmRegister::FaultKind.index() as usize;
const FAULT_PC: usize = SmRegister::FaultPc.index() as usize;
const FAULT_ADDRESS: usize = SmRegister::FaultAddress.index() as usize;
const FAULT_THREAD: usize = SmRegister::FaultThread.index() as usize;
const FAULT_BLOCK: usize = SmRegister::FaultBlock.index() as usize;
const KERNEL: usize = SmRegister::Kernel.index() as usize;
const WARP_STATUS: usize = SmRegister::WarpStatus(0).index() as usize;
const WARP_PC: usize = SmRegister::WarpPc(0).index() as usize;
const WARP_MASK: usize = SmRegister::WarpMask(0).index() as usize;
const WARP_BLOCK: usize = SmRegister::WarpBlock(0).index() as usize;

/// The registers on a page, and so the warp slots that have whole pages.
const PAGE: usize = WARP_PC - WARP_STATUS;

/// Answers a read in three or four clocks: it asks the scheduler about the warp that the index
/// names, looks up that warp's block or the fault's, and picks the word that was wanted.
#[derive(LogicBlock, Part)]
pub struct Status {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The register to read, taken with its answer.
    pub reads: Receiver<Bits<8>>,
    /// Its value.
    pub answer: Signal<Out, Maybe<Word>>,

    /// The counter that the index's low bits name.
    pub counter: Signal<In, Word>,
    /// The SM's launch.
    pub kernel: Signal<In, KernelIndex>,
    /// The first fault.
    pub fault_record: Signal<In, FaultRecord>,
    /// A block begins.
    pub new_block: Signal<In, Maybe<NewBlock>>,
    /// A warp slot to show.
    pub inspect: Sender<WarpIndex>,
    /// What it waits for, one clock later.
    pub inspected_wait: Signal<In, Wait>,
    /// Its context.
    pub inspected_context: Signal<In, Context>,

    progress: Reg<Shader, Progress>,
    block_ids: Ram<Shader, BlockId, BLOCK_BITS>,
    word: Reg<Shader, Word>,
    wants_block: Reg<Shader, bool>,
    /// The block's z goes in the word's high half.
    wants_z: Reg<Shader, bool>,
    warps: usize,
    has_depth: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Progress {
    #[default]
    Asking,
    Looking,
    Answering,
}

impl Status {
    /// The registers of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        let block_ids = Ram::new(config.block_slots());
        Self { warps: config.warps, has_depth: config.grid_depth, block_ids, ..Self::default() }
    }

    /// The page of a register, as if all slots had whole pages, and its warp slot or its counter.
    #[hdl_fn]
    fn decode(&self, index: Bits<8>) -> (Bits<8>, WarpIndex) {
        let page = index & 0xe0;
        let item: WarpIndex = (index ^ page).resize();
        let (first, second) =
            (SmRegister::WarpStatus(32).index(), SmRegister::WarpMask(32).index());
        if self.warps > PAGE && (page == first as u64 || page == second as u64) {
            let (pair, half) = (page & 0x40, (index & 0x10) << 1);
            (pair | half | WARP_STATUS as u64, item & 0xf | PAGE as u64)
        } else {
            (page, item)
        }
    }
}

impl Logic for Status {
    #[hdl_gen]
    fn update(&mut self) {
        let new_block = self.new_block.val();
        self.block_ids.write(new_block.valid, new_block.data.slot, new_block.data.id);

        // Ask the scheduler.
        let (progress, index) = (self.progress.q(), self.reads.data.val());
        let (page, warp) = self.decode(index);
        self.inspect.offer(self.reads.valid.val() && progress == Progress::Asking, warp);

        // Pick the word, and look the block up.
        let (wait, context) = (self.inspected_wait.val(), self.inspected_context.val());
        let record = self.fault_record.val();
        let of_warp = !matches!(index.index(), FAULT_KIND..=FAULT_BLOCK)
            && page != COUNTERS as u64
            && warp < self.warps as u64
            && wait != Wait::Free;
        let block = if of_warp { context.resources.block } else { record.resources.block };
        self.block_ids.read(progress == Progress::Looking, block);
        if progress == Progress::Looking {
            self.word.set(match (page.index(), index.index()) {
                (COUNTERS, _) => self.counter.val(),
                (_, FAULT_KIND) => record.fault.unpack(),
                (_, FAULT_PC) => record.pc.resize(),
                (_, FAULT_ADDRESS) => record.address,
                (_, FAULT_THREAD) => {
                    concat(record.resources.rank, lowest_index::<5, _>(record.threads))
                }
                (_, KERNEL) => self.kernel.val().resize(),
                (WARP_STATUS, _) if of_warp => {
                    concat(context.resources.rank, wait.unpack::<Bits<8>>())
                }
                (WARP_PC, _) if of_warp => context.pc.resize(),
                (WARP_MASK, _) if of_warp => context.active,
                _ => 0.into(),
            });
            let has_faulted = record.fault != Fault::None;
            let of_fault = has_faulted && index == FAULT_BLOCK as u64;
            self.wants_block.set(of_fault || (of_warp && page == WARP_BLOCK as u64));
            if self.has_depth {
                let of_thread = has_faulted && index == FAULT_THREAD as u64;
                self.wants_z.set(of_thread || (of_warp && page == WARP_STATUS as u64));
            }
        }

        // Answer.
        let answers = progress == Progress::Answering;
        let BlockId { x, y, z } = self.block_ids.data();
        let mut word = if self.wants_block.q() { concat(y, x) } else { self.word.q() };
        if self.has_depth && self.wants_z.q() {
            word = concat(z, word.resize::<16>());
        }
        self.answer.next = Maybe::new(answers, word);
        self.reads.accept(answers);
        match progress {
            Progress::Asking if self.inspect.fire() => self.progress.set(Progress::Looking),
            Progress::Looking => self.progress.set(Progress::Answering),
            Progress::Answering => self.progress.set(Progress::Asking),
            _ => {}
        }
    }
}
