//! The tutorial's code is this code, and its failure is the one that it shows.

#[expect(dead_code, reason = "`main` runs in a crate outside, in the full tier")]
mod total {
    use crate as tesla_testbenches;

    include!("total.rs");
}

use std::fs;

use tesla_sim::engine::{Engine, EngineKind};

use super::{Property, Runner};
use crate::stimulus::Stimulus;

#[test]
fn the_tutorial_is_true() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/own-block.md");
    let page = fs::read_to_string(page).unwrap();
    let source = include_str!("total.rs");
    let blocks = page.split("```rust\n").skip(1).filter_map(|block| block.split("```").next());
    assert_eq!(blocks.take(3).collect::<Vec<_>>().join("\n"), source);

    let (function, test) = ("adds_up", total::adds_up);
    let property = Property { block: "total", function, doc: "", full: false, ours: false, test };
    let folder = tempfile::tempdir().unwrap();
    let failures = Some(folder.path().to_owned());
    let failure = property.run(&Runner { failures, ..Runner::default() }).unwrap_err().0;
    assert!(page.contains(failure.split("\n\nTable:").next().unwrap()), "{failure}");

    let file = |extension: &str| {
        let path = failure.split_whitespace().find(|word| word.ends_with(extension));
        fs::read_to_string(path.unwrap()).unwrap()
    };
    assert!(file(".vcd").contains("$scope module sum $end"));
    let text = file(".txt");
    let table = Stimulus::parse("table", &text).unwrap();
    for kind in [EngineKind::Fast, EngineKind::RustHdl] {
        let mut engine = Engine::new(kind, property.design(0, None).unwrap()).unwrap();
        let played = table.bind(&engine).unwrap().play(&mut engine, None).unwrap();
        assert_eq!(played.wrong, 1);
        assert!(played.mismatches[0].message.contains("`pop.data` is 2, not 1"));
    }
}
