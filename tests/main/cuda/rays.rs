//! `tesla/rays.h`, and the path tracer.

use std::fs::{self, File};
use std::io::BufReader;

use super::{MODEL, built, outcome, sandbox};
use crate::sandbox::{Ran, Sandbox};

const PATH_TRACER: &str = "examples/path_tracer/path_tracer.cu";

/// The width, height and bytes of a picture.
fn picture(sandbox: &Sandbox, name: &str) -> (u32, u32, Vec<u8>) {
    let file = BufReader::new(File::open(sandbox.path(name)).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    (frame.width, frame.height, bytes)
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_builder_fits_any_mesh_into_the_stack_or_says_why_not() {
    let output = sandbox().run("run programs/turing/rays.cu --gpu mini-turing").succeeds();
    assert_eq!(output, "PASS\n");
}

#[test]
fn the_path_tracer_draws_an_obj_file_however_it_is_saved() {
    let sandbox = sandbox();
    sandbox.run(&format!("cc {PATH_TRACER}")).succeeds();
    let draw = |obj: &[u8]| -> Ran {
        sandbox.write("room.obj", obj);
        let mut program = built(&sandbox, "a.out", &format!("{MODEL} TESLA_GPU=mini-turing"));
        outcome(program.args(["room.obj", "--size", "40x30", "--out", "room.png"]))
    };
    fs::copy(sandbox.path("examples/path_tracer/room.mtl"), sandbox.path("room.mtl")).unwrap();
    let obj = sandbox.read("examples/path_tracer/room.obj");
    assert_eq!(draw(obj.as_bytes()).succeeds(), "30 triangles\nwrote room.png\nPASS\n");
    let first @ (40, 30, _) = picture(&sandbox, "room.png") else { panic!("another size") };
    let is_red = |pixel: &&[u8]| pixel[0] / 2 > pixel[1].max(pixel[2]);
    assert!(first.2.chunks(3).filter(is_red).count() > 20, "the left wall is red");

    let saved = format!("\u{feff}{}", obj.replace('\n', " \r\n").replace("v ", "v\t"));
    let wide = Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes));
    for variant in [saved.as_bytes(), &wide, obj.replace("f 1 4 ", "f 1/1 \\\n4// ").as_bytes()] {
        draw(variant).succeeds();
        assert!(picture(&sandbox, "room.png") == first);
    }
    for (tail, said) in [
        ("f 1 2 99", "room.obj:58: there is no vertex 99"),
        ("f 0 1 2", "room.obj:58: `0` has the index 0"),
        ("v 1,5 2 3", "room.obj:58: `1,5` has a comma"),
        ("v 1 nan 3", "room.obj:58: `nan` is not a finite number"),
        ("f 1 2", "room.obj:58: a face needs at least 3 corners"),
    ] {
        draw(format!("{obj}{tail}").as_bytes()).fails(2, &[said]);
    }
    draw(b"").fails(2, &["room.obj: there is no face"]);
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_rt_core_traces_paths_five_times_as_fast_as_cuda_does() {
    let command = format!("run {PATH_TRACER} --gpu mini-turing -- --tracer both");
    let output = sandbox().run(&command).succeeds();
    let ratio = output.split_once("the RT core is ").and_then(|it| it.1.split(' ').next());
    assert!(
        ratio.unwrap().parse::<f64>().unwrap() >= 5.0 && output.ends_with("PASS\n"),
        "{output}"
    );
}
