//! The commands that the manual and the examples show do what they say.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::sandbox::{ROOT, Ran, Sandbox, TESLA};

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// A page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let (text, fence) = (read(&format!("docs/{page}")), format!("```{language}\n"));
    let found: Vec<_> =
        text.split(&fence).skip(1).map(|it| it.split("```").next().unwrap().into()).collect();
    assert!(!found.is_empty(), "{page} has no {language} block");
    found
}

fn beside_the_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), sandbox.path("examples")).unwrap();
    sandbox
}

/// What a terminal would show, and the exit status if it is not 0.
fn transcript(sandbox: &Sandbox, command: &str) -> String {
    let script = format!("tesla() {{ \"$0\" \"$@\" 2>&1; }}; {command}");
    let output =
        Command::new("sh").args(["-c", &script, TESLA]).current_dir(sandbox.path("")).output();
    match Ran::from(output.unwrap()) {
        Ran { status: Some(0), stdout, .. } => stdout,
        Ran { status, stdout, .. } => format!("{stdout}[exit status {}]\n", status.unwrap()),
    }
}

/// `...` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == text };
    text.strip_prefix(first)
        .is_some_and(|text| (0..=text.len()).any(|at| matches(rest, &text[at..])))
}

/// Runs the pages' transcripts, and compares each picture that they draw with the one in the manual.
fn check(pages: &[&str], pictures: &[(&str, &str)]) {
    let sandbox = beside_the_examples();
    let (blessing, mut stale) = (std::env::var_os("TESLA_BLESS").is_some(), String::new());
    for (page, block) in
        pages.iter().flat_map(|page| std::iter::repeat(page).zip(blocks(page, "console")))
    {
        for exchange in format!("\n{}", block.trim_end()).split("\n$ ").skip(1) {
            let joined = exchange.replace("\\\n", "");
            let (command, wanted) = joined.split_once('\n').unwrap_or((&joined, ""));
            let found = transcript(&sandbox, command);
            let failed_unseen = found.contains("[exit status") && !wanted.contains("[exit status");
            if matches(wanted, found.trim_end()) && !failed_unseen {
                continue;
            } else if blessing && !failed_unseen && !wanted.is_empty() && !wanted.contains("...") {
                let path = format!("docs/{page}");
                let text =
                    read(&path).replacen(exchange, &exchange.replace(wanted, found.trim_end()), 1);
                fs::write(Path::new(ROOT).join(path), text).unwrap();
            } else {
                stale += &format!("{page}: $ {command}\n{found}");
            }
        }
    }
    assert!(stale.is_empty(), "{stale}");
    for (drawn, shown) in pictures {
        let (drawn, shown) =
            (sandbox.read(&format!("{drawn}.svg")), format!("docs/images/{shown}.svg"));
        if blessing {
            fs::write(Path::new(ROOT).join(&shown), &drawn).unwrap();
        }
        assert!(read(&shown) == drawn, "{shown} is stale: run this test with TESLA_BLESS=1");
    }
}

#[test]
fn the_manuals_transcripts_are_true() {
    let pages = [
        "../README.md",
        "command.md",
        "configuration.md",
        "cuda.md",
        "cuda-building.md",
        "cuda-runtime.md",
        "waveforms.md",
        "wave.md",
        "sweep.md",
        "sim.md",
        "textures.md",
        "fpga.md",
        "opengl.md",
    ];
    check(&pages, &[("wave", "wave"), ("designs", "sweep")]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_tutorials_are_true() {
    let pictures = ["uncoalesced", "conflict", "stall", "dual-issue", "contention", "policies"];
    check(&["tutorials.md"], &pictures.map(|name| (name, name)));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_pages_on_turing_are_true() {
    check(&["cuda-turing.md", "threads.md"], &[]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn lock_step_finds_the_manuals_bug() {
    check(&["your-verilog.md"], &[]);
}

/// It needs nothing of a checkout.
#[test]
fn the_tutorial_goes_from_an_export_to_a_shrunk_case() {
    let (sandbox, page) = (Sandbox::new(), "your-verilog.md");
    let shown = Vec::from_iter(blocks(page, "sh").iter().map(|it| transcript(&sandbox, it)));
    let failed = Vec::from_iter(shown.iter().map(|it| it.contains("[exit status")));
    assert_eq!(failed, [false, true, true, false, false, false], "{shown:#?}");
    for (quoted, shown) in blocks(page, "text").iter().zip([&shown[1], &shown[4], &shown[5]]) {
        let is_shown = |line: &&str| line.split("...").all(|part| shown.contains(part));
        assert_eq!(quoted.lines().find(|line| !is_shown(line)), None, "{shown}");
    }
}

#[test]
fn the_manuals_files_are_true() {
    assert_eq!(blocks("configuration.md", "toml"), [read("examples/wide.toml")]);
    let sandbox = Sandbox::new();
    sandbox.write("k.s", &blocks("isa.md", "asm")[0]);
    let printed = sandbox.run("run k.s --engine model -a f32x20:list=7").succeeds();
    assert!(printed.starts_with("data = 0.0 0.0"), "{printed}");
}

#[test]
fn each_examples_own_command_runs() {
    let sandbox = beside_the_examples();
    for file in fs::read_dir(sandbox.path("examples/asm")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        let comment =
            source[source.find("//   tesla run").unwrap()..].split("\n\n").next().unwrap();
        let shown = transcript(&sandbox, &(comment.replace("//", "") + " --engine model"));
        assert!(shown.contains(" = ") && !shown.contains("exit status"), "{shown}");
    }
}
