//! Estimates when each signal arrives, and from that what each connection's delay should cost.
//!
//! A register's input has a price, which is steeply higher the later its signal comes. Prices flow
//! back through the logic, and at each cell go mostly to the inputs that come last. Both follow
//! averages over many updates, since a path that has just been hurried would else be let go again.

use rustc_hash::FxHashMap;

use crate::design::{Design, NONE};
use crate::device::{Tile, load_delay, wire_delay};
use crate::packed::Packed;
use crate::{Error, cells};

/// An ordinary wire between two points.
pub struct Link {
    pub ends: [u32; 2],
    /// What a nanosecond on it costs, in tiles of wire.
    pub price: f32,
}

/// A net, or a register's input.
#[derive(Default)]
struct Node {
    launch: f32,
    arcs: Vec<Arc>,
}

/// The way from one node to the next: a link, unless the wire is dedicated, and then a cell.
struct Arc {
    from: usize,
    link: u32,
    delay: f32,
    /// By how much it is usually ahead of its node's last arc.
    lead: f32,
}

struct End {
    node: usize,
    period: f32,
    /// Its usual slack.
    slack: f32,
}

pub struct Timing {
    links: Vec<Link>,
    nodes: Vec<Node>,
    /// Each node comes after those that feed it.
    order: Vec<usize>,
    ends: Vec<End>,
    /// What all prices add up to, so that even a hopeless clock leaves the design routable.
    budget: f32,
}

/// The nanoseconds over which a price falls by a factor of e.
const SOFTNESS: f32 = 0.7;
/// What a nanosecond off every path is worth, in tiles of wire for each net.
const BUDGET: f32 = 0.7;
/// The share of the way that the averages move, once the cells have spread.
pub const STEP: f32 = 0.06;

impl Timing {
    pub fn new(
        packed: &Packed,
        design: &Design,
        megahertz: &dyn Fn(&str) -> f64,
    ) -> Result<Self, Error> {
        let mut nodes: Vec<Node> = packed.nets.iter().map(|_| Node::default()).collect();
        let (mut links, mut ends) = (vec![], vec![]);
        let (mut numbers, mut periods) = (FxHashMap::default(), FxHashMap::default());
        for (from, net) in packed.nets.iter().enumerate().filter(|it| !it.1.is_clock) {
            let Some((driver, _)) = net.driver else { continue };
            nodes[from].launch = cells::launch(&packed.cells[driver]);
            for &(load, pin) in &net.loads {
                let (cell, pin) = (&packed.cells[load], &packed.cells[load].pins[pin].0);
                let (mut link, mut loading) = (NONE, 0.0);
                if !cells::is_dedicated(cell, pin) {
                    let ends = [driver, load].map(|it| design.point(it));
                    link = *numbers.entry(ends).or_insert_with(|| {
                        links.push(Link { ends, price: 0.0 });
                        links.len() as u32 - 1
                    });
                    loading = load_delay(net.loads.len());
                }
                let arc = |delay: f32| Arc { from, link, delay: loading + delay, lead: 0.0 };
                for (index, (output, to)) in cell.pins.iter().enumerate() {
                    if packed.nets[*to].driver == Some((load, index)) {
                        nodes[*to].arcs.extend(cells::through(cell, pin, output).map(arc));
                    }
                }
                let Some((clock, set_up)) = cells::capture(cell, pin) else { continue };
                if let Some(clock) = cell.net(clock).filter(|&it| packed.nets[it].is_clock) {
                    let period = || (1000.0 / megahertz(&packed.nets[clock].name)) as f32;
                    let period = *periods.entry(clock).or_insert_with(period);
                    ends.push(End { node: nodes.len(), period, slack: 0.0 });
                    nodes.push(Node { launch: 0.0, arcs: vec![arc(set_up)] });
                }
            }
        }
        let order = sorted(&nodes).map_err(|net| {
            Error::Unsupported(format!("{} depends on a loop of logic", packed.nets[net].name))
        })?;
        let budget = BUDGET * design.nets.len() as f32;
        Ok(Self { links, nodes, order, ends, budget })
    }

    /// Those whose price is enough to outweigh the least of wire.
    pub fn urgent_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| link.price > 0.15)
    }

    /// The worst path's share of its period. The averages move this share of the way to these delays.
    pub fn analyse(&mut self, tiles: &[Tile], step: f32) -> f32 {
        let wire =
            |link: &Link| wire_delay(tiles[link.ends[0] as usize], tiles[link.ends[1] as usize]);
        let wires: Vec<_> = self.links.iter().map(wire).collect();
        let mut arrivals = vec![0.0; self.nodes.len()];
        for &index in &self.order {
            let Node { launch, arcs } = &mut self.nodes[index];
            let arrival = |arc: &Arc| {
                arrivals[arc.from] + arc.delay + wires.get(arc.link as usize).unwrap_or(&0.0)
            };
            let last = arcs.iter().map(arrival).fold(*launch, f32::max);
            arcs.iter_mut().for_each(|arc| arc.lead += step * (last - arrival(arc) - arc.lead));
            arrivals[index] = last;
        }
        for end in &mut self.ends {
            end.slack += step * (end.period - arrivals[end.node] - end.slack);
        }
        self.ends.iter().map(|end| arrivals[end.node] / end.period).fold(0.0, f32::max)
    }

    /// Sets the links' prices from the averages.
    pub fn reprice(&mut self) {
        let mut prices = vec![0.0; self.nodes.len()];
        let slacks = self.ends.iter().map(|end| end.slack);
        for (end, share) in self.ends.iter().zip(shares(slacks)) {
            prices[end.node] = self.budget * share;
        }
        self.links.iter_mut().for_each(|link| link.price = 0.0);
        for &index in self.order.iter().rev() {
            let (arcs, price) = (&self.nodes[index].arcs, prices[index]);
            for (arc, share) in arcs.iter().zip(shares(arcs.iter().map(|arc| arc.lead))) {
                prices[arc.from] += price * share;
                if let Some(link) = self.links.get_mut(arc.link as usize) {
                    link.price += price * share;
                }
            }
        }
    }
}

/// Divides a whole among some paths, by how much time each has to spare.
fn shares(spare: impl Iterator<Item = f32> + Clone) -> impl Iterator<Item = f32> {
    let least = spare.clone().fold(f32::MAX, f32::min);
    let weights = spare.map(move |it| ((least - it) / SOFTNESS).exp());
    let sum: f32 = weights.clone().sum();
    weights.map(move |weight| weight / sum)
}

/// The nodes in the order of their signals, or one that waits for a loop.
fn sorted(nodes: &[Node]) -> Result<Vec<usize>, usize> {
    let mut waiting: Vec<_> = nodes.iter().map(|node| node.arcs.len()).collect();
    let mut fed = vec![vec![]; nodes.len()];
    for (to, node) in nodes.iter().enumerate() {
        node.arcs.iter().for_each(|arc| fed[arc.from].push(to));
    }
    let mut order: Vec<_> = (0..nodes.len()).filter(|&node| waiting[node] == 0).collect();
    let mut done = 0;
    while let Some(&node) = order.get(done) {
        for &to in &fed[node] {
            waiting[to] -= 1;
            if waiting[to] == 0 {
                order.push(to);
            }
        }
        done += 1;
    }
    waiting.iter().position(|&count| count > 0).map_or(Ok(order), Err)
}
