//! No damaged input makes the command panic, hang, or run out of stack or memory.
//!
//! `TESLA_CASES` sets the number of inputs of each kind, and `TESLA_SEED` the first one's seed.

mod damage;

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use damage::{damaged, renumbered, reworded};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tesla_testbenches::random::Random;

use crate::sandbox::{ROOT, Ran, Sandbox};

const CASES: u64 = 150;
const ON_THE_MODEL: &str = "--gpu mini --engine model --watchdog 5000";
const COLLATZ: &str = "--block 10 -a u32x10:range=1 -a u32x10 -a u32:10";

type Damage = fn(&[u8], &mut Random) -> Vec<u8>;

fn sample(path: &str) -> Vec<u8> {
    fs::read(Path::new(ROOT).join(path)).unwrap()
}

/// Has `run` try `sample`, which must be good, and then damaged copies of it.
#[track_caller]
fn fuzz(name: &str, cases: u64, sample: &[u8], damage: Damage, run: impl Fn(&[u8]) -> Ran) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (first, count) = (setting("TESLA_SEED", 0), setting("TESLA_CASES", cases));
    run(sample).succeeds();
    let (mut refused, mut failures) = (0, String::new());
    for seed in first..first + count {
        let input = damage(sample, &mut Random::new(seed));
        let Ran { status, stderr, .. } = run(&input);
        match status {
            Some(0 | 1) => {}
            Some(2) if stderr.contains("error: ") => refused += 1,
            _ => {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{seed}-{name}"));
                fs::write(&kept, input).unwrap();
                failures += &format!("{}: status {status:?}: {stderr:.300}\n", kept.display());
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
    println!("{name}: {refused} of {count} were refused");
    assert!(count < cases || (1..count).contains(&refused), "the damage is too light or too heavy");
}

/// The same for a command that reads the file `name`.
#[track_caller]
fn fuzz_file(name: &str, sample: &[u8], command: &str) {
    let sandbox = with_kernel();
    fuzz(name, CASES, sample, damaged, |input| {
        sandbox.write(name, input).run_bounded(command.split(' '))
    });
}

/// The same for a command's last argument.
#[track_caller]
fn fuzz_argument(sandbox: &Sandbox, name: &str, command: &str, sample: &str) {
    fuzz(name, CASES, sample.as_bytes(), damaged, |input| {
        let argument = format!("{:.20000}", String::from_utf8_lossy(input).replace('\0', ""));
        sandbox.run_bounded(command.split(' ').chain([&*argument]))
    });
}

fn with_kernel() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".param data\nmov r0, data\nld r1, [r0]\nst [r0], r1\nexit");
    sandbox
}

#[test]
fn assembly() {
    fuzz_file("listed.s", &sample("isa/tests/fixtures/version1.s"), "disasm listed.s");
    let command = format!("run run.s {COLLATZ} {ON_THE_MODEL}");
    fuzz_file("run.s", &sample("examples/asm/collatz.s"), &command);
}

/// Whatever is in its registers goes into the tensor cores and the RT core of the model.
#[test]
fn turing_assembly() {
    let command = "run t.s --block 32 -a u32x256 --gpu mini-turing --engine model --watchdog 5000";
    fuzz_file("t.s", &sample("isa/tests/fixtures/turing.s"), command);
}

/// The checksum is put right, or it would be all that is tested.
#[test]
fn kernel_image() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", sample("examples/asm/collatz.s")).run("asm k.s").succeeds();
    let image = fs::read(sandbox.path("k.tki")).unwrap();
    for command in ["disasm k.tki".into(), format!("run k.tki {COLLATZ} {ON_THE_MODEL}")] {
        fuzz("image", CASES, &image[..image.len() - 4], damaged, |body| {
            sandbox.write("k.tki", [body, &crc32fast::hash(body).to_le_bytes()].concat());
            sandbox.run_bounded(command.split(' '))
        });
    }
}

