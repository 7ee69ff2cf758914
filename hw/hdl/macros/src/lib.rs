//! Derives that record what lowering needs and rust-hdl does not keep.

mod hdl_gen;
mod part;
mod wire;

use proc_macro::TokenStream;
use syn::{Attribute, DeriveInput, Expr, ExprLit, Lit, parse_macro_input};

/// Makes a block or an interface known to the netlist and the engines, and gives it a `Default`.
///
/// `#[part(interface)]` marks a bundle of ports. `#[part(role = EXPR)]` gives a cell its `Role`;
/// the expression may use `self`. Fields whose names start with `_` are not hardware.
#[proc_macro_derive(Part, attributes(part))]
pub fn derive_part(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    part::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a signal carry a struct (first field in the lowest bits) or a field-less enum.
#[proc_macro_derive(Wire)]
pub fn derive_wire(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    wire::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// rust-hdl's `#[hdl_gen]`, made exact: the AST also keeps `..=`, integer consts, and the widths of
/// `to_bits` and `index`. What it would silently get wrong is a compile error.
#[proc_macro_attribute]
pub fn hdl_gen(_: TokenStream, function: TokenStream) -> TokenStream {
    hdl_gen::expand(function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Drops the copy of `update` from which rust-hdl has made the AST.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn discard(_: TokenStream, _: TokenStream) -> TokenStream {
    TokenStream::new()
}

fn doc_comment(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|a| a.path().is_ident("doc")).filter_map(|a| {
        match &a.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        }
    });
    lines.map(|l| l.strip_prefix(' ').unwrap_or(&l).to_owned()).collect::<Vec<_>>().join("\n")
}
