//! The Debug Adapter Protocol.

use std::fs::File;
use std::process::Command;

use serde_json::Value;

use super::{COLLATZ, assert_has, sandbox};
use crate::sandbox::{ROOT, Ran, TESLA};

fn session(engine: &str) {
    let (sandbox, mut command) = (sandbox(), Command::new("python3"));
    command.args(["-B", &format!("{ROOT}/tests/main/debug/client.py"), TESLA, engine]);
    let ran = Ran::from(command.current_dir(sandbox.path("")).output().unwrap());
    assert!(!ran.stderr.contains("No module named"), "`pip install debugpy`: {}", ran.stderr);
    assert_eq!(ran.succeeds(), "both sessions ended\n");
}

#[test]
fn a_dap_client_drives_the_model_both_ways() {
    session("model");
}

#[test]
fn a_dap_client_drives_the_rtl_both_ways() {
    session("fast");
}

#[test]
fn malformed_dap_messages_get_errors() {
    let sandbox = sandbox();
    let exchange = |input: String| {
        let mut command = sandbox.write("input", input).command(&format!("debug --dap {COLLATZ}"));
        let output = command.stdin(File::open(sandbox.path("input")).unwrap()).output().unwrap();
        let Ran { status, stdout, .. } = output.into();
        let parse = |it: &str| serde_json::from_str(it.split_once("\r\n\r\n").unwrap().1).unwrap();
        let messages = stdout.split("Content-Length: ").skip(1).map(parse);
        (status, Vec::from_iter(messages.filter(|it: &Value| it["type"] == "response")))
    };
    let request = |command: &str, arguments: &str| {
        format!(r#"{{"seq":7,"type":"request","command":"{command}","arguments":{arguments}}}"#)
    };
    let cases = [
        ("{oops".into(), "not JSON"),
        ("[1]".into(), "expected a request"),
        (r#"{"seq":1,"type":"request"}"#.into(), "expected a request"),
        (request("attach", "{}"), "not supported"),
        (request("next", "3"), "`threadId` is missing"),
        (request("next", r#"{"threadId":1}"#), "not running"),
        (request("stackTrace", r#"{"threadId":-1}"#), "in `threadId`"),
        (request("scopes", r#"{"frameId":0}"#), "no frame 0"),
        (request("variables", r#"{"variablesReference":9}"#), "no variables 9"),
        (request("readMemory", r#"{"memoryReference":"x","count":1}"#), "whole number"),
        (request("setBreakpoints", r#"{"source":{"path":"a"},"breakpoints":[{}]}"#), "`line`"),
        (request("launch", r#"{"options":["--frob"]}"#), "cannot be started"),
    ];
    let frame = |it: &(String, _)| format!("Content-Length: {}\r\n\r\n{}", it.0.len(), it.0);
    let (status, responses) = exchange(cases.iter().map(frame).collect());
    assert_eq!((status, responses.len()), (Some(0), cases.len()));
    for (response, (_, cause)) in responses.iter().zip(cases) {
        assert_eq!(response["success"], false);
        assert_has(response["message"].as_str().unwrap(), &[cause]);
    }
    let broken = ["hello\r\n", "Content-Length: 99999999999\r\n\r\n", "Content-Length: 9\r\n\r\n{"];
    for input in broken {
        let (status, responses) = exchange(input.into());
        assert_eq!((status, &responses[0]["success"]), (Some(2), &Value::Bool(false)), "{input}");
    }
}
