//! Which expressions are logic, and which are known when a block is lowered.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, Member, Pat, PatIdent};

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// A value that may change from clock to clock.
    Wire,
    /// A reference to a block, a port or a parameter.
    Part,
    /// Any other Rust value.
    Fixed,
}

/// The methods of lists, options and parameters. Any other method of a part is logic.
const FIXED_METHODS: &str = "as_mut as_ref checked_sub chunks chunks_mut clamp clone contains \
    div_ceil first first_mut get get_mut ilog2 into is_empty is_multiple_of is_none is_power_of_two \
    is_some iter iter_mut last last_mut len max min next_power_of_two pow saturating_sub split_at \
    split_at_mut split_first split_first_mut split_last split_last_mut to_bits trailing_zeros windows";

/// The names in scope, the innermost last.
#[derive(Clone, Default)]
pub struct Names(Vec<(String, Stage)>);

impl Names {
    pub fn declare(&mut self, name: &Ident, stage: Stage) {
        self.0.push((name.to_string(), stage));
    }

    pub fn declare_all(&mut self, pattern: &Pat, stage: Stage) {
        bindings(pattern).iter().for_each(|name| self.declare(name, stage));
    }

    /// Declares the names that a fixed value, or each of its items, is given.
    pub fn declare_from(&mut self, pattern: &Pat, source: &Expr) {
        match (pattern, source) {
            (Pat::Type(typed), _) => self.declare_from(&typed.pat, source),
            (Pat::Tuple(names), Expr::Tuple(values)) => {
                names.elems.iter().zip(&values.elems).for_each(|(p, e)| self.declare_from(p, e));
            }
            (Pat::Tuple(pair), Expr::MethodCall(call))
                if pair.elems.len() == 2 && call.method == "enumerate" =>
            {
                self.declare_all(&pair.elems[0], Stage::Fixed);
                self.declare_from(&pair.elems[1], &call.receiver);
            }
            _ => self
                .declare_all(pattern, if self.lends(source) { Stage::Part } else { Stage::Fixed }),
        }
    }

    /// Whether a fixed value may hold a reference to a part.
    pub fn lends(&self, value: &Expr) -> bool {
        match value {
            Expr::Reference(it) => self.is_part(&it.expr),
            Expr::Paren(it) => self.lends(&it.expr),
            Expr::Array(it) => it.elems.iter().any(|item| self.lends(item)),
            Expr::Tuple(it) => it.elems.iter().any(|item| self.lends(item)),
            Expr::MethodCall(it) if it.method == "len" => false,
            Expr::MethodCall(it) => {
                self.lends(&it.receiver) || it.args.iter().any(|a| self.lends(a))
            }
            _ => self.is_part(value),
        }
    }

    fn stage(&self, name: &Ident) -> Stage {
        self.0.iter().rfind(|known| *name == known.0).map_or(Stage::Fixed, |known| known.1)
    }

    /// Whether this is a path to a part, such as `self.slots[i].state`.
    pub fn is_part(&self, path: &Expr) -> bool {
        match path {
            Expr::Path(it) => it.path.get_ident().is_some_and(|it| self.stage(it) == Stage::Part),
            Expr::Field(it) => {
                let is_hidden =
                    matches!(&it.member, Member::Named(name) if name.to_string().starts_with('_'));
                !is_hidden && !self.is_next(path) && self.is_part(&it.base)
            }
            Expr::Index(it) => self.is_part(&it.expr),
            Expr::Paren(it) => self.is_part(&it.expr),
            Expr::Group(it) => self.is_part(&it.expr),
            Expr::Unary(it) => matches!(it.op, syn::UnOp::Deref(_)) && self.is_part(&it.expr),
            _ => false,
        }
    }

    /// Whether this is a signal's `next`. A block's own field may have that name too.
    pub fn is_next(&self, path: &Expr) -> bool {
        let Expr::Field(it) = path else { return false };
        let is_self = matches!(&*it.base, Expr::Path(base) if base.path.is_ident("self"));
        matches!(&it.member, Member::Named(name) if name == "next")
            && !is_self
            && self.is_part(&it.base)
    }

