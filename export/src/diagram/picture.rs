//! Writes a laid-out diagram as SVG. All its text is made of Rust names, and needs no escaping.

use std::collections::BTreeSet;

use tesla_hdl::cells::{Core, Domain, Memory, Shader};

use super::layout::{Frame, LINE, Layout, Route, STACK, STUB, heading, width};
use super::links::Link;
use super::parts::Part;

const MARGIN: f64 = 20.0;
/// The room for the title and the legend.
const HEAD: f64 = 40.0;
const ARROW: f64 = 8.0;

const STYLE: &str = "text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#475569}\
    .title{font-size:16px;font-weight:bold;fill:#0f172a}\
    .name{font-size:13px;font-weight:bold;fill:#0f172a;text-anchor:middle}\
    .note{text-anchor:middle}.port{fill:#9f1239}.end{text-anchor:end}\
    .box{stroke:#334155;stroke-width:1.2}.link{fill:none;stroke:#64748b}.head{fill:#475569}\
    .halo{fill:none;stroke:#fff;stroke-width:5}.stub{fill:#9f1239;stroke:#9f1239}";

fn colour(domain: &str) -> &'static str {
    match domain {
        Core::NAME => "#bfdbfe",
        Shader::NAME => "#bbf7d0",
        Memory::NAME => "#fed7aa",
        _ => "#e9d5ff",
    }
}

const NO_STATE: &str = "#f1f5f9";

pub fn write(title: &str, parts: &[Part], links: &[Link], layout: &Layout) -> String {
    let domains: BTreeSet<_> = parts.iter().flat_map(|part| &part.domains).collect();
    let mut keys: Vec<_> = domains.iter().map(|it| (format!("{it} clock"), colour(it))).collect();
    if parts.iter().any(|part| part.domains.is_empty()) {
        keys.push(("no state".into(), NO_STATE));
    }
    let key_width = |key: &(String, &str)| width(&key.0, 11.0) + 34.0;
    let legend_width: f64 = keys.iter().map(key_width).sum();
    let inner = layout.width.max(width(title, 16.0) + legend_width + 16.0).ceil();
    let (whole, height) = (inner + 2.0 * MARGIN, layout.height + HEAD + MARGIN);

    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{whole}\" height=\"{height}\" \
         viewBox=\"0 0 {whole} {height}\">\n<style>{STYLE}</style>\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>\n"
    );
    svg += &text("title", MARGIN, 30.0, title);
    let mut x = MARGIN + inner - legend_width + 16.0;
    for key in &keys {
        svg += &rectangle(Frame { x: x + 6.0, y: 25.0, width: 12.0, height: 12.0 }, 2.0, key.1);
        svg += &text("key", x + 18.0, 29.0, &key.0);
        x += key_width(key);
    }
    let left = (MARGIN + (inner - layout.width) / 2.0).round();
    svg += &format!("<g transform=\"translate({left} {HEAD})\">\n");
    svg.extend(links.iter().zip(&layout.routes).map(|(link, route)| line(link, route, parts)));
    svg.extend(parts.iter().zip(&layout.boxes).map(|(part, frame)| block(part, *frame)));
    svg + "</g>\n</svg>\n"
}

fn text(class: &str, x: f64, y: f64, text: &str) -> String {
    format!("<text class=\"{class}\" x=\"{x:.0}\" y=\"{y:.0}\">{text}</text>\n")
}

/// The baseline of each of some lines that are centred on `y`.
fn baselines(lines: &[String], y: f64) -> impl Iterator<Item = (&String, f64)> {
    let first = y - LINE * (lines.len() as f64 - 1.0) / 2.0 + 4.0;
    lines.iter().enumerate().map(move |(index, line)| (line, first + LINE * index as f64))
}

fn rectangle(Frame { x, y, width, height }: Frame, radius: f64, fill: &str) -> String {
    let (left, top) = (x - width / 2.0, y - height / 2.0);
    format!(
        "<rect class=\"box\" x=\"{left:.0}\" y=\"{top:.0}\" width=\"{width:.0}\" \
         height=\"{height:.0}\" rx=\"{radius}\" fill=\"{fill}\"/>\n"
    )
}

