//! What memory a program's kernels and copies reach.

use super::{MINI, MODEL, built, outcome, sandbox, stats};

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn host_and_device_have_one_view_of_the_memory_that_they_share() {
    let sandbox = sandbox();
    sandbox.run("cc programs/sharing.cu").succeeds();
    for engine in [MODEL, ""] {
        let settings = format!("{MINI} {engine} TESLA_WATCHDOG=0");
        let output = outcome(&mut built(&sandbox, "a.out", &settings)).succeeds();
        assert_eq!(output, "pinned\nmirrored\nmirrored\nmirrored\nPASS\n");
    }
}

#[test]
fn host_pointers_and_overruns_are_caught_and_stray_reads_are_not() {
    let sandbox = sandbox();
    sandbox.run("cc programs/addresses.cu").succeeds();
    let run = |what, engine, status| {
        let settings = format!("{MINI} {engine} TESLA_STATS=stats.json");
        let ran = outcome(built(&sandbox, "a.out", &settings).arg(what));
        assert_eq!((&*ran.stdout, ran.status), ("PASS\n", Some(status)), "{ran:#?}");
        ran.stderr
    };
    let host_pointers = |said: String| said.matches("a pointer to the host's memory").count();
    run("copies", MODEL, 0);
    assert!(host_pointers(run("loaded", MODEL, 1)) >= 2);
    for engine in [MODEL, ""] {
        assert_eq!(host_pointers(run("arguments", engine, 1)), 8);
        // A host pointer that is only passed costs nothing.
        let stats = stats(&sandbox);
        let [.., with, without] = &stats["launches"].as_array().unwrap()[..] else {
            panic!("{stats}")
        };
        assert!(with["warp_instructions"].is_u64(), "{with}");
        assert_eq!(with["warp_instructions"], without["warp_instructions"]);

        let said = run("strays", engine, 1);
        assert!(said.contains("kernel `store`: address outside the mapped memory"), "{said}");
    }
}