    /// Whether a call reads or drives the ports of its receiver.
    pub fn is_method_of_part(&self, call: &ExprMethodCall) -> bool {
        let name = call.method.to_string();
        self.is_part(&call.receiver) && !FIXED_METHODS.split_whitespace().any(|it| it == name)
    }

    pub fn is_fixed(&self, expression: &Expr) -> bool {
        let mut search = Search { names: self.clone(), found: false };
        search.visit_expr(expression);
        !search.found
    }
}

/// Looks for logic. Names that are declared on the way stay, which can only find too much.
struct Search {
    names: Names,
    found: bool,
}

impl Visit<'_> for Search {
    fn visit_expr(&mut self, expression: &Expr) {
        let names = &mut self.names;
        match expression {
            Expr::Path(it) => {
                self.found |= it.path.get_ident().is_some_and(|it| names.stage(it) == Stage::Wire);
            }
            Expr::Field(_) => self.found |= names.is_next(expression),
            Expr::Call(it) => {
                let is_lent =
                    |it: &Expr| matches!(it, Expr::Reference(_) | Expr::Path(_)) && names.lends(it);
                self.found |= it.args.iter().any(is_lent);
            }
            Expr::MethodCall(it) => {
                self.found |=
                    names.is_method_of_part(it) || it.method == "mask" && !it.args.is_empty();
                if let Some(Expr::Closure(closure)) = it.args.last() {
                    closure.inputs.iter().for_each(|input| names.declare_from(input, &it.receiver));
                }
            }
            Expr::ForLoop(it) => names.declare_from(&it.pat, &it.expr),
            Expr::Let(it) => names.declare_from(&it.pat, &it.expr),
            Expr::Match(it) => {
                it.arms.iter().for_each(|arm| names.declare_from(&arm.pat, &it.expr))
            }
            // These are looked into, if only to be refused.
            Expr::Assign(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                self.found = true
            }
            Expr::Const(_) => return,
            _ => {}
        }
        if !self.found {
            visit::visit_expr(self, expression);
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init {
            self.visit_expr(&init.expr);
            self.names.declare_from(&local.pat, &init.expr);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.found |= call.path.is_ident("assert");
        if let Ok((first, _)) = call.parse_body_with(first_argument) {
            self.visit_expr(&first);
        }
    }
}

/// A macro's first argument, and all that follows its comma.
pub fn first_argument(input: syn::parse::ParseStream) -> syn::Result<(Expr, TokenStream)> {
    let first = input.parse()?;
    input.parse::<Option<syn::Token![,]>>()?;
    Ok((first, input.parse()?))
}

/// A name in a pattern is a constant if it starts with a capital.
pub fn is_binding(name: &PatIdent) -> bool {
    !name.ident.to_string().starts_with(char::is_uppercase)
}

pub fn bindings(pattern: &Pat) -> Vec<Ident> {
    struct Bindings(Vec<Ident>);
    impl Visit<'_> for Bindings {
        fn visit_pat_ident(&mut self, name: &PatIdent) {
            self.0.extend(is_binding(name).then(|| name.ident.clone()));
        }
    }
    let mut found = Bindings(vec![]);
    found.visit_pat(pattern);
    found.0
}

/// The twin only looks at a block, so it has a shared reference wherever the code has a mutable one.
pub struct Shared;

impl VisitMut for Shared {
    fn visit_expr_reference_mut(&mut self, reference: &mut syn::ExprReference) {
        reference.mutability = None;
        visit_mut::visit_expr_reference_mut(self, reference);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.mutability = None;
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        if let Some(stem) = call.method.to_string().strip_suffix("_mut") {
            call.method =
                Ident::new(if stem == "as" { "as_ref" } else { stem }, call.method.span());
        }
        visit_mut::visit_expr_method_call_mut(self, call);
    }
}

pub fn without_mut(of: &syn::Type) -> syn::Type {
    let mut shared = of.clone();
    Shared.visit_type_mut(&mut shared);
    shared
}

/// A fixed expression, as the twin runs it.
pub fn fixed(expression: &Expr) -> TokenStream {
    let mut shared = expression.clone();
    Shared.visit_expr_mut(&mut shared);
    shared.into_token_stream()
}
