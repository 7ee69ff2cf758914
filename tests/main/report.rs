//! `--report`

use serde_json::Value;

use crate::browser::Browser;
use crate::sandbox::Sandbox;

/// Its name and one of its lines would run a script if they were taken for markup.
const KERNEL: &str = r#".kernel "</script><img src=x onerror=alert(1)>"
.param out
.shared 4096
    s2r r0, tid.x
    shl r1, r0, 6
    st.shared [r1], r0      // <b id="bold">sixteen threads, one bank</b> <!--
    iadd r1, r1, out
    ld.global r2, [r1]
    isetp.lt.u p0, r0, 3
    @p0 bra done
    iadd r2, r2, 1
done:
    exit
"#;
const RUN: &str =
    "run k.s --gpu mini --grid 2 --block 32 -a u32x512 --report r.html --stats s.json";

pub fn data(sandbox: &Sandbox) -> Value {
    let page = sandbox.read("r.html");
    let json = page.split("type=\"application/json\">").nth(1).unwrap().split("</script>").next();
    serde_json::from_str(json.unwrap()).unwrap()
}

#[test]
fn each_cost_is_charged_to_its_instruction() {
    let sandbox = Sandbox::new();
    let run = format!("{RUN} --set segment_coalescing=false");
    sandbox.write("k.s", KERNEL).run(&run).succeeds();
    let (report, stats) =
        (data(&sandbox), serde_json::from_str::<Value>(&sandbox.read("s.json")).unwrap());
    let costs = report["kernels"][0]["costs"].as_array().unwrap();
    let column =
        |name: &str| costs.iter().map(|cost| cost[name].as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!(column("executions"), [2; 9]);
    assert_eq!(column("threads"), [64, 64, 64, 64, 64, 64, 6, 58, 64]);
    assert_eq!(column("replays"), [0, 0, 60, 0, 0, 0, 0, 0, 0]);
    assert_eq!(column("transactions"), [0, 0, 0, 0, 64, 0, 0, 0, 0]);
    assert_eq!(column("divergent"), [0, 0, 0, 0, 0, 0, 2, 0, 0]);
    // In each of two warps, `shl` is fetched in 3 of the 11 issue slots between it and `s2r`.
    assert_eq!(costs[1]["stalls"], serde_json::json!([0, 0, 0, 16, 0, 6, 0, 0, 0, 0]));
    let waits_for_memory = |pc: usize| costs[pc]["stalls"][4].as_u64().unwrap() > 0;
    assert_eq!((0..9).filter(|&pc| waits_for_memory(pc)).collect::<Vec<_>>(), [7]);
    assert_eq!(report["launches"][0]["cycles"], stats["shader_cycles"]);

    let first = sandbox.read("r.html");
    sandbox.run(&format!("{run} --trace t.fst")).succeeds();
    assert!(sandbox.read("r.html") == first, "watching changed the run");
}

#[test]
fn the_page_zooms_and_hovers_and_keeps_text_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", KERNEL).run(RUN).succeeds();
    let mut browser = Browser::open(&sandbox.path("r.html"));
    assert!(browser.text("launches").contains("</script><img src=x onerror=alert(1)>"));
    assert!(browser.text("launches").contains("of the issue slots, warps waited for"));
    assert!(browser.text("launches").contains("IPC per SM"));
    assert!(
        browser.text("listing").contains("// <b id=\"bold\">sixteen threads, one bank</b> <!--")
    );
    assert_eq!(browser.evaluate("document.querySelectorAll('img, #bold').length"), 0);

    // The middle of warp 0's row, at the cycle in which it issues the instruction at pc 7.
    let place = "(() => { const box = canvas.getBoundingClientRect(), row = events(0);
        const cycle = row.numbers[row.pcs.indexOf(7)] + 1;
        return [box.left + MARGIN + (cycle - view[0]) / cyclesPerPixel(), box.top + AXIS + 8]; })()";
    let point = |browser: &mut Browser, wheel| {
        let at = browser.evaluate(place);
        browser.point(at[0].as_f64().unwrap(), at[1].as_f64().unwrap(), wheel);
    };
    let span = |browser: &mut Browser| browser.evaluate("view[1] - view[0]").as_f64().unwrap();
    let whole = span(&mut browser);
    (0..4).for_each(|_| point(&mut browser, -100));
    assert!(span(&mut browser) < whole / 2.0);
    point(&mut browser, 0);
    let tip = browser.text("tip");
    assert!(tip.contains("pc 7: iadd r2, r2, 1") && tip.contains("mask 0xfffffff8"), "{tip}");
    assert!(tip.contains("k.s:11"), "{tip}");

    browser.evaluate("$('sm').value = -1; $('zoom-all').click(); $('by-line').click()");
    assert_eq!(span(&mut browser), whole);
    assert_eq!(browser.complaints(), [] as [&Value; 0]);
}

