//! `--trace` and the options that choose what it holds.

use std::process::Command;

use tesla_sim::trace::View;
use tesla_waveforms::{Pattern, Variable};

use crate::sandbox::{Ran, Sandbox};

/// Counts to 40 in 56 cycles a round, then with a second warp strays from its memory.
const KERNEL: &str = "mov r0, 0
again: iadd r0, r0, 1 \n isetp.lt.u p0, r0, 40 \n @p0 bra again
s2r r1, tid.x \n isetp.lt.u p0, r1, 32 \n @p0 exit \n st.global [rz], r0 \n exit";
const RUN: &str = "run k.s --gpu mini --block 32";
/// The shader clock's, in picoseconds.
const PERIOD: u64 = 741;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", KERNEL);
    sandbox
}

/// The cycles in which a VCD begins and ends.
fn cycles(vcd: &str) -> (u64, u64) {
    let mut times = vcd.lines().filter_map(|line| line.strip_prefix('#')?.parse::<u64>().ok());
    let first = times.next().unwrap();
    (first / PERIOD, times.next_back().unwrap_or(first) / PERIOD)
}

fn fst2vcd(sandbox: &Sandbox, file: &str) -> String {
    let output = Command::new("fst2vcd").arg(sandbox.path(file)).output();
    Ran::from(output.expect("fst2vcd: `apt install gtkwave`")).succeeds()
}

fn number_after(text: &str, words: &str) -> u64 {
    let rest = text.split(words).nth(1).unwrap_or_else(|| panic!("{text}"));
    rest.split(|it: char| !it.is_ascii_digit()).next().unwrap().parse().unwrap()
}

#[test]
fn states_and_instructions_appear_by_name_in_both_formats() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --trace t.vcd")).succeeds();
    sandbox.run(&format!("{RUN} --trace t.FST")).succeeds();
    let (vcd, converted) = (sandbox.read("t.vcd"), fst2vcd(&sandbox, "t.FST"));
    for text in [&vcd, &converted] {
        assert!(text.contains("\nsResult ") && text.contains("\nsisetp.lt.u_p0,r0,40 "));
    }
    assert_eq!(cycles(&vcd), cycles(&converted));
    sandbox.write("back.vcd", converted);
    sandbox.run("wave diff t.vcd t.FST").succeeds();
    sandbox.run("wave diff t.vcd back.vcd").succeeds();
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn an_fst_of_every_signal_equals_its_vcd() {
    let sandbox = sandbox();
    for file in ["t.vcd", "t.fst"] {
        sandbox
            .run(&format!("{RUN} --trace {file} --view all --sm 0 --cycles 200..900"))
            .succeeds();
    }
    sandbox.run("wave diff t.vcd t.fst").succeeds();
    sandbox.write("back.vcd", fst2vcd(&sandbox, "t.fst"));
    sandbox.run("wave diff t.vcd back.vcd").succeeds();
}

/// The writer starts a new block after 4 MB of changes, and a variable may be silent in one.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn an_fst_of_several_blocks_equals_its_vcd() {
    let sandbox = sandbox();
    let variables = [("wide", 700), ("early", 1), ("state", 0)]
        .map(|(name, width)| Variable { name: name.into(), width });
    for file in ["t.vcd", "t.fst"] {
        let mut writer = tesla_waveforms::create(&sandbox.path(file), "top", &variables).unwrap();
        for time in 0..110_000 {
            let mut wide = [0; 11];
            wide[0] = time * time;
            writer.change(time, 0, &wide).unwrap();
            if time < 10 {
                writer.change(time, 1, &[time % 2]).unwrap();
            }
            if time % 100_000 == 0 {
                writer.text(time, 2, if time == 0 { "First" } else { "Second" }).unwrap();
            }
        }
        writer.finish(110_000).unwrap();
    }
    sandbox.run("wave diff t.vcd t.fst").succeeds();
    sandbox.write("back.vcd", fst2vcd(&sandbox, "t.fst"));
    sandbox.run("wave diff t.vcd back.vcd").succeeds();
}

/// Fermi has the last two.
const NOT_ON_TESLA: [&str; 5] = ["all", "tensor", "rays", "l1", "l2"];

fn views_but(others: &[&str]) -> String {
    let views = View::ALL.iter().map(|view| view.name).filter(|name| !others.contains(name));
    views.collect::<Vec<_>>().join(",")
}

