//! `tesla gl`. Mesa's softpipe is the judge of the pictures.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::process::Command;

use crate::sandbox::{ROOT, Ran, Sandbox, TESLA};

const SCENES: usize = 7;
const MODEL: &str = "gl --engine model";

/// A folder with the program `scenes`, and a recording of it.
fn with_scenes() -> Sandbox {
    let sandbox = with_stream();
    let mut compiler = Command::new("cc");
    compiler.arg(Path::new(ROOT).join("tests/programs/scenes.c")).args(["-lEGL", "-lGL", "-o"]);
    Ran::from(compiler.arg(sandbox.path("scenes")).output().unwrap()).succeeds();
    sandbox
}

fn with_stream() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "scenes.tgl",
        fs::read(Path::new(ROOT).join("tests/fixtures/gl/scenes.tgl")).unwrap(),
    );
    sandbox
}

fn on_softpipe(mut command: Command) -> Ran {
    command.env("LIBGL_ALWAYS_SOFTWARE", "1").env("GALLIUM_DRIVER", "softpipe");
    command.output().unwrap().into()
}

fn printed_pictures(text: &str) -> Vec<Vec<u8>> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
    text.lines().map(|line| line.as_bytes().chunks(2).map(byte).collect()).collect()
}

fn saved_pictures(folder: &Path) -> Vec<Vec<u8>> {
    let picture = |number| {
        let file = File::open(folder.join(format!("frame-{number:04}.png"))).unwrap();
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    };
    (1..=fs::read_dir(folder).unwrap().count()).map(picture).collect()
}

/// A few pixels may differ, where an edge passes within rounding of a centre.
#[track_caller]
fn assert_alike(found: &[Vec<u8>], wanted: &[Vec<u8>]) {
    assert_eq!((found.len(), wanted.len()), (SCENES, SCENES));
    for (scene, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        let is_far = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 3);
        let far = found.chunks(3).zip(wanted.chunks(3)).filter(is_far).count();
        assert!(found.len() == wanted.len() && far <= 3, "scene {scene}: {far} pixels differ");
    }
}

#[test]
fn a_program_and_its_recordings_draw_what_softpipe_does() {
    let sandbox = with_scenes();
    let wanted = printed_pictures(&on_softpipe(Command::new(sandbox.path("scenes"))).succeeds());
    let live = sandbox.run(&format!("{MODEL} --record new.tgl --save live -- ./scenes"));
    let live = printed_pictures(&live.succeeds());
    assert_alike(&live, &wanted);
    assert!(saved_pictures(&sandbox.path("live")) == live);

    sandbox.run(&format!("{MODEL} --replay new.tgl --save new")).succeeds();
    assert!(saved_pictures(&sandbox.path("new")) == live);
    sandbox.run(&format!("{MODEL} --replay scenes.tgl --save stored")).succeeds();
    assert_alike(&saved_pictures(&sandbox.path("stored")), &wanted);
}

fn assert_gives_the_models_bytes(chip: &str) {
    let sandbox = with_stream();
    sandbox.run(&format!("{MODEL} {chip} --replay scenes.tgl --checksums model.txt")).succeeds();
    sandbox.run(&format!("gl {chip} --replay scenes.tgl --checksums rtl.txt")).succeeds();
    assert!(sandbox.read("model.txt").lines().count() > SCENES);
    assert_eq!(sandbox.read("rtl.txt"), sandbox.read("model.txt"), "{chip}");
}

