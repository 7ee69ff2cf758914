//! The derives and attributes with which blocks are written.

mod bundle;
mod function;
mod part;
mod twin;
mod wire;

use proc_macro::TokenStream;
use syn::{Attribute, Error, Expr, ExprLit, Lit, parse_macro_input};

/// Makes a block or a group of ports known to the netlist and the engines, and gives it a `Default`.
///
/// `#[part(interface)]` marks a group of ports. `#[part(role = EXPR)]` gives a cell its `Role`; the
/// expression may use `self`. `#[part(arbitrated)]` on a stream frees it from the handshake's
/// assertion, and `#[part(default = EXPR)]` gives a field its default.
/// Fields whose names start with `_` are not hardware.
#[proc_macro_derive(Part, attributes(part))]
pub fn derive_part(input: TokenStream) -> TokenStream {
    part::derive(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a block one of rust-hdl's, which its simulator can run.
#[proc_macro_derive(LogicBlock)]
pub fn derive_logic_block(input: TokenStream) -> TokenStream {
    part::logic_block(&parse_macro_input!(input)).into()
}

/// Lets a signal carry a struct (first field in the lowest bits) or a field-less enum.
#[proc_macro_derive(Wire)]
pub fn derive_wire(input: TokenStream) -> TokenStream {
    wire::derive(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct of ports a bundle, and declares the named mate: the same, with every direction turned.
#[proc_macro_attribute]
pub fn bundle(mate: TokenStream, ports: TokenStream) -> TokenStream {
    bundle::expand(parse_macro_input!(mate), parse_macro_input!(ports)).into()
}

/// Makes hardware of a block's `update`.
#[proc_macro_attribute]
pub fn hdl_gen(_: TokenStream, update: TokenStream) -> TokenStream {
    function::update(parse_macro_input!(update)).into()
}

/// Lets hardware call a function, a method, or all that an `impl` has.
#[proc_macro_attribute]
pub fn hdl_fn(_: TokenStream, item: TokenStream) -> TokenStream {
    function::item(parse_macro_input!(item)).into()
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

/// The name of a type and its type arguments: `Signal` and `[In, bool]`.
fn type_parts(of: &syn::Type) -> (String, Vec<&syn::Type>) {
    let syn::Type::Path(path) = of else { return Default::default() };
    let Some(last) = path.path.segments.last() else { return Default::default() };
    let mut types = vec![];
    if let syn::PathArguments::AngleBracketed(list) = &last.arguments {
        types.extend(list.args.iter().filter_map(|argument| match argument {
            syn::GenericArgument::Type(inner) => Some(inner),
            _ => None,
        }));
    }
    (last.ident.to_string(), types)
}
