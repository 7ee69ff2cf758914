//! Functions: their heads, scopes and instructions.

use std::collections::{BTreeMap, HashMap};

use tesla_isa::SourceLine;

use super::declaration::Shape;
use super::idiom::reduce_angles_without_doubles;
use super::lexer::Token;
use super::parser::Parser;
use super::{Declaration, Function, GRID_ID, Instruction, Linkage, Operand, StateSpace, Statement};
use crate::TURN_PRAGMA;
use crate::error::{Cause, Result};

/// A register in a declaration, or with a count, as in `%r<9>`, that many.
#[derive(Clone, Copy)]
pub struct RegisterName<'a> {
    name: &'a str,
    count: Option<u32>,
    shape: Shape,
}

/// The names between one pair of braces.
#[derive(Default)]
struct Scope<'a> {
    names: HashMap<String, Operand>,
    /// `%r<9>`, by prefix. Only the registers that are used get a number.
    ranges: HashMap<&'a str, (u32, Shape)>,
    /// Labels and lists of labels. They may be used before they are defined.
    labels: HashMap<&'a str, Operand>,
}

struct Body<'a> {
    function: Function,
    scopes: Vec<Scope<'a>>,
    source: Option<SourceLine>,
    /// It is a kernel with no list of parameters, from when they were declared in the body.
    declares_parameters: bool,
}

impl<'a> Body<'a> {
    fn declare(&mut self, RegisterName { name, count, shape }: RegisterName<'a>) {
        if let Some(count) = count {
            let innermost = self.scopes.len() - 1;
            self.scopes[innermost].ranges.insert(name, (count, shape));
        } else {
            let register = self.register(shape);
            self.bind(name, register);
        }
    }

    /// The function, once its last brace is closed.
    fn finish(mut self) -> Function {
        for (name, operand) in self.scopes.swap_remove(0).names {
            let lanes = if let Operand::Vector(lanes) = operand { lanes } else { vec![operand] };
            for (lane, operand) in lanes.into_iter().enumerate() {
                if let Operand::Register(index) = operand {
                    self.function.module_registers.insert((name.clone(), lane), index);
                }
            }
        }
        reduce_angles_without_doubles(&mut self.function);
        self.function
    }

    fn register(&mut self, shape: Shape) -> Operand {
        let mut scalar = || Operand::Register(self.function.add_register(shape.ty));
        match shape.lanes {
            1 => scalar(),
            lanes => Operand::Vector((0..lanes).map(|_| scalar()).collect()),
        }
    }

    fn bind(&mut self, name: &str, operand: Operand) -> Operand {
        let innermost = self.scopes.len() - 1;
        self.scopes[innermost].names.insert(name.to_owned(), operand.clone());
        operand
    }

    fn variable(&mut self, variable: Declaration) -> Operand {
        let operand =
            self.bind(&variable.name, Operand::Variable(self.function.variables.len(), 0));
        self.function.variables.push(variable);
        operand
    }

    fn find(&mut self, name: &str) -> Option<Operand> {
        // A register's number has at most ten digits.
        let letters = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let digits = letters.max(name.len().saturating_sub(10));
        for depth in (0..self.scopes.len()).rev() {
            if let Some(operand) = self.scopes[depth].names.get(name) {
                return Some(operand.clone());
            }
            let ranged = (digits..name.len()).find_map(|split| {
                let &(count, shape) = self.scopes[depth].ranges.get(&name[..split])?;
                (name[split..].parse::<u32>().ok()? < count).then_some(shape)
            });
            if let Some(shape) = ranged {
                let register = self.register(shape);
                self.scopes[depth].names.insert(name.to_owned(), register.clone());
                return Some(register);
            }
        }
        None
    }
}

impl<'a> Parser<'a> {
    /// A function, from `.entry` or `.func`. One without a body leaves no trace.
    pub fn function(&mut self, linkage: Linkage) -> Result<()> {
        let function = Function {
            name: String::new(),
            linkage,
            line: self.line(),
            is_kernel: self.advance() == Token::Dotted("entry"),
            parameters: Vec::new(),
            results: Vec::new(),
            registers: Vec::new(),
            module_registers: BTreeMap::new(),
            variables: Vec::new(),
            labels: 0,
            body: Vec::new(),
            max_threads: None,
            max_registers: None,
            flushes: self.flushes,
        };
        let scopes = vec![Scope::default()];
        let mut body = Body { function, scopes, source: None, declares_parameters: false };
        self.registers.iter().for_each(|&it| body.declare(it));
        body.scopes.push(Scope::default());
        body.function.results = self.parameters(&mut body)?;
        body.function.name = self.name()?.to_owned();
        body.function.parameters = self.parameters(&mut body)?;
        let is_kernel = body.function.is_kernel;
        body.declares_parameters =
            is_kernel && body.function.parameters.is_empty() && self.version < 2.0;
        self.tuning(&mut body.function)?;
        // nvcc 3 and 4 write no semicolon after a prototype.
        let is_bare = !is_kernel && matches!(self.token, Token::Dotted(_) | Token::End);
        if !is_bare && !self.eat(";") {
            self.scope(&mut body)?;
            self.unit.functions.push(body.finish());
        }
        Ok(())
    }

