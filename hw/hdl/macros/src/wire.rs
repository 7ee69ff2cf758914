//! `#[derive(Wire)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DataStruct, DeriveInput, Error, Result};

use crate::doc_comment;

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let Parts { width, methods } = match &input.data {
        Data::Struct(data) => record(input, data)?,
        Data::Enum(data) => choice(input, data),
        Data::Union(_) => return Err(Error::new_spanned(&input.ident, "a union is no wire")),
    };
    let name = &input.ident;
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #generics tesla_hdl::reflect::Wire for #name #arguments #bounds {
            #methods
        }
        impl #generics tesla_hdl::prelude::Synth for #name #arguments #bounds {
            tesla_hdl::synth_from_wire!(#width);
        }
    })
}

struct Parts {
    width: TokenStream,
    methods: TokenStream,
}

fn record(input: &DeriveInput, data: &DataStruct) -> Result<Parts> {
    let reflect = quote!(tesla_hdl::reflect);
    let fields = data
        .fields
        .iter()
        .map(|f| f.ident.as_ref().ok_or(Error::new_spanned(f, "name this field")))
        .collect::<Result<Vec<_>>>()?;
    let types: Vec<_> = data.fields.iter().map(|f| &f.ty).collect();
    let docs = data.fields.iter().map(|f| doc_comment(&f.attrs));
    let widths: Vec<_> =
        types.iter().map(|t| quote!(<#t as tesla_hdl::prelude::Synth>::BITS)).collect();
    let offsets: Vec<_> = (0..fields.len())
        .map(|count| {
            let before = &widths[..count];
            quote!(0 #(+ #before)*)
        })
        .collect();
    let name = &input.ident;
    Ok(Parts {
        width: quote!(0 #(+ #widths)*),
        methods: quote! {
            fn shape() -> #reflect::Shape {
                let fields = vec![#(#reflect::Field {
                    name: stringify!(#fields),
                    doc: #docs,
                    shape: <#types as #reflect::Wire>::shape(),
                }),*];
                #reflect::Shape::Struct { name: stringify!(#name), fields }
            }
            fn store(self, words: &mut [u64], at: usize) {
                #(#reflect::Wire::store(self.#fields, words, at + #offsets);)*
            }
            fn load(words: &[u64], at: usize) -> Self {
                Self { #(#fields: #reflect::Wire::load(words, at + #offsets)),* }
            }
        },
    })
}

fn choice(input: &DeriveInput, data: &DataEnum) -> Parts {
    let reflect = quote!(tesla_hdl::reflect);
    let name = &input.ident;
    let variants: Vec<_> = data.variants.iter().map(|v| &v.ident).collect();
    let width = quote!(<Self as tesla_hdl::prelude::Synth>::BITS);
    Parts {
        width: quote!((1 #(| #name::#variants as u64)*).ilog2() as usize + 1),
        methods: quote! {
            fn shape() -> #reflect::Shape {
                let variants = vec![#((stringify!(#variants), Self::#variants as u64)),*];
                #reflect::Shape::Enum { name: stringify!(#name), width: #width, variants }
            }
            fn store(self, words: &mut [u64], at: usize) {
                #reflect::store_bits(words, at, #width, self as u64);
            }
            fn load(words: &[u64], at: usize) -> Self {
                match #reflect::load_bits(words, at, #width) {
                    #(code if code == Self::#variants as u64 => Self::#variants,)*
                    _ => Self::default(),
                }
            }
        },
    }
}
