//! Expressions.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{BinOp, Expr, ExprBinary, ExprStruct, Lit, Result, UnOp};

use super::stage::fixed;
use super::{Twin, refuse, stand_in};

impl Twin {
    /// The code that describes an expression and gives its step. The expression gets its holes.
    pub(super) fn value(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let out = self.out();
        if self.names.is_fixed(expression) {
            return Ok(self.constant(expression));
        }
        let is_next = self.names.is_next(expression);
        Ok(match expression {
            Expr::Path(it) => {
                let name = it.path.require_ident()?;
                let name = if name == "self" { stand_in(name.span()) } else { name.clone() };
                quote!(#out.get(#name))
            }
            Expr::Field(it) if is_next => {
                let signal = self.part(&it.base)?;
                quote!(#out.next(#signal.address()))
            }
            Expr::Field(it) => {
                let (whole, name) =
                    (self.value(&mut it.base)?, it.member.to_token_stream().to_string());
                quote!(#out.field(#whole, #name))
            }
            Expr::Index(it) => {
                let (array, index) = (self.value(&mut it.expr)?, self.value(&mut it.index)?);
                quote!(#out.item(#array, #index))
            }
            Expr::Paren(it) => self.value(&mut it.expr)?,
            Expr::Group(it) => self.value(&mut it.expr)?,
            Expr::Block(it) => {
                let block = self.block(&mut it.block)?;
                quote!((#block))
            }
            Expr::Unary(it) => match it.op {
                UnOp::Not(_) => self.apply("Not", [&mut *it.expr])?,
                UnOp::Neg(_) => self.apply("Neg", [&mut *it.expr])?,
                _ => return refuse(it, "a wire is a value, and has no references"),
            },
            Expr::Binary(it) => self.binary(it)?,
            Expr::Assign(it) => {
                let (value, place) = (self.value(&mut it.right)?, self.place(&mut it.left)?);
                quote!(({ let __value = #value; #out.assign(#place, __value) }))
            }
            Expr::Cast(it) => {
                let operands = vec![self.value(&mut it.expr)?];
                self.convert("Resize", operands, expression)
            }
            Expr::Tuple(it) => {
                let items = self.values(&mut it.elems)?;
                self.convert("Pack", items, expression)
            }
            Expr::Array(it) => {
                let items = self.values(&mut it.elems)?;
                self.convert("Pack", items, expression)
            }
            Expr::Repeat(it) => {
                let (len, item) = (fixed(&it.len), self.value(&mut it.expr)?);
                let hole = self.type_of(expression);
                quote!(#out.convert(tesla_hdl::describe::Conversion::Pack, &[#item; #len], #hole.of()))
            }
            Expr::Struct(it) => {
                let record = self.record(it)?;
                let hole = self.type_of(expression);
                quote!(#out.record(#record, #hole.of()))
            }
            Expr::If(_) | Expr::Match(_) => self.choice(expression)?,
            Expr::ForLoop(it) => {
                let each = self.each(&it.pat, &mut it.expr, |this| this.block(&mut it.body))?;
                quote!(({ #each #out.unit() }))
            }
            Expr::Macro(it) if it.mac.path.is_ident("assert") => self.assertion(&mut it.mac)?,
            Expr::Macro(it) if it.mac.path.is_ident("matches") => self.matches(&mut it.mac)?,
            Expr::Call(_) => self.call(expression)?,
            Expr::MethodCall(_) => self.method(expression)?,
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Try(_) => {
                return refuse(expression, "logic has no jumps; use `if` and `else`");
            }
            Expr::While(_) | Expr::Loop(_) => {
                return refuse(expression, "logic loops only with `for`");
            }
            Expr::Reference(_) => {
                return refuse(expression, "a wire is a value, and has no references");
            }
            Expr::Range(_) => {
                return refuse(expression, "the ends of a range cannot depend on a signal");
            }
            _ => return refuse(expression, "this has no meaning as hardware"),
        })
    }

    pub(super) fn values<'a>(
        &mut self,
        all: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        all.into_iter().map(|expression| self.value(expression)).collect()
    }

    /// As [`Self::value`], where a bare number would not say how wide it is.
    pub(super) fn typed_value(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let value = self.value(expression)?;
        Ok(self.convert("Same", vec![value], expression))
    }

    /// The path to a part, as the twin follows it.
    pub(super) fn part(&self, path: &Expr) -> Result<TokenStream> {
        match self.names.is_fixed(path) {
            true => Ok(fixed(path)),
            false => refuse(path, "a signal cannot choose among parts; loop over them"),
        }
    }

    /// What an assignment changes.
    pub(super) fn place(&mut self, target: &mut Expr) -> Result<TokenStream> {
        if self.names.is_fixed(target) || matches!(target, Expr::Tuple(_) | Expr::Array(_)) {
            return refuse(
                target,
                "hardware assigns only a signal's `next` or a `let mut`, or a part of one",
            );
        }
        self.value(target)
    }

    fn constant(&mut self, expression: &mut Expr) -> TokenStream {
        let out = self.out();
        match expression {
            Expr::Lit(it) if matches!(it.lit, Lit::Int(_)) => quote!(#out.number(#it as _)),
            Expr::Lit(it) => quote!(#out.constant(#it)),
            _ => {
                let value = fixed(expression);
                let hole = self.type_of(expression);
                quote!(#out.constant(#hole.is(#value)))
            }
        }
    }

    pub(super) fn apply<'a>(
        &mut self,
        operator: &str,
        operands: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<TokenStream> {
        let operands = self.values(operands)?;
        Ok(self.operator(operator, &operands))
    }

    pub(super) fn operator(&self, operator: &str, operands: &[TokenStream]) -> TokenStream {
        let (out, operator) = (self.out(), Ident::new(operator, Span::call_site()));
        quote!(#out.apply(tesla_hdl::describe::Operator::#operator, &[#(#operands),*]))
    }

    /// An operation whose result has the type of `whole`.
    pub(super) fn convert(
        &mut self,
        conversion: &str,
        operands: Vec<TokenStream>,
        whole: &mut Expr,
    ) -> TokenStream {
        let (out, conversion) = (self.out(), Ident::new(conversion, Span::call_site()));
        let hole = self.type_of(whole);
        quote!(#out.convert(tesla_hdl::describe::Conversion::#conversion, &[#(#operands),*], #hole.of()))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let (operator, assigns) = match binary.op {
            BinOp::And(_) => return self.lazy(binary, true),
            BinOp::Or(_) => return self.lazy(binary, false),
            BinOp::Add(_) => ("Add", false),
            BinOp::Sub(_) => ("Sub", false),
            BinOp::Mul(_) => ("Mul", false),
            BinOp::BitAnd(_) => ("And", false),
            BinOp::BitOr(_) => ("Or", false),
            BinOp::BitXor(_) => ("Xor", false),
            BinOp::Shl(_) => ("Shl", false),
            BinOp::Shr(_) => ("Shr", false),
            BinOp::Eq(_) => ("Eq", false),
            BinOp::Ne(_) => ("Ne", false),
            BinOp::Lt(_) => ("Lt", false),
            BinOp::Le(_) => ("Le", false),
            BinOp::Gt(_) => ("Gt", false),
            BinOp::Ge(_) => ("Ge", false),
            BinOp::AddAssign(_) => ("Add", true),
            BinOp::SubAssign(_) => ("Sub", true),
            BinOp::BitAndAssign(_) => ("And", true),
            BinOp::BitOrAssign(_) => ("Or", true),
            BinOp::BitXorAssign(_) => ("Xor", true),
            BinOp::ShlAssign(_) => ("Shl", true),
            BinOp::ShrAssign(_) => ("Shr", true),
            _ => {
                return refuse(binary.op, "logic does not divide; use `divide`, a shift or a mask");
            }
        };
        if !assigns {
            return self.apply(operator, [&mut *binary.left, &mut *binary.right]);
        }
        let (out, right) = (self.out(), self.value(&mut binary.right)?);
        let (place, value) = (
            self.place(&mut binary.left)?,
            self.operator(operator, &[quote!(__place), quote!(__right)]),
        );
        Ok(quote!(({ let (__right, __place) = (#right, #place); #out.assign(__place, #value) })))
    }

    /// `&&` and `||`. In `i > 0 && self.v[i - 1].val()`, item -1 must not be looked at.
    fn lazy(&mut self, binary: &mut ExprBinary, is_and: bool) -> Result<TokenStream> {
        let out = self.out();
        if self.names.is_fixed(&binary.left) {
            let (left, right) = (fixed(&binary.left), self.value(&mut binary.right)?);
            return Ok(quote!((if (#left) == #is_and { #right } else { #out.constant(!#is_and) })));
        }
        let (left, right) = (self.value(&mut binary.left)?, self.value(&mut binary.right)?);
        Ok(quote!(#out.lazy(#is_and, #left, #out.close(#out.open(), #right))))
    }

    fn record(&mut self, record: &mut ExprStruct) -> Result<TokenStream> {
        let mut fields = vec![];
        for field in &mut record.fields {
            let (name, value) =
                (field.member.to_token_stream().to_string(), self.value(&mut field.expr)?);
            field.colon_token.get_or_insert_default();
            fields.push(quote!((#name, #value)));
        }
        let rest = record.rest.as_mut().map(|rest| self.value(rest)).transpose()?;
        let rest = rest.map_or(quote!(None), |rest| quote!(Some(#rest)));
        Ok(quote!(&[#(#fields),*], #rest))
    }
}
