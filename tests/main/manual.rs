//! The commands that the manual and the examples show do what they say.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::sandbox::{ROOT, Ran, Sandbox, TESLA};

/// The pages whose transcripts only `testbenches/run --full` runs.
const SLOW: [&str; 8] = [
    "docs/cuda-turing.md",
    "docs/threads.md",
    "docs/your-verilog.md",
    "docs/labs/coalescing.md",
    "docs/labs/fermi.md",
    "docs/labs/partitions.md",
    "docs/labs/scheduling.md",
    "docs/labs/wrong-result.md",
];

pub fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The Markdown files in a folder and below it, by their paths in the repository.
pub fn pages_in(folder: &str) -> Vec<String> {
    let mut pages = vec![];
    for entry in fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(Result::unwrap) {
        let path = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            pages.extend(pages_in(&path));
        } else if path.ends_with(".md") {
            pages.push(path);
        }
    }
    pages.sort();
    pages
}

fn pages() -> impl Iterator<Item = String> {
    pages_in("docs").into_iter().chain(["README.md", "CONTRIBUTING.md"].map(String::from))
}

/// A page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let (text, fence) = (read(page), format!("```{language}\n"));
    text.split(&fence).skip(1).map(|it| it.split("```").next().unwrap().into()).collect()
}

fn beside_the_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), sandbox.path("examples")).unwrap();
    sandbox
}

/// What a terminal would show, and the exit status if it is not 0.
fn transcript(folder: &Path, command: &str) -> String {
    let script = format!("tesla() {{ \"$0\" \"$@\" 2>&1; }}; {command}");
    let output = Command::new("sh").args(["-c", &script, TESLA]).current_dir(folder).output();
    match Ran::from(output.unwrap()) {
        Ran { status: Some(0), stdout, .. } => stdout,
        Ran { status, stdout, .. } => format!("{stdout}[exit status {}]\n", status.unwrap()),
    }
}

/// `...` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once("...") else { return pattern == text };
    let (middle, last) = rest.rsplit_once("...").unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|text| {
            middle.split("...").try_fold(text, |text, it| Some(text.split_once(it)?.1))
        })
        .is_some()
}

/// Where the manual keeps the picture that a page's command draws, if it shows it.
fn picture(page: &str, name: &str) -> Option<String> {
    let name = if name == "designs.svg" { "sweep.svg" } else { name };
    let link = [name.into(), format!("images/{name}")]
        .into_iter()
        .find(|link: &String| read(page).contains(&format!("]({link})")))?;
    Some(Path::new(page).with_file_name(link).display().to_string())
}

/// Runs a page's transcripts, and gives those that are not true, and the pictures that are not.
/// A page that uses `tesla new` and no path into the examples gets an empty folder.
fn stale_parts(page: &str) -> String {
    let shown = blocks(page, "console").concat();
    let stands_alone = shown.contains("$ tesla new") && !shown.contains("examples/");
    assert!(stands_alone || !page.starts_with("docs/labs/"), "{page} needs a checkout");
    let sandbox = if stands_alone { Sandbox::new() } else { beside_the_examples() };
    let (mut folder, mut stale) = (sandbox.path(""), String::new());
    let blessing = std::env::var_os("TESLA_BLESS").is_some();
    let bless = |path: &str, text: &str| fs::write(Path::new(ROOT).join(path), text).unwrap();
    for exchange in format!("\n{}", shown.trim_end()).split("\n$ ").skip(1) {
        let joined = exchange.replace("\\\n", "");
        let (command, wanted) = joined.split_once('\n').unwrap_or((&joined, ""));
        let found = transcript(&folder, command);
        let failed_unseen = found.contains("[exit status") && !wanted.contains("[exit status");
        if failed_unseen || !matches(wanted, found.trim_end()) {
            if blessing && !failed_unseen && !wanted.is_empty() && !wanted.contains("...") {
                let renewed = exchange.strip_suffix(wanted).unwrap().to_owned() + found.trim_end();
                bless(page, &read(page).replacen(exchange, &renewed, 1));
            } else {
                stale += &format!("{page}: $ {command}\n{found}");
                continue;
            }
        }
        let words = Vec::from_iter(command.split_whitespace());
        if let ["cd", name] = words[..] {
            folder.push(name);
        }
        for pair in words.windows(2).filter(|it| ["--svg", "--chart"].contains(&it[0])) {
            let Some(path) = picture(page, pair[1]) else { continue };
            let drawn = fs::read_to_string(folder.join(pair[1])).unwrap();
            if blessing {
                bless(&path, &drawn);
            } else if read(&path) != drawn {
                stale += &format!("{path} is stale: run this test with TESLA_BLESS=1\n");
            }
        }
    }
    stale
}

