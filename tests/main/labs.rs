//! `tesla new`. The labs' answers are checked with the manual's other transcripts.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::manual::{pages_in, read};
use crate::sandbox::{Ran, Sandbox, TESLA};

/// The names that `tesla new` lists.
fn listed(sandbox: &Sandbox) -> Vec<String> {
    let list = sandbox.run("new").succeeds();
    let rows = list.lines().filter_map(|line| line.strip_prefix("  "));
    let words = rows.flat_map(|row| row.split_whitespace().enumerate());
    let is_name =
        |(at, word): &(usize, &str)| *at == 0 || word.ends_with(".cu") || word.ends_with(".s");
    words.filter(is_name).map(|(_, word)| word.into()).collect()
}

#[test]
fn each_lab_and_example_comes_with_all_that_it_names() {
    let names = listed(&Sandbox::new());
    for page in pages_in("docs/labs").iter().filter(|it| !it.ends_with("/index.md")) {
        assert!(names.iter().any(|it| *page == format!("docs/labs/{it}.md")), "{page}");
    }
    assert!(names.len() > 40, "{names:?}");
    for name in names {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("new {name} .")).succeeds();
        let files = sandbox.files();
        assert!(files.contains(&name) || files.contains(&"README.md".into()), "{name}: {files:?}");
        for file in &files {
            let text = sandbox.read(file);
            let (open, close) =
                if file == "README.md" { ("](", ')') } else { ("#include \"", '"') };
            for named in text.split(open).skip(1).map(|it| it.split(close).next().unwrap()) {
                assert!(files.iter().any(|it| it == named), "{name}: {file} names {named}");
            }
            assert!(!text.contains("examples/"), "{name}: {file}");
        }
    }
}

#[test]
fn a_name_may_lack_its_extension() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("new vector_add").succeeds(), "Wrote to vector_add: vector_add.cu\n");
    assert_eq!(sandbox.read("vector_add/vector_add.cu"), read("examples/cuda/vector_add.cu"));
    assert_eq!(sandbox.run("new collatz a/b").succeeds(), "Wrote to a/b: collatz.s\n");
    assert!(sandbox.run("new path_tracer").succeeds().contains("room.mtl, room.obj"));
}

#[test]
fn a_labs_page_keeps_the_words_of_links_to_the_manual() {
    let sandbox = Sandbox::new();
    sandbox.run("new divergence").succeeds();
    let page = sandbox.read("divergence/README.md");
    assert!(page.contains("threads of a warp execute") && page.contains("[`branch.s`](branch.s)"));
}

#[test]
fn a_wrong_name_gets_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.run("new divergance").fails(2, &["`divergance`", "did you mean `divergence`?"]);
    sandbox.run("new ../zzzzzz").fails(2, &["`tesla new` lists them"]);
    sandbox.run("new hello -").fails(2, &["standard output"]);
    assert!(sandbox.files().is_empty());
}

#[test]
fn nobodys_file_is_replaced() {
    let sandbox = Sandbox::new();
    for mine in ["", "mine"] {
        sandbox.write("hello.cu", mine).run("new hello .").fails(2, &["hello.cu exists"]);
        assert_eq!(
            (sandbox.files(), sandbox.read("hello.cu")),
            (vec!["hello.cu".into()], mine.into())
        );
    }
    sandbox.run("new hello hello.cu").fails(2, &["hello.cu", "Not a directory"]);
    fs::remove_file(sandbox.path("hello.cu")).unwrap();
    symlink("elsewhere", sandbox.path("hello.cu")).unwrap();
    sandbox.run("new hello .").fails(2, &["hello.cu exists"]);
    assert_eq!(sandbox.files(), ["hello.cu"]);
}

#[test]
fn a_second_run_brings_back_what_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.run("new hello .").succeeds();
    fs::remove_file(sandbox.path("hello.cu")).unwrap();
    sandbox.run("new hello .").succeeds();
    assert_eq!(sandbox.files(), ["example.h", "hello.cu"]);
}

/// With files of at most 4 KB, the path tracer's first can be written and a later one cannot.
#[test]
fn a_failed_write_leaves_nothing() {
    let sandbox = Sandbox::new();
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" new path_tracer a/b"#;
    let output =
        Command::new("bash").args(["-c", script, TESLA]).current_dir(sandbox.path("")).output();
    Ran::from(output.unwrap()).fails(2, &["cannot write a/b/light.h"]);
    assert!(sandbox.files().is_empty());
}
