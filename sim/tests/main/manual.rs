//! The tables of the manual say what the code does.

use tesla_isa::host::{
    CacheCounter, ChipRegister, ConfigRegister, Counter, Fault, HostRegister, LaunchRegister,
    SmRegister, Status, Wait,
};
use tesla_isa::{Config, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch};

const HOST_INTERFACE: &str = include_str!("../../../docs/host-interface.md");
const STATS: &str = include_str!("../../../docs/stats.md");

/// Checks that `page` has a table of just these rows.
#[track_caller]
fn assert_table(page: &str, rows: impl IntoIterator<Item = String>) {
    let table: String = rows.into_iter().map(|row| format!("| {row} |\n")).collect();
    let page = page.replace('\r', "") + "\n";
    assert!(page.contains(&format!("---|\n{table}\n")), "the page needs this table:\n{table}");
}

#[test]
fn the_register_tables_are_true() {
    let row = |register: HostRegister, name, meaning| {
        format!("`{:#05x}` | `{name}` | {meaning}", register.address())
    };
    let chip = |&it: &ChipRegister| row(HostRegister::Chip(it), it.name(), it.meaning());
    assert_table(HOST_INTERFACE, ChipRegister::ALL.iter().map(chip));
    let config = |&it: &ConfigRegister| row(HostRegister::Config(it), it.name(), it.meaning());
    assert_table(HOST_INTERFACE, ConfigRegister::ALL.iter().map(config));
    let launch = |&it: &LaunchRegister| row(HostRegister::Launch(it), it.name(), it.meaning());
    assert_table(HOST_INTERFACE, LaunchRegister::ALL.iter().map(launch));
    let cache = |&it: &CacheCounter| row(HostRegister::Cache(it), it.name(), it.meaning());
    assert_table(STATS, CacheCounter::ALL.iter().map(cache));

    for (register, rest) in [
        (SmRegister::Counter(Counter::ALL[0]), " + 4c` | counter"),
        (SmRegister::FaultKind, "` | `fault_kind`"),
        (SmRegister::FaultPc, "` | `fault_pc`"),
        (SmRegister::FaultAddress, "` | `fault_address`"),
        (SmRegister::FaultThread, "` | `fault_thread`"),
        (SmRegister::FaultBlock, "` | `fault_block`"),
        (SmRegister::WarpStatus(0), " + 4w` | `warp_status`"),
        (SmRegister::WarpPc(0), " + 4w` | `warp_pc`"),
        (SmRegister::WarpMask(0), " + 4w` | `warp_mask`"),
        (SmRegister::WarpBlock(0), " + 4w` | `warp_block`"),
    ] {
        let row = format!("| `{:#05x}{rest}", 4 * u32::from(register.index()));
        assert!(HOST_INTERFACE.contains(&row), "the page needs the row {row}");
    }
    let upper =
        [SmRegister::WarpStatus, SmRegister::WarpPc, SmRegister::WarpMask, SmRegister::WarpBlock];
    let [a, b, c, d] = upper.map(|it| format!("`{:#05x} + 4w`", 4 * u32::from(it(32).index())));
    assert!(HOST_INTERFACE.contains(&format!("at {a}, {b}, {c} and {d}.")));
    let (base, stride) = (HostRegister::SM_BASE, HostRegister::SM_STRIDE);
    assert!(HOST_INTERFACE.contains(&format!("| `{base:#x} + {stride:#x} * s` |")));
    assert!(HOST_INTERFACE.contains(&format!("| `{:#x}` | Totals", HostRegister::TOTAL_BASE)));
}

#[test]
fn the_code_tables_are_true() {
    let row = |code, name, meaning| format!("{code} | `{name}` | {meaning}");
    assert_table(
        HOST_INTERFACE,
        Status::ALL.iter().map(|&it| row(it as u8, it.name(), it.meaning())),
    );
    assert_table(
        HOST_INTERFACE,
        Fault::ALL.iter().map(|&it| row(it as u8, it.name(), it.meaning())),
    );
    assert_table(
        HOST_INTERFACE,
        Wait::ALL.iter().map(|&it| row(it as u8, it.name(), it.meaning())),
    );
}

#[test]
fn every_key_of_the_stats_is_described() {
    let mut device = Device::new(&Config::mini(), DeviceKind::Model).unwrap();
    let kernel = assemble("test.s", ".kernel nothing\nexit").unwrap();
    let counts = device.launch(&kernel, &Launch::default()).unwrap().counts;
    let row = |&it: &Counter| {
        let model = if counts.counter(it).is_some() { "yes" } else { "no" };
        format!("{} | `{}` | {model} | {}", it as u8, it.name(), it.meaning())
    };
    assert_table(STATS, Counter::ALL.iter().map(row));
    let json: serde_json::Value = serde_json::from_str(&device.stats().to_json()).unwrap();
    for object in [&json, &json["launches"][0]] {
        for key in object.as_object().unwrap().keys() {
            assert!(STATS.contains(&format!("| `{key}` |")), "the page needs a row for `{key}`");
        }
    }
}
