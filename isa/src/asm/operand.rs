//! Reads an instruction's operands, as its row of the table lists them.

use tesla_support::input::hint;

use super::token::{Result, Token, Tokens, is_name};
use super::value::{self, Symbol, Value};
use super::{Assembler, Reference, suffix};
use crate::config::MAX_THREADS;
use crate::graphics::shading::MAX_WORDS;
use crate::{
    BARRIERS, Barrier, CONSTANT_BANK_BYTES, Combine, Condition, Immediate, Instruction, Modifier,
    Op, Operand, Predicate, Register, Slot, Space, Special, WARP_SIZE, field,
};

/// The largest address offset.
const MAX_OFFSET: i64 = (1 << (field::IMMEDIATE.width - 1)) - 1;

impl Slot {
    /// How the manual and error messages write the operand.
    pub fn syntax(self) -> &'static str {
        match self {
            Self::D | Self::Data => "d",
            Self::A => "a",
            Self::B => "b",
            Self::C => "c",
            Self::Pd => "pd",
            Self::Ps => "ps",
            Self::Long => "immediate",
            Self::Special => "special",
            Self::Address => "[a + offset]",
            Self::Word => "[word]",
            Self::Barrier => "barrier, threads",
            Self::Target => "target",
            Self::Join => "join",
        }
    }

    /// The modifiers that negate the operand, invert it, halve it and clear its sign.
    pub(super) fn modifiers(self) -> [Option<Modifier>; 4] {
        use Modifier as M;
        match self {
            Self::A => [M::NegateA, M::InvertA, M::HalfA, M::AbsoluteA].map(Some),
            Self::B => [M::NegateB, M::InvertB, M::HalfB, M::AbsoluteB].map(Some),
            Self::C => [Some(M::NegateC), None, None, None],
            _ => [None; 4],
        }
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn instruction(&mut self, tokens: &mut Tokens<'a>) -> Result<Instruction> {
        let guard = tokens.accept("@").map_or(Ok(Condition::ALWAYS), |_| condition(tokens))?;
        let mnemonic = tokens.take();
        if !mnemonic.text.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return mnemonic.expected("an instruction");
        }
        let mut it = Instruction { guard, ..suffix::parse(mnemonic)? };
        let row = it.op.row();
        let alone =
            row.modifiers.contains(&Modifier::Combine) && it.modifiers.combine == Combine::Alone;
        let slots = &row.slots[..row.slots.len() - usize::from(alone)];
        let usage = || {
            let operands: Vec<_> = slots.iter().map(|slot| slot.syntax()).collect();
            format!("the form is `{}`", format!("{} {}", mnemonic.text, operands.join(", ")).trim())
        };
        for (index, &slot) in slots.iter().enumerate() {
            match tokens.peek() {
                end if end.is("") && slot == Slot::Join => break,
                end if end.is("") => return end.fail(format!("too few operands: {}", usage())),
                _ if index > 0 => tokens.expect(",")?,
                _ => {}
            }
            self.operand(slot, &mut it, tokens)?;
        }
        if tokens.peek().is(",") || slots.is_empty() && !tokens.peek().is("") {
            return tokens.peek().fail(format!("too many operands: {}", usage()));
        }
        it.encode().or_else(|error| mnemonic.fail(error.to_string()))?;
        Ok(it)
    }

    fn operand(&mut self, slot: Slot, it: &mut Instruction, tokens: &mut Tokens<'a>) -> Result<()> {
        match slot {
            Slot::D | Slot::Data => it.d = register(tokens.take())?,
            Slot::A | Slot::B | Slot::C => self.source(slot, it, tokens)?,
            Slot::Pd => it.pd = predicate(tokens.take())?,
            Slot::Ps => it.ps = condition(tokens)?,
            Slot::Long => it.b = Operand::Immediate(self.immediate(it.op, tokens)?),
            Slot::Special => it.special = special(tokens)?,
            Slot::Address => self.address(it, tokens)?,
            Slot::Word => {
                tokens.expect("[")?;
                let words = 0..=i64::from(MAX_WORDS) - 1;
                it.offset = self.symbols.integer(tokens, "a word", words)? as i32;
                tokens.expect("]")?;
            }
            Slot::Barrier => it.offset = self.barrier(tokens)?.offset(),
            Slot::Target | Slot::Join => {
                let label = tokens.take();
                if !is_name(label.text) {
                    return label.expected("a label");
                }
                self.references.push(Reference { pc: self.code.len(), slot, label });
            }
        }
        Ok(())
    }

    /// `3, 64` or `0, all`.
    fn barrier(&self, tokens: &mut Tokens) -> Result<Barrier> {
        let number = self.symbols.integer(tokens, "a barrier", 0..=i64::from(BARRIERS) - 1)? as u32;
        tokens.expect(",")?;
        if tokens.accept("all").is_some() {
            return Ok(Barrier { number, warps: 0 });
        }
        let (start, range) = (tokens.peek(), WARP_SIZE as i64..=MAX_THREADS as i64);
        let threads = self.symbols.integer(tokens, "a number of threads", range)? as usize;
        if !threads.is_multiple_of(WARP_SIZE) {
            return start
                .fail("a barrier waits for whole warps: a multiple of 32 threads, or `all`");
        }
        Ok(Barrier { number, warps: (threads / WARP_SIZE) as u32 })
    }

    /// A source with its decorations: `-|r1|`, `~r2`, `r3.hi`, `-(5)`.
    fn source(&mut self, slot: Slot, it: &mut Instruction, tokens: &mut Tokens) -> Result<()> {
        let [negate, invert, half, absolute] = slot.modifiers();
        let row = it.op.row();
        let check = |mark: Option<Token>, modifier: Option<Modifier>| match mark {
            Some(mark) if !modifier.is_some_and(|it| row.modifiers.contains(&it)) => {
                mark.fail(format!(
                    "`{}` allows no `{}` on operand {}",
                    row.mnemonic,
                    mark.text,
                    slot.syntax()
                ))
            }
            _ => Ok(mark.is_some()),
        };
        // The minus of a number is part of the number.
        let mut ahead = *tokens;
        let minus = ahead.accept("-").filter(|_| !self.is_value(ahead.take_stem()));
        let mut flag = check(minus.map(|_| tokens.take()), negate)?;
        flag |= check(tokens.accept("~"), invert)?;
        let bars = check(tokens.accept("|"), absolute)?;
        let brackets = tokens.accept("(").is_some();
        match slot {
            Slot::A => it.a = register(tokens.take_stem())?,
            Slot::B => it.b = self.flexible(it.op, tokens)?,
            _ => it.c = register(tokens.take_stem())?,
        }
        for (_, mark) in [(brackets, ")"), (bars, "|")].into_iter().filter(|it| it.0) {
            tokens.expect(mark)?;
        }
        if !check(tokens.accept(".lo"), half)? {
            flag |= check(tokens.accept(".hi"), half)?;
        }
        let m = &mut it.modifiers;
        match slot {
            Slot::A => (m.negate_a, m.absolute_a) = (flag, bars),
            Slot::B => (m.negate_b, m.absolute_b) = (flag, bars),
            _ => m.negate_c = flag,
        }
        Ok(())
    }

    fn is_value(&self, token: Token) -> bool {
        token.is_number()
            || token.is("inf")
            || token.is("nan")
            || matches!(self.symbols.get(token.text), Some(Symbol::Value(_)))
    }

    /// The operand `b`: a register, a word of constant memory or a number.
    fn flexible(&mut self, op: Op, tokens: &mut Tokens) -> Result<Operand> {
        let mut ahead = *tokens;
        let first = ahead.take_stem();
        let (base, bytes) = if let Some(register) = value::register(first.text) {
            *tokens = ahead;
            return Ok(register.into());
        } else if let Some(Symbol::Parameter(index)) = self.symbols.get(first.text) {
            let parameter = &self.kernel.parameters[index];
            (parameter.offset, parameter.bytes)
        } else if let Some(base) = bank(first) {
            (base, CONSTANT_BANK_BYTES)
        } else {
            let bits = self.immediate(op, tokens)?;
            return match op.row().immediate.compress(bits) {
                Some(_) => Ok(Operand::Immediate(bits)),
                None => self.literal(first, bits).map(Operand::Constant),
            };
        };
        *tokens = ahead;
        let mut offset = 0;
        if bank(first).is_some() || tokens.peek().is("[") {
            tokens.expect("[")?;
            let what = format!("a byte offset in `{}`", first.text);
            offset = self.symbols.integer(tokens, &what, 0..=i64::from(bytes) - 1)? as u32;
            tokens.expect("]")?;
        }
        if !(base + offset).is_multiple_of(4) {
            return first.fail("a constant operand's address must be a multiple of 4");
        }
        Ok(Operand::Constant(base + offset))
    }

    fn immediate(&self, op: Op, tokens: &mut Tokens) -> Result<u32> {
        let start = tokens.peek();
        let value = self.symbols.expression(tokens)?;
        if op.row().immediate == Immediate::Double {
            return value.high_word(start);
        }
        let float = op.row().immediate == Immediate::Float;
        if matches!(value, Value::Float(..)) && op.is_half_pair() {
            return start
                .fail("write a pair of halves as its bits, such as 0x3c003c00 for two ones");
        }
        if matches!(value, Value::Float(..))
            && !float
            && !matches!(op, Op::Mov | Op::Movi | Op::Sel)
        {
            return start.fail(format!("`{}` works on integers, not floats", op.row().mnemonic));
        }
        value.bits(start, float)
    }

    /// `[r1 + 8]`, `[r1]` or `[8]`; for constant memory, optionally within a bank: `c1[r1 + 8]`.
    fn address(&self, it: &mut Instruction, tokens: &mut Tokens) -> Result<()> {
        let base = bank(tokens.peek());
        if base.is_some() && it.modifiers.space != Space::Constant {
            return tokens.peek().fail("only `ld.const` reads a constant bank");
        }
        let base = i64::from(base.inspect(|_| _ = tokens.take()).unwrap_or(0));
        tokens.expect("[")?;
        let register = value::register(tokens.peek().text).inspect(|_| _ = tokens.take());
        it.a = register.unwrap_or(Register::ZERO);
        let mut offset = 0;
        if register.is_none() || tokens.peek().is("+") || tokens.peek().is("-") {
            let range = -MAX_OFFSET - 1 - base..=MAX_OFFSET - base;
            offset = self.symbols.integer(tokens, "an address offset", range)?;
        }
        it.offset = (base + offset) as i32;
        tokens.expect("]")
    }
}

/// The address of the constant bank that the token names.
fn bank(token: Token) -> Option<u32> {
    ["c0", "c1"].iter().position(|name| token.is(name)).map(|it| it as u32 * CONSTANT_BANK_BYTES)
}

fn register(token: Token) -> Result<Register> {
    value::register(token.text).map_or_else(|| token.expected("a register (r0 to r126, or rz)"), Ok)
}

fn predicate(token: Token) -> Result<Predicate> {
    value::predicate(token.text).map_or_else(|| token.expected("a predicate (p0 to p6, or pt)"), Ok)
}

fn condition(tokens: &mut Tokens) -> Result<Condition> {
    let negated = tokens.accept("!").is_some();
    Ok(Condition { predicate: predicate(tokens.take())?, negated })
}

fn special(tokens: &mut Tokens) -> Result<Special> {
    tokens.accept("%");
    let token = tokens.take();
    Special::ALL.iter().copied().find(|it| token.is(it.name())).map_or_else(
        || {
            let hint = hint(token.text, Special::ALL.iter().map(|it| it.name()));
            token.fail(format!("unknown special register `{}`{hint}", token.text))
        },
        Ok,
    )
}
