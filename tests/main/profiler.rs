//! `--summary`, `--baseline` and the roofline

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::report::data;
use crate::sandbox::{ROOT, Ran, Sandbox};

/// Thread i loads the float at byte `i * stride` and does a multiply-add. 20 of each warp also add.
const SQUARES: &str = ".kernel \"<b>squares</b>\"\n.param x\n.param y\n.param stride
    s2r r0, tid.x\n s2r r1, ctaid.x\n shl r1, r1, 8\n iadd r0, r0, r1
    imul24.u r1, r0, stride\n iadd r1, r1, x\n ld.global r2, [r1]
    fmad r2, r2, r2, r2
    and r3, r0, 31\n isetp.lt.u p0, r3, 20\n @p0 fadd r2, r2, r2
    shl r0, r0, 2\n iadd r0, r0, y\n st.global [r0], r2\n exit";

/// The command for so many blocks of 256 threads.
fn squares(blocks: u32, stride: u32) -> String {
    format!(
        "run k.s --gpu mini --grid {blocks} --block 256 -a f32x16384 -a f32x2048 -a u32:{stride}"
    )
}

#[track_caller]
fn summary(ran: Ran) -> String {
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    assert!(!ran.stdout.contains("Summary"));
    assert!(ran.stderr.lines().all(|line| line.chars().count() <= 100), "{}", ran.stderr);
    ran.stderr
}

/// The words of the first line that starts so.
#[track_caller]
fn row<'a>(text: &'a str, start: &str) -> Vec<&'a str> {
    let line = text.lines().find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("{start}: {text}")).split_whitespace().collect()
}

#[track_caller]
fn says(text: &str, parts: &[&str]) {
    let joined = Vec::from_iter(text.split_whitespace()).join(" ");
    parts.iter().for_each(|part| assert!(joined.contains(part), "{part}: {text}"));
}

