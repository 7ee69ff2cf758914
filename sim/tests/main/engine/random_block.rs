//! Random designs: a hierarchy of repeated modules with two clocks, registers and memories.
//!
//! A block's `update` is a plain evaluator of its expressions, and its `describe` the same expressions for
//! lowering. So the rust-hdl engine is the oracle for the other two.

use std::rc::Rc;

use tesla_hw::describe::{Address, Description};
use tesla_hw::prelude::*;
use tesla_hw::reflect::{BlockInfo, Kind, Member};

use super::Dice;
use super::random_expression::{Expression, Name};

const WIDTHS: [usize; 7] = [1, 1, 5, 16, 24, 33, 70];
const CLOCKS: [&str; 2] = ["fast", "slow"];

/// A part of some type that has `N` for one of the `WIDTHS`.
macro_rules! sized {
    ($width:expr, $part:expr) => {
        sized!($width, $part, 1, 5, 16, 24, 33, 70)
    };
    ($width:expr, $part:expr, $($n:literal),*) => {
        match $width {
            $($n => Rc::new(|| -> Box<dyn Part> {
                const N: usize = $n;
                Box::new($part)
            }) as Maker,)*
            _ => unreachable!(),
        }
    };
}

type Maker = Rc<dyn Fn() -> Box<dyn Part>>;

/// Sets the target, if the condition holds or there is none.
type Assignment = (Name, Option<Expression>, Expression);

#[derive(Default)]
pub struct Plan {
    name: &'static str,
    members: Vec<(&'static str, Maker)>,
    code: Vec<Assignment>,
    inputs: Vec<Name>,
    /// Each output, and whether it comes straight from a register.
    outputs: Vec<(Name, bool)>,
}

struct Planner<'a> {
    dice: &'a mut Dice,
    plan: Plan,
    /// What may be read without closing a loop.
    readable: Vec<Name>,
    /// Conditions are reused, as a design's valid bits are.
    conditions: Vec<Expression>,
    is_sheltered: bool,
}

impl Plan {
    pub fn random(seed: u64) -> Rc<Self> {
        Self::new(seed, false)
    }

    /// A design that threads can share: it has one clock, no reset, and registers at its pins.
    pub fn sheltered(seed: u64) -> Rc<Self> {
        Self::new(seed, true)
    }

    fn new(seed: u64, is_sheltered: bool) -> Rc<Self> {
        let mut dice = Dice::new(seed);
        let mut plans: Vec<Rc<Self>> = vec![];
        for name in ["Leaf", "Middle", "Top"] {
            let (plan, readable, conditions) = (Self { name, ..Self::default() }, vec![], vec![]);
            let planner = Planner { dice: &mut dice, plan, readable, conditions, is_sheltered };
            plans.push(Rc::new(planner.run(&plans)));
        }
        plans.remove(2)
    }

    pub fn build(self: &Rc<Self>) -> Box<dyn Part> {
        let members = self.members.iter().map(|(_, make)| make()).collect();
        Box::new(RandomBlock { plan: self.clone(), members })
    }
}

