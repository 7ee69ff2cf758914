//! `tesla demo`

use std::collections::HashSet;

use crate::sandbox::{Ran, Sandbox, through_gtkwave};

#[test]
fn the_demo_needs_nothing_and_uses_every_sm() {
    let sandbox = Sandbox::new();
    let said = Ran::from(sandbox.command("demo").env_clear().output().unwrap()).succeeds();
    assert!(said.contains("on 16 SMs") && said.contains("PASS: all 4083 results"), "{said}");

    let verilog = |file: &str| sandbox.read(&format!("tesla-demo/verilog/{file}"));
    let modules: String =
        verilog("files.f").lines().filter(|it| it.ends_with(".v")).map(verilog).collect();
    assert!(modules.contains("module tesla_gpu"));

    let trace = through_gtkwave(&sandbox, "tesla-demo/trace.vcd");
    let lines: HashSet<_> = trace.lines().collect();
    let (mut scopes, mut issuing) = (vec![], 0);
    for line in trace.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["$scope", _, name, _] => scopes.push(name),
            ["$upscope", _] => drop(scopes.pop()),
            ["$var", _, "1", code, "valid", _] if scopes.ends_with(&["activity", "issue"]) => {
                issuing += usize::from(lines.contains(&*format!("1{code}")));
            }
            _ => {}
        }
    }
    assert_eq!(issuing, 16);
}
