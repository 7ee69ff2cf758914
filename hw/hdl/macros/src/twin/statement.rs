//! Blocks, `let`, loops and assertions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, Local, Macro, Pat, Result, Stmt};

use super::stage::{Stage, bindings, first_argument, fixed, is_binding};
use super::{Twin, refuse};
use crate::doc_comment;

impl Twin {
    /// Runs `translate`, and forgets the names that it declared.
    pub(super) fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.names.clone();
        let made = translate(self);
        self.names = outer;
        made
    }

    pub(super) fn block(&mut self, block: &mut Block) -> Result<TokenStream> {
        self.depth += 1;
        let (out, mut result) = (self.out(), None);
        let steps = self.scoped(|this| {
            let (mut steps, count) = (vec![], block.stmts.len());
            for (index, statement) in block.stmts.iter_mut().enumerate() {
                let subject = subject(statement);
                let mark = quote_spanned!(statement.span()=> at(#subject));
                steps.push(quote!(#out.#mark;));
                match statement {
                    Stmt::Local(local) => steps.push(this.local(local)?),
                    Stmt::Item(item) => steps.push(item.to_token_stream()),
                    Stmt::Macro(it) if it.mac.path.is_ident("assert") => {
                        let step = this.assertion(&mut it.mac)?;
                        steps.push(quote!(#step;));
                    }
                    Stmt::Macro(it) => {
                        return refuse(it, "hardware has only `assert!` and `matches!`");
                    }
                    Stmt::Expr(last, None) if index + 1 == count => {
                        result = Some(this.value(last)?)
                    }
                    Stmt::Expr(expression, end) => {
                        end.get_or_insert_default();
                        let step = this.value(expression)?;
                        steps.push(quote!(#step;));
                    }
                }
            }
            Ok(steps)
        })?;
        self.depth -= 1;
        let result = result.unwrap_or(quote!(#out.unit()));
        Ok(quote!({ let __outer = #out.source(); #(#steps)* #out.resume(__outer, #result) }))
    }

    fn local(&mut self, local: &mut Local) -> Result<TokenStream> {
        let Some(init) = local.init.as_mut().filter(|init| init.diverge.is_none()) else {
            return refuse(local, "a `let` in hardware has a value, and no `else`");
        };
        let is_top = self.is_update && self.depth == 1;
        if is_top {
            let hidden = bindings(&local.pat);
            self.traced.retain(|name| !hidden.contains(name));
        }
        // Each item of a tuple is a wire or not on its own account. All are worked out before any is named.
        let items: Vec<(&Pat, &mut Expr)> = match (&local.pat, &mut *init.expr) {
            (Pat::Tuple(names), Expr::Tuple(values)) => {
                names.elems.iter().zip(&mut values.elems).collect()
            }
            (pattern, value) => vec![(pattern, value)],
        };
        let (mut values, mut bound, mut sources) = (vec![], vec![], vec![]);
        for (pattern, value) in items {
            let is_fixed = !is_mutable(pattern) && self.names.is_fixed(value);
            sources.push((pattern, is_fixed.then(|| value.clone())));
            values.push(if is_fixed { fixed(value) } else { self.typed_value(value)? });
        }
        let doc = doc_comment(&local.attrs);
        for (index, (pattern, source)) in sources.into_iter().enumerate() {
            let index = syn::Index::from(index);
            if let Some(source) = source {
                self.names.declare_from(pattern, &source);
                bound.push(quote!(let #pattern = __values.#index;));
            } else {
                self.traced.extend(bindings(pattern).into_iter().filter(|_| is_top));
                bound.push(self.bind(pattern, quote!(__values.#index), Some((&doc, is_top)))?);
            }
        }
        Ok(quote!(let __values = (#(#values,)*); #(#bound)*))
    }

    /// Gives the names of a pattern to the parts of a value. A `let` has a `label`: its doc comment,
    /// and whether it is traced.
    pub(super) fn bind(
        &mut self,
        pattern: &Pat,
        value: TokenStream,
        label: Option<(&str, bool)>,
    ) -> Result<TokenStream> {
        let out = self.out();
        let parts: Vec<(&Pat, TokenStream)> = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => return Ok(quote!(#value;)),
            Pat::Type(typed) => return self.bind(&typed.pat, value, label),
            Pat::Paren(inner) => return self.bind(&inner.pat, value, label),
            Pat::Ident(it) if is_binding(it) && it.by_ref.is_none() && it.subpat.is_none() => {
                let (name, text) = (&it.ident, it.ident.to_string());
                self.names.declare(name, Stage::Wire);
                let value =
                    if it.mutability.is_some() { quote!(#out.variable(#value)) } else { value };
                let label = label
                    .map(|(doc, is_traced)| quote!(#out.name(#name, #text, #doc, #is_traced);));
                return Ok(quote!(let #name = #value; #label));
            }
            Pat::Tuple(tuple) => numbered(&out, tuple.elems.iter())?,
            Pat::Slice(array) => numbered(&out, array.elems.iter())?,
            Pat::Struct(record) => (record.fields.iter())
                .map(|field| {
                    let name = field.member.to_token_stream().to_string();
                    (&*field.pat, quote!(#out.field(__whole, #name)))
                })
                .collect(),
            _ => {
                return refuse(
                    pattern,
                    "a wire is named by a name, or a tuple, array or struct of names",
                );
            }
        };
        // A nested pattern has a `__whole` of its own, so all parts are taken before any is named.
        let names = bindings(pattern);
        let bound = parts.into_iter().map(|(pattern, part)| self.bind(pattern, part, label));
        let bound = bound.collect::<Result<Vec<_>>>()?;
        Ok(quote!(let (#(#names,)*) = { let __whole = #value; #(#bound)* (#(#names,)*) };))
    }

    /// A Rust loop, in which `body` runs with `pattern` bound to each item of a range, a list of parts
    /// or an array of wires.
    pub(super) fn each(
        &mut self,
        pattern: &Pat,
        items: &mut Expr,
        body: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        if self.names.is_fixed(items) {
            let source = fixed(items);
            return self.scoped(|this| {
                this.names.declare_from(pattern, items);
                let body = body(this)?;
                Ok(quote!(for #pattern in #source { #body; }))
            });
        }
        let (mut counter, mut pattern, mut items) = (None, pattern, items);
        while matches!(items, Expr::MethodCall(it) if it.method == "into_iter" || it.method == "enumerate")
        {
            let Expr::MethodCall(call) = items else { break };
            if call.method == "enumerate" {
                let Pat::Tuple(pair) = pattern else {
                    return refuse(pattern, "expected `(index, item)`");
                };
                (counter, pattern) = (pair.elems.first(), pair.elems.last().unwrap_or(pattern));
            }
            items = &mut call.receiver;
        }
        let (out, array) = (self.out(), self.value(items)?);
        let hole = self.type_of(items);
        self.scoped(|this| {
            counter.inspect(|counter| this.names.declare_all(counter, Stage::Fixed));
            let counter = counter.map_or(quote!(_), ToTokens::to_token_stream);
            let (bound, body) = (this.bind(pattern, quote!(__item), None)?, body(this)?);
            Ok(quote!(for (#counter, __item) in #out.items(#array, #hole.of()).enumerate() { #bound #body; }))
        })
    }

    pub(super) fn assertion(&mut self, call: &mut Macro) -> Result<TokenStream> {
        let (mut condition, rest) = call.parse_body_with(first_argument)?;
        let name =
            rest.into_iter().next().and_then(|name| syn::parse2::<syn::LitStr>(name.into()).ok());
        let Some(name) = name else {
            return refuse(call, "an assertion has a name: `assert!(condition, \"name\")`");
        };
        let (out, holds) = (self.out(), self.value(&mut condition)?);
        call.tokens = quote!(#condition, #name);
        let step = quote_spanned!(call.path.span()=> assert(#holds, #name));
        Ok(quote!(#out.#step))
    }
}

fn numbered<'a>(
    out: &syn::Ident,
    items: impl Iterator<Item = &'a Pat>,
) -> Result<Vec<(&'a Pat, TokenStream)>> {
    let part = |(index, item): (usize, &'a Pat)| match item {
        Pat::Rest(_) => refuse(item, "write a `_` for each item that is left out"),
        _ => Ok((item, quote!(#out.nth(__whole, #index)))),
    };
    items.enumerate().map(part).collect()
}

fn is_mutable(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(name) => name.mutability.is_some(),
        Pat::Type(typed) => is_mutable(&typed.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().any(is_mutable),
        Pat::Slice(array) => array.elems.iter().any(is_mutable),
        Pat::Struct(record) => record.fields.iter().any(|field| is_mutable(&field.pat)),
        _ => false,
    }
}

/// What a fault in a statement calls it: the name that it assigns.
fn subject(statement: &Stmt) -> String {
    let tokens = match statement {
        Stmt::Local(local) => {
            return bindings(&local.pat).first().map(|it| it.to_string()).unwrap_or_default();
        }
        Stmt::Expr(Expr::Assign(assignment), _) => assignment.left.to_token_stream(),
        _ => return String::new(),
    };
    tokens.to_string().replace([' ', '\n'], "").replace("self.", "").replace(".next", "")
}
