//! What simulators write beyond the standard.

use std::fs;

use tesla_waveforms::query::{Waveform, Window};

use crate::traces::{Folder, compare, fixture, json, open, spans, words};

/// A VCD in nanoseconds, with these variables in the scope `tb`.
fn vcd(variables: &[&str], changes: &str) -> String {
    let variables: String = variables.iter().map(|it| format!("$var {it} $end\n")).collect();
    format!(
        "$timescale 1ns $end\n$scope module tb $end\n{variables}$upscope $end\n\
         $enddefinitions $end\n{changes}\n#20\n"
    )
}

/// A signal's changes, each as `time:value`.
fn changes(trace: &mut Waveform, name: &str) -> String {
    let shown = json(&trace.show(&words(name), &Window::default(), None).unwrap());
    let change =
        |it: &serde_json::Value| format!("{}:{}", it["time"], it["value"].as_str().unwrap());
    shown["signals"][0]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(change)
        .collect::<Vec<_>>()
        .join(" ")
}

fn converted(text: &str) -> Waveform {
    let folder = Folder::new();
    fs::write(folder.path("t.vcd"), text).unwrap();
    folder.run("vcd2fst", &["t.vcd", "t.fst"]);
    folder.open("t.fst")
}

#[test]
fn myhdl_writes_text_to_a_real_and_leaves_its_blanks() {
    let variables = ["reg 1 ! clk", "real 1 \" state", "real 1 # note", "real 1 $ count"];
    let values = "$dumpvars\n0!\nsIDLE \"\ns #\ns0x0 $\n$end\n#5\n1!\nstwo more words #\nsRUN \"";
    let mut trace = open(vcd(&variables, values));
    assert_eq!(trace.warning(), None);
    assert_eq!(spans(&mut trace, "rose(clk) && state == RUN", &Window::default()), [[5, 5]]);
    assert_eq!(changes(&mut trace, "state"), "0:IDLE 5:RUN");
    assert_eq!(changes(&mut trace, "note"), "0: 5:two more words");
    assert_eq!(changes(&mut trace, "count"), "0:0x0");
}

#[test]
fn pymtl_writes_numbers_as_python_does() {
    let values = "b0b0 !\nb0b00 \"\n#0\n#5\nb0b1 !\nb0b10 \"";
    let mut trace = open(vcd(&["reg 1 ! clk", "reg 2 \" in_(0)"], values));
    assert_eq!(trace.warning(), None);
    assert_eq!(changes(&mut trace, "clk"), "0:0 5:1");
    assert_eq!(changes(&mut trace, "in_(0)"), "0:0 5:2");
}

#[test]
fn nvc_writes_attributes_nine_states_and_escapes() {
    let text = "$timescale 1ns $end\n$timezero 0 $end\n$attrbegin misc 03 /a b/tb.vhd 1 $end
        $scope vhdl_architecture tb $end
        $attrbegin misc 02 CHARACTER 1039 $end $var string 0 ! c $end
        $attrbegin misc 02 UNSIGNED 1032 $end $var logic 4 \" rows[1][3:0] $end $attrend $end
        $upscope $end $enddefinitions $end
        #0\ns\\'A\\' !\nbUUUU \"\n#5\ns5\\040\\260C !\nbHL-1 \"\n#20\n";
    let mut trace = open(text);
    assert_eq!(trace.warning(), None);
    assert_eq!(changes(&mut trace, "c"), "0:'A' 5:5 °C");
    assert_eq!(changes(&mut trace, "rows.[1]"), "0:0buuuu 5:0bhl-1");
}

#[test]
fn signals_may_be_declared_after_the_first_value() {
    let mut late = fs::read(fixture("late_vars.fst")).unwrap();
    let mut trace = open(&late);
    assert_eq!(trace.warning(), None);
    let both = "a == 1 && b == 15";
    assert_eq!(changes(&mut trace, "b"), "0:5 10:15");
    assert_eq!(spans(&mut trace, both, &Window::default()), [[10, 10]]);

    // With its times at 3 and 10 in place of 0 and 10, its first values are those of the frame.
    let times = late.windows(3).position(|it| it == [2, 0, 10]).unwrap();
    late[times + 1..times + 3].copy_from_slice(&[3, 7]);
    assert_eq!(changes(&mut open(&late), "b"), "0:x 3:5 10:15");
}

#[test]
fn an_odd_value_costs_only_itself() {
    let variables = ["wire 1 ! clk", "wire 4 \" n", "real 64 # level"];
    let around = |odd: &str| {
        vcd(&variables, &format!("#0\n0!\nb1 \"\nr1 #\n#5\n{odd}\n#10\n1!\nb11 \"\nr3 #"))
    };
    for (odd, name, wanted) in [
        ("b12 \"", "n", "0:1 5:x 10:3"),
        ("b11111 \"", "n", "0:1 5:x 10:3"),
        ("b \"", "n", "0:1 5:x 10:3"),
        ("r2.5 \"", "n", "0:1 5:x 10:3"),
        ("sNone \"", "n", "0:1 5:x 10:3"),
        ("r1,5 #", "level", "0:1.0 5:x 10:3.0"),
        ("?!", "clk", "0:0 5:x 10:1"),
        ("1?", "n", "0:1 10:3"),
        ("oops", "n", "0:1 10:3"),
    ] {
        let mut trace = open(around(odd));
        assert!(trace.warning().is_some_and(|it| it.contains(": line 13: ")), "{odd}");
        assert_eq!(changes(&mut trace, name), wanted, "{odd}");
        assert!(compare(trace, open(around(odd))).is_equal(), "{odd}");
    }
    let mut trace = converted(&around("b1?10 \""));
    assert_eq!(changes(&mut trace, "n"), "0:1 5:x 10:3");
    assert!(trace.warning().unwrap().contains("`tb.n` cannot have the value at 5ns"));
}

#[test]
fn a_vector_that_is_declared_in_parts_is_one_signal() {
    let variables =
        ["wire 1 ! bus [2]", "wire 2 \" bus [1:0]", "wire 1 # bus [3]", "wire 8 $ a [0]"];
    let text = vcd(&variables, "#0\n1!\nb01 \"\n#5\n0#\nb1 $\n#10\n1#\nb10 \"");
    for mut trace in [open(&text), converted(&text)] {
        assert_eq!(changes(&mut trace, "bus"), "0:0bx101 5:5 10:14");
        assert_eq!(changes(&mut trace, "a[0]"), "0:x 5:1");
    }
}

#[test]
fn a_table_of_states_is_read_from_a_vcd() {
    let folder = Folder::new();
    folder.run("fst2vcd", &["-e", "-o", "t.vcd", fixture("verilator.fst").to_str().unwrap()]);
    let listed = json(&folder.open("t.vcd").list(&words("phase")).unwrap());
    assert_eq!(listed["signals"][0]["states"], serde_json::json!(["IDLE", "LOAD", "STORE"]));
}