    fn parameters(&mut self, body: &mut Body) -> Result<Vec<Operand>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            if !body.function.is_kernel && parser.accept(Token::Dotted("reg")) {
                let register = body.register(parser.shape()?);
                return Ok(body.bind(parser.name()?, register));
            }
            if !parser.accept(Token::Dotted("param")) {
                return Err(parser.expected("`.param`"));
            }
            let shape = parser.shape()?;
            Ok(body.variable(parser.variable(StateSpace::Parameter, shape, Linkage::Private)?))
        })
    }

    /// The directives between a function's head and its body.
    fn tuning(&mut self, function: &mut Function) -> Result<()> {
        while let Token::Dotted(
            directive @ ("maxntid" | "reqntid" | "maxnreg" | "minnctapersm" | "maxnctapersm"
            | "noreturn" | "pragma"),
        ) = self.token
        {
            self.advance();
            match directive {
                "maxntid" | "reqntid" => {
                    let mut threads = self.count()?;
                    while self.eat(",") {
                        threads = threads.saturating_mul(self.count()?);
                    }
                    function.max_threads = Some(threads);
                }
                "maxnreg" => function.max_registers = Some(self.count()?),
                "noreturn" => {}
                "pragma" => self.skip_pragma(),
                // A number of blocks, or one for each target: `sm_10:2, sm_12:4`.
                _ => loop {
                    if self.second() == Token::Mark(":") {
                        self.name()?;
                        self.advance();
                    }
                    self.count()?;
                    if !self.eat(",") {
                        break;
                    }
                },
            }
        }
        Ok(())
    }

    fn scope(&mut self, body: &mut Body<'a>) -> Result<()> {
        self.expect("{")?;
        body.scopes.push(Scope::default());
        let first = body.function.body.len();
        while !self.eat("}") {
            match self.token {
                Token::Mark("{") => self.nested(|parser| parser.scope(body))?,
                Token::Mark(";") => drop(self.advance()),
                Token::Dotted(directive) => self.inner_directive(directive, body)?,
                Token::Name(_) if self.second() == Token::Mark(":") => self.label(body)?,
                _ => self.instruction(body)?,
            }
        }
        let labels = body.scopes.pop().unwrap_or_default().labels;
        if !labels.is_empty() {
            for statement in &mut body.function.body[first..] {
                if let Statement::Instruction(instruction) = statement {
                    instruction.operands.iter_mut().for_each(|it| resolve(it, &labels, true));
                }
            }
        }
        Ok(())
    }

    fn inner_directive(&mut self, directive: &str, body: &mut Body<'a>) -> Result<()> {
        if self.accept(Token::Dotted("loc")) {
            // Inside a header, the last line of the user's own is the best guess.
            body.source = self.location()?.or(body.source);
        } else if self.accept(Token::Dotted("pragma")) {
            if let Token::Text(text) = self.token
                && let Some(Ok(level)) = text.strip_prefix(TURN_PRAGMA).map(str::parse)
            {
                body.function.body.push(Statement::Turn(level));
            }
            self.skip_pragma();
        } else if self.accept(Token::Dotted("file")) {
            self.skip_file()?;
        } else if directive == "reg" {
            self.register_names()?.into_iter().for_each(|it| body.declare(it));
        } else if matches!(directive, "local" | "param") {
            for variable in self.variables(Linkage::Private)? {
                let variable = body.variable(variable);
                if directive == "param" && body.declares_parameters {
                    body.function.parameters.push(variable);
                }
            }
        } else {
            let linkage = self.linkage();
            for mut variable in self.variables(linkage)? {
                if linkage == Linkage::Private {
                    let unique = format!("{}#{}", variable.name, self.unit.variables.len());
                    body.bind(&variable.name, Operand::Symbol(unique.clone(), 0));
                    let own =
                        variable.relocations.iter_mut().filter(|it| it.symbol == variable.name);
                    own.for_each(|it| it.symbol.clone_from(&unique));
                    variable.name = unique;
                }
                self.unit.variables.push(variable);
            }
        }
        Ok(())
    }

    /// A whole declaration, from `.reg` to its semicolon.
    pub fn register_names(&mut self) -> Result<Vec<RegisterName<'a>>> {
        self.advance();
        let shape = self.shape()?;
        self.list(";", |parser| {
            let (name, mut count) = (parser.name()?, None);
            if parser.eat("<") {
                count = Some(parser.count()?);
                parser.expect(">")?;
            }
            Ok(RegisterName { name, count, shape })
        })
    }

    fn label(&mut self, body: &mut Body<'a>) -> Result<()> {
        let line = self.line();
        let name = self.name()?;
        self.advance();
        if let Some(debug) = &mut self.unit.debug {
            debug.labels.insert(name.to_owned(), line);
        }
        let meaning = match self.token {
            Token::Dotted("callprototype" | "calltargets") => {
                self.skip_past(";")?;
                Operand::Sink
            }
            Token::Dotted("branchtargets") => {
                self.advance();
                Operand::List(self.list(";", |it| Ok(Operand::Symbol(it.name()?.to_owned(), 0)))?)
            }
            _ => {
                body.function.body.push(Statement::Label(body.function.labels));
                body.function.labels += 1;
                Operand::Label(body.function.labels - 1)
            }
        };
        let innermost = body.scopes.len() - 1;
        if body.scopes[innermost].labels.insert(name, meaning).is_some() {
            let why = format!("the label `{name}` is defined twice");
            return Err(self.refuse(Cause::Invalid(why), line));
        }
        Ok(())
    }

    fn instruction(&mut self, body: &mut Body) -> Result<()> {
        let line = self.line();
        let guard = if self.eat("@") { Some(self.single_operand(body)?) } else { None };
        let Token::Name(name) = self.token else { return Err(self.expected("an instruction")) };
        let mut opcode = name.to_owned();
        self.advance();
        while let Token::Dotted(suffix) = self.token {
            opcode.extend([".", suffix]);
            self.advance();
            if suffix == "const" {
                self.skip_bank()?;
            }
        }
        let lists = name == "call";
        let mut operands = self.list(";", |parser| {
            if lists && parser.eat("(") {
                return Ok(Operand::List(parser.list(")", |parser| parser.operand(body))?));
            }
            parser.operand(body)
        })?;
        // At first a texture and its coordinates needed no brackets.
        if let ("tex", [_, Operand::Symbol(..), _]) = (name, &operands[..]) {
            let bracketed =
                operands.drain(1..).map(|it| Operand::Address(Box::new(it), 0)).collect();
            operands.push(Operand::List(bracketed));
        }
        let instruction = Instruction { guard, opcode, operands, line, source: body.source };
        body.function.body.push(Statement::Instruction(instruction));
        Ok(())
    }

    fn operand(&mut self, body: &mut Body) -> Result<Operand> {
        let first = self.single_operand(body)?;
        Ok(if self.eat("|") {
            Operand::List(vec![first, self.single_operand(body)?])
        } else {
            first
        })
    }

    fn single_operand(&mut self, body: &mut Body) -> Result<Operand> {
        if self.eat("{") {
            return Ok(Operand::Vector(self.list("}", |parser| parser.operand(body))?));
        }
        if self.eat("[") {
            // Only a texture access has several items between its brackets.
            let items = self.list("]", |parser| {
                Ok(Operand::Address(Box::new(parser.operand(body)?), parser.offset()?))
            })?;
            return Ok(<[_; 1]>::try_from(items).map_or_else(Operand::List, |[only]| only));
        }
        match (self.token, self.second()) {
            (Token::Mark("!"), Token::Name(_)) => {
                self.advance();
                match self.named(body)? {
                    Operand::Register(register) => Ok(Operand::Not(register)),
                    _ => Err(self.invalid("`!` needs a predicate register")),
                }
            }
            (Token::Name(name), _) if name != "WARP_SZ" => self.named(body),
            _ => self.constant().map(Operand::Number),
        }
    }

    fn named(&mut self, body: &mut Body) -> Result<Operand> {
        let name = self.name()?;
        let mut operand = match body.find(name) {
            Some(operand) => operand,
            None if name == "_" => Operand::Sink,
            None => Operand::Symbol(name.to_owned(), 0),
        };
        if name == GRID_ID && !self.unit.variables.iter().any(|it| it.name == name) {
            self.unit.variables.push(Declaration {
                name: name.to_owned(),
                space: StateSpace::Global,
                linkage: Linkage::Weak,
                bytes: 4,
                align: 4,
                data: Vec::new(),
                relocations: Vec::new(),
                line: self.line(),
            });
        } else if matches!(name, "%tid" | "%ntid" | "%ctaid" | "%nctaid") {
            let part = |axis| Operand::Symbol(format!("{name}.{axis}"), 0);
            operand = Operand::Vector(["x", "y", "z", "w"].map(part).into());
        }
        if let Token::Dotted(part) = self.token {
            let lane = "x y z w r g b a 0 1 2 3".split(' ').position(|it| it == part);
            operand = match (operand, lane) {
                (Operand::Vector(lanes), Some(lane)) if lane % 4 < lanes.len() => {
                    lanes[lane % 4].clone()
                }
                (Operand::Symbol(..), _) => Operand::Symbol(format!("{name}.{part}"), 0),
                _ => return Err(self.invalid(format!("`{name}` has no part `.{part}`"))),
            };
            self.advance();
        }
        if let Operand::Symbol(_, offset) | Operand::Variable(_, offset) = &mut operand {
            *offset = self.offset()?;
        }
        Ok(operand)
    }
}

/// Replaces the name of a label by the label, and that of a list of labels by the list.
fn resolve(operand: &mut Operand, labels: &HashMap<&str, Operand>, allow_list: bool) {
    if let Operand::Symbol(name, 0) = operand
        && let Some(meaning) = labels.get(name.as_str())
        && (allow_list || matches!(meaning, Operand::Label(_)))
    {
        *operand = meaning.clone();
    }
    if let Operand::List(items) = operand {
        items.iter_mut().for_each(|item| resolve(item, labels, false));
    }
}
