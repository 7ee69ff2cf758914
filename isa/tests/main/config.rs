//! Loading, checking and reckoning with a configuration.

use tesla_isa::Config;
use tesla_isa::config::{DoesNotFit, Policy, Range, Resource};
use tesla_support::input::InputError;

fn load(contents: impl AsRef<[u8]>, settings: &[&str]) -> Result<Config, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    Config::load(&file, &settings.iter().map(|&it| it.into()).collect::<Vec<_>>())
}

#[test]
fn every_preset_is_valid_and_survives_a_file() {
    for name in Config::PRESETS {
        let preset = Config::load(name, &[]).unwrap();
        assert_eq!(load(preset.to_toml(), &[]).unwrap(), preset);
    }
}

#[test]
fn a_stored_file_still_reads_however_it_is_saved() {
    let mut wanted = Config::mini();
    (wanted.tpcs, wanted.scheduler, wanted.registers) = (3, Policy::GreedyThenOldest, 16384);
    let stored = include_str!("../fixtures/version1.toml");
    let windows = format!("\u{feff}{}", stored.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in
        [stored.as_bytes(), windows.as_bytes(), &utf16, stored.to_uppercase().as_bytes()]
    {
        assert_eq!(load(contents, &[]).unwrap(), wanted);
    }
}

#[test]
fn settings_come_last_and_are_judged_together() {
    let settings = ["constant_cache_bytes=16384", " constant_cache_line = 0x100", "tpcs=2"];
    let config = load("tpcs = 5", &settings).unwrap();
    assert_eq!((config.tpcs, config.constant_cache_line, config.partitions), (2, 256, 6));
}

#[test]
fn every_choice_can_be_set() {
    for field in Config::FIELDS {
        let Range::OneOf(names) = field.range else { continue };
        for name in names {
            let config = load("", &[&format!("{}={}", field.key, name.to_uppercase())]).unwrap();
            assert!(config.to_toml().contains(&format!("{} = \"{name}\"", field.key)));
        }
    }
}

#[test]
fn errors_name_the_line_the_key_and_the_range() {
    let cases = [
        ("warps = 33", "`warps` is 33, but must give each core an equal share from 1 to 32"),
        ("warps = 49", "`warps` is 49, but must be an integer from 1 to 48"),
        ("warps = -1", "`warps` is -1"),
        ("warps = 2.5", "`warps` is 2.5"),
        ("warps = \"many\"", "`warps` is \"many\""),
        ("shared_banks = 12", "a power of two from 1 to 32"),
        ("registers = 1000", "a multiple of 256 from 256 to 65536"),
        ("scheduler = \"fair\"", "one of round-robin, oldest-first, greedy-then-oldest"),
        ("wraps = 8", "did you mean `warps`?"),
        ("sms = 8", "did you mean `sms_per_tpc`?"),
        ("[sm]", "unknown key `sm`"),
        ("tpcs = 100", "is 400 SMs, but the most is 256"),
        ("constant_cache_bytes = 128", "must be from 256 to 4096"),
        ("version = 2", "reads only 1"),
        ("preset = \"g81\"", "did you mean `g80`?"),
        ("warps: 8", "not valid TOML"),
        ("sms_per_tpc = 2", "duplicate key"),
        ("SMs_per_TPC = 2", "given twice"),
    ];
    for (line, cause) in cases {
        let error =
            load(format!("# A GPU\nsms_per_tpc = 4\n{line}\nblocks = 4\n"), &[]).unwrap_err();
        assert!(error.line == 3 && error.message.contains(cause), "{error}");
    }
    assert_eq!(load("", &["warps"]).unwrap_err().to_string(), "--set warps: expected KEY=VALUE");
}

#[test]
fn peak_rates_are_the_published_ones() {
    let rates = |config: Config| [0, 1, 4].map(|index| config.peak_rates()[index].value());
    assert_eq!(rates(Config::g80()), [345.6, 518.4, 86.4]);
    assert_eq!(rates(Config::g80_ultra()), [384.0, 576.0, 103.68]);
    let turing = Config::tu102().peak_rates();
    let rate = |name| turing.iter().find(|it| it.name == name).unwrap().value().round();
    let names = ["multiply-add", "device memory", "tensor, into halves", "tensor, into floats"];
    assert_eq!(names.map(rate), [13_448.0, 616.0, 107_581.0, 53_791.0]);
}

#[test]
fn occupancy_follows_teslas_allocation() {
    let gt200 = load("warps = 32\nregisters = 16384\nregister_unit = 512", &[]).unwrap();
    let g80 = Config::g80();
    let cases = [
        (&gt200, (512, 16, 0), (2, Resource::Warps)),
        (&gt200, (512, 17, 0), (1, Resource::Registers)),
        (&g80, (256, 10, 0), (3, Resource::Warps)),
        (&g80, (256, 11, 0), (2, Resource::Registers)),
        // Three warps take the registers of four, and 1,152 registers round up to 1,280.
        (&g80, (65, 9, 0), (6, Resource::Registers)),
        (&g80, (1, 0, 2048), (8, Resource::Blocks)),
        (&g80, (1, 0, 2049), (6, Resource::Shared)),
    ];
    for (config, (threads, registers, shared), wanted) in cases {
        let fit = config.occupancy(threads, registers, shared).unwrap();
        assert_eq!((fit.blocks, fit.limit), wanted, "{threads} {registers} {shared}");
    }
    assert_eq!(
        g80.occupancy(512, 17, 0).unwrap_err().to_string(),
        "a block of 512 threads does not fit: it needs 8704 registers, and an SM has 8192"
    );
    assert_eq!(g80.occupancy(513, 1, 0), Err(DoesNotFit::Threads(513, 512)));
    assert!(g80.occupancy(1, 1, usize::MAX).is_err());
}

#[test]
fn a_configuration_stored_without_the_keys_of_cores_has_one_of_eight_lanes() {
    let mut stored = serde_json::json!(Config::gt200());
    for key in ["cores_per_sm", "lanes", "block_threads"] {
        stored.as_object_mut().unwrap().remove(key).unwrap();
    }
    assert_eq!(serde_json::from_value::<Config>(stored).unwrap(), Config::gt200());
}

#[test]
fn cores_get_equal_shares() {
    let load = |settings: [&str; 2]| Config::load("g80", &settings.map(Into::into));
    assert_eq!(load(["warps=48", "cores_per_sm=2"]).unwrap().core_warps(), 24);
    for settings in [["cores_per_sm=2", "warps=25"], ["cores_per_sm=1", "registers=32768"]] {
        assert!(load(settings).unwrap_err().to_string().contains("an equal share"), "{settings:?}");
    }
}

#[test]
fn a_chip_lacks_what_a_later_compute_capability_brought() {
    let cases = [
        ("ffma r0, r0, r0, r0", "ieee_floats"),
        ("fmul.rp r0, r0, r0", "ieee_floats"),
        ("fmin.denorm r0, r0, r0", "ieee_floats"),
        ("imad r0, r0, r0, r0", "full_multiplier"),
        ("st.generic [r0], r0", "generic_addresses"),
        ("atom.shared.fadd r0, [r0], r0", "float_atomics"),
        ("atom.shared.add.64 r0, [r0], r0", "wide_shared_atomics"),
        ("bararrive 1, 32", "named_barriers"),
        ("s2r r0, barcount", "named_barriers"),
        ("s2r r0, ctaid.z", "grid_depth"),
    ];
    for (source, key) in cases {
        let it = crate::decode(&crate::kernel(&format!("{source}\nexit")))[0];
        assert_eq!(
            [Config::gt200(), Config::gf100()].map(|chip| chip.lacks(&it)),
            [Some(key), None]
        );
    }
}

#[test]
fn only_turing_has_what_came_after_fermi() {
    let cases = [
        ("shfl.bfly.w8 r0, [1], r0", "shuffles"),
        ("hfma2.sat r0, -|r0|, 0x3c003c00, r0", "halves"),
        ("h2f r0, r0.hi", "halves"),
        ("atom.global.fadd.64 r0, [r0], r0", "double_atomics"),
        ("dp2a.sa.ub.hi r0, r0, r0, r0", "dot_products"),
        ("yield", "independent_threads"),
        ("s2r r0, elsewhere", "independent_threads"),
        ("match r0, r0", "warp_match"),
        ("fmma r0, r4, r6, r0", "tensor_cores"),
        ("ldmatrix.trans.128 r0, [r0 + 16]", "matrix_loads"),
        ("prmt r0, r0, 0x5410, r1", "bit_instructions"),
        ("trace.any r0, r1, r4, r8", "rt_core"),
    ];
    for (source, key) in cases {
        let it = crate::decode(&crate::kernel(&format!("{source}\nexit")))[0];
        let lacked = [Config::gf100(), Config::tu102()].map(|chip| chip.lacks(&it));
        assert_eq!(lacked, [Some(key), None]);
    }
    assert_eq!([Config::gf100(), Config::tu102()].map(|chip| chip.capability()), [20, 75]);
}

/// The fuzzers start from this kernel.
#[test]
fn the_fixture_has_every_operation_that_fermi_lacks() {
    let code = crate::decode(&crate::kernel(include_str!("../fixtures/turing.s")));
    for &op in tesla_isa::Op::ALL {
        let is_new = Config::gf100().lacks(&tesla_isa::Instruction::new(op)).is_some();
        assert!(!is_new || code.iter().any(|it| it.op == op), "{op:?}");
    }
}

#[test]
fn a_feature_names_what_it_is_built_on() {
    let error = load("preset = \"g80\"\nhalves = true", &[]).unwrap_err();
    assert!(
        error.line == 2 && error.message == "`halves=true` needs `ieee_floats=true`",
        "{error}"
    );
    let error = load("preset = \"gf100\"\n\ncompute_capability = 7.5", &[]).unwrap_err();
    assert!(error.line == 3 && error.message.contains("needs `load_store_lanes=32`"), "{error}");
}