/// Checks each chosen page that has a transcript.
fn check(is_chosen: impl Fn(&str) -> bool) {
    let pages = pages().filter(|it| is_chosen(it) && !blocks(it, "console").is_empty());
    let stale = Vec::from_iter(pages.map(|it| stale_parts(&it)));
    assert!(!stale.is_empty() && stale.concat().is_empty(), "{}", stale.concat());
}

#[test]
fn the_manuals_transcripts_are_true() {
    check(|page| !page.starts_with("docs/labs/") && !SLOW.contains(&page));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_manuals_slow_transcripts_are_true() {
    check(|page| !page.starts_with("docs/labs/") && SLOW.contains(&page));
}

#[test]
fn the_labs_answers_are_true() {
    check(|page| page.starts_with("docs/labs/") && !SLOW.contains(&page));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_slow_labs_answers_are_true() {
    check(|page| page.starts_with("docs/labs/") && SLOW.contains(&page));
}

#[test]
fn only_three_dots_stand_for_other_text() {
    assert!(matches("a...c...é", "a▔b\nc▁é") && matches("...", "") && matches("a...", "a"));
    assert!(!matches("a", "ab") && !matches("a...a", "a") && !matches("...b...a...", "ab"));
}

/// A command with `--help` at its end is only parsed. That checks those that take too long to run
/// or need the user's files, and gives the slow transcripts a quick check.
#[test]
fn every_shown_command_is_understood() {
    let (sandbox, mut commands) = (Sandbox::new(), 0);
    for page in pages() {
        let text = read(&page).replace("\\\n", "").replace("$SLURM_ARRAY_TASK_ID", "1");
        let prompt = if SLOW.contains(&&*page) { "$ tesla " } else { "tesla " };
        for line in text.lines().map(str::trim) {
            let starts = [prompt, "tesla ", "cargo run -- ", "cargo run --release -- "];
            let Some(rest) = starts.iter().find_map(|it| line.strip_prefix(it)) else { continue };
            let mut words = shlex::split(rest).unwrap_or_else(|| panic!("{page}: {line}"));
            let end = words.iter().position(|word| ["--", ">", "|", "&", "&&"].contains(&&**word));
            words.truncate(end.unwrap_or(words.len()));
            for path in words.iter().filter(|word| word.starts_with("examples/")) {
                assert!(Path::new(ROOT).join(path).exists(), "{page}: {line}");
            }
            let ran = Ran::from(sandbox.command("").args(words).arg("--help").output().unwrap());
            assert_eq!(ran.status, Some(0), "{page}: {line}\n{}", ran.stderr);
            commands += 1;
        }
    }
    assert!(commands > 20, "{commands}");
}

/// It needs nothing of a checkout.
#[test]
fn the_tutorial_goes_from_an_export_to_a_shrunk_case() {
    let (sandbox, page) = (Sandbox::new(), "docs/your-verilog.md");
    let shown =
        Vec::from_iter(blocks(page, "sh").iter().map(|it| transcript(&sandbox.path(""), it)));
    let failed = Vec::from_iter(shown.iter().map(|it| it.contains("[exit status")));
    assert_eq!(failed, [false, true, true, false, false, false], "{shown:#?}");
    let quotes = blocks(page, "text");
    assert!(quotes.len() >= 3);
    for (quoted, shown) in quotes.iter().zip([&shown[1], &shown[4], &shown[5]]) {
        let is_shown = |line: &&str| line.split("...").all(|part| shown.contains(part));
        assert_eq!(quoted.lines().find(|line| !is_shown(line)), None, "{shown}");
    }
}

#[test]
fn the_manuals_files_are_true() {
    assert_eq!(blocks("docs/configuration.md", "toml"), [read("examples/wide.toml")]);
    let sandbox = Sandbox::new();
    sandbox.write("k.s", &blocks("docs/isa.md", "asm")[0]);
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
        let shown = transcript(&sandbox.path(""), &(comment.replace("//", "") + " --engine model"));
        assert!(shown.contains(" = ") && !shown.contains("exit status"), "{shown}");
    }
}
