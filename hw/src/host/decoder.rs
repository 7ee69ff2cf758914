//! The host's addresses.

use tesla_hdl::prelude::*;
use tesla_isa::host::{self, HostRegister};
use tesla_memory::link::SmIndex;
use tesla_vocabulary::ChipRegister;

use super::port::Address;

/// The groups of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) enum Region {
    /// No register has this address.
    #[default]
    Unmapped,
    Chip,
    Config,
    Launch,
    Cache,
    Total,
    Sm,
    Graphics,
}

/// The register that an address names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Target {
    /// Its group.
    pub region: Region,
    /// Its place in the group, or among its SM's registers.
    pub index: Bits<8>,
    /// Its name, in the chip's own region.
    pub name: ChipRegister,
}

/// Each region, with its addresses from the first up to, but not including, the second.
fn regions(sms: usize, graphics: bool) -> Vec<(Region, u64, u64)> {
    let launch_registers = host::LaunchRegister::count(graphics);
    let per_sm = HostRegister::SM_STRIDE as usize / 4;
    [
        (Region::Chip, HostRegister::CHIP_BASE, host::ChipRegister::ALL.len()),
        (Region::Config, HostRegister::CONFIG_BASE, host::ConfigRegister::ALL.len()),
        (Region::Launch, HostRegister::LAUNCH_BASE, launch_registers),
        (Region::Cache, HostRegister::CACHE_BASE, host::CacheCounter::ALL.len()),
        (Region::Total, HostRegister::TOTAL_BASE, per_sm),
        (Region::Sm, HostRegister::SM_BASE, per_sm * sms),
        (Region::Graphics, HostRegister::GRAPHICS_BASE, host::GraphicsCounter::ALL.len()),
    ]
    .into_iter()
    .filter(|&(region, ..)| graphics || region != Region::Graphics)
    .map(|(region, base, words)| (region, base as u64, base as u64 + 4 * words as u64))
    .collect()
}

/// The address decoder: the register, and its SM in the region that has one.
#[hdl_fn]
pub(super) fn decode(address: Address, sms: usize, graphics: &bool) -> (Target, SmIndex) {
    let (mut region, mut offset) = (Region::Unmapped, Address::default());
    for (candidate, base, end) in regions(sms, *graphics) {
        if address >= base && address < end {
            region = candidate;
            offset = address - base;
        }
    }
    let index = offset.get_bits::<8>(2);
    let name = if region == Region::Chip { index } else { 0.into() };
    (Target { region, index, name: name.unpack() }, offset.get_bits(10))
}
