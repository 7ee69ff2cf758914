//! `#[derive(Part)]` and `#[derive(LogicBlock)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Ident, Result};

use crate::{doc_comment, type_parts};

#[derive(Default)]
struct Options {
    interface: bool,
    arbitrated: bool,
    /// The cell's `d` follows its `q` unless the parent assigns it.
    holds: bool,
    role: Option<Expr>,
    default: Option<Expr>,
}

fn options(attributes: &[Attribute]) -> Result<Options> {
    let mut options = Options::default();
    for attribute in attributes.iter().filter(|a| a.path().is_ident("part")) {
        attribute.parse_nested_meta(|option| {
            match &option.path.require_ident()?.to_string()[..] {
                "interface" => options.interface = true,
                "arbitrated" => options.arbitrated = true,
                "holds" => options.holds = true,
                "default" => options.default = Some(option.value()?.parse()?),
                "role" => options.role = Some(option.value()?.parse()?),
                _ => {
                    return Err(
                        option.error("expected `interface`, `arbitrated`, `default` or `role`")
                    );
                }
            }
            Ok(())
        })?;
    }
    Ok(options)
}

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a block is a struct with named fields"));
    };
    let (mut fields, mut hidden) = (vec![], vec![]);
    for field in &data.fields {
        let ident = field.ident.as_ref().ok_or(Error::new_spanned(field, "name this field"))?;
        if ident.to_string().starts_with('_') { hidden.push(ident) } else { fields.push(field) }
    }
    let members: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let docs = fields.iter().map(|field| doc_comment(&field.attrs));
    let given = fields.iter().map(|field| options(&field.attrs)).collect::<Result<Vec<_>>>()?;
    let arbitrated = given.iter().map(|options| options.arbitrated);
    let blank = quote!(tesla_hdl::reflect::Part::blank());
    let defaults =
        given.iter().map(|it| it.default.as_ref().map_or(blank.clone(), |it| quote!(#it)));
    let indices: Vec<usize> = (0..members.len()).collect();

    let (reflect, name, options) =
        (quote!(tesla_hdl::reflect), &input.ident, options(&input.attrs)?);
    let particular = match options.interface {
        true => {
            quote!(fn kind(&self) -> #reflect::Kind { #reflect::Kind::Interface(stringify!(#name)) })
        }
        false => block(input, options, &fields, &hidden),
    };
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #generics #reflect::Part for #name #arguments #bounds {
            fn blank() -> Self {
                Self { #(#members: #defaults,)* #(#hidden: Default::default(),)* }
            }
            fn member(&self, index: usize) -> Option<#reflect::Member<'_>> {
                let fields: &[(&str, &str, bool)] = &[#((stringify!(#members), #docs, #arbitrated)),*];
                let part: &dyn #reflect::Part = match index {
                    #(#indices => &self.#members,)*
                    _ => return None,
                };
                let (name, doc, is_arbitrated) = fields[index];
                Some(#reflect::Member { name, doc, is_arbitrated, part })
            }
            fn member_mut(&mut self, index: usize) -> Option<&mut dyn #reflect::Part> {
                match index {
                    #(#indices => Some(&mut self.#members),)*
                    _ => None,
                }
            }
            #particular
        }

        impl #generics Default for #name #arguments #bounds {
            fn default() -> Self {
                <Self as #reflect::Part>::blank()
            }
        }
    })
}

/// The direction of a field that is a clock.
fn clock_direction(field: &Field) -> Option<String> {
    match type_parts(&field.ty) {
        (name, arguments) if name == "Signal" && type_parts(arguments.get(1)?).0 == "Clk" => {
            Some(type_parts(arguments[0]).0)
        }
        _ => None,
    }
}

/// What a block has, and a group of ports has not.
fn block(
    input: &DeriveInput,
    options: Options,
    fields: &[&Field],
    hidden: &[&Ident],
) -> TokenStream {
    let reflect = quote!(tesla_hdl::reflect);
    let having = |wanted: fn(&Field) -> bool| -> Vec<_> {
        fields.iter().filter(|field| wanted(field)).map(|field| &field.ident).collect()
    };
    let clocks = having(|field| clock_direction(field).is_some_and(|to| to != "Out"));
    let clock_inputs = having(|field| clock_direction(field).is_some_and(|to| to == "In"));
    let children = having(|field| type_parts(&field.ty).0 != "Signal");
    let hold = options.holds.then(|| quote!(self.d.next = self.q.val();));
    let role = options.role.map_or(quote!(#reflect::Role::Module), |role| quote!(#role));
    let (name, doc) = (input.ident.to_string(), doc_comment(&input.attrs));
    let line = quote_spanned!(input.ident.span()=> line!());
    quote! {
        fn kind(&self) -> #reflect::Kind {
            #reflect::Kind::Block(#reflect::BlockInfo {
                name: #name,
                full_name: ::std::any::type_name::<Self>(),
                doc: #doc,
                file: file!(),
                line: #line,
                role: #role,
            })
        }
        fn hidden_fields(&self) -> Vec<&dyn ::std::fmt::Debug> {
            vec![#(&self.#hidden),*]
        }
        fn logic(&self) -> Option<&dyn #reflect::Logic> {
            Some(self)
        }
        fn evaluate(&mut self) {
            let _clocks: &[#reflect::AnyClock] = &[#(self.#clocks.val().into()),*];
            #(#reflect::Part::inherit(&mut self.#children, _clocks);)*
            #reflect::Logic::update(self);
        }
        fn inherit(&mut self, _clocks: &[#reflect::AnyClock]) {
            #(self.#clock_inputs.next.follow(_clocks);)*
            #hold
        }
    }
}

pub fn logic_block(input: &DeriveInput) -> TokenStream {
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let (name, bridge) = (&input.ident, quote!(tesla_hdl::reflect::bridge));
    quote! {
        impl #generics #bridge::Logic for #name #arguments #bounds {
            fn update(&mut self) {
                tesla_hdl::reflect::Part::evaluate(self);
            }
        }

        impl #generics #bridge::Block for #name #arguments #bounds {
            fn connect_all(&mut self) {
                #bridge::connect_all(self);
            }
            fn update_all(&mut self) {
                #bridge::update_all(self);
            }
            fn has_changed(&self) -> bool {
                #bridge::has_changed(self)
            }
            fn accept(&self, name: &str, probe: &mut dyn #bridge::Probe) {
                #bridge::accept(self, name, probe);
            }
        }
    }
}
