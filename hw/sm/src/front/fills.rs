//! The way from several front ends to memory.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response};

use crate::types::CoreIndex;

/// The bits of a tag that a cache uses. Its number goes above them.
const CACHE_TAG_BITS: usize = 4;

/// Makes the front ends' caches of one kind look to the memory port like one client.
///
/// Shader domain. Their requests take turns, and a clock. For one front end it is only wires.
#[derive(LogicBlock, Part)]
pub struct FillSwitch {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Each cache's requests,
    pub from_caches: Vec<Receiver<Request>>,
    /// and their data.
    pub to_caches: Vec<Signal<Out, Maybe<Response>>>,
    /// The requests of all,
    pub requests: Sender<Request>,
    /// and their data.
    pub response: Signal<In, Maybe<Response>>,

    merge: Option<Merge<Shader, Request>>,
}

impl FillSwitch {
    /// The switch for this many caches.
    pub fn new(caches: usize) -> Self {
        Self {
            from_caches: repeat(caches, Receiver::default),
            to_caches: repeat(caches, Signal::default),
            merge: (caches > 1).then(|| Merge::new(caches)),
            ..Self::default()
        }
    }
}

impl Logic for FillSwitch {
    #[hdl_gen]
    fn update(&mut self) {
        let response = self.response.val();
        if let Some(merge) = &mut self.merge {
            let owner: CoreIndex = response.data.tag.get_bits(CACHE_TAG_BITS);
            for (c, cache) in self.from_caches.iter_mut().enumerate() {
                connect(cache, &mut merge.push[c]);
                merge.push[c].data.next.tag = cache.data.val().tag | (c << CACHE_TAG_BITS) as u64;
                self.to_caches[c].next = response.when(owner == c as u64);
            }
            connect(&mut merge.pop, &mut self.requests);
        } else {
            connect(&mut self.from_caches[0], &mut self.requests);
            self.to_caches[0].next = response;
        }
    }
}