#[test]
fn a_report_is_written_after_a_failure_and_replaces_only_a_report() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", "spin: bra spin");
    sandbox.run("run k.s --gpu mini --watchdog 2000 --report r.html").fails(1, &["watchdog"]);
    assert_eq!(data(&sandbox)["launches"][0]["completed"], false);
    sandbox.write("mine.html", "<p>mine</p>");
    sandbox.run("run k.s --report mine.html").fails(2, &["mine.html exists"]);
    sandbox.run("run k.s --engine model --report r.html").fails(2, &["choose an RTL engine"]);
}

/// An SM is empty for one cycle between some of this kernel's blocks.
#[test]
fn no_instruction_is_lost_between_blocks() {
    let source = "__global__ void reduce(const int *in, int *out) {
        __shared__ int s[256];
        int t = threadIdx.x;
        s[t] = in[blockIdx.x * 256 + t];
        __syncthreads();
        for (int k = 1; k < 256; k *= 2) {
            int i = 2 * k * t;
            if (i < 256) s[i] += s[i + k];
            __syncthreads();
        }
        if (t == 0) out[blockIdx.x] = s[0];
    }
    int main() {
        int *in, *out;
        cudaMalloc(&in, 16384); cudaMalloc(&out, 64);
        reduce<<<16, 256>>>(in, out);
    }";
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", source).run("run k.cu --gpu mini --report r.html").succeeds();
    let report = data(&sandbox);
    let (kernel, mut executions) = (&report["kernels"][0], 0);
    for (pc, cost) in kernel["costs"].as_array().unwrap().iter().enumerate() {
        executions += cost["executions"].as_u64().unwrap();
        assert!(cost["replays"] == 0 || kernel["places"][pc][0] == "k.cu:8", "{pc}");
    }
    assert_eq!(report["launches"][0]["warp_instructions"], executions);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn launches_that_run_at_once_keep_their_own_costs_and_instructions() {
    let source = "__global__ void loads(const int *in, int *out) {
        for (int i = 0; i < 4; i++) out[threadIdx.x] += in[(threadIdx.x + i) % 64];
    }
    __global__ void roots(float *out) { out[threadIdx.x] = __log2f(threadIdx.x); }
    int main() {
        int *words;
        cudaMalloc(&words, 4096);
        cudaStream_t first, second;
        cudaStreamCreate(&first), cudaStreamCreate(&second);
        loads<<<1, 64, 0, first>>>(words, words + 256);
        roots<<<1, 32, 0, second>>>((float *)words + 512);
        return cudaDeviceSynchronize();
    }";
    let sandbox = Sandbox::new();
    let run = "run k.cu --gpu mini-fermi --report r.html --trace t.vcd --launch 2";
    sandbox.write("k.cu", source).run(run).succeeds();
    let report = data(&sandbox);
    assert_eq!([0, 1].map(|index| report["launches"][index]["joins"] == true), [false, true]);
    for index in 0..2 {
        let costs = report["kernels"][index]["costs"].as_array().unwrap();
        let executions: u64 = costs.iter().map(|cost| cost["executions"].as_u64().unwrap()).sum();
        assert_eq!(report["launches"][index]["warp_instructions"], executions);
    }
    // Two warps take both schedulers of one SM, and a lone warp one of the other's.
    assert_eq!(report["issues"].as_array().unwrap().iter().filter(|it| **it != 0).count(), 3);
    let trace = sandbox.read("t.vcd");
    assert!(
        trace.contains("slg2") && trace.contains("sld."),
        "a kernel's instructions are missing"
    );

    let mut browser = Browser::open(&sandbox.path("r.html"));
    assert!(browser.text("launches").contains("2 (1 to 2 at once)"));
    assert!(browser.text("schedulers").contains("Scheduler 1"));
    assert!(["Data L1", "L2"].iter().all(|name| browser.text("caches").contains(name)));
    let names = browser.evaluate("[0, 1].map((sm) => kernelAt(sm, lastCycle).name).sort().join()");
    assert_eq!(names, "loads,roots");
    assert_eq!(browser.complaints(), [] as [&Value; 0]);
}

