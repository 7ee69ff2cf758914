//! Finds the rough place of every unit, in the manner of Lu and others' ePlace.
//!
//! Units start in the middle of the chip, and roll down a slope: nets pull them together, and a
//! field that grows from step to step pushes them apart.

use fastrand::Rng;

use crate::congestion::Congestion;
use crate::design::{Design, Shape, Unit};
use crate::device::{HEIGHT, NS_PER_TILE, SLOTS, Site, Tile, WIDTH};
use crate::field::Field;
use crate::spread::{Item, Room};
use crate::timing::{self, Timing};
use crate::{Error, Progress, Watcher, between, tell};

type Pair = [f32; 2];

const ROUNDS: usize = 300;
/// The steps for which prices and anchors hold.
const STEPS_A_ROUND: usize = 5;

/// The field's strength, in the first round and the last.
const REPULSION: (f32, f32) = (0.0001, 10.0);
/// The stiffness of the springs to the anchors, likewise.
const TIE: (f32, f32) = (0.003, 3.0);
/// Over how many tiles the nets' boxes are smoothed, when no logic overlaps and when all does.
const BLUR: (f32, f32) = (0.3, 60.0);

/// How much a flip-flop without a LUT crowds the others, in LUTs.
const FLIP_FLOP_AREA: f32 = 0.25;
/// What logic grows by for each unit of toll, to leave more wires for it.
const INFLATION: f32 = 0.1;

const MOMENTUM: f32 = 0.9;
/// In tiles a step.
const TOP_SPEED: f32 = 2.0;

#[derive(Clone, Default)]
struct Body {
    position: Pair,
    velocity: Pair,
    force: Pair,
    /// How fast the force changes with the position. As the mass, it lets all settle equally fast.
    stiffness: f32,
    /// The congestion that it has lately been in.
    toll: f32,
    /// Where there is room for it, unless the field sees to that.
    anchor: Option<Pair>,
}

impl Body {
    fn push(&mut self, force: Pair, stiffness: f32) {
        self.force = [self.force[0] + force[0], self.force[1] + force[1]];
        self.stiffness += stiffness;
    }
}

/// The tile that each unit wants to start in.
pub fn place(
    design: &Design,
    timing: &mut Timing,
    random: &mut Rng,
    watcher: Watcher,
) -> Result<Vec<Tile>, Error> {
    let start = |unit: &Unit| match unit.kind {
        Shape::Fixed(tile) => [tile.x, tile.y].map(f32::from),
        _ => [WIDTH, HEIGHT].map(|size| (0.45 + 0.1 * random.f32()) * size as f32),
    };
    let bodies =
        design.units.iter().map(start).map(|position| Body { position, ..Body::default() });
    let mut swarm = Swarm { design, bodies: bodies.collect(), points: vec![], field: Field::new() };
    let (mut congestion, mut overflow) = (Congestion::new(), 1.0);
    for round in 0..ROUNDS {
        let done = round as f32 / ROUNDS as f32;
        let blur = between(BLUR, overflow);
        swarm.anchor();
        for _ in 0..STEPS_A_ROUND {
            swarm.locate();
            swarm.pull_nets(blur);
            swarm.pull_links(timing, blur);
            swarm.pull_anchors(between(TIE, done));
            overflow = swarm.repel(between(REPULSION, done));
            swarm.roll();
        }

        let tiles: Vec<_> = swarm.points.iter().copied().map(Tile::nearest).collect();
        let wire = congestion.update(&design.nets, &tiles, 1.0);
        // Until the cells have spread, neither paths nor crowds mean anything.
        let has_spread = overflow < 0.5;
        let lateness = timing.analyse(&tiles, if has_spread { timing::STEP } else { 1.0 });
        if has_spread {
            timing.reprice();
            for body in &mut swarm.bodies {
                body.toll += 0.03 * (congestion.toll(Tile::nearest(body.position)) - body.toll);
            }
        }
        tell(watcher, Progress { stage: "spreading", done, wire, lateness })?;
    }
    swarm.anchor();
    Ok(swarm.bodies.iter().map(|it| Tile::nearest(it.anchor.unwrap_or(it.position))).collect())
}

struct Swarm<'a> {
    design: &'a Design,
    /// One for each unit.
    bodies: Vec<Body>,
    points: Vec<Pair>,
    field: Field,
}

