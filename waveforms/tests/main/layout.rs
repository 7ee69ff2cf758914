//! The viewers' layouts.

use std::fs;

use tesla_waveforms::{Variable, create, write_layouts};

use crate::traces::Folder;

/// Surfer splits a name at its dots, and looks it up with wellen.
#[test]
fn surfer_finds_every_row() {
    let variables = [
        ("clk", 1),
        ("sms[0].rows[0]", 32),
        ("sms[0].rows[1]", 32),
        ("sms[0].credits[0]", 1),
        ("sms[0].credits[1]", 1),
        ("sms[0].grid[1][2]", 8),
        ("sms[0].flags[1][0]", 1),
        ("sms[0].states[0]", 0),
        ("sms[0].states[1]", 0),
    ];
    let variables = variables.map(|(name, width)| Variable { name: name.into(), width });
    let folder = Folder::new();
    for trace in ["t.vcd", "t.fst"].map(|name| folder.path(name)) {
        let mut writer = create(&trace, "top", &variables).unwrap();
        writer.change(0, 0, &[1]).unwrap();
        writer.finish(10).unwrap();
        write_layouts(&trace, "top", &variables, 0..10).unwrap();

        let (read, layout) = (
            wellen::simple::read(&trace).unwrap(),
            fs::read_to_string(folder.path("t.sucl")).unwrap(),
        );
        let row = |name: &str| {
            let mut path: Vec<_> = name.split('.').collect();
            let own = path.pop().unwrap();
            read.hierarchy().lookup_var(&path, own).unwrap_or_else(|| panic!("{name}"))
        };
        let rows: Vec<_> =
            layout.lines().filter_map(|it| it.strip_prefix("variable_add ")).map(row).collect();
        assert_eq!(rows, read.hierarchy().all_vars().collect::<Vec<_>>(), "{layout}");
    }
}
