//! `#[derive(Part)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Expr, Result};

use crate::doc_comment;

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a block is a struct with named fields"));
    };
    let reflect = quote!(tesla_hdl::reflect);
    let name = &input.ident;

    let (mut members, mut names, mut docs, mut hidden) = (vec![], vec![], vec![], vec![]);
    for field in &data.fields {
        let ident = field.ident.as_ref().ok_or(Error::new_spanned(field, "name this field"))?;
        if ident.to_string().starts_with('_') {
            hidden.push(ident);
        } else {
            members.push(ident);
            names.push(ident.to_string());
            docs.push(doc_comment(&field.attrs));
        }
    }
    let kind = kind(input, !hidden.is_empty())?;
    let indices: Vec<usize> = (0..members.len()).collect();
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #generics #reflect::Part for #name #arguments #bounds {
            fn blank() -> Self {
                Self { #(#members: #reflect::Part::blank(),)* #(#hidden: Default::default(),)* }
            }
            fn kind(&self) -> #reflect::Kind {
                #kind
            }
            fn member(&self, index: usize) -> Option<#reflect::Member<'_>> {
                let (name, doc, part): (_, _, &dyn #reflect::Part) = match index {
                    #(#indices => (#names, #docs, &self.#members),)*
                    _ => return None,
                };
                Some(#reflect::Member { name, doc, part })
            }
            fn member_mut(&mut self, index: usize) -> Option<&mut dyn #reflect::Part> {
                match index {
                    #(#indices => Some(&mut self.#members),)*
                    _ => None,
                }
            }
        }

        impl #generics Default for #name #arguments #bounds {
            fn default() -> Self {
                <Self as #reflect::Part>::blank()
            }
        }
    })
}

fn kind(input: &DeriveInput, has_hidden_fields: bool) -> Result<TokenStream> {
    let reflect = quote!(tesla_hdl::reflect);
    let mut interface = false;
    let mut role = quote!(#reflect::Role::Module);
    for attribute in input.attrs.iter().filter(|a| a.path().is_ident("part")) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("interface") {
                interface = true;
            } else if option.path.is_ident("role") {
                let expression: Expr = option.value()?.parse()?;
                role = quote!(#expression);
            } else {
                return Err(option.error("expected `interface` or `role = ...`"));
            }
            Ok(())
        })?;
    }
    if interface {
        return Ok(quote!(#reflect::Kind::Interface));
    }
    let name = input.ident.to_string();
    let doc = doc_comment(&input.attrs);
    Ok(quote!(#reflect::Kind::Block(#reflect::BlockInfo {
        name: #name,
        full_name: ::std::any::type_name::<Self>(),
        doc: #doc,
        file: file!(),
        role: #role,
        has_hidden_fields: #has_hidden_fields,
    })))
}