#[test]
fn configuration() {
    for gpu in ["mini", "mini-turing"] {
        let fields = Sandbox::new().run(&format!("info --gpu {gpu} --fields")).succeeds();
        let settings = fields.split_inclusive('\n').filter(|line| line.contains(" = "));
        let text = String::from_iter(["preset = \"gt200\"\n"].into_iter().chain(settings));
        let command = format!("run k.s -a u32x1 --engine model --gpu {gpu}.toml");
        fuzz_file(&format!("{gpu}.toml"), text.as_bytes(), &command);
    }
}

#[test]
fn ptx() {
    fuzz_file("k.ptx", &sample("compiler/tests/main/sample.ptx"), "disasm k.ptx --gpu mini");
}

#[test]
fn stimulus() {
    for block in ["sp", "crossing-fifo"] {
        let (name, table) = (format!("{block}.txt"), format!("testbenches/stimuli/{block}.txt"));
        fuzz_file(&name, &sample(&table), &format!("sim {block} --stimulus {name}"));
    }
}

#[test]
fn data() {
    let command = format!("run k.s {ON_THE_MODEL} --set memory_mb=8 --arg");
    let numbers = b"# x, y\n1.5, -2e3\n16\t7 # more\ninf\n";
    fuzz_file("numbers.txt", numbers, &format!("{command} f32:file=numbers.txt"));
    for data in ["data=i16x100:random=7,-5,300", "u64x20:range=0x10,3"] {
        fuzz_argument(&with_kernel(), "data", &command, data);
    }
}

#[test]
fn trace() {
    for name in ["verilator.vcd", "verilator.fst"] {
        let trace = sample(&format!("waveforms/tests/fixtures/{name}"));
        fuzz_file(name, &trace, &format!("wave show {name} --to 1us"));
    }
}

#[test]
fn expression() {
    let sandbox = Sandbox::new();
    sandbox.write("t.fst", sample("waveforms/tests/fixtures/verilator.fst"));
    let text = "rose(clk) && phase != STORE || (wide >> 3 << count)[7:4] % 8'h2a > ~unit.out * 2 \
                || float(wide[31:0]) / 1.5e3 < -signed(count) + ones(`wide`)";
    fuzz_argument(&sandbox, "expression", "wave find t.fst --", text);
}

/// The packets are damaged, and packed with the right checksum.
#[test]
fn opengl_stream() {
    let (sandbox, file) = (Sandbox::new(), sample("tests/fixtures/gl/scenes.tgl"));
    let (head, packed) = file.split_at("tesla-gl-stream 1\n".len());
    let mut packets = vec![];
    GzDecoder::new(packed).read_to_end(&mut packets).unwrap();
    fuzz("stream", 60, &packets, reworded, |packets| {
        let mut packed = GzEncoder::new(head.to_vec(), Compression::fast());
        packed.write_all(packets).unwrap();
        sandbox.write("s.tgl", packed.finish().unwrap());
        sandbox
            .run_bounded("gl --replay s.tgl --gpu mini --engine model --watchdog 200000".split(' '))
    });
}

/// Numbers in the JSON are changed, and it is packed with the right checksum.
#[test]
fn checkpoint() {
    let (sandbox, run) = (with_kernel(), "run k.s -a u32x1 --gpu fpga --watchdog 5000");
    sandbox.run(&format!("{run} --checkpoint c --checkpoint-at 1:60")).succeeds();
    let file = fs::read(sandbox.path("c")).unwrap();
    let (head, packed) = file.split_at("tesla-checkpoint 1\n".len());
    let mut json = String::new();
    GzDecoder::new(packed).read_to_string(&mut json).unwrap();
    // The chip's registers, which may hold anything, would take nearly all of the damage.
    let limbs = json.split_once("\"limbs\":[").unwrap().1.split_once(']').unwrap().0;
    let (config, rest) = json.split_at(json.find("\"launches\"").unwrap());
    fuzz("checkpoint", 8, rest.replace(limbs, "@").as_bytes(), renumbered, |rest| {
        let mut packed = GzEncoder::new(head.to_vec(), Compression::fast());
        write!(packed, "{config}{}", str::from_utf8(rest).unwrap().replace('@', limbs)).unwrap();
        sandbox.write("c", packed.finish().unwrap());
        sandbox.run_bounded(run.split(' ').chain(["--resume", "c"]))
    });
}