/// The tree's root is a node of zeros, which has no children.
#[test]
fn turing_has_a_slot_in_every_cycle_and_tables_of_tensor_and_rt_cores() {
    let kernel = ".param tree
        mov r0, tree\n mov r1, 0\n iadd r1, r1, 1\n mov r2, 0\n mov r3, 0
        mov r4, 0\n mov r5, 0\n mov r6, 0\n mov r7, 0
        movi r8, 1.0\n mov r9, r8\n mov r10, r8\n mov r11, r8
        trace r12, r0, r4, r8\n hmma r2, r4, r6, r2\n fmma r4, r2, r1, r4\n exit";
    let sandbox = Sandbox::new();
    let run = "run k.s --gpu mini-turing --block 64 -a u32x512 --report r.html";
    sandbox.write("k.s", kernel).run(run).succeeds();
    let report = data(&sandbox);
    // Each of two warps waits 3 clocks for `r1`.
    assert_eq!(report["kernels"][0]["costs"][2]["stalls"][3], 6);
    let launch = &report["launches"][0];
    assert_eq!(launch["tensors"], serde_json::json!({"instructions": 4, "clocks": 2 * (8 + 16)}));
    assert_eq!(launch["rays"], serde_json::json!({"rays": 64, "nodes": 64, "triangles": 0}));

    let mut browser = Browser::open(&sandbox.path("r.html"));
    assert_eq!(browser.evaluate("[$('tensors').hidden, $('rays').hidden].join()"), "false,false");
    assert!(browser.text("tensors").contains("11.8%"), "4 of 34 instructions");
    assert!(browser.text("rays").contains("Nodes a ray"));
    assert!(browser.text("schedulers").contains("Scheduler 3"));
    assert_eq!(browser.complaints(), [] as [&Value; 0]);
}

#[test]
fn a_frame_shows_its_picture_each_sms_time_and_the_busiest_unit() {
    let (sandbox, stream) = (Sandbox::new(), include_bytes!("../fixtures/gl/scenes.tgl"));
    sandbox
        .write("s.tgl", stream)
        .run("gl --replay s.tgl --gpu mini --frames 1 --report r.html")
        .succeeds();
    let report = data(&sandbox);
    let launches = report["launches"].as_array().unwrap();
    for kind in 0..2 {
        let time = |launch: &Value| {
            (0..2).map(|sm| launch["drawing"]["sm_cycles"][sm][kind].as_u64().unwrap()).max()
        };
        assert!(launches.iter().any(|it| time(it) > Some(0)));
        assert!(launches.iter().all(|it| time(it) < it["cycles"].as_u64()));
    }
    let mut browser = Browser::open(&sandbox.path("r.html"));
    assert_eq!(browser.evaluate("document.querySelector('#picture img').naturalWidth"), 32);
    assert!(browser.text("busiest").contains("The busiest unit: "));
    assert!(browser.text("shading").contains("Cycles with pixels"));
}