#[test]
fn the_rtl_gives_the_models_bytes() {
    assert_gives_the_models_bytes("--gpu mini");
    assert_gives_the_models_bytes("--gpu mini-fermi --set gpcs=2");
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn two_gpcs_of_turing_give_the_models_bytes() {
    assert_gives_the_models_bytes("--gpu mini-turing --set gpcs=2 --set tpcs=2");
}

#[test]
fn several_programs_draw_at_once_and_the_status_is_passed_on() {
    let sandbox = with_scenes();
    let mut command = sandbox.command(&format!("{MODEL} -- sh -c"));
    let ran = command.arg("./scenes >a & ./scenes >b; wait; echo said >&2; exit 7").output();
    Ran::from(ran.unwrap()).fails(7, &["said"]);
    assert!(sandbox.read("a") == sandbox.read("b") && sandbox.read("a").lines().count() == SCENES);
}

#[test]
fn a_window_is_saved_and_its_program_stopped() {
    let sandbox = Sandbox::new();
    let arguments = format!("{MODEL} --frames 2 --save frames -- glxgears -geometry 64x48");
    let mut command = Command::new("xvfb-run");
    command.args(["-a", TESLA]).args(arguments.split(' ')).current_dir(sandbox.path(""));
    Ran::from(command.output().expect("`apt install xvfb`")).succeeds();
    let frames = saved_pictures(&sandbox.path("frames"));
    assert_eq!((frames.len(), frames[1].len()), (2, 3 * 64 * 48));
    // The red gear is lowest, and the blue one highest.
    let mean_row = |channel: usize| {
        let pixels = frames[1].chunks(3).enumerate();
        let rows: Vec<_> =
            pixels.filter(|(_, it)| it[channel] > 128).map(|(at, _)| at / 64).collect();
        rows.iter().sum::<usize>() / rows.len()
    };
    assert!(mean_row(2) < mean_row(1) && mean_row(1) < mean_row(0));
}

#[test]
fn a_feature_that_the_chip_lacks_is_named_and_the_recording_shows_it_again() {
    let (sandbox, cause) = (with_scenes(), "the chip cannot draw antialiased polygons");
    sandbox.run(&format!("{MODEL} --record r.tgl -- ./scenes smooth")).fails(2, &[cause]);
    sandbox.run(&format!("{MODEL} --replay r.tgl")).fails(2, &["r.tgl: packet ", cause]);
    sandbox.run("gl --gpu fpga -- ./scenes").fails(2, &["cannot draw without `graphics`"]);
}

#[test]
fn a_program_that_never_connects_is_explained() {
    let sandbox = with_scenes();
    let run = |program: &str, variables: &[(&str, &str)]| {
        let mut command = sandbox.command(&format!("{MODEL} --record r.tgl -- {program}"));
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").envs(variables.iter().copied());
        Ran { stdout: String::new(), ..command.output().unwrap().into() }
    };
    run("env GALLIUM_DRIVER=softpipe ./scenes", &[]).fails(1, &["drew nothing", "another driver"]);
    run("./scenes", &[("LIBGL_DRIVERS_PATH", "none")]).fails(1, &["apt install libgl1-mesa-dri"]);
    run("glxgears", &[]).fails(255, &["there is no display", "xvfb-run"]);
    run("./missing", &[]).fails(2, &["cannot start ./missing"]);
    assert_eq!(sandbox.files(), ["scenes", "scenes.tgl"]);
}

#[test]
fn bad_streams_and_outputs_are_refused() {
    let sandbox = with_stream();
    let stream = fs::read(sandbox.path("scenes.tgl")).unwrap();
    let replay =
        |bytes: &[u8]| sandbox.write("bad.tgl", bytes).run(&format!("{MODEL} --replay bad.tgl"));
    replay(b"").fails(2, &["bad.tgl: it is not a stream"]);
    replay(b"tesla-gl-stream 2\n").fails(2, &["version 2", "version 1"]);
    replay(&stream[..stream.len() / 2]).fails(2, &["bad.tgl: packet ", "cut short"]);
    let mut wrong_checksum = stream.clone();
    wrong_checksum[stream.len() - 6] ^= 1;
    replay(&wrong_checksum).fails(2, &["the file is damaged"]);

    let with = |option| sandbox.run(&format!("{MODEL} --replay scenes.tgl {option}"));
    with("--record scenes.tgl").fails(2, &["would replace the input"]);
    with("-- glxgears").fails(2, &["cannot be used with"]);
    sandbox.write("frame-0002.png", "mine");
    with("--save .").fails(2, &["frame-0002.png exists"]);
    assert_eq!(sandbox.read("frame-0002.png"), "mine");
}
