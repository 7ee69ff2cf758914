//! Gives each box, line and label its place.

use super::layers::{Layers, arrange};
use super::links::Link;
use super::parts::Part;

/// The height of a line of small text.
pub const LINE: f64 = 14.0;
/// How far the boxes of a stack stand out, to the right and down.
pub const STACK: f64 = 8.0;
/// The length of the arrow between a box and the name of one of the block's own ports.
pub const STUB: f64 = 20.0;
/// The space between neighbours in a layer.
const GAP: f64 = 16.0;
/// A flow names at most this many ports.
const MAX_PORTS: usize = 3;

/// The width of a text in a monospaced font of this size.
pub fn width(text: &str, size: f64) -> f64 {
    text.chars().count() as f64 * size * 0.61
}

fn widest(lines: &[String]) -> f64 {
    lines.iter().map(|line| width(line, 11.0)).fold(0.0, f64::max)
}

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The centre.
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub struct Route {
    /// Whether the link's first end is the upper one.
    pub descends: bool,
    /// Upright stretches from the top down, each an x with two y's. Curves join them.
    pub stretches: Vec<(f64, f64, f64)>,
    pub label: Vec<String>,
    /// The middle of the label's left edge.
    pub label_at: (f64, f64),
}

pub struct Layout {
    pub boxes: Vec<Frame>,
    pub routes: Vec<Route>,
    pub width: f64,
    pub height: f64,
}

/// The room that a vertex takes, from its centre.
#[derive(Clone, Copy, Default)]
struct Extent {
    left: f64,
    right: f64,
    height: f64,
}

pub fn heading(part: &Part) -> String {
    if part.count > 1 { format!("{} ×{}", part.name, part.count) } else { part.name.clone() }
}

fn stack(part: &Part) -> f64 {
    if part.count > 1 { STACK } else { 0.0 }
}

pub fn place(parts: &[Part], links: &[Link]) -> Layout {
    let layers = arrange(parts, links);
    let mut extents = vec![Extent::default(); layers.neighbours.len()];
    let mut boxes = vec![];
    for ((part, extent), [above, below]) in parts.iter().zip(&mut extents).zip(&layers.neighbours) {
        let text = width(&heading(part), 13.0).max(widest(&part.notes));
        let width = (text + 28.0).max(22.0 * (above.len().max(below.len()) + 1) as f64).max(96.0);
        let ports = part.from_outside.len().max(part.to_outside.len());
        let height = (LINE * part.notes.len() as f64 + 32.0).max(LINE * ports as f64 + 12.0);
        let beside =
            |ports: &[String]| if ports.is_empty() { 0.0 } else { STUB + 4.0 + widest(ports) };
        let left = width / 2.0 + beside(&part.from_outside);
        let right = width / 2.0 + beside(&part.to_outside) + stack(part);
        *extent = Extent { left, right, height: height + 2.0 * stack(part) };
        boxes.push(Frame { width, height, ..Frame::default() });
    }
    let descends = |link: usize| layers.chains[link][0] == links[link].ends[0];
    let labels: Vec<_> = (0..links.len()).map(|link| label(&links[link], descends(link))).collect();
    let labelled = place_labels(&layers, &labels, &mut extents);

    let x = columns(&layers, &extents);
    let (bands, height) = bands(&layers, &extents, &x);
    for (index, frame) in boxes.iter_mut().enumerate() {
        (frame.x, frame.y) = (x[index], (bands[index].0 + bands[index].1) / 2.0);
    }
    let route = |(link, label): (usize, Vec<String>)| {
        let chain = &layers.chains[link];
        let (upper, lower) = (chain[0], chain[chain.len() - 1]);
        let foot = |part: usize, side: usize, bend| {
            attachment(&boxes[part], &layers.neighbours[part][side], bend, &x)
        };
        let start = boxes[upper].y + boxes[upper].height / 2.0 + stack(&parts[upper]);
        let end = boxes[lower].y - boxes[lower].height / 2.0;
        let mut stretches = vec![(foot(upper, 1, chain[1]), start, bands[upper].1 + 8.0)];
        let bends = chain[1..chain.len() - 1].iter();
        stretches.extend(bends.map(|&bend| (x[bend], bands[bend].0, bands[bend].1)));
        stretches.push((foot(lower, 0, chain[chain.len() - 2]), bands[lower].0 - 8.0, end));
        let bend = labelled[link];
        let label_at = (x[bend] + 6.0, (bands[bend].0 + bands[bend].1) / 2.0);
        Route { descends: descends(link), stretches, label, label_at }
    };
    let routes = labels.into_iter().enumerate().map(route).collect();
    let width = x.iter().zip(&extents).map(|(x, extent)| x + extent.right).fold(0.0, f64::max);
    Layout { boxes, routes, width, height }
}

/// What flows down, then what flows up. Signs tell them apart, where there are both.
fn label(link: &Link, descends: bool) -> Vec<String> {
    let both = link.flows.iter().all(|flow| !flow.ports.is_empty());
    let mut lines = vec![];
    for (sign, flow) in [("↓", !descends), ("↑", descends)] {
        let (sign, ports) = (if both { sign } else { "" }, &link.flows[usize::from(flow)].ports);
        let shown = if ports.len() > MAX_PORTS { MAX_PORTS - 1 } else { ports.len() };
        lines.extend(ports[..shown].iter().map(|port| format!("{sign}{port}")));
        lines.extend((shown < ports.len()).then(|| format!("{sign}{} more", ports.len() - shown)));
    }
    lines
}

