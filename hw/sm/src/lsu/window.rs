//! How the address spaces appear to a warp.

use tesla_hdl::prelude::*;
use tesla_isa::CONSTANT_BANK_BYTES;
use tesla_isa::graphics::shading::MAX_WORDS;
use tesla_vocabulary::{Fault, Space};

use super::records::WarpAccess;
use crate::types::{Launch, WarpResources};

/// Both constant banks.
const CONSTANT_BYTES: u64 = 2 * CONSTANT_BANK_BYTES as u64;
/// The generic addresses of each space but the global one: an aligned power of two.
const GENERIC_BYTES: u64 = tesla_isa::Space::Shared.window().wrapping_neg() as u64;

/// How an address space appears to one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Window {
    /// The space.
    pub space: Space,
    /// The lowest legal address.
    low: Word,
    /// The first address past the legal ones.
    high: Word,
    /// What an address outside them is called.
    pub fault: Fault,
    /// Where address 0 is.
    base: Word,
    /// The threads' words take turns, so that equal addresses coalesce.
    interleaved: bool,
    /// A thread whose address is outside, but within 64 KB of 0, sits out and does not fault.
    lenient: bool,
}

/// What a warp's windows depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Viewpoint {
    /// The launch registers.
    pub launch: Launch,
    /// The warp's resources.
    pub resources: WarpResources,
    /// Its slot, counted over all SMs.
    pub slot: Word,
}

/// An address within a space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Located {
    /// The space.
    pub window: Window,
    /// The address.
    pub address: Word,
}

#[hdl_fn]
impl Viewpoint {
    /// The window on a space, for an access.
    pub fn window(self, space: Space, access: WarpAccess) -> Window {
        let Viewpoint { launch, resources, slot } = self;
        let plain = Window { space, ..Window::default() };
        match space {
            _ if access.output => Window { high: (4 * MAX_WORDS).to_bits(), ..plain },
            Space::Global => Window {
                low: launch.memory_base,
                high: launch.memory_limit,
                fault: Fault::GlobalAddress,
                ..plain
            },
            Space::Shared => Window {
                // In a draw it holds the records, which only the SFUs read.
                high: if launch.drawing { 0.into() } else { launch.shared_bytes.resize() },
                fault: Fault::SharedAddress,
                base: resources.shared.resize() << 4,
                lenient: !access.writes() && !access.tiles,
                ..plain
            },
            Space::Local => Window {
                high: launch.local_bytes.resize(),
                fault: Fault::LocalAddress,
                base: launch.local_base + (slot << launch.local_shift),
                interleaved: true,
                ..plain
            },
            Space::Constant => {
                Window { high: CONSTANT_BYTES.into(), fault: Fault::ConstantAddress, ..plain }
            }
        }
    }

    /// The windows of a generic access, by their spaces' codes. One that it may not use is shut.
    pub fn generic_windows(self, access: WarpAccess) -> Array<Window, 4> {
        let generic = WarpAccess { output: false, ..access };
        let mut windows: Array<Window, 4> =
            Array::from_fn(|code| self.window(code.to_bits::<2>().cast::<Space>(), generic));
        if access.writes() {
            windows[Space::Constant as usize].high = 0.into();
        }
        if access.atomic {
            windows[Space::Local as usize].high = 0.into();
        }
        windows
    }
}

#[hdl_fn]
impl Located {
    /// Moves a global address into the window that has it, if the address is `generic` and one does.
    pub fn resolved(self, generic: bool, windows: Array<Window, 4>) -> Self {
        let address = self.address & (GENERIC_BYTES - 1);
        let mut located = self;
        for (code, space) in tesla_isa::Space::ALL.iter().enumerate().skip(1) {
            if generic && self.address ^ address == space.window() as u64 {
                located = Located { window: windows[code], address };
            }
        }
        located
    }

    /// An access of `span` bytes and one more does not lie within the window.
    pub fn is_outside(self, span: Bits<5>) -> bool {
        self.address < self.window.low || (self.address | span.resize::<32>()) >= self.window.high
    }

    /// A thread that is outside here only sits out.
    pub fn is_forgiven(self) -> bool {
        self.window.lenient && matches!(self.address.get_bits::<16>(16).index(), 0 | 0xffff)
    }

    /// Where the address is, for the thread with this place in its warp.
    pub fn place(self, thread: Bits<5>) -> Word {
        let Located { window, address } = self;
        let interleaved = address >> 2 << 7 | thread.resize::<32>() << 2 | address & 3;
        (if window.interleaved { interleaved } else { address }) + window.base
    }
}
