//! What all our pictures share.

/// A text near the start of every picture, by which it is known as ours.
pub const SVG_MARK: &str = "Drawn by tesla-rtl";

/// The width of a character in the common monospaced fonts, at the pictures' size of 12.
pub const CHARACTER: f64 = 7.25;

const STYLE: &str = "text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1f2937}\
    .title{font-weight:bold;font-size:13px}.faint{fill:#6b7280}\
    .middle{text-anchor:middle}.end{text-anchor:end}.grid{stroke:#e5e7eb;fill:none}";

/// A picture being drawn, from the back to the front.
#[derive(Default)]
pub struct Svg(String);

impl Svg {
    pub fn text(&mut self, class: &str, x: f64, y: f64, text: &str) {
        let text = escape(text);
        self.0 += &format!("<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\">{text}</text>\n");
    }

    pub fn path(&mut self, class: &str, steps: &str) {
        if !steps.is_empty() {
            self.0 += &format!("<path class=\"{class}\" d=\"{steps}\"/>\n");
        }
    }

    pub fn rectangle(&mut self, class: &str, x: f64, y: f64, width: f64, height: f64) {
        self.path(class, &format!("M{x:.1} {y:.1}h{width:.1}v{height:.1}H{x:.1}z"));
    }

    /// The file. Its ground is white, so that it also reads on a dark page.
    pub fn finish(self, width: f64, height: f64, style: &str) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\">\n<!-- {SVG_MARK} -->\n\
             <style>{STYLE}{style}</style>\n\
             <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>\n{}</svg>\n",
            self.0
        )
    }
}

pub fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER
}

fn escape(text: &str) -> String {
    let illegal = |it: char| it.is_control() || it == '\u{fffe}' || it == '\u{ffff}';
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(illegal, "\u{fffd}")
}
