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

/// The methods of lists, options, iterators and parameters. Any other method of a part is logic.
const FIXED_METHODS: &str = "all any as_mut as_ref chain checked_sub chunks chunks_mut clamp clone \
    contains copied count div_ceil enumerate expect filter find first first_mut flatten fold get get_mut \
    ilog2 into into_iter is_empty is_multiple_of is_none is_power_of_two is_some is_some_and iter \
    iter_mut last last_mut len map map_or mask max min next_power_of_two nth position pow rev \
    saturating_sub skip split_at split_at_mut split_first split_first_mut split_last split_last_mut \
    step_by sum take take_while to_bits trailing_zeros unwrap unwrap_or windows zip";

pub fn is_fixed_method(name: &Ident) -> bool {
    FIXED_METHODS.split_whitespace().any(|it| name == it)
}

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
            Expr::Closure(it) => self.lends(&it.body),
            Expr::Match(it) => {
                self.lends(&it.expr) || it.arms.iter().any(|arm| self.lends(&arm.body))
            }
            Expr::Block(it) => self.block_lends(&it.block),
            Expr::If(it) => {
                self.block_lends(&it.then_branch)
                    || it.else_branch.iter().any(|it| self.lends(&it.1))
            }
            _ => self.is_part(value),
        }
    }

    fn block_lends(&self, block: &syn::Block) -> bool {
        matches!(block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if self.lends(last))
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
            Expr::MethodCall(it) => {
                let lends = self.lends(&it.receiver) || it.args.iter().any(|it| self.lends(it));
                lends && is_fixed_method(&it.method) && it.method != "len" && it.method != "to_bits"
            }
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
        call.method == "val" || self.lends(&call.receiver) && !is_fixed_method(&call.method)
    }

    pub fn is_fixed(&self, expression: &Expr) -> bool {
        let mut search = Search { names: self.clone(), found: false };
        search.visit_expr(expression);
        !search.found
    }
}

/// Looks for logic.
struct Search {
    names: Names,
    found: bool,
}

impl Search {
    /// Looks at a value, and then declares the names that it is given.
    fn source<'a>(&mut self, value: &Expr, patterns: impl IntoIterator<Item = &'a Pat>) {
        self.visit_expr(value);
        patterns.into_iter().for_each(|pattern| self.names.declare_from(pattern, value));
    }

    fn scoped(&mut self, search: impl FnOnce(&mut Self)) {
        let outer = self.names.0.len();
        search(self);
        self.names.0.truncate(outer);
    }
}

impl Visit<'_> for Search {
    fn visit_expr(&mut self, expression: &Expr) {
        let names = &self.names;
        let is_lent =
            |it: &Expr| matches!(it, Expr::Reference(_) | Expr::Path(_)) && names.lends(it);
        self.found |= match expression {
            Expr::Path(it) => it.path.get_ident().is_some_and(|it| names.stage(it) == Stage::Wire),
            Expr::Field(_) => names.is_next(expression),
            Expr::Call(it) => it.args.iter().any(is_lent),
            Expr::MethodCall(it) => {
                names.is_method_of_part(it) || it.method == "mask" && !it.args.is_empty()
            }
            // These are looked into, if only to be refused.
            Expr::Assign(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
            _ => false,
        };
        match expression {
            _ if self.found => {}
            Expr::Const(_) => {}
            Expr::Let(it) => self.source(&it.expr, [&*it.pat]),
            Expr::If(it) => {
                self.scoped(|this| {
                    this.visit_expr(&it.cond);
                    this.visit_block(&it.then_branch);
                });
                it.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
            }
            Expr::ForLoop(it) => self.scoped(|this| {
                this.source(&it.expr, [&*it.pat]);
                this.visit_block(&it.body);
            }),
            Expr::Match(it) => it.arms.iter().for_each(|arm| {
                self.scoped(|this| {
                    this.source(&it.expr, [&arm.pat]);
                    this.visit_arm(arm);
                });
            }),
            Expr::MethodCall(it) => {
                self.visit_expr(&it.receiver);
                for argument in &it.args {
                    self.scoped(|this| {
                        if let Expr::Closure(closure) = argument {
                            closure
                                .inputs
                                .iter()
                                .for_each(|input| this.names.declare_from(input, &it.receiver));
                        }
                        this.visit_expr(argument);
                    });
                }
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.scoped(|this| visit::visit_block(this, block));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.source(&init.expr, [&local.pat]));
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
