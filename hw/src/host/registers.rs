//! The registers that the host interface holds itself.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{ConfigRegister, IDENTITY, LaunchRegister, VERSION};
use tesla_memory::link::SectorAddress;
use tesla_vocabulary::{ChipRegister, Status};

use super::Progress;
use super::decoder::Region;
use super::monitor::Outcome;

const STATUS_BITS: usize = Status::BITS;
const PAGE_DIRECTORY: usize = LaunchRegister::PageDirectory as usize;

/// Holds the launch registers, and gives the value of any register that needs no other block's help.
///
/// Core domain. Reads are combinational.
#[derive(LogicBlock, Part)]
pub(super) struct HostRegisters {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The register's group.
    pub region: Signal<In, Region>,
    /// Its place there.
    pub index: Signal<In, Bits<8>>,
    /// Its name, in the chip's own region.
    pub chip_register: Signal<In, ChipRegister>,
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

    identity: Constant<Word>,
    version: Constant<Word>,
    sizes: Vec<Constant<Word>>,
    status: Cast<Status, Bits<STATUS_BITS>>,
    launch: Vec<Reg<Core, Word>>,
    upper: Reg<Core, Word>,
}

impl HostRegisters {
    pub fn new(config: &Config) -> Self {
        Self {
            identity: constant(IDENTITY as usize),
            version: constant(VERSION as usize),
            sizes: ConfigRegister::ALL.iter().map(|size| constant(size.value(config))).collect(),
            launch: repeat(LaunchRegister::ALL.len(), Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for HostRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        if self.upper_value.val().valid {
            self.upper.d.next = self.upper_value.val().data;
        }
        self.status.from.next = self.outcome.val().status;
        self.value.next = 0.into();
        if self.region.val() == Region::Chip {
            match self.chip_register.val() {
                ChipRegister::Identity => self.value.next = self.identity.val(),
                ChipRegister::Version => self.value.next = self.version.val(),
                ChipRegister::Status => self.value.next = self.status.to.val().get_bits::<32>(0),
                ChipRegister::Upper => self.value.next = self.upper.q.val(),
                ChipRegister::BlocksPerSm => {
                    self.value.next = self.progress.val().blocks_per_sm.get_bits::<32>(0);
                }
                ChipRegister::BlocksDone => self.value.next = self.progress.val().blocks_done,
                ChipRegister::FaultKind => {
                    self.value.next = self.outcome.val().fault_kind.get_bits::<32>(0);
                }
                ChipRegister::FaultUnit => {
                    self.value.next = self.outcome.val().fault_unit.get_bits::<32>(0);
                }
                ChipRegister::FaultAddress => {
                    self.value.next = self.outcome.val().fault_address.get_bits::<32>(0) << 5;
                }
                _ => {}
            }
        }
        for i in 0..self.sizes.len() {
            if self.region.val() == Region::Config && self.index.val() == i.to_bits::<8>() {
                self.value.next = self.sizes[i].val();
            }
        }
        self.page_directory.next = self.launch[PAGE_DIRECTORY].q.val().get_bits::<27>(5);
        for i in 0..self.launch.len() {
            self.launch[i].d.next = self.launch[i].q.val();
            if self.region.val() == Region::Launch && self.index.val() == i.to_bits::<8>() {
                self.value.next = self.launch[i].q.val();
                if self.launch_value.val().valid {
                    self.launch[i].d.next = self.launch_value.val().data;
                }
            }
        }
    }
}