impl Planner<'_> {
    fn run(mut self, below: &[Rc<Plan>]) -> Plan {
        self.plan
            .members
            .push((CLOCKS[0], Rc::new(|| Box::new(Signal::<In, Clk<Shader>>::default()))));
        self.plan
            .members
            .push((CLOCKS[1], Rc::new(|| Box::new(Signal::<In, Clk<Core>>::default()))));
        for _ in 0..3 {
            let width = self.dice.pick(&WIDTHS);
            let input = self.member("i", width, sized!(width, Signal::<In, Bits<N>>::default()));
            self.plan.inputs.push(input.clone());
            self.readable.push(input);
        }
        let has_registered_pins = self.is_sheltered && below.len() == 2;
        if has_registered_pins {
            [(); 4].map(|()| self.registers()).iter().for_each(|twins| self.load(twins));
            self.readable.drain(..self.plan.inputs.len());
            self.conditions.clear();
        }
        let registers: Vec<_> = (0..2 + self.dice.below(5)).map(|_| self.registers()).collect();
        let memories = [(); 3].map(|()| self.memory());
        self.locals();
        for child in below {
            self.children(child, below.len() == 2 && child.name == "Leaf");
            self.locals();
        }
        let width = registers[0][0].1.width;
        self.output(width, Some(&registers[0][0].1));
        for _ in (0..2).filter(|_| !has_registered_pins) {
            let width = self.dice.pick(&WIDTHS);
            self.output(width, None);
        }
        memories.iter().flatten().for_each(|input| self.drive(input, 1));
        // The last shares all but its write enable and data with the first, as a word's bytes do.
        for index in [0, 1, 3].into_iter().filter(|&i| i < memories[0].len().min(memories[2].len()))
        {
            let value = self.expression(memories[0][index].width, 1);
            self.plan
                .code
                .extend([0, 2].map(|m| (memories[m][index].clone(), None, value.clone())));
        }
        registers.iter().for_each(|twins| self.load(twins));
        self.plan
    }

    fn member(&mut self, kind: &str, width: usize, make: Maker) -> Name {
        let index = self.plan.members.len();
        self.plan.members.push((format!("{kind}{index}").leak(), make));
        Name { route: vec![index], width }
    }

    fn clock(&mut self, target: Name, domain: usize) {
        let clock = Name { route: vec![domain], width: 2 };
        self.plan.code.push((target, None, Expression::name(&clock)));
    }

    fn expression(&mut self, width: usize, depth: usize) -> Expression {
        Expression::random(self.dice, &self.readable, width, depth)
    }

    fn condition(&mut self) -> Option<Expression> {
        if self.conditions.is_empty() || self.dice.below(3) == 0 {
            let condition = self.expression(1, 2);
            self.conditions.push(condition);
        }
        Some(self.dice.pick(&self.conditions))
    }

    fn drive(&mut self, target: &Name, depth: usize) {
        for branch in 0..=self.dice.below(depth + 1) {
            let condition = if branch == 0 { None } else { self.condition() };
            let value = self.expression(target.width, depth);
            self.plan.code.push((target.clone(), condition, value));
        }
    }

    fn locals(&mut self) {
        for _ in 0..2 + self.dice.below(4) {
            let width = self.dice.pick(&WIDTHS);
            let local = self.member("l", width, sized!(width, Signal::<Local, Bits<N>>::default()));
            self.drive(&local, 3);
            self.readable.push(local);
        }
    }

    fn output(&mut self, width: usize, register: Option<&Name>) {
        let output = self.member("o", width, sized!(width, Signal::<Out, Bits<N>>::default()));
        match register {
            Some(q) => self.plan.code.push((output.clone(), None, Expression::name(q))),
            None => self.drive(&output, 2),
        }
        self.plan.outputs.push((output, register.is_some()));
    }

    /// The `d` and `q` of one or two registers that will load the same, perhaps on other clocks.
    fn registers(&mut self) -> Vec<(Name, Name)> {
        let width = self.dice.pick(&WIDTHS);
        let register = |_| {
            let (domain, make) = match if self.is_sheltered { 1 } else { self.dice.below(6) } {
                0 => (1, sized!(width, Reg::<Core, Bits<N>>::default())),
                1 => (0, sized!(width, Reg::<Shader, Bits<N>>::without_reset())),
                2 => (0, sized!(width, Reg::<Shader, Bits<N>>::reset_to(1.into()))),
                _ => (0, sized!(width, Reg::<Shader, Bits<N>>::default())),
            };
            let cell = self.member("r", width, make);
            self.clock(pin(&cell, 0, 2), domain);
            self.readable.push(pin(&cell, 2, width));
            (pin(&cell, 1, width), pin(&cell, 2, width))
        };
        (0..1 + width % 2).map(register).collect()
    }

    fn load(&mut self, twins: &[(Name, Name)]) {
        let width = twins[0].0.width;
        self.plan.code.extend(twins.iter().map(|(d, q)| (d.clone(), None, Expression::name(q))));
        for _ in 0..=self.dice.below(2) {
            let condition = if self.dice.below(4) == 0 { None } else { self.condition() };
            let depth = self.dice.below(4);
            let value = self.expression(width, depth);
            self.plan
                .code
                .extend(twins.iter().map(|t| (t.0.clone(), condition.clone(), value.clone())));
        }
    }

    /// A RAM or a ROM; gives its inputs.
    fn memory(&mut self) -> Vec<Name> {
        let (width, is_ram) = (self.dice.pick(&WIDTHS), self.dice.below(4) > 0);
        let make = match is_ram {
            true => sized!(width, Ram::<Shader, Bits<N>, 3>::new(4)),
            false => sized!(
                width,
                Rom::<Shader, Bits<N>, 3>::new(|i| Wire::load(&[!0 / (i as u64 + 7); 2], 0))
            ),
        };
        let cell = self.member("m", width, make);
        self.clock(pin(&cell, 0, 2), 0);
        self.readable.push(pin(&cell, 3, width));
        let read = [("read", 1, 1), ("read_address", 2, 3)];
        let write = [("write", 4, 1), ("write_address", 5, 3), ("write_data", 6, width)];
        let pins = read.iter().chain(write.iter().filter(|_| is_ram));
        pins.map(|&(_, index, width)| pin(&cell, index, width)).collect()
    }

    /// Instances that may read one another's registers, and in a chain all outputs.
    fn children(&mut self, plan: &Rc<Plan>, many: bool) {
        let count = if many { self.dice.pick(&[0, 1, 9, 18]) } else { 1 + self.dice.below(5) };
        let child = |_| {
            let plan = plan.clone();
            self.member("c", 0, Rc::new(move || plan.build()))
        };
        let children: Vec<Name> = (0..count).map(child).collect();
        let port = |child: &Name, port: &Name| pin(child, port.route[0], port.width);
        let outputs = |child: &Name, registered: bool| -> Vec<Name> {
            plan.outputs.iter().filter(|o| o.1 == registered).map(|o| port(child, &o.0)).collect()
        };
        self.readable.extend(children.iter().flat_map(|child| outputs(child, true)));
        let chained = self.dice.below(4) == 0;
        for child in &children {
            (0..2).for_each(|domain| self.clock(pin(child, domain, 2), domain));
            for input in &plan.inputs {
                let depth = self.dice.below(2);
                self.drive(&port(child, input), depth);
            }
            self.readable.extend(outputs(child, false).into_iter().filter(|_| chained));
        }
        self.readable.extend(children.iter().flat_map(|child| outputs(child, false)));
    }
}

