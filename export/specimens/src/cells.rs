//! One of each cell.

use tesla_hdl::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Payload {
    flag: bool,
    small: Bits<7>,
    words: Array<Word, 2>,
    wide: Bits<75>,
}

/// Each builds a cell of the library.
pub const CELLS: &[fn() -> Box<dyn Part>] = &[
    || Box::new(Arbiter::<Core, 24, 5>::default()),
    || Box::new(Counter::<Core, 40>::default()),
    || Box::new(CrossingFifo::<Shader, Core, Payload>::new(4)),
    || Box::new(Delay::<Shader, Payload>::new(3)),
    || Box::new(DualClockRam::<Core, Memory, Payload, 3>::new(8)),
    || Box::new(Fifo::<Core, Payload>::new(5)),
    || Box::new(Merge::<Core, Payload>::new(3)),
    || Box::new(Ram::<Core, Bits<8>, 17>::default()),
    || Box::new(Reg::<Core, Word>::reset_to(0x1234_5678.into())),
    || Box::new(ResetSynchronizer::<Core>::default()),
    || Box::new(Rom::<Core, Bits<20>, 6>::new(|i| (i * i * 201).to_bits())),
    || Box::new(RoundRobin::<Core>::new(5)),
    || Box::new(Slice::<Core, Payload>::default()),
    || Box::new(Stage::<Core, Payload>::default()),
    || Box::new(Synchronizer::<Core, Bits<5>>::default()),
];
