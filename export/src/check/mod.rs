//! Checks of a whole design: loops across blocks, clocks, crossings and logic depth.
//!
//! [`Netlist::lower`] has already refused what is wrong within one module.

mod clocks;
mod crossings;
mod depth;
mod flat;
mod latency;
mod loops;

use std::fmt;

use crate::Faults;
use crate::netlist::Netlist;

/// Checks a design and, if it is sound, measures it.
pub fn check(netlist: &Netlist) -> Result<Report, Faults> {
    let flat = flat::Flat::new(netlist);
    let (clock_pins, mut faults) = clocks::check(&flat);
    let order = match loops::order(&flat) {
        Ok(order) => order,
        Err(loops) => return Err(Faults::new([faults, loops].concat())),
    };
    let domains = crossings::Domains::find(&flat, &order, &mut faults);
    if !faults.is_empty() {
        return Err(Faults::new(faults));
    }
    let top = netlist.top();
    let domain_of = |&id| domains.only(flat.vertex(0, id));
    Ok(Report {
        size: Size::of(netlist),
        depths: depth::deepest(&flat, &order, &domains),
        latencies: latency::between_ports(&flat),
        input_domains: top.inputs.iter().map(domain_of).collect(),
        output_domains: top.outputs.iter().map(domain_of).collect(),
        crossings: domains.crossings,
        clock_pins,
    })
}

/// What the checks found out about a sound design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How much there is.
    pub size: Size,
    /// Every place where a value enters a domain from outside it.
    pub crossings: Vec<Crossing>,
    /// The deepest logic of each domain.
    pub depths: Vec<Depth>,
    /// Each input port of the top with each output port that it can affect.
    pub latencies: Vec<Latency>,
    /// Each clock's domain and top-level input pin.
    pub clock_pins: Vec<(&'static str, usize)>,
    /// The domain of each of the top's input pins; none if it reaches no state but synchronisers.
    pub input_domains: Vec<Option<&'static str>>,
    /// The domain of each output pin; none if it depends on no state.
    pub output_domains: Vec<Option<&'static str>>,
}

/// The shortest way from one port to another. A stream is one port, and its `ready` is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latency {
    /// The input. Of a list of ports, only the first is named.
    pub from: String,
    /// The output, likewise.
    pub to: String,
    /// The clock edges, of any domain, that a change needs at least.
    pub edges: usize,
}

/// Totals over all instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    /// Distinct modules.
    pub modules: usize,
    /// Their instances, the top included.
    pub instances: usize,
    /// Flip-flops.
    pub register_bits: usize,
    /// Bits of RAM.
    pub ram_bits: usize,
    /// Bits of ROM.
    pub rom_bits: usize,
}

/// A synchroniser or a dual-clock RAM.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crossing {
    /// The path of the synchroniser's first register, or of the RAM.
    pub name: String,
    /// Where the value comes from.
    pub from: Origin,
    /// The domain that it enters.
    pub to: &'static str,
    /// It is a RAM.
    pub is_ram: bool,
}

/// Where a crossing's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// State of this domain.
    Domain(&'static str),
    /// The top's input pin of this index.
    Pin(usize),
}

/// The longest combinational path that ends in a domain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Depth {
    /// The domain; none for a path that only links pins.
    pub domain: Option<&'static str>,
    /// An estimate of its length in two-input gates, before any synthesis.
    pub levels: usize,
    /// The named signals on it, each with the levels up to there.
    pub path: Vec<(String, usize)>,
}

impl Size {
    fn of(netlist: &Netlist) -> Self {
        let mut size = Self { modules: netlist.modules().len(), ..Self::default() };
        for (module, count) in netlist.modules().iter().zip(netlist.instance_counts()) {
            size.instances += count;
            size.register_bits +=
                count * module.registers.iter().map(|r| module[r.q].width).sum::<usize>();
            for memory in &module.memories {
                let width: usize = memory.read_data.iter().map(|&id| module[id].width).sum();
                let total =
                    if memory.write.is_some() { &mut size.ram_bits } else { &mut size.rom_bits };
                *total += count * memory.depth * width;
            }
        }
        size
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Size { modules, instances, register_bits, ram_bits, rom_bits } = self.size;
        writeln!(f, "modules         {modules} distinct, {instances} in all")?;
        writeln!(f, "state, in bits  {register_bits} register, {ram_bits} RAM, {rom_bits} ROM")?;
        writeln!(f, "drivers         one for each signal")?;
        writeln!(f, "latches         none")?;
        writeln!(f, "loops           none")?;
        let rams = self.crossings.iter().filter(|crossing| crossing.is_ram).count();
        let flops = self.crossings.len() - rams;
        writeln!(
            f,
            "crossings       all sound: {flops} by synchroniser, {rams} by dual-clock RAM"
        )?;
        for Depth { domain, levels, path } in &self.depths {
            let place =
                domain.map_or("from pin to pin".into(), |name| format!("of the {name} clock"));
            writeln!(f, "\nlogic depth {place}: {levels} gate levels")?;
            path.iter().try_for_each(|(name, level)| writeln!(f, "{level:6}  {name}"))?;
        }
        Ok(())
    }
}
