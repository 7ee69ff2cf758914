//! `tesla export` and `tesla check`.

use crate::sandbox::Sandbox;

#[test]
fn the_chip_is_exported_with_its_clocks() {
    let sandbox = Sandbox::new();
    let said = sandbox.run("export --gpu mini --set shader_mhz=1000 --out .").succeeds();
    assert!(said.starts_with("Wrote tesla_gpu to ."), "{said}");
    let mut expected: Vec<_> = sandbox.read("files.f").lines().map(str::to_owned).collect();
    assert_eq!(expected.last().unwrap(), "tesla_gpu.v");
    expected
        .extend(["files.f", "tesla_gpu.md", "tesla_gpu.sdc", "tesla_gpu.svg"].map(str::to_owned));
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
    assert_eq!(others, ["files.f", "notes.txt"]);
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
