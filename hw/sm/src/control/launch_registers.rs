//! The SM's copy of the launch registers.

use tesla_hdl::prelude::*;
use tesla_memory::link::Command;
use tesla_vocabulary::LaunchRegister;

use crate::types::Launch;

/// Keeps of each launch register the bits that its range needs.
#[derive(LogicBlock, Part)]
pub struct LaunchRegisters {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A register and its new value.
    pub write: Signal<In, Maybe<Command>>,
    /// All of them.
    pub launch: Signal<Out, Launch>,

    held: Reg<Shader, Launch>,
    register: Cast<Bits<4>, LaunchRegister>,
    count: Constant<Bits<8>>,
    known: Signal<Local, bool>,
    value: Signal<Local, Word>,
}

impl LaunchRegisters {
    /// The registers, all zero.
    pub fn new() -> Self {
        Self { count: constant(tesla_isa::host::LaunchRegister::ALL.len()), ..Self::default() }
    }
}

impl Logic for LaunchRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        self.launch.next = self.held.q.val();
        self.value.next = self.write.val().data.value;
        self.known.next = self.write.val().valid && self.write.val().data.index < self.count.val();
        self.register.from.next = 0.into();
        if self.known.val() {
            self.register.from.next = self.write.val().data.index.get_bits::<4>(0);
            match self.register.to.val() {
                LaunchRegister::CodeBase => self.held.d.next.code_base = self.value.val(),
                LaunchRegister::CodeLength => {
                    self.held.d.next.code_length = self.value.val().get_bits::<20>(0)
                }
                LaunchRegister::ConstantBase => self.held.d.next.constant_base = self.value.val(),
                LaunchRegister::LocalBase => self.held.d.next.local_base = self.value.val(),
                LaunchRegister::LocalBytes => {
                    self.held.d.next.local_bytes = self.value.val().get_bits::<15>(0)
                }
                LaunchRegister::LocalShift => {
                    self.held.d.next.local_shift = self.value.val().get_bits::<5>(0)
                }
                LaunchRegister::MemoryBase => self.held.d.next.memory_base = self.value.val(),
                LaunchRegister::MemoryLimit => self.held.d.next.memory_limit = self.value.val(),
                LaunchRegister::GridX => {
                    self.held.d.next.grid_x = self.value.val().get_bits::<16>(0)
                }
                LaunchRegister::GridY => {
                    self.held.d.next.grid_y = self.value.val().get_bits::<16>(0)
                }
                LaunchRegister::BlockX => {
                    self.held.d.next.block_x = self.value.val().get_bits::<10>(0)
                }
                LaunchRegister::BlockY => {
                    self.held.d.next.block_y = self.value.val().get_bits::<10>(0)
                }
                LaunchRegister::BlockZ => {
                    self.held.d.next.block_z = self.value.val().get_bits::<10>(0)
                }
                LaunchRegister::Registers => {
                    self.held.d.next.registers = self.value.val().get_bits::<7>(0)
                }
                LaunchRegister::SharedBytes => {
                    self.held.d.next.shared_bytes = self.value.val().get_bits::<17>(0)
                }
                LaunchRegister::PageDirectory => {}
            }
        }
    }
}
