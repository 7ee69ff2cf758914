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
}

impl Logic for LaunchRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        let Command { index, value, .. } = self.write.val().data;
        let mut held = self.held.q();
        self.launch.next = held;
        if self.write.val().valid && index < tesla_isa::host::LaunchRegister::ALL.len() as u64 {
            match index.unpack::<LaunchRegister>() {
                LaunchRegister::CodeBase => held.code_base = value,
                LaunchRegister::CodeLength => held.code_length = value.resize(),
                LaunchRegister::ConstantBase => held.constant_base = value,
                LaunchRegister::LocalBase => held.local_base = value,
                LaunchRegister::LocalBytes => held.local_bytes = value.resize(),
                LaunchRegister::LocalShift => held.local_shift = value.resize(),
                LaunchRegister::MemoryBase => held.memory_base = value,
                LaunchRegister::MemoryLimit => held.memory_limit = value,
                LaunchRegister::GridX => held.grid_x = value.resize(),
                LaunchRegister::GridY => held.grid_y = value.resize(),
                LaunchRegister::BlockX => held.block_x = value.resize(),
                LaunchRegister::BlockY => held.block_y = value.resize(),
                LaunchRegister::BlockZ => held.block_z = value.resize(),
                LaunchRegister::Registers => held.registers = value.resize(),
                LaunchRegister::SharedBytes => held.shared_bytes = value.resize(),
                LaunchRegister::PageDirectory => {}
            }
        }
        self.held.set(held);
    }
}
