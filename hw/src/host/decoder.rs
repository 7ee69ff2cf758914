//! The host's addresses.

use tesla_hdl::prelude::*;
use tesla_isa::host::{self, HostRegister};
use tesla_memory::link::SmIndex;
use tesla_vocabulary::ChipRegister;

use super::port::Address;

const CHIP_BITS: usize = ChipRegister::BITS;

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
}

/// The addresses from `base` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Span {
    region: Region,
    base: Address,
    end: Address,
}

/// Says which register an address names. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub(super) struct AddressDecoder {
    /// The address.
    pub address: Signal<In, Address>,
    /// Its group.
    pub region: Signal<Out, Region>,
    /// Its place in the group, or among its SM's registers.
    pub index: Signal<Out, Bits<8>>,
    /// Its SM, in the region that has one.
    pub sm: Signal<Out, SmIndex>,
    /// Its name, in the chip's own region.
    pub chip_register: Signal<Out, ChipRegister>,

    spans: Vec<Constant<Span>>,
    offset: Signal<Local, Address>,
    named: Cast<Bits<CHIP_BITS>, ChipRegister>,
}

impl AddressDecoder {
    pub fn new(sms: usize) -> Self {
        let per_sm = HostRegister::SM_STRIDE as usize / 4;
        let spans = [
            (Region::Chip, HostRegister::CHIP_BASE, host::ChipRegister::ALL.len()),
            (Region::Config, HostRegister::CONFIG_BASE, host::ConfigRegister::ALL.len()),
            (Region::Launch, HostRegister::LAUNCH_BASE, host::LaunchRegister::ALL.len()),
            (Region::Cache, HostRegister::CACHE_BASE, host::CacheCounter::ALL.len()),
            (Region::Total, HostRegister::TOTAL_BASE, per_sm),
            (Region::Sm, HostRegister::SM_BASE, per_sm * sms),
        ];
        let span = |(region, base, words): (Region, u32, usize)| {
            let end = base as usize + 4 * words;
            Constant::new(Span { region, base: base.to_bits(), end: end.to_bits() })
        };
        Self { spans: spans.map(span).into(), ..Self::default() }
    }
}

impl Logic for AddressDecoder {
    #[hdl_gen]
    fn update(&mut self) {
        self.region.next = Region::Unmapped;
        self.offset.next = 0.into();
        for i in 0..self.spans.len() {
            if self.address.val() >= (self.spans[i].val()).base
                && self.address.val() < (self.spans[i].val()).end
            {
                self.region.next = (self.spans[i].val()).region;
                self.offset.next = self.address.val() - (self.spans[i].val()).base;
            }
        }
        self.index.next = self.offset.val().get_bits::<8>(2);
        self.sm.next = self.offset.val().get_bits::<8>(10);
        self.named.from.next = 0.into();
        if self.region.val() == Region::Chip {
            self.named.from.next = self.index.val().get_bits::<CHIP_BITS>(0);
        }
        self.chip_register.next = self.named.to.val();
    }
}