impl Swarm<'_> {
    fn locate(&mut self) {
        self.points.clear();
        for (unit, Body { position: [x, y], .. }) in self.design.units.iter().zip(&self.bodies) {
            self.points.extend((0..unit.points.len()).map(|dx| [x + dx as f32, *y]));
        }
    }

    fn owner(&mut self, point: u32) -> &mut Body {
        &mut self.bodies[self.design.owners[point as usize] as usize]
    }

    /// Each side of a net's box pulls on the pins that are within about `blur` tiles of it.
    fn pull_nets(&mut self, blur: f32) {
        let mut shares: Vec<[f32; 4]> = vec![];
        for net in &self.design.nets {
            let sides = |&point: &u32| {
                let [x, y] = self.points[point as usize];
                [x, y, -x, -y]
            };
            shares.clear();
            shares.extend(net.points.iter().map(sides));
            let edges = shares
                .iter()
                .fold([f32::MIN; 4], |a, b| std::array::from_fn(|it| a[it].max(b[it])));
            let mut sums = [0.0; 4];
            for share in &mut shares {
                for side in 0..4 {
                    // Much like an exponential, and quicker.
                    let near = 1.0 / (1.0 + (edges[side] - share[side]) / (8.0 * blur));
                    share[side] = near.powi(8);
                    sums[side] += share[side];
                }
            }
            let scales = sums.map(|sum| net.weight / sum);
            for (&point, share) in net.points.iter().zip(&shares) {
                let [right, down, left, up] = std::array::from_fn(|it| share[it] * scales[it]);
                let stiffness = (right + left).max(down + up) / blur;
                self.owner(point).push([left - right, up - down], stiffness);
            }
        }
    }

    fn pull_links(&mut self, timing: &Timing, blur: f32) {
        for link in timing.urgent_links() {
            let [a, b] = link.ends.map(|point| self.points[point as usize]);
            let weight = link.price * NS_PER_TILE;
            let force = [0, 1].map(|axis| weight * softened(b[axis] - a[axis], blur));
            self.owner(link.ends[0]).push(force, weight / blur);
            self.owner(link.ends[1]).push(force.map(|it| -it), weight / blur);
        }
    }

    fn pull_anchors(&mut self, tie: f32) {
        for (unit, body) in self.design.units.iter().zip(&mut self.bodies) {
            let Some(anchor) = body.anchor else { continue };
            // A block has about a hundred pins to hold against.
            let stiffness = tie * if unit.kind == Shape::Single { 0.1 } else { 10.0 };
            body.push(
                [0, 1].map(|axis| stiffness * (anchor[axis] - body.position[axis])),
                stiffness,
            );
        }
    }

    /// Gives the share of the logic that still overlaps.
    fn repel(&mut self, strength: f32) -> f32 {
        let mut areas = vec![0.0; self.points.len()];
        for (unit, body) in self.design.units.iter().zip(&self.bodies) {
            let scale = 1.0 + INFLATION * body.toll.min(6.0);
            for (point, slots) in unit.points.clone().zip(unit.slots.chunks(SLOTS)) {
                areas[point] =
                    scale * if slots[0].lut { slots.len() as f32 } else { FLIP_FLOP_AREA };
            }
        }
        let overflow = self.field.solve(self.points.iter().copied().zip(areas.iter().copied()));
        for (point, area) in areas.into_iter().enumerate() {
            let (slope, density) = self.field.at(self.points[point]);
            let charge = strength * area;
            self.owner(point as u32).push(slope.map(|it| -charge * it), charge * density);
        }
        overflow
    }

    fn roll(&mut self) {
        for (unit, body) in self.design.units.iter().zip(&mut self.bodies) {
            let (force, mass) =
                (std::mem::take(&mut body.force), std::mem::take(&mut body.stiffness));
            if matches!(unit.kind, Shape::Fixed(_)) || mass == 0.0 {
                continue;
            }
            let limits = [WIDTH.saturating_sub(unit.points.len()), HEIGHT - 1];
            for axis in 0..2 {
                let velocity = MOMENTUM * body.velocity[axis] + force[axis] / (2.0 * mass);
                let velocity = velocity.clamp(-TOP_SPEED, TOP_SPEED);
                let position = (body.position[axis] + velocity).clamp(0.0, limits[axis] as f32);
                (body.velocity[axis], body.position[axis]) =
                    (position - body.position[axis], position);
            }
        }
    }

    /// Finds room for the blocks, and for the flip-flops that have no LUT.
    fn anchor(&mut self) {
        for site in [Site::Ram, Site::Multiplier, Site::Logic] {
            let item = |(index, unit): (usize, &Unit)| {
                let area = match unit.kind {
                    Shape::Block(its) if its == site => 1.0,
                    // The flip-flops that go with LUTs have the other half.
                    Shape::Single if site == Site::Logic && !unit.slots[0].lut => {
                        2.0 / SLOTS as f32
                    }
                    _ => return None,
                };
                Some(Item { unit: index, position: self.bodies[index].position, area })
            };
            let mut items: Vec<_> = self.design.units.iter().enumerate().filter_map(item).collect();
            Room::new(site).spread(&mut items);
            items.iter().for_each(|item| self.bodies[item.unit].anchor = Some(item.position));
        }
    }
}

/// The sign of a distance, rounded off within `blur` of zero.
fn softened(distance: f32, blur: f32) -> f32 {
    distance / (distance * distance + blur * blur).sqrt()
}
