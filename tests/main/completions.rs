//! `tesla completions`

use std::process::Command;

use crate::sandbox::{Ran, Sandbox, TESLA};

/// What bash offers for the last word of a line.
fn offered(line: &str) -> String {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _tesla tesla "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo -n "${COMPREPLY[*]}""#;
    let output = Command::new("bash").args(["-c", script, TESLA]).args(line.split(' ')).output();
    Ran::from(output.unwrap()).succeeds()
}

#[test]
fn bash_completes_subcommands_options_and_values() {
    assert_eq!(offered("tesla ver"), "verify");
    assert_eq!(offered("tesla wave f"), "find");
    assert_eq!(offered("tesla run --watch"), "--watchdog");
    assert_eq!(offered("tesla export --block warp"), "warp-scheduler");
}

#[test]
fn each_shell_gets_a_script() {
    let sandbox = Sandbox::new();
    for shell in ["zsh", "fish", "elvish", "PowerShell"] {
        let script = sandbox.run(&format!("completions {shell}")).succeeds();
        assert!(script.contains("checkpoint-at"), "{shell}");
    }
    sandbox.run("completions csh").fails(2, &["bash"]);
}
