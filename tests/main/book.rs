//! The book builds, and its links lead somewhere.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::manual::{pages_in, read};
use crate::sandbox::{ROOT, Ran, Sandbox};

fn html_in(folder: &Path, pages: &mut HashMap<PathBuf, String>) {
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        if path.is_dir() {
            html_in(&path, pages);
        } else if path.extension() == Some("html".as_ref()) {
            pages.insert(path.clone(), fs::read_to_string(path).unwrap());
        }
    }
}

/// The values of an attribute, in all tags. In a page's text a `<` is escaped.
fn values<'a>(html: &'a str, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    let tags = html.split('<').filter_map(|rest| Some(rest.split_once('>')?.0));
    let start = format!(" {attribute}=\"");
    tags.filter_map(move |tag| tag.split_once(&start)?.1.split('"').next())
}

#[test]
fn the_contents_and_the_readme_lead_to_every_page() {
    let (contents, readme) = (read("docs/SUMMARY.md"), read("README.md"));
    for page in pages_in("docs") {
        let name = page.strip_prefix("docs/").unwrap();
        assert!(
            name == "SUMMARY.md" || contents.contains(&format!("]({name})")),
            "SUMMARY: {page}"
        );
        assert!(readme.contains(&format!("]({page})")), "README: {page}");
    }
}

/// The book has the README and the other pages of the repository's root too.
#[test]
fn every_link_anchor_and_picture_of_the_book_is_in_it() {
    let sandbox = Sandbox::new();
    let mut mdbook = Command::new("mdbook");
    mdbook.args(["build", ROOT, "--dest-dir"]).arg(sandbox.path("book")).env("MDBOOK_LOG", "warn");
    let ran =
        Ran::from(mdbook.output().expect("`testbenches/run` installs mdbook in target/mdbook"));
    assert!(ran.status == Some(0) && ran.stderr.is_empty(), "{}", ran.stderr);

    let (book, mut pages) = (sandbox.path("book").canonicalize().unwrap(), HashMap::new());
    html_in(&book, &mut pages);
    // Its links start from a web server's root.
    pages.remove(&book.join("404.html"));
    let (mut links, mut broken) = (0, vec![]);
    for (page, html) in &pages {
        let targets = values(html, "href").chain(values(html, "src"));
        for target in targets.filter(|it| !it.starts_with("https://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |html: &String| html.contains(&format!(" id=\"{anchor}\""));
            let is_there = file.canonicalize().is_ok_and(|file| {
                let is_in_book = file.is_file() && file.starts_with(&book);
                is_in_book && (anchor.is_empty() || pages.get(&file).is_some_and(has_anchor))
            });
            if !is_there {
                broken.push(format!("{}: {target}", page.strip_prefix(&book).unwrap().display()));
            }
            links += 1;
        }
    }
    broken.sort();
    assert!(broken.is_empty() && links > 1000, "{broken:#?}");
    assert!(pages[&book.join("source/examples/cuda/hello.cu.html")].contains("__global__"));
}
