//! Textures and arrays.

use std::fs;

use super::{MINI, MODEL, built, outcome, sandbox, stats};

#[test]
fn textures_work_and_their_misuse_is_explained() {
    let sandbox = sandbox();
    sandbox.run("cc programs/textures.cu").succeeds();
    for settings in [MODEL, MINI] {
        assert_eq!(outcome(&mut built(&sandbox, "a.out", settings)).succeeds(), "PASS\n");
    }
    let mistakes = outcome(built(&sandbox, "a.out", MODEL).arg("wrongly"));
    for cause in [
        "the channels have [8, 8, 8, 0] bits, but there must be 1, 2 or 4 of one size",
        "it is 65537 x 1 x 1, but each must be 1 to 65536",
        "is not in device memory",
        "is not a multiple of a channel's 4 bytes",
        "the pitch is 40 bytes, but must be a multiple of 32",
        "its 72 bytes at",
        "cudaReadModeNormalizedFloat needs channels of 8 or 16 bits",
        "linear filtering needs float channels",
    ] {
        assert!(mistakes.stderr.contains(cause), "{cause}: {mistakes:#?}");
    }
    assert_eq!(mistakes.succeeds(), "PASS\n");
}

#[test]
fn a_fetch_asks_only_for_the_channels_that_are_used() {
    let sandbox = sandbox();
    sandbox.write(
        "use.cu",
        "texture<float4, 2> t;
        __global__ void k(float *p) {
            p[0] = tex2D(t, p[0], 0).x, p[1] = tex2D(t, p[1], 1).y, p[2] = tex2D(t, p[2], 2).w;
        }",
    );
    sandbox.run("cc -ptx use.cu").succeeds();
    let listing = sandbox.run("disasm use.ptx").succeeds();
    let mut fetches: Vec<_> =
        listing.split_whitespace().filter(|it| it.starts_with("tex.")).collect();
    fetches.sort();
    assert_eq!(fetches, ["tex.2d", "tex.2d.128", "tex.2d.64"], "{listing}");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_rtl_turns_a_picture_as_the_model_does_and_keeps_the_old_one() {
    let sandbox = sandbox();
    let run = |options| sandbox.run(&format!("run examples/rotate.cu {options} -- 16")).succeeds();
    assert_eq!(run("--engine model"), "wrote rotate.ppm\nPASS\n");
    assert_eq!(run("--gpu mini --stats stats.json"), "wrote rotate-2.ppm\nPASS\n");
    let [model, rtl] = ["rotate.ppm", "rotate-2.ppm"].map(|it| fs::read(sandbox.path(it)).unwrap());
    assert!(model.starts_with(b"P6\n16 16\n255\n") && model == rtl);
    // The cache holds the whole picture, so each of its sectors is read once at most.
    let misses = stats(&sandbox)["texture_l1_misses"].as_u64();
    assert!(misses.is_some_and(|it| (24..=32).contains(&it)), "{misses:?}");
}
