//! Other tools' files, and damaged ones.

use std::fs;

use tesla_waveforms::query::{Answer, Waveform, Window};

use crate::traces::{
    BUS, Folder, assert_refused, compare, fixture, json, open, spans, try_open, window, words,
};

fn verilator(format: &str) -> Vec<u8> {
    fs::read(fixture(&format!("verilator.{format}"))).unwrap()
}

#[track_caller]
fn assert_equal(a: Waveform, b: Waveform) {
    assert_eq!((a.warning(), b.warning()), (None, None));
    let comparison = compare(a, b);
    assert!(comparison.is_equal(), "{}", comparison.to_text());
}

#[test]
fn icarus_and_verilator_agree_in_both_formats() {
    let (folder, source) = (Folder::new(), fixture("counter.sv"));
    fs::copy(source, folder.path("counter.sv")).unwrap();
    for (file, option) in [("a.vcd", "-vcd"), ("a.fst", "-fst"), ("packed.fst", "-fst-space")] {
        folder.run("iverilog", &["-g2012", &format!("-DFILE=\"{file}\""), "counter.sv"]);
        folder.run("vvp", &["a.out", option]);
        assert_equal(folder.open(file), folder.open("a.vcd"));
    }
    assert_equal(open(verilator("vcd")), open(verilator("fst")));
    assert_equal(folder.open("a.vcd"), open(verilator("fst")));

    for trace in [&mut folder.open("a.fst"), &mut open(verilator("vcd"))] {
        let text = "count == 25 && wide == 1 << 75 && unit.out == 50 && level > 2.49";
        assert_eq!(spans(trace, text, &Window::default()), [[245_000, 255_000]]);
    }
}

#[test]
fn a_state_has_its_name_as_a_code_or_as_text() {
    let mut codes = open(verilator("fst"));
    assert!(codes.list(&words("phase")).unwrap().to_text().ends_with("2  IDLE LOAD STORE"));
    assert_eq!(spans(&mut codes, "phase == STORE", &window("", "4c")), [[25_000, 35_000]]);
    assert_refused(codes.find("phase == STOR", &window("", ""), &[], 1), "IDLE, LOAD, STORE");

    let texts = "$timescale 1ns $end $var string 1 ! phase $end $enddefinitions $end \
                 #0 sIDLE ! #15 sLOAD ! #25 sSTORE ! #35 sIDLE ! #50\n";
    for (texts, equal) in [(texts.to_owned(), true), (texts.replace("LOAD", "STORE"), false)] {
        let comparison = codes.diff(&mut open(texts), &[], &window("", "50ns"), true).unwrap();
        assert_eq!(comparison.is_equal(), equal);
    }
}

#[test]
fn each_packing_of_gtkwaves_converter_is_read() {
    let folder = Folder::new();
    fs::write(folder.path("bus.vcd"), BUS).unwrap();
    for packing in ["--fourpack", "--fastpack", "--zlibpack", "--compress"] {
        folder.run("vcd2fst", &[packing, "bus.vcd", "bus.fst"]);
        assert_equal(folder.open("bus.fst"), open(BUS));
    }
}

#[test]
fn a_vcd_may_be_saved_in_any_way() {
    let variants = [
        BUS.replace('\n', "\r\n"),
        BUS.replace('\n', "\r"),
        BUS.replace('\n', " "),
        BUS.replace(' ', "\t"),
        BUS.replace(' ', " \n "),
        format!("\u{feff}\n{BUS}"),
        BUS.trim_end().to_owned(),
        BUS.replace("#250", "$comment #1 b2 $end\n#250"),
    ];
    variants.iter().for_each(|variant| assert_equal(open(variant), open(BUS)));
    let utf16 =
        format!("\u{feff}{BUS}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_equal(open(utf16), open(BUS));
}

#[test]
fn a_damaged_vcd_is_read_as_far_as_it_is_whole() {
    for (bad, cause) in [
        (
            "b101 $\n$stop",
            "line 50: `$stop` is not a command that may come here; it is read up to 40ns",
        ),
        ("b101 $\n#soon", "line 50: `#soon` is not a time; it is read up to 45ns"),
    ] {
        let trace = open(BUS.replace("b101 $", bad));
        assert!(trace.warning().unwrap().contains(cause), "{:?}", trace.warning());
        let comparison = json(&compare(open(BUS), trace));
        assert!(comparison["equal"] == false && comparison["divergence"].is_null());
    }
    let backwards = || open(BUS.replace("#650", "#1"));
    assert!(backwards().warning().unwrap().contains("time goes back from 600 to 1"));
    assert!(!compare(backwards(), backwards()).is_equal());
}

#[test]
fn what_is_no_trace_is_refused() {
    assert_refused(try_open(""), "empty");
    assert_refused(try_open("hello"), "neither a VCD nor an FST");
    assert_refused(try_open(&BUS[..100]), "line 5: the file ends within its definitions");
    assert_refused(try_open(BUS.replace("wire 32", "wire 4000000000")), "line 8: a width is");
    assert_refused(try_open("$scope module a $end\n".repeat(100_000)), "nested more than");
    assert_refused(try_open(&verilator("fst")[..400]), "the list of its signals is lost");
    assert_refused(Waveform::open(&fixture("")), "a plain file");
    assert_refused(Waveform::open(&fixture("absent.vcd")), "absent.vcd: cannot read it");
}

#[test]
fn a_file_cut_anywhere_gives_no_wrong_value() {
    let mut read = 0;
    for whole in [BUS.as_bytes(), &verilator("fst")] {
        for length in 0..whole.len() {
            let Ok(cut) = try_open(&whole[..length]) else { continue };
            let has_warning = cut.warning().is_some();
            let comparison = json(&compare(open(whole), cut));
            // A cut between two changes leaves a valid file, whose last instant lacks some.
            let time = &comparison["divergence"]["time"];
            let is_last = !has_warning && *time == comparison["traces"][1]["end"];
            assert!(time.is_null() || is_last, "{length}: {comparison}");
            read += 1;
        }
    }
    assert!(read > 100, "{read}");
}

#[test]
fn no_damaged_byte_causes_a_panic() {
    let (mut refused, mut answered) = (0, 0);
    for whole in [BUS.as_bytes(), &verilator("fst")] {
        for (place, flip) in (0..whole.len()).zip([1, 0x40, 0xff].into_iter().cycle()) {
            let mut bytes = whole.to_vec();
            bytes[place] ^= flip;
            let shown = try_open(bytes).and_then(|mut it| it.show(&[], &Window::default(), None));
            match shown {
                Ok(diagram) => {
                    answered += usize::from(diagram.to_text().len() < diagram.to_svg().len())
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100 && answered > 100, "{refused} {answered}");
}
