//! `tesla export` and `tesla check`.

use crate::sandbox::Sandbox;

#[test]
fn the_chip_is_exported_with_its_clocks() {
    let sandbox = Sandbox::new();
    let said = sandbox.run("export --gpu mini --set shader_mhz=1000 --out .").succeeds();
    assert!(said.starts_with("Wrote tesla_gpu to ."), "{said}");
    let mut expected: Vec<_> = sandbox.read("files.f").lines().map(str::to_owned).collect();
    assert_eq!(expected.last().unwrap(), "tesla_gpu.v");
    let modules = expected.len();
    expected.extend(["files.f", "tesla-export.toml"].map(str::to_owned));
    expected.extend(["md", "sdc", "svg", "toml"].map(|kind| format!("tesla_gpu.{kind}")));
    expected.extend(["tesla_driver.c", "tesla_driver.h", "tesla_registers.h"].map(str::to_owned));
    assert!(expected[modules..].iter().all(|file| said.contains(file)), "{said}");
    expected.sort();
    assert_eq!(sandbox.files(), expected);
    let constraints = sandbox.read("tesla_gpu.sdc");
    assert!(constraints.contains("-name shader -period 1.000 [get_ports {shader_clk}]"));
    assert!(constraints.contains("set_false_path -from [get_ports {rst_n}]"));
}

#[test]
fn a_block_takes_a_prefix_and_replaces_the_earlier_export() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine").run("export --block sp --out .").succeeds();
    sandbox.run("export --block sfu --prefix acme_ --out .").succeeds();
    let mut others = sandbox.files();
    others.retain(|name| !name.starts_with("acme_"));
    assert_eq!(others, ["files.f", "notes.txt", "tesla-export.toml"]);
    assert!(sandbox.read("acme_sfu.v").contains("module acme_sfu ("));
}

#[test]
fn bad_requests_write_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("tesla_sp.v", "// mine");
    sandbox.run("export --block spp --out new").fails(2, &["spp", "warp-scheduler"]);
    sandbox.run("export --prefix 8800 --out new").fails(2, &["does not start with a digit"]);
    sandbox.run("export --set tpcs=0 --out new").fails(2, &["tpcs"]);
    sandbox.run("export --block sp --out .").fails(2, &["tesla_sp.v", "no earlier output"]);
    sandbox.run("export --block sp --out tesla_sp.v/below").fails(2, &["cannot write"]);
    assert_eq!(sandbox.files(), ["tesla_sp.v"]);
    assert_eq!(sandbox.read("tesla_sp.v"), "// mine");
}

#[test]
fn check_reports_each_domain_and_lists_the_crossings() {
    let report = Sandbox::new().run("check --gpu mini --crossings").succeeds();
    for domain in ["core", "shader", "mem"] {
        assert!(report.contains(&format!("logic depth of the {domain} clock: ")), "{report}");
        assert!(report.contains(&format!("a pin   {domain:8}synchroniser")), "{report}");
    }
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn an_edited_file_is_never_replaced_or_removed() {
    let sandbox = Sandbox::new();
    sandbox.run("export --block sp --testbench --out .").succeeds();
    for name in ["tesla_alu.v", "tesla_sp.sdc", "Makefile"] {
        let original = sandbox.read(name);
        for edited in [format!("{original}\n"), format!("// mine\n{original}")] {
            let ran = sandbox.write(name, &edited).run("export --block sp --testbench --out .");
            ran.fails(2, &[&format!("{name} was edited")]);
            assert_eq!(sandbox.read(name), edited);
        }
        sandbox.write(name, original);
    }
    let edited = sandbox.read("tesla_alu.v").replace("module", "module ");
    sandbox.write("tesla_alu.v", &edited).run("export --block sfu --prefix a_ --out .").succeeds();
    let others: Vec<_> = sandbox.files().into_iter().filter(|it| !it.starts_with("a_")).collect();
    assert!(others == ["files.f", "tesla-export.toml", "tesla_alu.v"]);
    assert_eq!(sandbox.read("tesla_alu.v"), edited);
}

#[test]
fn a_file_that_cannot_show_an_edit_is_moved_aside_if_it_differs() {
    let sandbox = Sandbox::new();
    sandbox.run("export --block sp --out .").succeeds();
    let (names, list) = (sandbox.files(), sandbox.read("files.f"));
    for name in names.iter().filter(|name| *name != "files.f") {
        let text = sandbox.read(name);
        let (before, seal) = text.split_once(" An edited file is kept. Checksums:").unwrap();
        sandbox.write(name, [before, seal.split_once('.').unwrap().1].concat());
    }
    let edited = sandbox.read("tesla_alu.v") + "// mine\n";
    let ran = sandbox.write("tesla_alu.v", &edited).run("export --block sp --out .");
    assert!(ran.status == Some(0) && ran.stderr.contains("moved to ./earlier-export"), "{ran:?}");
    assert_eq!(sandbox.read("earlier-export/tesla_alu.v"), edited);
    assert_eq!(std::fs::read_dir(sandbox.path("earlier-export")).unwrap().count(), 1);

    let shorter = list.split_once('\n').unwrap().1;
    sandbox.write("files.f", shorter).run("export --block sp --out .").succeeds();
    assert!(sandbox.read("earlier-export-2/files.f") == shorter && sandbox.read("files.f") == list);
}