fn pin(cell: &Name, index: usize, width: usize) -> Name {
    Name { route: vec![cell.route[0], index], width }
}

struct RandomBlock {
    plan: Rc<Plan>,
    members: Vec<Box<dyn Part>>,
}

impl RandomBlock {
    fn signal(&self, name: &Name) -> &dyn Part {
        name.route.iter().fold(self as &dyn Part, |p, &i| p.member(i).unwrap().part)
    }

    fn read(&self, name: &Name) -> u128 {
        self.signal(name).value().iter().rev().fold(0, |high, &word| high << 64 | u128::from(word))
    }
}

impl Logic for RandomBlock {
    fn update(&mut self) {
        for (target, condition, value) in &self.plan.clone().code {
            if condition.as_ref().is_none_or(|c| c.evaluate(&|name| self.read(name)) == 1) {
                let value = value.evaluate(&|name| self.read(name));
                let block: &mut dyn Part = self;
                let part = target.route.iter().fold(block, |p, &i| p.member_mut(i).unwrap());
                part.drive(&[value as u64, (value >> 64) as u64]);
            }
        }
    }

    fn describe(&self, out: &Description) {
        let address = |name: &Name| Address::of(self.signal(name));
        for (target, condition, value) in &self.plan.code {
            let test =
                condition.as_ref().map_or(out.constant(true), |it| it.describe(out, &address));
            let start = out.open();
            out.assign(out.next(address(target)), value.describe(out, &address));
            out.lazy(true, test, out.close(start, out.constant(true)));
        }
    }
}

impl Part for RandomBlock {
    fn blank() -> Self {
        Self { plan: Rc::default(), members: vec![] }
    }

    fn kind(&self) -> Kind {
        let (name, role) = (self.plan.name, Role::Crossing);
        Kind::Block(BlockInfo {
            name,
            full_name: name,
            doc: "",
            file: file!(),
            line: line!(),
            role,
        })
    }

    fn logic(&self) -> Option<&dyn Logic> {
        Some(self)
    }

    fn evaluate(&mut self) {
        self.update();
    }

    fn member(&self, index: usize) -> Option<Member<'_>> {
        let part = &**self.members.get(index)?;
        Some(Member { name: self.plan.members[index].0, doc: "", is_arbitrated: false, part })
    }

    fn member_mut(&mut self, index: usize) -> Option<&mut dyn Part> {
        Some(&mut **self.members.get_mut(index)?)
    }
}
