//! Random expressions of up to 128 bits, with their meaning in plain integers.

use tesla_hw::describe::{Address, Conversion, Description, Operator as Op, Step, Type, Value};
use tesla_hw::reflect::Shape;

use super::Dice;

/// A signal of a block or of one of its children.
#[derive(Clone)]
pub struct Name {
    pub route: Vec<usize>,
    pub width: usize,
}

#[derive(Clone)]
pub struct Expression {
    pub width: usize,
    form: Box<Form>,
}

#[derive(Clone)]
enum Form {
    Name(Name),
    Literal(u128),
    /// From this bit up, with zero fill.
    Slice(Expression, usize),
    Unary(Op, Expression),
    Binary(Op, Expression, Expression),
    LessSigned(Expression, Expression),
}

fn ones(width: usize) -> u128 {
    u128::MAX >> (128 - width)
}

impl Expression {
    fn new(width: usize, form: Form) -> Self {
        Self { width, form: Box::new(form) }
    }

    pub fn name(name: &Name) -> Self {
        Self::new(name.width, Form::Name(name.clone()))
    }

    pub fn literal(dice: &mut Dice, width: usize) -> Self {
        let value = u128::from(dice.word()) << 64 | u128::from(dice.word());
        Self::new(width, Form::Literal(value & ones(width)))
    }

    pub fn random(dice: &mut Dice, names: &[Name], width: usize, depth: usize) -> Self {
        let any_width = |dice: &mut Dice, most| {
            let odd = 1 + dice.below(most);
            dice.pick(&[1, 3, 16, 32, odd, odd])
        };
        let operand = |dice: &mut Dice, width| Self::random(dice, names, width, depth - 1);
        let form = match dice.below(if depth == 0 { 4 } else { 14 }) {
            0 => return Self::literal(dice, width),
            1..4 => {
                let name = dice.pick(names);
                let low = dice.below(name.width);
                Form::Slice(Self::name(&name), dice.pick(&[0, 0, low]))
            }
            4 => {
                let wide = any_width(dice, 128);
                Form::Slice(operand(dice, wide), dice.below(wide))
            }
            5 => Form::Unary(dice.pick(&[Op::Not, Op::Neg]), operand(dice, width)),
            6 => {
                let (a, b) = (any_width(dice, 64), any_width(dice, 64));
                let product = Form::Binary(Op::Mul, operand(dice, a), operand(dice, b));
                let low = dice.below(a + b);
                Form::Slice(Self::new(a + b, product), dice.pick(&[0, low]))
            }
            7 | 8 => {
                let amount = dice.pick(&[1, 3, 4, 5, 6, 7, 8, 20]);
                let op = dice.pick(&[Op::Shl, Op::Shr]);
                Form::Binary(op, operand(dice, width), operand(dice, amount))
            }
            9..12 if width == 1 => {
                let wide = any_width(dice, 128);
                let (a, b) = (operand(dice, wide), operand(dice, wide));
                match dice.below(4) {
                    0 => Form::Unary(dice.pick(&[Op::Any, Op::All, Op::Parity]), a),
                    1 => Form::LessSigned(a, b),
                    _ => Form::Binary(dice.pick(&[Op::Eq, Op::Ne, Op::Lt, Op::Ge]), a, b),
                }
            }
            _ => {
                let op = dice.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor]);
                Form::Binary(op, operand(dice, width), operand(dice, width))
            }
        };
        Self::new(width, form)
    }

    pub fn evaluate(&self, read: &dyn Fn(&Name) -> u128) -> u128 {
        let value = match &*self.form {
            Form::Name(name) => read(name),
            Form::Literal(value) => *value,
            Form::Slice(of, low) => of.evaluate(read) >> low,
            Form::Unary(op, a) => match (op, a.evaluate(read)) {
                (Op::Not, value) => !value,
                (Op::Neg, value) => value.wrapping_neg(),
                (Op::Any, value) => (value != 0).into(),
                (Op::All, value) => (value == ones(a.width)).into(),
                (_, value) => value.count_ones().into(),
            },
            Form::Binary(op, a, b) => binary(op, a.evaluate(read), b.evaluate(read)),
            Form::LessSigned(a, b) => {
                let signed = |x: &Self| (x.evaluate(read) << (128 - x.width)) as i128;
                (signed(a) < signed(b)).into()
            }
        };
        value & ones(self.width)
    }

    pub fn describe(&self, out: &Description, address: &dyn Fn(&Name) -> Address) -> Value {
        let of = |expression: &Self| expression.describe(out, address);
        match &*self.form {
            Form::Name(name) => out.read(address(name)),
            Form::Literal(value) => {
                let words = vec![*value as u64, (value >> 64) as u64];
                out.add(Step::Constant(number(self.width, false), words))
            }
            Form::Slice(a, low) => out.convert(
                Conversion::Bits,
                &[of(a), out.constant(*low)],
                number(self.width, false),
            ),
            Form::Unary(op, a) => out.apply(*op, &[of(a)]),
            Form::Binary(op, a, b) => out.apply(*op, &[of(a), of(b)]),
            Form::LessSigned(a, b) => {
                let signed =
                    |it: &Self| out.convert(Conversion::Same, &[of(it)], number(it.width, true));
                out.apply(Op::Lt, &[signed(a), signed(b)])
            }
        }
    }
}

fn number(width: usize, is_signed: bool) -> Type {
    Type::Known(Box::leak(Box::new(if is_signed {
        Shape::Signed(width)
    } else {
        Shape::Bits(width)
    })))
}

fn binary(op: &Op, a: u128, b: u128) -> u128 {
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a * b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.unbounded_shl(b as u32),
        Op::Shr => a.unbounded_shr(b as u32),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        _ => (a >= b).into(),
    }
}
