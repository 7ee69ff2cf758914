//! Results as the XML that CI services read.

use tesla_sim::engine::EngineKind;

use super::Verdict;

/// What tells an earlier report of ours.
pub const MARK: &[u8] = b"<testsuite name=\"tesla verify\"";

/// The report of a run that took so many seconds.
pub fn write(verdicts: &[Verdict], seed: u64, engine: EngineKind, seconds: f64) -> String {
    let count =
        |wanted| verdicts.iter().filter(|it| it.outcome.is_err() && tag(it) == wanted).count();
    let (tests, failures, errors) = (verdicts.len(), count("failure"), count("error"));
    let cases: String = verdicts.iter().map(case).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="tesla verify" tests="{tests}" failures="{failures}" errors="{errors}" time="{seconds:.3}">
    <properties>
      <property name="seed" value="{seed}"/>
      <property name="engine" value="{engine}"/>
    </properties>
{cases}  </testsuite>
</testsuites>
"#
    )
}

fn case(verdict: &Verdict) -> String {
    let Verdict { property, outcome, seconds, .. } = verdict;
    let (block, name) = (escape(property.block), escape(&property.name()));
    let start = format!(r#"    <testcase classname="{block}" name="{name}" time="{seconds:.3}""#);
    let Err(failure) = outcome else { return format!("{start}/>\n") };
    let (first, all) = (escape(failure.0.lines().next().unwrap_or("")), escape(&failure.0));
    let tag = tag(verdict);
    format!("{start}>\n      <{tag} message=\"{first}\">{all}</{tag}>\n    </testcase>\n")
}

/// The element for a property that did not hold.
fn tag(verdict: &Verdict) -> &'static str {
    if verdict.lacks_a_tool() {
        "error"
    } else if verdict.only_differs() {
        "skipped"
    } else {
        "failure"
    }
}

fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML has no way to say most control characters.
    text.replace('"', "&quot;").replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "?")
}

#[cfg(test)]
mod tests {
    use crate::harness::{Failure, Property};

    use super::*;

    #[test]
    fn a_failure_stays_text() {
        let outcome = Err(Failure("a < \"b\"\n\u{1b}&c".into()));
        let verdict =
            Verdict { property: Property::all()[0], outcome, counts: [].into(), seconds: 0.0 };
        let xml = write(&[verdict], 7, EngineKind::Fast, 0.0);
        assert!(xml.contains(r#"tests="1" failures="1""#), "{xml}");
        let wanted = "message=\"a &lt; &quot;b&quot;\">a &lt; &quot;b&quot;\n?&amp;c</failure>";
        assert!(xml.contains(wanted), "{xml}");
    }
}
