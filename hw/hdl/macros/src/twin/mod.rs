//! A function's twin: Rust that writes down, in a `Description`, the logic that the function is.
//!
//! The twin runs once for each distinct block. What depends on no signal, such as a loop over a list
//! of parts, stays in it as it was written: see [`stage`]. Every other expression becomes a call that
//! adds a step.
//!
//! A macro sees no types, so the twin starts with a copy of the function, in a closure that is never
//! called. Wherever lowering needs a type, the copy passes the expression through a `Hole`, whose own
//! type the compiler then infers.

mod call;
mod choice;
mod expression;
mod stage;
mod statement;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Block, Error, Expr, FnArg, Result, Signature, Stmt, Type, parse_quote, parse_quote_spanned,
};

use crate::function::Witness;
use crate::type_parts;
use stage::{Names, Stage, without_mut};

#[derive(Default)]
pub struct Twin {
    names: Names,
    holes: Vec<Ident>,
    /// How many blocks enclose the present statement.
    depth: usize,
    is_update: bool,
    /// The wires at the top level of `update`, but for those that a later name hides.
    traced: Vec<Ident>,
}

pub fn twin_name(function: &Ident) -> Ident {
    format_ident!("{}_in_hardware", function)
}

fn refuse<T>(what: impl ToTokens, cause: &str) -> Result<T> {
    Err(Error::new_spanned(what, cause))
}

impl Twin {
    /// The twin's `Description`.
    pub fn out(&self) -> Ident {
        Ident::new("__out", Span::call_site())
    }

    pub fn traced(&self) -> &[Ident] {
        &self.traced
    }

    /// The twin's parameters but for `self`, and its body, which gives the function's result.
    pub fn function(
        &mut self,
        sig: &Signature,
        body: &Block,
        is_update: bool,
    ) -> Result<(Vec<TokenStream>, TokenStream)> {
        if call::is_reserved(sig) {
            return refuse(
                &sig.ident,
                "hardware has a meaning of its own for this name; choose another",
            );
        }
        self.is_update = is_update;
        let (out, describe) = (self.out(), quote!(tesla_hdl::describe));
        let (mut parameters, mut copied, mut unpacked) = (vec![], vec![], vec![]);
        for (index, input) in sig.inputs.iter().enumerate() {
            let argument = format_ident!("__argument{index}");
            let (pattern, of) = match input {
                FnArg::Typed(typed) => (*typed.pat.clone(), *typed.ty.clone()),
                FnArg::Receiver(receiver) => {
                    let (this, of) = (stand_in(receiver.self_token.span), &receiver.ty);
                    let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
                    if receiver.reference.is_some() {
                        self.names.declare(&receiver.self_token.into(), Stage::Part);
                        copied.push(quote!(#this: #of));
                        continue;
                    }
                    self.names.declare(&receiver.self_token.into(), Stage::Wire);
                    (parse_quote_spanned!(receiver.span()=> #mutable #this), *of.clone())
                }
            };
            copied.push(quote!(#pattern: #of));
            let shared = without_mut(&of);
            parameters.push(quote!(#argument: #describe::Argument<#shared>));
            unpacked.push(match stage_of_type(&of) {
                Stage::Wire => self.bind(&pattern, quote!(#argument.wire(#out)), None)?,
                stage => {
                    self.names.declare_all(&pattern, stage);
                    quote!(let #pattern = #argument.fixed();)
                }
            });
        }
        let mut copy = body.clone();
        let logic = self.block(&mut copy)?;
        Witness.visit_block_mut(&mut copy);
        let mut lets = vec![];
        for name in self.traced.clone() {
            let (hole, text) = (self.hole(), name.to_string());
            if let Some(Stmt::Expr(_, end)) = copy.stmts.last_mut() {
                end.get_or_insert_default();
            }
            copy.stmts.push(parse_quote!(#hole.is(#name);));
            lets.push(quote!(#out.trace(#text, #hole.of());));
        }
        let (copy, result, holes) = (rename_self(quote!(#copy)), &sig.output, &self.holes);
        let body = quote!({
            use #describe::Addressed as _;
            #(let #holes = #describe::Hole::new();)*
            let _ = |#(#copied),*| #result #copy;
            #(#lets)*
            #(#unpacked)*
            #logic
        });
        Ok((parameters, body))
    }

    fn hole(&mut self) -> Ident {
        self.holes.push(format_ident!("__type{}", self.holes.len()));
        self.holes[self.holes.len() - 1].clone()
    }

    /// A hole that has the expression's type. The expression is then of use only to the copy.
    fn type_of(&mut self, expression: &mut Expr) -> Ident {
        let hole = self.hole();
        *expression = parse_quote_spanned!(expression.span()=> #hole.is(#expression));
        hole
    }
}

fn stage_of_type(of: &Type) -> Stage {
    const INTEGERS: [&str; 7] = ["usize", "u8", "u16", "u32", "u64", "u128", "i32"];
    match of {
        Type::Reference(_) => Stage::Part,
        _ if INTEGERS.contains(&&type_parts(of).0[..]) => Stage::Fixed,
        _ => Stage::Wire,
    }
}

/// What `self` is called where it cannot be: in the copy, and as a wire.
fn stand_in(span: Span) -> Ident {
    Ident::new("__self", span)
}

fn rename_self(code: TokenStream) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(name) if name == "self" => stand_in(name.span()).into(),
        TokenTree::Group(group) => {
            let mut renamed = Group::new(group.delimiter(), rename_self(group.stream()));
            renamed.set_span(group.span());
            renamed.into()
        }
        other => other,
    };
    code.into_iter().map(rename).collect()
}
