//! The manual's links lead somewhere, and the commands that it only shows have real options.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{ROOT, Ran, Sandbox};

fn pages() -> Vec<PathBuf> {
    let folders = [Path::new(ROOT).into(), Path::new(ROOT).join("docs")];
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    files.map(|it| it.unwrap().path()).filter(|it| it.extension() == Some("md".as_ref())).collect()
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// The names that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
        let is_mark = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
        Some(title.replace(is_mark, "").replace(' ', "-"))
    };
    prose(page).lines().filter_map(anchor).collect()
}

#[test]
fn every_link_resolves() {
    let (mut links, mut broken) = (0, vec![]);
    for page in pages() {
        let text = prose(&page);
        let targets = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !file.exists() || !anchor.is_empty() && !anchors(&file).contains(&anchor.into()) {
                broken.push(format!("{}: {target}", page.display()));
            }
            links += 1;
        }
    }
    assert!(broken.is_empty() && links > 100, "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = prose(&Path::new(ROOT).join("README.md"));
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let name = page.strip_prefix(ROOT).unwrap().display();
        assert!(readme.contains(&format!("]({name})")), "{name}");
    }
}

/// These take too long to run, or need the user's files. With `--help` at their end they are only
/// parsed. Transcripts, which start with `$`, are run by `manual`.
#[test]
fn every_shown_command_is_understood() {
    let (sandbox, mut commands) = (Sandbox::new(), 0);
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", "");
        for line in text.replace("$SLURM_ARRAY_TASK_ID", "1").lines().map(str::trim) {
            let starts = ["tesla ", "cargo run -- ", "cargo run --release -- "];
            let Some(rest) = starts.iter().find_map(|it| line.strip_prefix(it)) else { continue };
            let mut words = shlex::split(rest).unwrap_or_else(|| panic!("{line}"));
            let end = words.iter().position(|word| ["--", ">", "|", "&", "&&"].contains(&&**word));
            words.truncate(end.unwrap_or(words.len()));
            for path in words.iter().filter(|word| word.starts_with("examples/")) {
                assert!(Path::new(ROOT).join(path).exists(), "{line}");
            }
            let ran = Ran::from(sandbox.command("").args(words).arg("--help").output().unwrap());
            assert_eq!(ran.status, Some(0), "{}: {line}\n{}", page.display(), ran.stderr);
            commands += 1;
        }
    }
    assert!(commands > 20, "{commands}");
}
