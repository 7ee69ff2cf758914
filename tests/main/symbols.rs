//! `-G`, and the values that a debugger finds in what clang has made.

use std::fs;
use std::path::Path;
use std::process::Command;

use tesla_compiler::{Module, Options, Source};
use tesla_debugger::values::{Coordinates, Expression, Format, Thread, backtrace};
use tesla_isa::Space;

use crate::sandbox::{ROOT, Sandbox};

const SOURCE: &str = include_str!("../programs/variables.cu");

/// The number of the line that has this text.
fn line(text: &str) -> usize {
    SOURCE.lines().position(|it| it.contains(text)).unwrap() + 1
}

/// What the debugger answers to each command, errors too.
fn answers(options: &str, commands: &[String]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("v.cu", SOURCE).write("commands", commands.join("\n"));
    let output = fs::File::create(sandbox.path("output")).unwrap();
    let mut command = sandbox.command(&format!("debug v.cu {options}"));
    command.stdin(fs::File::open(sandbox.path("commands")).unwrap());
    command.stdout(output.try_clone().unwrap()).stderr(output).status().unwrap();
    let output = sandbox.read("output");
    let answer = |it: &str| it.split_once('\n').map_or("", |it| it.1).trim_end().to_owned();
    let answers: Vec<_> = output.split("(tesla) ").skip(1).map(answer).collect();
    assert!(answers.len() >= commands.len(), "{output}");
    answers
}

