//! The table that says what each plane holds.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::{self as isa, ELEMENT_STRIDE};
use tesla_vocabulary::graphics::{PlaneKind, Route, Sprite, StateWrite};

const FIRST: u64 = isa::Route::FIRST as u64;
const STRIDE_BITS: usize = ELEMENT_STRIDE.ilog2() as usize;

/// The state group `Route`, with a RAM for each of its registers.
#[derive(LogicBlock, Part)]
pub struct RouteTable {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// The plane to look up.
    pub plane: Signal<In, Maybe<Bits<7>>>,
    /// The route of the last one.
    pub route: Signal<Out, Route>,

    kinds: Ram<Core, PlaneKind, 7>,
    front_words: Ram<Core, Bits<7>, 7>,
    back_words: Ram<Core, Bits<7>, 7>,
    sprites: Ram<Core, Sprite, 7>,
}

impl Logic for RouteTable {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: StateWrite { index, value } } = self.state.val();
        let register = Maybe::new(valid && index >= FIRST, index.resize::<STRIDE_BITS>());
        let element = (index - FIRST).get_bits::<7>(STRIDE_BITS);
        self.kinds.write(register.is(0.into()), element, value.unpack());
        self.front_words.write(register.is(1.into()), element, value.unpack());
        self.back_words.write(register.is(2.into()), element, value.unpack());
        self.sprites.write(register.is(3.into()), element, value.unpack());

        let Maybe { valid: reads, data: plane } = self.plane.val();
        self.kinds.read(reads, plane);
        self.front_words.read(reads, plane);
        self.back_words.read(reads, plane);
        self.sprites.read(reads, plane);
        self.route.next = Route {
            kind: self.kinds.data(),
            front_word: self.front_words.data(),
            back_word: self.back_words.data(),
            sprite: self.sprites.data(),
        };
    }
}
