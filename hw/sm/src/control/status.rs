//! The registers that the host reads from an SM, laid out as `tesla_isa::host::SmRegister` says.

use tesla_hdl::prelude::*;
use tesla_isa::host::SmRegister;
use tesla_vocabulary::{Fault, Wait};

use crate::scheduler::Context;
use crate::special::NewBlock;
use crate::types::{FaultRecord, WarpIndex};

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
    block_ids: Ram<Shader, Word, 3>,
    word: Reg<Shader, Word>,
    wants_block: Reg<Shader, bool>,
    first_thread: Lowest<32, 5>,
    fault_code: Cast<Fault, Bits<4>>,
    wait_code: Cast<Wait, Bits<4>>,

    warps: Constant<Bits<6>>,
    map: Constant<Map>,
    /// The index without its warp or counter.
    page: Signal<Local, Bits<8>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Progress {
    #[default]
    Asking,
    Looking,
    Answering,
}

/// The index of each register, or of the first on its page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Map {
    counters: Bits<8>,
    fault_kind: Bits<8>,
    fault_pc: Bits<8>,
    fault_address: Bits<8>,
    fault_thread: Bits<8>,
    fault_block: Bits<8>,
    warp_status: Bits<8>,
    warp_pc: Bits<8>,
    warp_mask: Bits<8>,
    warp_block: Bits<8>,
}

impl Status {
    /// The registers of an SM with this many warp slots.
    pub fn new(warps: usize) -> Self {
        let index = |register: SmRegister| register.index().to_bits();
        let map = Map {
            counters: index(SmRegister::Counter(Default::default())),
            fault_kind: index(SmRegister::FaultKind),
            fault_pc: index(SmRegister::FaultPc),
            fault_address: index(SmRegister::FaultAddress),
            fault_thread: index(SmRegister::FaultThread),
            fault_block: index(SmRegister::FaultBlock),
            warp_status: index(SmRegister::WarpStatus(0)),
            warp_pc: index(SmRegister::WarpPc(0)),
            warp_mask: index(SmRegister::WarpMask(0)),
            warp_block: index(SmRegister::WarpBlock(0)),
        };
        Self {
            first_thread: Lowest::new(),
            warps: constant(warps),
            map: Constant::new(map),
            ..Self::default()
        }
    }
}

impl Logic for Status {
    #[hdl_gen]
    fn update(&mut self) {
        self.block_ids.write.next = self.new_block.val().valid;
        self.block_ids.write_address.next = self.new_block.val().data.slot;
        self.block_ids.write_data.next = self.new_block.val().data.id;
        self.first_thread.mask.next = self.fault_record.val().threads;
        self.fault_code.from.next = self.fault_record.val().fault;
        self.wait_code.from.next = self.inspected_wait.val();
        self.page.next = self.reads.data.val() & 0xe0;

        self.inspect.valid.next =
            self.reads.valid.val() && self.progress.q.val() == Progress::Asking;
        self.inspect.data.next = self.reads.data.val().get_bits::<5>(0);
        if self.inspect.valid.val() && self.inspect.ready.val() {
            self.progress.d.next = Progress::Looking;
        }

        self.block_ids.read.next = self.progress.q.val() == Progress::Looking;
        self.block_ids.read_address.next = self.fault_record.val().resources.block;
        if self.progress.q.val() == Progress::Looking {
            self.progress.d.next = Progress::Answering;
            self.word.d.next = 0.into();
            self.wants_block.d.next = false;
            if self.page.val() == self.map.val().counters {
                self.word.d.next = self.counter.val();
            } else if self.reads.data.val() == self.map.val().fault_kind {
                self.word.d.next = bit_cast::<32, 4>(self.fault_code.to.val());
            } else if self.reads.data.val() == self.map.val().fault_pc {
                self.word.d.next = bit_cast::<32, 20>(self.fault_record.val().pc);
            } else if self.reads.data.val() == self.map.val().fault_address {
                self.word.d.next = self.fault_record.val().address;
            } else if self.reads.data.val() == self.map.val().fault_thread {
                self.word.d.next = (bit_cast::<32, 4>(self.fault_record.val().resources.rank) << 5)
                    | bit_cast::<32, 5>(self.first_thread.index.val());
            } else if self.reads.data.val() == self.map.val().fault_block {
                self.wants_block.d.next = self.fault_record.val().fault != Fault::None;
            } else if bit_cast::<6, 5>(self.inspect.data.val()) < self.warps.val()
                && self.inspected_wait.val() != Wait::Free
            {
                self.block_ids.read_address.next = self.inspected_context.val().resources.block;
                self.wants_block.d.next = self.page.val() == self.map.val().warp_block;
                if self.page.val() == self.map.val().warp_status {
                    self.word.d.next = bit_cast::<32, 4>(self.wait_code.to.val())
                        | (bit_cast::<32, 4>(self.inspected_context.val().resources.rank) << 8);
                } else if self.page.val() == self.map.val().warp_pc {
                    self.word.d.next = bit_cast::<32, 20>(self.inspected_context.val().pc);
                } else if self.page.val() == self.map.val().warp_mask {
                    self.word.d.next = self.inspected_context.val().active;
                }
            }
        }

        self.answer.next.valid = self.progress.q.val() == Progress::Answering;
        self.answer.next.data = self.word.q.val();
        if self.wants_block.q.val() {
            self.answer.next.data = self.block_ids.read_data.val();
        }
        self.reads.ready.next = self.answer.val().valid;
        if self.answer.val().valid {
            self.progress.d.next = Progress::Asking;
        }
    }
}