/// Each command's answer must end as given.
fn check(options: &str, script: &[(String, String)]) {
    let commands: Vec<_> = script.iter().map(|it| it.0.clone()).collect();
    let is_wrong =
        |((_, expected), answer): &(&(String, String), String)| !answer.ends_with(expected);
    let wrong: Vec<_> = script.iter().zip(answers(options, &commands)).filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{options}: {wrong:#?}");
}

fn variables_have_their_values(gpu: &str) {
    let (mut script, mut questions) = (vec![], vec![]);
    let mut stops = vec![];
    for (index, text) in SOURCE.lines().enumerate().skip(2) {
        if let Some(question) = text.trim().strip_prefix("//? ") {
            questions.push(question.split_once(" => ").unwrap());
        } else if text.ends_with("// stop") {
            script.push((format!("tbreak {}", index + 1), String::new()));
            stops.push((text.trim(), std::mem::take(&mut questions)));
        }
    }
    let order = ["weigh(p", "return p.id", "break;", "2 * mass", "return 1", "out[t]"];
    assert_eq!(stops.len(), order.len());
    for (index, part) in order.into_iter().enumerate() {
        let (text, questions) = stops.iter().find(|it| it.0.contains(part)).unwrap();
        script.push((if index == 0 { "run" } else { "continue" }.into(), (*text).into()));
        for (question, answer) in questions {
            let expression = question.trim_start_matches('^');
            script.push((format!("frame {}", question.len() - expression.len()), String::new()));
            script.push((format!("print {expression}"), format!(" {answer}")));
        }
    }
    script.push(("print/x colour + 250".into(), "= 0xff".into()));
    script.push(("continue".into(), "218\nThe program has exited with status 0.".into()));
    check(&format!("--gpu {gpu}"), &script);
}

#[test]
fn variables_have_their_values_on_tesla() {
    variables_have_their_values("mini");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn variables_have_their_values_on_the_other_chips() {
    ["g80", "mini-fermi", "mini-turing"].into_iter().for_each(variables_have_their_values);
}

#[test]
fn steps_follow_the_source() {
    let lap = |last| ["for (int i", "total = table", "if (i < 2)", last];
    let lines = [&lap("continue;")[..], &lap("continue;"), &lap("break;"), &["p.twice"]].concat();
    let text = |part| SOURCE.lines().nth(line(part) - 1).unwrap().trim().to_owned();
    let mut script = vec![(format!("tbreak {}", line("id = p.id")), String::new())];
    script.push(("run".into(), text("id = p.id")));
    script.extend(lines.into_iter().map(|it| ("step".into(), text(it))));
    script.push(("step".into(), text("2 * mass")));
    check("--gpu mini-turing", &script);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn optimised_code_shows_only_what_is_certain() {
    let script = [
        (&*format!("tbreak {}", line("out[t]")), ""),
        ("run", "// stop"),
        ("print param_2", "= true"),
        ("whatis param_0", "int *"),
        ("print table", "= {0xa, 0x14, 0x1e, 0x28}"),
        ("print (float)scale", "= 0.100000001"),
        ("print ((unsigned char *)&spare)[1]", "= 201 '\\311'"),
        ("print total", "`total` is optimised out, or does not exist; `-G` keeps every variable"),
    ];
    check("--gpu mini --optimise", &script.map(|it| (it.0.into(), it.1.into())));
}

/// A thread in whose memory every byte is 1.
struct Ones(u32);

impl Thread for Ones {
    fn pc(&self) -> u32 {
        self.0
    }
    fn return_addresses(&self) -> Vec<u32> {
        vec![0, u32::MAX]
    }
    fn register(&self, index: u32) -> Option<u32> {
        (index < 4).then_some(u32::MAX - index)
    }
    fn predicate(&self, index: u32) -> Option<bool> {
        (index == 0).then_some(true)
    }
    fn read(&self, _: Space, _: u32, bytes: u32) -> Option<Vec<u8>> {
        Some(vec![1; bytes as usize])
    }
    fn coordinates(&self) -> Coordinates {
        Coordinates::default()
    }
}

#[test]
fn damaged_dwarf_and_any_expression_give_no_panic() {
    let sandbox = Sandbox::new();
    sandbox.write("v.cu", SOURCE).run("cc -G -ptx v.cu").succeeds();
    let ptx = sandbox.read("v.ptx");
    let compile = |text: &str| {
        let source = Source { name: "v.ptx", text, headers: Some("tesla-toolkit-") };
        let module = Module::link(&[source]).unwrap();
        let options =
            Options { addresses: vec![4096; module.variables().len()], ..Options::default() };
        module.compile_with_symbols(0, &options).unwrap()
    };
    let (kernel, symbols) = compile(&ptx);
    let is_late =
        |&pc: &u32| symbols.frames(pc).first().is_some_and(|it| it.line as usize == line("out[t]"));
    let thread = Ones((0..kernel.code.len() as u32).find(is_late).unwrap());
    let mut seed = 1_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };

    let frame = backtrace(&symbols, &thread)[0];
    let value = |text| frame.evaluate(&Expression::parse(text).unwrap()).unwrap();
    assert_eq!(frame.display(&value("$p0 ? $r1 : 0"), Format::Natural), "-2");
    assert_eq!(frame.child_count(&value("tile[1]")), 32);
    let names = |text, range| {
        Vec::from_iter(frame.children(&value(text), range).into_iter().map(|it| it.name))
    };
    assert_eq!(names("tile[1]", 30..40), ["[30]", "[31]"]);
    assert_eq!(names("first", 0..9), ["key", "next"]);
    assert_eq!(value("&tile").ty().to_string(), "int (*)[2][32]");
    for deep in ["(".repeat(100) + "1", "-+".repeat(50) + "1", "1+".repeat(9999) + "1"] {
        assert!(Expression::parse(&deep).unwrap_err().to_string().contains(" may "));
    }
    let words: Vec<_> = "t tile p first row v spare colour 0 1 -1 4294967295 0xffffffffffffffff 1e308 'é' \
        ( ) [ ] . -> x next * & + - / % << >> @ == < && ? : ! ~ sizeof (long) (char*) (Node*) (void) $r0 ::"
        .split_whitespace()
        .collect();
    let mut values = 0;
    for _ in 0..20_000 {
        let text = Vec::from_iter((0..=below(6)).map(|_| words[below(words.len())])).join(" ");
        if let Ok(value) = Expression::parse(&text).and_then(|it| frame.evaluate(&it))
            && !text.contains('@')
        {
            values += usize::from(!frame.display(&value, Format::Natural).is_empty());
        }
    }
    assert!(values > 1000, "{values}");

    let tesla = ptx.split("// tesla: on a chip").next().unwrap();
    let bytes: Vec<_> = tesla.match_indices("\n.b8 ").map(|it| it.0 + it.1.len()).collect();
    for _ in 0..60 {
        let at = bytes[below(bytes.len())];
        let rest = tesla[at..].trim_start_matches(char::is_numeric);
        let (same, symbols) = compile(&format!("{}{}{rest}", &tesla[..at], below(256)));
        assert_eq!(same.code, kernel.code);
        let frame = backtrace(&symbols, &thread)[0];
        for it in [frame.parameters(), frame.locals(), frame.globals()].concat() {
            assert!(!frame.display(&it.value, Format::Hex).is_empty());
        }
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn unoptimised_programs_compute_the_same() {
    let sandbox = Sandbox::new();
    for (name, folder) in [("examples", "examples/cuda"), ("programs", "tests/programs")] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(folder), sandbox.path(name)).unwrap();
    }
    let lock_step = "programs/warps/lock_step.cu programs/warps/elsewhere.cu";
    for files in ["examples/histogram.cu", "programs/spin_locks.cu", lock_step] {
        sandbox.run(&format!("cc -G {files}")).succeeds();
        for gpu in ["mini", "mini-fermi", "mini-turing"] {
            let mut program = Command::new(sandbox.path("a.out"));
            let output =
                program.env("TESLA_GPU", gpu).env("TESLA_ENGINE", "model").output().unwrap();
            assert!(output.stdout.ends_with(b"PASS\n"), "{files} on {gpu}: {output:?}");
        }
    }
}

#[test]
fn a_chip_without_doubles_runs_what_the_optimiser_would_have_narrowed() {
    let source = |factor| {
        format!(
            "#include <cstdio>
        __global__ void k(float x) {{ float y = x * {factor}; printf(\"%g\\n\", y); }}
        int main() {{ k<<<1, 1>>>(3); return cudaDeviceSynchronize(); }}"
        )
    };
    let (sandbox, run) = (Sandbox::new(), "run k.cu --engine model --cc=-G");
    assert_eq!(sandbox.write("k.cu", source("0.5")).run(run).succeeds(), "1.5\n");
    sandbox.write("k.cu", source("0.1")).run(run).fails(2, &["no double-precision"]);
}
