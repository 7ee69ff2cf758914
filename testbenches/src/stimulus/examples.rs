//! A table to start from, for each block of the catalog.

macro_rules! examples {
    ($($block:literal)*) => {
        &[$(($block, include_str!(concat!("../../stimuli/", $block, ".txt")))),*]
    };
}

const EXAMPLES: &[(&str, &str)] = examples! {
    "cache"
    "crossbar"
    "crossing-fifo"
    "distributor"
    "gpu"
    "partition"
    "register-file"
    "sfu"
    "sm"
    "sp"
    "texture-unit"
    "tlb"
    "warp-scheduler"
};

/// A short scenario that shows what a block of the catalog does, and checks it.
pub fn example(block: &str) -> Option<&'static str> {
    EXAMPLES.iter().find(|example| example.0 == block).map(|example| example.1)
}
