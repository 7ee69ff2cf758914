//! The tutorial, followed in a crate outside the repository, which depends on its last commit.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn the_tutorial_works_in_a_crate_of_ones_own() {
    let root = env!("CARGO_MANIFEST_DIR");
    let page = fs::read_to_string(Path::new(root).join("docs/own-block.md")).unwrap();
    let blocks = |language: &str| -> Vec<&str> {
        let start = format!("```{language}\n");
        page.split(&start).skip(1).filter_map(|block| block.split("```").next()).collect()
    };
    let folder = tempfile::tempdir().unwrap();
    let cargo = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO"));
        command.args(arguments).current_dir(folder.path()).env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside"));
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        (output.status.success(), said)
    };
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();

    assert!(cargo(&["init", "--name", "total", "--vcs", "none"]).0);
    let dependencies = blocks("toml")[0].replace("URL", &format!("file://{root}"));
    write("Cargo.toml", &read("Cargo.toml").replace("[dependencies]\n", &dependencies));
    let (rust, bug) = (blocks("rust"), "if self.push.valid.val() {\n");
    write("src/main.rs", &rust[..4].join("\n"));

    let (ran, said) = cargo(&["run"]);
    assert!(
        ran && said.contains("\n0 values are wrong") && !said.contains("src/main.rs:"),
        "{said}"
    );
    assert!(
        read("total.vcd").contains("next_sum")
            && read("verilog/tesla_total.v").contains("next_sum")
    );
    let (passed, said) = cargo(&["test"]);
    assert!(!passed && said.contains(blocks("text")[0]), "{said}");

    write("src/main.rs", &read("src/main.rs").replace(bug, rust[4]));
    let (passed, said) = cargo(&["test"]);
    assert!(passed && said.contains("1 passed"), "{said}");

    let dialect = fs::read_to_string(Path::new(root).join("docs/dialect.md")).unwrap();
    let example = dialect.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    let lower =
        "fn main() { tesla_export::netlist::Netlist::lower(&Turnstile::default()).unwrap(); }";
    fs::create_dir(folder.path().join("examples")).unwrap();
    write("examples/turnstile.rs", &format!("{example}\n{lower}"));
    let (ran, said) = cargo(&["run", "--example", "turnstile"]);
    assert!(ran, "{said}");

    // Each mistake is reported at its own line, and nowhere else.
    let (sound, line) = (read("src/main.rs"), "self.sum.set(next_sum);");
    let place = format!("src/main.rs:{}:", sound[..sound.find(line).unwrap()].lines().count());
    for (mistake, cause) in [
        ("self.sum.set(true);", "mismatched types"),
        ("self.sum.set(next_sum.to_u8().to_bits());", "to_u8_in_hardware"),
        ("while next_sum.any() {}", "loops only with `for`"),
        ("assert!(next_sum.any());", "an assertion has a name"),
        ("self.sum.set(next_sum + 256);", "does not fit in 8 bits"),
        ("self.push.valid.next = true;", "which the parent drives"),
    ] {
        let lowered =
            "fn main() -> Result<(), Box<dyn Error>> { Netlist::lower(&Total::default())?;";
        let source = sound
            .replace(line, mistake)
            .replace(lowered.split_inclusive('{').next().unwrap(), lowered);
        write("src/main.rs", &source);
        let (ran, said) = cargo(&["run", "--quiet", "--message-format", "short"]);
        let errors: Vec<_> =
            said.lines().filter(|it| it.starts_with("src/") && !it.contains("warning")).collect();
        assert!(!ran && said.contains(cause) && !errors.is_empty(), "{mistake}: {said}");
        assert!(errors.iter().all(|error| error.starts_with(&place)), "{mistake}: {said}");
    }
}