/// Puts each label beside the bend of its link whose layer has most room, and gives those bends.
fn place_labels(layers: &Layers, labels: &[Vec<String>], extents: &mut [Extent]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_by_key(|&link| layers.chains[link].len());
    let mut bends = vec![0; labels.len()];
    for link in order {
        let crowding = |bend: &usize| {
            let row = layers.rows.iter().filter(|row| row.contains(bend)).flatten();
            row.map(|&vertex| extents[vertex].right + GAP).sum::<f64>() as usize
        };
        let between_boxes = layers.chains[link].iter().copied().skip(1).step_by(2);
        bends[link] = between_boxes.min_by_key(crowding).expect("a link's ends are layers apart");
        let (right, height) = (widest(&labels[link]), LINE * labels[link].len() as f64);
        extents[bends[link]] = Extent { left: 0.0, right, height };
    }
    bends
}

/// Each vertex's x: as near to its neighbours as the order of its layer allows.
fn columns(layers: &Layers, extents: &[Extent]) -> Vec<f64> {
    let mut x = vec![0.0; extents.len()];
    for _ in 0..200 {
        for row in layers.rows.iter().chain(layers.rows.iter().rev()) {
            // Less their offsets in a tight row, the x's must not fall. Vertices that would break
            // this are pooled, each pool with a weighted sum, a weight and a size.
            let (mut offsets, mut pools) = (vec![], Vec::<(f64, f64, usize)>::new());
            let mut edge = 0.0;
            for &vertex in row {
                let offset = edge + extents[vertex].left;
                edge = offset + extents[vertex].right + GAP;
                offsets.push(offset);
                // A slight pull to the middle keeps the picture narrow.
                let others = layers.neighbours[vertex].iter().flatten();
                let weight = others.clone().count() as f64 + 0.05;
                let mut pool = (others.map(|&it| x[it]).sum::<f64>() - weight * offset, weight, 1);
                while let Some(last) = pools.pop_if(|last| last.0 / last.1 > pool.0 / pool.1) {
                    pool = (last.0 + pool.0, last.1 + pool.1, last.2 + pool.2);
                }
                pools.push(pool);
            }
            let shifts = pools.iter().flat_map(|pool| std::iter::repeat_n(pool.0 / pool.1, pool.2));
            for ((&vertex, offset), shift) in row.iter().zip(offsets).zip(shifts) {
                x[vertex] = offset + shift;
            }
        }
    }
    straighten(layers, extents, &mut x);
    let least = x.iter().zip(extents).map(|(x, extent)| x - extent.left).fold(f64::MAX, f64::min);
    x.iter().map(|x| (x - least).round()).collect()
}

/// Lines up as many of a link's bends as their neighbours leave room for.
fn straighten(layers: &Layers, extents: &[Extent], x: &mut [f64]) {
    let room = |bend: usize, x: &[f64]| {
        let (mut least, mut most) = (f64::MIN, f64::MAX);
        for pair in layers.rows.iter().flat_map(|row| row.windows(2)) {
            let apart = extents[pair[0]].right + GAP + extents[pair[1]].left;
            if pair[1] == bend {
                least = x[pair[0]] + apart;
            } else if pair[0] == bend {
                most = x[pair[1]] - apart;
            }
        }
        (least, most)
    };
    // Each link that moves may make room for another.
    for chain in std::iter::repeat_n(&layers.chains, 3).flatten() {
        let mut bends = &chain[1..chain.len() - 1];
        while let Some(&first) = bends.first() {
            let ((mut least, mut most), mut count) = (room(first, x), 1);
            while let Some((left, right)) = bends.get(count).map(|&bend| room(bend, x))
                && left.max(least) <= right.min(most)
            {
                (least, most, count) = (left.max(least), right.min(most), count + 1);
            }
            let mean = bends[..count].iter().map(|&bend| x[bend]).sum::<f64>() / count as f64;
            bends[..count].iter().for_each(|&bend| x[bend] = mean.max(least).min(most));
            bends = &bends[count..];
        }
    }
}

/// The top and bottom of each vertex's layer, and the whole height. Layers whose links go far
/// sideways are set further apart.
fn bands(layers: &Layers, extents: &[Extent], x: &[f64]) -> (Vec<(f64, f64)>, f64) {
    let (mut bands, mut y) = (vec![(0.0, 0.0); x.len()], 0.0);
    for row in &layers.rows {
        let reach = |&vertex: &usize| {
            layers.neighbours[vertex][0].iter().map(move |&above| (x[above] - x[vertex]).abs())
        };
        y += (20.0 + row.iter().flat_map(reach).fold(0.0, f64::max) / 9.0).min(64.0).round();
        let height = row.iter().map(|&vertex| extents[vertex].height).fold(0.0, f64::max);
        row.iter().for_each(|&vertex| bands[vertex] = (y, y + height));
        y += height;
    }
    (bands, y)
}

/// Where the link to `bend` meets a box: under or over the bend, as far as the others leave room.
fn attachment(frame: &Frame, bends: &[usize], bend: usize, x: &[f64]) -> f64 {
    const APART: f64 = 16.0;
    let mut sorted = bends.to_vec();
    sorted.sort_by(|a, b| x[*a].total_cmp(&x[*b]));
    let (mut at, right) = (frame.x - frame.width / 2.0, frame.x + frame.width / 2.0);
    for (index, &other) in sorted.iter().enumerate() {
        at = x[other].max(at + APART).min(right - APART * (sorted.len() - index) as f64);
        if other == bend {
            break;
        }
    }
    at.round()
}
