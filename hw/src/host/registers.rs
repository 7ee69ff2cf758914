//! The registers that the host interface holds itself.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{ConfigRegister, IDENTITY, LaunchRegister, VERSION};
use tesla_memory::link::SectorAddress;
use tesla_vocabulary::ChipRegister;

use super::Progress;
use super::decoder::{Region, Target};
use super::monitor::Outcome;

const PAGE_DIRECTORY: usize = LaunchRegister::PageDirectory as usize;

/// Holds the launch registers, and gives the value of any register that needs no other block's help.
///
/// Core domain. Reads are combinational.
#[derive(LogicBlock, Part)]
pub(super) struct HostRegisters {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The register.
    pub target: Signal<In, Target>,
    /// A new value for that launch register.
    pub launch_value: Signal<In, Maybe<Word>>,
    /// A new value for `upper`.
    pub upper_value: Signal<In, Maybe<Word>>,
    /// The state of the launch.
    pub outcome: Signal<In, Outcome>,
    /// The work distributor's view of it.
    pub progress: Signal<In, Progress>,
    /// The register's value.
    pub value: Signal<Out, Word>,
    /// The launch register of that name.
    pub page_directory: Signal<Out, SectorAddress>,

    _sizes: Vec<usize>,
    launch: Vec<Reg<Core, Word>>,
    upper: Reg<Core, Word>,
}

impl HostRegisters {
    pub fn new(config: &Config) -> Self {
        Self {
            _sizes: ConfigRegister::ALL.iter().map(|size| size.value(config)).collect(),
            launch: repeat(LaunchRegister::ALL.len(), Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for HostRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        let Target { region, index, name } = self.target.val();
        let (outcome, progress) = (self.outcome.val(), self.progress.val());
        let own: Word = match name {
            ChipRegister::Identity => IDENTITY.to_bits(),
            ChipRegister::Version => VERSION.to_bits(),
            ChipRegister::Status => outcome.status.unpack(),
            ChipRegister::Upper => self.upper.q(),
            ChipRegister::BlocksPerSm => progress.blocks_per_sm.resize(),
            ChipRegister::BlocksDone => progress.blocks_done,
            ChipRegister::FaultKind => outcome.fault_kind.resize(),
            ChipRegister::FaultUnit => outcome.fault_unit.resize(),
            ChipRegister::FaultAddress => outcome.fault_address.resize::<32>() << 5,
            _ => 0.into(),
        };
        self.value.next = if region == Region::Chip { own } else { 0.into() };
        for (i, size) in self._sizes.iter().enumerate() {
            if region == Region::Config && index == i as u64 {
                self.value.next = size.to_bits();
            }
        }
        for (i, register) in self.launch.iter_mut().enumerate() {
            if region == Region::Launch && index == i as u64 {
                self.value.next = register.q();
                if self.launch_value.val().valid {
                    register.set(self.launch_value.val().data);
                }
            }
        }
        if self.upper_value.val().valid {
            self.upper.set(self.upper_value.val().data);
        }
        self.page_directory.next = self.launch[PAGE_DIRECTORY].q().get_bits(5);
    }
}
