//! What every command does about the names of its outputs.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::sandbox::Sandbox;

const RUN: &str = "run k.s --gpu mini -a x=u8x2:range -a y=u8x2";
const SWEEP: &str = "sweep --gpu mini --engine model --vary warps=8,16";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".param x\n.param y\nexit").write("plain.s", "exit");
    sandbox
}

#[test]
fn two_outputs_with_one_name_are_refused_however_it_is_spelt() {
    let sandbox = sandbox();
    sandbox.write("old", "");
    std::fs::create_dir(sandbox.path("sub")).unwrap();
    std::fs::hard_link(sandbox.path("old"), sandbox.path("twin")).unwrap();
    for (target, link) in [("o.txt", "ahead"), ("..", "sub/up")] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    let before = sandbox.files();
    for command in [
        format!("{RUN} --save x=o.txt --save y=o.txt"),
        format!("{RUN} --save x=o.txt --stats ./o.txt"),
        format!("{RUN} --save x=sub/../o.txt --trace sub/up/o.txt"),
        format!("{RUN} --report ahead --checkpoint o.txt --checkpoint-at 9"),
        format!("{RUN} --stats old --save x=twin"),
        format!("{RUN} --stats - --save x=/dev/stdout"),
        format!("{RUN} --stats - --print x"),
        format!("{SWEEP} plain.s --out o.txt --chart ahead"),
        "wave show old --json --svg -".into(),
    ] {
        sandbox.run(&command).fails(2, &["two outputs are named"]);
    }
    // Each of a sweep's runs would write it.
    let each = sandbox.command(SWEEP).arg("k.s -a u8x1 -a u8x1 --save x=o.txt").output().unwrap();
    crate::sandbox::Ran::from(each).fails(2, &["two outputs are named o.txt"]);
    assert_eq!(sandbox.files(), before);

    sandbox.run(&format!("{RUN} --save x=/dev/null --stats /dev/null --save y=ahead")).succeeds();
    assert!(sandbox.path("ahead").is_symlink() && sandbox.read("o.txt").ends_with("0\n0\n"));
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --save x=x.txt --trace t")).succeeds();
    sandbox.run("asm k.s").succeeds();
    sandbox.write("gpu", "# tesla-stats\npreset = \"mini\"");
    symlink("x.txt", sandbox.path("link")).unwrap();
    for command in [
        "run k.s -a u8:file=x.txt -a u8x2 --save y=link",
        "run plain.s --gpu gpu --stats gpu",
        "run plain.s --resume t --checkpoint ./t --checkpoint-at 9",
        "asm k.tki",
        "wave show t --svg t",
        "sim sp --stimulus t --trace t",
        "bench --gpu gpu --json gpu",
        "calibrate --gpu gpu --json gpu",
        "sweep --vary gpu=gpu,mini plain.s --out gpu",
    ] {
        sandbox.run(command).fails(2, &["would replace the input"]);
    }
}

#[test]
fn an_extension_that_promises_another_format_is_refused() {
    let sandbox = sandbox();
    for (command, wanted) in [
        (
            &*format!("{SWEEP} plain.s --chart x.pdf"),
            "x.pdf: this output is SVG, so end it in .svg",
        ),
        (&format!("{SWEEP} plain.s --out x.XLSX"), ".csv"),
        (&format!("{RUN} --trace x.ghw"), ".vcd or .fst"),
        (&format!("{RUN} --trace x.vcd.gz"), ".vcd or .fst"),
        (&format!("{RUN} --report x.pdf"), ".html"),
        (&format!("{RUN} --stats x.csv"), ".json"),
        (&format!("{RUN} --save x=x.npy"), ".bin"),
        ("wave show k.s --svg x.png", ".svg"),
        ("asm k.s --out x.cubin", ".tki"),
        ("verify sp --junit x.json", ".xml"),
    ] {
        sandbox.run(command).fails(2, &[wanted]);
    }
    assert_eq!(sandbox.files(), ["k.s", "plain.s"]);
}

#[test]
fn a_dash_is_standard_output_and_has_it_alone() {
    let sandbox = sandbox();
    for (command, start) in [
        (&*format!("{RUN} --save x=-"), "# tesla buffer x: u8x2\n0\n1\n"),
        (&format!("{RUN} --report -"), "<!DOCTYPE html>"),
        (&format!("{RUN} --trace -"), "$version"),
        (&format!("{SWEEP} plain.s --out -"), "program,warps,"),
        (&format!("{SWEEP} plain.s --chart -"), "<svg"),
        ("sim sp --example --trace -", "$version"),
        ("verify decoder --cases 1 --junit -", "<?xml"),
    ] {
        let printed = sandbox.run(command).succeeds();
        assert!(printed.starts_with(start), "{command}: {printed:.200}");
    }
    let image = sandbox.command("asm k.s --out -").output().unwrap().stdout;
    assert_eq!(tesla_isa::Kernel::from_image(&image).unwrap().parameters.len(), 2);
    sandbox.run("export --out -").fails(2, &["a folder cannot go to standard output"]);
    assert_eq!(sandbox.files(), ["k.s", "plain.s"]);

    let source = "#include <stdio.h>\n__global__ void k() { printf(\"device\\n\"); }\n\
                  int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); puts(\"host\"); }";
    let ran = sandbox.write("p.cu", source).run("run p.cu --engine model --stats -");
    assert!(ran.stderr.contains("device\nhost\n"), "{ran:?}");
    assert_eq!(serde_json::from_str::<Value>(&ran.succeeds()).unwrap()["format"], "tesla-stats");
}