/// A view leaves out what a chip lacks, so only this sees a pattern whose signal has been renamed.
#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn each_pattern_of_a_view_picks_on_some_chip() {
    let sandbox = sandbox();
    let names = |gpu: &str, lacks: &[&str]| {
        let (run, views) = (format!("run k.s --gpu {gpu} --block 32"), views_but(lacks));
        sandbox.run(&format!("{run} --trace t.vcd --view {views} --sm 1 --cycles ..10")).succeeds();
        let mut scopes = vec![];
        let name = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["$scope", _, name, _] => {
                scopes.push(name.to_owned());
                None
            }
            ["$upscope", _] => scopes.pop().and(None),
            ["$var", _, _, _, name, ..] => {
                Some([&scopes[1..], &[name.to_owned()]].concat().join("."))
            }
            _ => None,
        };
        sandbox.read("t.vcd").lines().filter_map(name).collect::<Vec<_>>()
    };
    let tesla = names("mini", &NOT_ON_TESLA);
    let later = [names("mini-fermi", &NOT_ON_TESLA[..3]), names("mini-turing", &["all"])].concat();
    for pattern in View::ALL.iter().flat_map(View::patterns) {
        let picks = |names: &[String], pattern: &str| {
            let pattern = Pattern::new(pattern);
            names.iter().any(|name| pattern.picks(name))
        };
        assert!(picks(&tesla, &pattern) || picks(&later, &pattern), "{pattern}");
        let second = pattern.replace("cores[?]", "cores[1]");
        assert!(second == pattern || picks(&later, &second), "{second}");
    }
    assert!(later.iter().any(|name| name.ends_with("activities[3].issue.data.instruction")));
    sandbox.run(&format!("{RUN} --trace t.vcd --view l2")).fails(2, &["the view `l2` shows units"]);
}

#[test]
fn every_view_picks_signals_and_gets_layouts() {
    let sandbox = sandbox();
    let views = views_but(&NOT_ON_TESLA);
    sandbox.run(&format!("{RUN} --trace t.vcd --view {views} --sm 1 --cycles ..10")).succeeds();
    let trace = sandbox.read("t.vcd");
    assert!(trace.contains("module sms[1]") && !trace.contains("module sms[0]"));

    let operand = "Gpu.tpcs[0].sms[1].cores[0].sp_arrays[0].sps[0].operation.data.a";
    let (gtkwave, surfer) = (sandbox.read("t.gtkw"), sandbox.read("t.sucl"));
    assert!(
        gtkwave.contains(&format!(
            "@40020\n+{{cores[0]/sp_arrays[0]/sps[0]/operation/a}} {operand}[31:0]\n"
        )),
        "{gtkwave}"
    );
    let rows = surfer.lines().filter(|line| line.contains("_add "));
    let row = rows.take_while(|line| !line.ends_with(operand)).count();
    let letters: String = [row / 256, row / 16 % 16, row % 16]
        .map(|digit| (b'a' + digit as u8) as char)
        .iter()
        .collect();
    let focus = format!(
        "{operand}\nitem_focus {}\nitem_set_format FP: 32-bit",
        letters.trim_start_matches('a')
    );
    assert!(surfer.contains(&focus), "{surfer}");
    let groups: Vec<_> =
        surfer.lines().filter_map(|line| line.strip_prefix("divider_add ")).collect();
    assert_eq!(groups[..7], ["top", "issue", "fetch", "scheduler", "register_file", "sp", "sfu"]);

    sandbox.write("t.gtkw", "[*] GTKWave Analyzer");
    let ran = sandbox.run(&format!("{RUN} --trace t.vcd"));
    assert!(ran.stderr.contains("t.gtkw is not our layout"), "{ran:?}");
    assert_eq!(sandbox.read("t.gtkw"), "[*] GTKWave Analyzer");
}

#[test]
fn a_window_holds_just_its_cycles() {
    let sandbox = sandbox();
    sandbox.run(&format!("{RUN} --trace t.vcd --cycles 500..600")).succeeds();
    // A trace ends when the next clock falls, which may be in the following cycle.
    assert!(matches!(cycles(&sandbox.read("t.vcd")), (500, 599 | 600)));
    sandbox.run(&format!("{RUN} --trace t.vcd --launch 1 --cycles 500..600")).succeeds();
    let (first, last) = cycles(&sandbox.read("t.vcd"));
    assert!(first > 500 && matches!(last - first, 99 | 100), "{first} {last}");
    let ran = sandbox.run(&format!("{RUN} --trace t.fst --launch 2"));
    assert!(ran.stderr.contains("never reached the launch"), "{ran:?}");
    assert_eq!(cycles(&fst2vcd(&sandbox, "t.fst")), (0, 0));
}

#[test]
fn a_trigger_has_history_before_it() {
    let sandbox = sandbox();
    let trigger = "--trigger tpcs[0].sms[0].activity.issue.data.op==S2r";
    let ran = sandbox.run(&format!("{RUN} --trace t.vcd {trigger} --history 100 --after 30"));
    let (held, trace) =
        (number_after(&ran.stderr, "the trigger held in cycle "), sandbox.read("t.vcd"));
    assert_eq!(cycles(&trace), (held - 100, held + 30));
    assert!(held > 40 * 56 && trace.contains("\nsBra ") && trace.contains("\nsS2r "));

    let ran = sandbox.run(&format!("{RUN} --trace t.vcd --trigger irq&&!irq"));
    assert!(ran.stderr.contains("the trigger never held"), "{ran:?}");
    sandbox
        .run(&format!("{RUN} --trace t.vcd --trigger irk"))
        .fails(2, &["in the trigger", "`irq`"]);
}