fn stats(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

#[test]
fn the_roofline_has_the_operations_and_bytes_that_are_worked_out_by_hand() {
    let sandbox = Sandbox::new();
    let profile = |blocks| {
        let options = "--set paging=false --report r.html --stats s.json";
        sandbox.write("k.s", SQUARES).run(&format!("{} {options}", squares(blocks, 4))).succeeds();
        stats(&sandbox, "s.json")["launches"][0]["profile"].take()
    };
    let (small, large) = (profile(2), profile(4));
    let flops = 32 * (2 * 32 + 20);
    assert_eq!([&small, &large].map(|it| it["single_flops"].clone()), [flops / 2, flops]);
    assert_eq!(large["excess_transactions"], 0);
    // A thread reads 4 bytes and writes 4. The code and the parameters are a line of 256 each.
    let bytes = 1024 * 8 + 2 * 256;
    assert_eq!([&small, &large].map(|it| it["dram_bytes"].clone()), [bytes - 512 * 8, bytes]);

    let near = |found: &Value, wanted: f64| {
        assert!((found.as_f64().unwrap() / wanted - 1.0).abs() < 1e-9, "{found}, not {wanted}");
    };
    let nanoseconds = stats(&sandbox, "s.json")["shader_cycles"].as_f64().unwrap() / 1.35;
    let roofline = data(&sandbox)["analysis"]["roofline"].take();
    // 2 SMs at 1.35 GHz, each with 8 SPs and one lane for doubles; 2 ports of 16 bytes at 0.9 GHz.
    near(&roofline["roofs"][0][1], 2.0 * 8.0 * 2.0 * 1.35);
    near(&roofline["roofs"][1][1], 2.0 * 2.0 * 1.35);
    near(&roofline["bandwidth"], 2.0 * 16.0 * 0.9);
    let [point] = &roofline["points"].as_array().unwrap()[..] else { panic!("{roofline}") };
    near(&point["at"]["intensity"], f64::from(flops) / f64::from(bytes));
    near(&point["at"]["gflops"], f64::from(flops) / nanoseconds);
    let of_roof = 100.0 * f64::from(bytes) / nanoseconds / 28.8;
    assert_eq!(point["cells"][4]["text"], format!("{of_roof:.1}%"));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn each_precision_is_counted_under_its_own_roof() {
    let kernel = "mov r0, 0\n mov r1, 0\n mov r2, 0\n mov r3, 0\n mov r4, 0\n mov r5, 0\n mov r6, 0
        mov r7, 0\n ffma r0, r0, r0, r0\n fmul r0, r0, r0\n dfma r2, r2, r2, r2\n hfma2 r1, r1, r1, r1
        hadd2 r1, r1, r1\n hmma r2, r4, r6, r2\n hmma r2, r4, r6, r2\n fmma r4, r2, r1, r4\n exit";
    let sandbox = Sandbox::new();
    sandbox
        .write("k.s", kernel)
        .run("run k.s --gpu mini-turing --block 32 --report r.html")
        .succeeds();
    let roofline = data(&sandbox)["analysis"]["roofline"].take();
    let found = roofline["points"].as_array().unwrap().iter().map(|point| {
        json!([
            roofline["roofs"][point["roof"].as_u64().unwrap() as usize][0],
            point["cells"][0]["text"]
        ])
    });
    let wanted = json!([
        ["single", "96"],
        ["double", "64"],
        ["half", "192"],
        ["tensor, into halves", "4,096"],
        ["tensor, into floats", "2,048"]
    ]);
    assert_eq!(Value::from_iter(found), wanted);
}

#[test]
fn the_summary_and_the_report_compare_with_a_baseline_and_agree() {
    let sandbox = Sandbox::new();
    let run = format!("{} --summary --stats before.json", squares(2, 128));
    let before = summary(sandbox.write("k.s", SQUARES).run(&run));
    // Each of 16 warps loads in 32 transactions where 2 would do, and stores in 2.
    assert_eq!(row(&before, "<b>squares</b>  ")[8..10], ["11.8%", "0"]);
    says(&before, &["an access at k.s:11 is not coalesced"]);

    let options = "--summary --baseline before.json --report r.html --stats after.json";
    let after = summary(sandbox.run(&format!("{} {options}", squares(2, 4))));
    let [old, new] = ["before.json", "after.json"]
        .map(|name| stats(&sandbox, name)["shader_cycles"].as_f64().unwrap());
    let faster = format!("{:+.0}%", 100.0 * (new / old - 1.0));
    assert_eq!(row(&after, "  change")[1..4], ["same", &faster, "same"]);
    says(&after, &["100.0% 0", "+88 pt same", "from the baseline before.json"]);
    assert!(!after.contains("not coalesced") && !after.contains("another chip"), "{after}");

    let mut browser = Browser::open(&sandbox.path("r.html"));
    says(&browser.text("kernels"), &["<b>squares</b>", &faster, "+88 pt"]);
    let verdict = browser.evaluate("document.querySelector('.verdict').textContent");
    says(&after, &[verdict.as_str().unwrap()]);
    says(&browser.text("legend"), &["memory (Long Scoreboard, Short Scoreboard)"]);
    // With fewer bytes in less time, the point has moved up and to the right.
    let moved =
        "['cx', 'cy'].map((it) => Math.sign(document.querySelector('.point')[it].baseVal.value
        - document.querySelector('.was')[it].baseVal.value))";
    assert_eq!(browser.evaluate(moved), json!([1, -1]));
    assert_eq!(browser.evaluate("document.querySelectorAll('b').length"), 0);
    assert_eq!(browser.complaints(), [] as [&Value; 0]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_programs_launches_are_folded_by_name_and_the_model_gives_its_counts() {
    let source = "template <int N> __global__ void fill(int *out) { out[N * threadIdx.x] = N; }
    int main() {
        int *out;
        cudaMalloc(&out, 4096);
        for (int i = 0; i < 3; i++) fill<1><<<1, 32>>>(out);
        fill<32><<<1, 32>>>(out);
        return cudaDeviceSynchronize();
    }";
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", source).run("cc k.cu -o k").succeeds();
    let mut program = std::process::Command::new(sandbox.path("k"));
    program.envs([("TESLA_SUMMARY", "1"), ("TESLA_ENGINE", "model"), ("TESLA_GPU", "mini")]);
    let text = summary(program.output().unwrap().into());
    for (name, launches, transactions) in [("fill<1>", "3", "6"), ("fill<32>", "1", "32")] {
        let row = row(&text, name);
        assert_eq!([row[1], row[5]], [launches, transactions]);
    }
    says(&text, &["4 launches on the model", "stalls need the RTL"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_failed_launch_and_a_long_name_have_a_summary() {
    let (sandbox, name) = (Sandbox::new(), "é".repeat(120));
    sandbox.write("k.s", format!(".kernel \"{name}\"\nspin: bra spin"));
    let ran = sandbox.run("run k.s --gpu mini --watchdog 2000 --summary");
    let text = ran.stderr.split("error:").next().unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    says(text, &["The launch did not end."]);
    ran.fails(1, &["watchdog"]);
}

#[test]
fn the_first_releases_statistics_are_a_baseline() {
    let released = |name| std::fs::read(format!("{ROOT}/tests/fixtures/release-0.1.0/{name}"));
    let sandbox = Sandbox::new();
    for name in ["stats.json", "collatz.s"] {
        sandbox.write(name, released(name).unwrap());
    }
    let collatz = "run collatz.s --gpu mini --block 64 -a u32x64:range=1 -a u32x64 -a u32:64";
    let text = summary(sandbox.run(&format!("{collatz} --baseline stats.json --set tpcs=2")));
    assert!(row(&text, "  change").len() > 6, "{text}");
    says(&text, &["another chip: tpcs=1 (here 2)", "The baseline has no DRAM bytes"]);

    let run = format!("{} --engine model --baseline stats.json", squares(1, 4));
    let text = summary(sandbox.write("k.s", SQUARES).run(&run));
    says(&text, &["Not in the baseline: <b>squares</b>.", "Only in the baseline: collatz."]);
}

#[test]
fn a_wrong_baseline_is_refused_before_the_run() {
    let (sandbox, run) = (Sandbox::new(), "run k.s --gpu mini --engine model");
    sandbox.write("k.s", "exit").run(&format!("{run} --stats s.json")).succeeds();
    let good = sandbox.read("s.json");
    let cases = [
        ("", "b.json: this is no file of statistics"),
        ("<!DOCTYPE html>", "what --stats writes"),
        ("{\"a\": 1}", "what --stats writes"),
        (&good[..good.len() / 2], "EOF while parsing"),
        (&good.replace("\"version\": 1", "\"version\": 2"), "version 2"),
        (&good.replace("\"model\"", "7"), "b.json:4:13: invalid type"),
        (&good.replace("\"shader_mhz\": 1350", "\"shader_mhz\": 0"), "shader_mhz"),
    ];
    for (text, cause) in cases {
        sandbox.write("b.json", text).run(&format!("{run} --baseline b.json")).fails(2, &[cause]);
    }
    sandbox.run(&format!("{run} --baseline none.json")).fails(2, &["none.json: cannot read it"]);
    sandbox.run(&format!("{run} --baseline s.json --stats s.json")).fails(2, &["would replace"]);

    sandbox.write("b.json", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    let text = summary(sandbox.run(&format!("{run} --baseline b.json")));
    assert_eq!(row(&text, "  change")[1..], ["same"; 6]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_wide_copy_is_coalesced_on_every_chip_and_can_fill_the_dram() {
    let kernel = ".param x\n.param y
        s2r r4, tid.x\n s2r r5, ctaid.x\n shl r5, r5, 8\n iadd r4, r4, r5\n shl r4, r4, 4
        iadd r5, r4, x\n ld.global.128 r0, [r5]\n iadd r5, r4, y\n st.global.128 [r5], r0\n exit";
    let sandbox = Sandbox::new();
    sandbox.write("k.s", kernel);
    for gpu in ["mini", "mini --set segment_coalescing=false", "mini-fermi", "mini-turing"] {
        let run = format!(
            "run k.s --gpu {gpu} --set partitions=1 --set mem_mhz=200 --grid 8 --block 256 \
             -a u32x8192 -a u32x8192 --summary --stats s.json"
        );
        says(&summary(sandbox.run(&run)), &["DRAM is the limit"]);
        let launch = stats(&sandbox, "s.json")["launches"][0].take();
        assert_eq!(launch["global_load_transactions"], 8192 * 4 / 128, "{gpu}");
        assert_eq!(launch["profile"]["excess_transactions"], 0, "{gpu}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn a_drawings_summary_names_the_busiest_unit() {
    let (sandbox, stream) = (Sandbox::new(), include_bytes!("../fixtures/gl/scenes.tgl"));
    let ran =
        sandbox.write("s.tgl", stream).run("gl --replay s.tgl --gpu mini --frames 1 --summary");
    says(&summary(ran), &["command buffer: In", "The busiest unit: "]);
}
