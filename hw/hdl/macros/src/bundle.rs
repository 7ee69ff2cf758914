//! `#[bundle]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ItemStruct, Type, parse_quote};

use crate::type_parts;

pub fn expand(mate: Ident, ports: ItemStruct) -> TokenStream {
    let name = &ports.ident;
    let doc = format!(" The other end of a [`{name}`].");
    let mut turned = ItemStruct { ident: mate.clone(), ..ports.clone() };
    turned.attrs = vec![parse_quote!(#[doc = #doc])];
    turned.fields.iter_mut().for_each(|field| field.ty = turn(&field.ty));
    let (generics, arguments, bounds) = ports.generics.split_for_impl();
    let ends = [(&ports, &mate, false), (&turned, name, true)].map(|(end, other, is_mate)| {
        let own = &end.ident;
        quote! {
            #[derive(tesla_hdl::prelude::Part)]
            #[part(interface)]
            #end

            impl #generics tesla_hdl::reflect::Bundle for #own #arguments #bounds {
                type Written = #name #arguments;
                type Mate = #other #arguments;
                const IS_MATE: bool = #is_mate;
            }
        }
    });
    quote!(#(#ends)*)
}

fn turn(of: &Type) -> Type {
    if let Type::Array(array) = of {
        let (item, len) = (turn(&array.elem), &array.len);
        return parse_quote!([#item; #len]);
    }
    let (name, arguments) = type_parts(of);
    match (&name[..], &arguments[..]) {
        ("Signal", [to, carried]) if type_parts(to).0 == "In" => {
            parse_quote!(Signal<Out, #carried>)
        }
        ("Signal", [_, carried]) => parse_quote!(Signal<In, #carried>),
        ("Vec", [item]) => {
            let item = turn(item);
            parse_quote!(Vec<#item>)
        }
        _ => parse_quote!(<#of as tesla_hdl::reflect::Bundle>::Mate),
    }
}