fn block(part: &Part, frame: Frame) -> String {
    let mut svg = format!("<g id=\"{}\">\n", part.name);
    let colours: Vec<_> = part.domains.iter().map(|domain| colour(domain)).collect();
    let mut fill = colours.first().unwrap_or(&NO_STATE).to_string();
    if colours.len() > 1 {
        // A band for each domain.
        svg += &format!("<linearGradient id=\"{}.fill\">", part.name);
        for (index, colour) in colours.iter().enumerate() {
            for offset in [index, index + 1].map(|edge| 100 * edge / colours.len()) {
                svg += &format!("<stop offset=\"{offset}%\" stop-color=\"{colour}\"/>");
            }
        }
        svg += "</linearGradient>\n";
        fill = format!("url(#{}.fill)", part.name);
    }
    let shifts = if part.count > 1 { &[STACK, STACK / 2.0, 0.0][..] } else { &[0.0] };
    for shift in shifts {
        svg += &rectangle(Frame { x: frame.x + shift, y: frame.y + shift, ..frame }, 6.0, &fill);
    }
    let lines = [vec![heading(part)], part.notes.clone()].concat();
    for (index, (line, y)) in baselines(&lines, frame.y).enumerate() {
        svg +=
            &text(if index == 0 { "name" } else { "note" }, frame.x, y + index.min(1) as f64, line);
    }
    let stub = |x: f64, y: f64| {
        format!(
            "<path class=\"stub\" d=\"M{x:.0} {:.0}h{}v-2.5l5 2.5l-5 2.5v-2.5\"/>\n",
            y - 4.0,
            STUB - 7.0
        )
    };
    let (left, right) = (frame.x - frame.width / 2.0, frame.x + frame.width / 2.0 + shifts[0]);
    for (port, y) in baselines(&part.from_outside, frame.y) {
        svg += &(text("port end", left - STUB - 3.0, y, port) + &stub(left - STUB, y));
    }
    for (port, y) in baselines(&part.to_outside, frame.y) {
        svg += &(text("port", right + STUB + 3.0, y, port) + &stub(right + 1.0, y));
    }
    svg + "</g>\n"
}

fn line(link: &Link, route: &Route, parts: &[Part]) -> String {
    let [mut upper, mut lower] = [0, 1];
    if !route.descends {
        (upper, lower) = (lower, upper);
    }
    let [down, up] = [upper, lower].map(|end| !link.flows[end].ports.is_empty());
    let (first, last) = (route.stretches[0], route.stretches[route.stretches.len() - 1]);
    let inset = |has_head: bool| if has_head { ARROW - 1.0 } else { 0.0 };
    let mut steps = format!("M{} {:.0}", first.0, first.1 + inset(up));
    for pair in route.stretches.windows(2) {
        let ((from_x, _, from_y), (x, y, _)) = (pair[0], pair[1]);
        let middle = (from_y + y) / 2.0;
        steps += &format!("V{from_y:.0}C{from_x} {middle:.0} {x} {middle:.0} {x} {y:.0}");
    }
    steps += &format!("V{:.0}", last.2 - inset(down));
    let weight = match link.flows[0].bits + link.flows[1].bits {
        0..24 => 1.0,
        24..200 => 1.8,
        _ => 3.0,
    };
    let [upper, lower] = [upper, lower].map(|end| &parts[link.ends[end]].name);
    let sign = if up && down {
        "↔"
    } else if up {
        "←"
    } else {
        "→"
    };
    // The halo breaks the lines that this one crosses.
    let mut svg = format!(
        "<g><title>{upper} {sign} {lower}</title>\n<path class=\"halo\" d=\"{steps}\"/>\n\
         <path class=\"link\" stroke-width=\"{weight}\" d=\"{steps}\"/>\n"
    );
    for (shown, x, y, back) in [(up, first.0, first.1, ARROW), (down, last.0, last.2, -ARROW)] {
        if shown {
            svg += &format!("<path class=\"head\" d=\"M{x} {y:.0}l4.5 {back}h-9z\"/>\n");
        }
    }
    let (x, y) = route.label_at;
    svg.extend(baselines(&route.label, y).map(|(line, y)| text("label", x, y, line)));
    svg + "</g>\n"
}
