//! An SM's messages as they travel through the rest of the chip.

use tesla_hdl::prelude::*;

use crate::link::{Command, Report, SmIndex};

/// Who has made a request, and so takes its responses off their way to the SM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Client {
    /// The SM itself.
    #[default]
    Sm,
    /// Its TPC's texture unit.
    Texture,
    /// Its TPC's cache of instructions and constants.
    ConstantL2,
    /// Its TPC's page walker.
    Walker,
    /// A partition's cache of instructions and constants.
    ConstantL3,
    /// A partition's texture cache.
    TextureL2,
    /// A partition's TLB.
    TlbL2,
    /// A partition's atomic unit.
    Atomics,
    /// Its TPC's pre-ROP.
    PreRop,
    /// A partition's ROPs.
    Rop,
}

/// A request with where it comes from, or a response with where it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Packet<T: Wire> {
    /// The SM for whose sake it travels.
    pub sm: SmIndex,
    /// Who asks. The message's tag is theirs.
    pub client: Client,
    /// The message.
    pub message: T,
}

#[hdl_fn]
impl<T: Wire> Packet<T> {
    /// Another message, with the same SM and client.
    pub fn carrying<U: Wire>(self, message: U) -> Packet<U> {
        Packet { sm: self.sm, client: self.client, message }
    }
}

/// A report on the bus to the host interface and the work distributor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ReportPacket {
    /// The SM that it is about.
    pub sm: SmIndex,
    /// The report.
    pub message: Report,
}

/// A command on the bus that all TPCs listen to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Dispatch {
    /// It is for all SMs.
    pub broadcast: bool,
    /// The SM that it is for otherwise.
    pub sm: SmIndex,
    /// The command.
    pub command: Command,
}
