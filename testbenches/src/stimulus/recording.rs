//! What passed over a block's ports, and the same as a table.

use tesla_export::netlist::leaves;
use tesla_hw::reflect::Shape;
use tesla_sim::engine::{Domains, Engine, EngineError, SignalInfo};

use super::value::{Value, show, show_words};
use super::{Pin, Role, Words, grid};

/// With more leaves in use than this, a table has a column for each port, not each leaf.
const LEAF_COLUMNS: usize = 12;

/// The ports of a block, edge by edge.
#[derive(Clone, Debug)]
pub(crate) struct Recording {
    pub ports: Vec<SignalInfo>,
    /// The leaves of the ports, in order.
    pub pins: Vec<Pin>,
    /// The block's clock domains.
    pub domains: Vec<String>,
    pub moments: Vec<Moment>,
}

/// The time in which no pin changes and the same clocks rise.
#[derive(Clone, Debug)]
pub(crate) struct Moment {
    /// Pins and their new values. An output has none while it is not valid.
    pub changes: Vec<(usize, Option<Words>)>,
    /// For each domain, whether its clock rises.
    pub rising: Vec<bool>,
    /// How often they rise. The last moment may have no edge.
    pub edges: usize,
}

/// Makes a [`Recording`].
pub(crate) struct Recorder {
    pub recording: Recording,
    domains: Vec<Domains>,
    now: Value,
}

impl Recorder {
    /// Records the top's ports, from where a reset leaves them.
    pub fn new(engine: &Engine) -> Result<Self, EngineError> {
        let ports = engine.ports();
        let pins = Pin::of_ports(engine, &ports, "")?;
        let is_used =
            |name: &&String| pins.iter().any(|pin| pin.role == Role::Clock((*name).clone()));
        let names: Vec<_> = engine.domain_names().iter().filter(is_used).cloned().collect();
        let domains = names.iter().map(|name| engine.domain(name)).collect::<Result<_, _>>()?;
        let at_rest = |pin: &Pin| {
            let mut words = vec![0; pin.shape.width().div_ceil(64)];
            words[0] = engine.reset_pins().contains(&(pin.name.clone(), false)).into();
            (pin.role != Role::Output).then_some(words)
        };
        let now = pins.iter().map(at_rest).collect();
        let recording = Recording { ports, pins, domains: names, moments: vec![] };
        Ok(Self { recording, domains, now })
    }

    /// Notes the pins as an edge of `domains` sees them, or with `None` as the run leaves them.
    pub fn sample(&mut self, engine: &Engine, domains: Option<Domains>) {
        let rises = |&own: &Domains| domains.is_some_and(|domains| domains.intersects(own));
        let rising: Vec<_> = self.domains.iter().map(rises).collect();
        if domains.is_some() && !rising.is_empty() && !rising.contains(&true) {
            return;
        }
        let mut changes = vec![];
        for (index, (pin, last)) in self.recording.pins.iter().zip(&mut self.now).enumerate() {
            let value = pin.meaning(engine);
            if value != *last {
                last.clone_from(&value);
                changes.push((index, value));
            }
        }
        match self.recording.moments.last_mut() {
            Some(last) if changes.is_empty() && last.rising == rising && domains.is_some() => {
                last.edges += 1;
            }
            _ => {
                let edges = domains.iter().count();
                self.recording.moments.push(Moment { changes, rising, edges });
            }
        }
    }
}

/// A column of a recording's table: a port, a leaf of one, or a signal that a check has named.
struct Column {
    name: String,
    shape: Shape,
    first_pin: usize,
    leaves: usize,
    is_input: bool,
}

impl Recording {
    /// The header and rows of a table that drives the inputs, and shows the outputs as seen. In the
    /// last row it expects a signal, if one is given with its shape and its right value.
    pub fn table(&self, expected: Option<(&str, &Shape, &[u64])>) -> String {
        let columns = self.columns();
        let mut titles = vec!["at".to_owned(), "step".to_owned()];
        let mut before = "";
        for Column { name, .. } in &columns {
            let stem = before.rsplit_once('.').map_or("", |(stem, _)| stem);
            let short = name.strip_prefix(stem).filter(|rest| rest.starts_with('.'));
            titles.push(short.unwrap_or(name).to_owned());
            before = name;
        }
        let (mut rows, mut at) = (vec![(titles, "")], 0);
        for moment in &self.moments {
            let mut changed = vec![None; self.pins.len()];
            moment.changes.iter().for_each(|(pin, value)| changed[*pin].clone_from(value));
            let cell = |column: &Column| {
                let text =
                    show(&column.shape, &changed[column.first_pin..][..column.leaves], false);
                if column.is_input { text } else { grid::with_seen("", &text) }
            };
            let cells =
                [at.to_string(), self.step(moment)].into_iter().chain(columns.iter().map(cell));
            rows.push((cells.collect(), ""));
            at += moment.edges;
        }
        if let Some((name, shape, words)) = expected {
            let index = columns.iter().position(|column| column.name == name).map(|at| at + 2);
            let index = index.unwrap_or_else(|| {
                rows.iter_mut().for_each(|row| row.0.push(String::new()));
                rows[0].0[columns.len() + 2] = name.into();
                columns.len() + 2
            });
            let last = rows.len() - 1;
            let cell = &mut rows[last].0[index];
            *cell = format!("{} {cell}", show_words(shape, words)).trim_end().into();
        }
        grid::align(&rows)
    }

    fn step(&self, moment: &Moment) -> String {
        let rising = self.domains.iter().zip(&moment.rising).filter(|it| *it.1);
        let names: Vec<_> = rising.map(|it| it.0.as_str()).collect();
        let count = if moment.edges == 1 { String::new() } else { moment.edges.to_string() };
        let names = if names.len() == self.domains.len() { String::new() } else { names.join("+") };
        format!("{count} {names}").trim().into()
    }

    /// The inputs that change, and then the outputs that are ever other than zero.
    fn columns(&self) -> Vec<Column> {
        let mut used = vec![false; self.pins.len()];
        for (pin, value) in self.moments.iter().flat_map(|moment| &moment.changes) {
            used[*pin] |=
                self.pins[*pin].role == Role::Input || value.iter().flatten().any(|&it| it != 0);
        }
        let by_leaf = used.iter().filter(|&&used| used).count() <= LEAF_COLUMNS;
        let (mut columns, mut first_pin) = (vec![], 0);
        for port in &self.ports {
            let pins = first_pin..first_pin + leaves(&port.shape).len();
            first_pin = pins.end;
            let column = |name: &str, shape: &Shape, first_pin: usize, leaves| {
                let is_input = self.pins[first_pin].role == Role::Input;
                Column { name: name.into(), shape: shape.clone(), first_pin, leaves, is_input }
            };
            if by_leaf || matches!(port.shape, Shape::Clock(_)) {
                let leaf = |at: usize| column(&self.pins[at].name, &self.pins[at].shape, at, 1);
                columns.extend(pins.filter(|&at| used[at]).map(leaf));
            } else if used[pins.clone()].contains(&true) {
                columns.push(column(&port.name, &port.shape, pins.start, pins.len()));
            }
        }
        columns.sort_by_key(|column| !column.is_input);
        columns
    }
}
