//! A module's assertions, which only simulators and provers see.

use super::module::Writer;
use super::text::{range, source_path};
use crate::netlist::{Assertion, Claim};

/// What a simulator prints when an assertion fails: this, the instance, `: ` and its [`message`].
pub const FAILURE: &str = "ASSERTION FAILED in ";

/// An assertion's name and source line, as one line.
pub fn message(assertion: &Assertion) -> String {
    let Assertion { name, block, file, line, .. } = assertion;
    let colon = if block.is_empty() { "" } else { ": " };
    format!("{block}{colon}{name} ({}:{line})", source_path(file)).replace(char::is_control, " ")
}

/// A text as part of the format of a `$display`.
fn escape(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'%' => "%%".to_owned(),
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    escaped.collect()
}

impl Writer<'_> {
    /// The end of a module, for simulators and provers.
    pub(super) fn assertions(&mut self) {
        if self.printer.nets.assertions.is_empty() {
            return;
        }
        self.text.gap();
        self.text.directive("`ifndef SYNTHESIS");
        self.check_all(|this, failures| {
            this.text.directive("`ifdef FORMAL");
            for (assertion, fails) in failures {
                this.text.comment(&message(assertion));
                let holds = this.holds(assertion, fails);
                this.text.line(&format!("assert ({holds});"));
            }
            this.text.directive("`else");
            for (assertion, fails) in failures {
                this.text.line(&format!("if ({fails})"));
                let display =
                    format!("$display(\"{FAILURE}%m: {}\");", escape(&message(assertion)));
                this.indented(|this| this.text.unbroken(&display));
            }
            this.text.directive("`endif");
        });
        self.text.directive("`endif");
    }

    /// The body of a checker, in SystemVerilog.
    pub(super) fn checker(&mut self) {
        self.check_all(|this, failures| {
            for (assertion, fails) in failures {
                let words = assertion.name.split(|c: char| !c.is_ascii_alphanumeric());
                let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
                let label = this.printer.nets.namer.claim(&format!("that_{}", words.join("_")));
                let holds = this.holds(assertion, fails);
                this.text.line(&format!("{label}:\nassert ({holds})"));
                let error = format!("else $error(\"{}\");", escape(&message(assertion)));
                this.indented(|this| this.text.unbroken(&error));
            }
        });
    }

    /// Writes a process for each clock. In that, `state` gets each assertion with the condition on
    /// which it fails.
    fn check_all(&mut self, state: impl Fn(&mut Self, &[(&Assertion, String)])) {
        self.text.comment("Assertions. They count from the end of the first reset.");
        self.wires(true);
        for assertions in std::mem::take(&mut self.printer.nets.assertions) {
            let Assertion { clock, reset, .. } = *assertions[0];
            let was_reset = self.printer.nets.namer.claim("was_reset");
            self.text.line(&format!("reg {was_reset};"));
            self.text.line(&format!("initial {was_reset} = 1'b0;"));
            let mut loads =
                vec![format!("if ({}) {was_reset} <= 1'b1;", self.printer.value(reset, None))];
            let failures: Vec<_> =
                assertions.iter().map(|&it| (it, self.failure(it, &mut loads))).collect();
            let running = self.printer.terms(&[(reset, false)]);
            self.always(clock.level, |this| {
                loads.iter().for_each(|load| this.text.line(load));
                this.text.line(&format!("if ({was_reset} && {running}) begin"));
                this.indented(|this| state(this, &failures));
                this.text.line("end");
            });
        }
    }

    fn holds(&mut self, assertion: &Assertion, fails: &str) -> String {
        match assertion.claim {
            Claim::Never(bit) => self.printer.conjunction(&[(bit, false)]),
            Claim::Holds { .. } => format!("!({fails})"),
        }
    }

    /// The condition on which an assertion fails. Declares the registers for it, and adds their loads.
    fn failure(&mut self, assertion: &Assertion, loads: &mut Vec<String>) -> String {
        let (when, values) = match &assertion.claim {
            Claim::Never(fails) => return self.printer.value(*fails, None),
            Claim::Holds { when, values } => (*when, values),
        };
        let stream = self.printer.nets.net(values[0]).unwrap_or("stream");
        let stream = stream.trim_end_matches("_valid").to_owned();
        let [offer, stalled, before] = ["offer", "was_stalled", "last_offer"]
            .map(|role| self.printer.nets.namer.claim(&format!("{stream}_{role}")));
        let bits = range(values.iter().map(|&value| self.module[value].width).sum());
        self.text.line(&format!("wire {bits}{offer} = {};", self.printer.packed(values)));
        self.text.line(&format!("reg {bits}{before};"));
        self.text.line(&format!("reg {stalled};"));
        let stalls = self.printer.terms(&[(assertion.reset, false), (when, true)]);
        loads.push(format!("{stalled} <= {stalls};"));
        loads.push(format!("if ({stalls}) {before} <= {offer};"));
        format!("{stalled} && ({offer} != {before})")
    }
}
