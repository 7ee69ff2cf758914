//! Headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Browser {
    child: Child,
    output: BufReader<ChildStdout>,
    calls: u64,
    session: Option<Value>,
    /// What the page has done of its own accord.
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// A browser that has loaded this file.
    pub fn open(page: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        // Chromium refuses to start its sandbox as root.
        let as_root = profile.path().metadata().unwrap().uid() == 0;
        let mut child = Command::new("sh")
            .args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"])
            .args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic"])
            .args(["--no-first-run", "--disable-background-networking", "--disable-sync"])
            .args(["--disable-component-update", "--window-size=1300,1500"])
            .args(as_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, output, calls: 0, session: None, events: vec![], _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.events.clear();
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        let loaded = "location.protocol == 'file:' && document.readyState == 'complete'";
        while browser.evaluate(loaded) != true {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        const MISSING: &str = "Chromium does not answer: `apt install chromium`";
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").expect(MISSING);
        loop {
            let mut bytes = vec![];
            self.output.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect(MISSING);
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut reply =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of the element with this id.
    pub fn text(&mut self, id: &str) -> String {
        self.evaluate(&format!("document.getElementById('{id}').innerText"))
            .as_str()
            .unwrap()
            .into()
    }

    /// Moves the mouse to a point of the window, and turns its wheel.
    pub fn point(&mut self, x: f64, y: f64, wheel: i32) {
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
        if wheel != 0 {
            let turn = json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": wheel});
            self.call("Input.dispatchMouseEvent", turn);
        }
    }

    /// Every error, message on the console, dialog, and request for anything but the page itself.
    pub fn complaints(&self) -> Vec<&Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" => {
                event["params"]["type"] != "Document"
                    && event["params"]["request"]["url"] != "data:,"
            }
            method => [
                "Runtime.exceptionThrown",
                "Runtime.consoleAPICalled",
                "Log.entryAdded",
                "Page.javascriptDialogOpening",
            ]
            .contains(&method),
        };
        self.events.iter().filter(is_complaint).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe does.
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
