//! Block diagrams of the real hardware.

use std::path::Path;
use std::{env, fs};

use tesla_export::diagram::draw;
use tesla_export::netlist::Netlist;
use tesla_hw::catalog::{self, BLOCKS};
use tesla_isa::Config;

fn diagram(block: &str) -> String {
    draw(&Netlist::lower(&*catalog::find(block).unwrap().build(&Config::g80())).unwrap())
}

/// The pieces of a text that lie between two marks.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| rest.split(close).next())
}

fn flows(svg: &str, from: &str, to: &str) -> bool {
    let titles = [(from, "→", to), (from, "↔", to), (to, "←", from), (to, "↔", from)];
    titles.iter().any(|(a, sign, b)| svg.contains(&format!("<title>{a} {sign} {b}</title>")))
}

#[test]
fn the_manuals_pictures_are_current() {
    for block in ["gpu", "sm", "warp-scheduler"] {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../docs/images/{block}.svg"));
        let svg = diagram(block);
        if env::var_os("TESLA_BLESS").is_some() {
            fs::write(&path, &svg).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == svg,
            "docs/images/{block}.svg is stale: `TESLA_BLESS=1 cargo test -p tesla-export diagram`"
        );
    }
}

#[test]
fn the_chips_diagram_has_its_blocks_links_and_domains() {
    let svg = diagram("gpu");
    for text in [">tpcs ×8<", ">2 × Sm<", ">partitions ×6<", ">s_axil<", ">shader clock<"] {
        assert!(svg.contains(text), "no {text}");
    }
    assert!(flows(&svg, "tpcs", "crossbar") && flows(&svg, "crossbar", "partitions"));
    assert!(flows(&svg, "host", "tpcs") && !flows(&svg, "tpcs", "host"));
    assert!(!flows(&svg, "host", "crossbar") && !flows(&svg, "crossbar", "host"));
    // A box in two domains has a band of each.
    assert!(svg.contains("url(#partitions.fill)") && !svg.contains("url(#crossbar.fill)"));
}

#[test]
fn a_pipeline_is_drawn_stage_by_stage() {
    let svg = diagram("sp");
    for stage in
        ["operands", "multiplied", "terms", "addends", "aligned", "sum", "normal"].windows(2)
    {
        assert!(flows(&svg, stage[0], stage[1]) && !flows(&svg, stage[1], stage[0]), "{stage:?}");
    }
}

#[test]
fn every_block_has_boxes_that_do_not_overlap() {
    for entry in &BLOCKS[1..] {
        let svg = diagram(entry.name);
        let frame = |part: &str| {
            let front = between(part, "<rect", "/>").last().unwrap();
            [" x=\"", " y=\"", " width=\"", " height=\""]
                .map(|key| between(front, key, "\"").next().unwrap().parse::<i32>().unwrap())
        };
        let frames: Vec<_> = between(&svg, "<g id=", "</g>").map(frame).collect();
        assert!(!frames.is_empty() && !svg.contains("NaN"), "{}", entry.name);
        for (index, a) in frames.iter().enumerate() {
            let apart =
                |b: &[i32; 4]| (0..2).any(|i| a[i] + a[i + 2] < b[i] || b[i] + b[i + 2] < a[i]);
            assert!(frames[..index].iter().all(apart), "{}", entry.name);
        }
    }
}