#[test]
fn a_fault_or_the_watchdog_leaves_the_last_cycles() {
    let sandbox = sandbox();
    sandbox.run("run k.s --gpu mini --block 33 --trace t.vcd --history 150").fails(1, &["fault"]);
    let trace = sandbox.read("t.vcd");
    let (first, last) = cycles(&trace);
    assert!(last - first == 150 && trace.contains("\nsst.global_"), "{first} {last}");

    sandbox
        .run(&format!("{RUN} --watchdog 1000 --trace t.vcd --history 150"))
        .fails(1, &["watchdog"]);
    let (first, last) = cycles(&sandbox.read("t.vcd"));
    assert!(last - first == 150 && last < 1200, "{first} {last}");
}

#[test]
fn a_trace_stops_at_its_limit_and_is_whole() {
    let sandbox = sandbox();
    let ran = sandbox.run(&format!("{RUN} --trace t.vcd --trace-limit 100K"));
    let (end, trace) =
        (number_after(&ran.stderr, "size limit, and ends in cycle "), sandbox.read("t.vcd"));
    assert!(ran.status == Some(0) && ran.stderr.contains("--trace-limit raises it"), "{ran:?}");
    assert!((100 << 10..200 << 10).contains(&trace.len()) && cycles(&trace).1 - end <= 1);
    crate::sandbox::through_gtkwave(&sandbox, "t.vcd");
}

#[test]
fn bad_choices_are_refused() {
    let sandbox = sandbox();
    for (options, cause) in [
        ("--trace t.vcd --sm 2", "there is no SM 2"),
        ("--trace t.vcd --view sheduler", "scheduler"),
        ("--trace t.vcd --cycles 9..9", "the range is empty"),
        ("--trace t.vcd --trace-limit lots", "a whole number of bytes"),
        ("--report same --stats ./same", "two outputs are named"),
        ("--launch 1", "go with --trace or --report"),
    ] {
        sandbox.run(&format!("{RUN} {options}")).fails(2, &[cause]);
    }
    assert_eq!(sandbox.files(), ["k.s"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_name_means_what_it_does_in_wave() {
    let sandbox = sandbox();
    let patterns = [
        "Gpu.irq",
        "sms[0].activity.issue",
        "issue.data.instruction",
        "scheduler.fetch.data:hex",
        "scheduler.credits",
    ];
    for pattern in patterns {
        sandbox.run(&format!("{RUN} --trace t.vcd --signals {pattern} --cycles ..9")).succeeds();
        sandbox.run(&format!("wave list t.vcd {pattern}")).succeeds();
    }
    let run = format!("{RUN} --view activity --signals scheduler.credits --sm 0");
    sandbox.run(&format!("{run} --trace all.fst")).succeeds();
    for condition in [
        "Gpu.irq",
        "issue.valid&&op==Bra",
        "instruction==\"@p0_exit\"",
        "credits==0&&sms[0].activity.issue.data.pc[2]",
        "fell(shader_clk)&&issue.valid",
        "rose(shader_clk)&&op==S2r",
    ] {
        let ran = sandbox.run(&format!("{run} --trace t.vcd --trigger {condition} --after 1"));
        let found = sandbox.run(&format!("wave find all.fst {condition} --json")).succeeds();
        let time = number_after(&found, "\"from\": ");
        // A fall is noticed at the next edge of any clock.
        let late = number_after(&ran.stderr, "held in cycle ") - time / PERIOD;
        assert!(late <= u64::from(condition.starts_with("fell")), "{condition}: {late}");
    }
    let ambiguous = format!("{RUN} --trace t.vcd --trigger issue.valid");
    sandbox.run(&ambiguous).fails(2, &["signals are called `issue.valid`"]);
}

#[test]
fn gtkwave_opens_on_what_the_trace_has_of_the_launch() {
    let sandbox = sandbox();
    // The cycles in view.
    let view = |options: &str| {
        sandbox.run(&format!("{RUN} --trace t.vcd --stats s.json {options}"));
        let layout = sandbox.read("t.gtkw");
        let zoom =
            layout.lines().find_map(|it| it.strip_prefix('*')?.split(' ').next()?.parse().ok());
        let span = 4.0 * f64::exp2(-zoom.unwrap_or(0.0_f64)) / PERIOD as f64;
        (number_after(&layout, "[timestart] ") / PERIOD, span.round() as u64)
    };
    let (start, span) = view("");
    let launch = number_after(&sandbox.read("s.json"), "\"shader_cycles\": ");
    assert!(start > 0 && (launch..launch + 50).contains(&span), "{start} {span} {launch}");
    assert_eq!(view("--cycles 500..600"), (500, 100));
    assert_eq!(view("--trigger Gpu.irq --history 70 --after 0").1, 70);
}
