//! Plays a block's take-away testbench against its synthesised netlist.

use tesla_support::failure::Result;

use super::design::Design;
use super::folder::Folder;
use super::recipe;
use super::report::Simulation;
use super::tools::Tool;

const TEMPLATE: &str = include_str!("hard_blocks.v.in");

/// The parameters that hold a block RAM's first contents.
const INITIAL_PARTS: usize = 64;

pub fn run(design: &Design, folder: &Folder, iverilog: &Tool, vvp: &Tool) -> Result<Simulation> {
    folder.write(recipe::MODELS, &models())?;
    folder.run(iverilog, &recipe::iverilog(&design.top))?;
    let step = recipe::vvp();
    folder.run(vvp, &step)?;
    let log = folder.read(step.log)?;
    // The first line is the command, and from version 12 Icarus has a last word of its own.
    let lines = log.lines().skip(1).filter(|line| !line.contains("$finish called"));
    let said: Vec<_> = lines.map(String::from).collect();
    let passed = said.last().is_some_and(|line| line.starts_with("PASS"));
    Ok(Simulation { passed, said })
}

/// The template, with each `@A:3@` spelt out as `A2, A1, A0`: the cells have a port for each bit.
fn models() -> String {
    let list = |count, item: &dyn Fn(usize) -> String| {
        (0..count).rev().map(item).collect::<Vec<_>>().join(", ")
    };
    let mut text = TEMPLATE
        .replace("@INITVAL@", &list(INITIAL_PARTS, &|part| format!("INITVAL_{part:02X} = 0")))
        .replace("@CONTENTS@", &list(INITIAL_PARTS, &|part| format!("INITVAL_{part:02X}")));
    for word in TEMPLATE.split('@') {
        if let Some((bus, width)) = word.split_once(':')
            && let Ok(width) = width.parse()
        {
            text = text.replace(&format!("@{word}@"), &list(width, &|bit| format!("{bus}{bit}")));
        }
    }
    text
}
