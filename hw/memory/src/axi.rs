//! The pins of a partition.

use tesla_hdl::prelude::*;

/// What one clock of the data bus carries: half a sector, lowest address first.
pub type Beat = Bits<128>;

/// What an AXI address channel carries, apart from constants: an incrementing burst of whole beats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Burst {
    /// The first byte.
    pub address: Word,
    /// Beats less one.
    pub extra_beats: Bits<8>,
}

/// What the AXI write data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WriteBeat {
    /// The bytes.
    pub data: Beat,
    /// Which of them count.
    pub strobes: Bits<16>,
    /// It ends its burst.
    pub last: bool,
}

/// What the AXI read data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ReadBeat {
    /// The bytes.
    pub data: Beat,
    /// The read failed, as where there is no memory.
    pub error: bool,
    /// It ends its burst.
    pub last: bool,
}

/// An AXI4 manager port with 32-bit addresses and 128-bit data.
#[bundle(AxiSubordinate)]
pub struct AxiManager {
    /// Always 0, so writes complete in order.
    pub awid: Signal<Out, Bits<1>>,
    /// The write's first byte: a multiple of its length.
    pub awaddr: Signal<Out, Word>,
    /// Beats less one: always 1.
    pub awlen: Signal<Out, Bits<8>>,
    /// Always 4: beats of 16 bytes.
    pub awsize: Signal<Out, Bits<3>>,
    /// Always 1: incrementing.
    pub awburst: Signal<Out, Bits<2>>,
    /// Always low.
    pub awlock: Signal<Out, bool>,
    /// Always 2: normal, not cacheable, not bufferable.
    pub awcache: Signal<Out, Bits<4>>,
    /// Always 2: unprivileged, non-secure data.
    pub awprot: Signal<Out, Bits<3>>,
    /// A write address is on offer.
    pub awvalid: Signal<Out, bool>,
    /// The memory takes it.
    pub awready: Signal<In, bool>,

    /// A beat to write.
    pub wdata: Signal<Out, Bits<128>>,
    /// Which of its bytes count.
    pub wstrb: Signal<Out, Bits<16>>,
    /// It is the write's last.
    pub wlast: Signal<Out, bool>,
    /// It is on offer.
    pub wvalid: Signal<Out, bool>,
    /// The memory takes it.
    pub wready: Signal<In, bool>,

    /// Ignored.
    pub bid: Signal<In, Bits<1>>,
    /// How a write went: 2 and 3 are errors.
    pub bresp: Signal<In, Bits<2>>,
    /// That response is on offer.
    pub bvalid: Signal<In, bool>,
    /// The partition takes it.
    pub bready: Signal<Out, bool>,

    /// Always 0, so reads complete in order.
    pub arid: Signal<Out, Bits<1>>,
    /// The read's first byte: a multiple of its length.
    pub araddr: Signal<Out, Word>,
    /// Beats less one: 1, 3 or 7.
    pub arlen: Signal<Out, Bits<8>>,
    /// Always 4: beats of 16 bytes.
    pub arsize: Signal<Out, Bits<3>>,
    /// Always 1: incrementing.
    pub arburst: Signal<Out, Bits<2>>,
    /// Always low.
    pub arlock: Signal<Out, bool>,
    /// Always 2: normal, not cacheable, not bufferable.
    pub arcache: Signal<Out, Bits<4>>,
    /// Always 2: unprivileged, non-secure data.
    pub arprot: Signal<Out, Bits<3>>,
    /// A read address is on offer.
    pub arvalid: Signal<Out, bool>,
    /// The memory takes it.
    pub arready: Signal<In, bool>,

    /// Ignored.
    pub rid: Signal<In, Bits<1>>,
    /// A beat that was read.
    pub rdata: Signal<In, Bits<128>>,
    /// How that went: 2 and 3 are errors.
    pub rresp: Signal<In, Bits<2>>,
    /// It is the read's last.
    pub rlast: Signal<In, bool>,
    /// It is on offer.
    pub rvalid: Signal<In, bool>,
    /// The partition takes it.
    pub rready: Signal<Out, bool>,
}
