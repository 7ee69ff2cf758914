//! Gives an expression's tree its value in a frame.

use tesla_compiler::symbols::Type;
use tesla_isa::WARP_SIZE;

use super::arithmetic::{Scalar, is_scalar};
use super::parse::{Node, TypeName};
use super::{Error, Frame, Result, Value, fail};

impl Frame<'_> {
    pub(super) fn node(&self, node: &Node) -> Result<Value> {
        match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Name(name) => self.named(name),
            Node::Unary(operator, operand) => self.unary(operator, operand),
            Node::Binary(operator, operands) => self.binary(operator, &operands[0], &operands[1]),
            Node::Choice(parts) => self.node(&parts[if self.holds(&parts[0])? { 1 } else { 2 }]),
            Node::Member(record, name) => self.member_named(self.node(record)?, name),
            Node::Cast(ty, operand) => self.cast(self.type_named(ty)?, self.node(operand)?),
            Node::SizeOf(ty) => Ok(size_of(&self.type_named(ty)?)),
        }
    }

    pub(super) fn holds(&self, node: &Node) -> Result<bool> {
        Ok(self.scalar(&self.node(node)?)?.is_true())
    }

    /// Reads a number. An array stands for a pointer to its first element.
    pub(super) fn scalar(&self, value: &Value) -> Result<Scalar> {
        match &value.ty {
            Type::Array(element, _) => {
                Ok(Scalar::of_bits(Type::Pointer(element.clone()), value.address()?.into()))
            }
            Type::Unknown(_) => fail(
                "the variable's type is unknown; cast it, as in `(int)x` or `((float *)&x)[3]`",
            ),
            ty if is_scalar(ty) => {
                Ok(Scalar::of_bits(ty.clone(), self.read(&value.place, ty.bytes())?))
            }
            ty => fail(format!("`{ty}` is no number or pointer")),
        }
    }

    pub(super) fn pointee(&self, pointer: &Value) -> Result<Value> {
        let pointer = self.scalar(pointer)?;
        match &pointer.ty {
            Type::Pointer(target) if **target != Type::Void => Ok(Value {
                ty: Type::clone(target),
                place: self.target(Ok(pointer.whole()? as u128)),
            }),
            Type::Pointer(_) => {
                fail("a `void *` must be cast to another pointer before it is followed")
            }
            ty => fail(format!("`{ty}` is no pointer or array")),
        }
    }

    fn unary(&self, operator: &str, operand: &Node) -> Result<Value> {
        let value = self.node(operand);
        match (operator, operand) {
            ("sizeof", Node::Name(name)) if value.is_err() => {
                self.type_named(&TypeName(vec![name.clone()], 0)).map(|it| size_of(&it)).or(value)
            }
            ("sizeof", _) => Ok(size_of(&value?.ty)),
            ("*", _) => self.pointee(&value?),
            ("&", _) => {
                value.and_then(|it| Ok(Value::of_bits(it.ty.clone().pointer(), it.address()?)))
            }
            _ => self.scalar(&value?)?.unary(operator),
        }
    }

    fn binary(&self, operator: &str, left: &Node, right: &Node) -> Result<Value> {
        match operator {
            "&&" => Ok(Value::of_bool(self.holds(left)? && self.holds(right)?)),
            "||" => Ok(Value::of_bool(self.holds(left)? || self.holds(right)?)),
            _ => self.apply(operator, self.node(left)?, self.node(right)?),
        }
    }

    fn apply(&self, operator: &str, left: Value, right: Value) -> Result<Value> {
        let right = self.scalar(&right)?;
        match operator {
            "[" => self.pointee(&self.scalar(&left)?.binary("+", &right)?),
            "@" => match u32::try_from(right.whole()?) {
                Ok(count @ 1..) => left.address().map(|_| Value {
                    ty: Type::Array(left.ty.into(), Some(count)),
                    place: left.place,
                }),
                _ => fail("`@` needs a positive number of elements"),
            },
            _ => self.scalar(&left)?.binary(operator, &right),
        }
    }

    /// As in gdb, `.` and `->` both take a record or a pointer to one.
    fn member_named(&self, mut record: Value, name: &str) -> Result<Value> {
        if matches!(record.ty, Type::Pointer(_) | Type::Array(..) | Type::Unknown(_)) {
            record = self.pointee(&record)?;
        }
        let found = self.members(&record).into_iter().rfind(|it| it.name == name);
        found
            .map(|it| it.value)
            .ok_or_else(|| Error(format!("`{}` has no member `{name}`", record.ty)))
    }

    fn cast(&self, ty: Type, value: Value) -> Result<Value> {
        match value.ty {
            Type::Unknown(bytes) if bytes == ty.bytes() => Ok(Value { ty, ..value }),
            _ => Ok(self.scalar(&value)?.convert(ty)?.value()),
        }
    }

    fn type_named(&self, TypeName(words, stars): &TypeName) -> Result<Type> {
        let (words, name): (Vec<_>, _) =
            (words.iter().map(String::as_str).collect(), words.join(" "));
        let declared =
            || self.symbols.types().iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        let base = Type::built_in(&words).or_else(declared);
        let base = base.ok_or_else(|| Error(format!("no type is called `{name}`")))?;
        Ok((0..*stars).fold(base, |ty, _| ty.pointer()))
    }

    fn named(&self, name: &str) -> Result<Value> {
        if let Some(register) = name.strip_prefix('$') {
            return self.register(register);
        }
        let own = |name: &str| {
            Some(self.variable(self.variables.iter().rfind(|it| it.name == name)?).value)
        };
        let member = || self.member_named(own("this")?, name).ok();
        if let Some(value) = own(name).or_else(member).or_else(|| self.built_in(name)) {
            return Ok(value);
        }
        let found = self.global(name)?.or_else(|| self.enumerator(name));
        found.ok_or_else(|| {
            Error(match self.symbols.has_locals() {
                true => format!("no variable `{name}` is in scope here"),
                false => format!(
                    "`{name}` is optimised out, or does not exist; `-G` keeps every variable"
                ),
            })
        })
    }

    /// Looks in the function's namespaces from the innermost out, and then in any other.
    fn global(&self, name: &str) -> Result<Option<Value>> {
        let (globals, mut scope) = (self.symbols.globals(), Some(self.function));
        let exactly = |name: &str| {
            globals.iter().rfind(|it| it.name == name).map(|it| self.variable(it).value)
        };
        if let Some(outermost) = name.strip_prefix("::") {
            return Ok(exactly(outermost));
        }
        while let Some(prefix) = scope {
            if let Some(value) = exactly(&format!("{prefix}::{name}")) {
                return Ok(Some(value));
            }
            scope = prefix.rsplit_once("::").map(|it| it.0);
        }
        let suffix = format!("::{name}");
        match (
            exactly(name),
            &globals.iter().filter(|it| it.name.ends_with(&suffix)).collect::<Vec<_>>()[..],
        ) {
            (None, [only]) => Ok(Some(self.variable(only).value)),
            (None, [a, b, ..]) => fail(format!("`{name}` may be `{}` or `{}`", a.name, b.name)),
            (found, _) => Ok(found),
        }
    }

    /// A named value of an enumeration, unless two have that name.
    fn enumerator(&self, name: &str) -> Option<Value> {
        let (scope, name) = name.rsplit_once("::").map_or((None, name), |it| (Some(it.0), it.1));
        let types =
            self.symbols.types().iter().filter(|it| scope.is_none_or(|scope| scope == it.0));
        let mut found = types.filter_map(|(_, ty)| {
            let Type::Enumeration { values, .. } = ty else { return None };
            Some((ty, values.iter().find(|it| it.0 == name)?.1))
        });
        let (ty, value) = found.next()?;
        found.all(|it| it.1 == value).then(|| Value::of_bits(ty.clone(), value as u64))
    }

    fn built_in(&self, name: &str) -> Option<Value> {
        let at = self.thread.coordinates();
        Some(match name {
            "threadIdx" => Value::of_vector("uint3", at.thread),
            "blockIdx" => Value::of_vector("uint3", at.block),
            "blockDim" => Value::of_vector("dim3", at.block_size),
            "gridDim" => Value::of_vector("dim3", at.grid_size),
            "warpSize" => Value::of_bits(Type::INT, WARP_SIZE as u64),
            _ => return None,
        })
    }

    fn register(&self, name: &str) -> Result<Value> {
        let number = |prefix| name.strip_prefix(prefix)?.parse().ok();
        let word = || Some(Value::of_bits(Type::INT, self.thread.register(number('r')?)?.into()));
        let predicate = || Some(Value::of_bool(self.thread.predicate(number('p')?)?));
        let pc = (name == "pc").then(|| Value::of_bits(Type::UNSIGNED, self.pc.into()));
        let unknown =
            || Error(format!("the kernel has no register `${name}`; try `$r0`, `$p0` or `$pc`"));
        pc.or_else(word).or_else(predicate).ok_or_else(unknown)
    }
}

fn size_of(ty: &Type) -> Value {
    Value::of_bits(Type::Integer { bytes: 8, signed: false }, ty.bytes().into())
}
