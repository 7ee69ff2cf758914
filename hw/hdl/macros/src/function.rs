//! `#[hdl_gen]` and `#[hdl_fn]`: a function as it was written, and beside it its [twin](crate::twin).

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, FnArg, ImplItem, Item, ItemFn, Local, Macro, Result, ReturnType};
use syn::{Signature, Visibility, parse_quote, parse_quote_spanned};

use crate::twin::{Twin, twin_name};

/// The twin is made of the same tokens as the function, which has had the lints already.
fn quiet() -> TokenStream {
    quote!(#[allow(warnings, unused, clippy::all, clippy::pedantic)])
}

pub fn update(mut function: ItemFn) -> TokenStream {
    let mut twin = Twin::default();
    let made = twin.function(&function.sig, &function.block, true);
    let (out, quiet) = (twin.out(), quiet());
    let twin_function = made.map(|(_, body)| {
        let this = function.sig.receiver().map(|receiver| receiver.self_token);
        quote! {
            #quiet
            fn describe(&#this, #out: &tesla_hdl::describe::Description) {
                #body;
            }
        }
    });
    let twin_function = twin_function.unwrap_or_else(Error::into_compile_error);
    Witness.visit_block_mut(&mut function.block);
    let (body, wires) = (&function.block.stmts, twin.traced());
    let names = wires.iter().map(|wire| wire.to_string());
    let end = matches!(body.last(), Some(syn::Stmt::Expr(_, None))).then(|| quote!(;));
    if !wires.is_empty() {
        function.block = parse_quote!({
            #(#body)* #end
            tesla_hdl::witness::show(&[#((#names, &#wires)),*]);
        });
    }
    quote!(#function #twin_function)
}

pub fn item(item: Item) -> TokenStream {
    match item {
        Item::Fn(mut function) => {
            let ItemFn { vis, sig, block, .. } = &mut function;
            let name = sig.ident.clone();
            if sig.receiver().is_some() {
                let twin = twin_of(vis, sig, block, twin_name(&name));
                return quote!(#function #twin);
            }
            // A type can share the function's name, and so comes along wherever that is imported.
            let twin = twin_of(vis, sig, block, format_ident!("in_hardware"));
            let vis = &function.vis;
            quote! {
                #function
                #[doc(hidden)]
                #[allow(non_camel_case_types, dead_code)]
                #vis struct #name {}
                impl #name { #twin }
            }
        }
        Item::Impl(mut block) if block.trait_.is_none() => {
            let mut twins = vec![];
            for item in &mut block.items {
                if let ImplItem::Fn(it) = item {
                    twins.push(twin_of(&it.vis, &it.sig, &mut it.block, twin_name(&it.sig.ident)));
                }
            }
            block.items.extend(twins.into_iter().map(ImplItem::Verbatim));
            quote!(#block)
        }
        other => {
            let cause = "`#[hdl_fn]` goes on a function, or on an `impl` that is not a trait's";
            let error = Error::new_spanned(&other, cause).into_compile_error();
            quote!(#other #error)
        }
    }
}

fn twin_of(vis: &Visibility, sig: &Signature, body: &mut Block, name: syn::Ident) -> TokenStream {
    let made = signed_twin(vis, sig, body, name);
    Witness.visit_block_mut(body);
    made.unwrap_or_else(Error::into_compile_error)
}

fn signed_twin(
    vis: &Visibility,
    sig: &Signature,
    body: &Block,
    name: syn::Ident,
) -> Result<TokenStream> {
    let mut twin = Twin::default();
    let (parameters, body) = twin.function(sig, body, false)?;
    let receiver = sig.inputs.first().and_then(|first| match first {
        FnArg::Receiver(it) => {
            let (this, by_reference) = (it.self_token, it.reference.is_some().then(|| quote!(&)));
            Some(quote!(#by_reference #this,))
        }
        FnArg::Typed(_) => None,
    });
    let result = match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => quote!(#result),
    };
    let (generics, bounds, out, quiet) =
        (&sig.generics, &sig.generics.where_clause, twin.out(), quiet());
    let describe = quote!(tesla_hdl::describe);
    Ok(quote! {
        #[doc(hidden)]
        #quiet
        #vis fn #name #generics(#receiver #out: &#describe::Description, #(#parameters),*)
            -> #describe::Returned<#result> #bounds
        {
            #describe::Returned::new(#body)
        }
    })
}

/// Makes the few changes that the code needs to run as Rust.
pub struct Witness;

impl VisitMut for Witness {
    /// Logic passes through wrong values as it settles, so an assertion only takes a note.
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        if call.path.is_ident("assert") {
            let (span, tokens) = (call.path.span(), &call.tokens);
            call.tokens = quote_spanned!(span=> #tokens);
            call.path = parse_quote_spanned!(span=> tesla_hdl::hardware_assert);
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        local.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        visit_mut::visit_local_mut(self, local);
    }

    /// What the compiler works out is no hardware.
    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_read_as_one_however_the_code_comes_by_it() {
        for code in [
            quote!(self.y.next = self.list.last().unwrap().q();),
            quote!(let chosen = if self.flag { &self.a } else { &self.b }; self.y.next = chosen.q();),
            quote!(for part in (0..2).map(|i| &self.list[i]) {
                self.y.next = part.q();
            }),
            quote!(self.y.next = (0..2).any(|wire| wire == 1) && self.list.iter().any(|wire| wire.q());),
        ] {
            let expanded = update(parse_quote!(fn update(&mut self) { #code })).to_string();
            assert!(expanded.contains("q_in_hardware"), "{expanded}");
        }
        let shadow = item(parse_quote!(
            fn first(&self) -> bool {
                self.x.val()
            }
        ))
        .to_string();
        assert!(shadow.contains("choose another"), "{shadow}");
    }

    #[test]
    fn what_has_no_meaning_as_hardware_is_refused_with_its_cause() {
        for (code, cause) in [
            (quote!(while self.x.val() {}), "loops only with `for`"),
            (
                quote!(if self.x.val() {
                    return;
                }),
                "no jumps",
            ),
            (quote!(self.y.next = self.x.val() / 3;), "does not divide"),
            (quote!(self.y.next = self.list[self.x.val().index()].val();), "loop over them"),
            (quote!(for i in 0..self.x.val().index() {}), "ends of a range"),
            (quote!(assert!(self.x.val());), "has a name"),
            (quote!(println!("x");), "only `assert!`"),
            (quote!(let wire;), "has a value"),
            (quote!(self.depth = 1;), "assigns only"),
            (quote!(if let Op::Add = self.op.val() {}), "use `match`"),
        ] {
            let expanded = update(parse_quote!(fn update(&mut self) { #code })).to_string();
            assert!(expanded.contains("compile_error") && expanded.contains(cause), "{expanded}");
        }
    }
}
