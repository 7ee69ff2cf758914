//! `#[hdl_gen]`: rust-hdl's attribute, on code that is first spelt so that its AST loses nothing.
//!
//! rust-hdl makes `hdl()` from a respelt copy of `update`. Simulation runs the code as written.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Error, Result};

pub fn expand(function: TokenStream) -> Result<TokenStream> {
    let respelt = respell_function(function.clone())?;
    Ok(quote! {
        #[allow(unreachable_patterns)]
        #function

        #[tesla_hdl::reflect::rust_hdl_gen]
        #[tesla_hdl::reflect::discard]
        #respelt
    })
}

fn respell_function(function: TokenStream) -> Result<TokenStream> {
    let mut signature: Vec<_> = function.into_iter().collect();
    let Some(TokenTree::Group(body)) = signature.pop() else {
        return Err(Error::new_spanned(quote!(#(#signature)*), "expected `fn update(&mut self)`"));
    };
    let mut respeller = Respeller::default();
    let mut code = respeller.stream(body.stream(), &[])?;
    // The AST keeps only a const's name, but it keeps the values of a loop's bounds.
    for name in &respeller.consts {
        let variable = format_ident!("_const_{}", name, span = Span::call_site());
        code = quote!(for #variable in (#name as u128)..(#name as u128 + 1) { #code });
    }
    // This becomes a comment, which tells lowering that the AST was not built by hand.
    Ok(quote!(#(#signature)* { println!("hdl_gen"); #code }))
}

#[derive(Default)]
struct Respeller {
    consts: BTreeSet<Ident>,
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

fn is_group(token: Option<&TokenTree>, wanted: Delimiter) -> bool {
    matches!(token, Some(TokenTree::Group(group)) if group.delimiter() == wanted)
}

fn starts_with(tokens: &[TokenTree], puncts: &str) -> bool {
    puncts.chars().enumerate().all(|(i, wanted)| is_punct(tokens.get(i), wanted))
}

/// The tokens before the next `{ ... }`.
fn before_block(tokens: &[TokenTree]) -> &[TokenTree] {
    let end = tokens.iter().position(|token| is_group(Some(token), Delimiter::Brace));
    &tokens[..end.unwrap_or(tokens.len())]
}

/// The length of the `::<...>` at the start, if there is one.
fn turbofish(tokens: &[TokenTree]) -> Option<usize> {
    let end = || tokens.iter().position(|token| is_punct(Some(token), '>'));
    starts_with(tokens, "::<").then(end).flatten().map(|end| end + 1)
}

impl Respeller {
    fn stream(&mut self, stream: TokenStream, variables: &[Ident]) -> Result<TokenStream> {
        self.tokens(&stream.into_iter().collect::<Vec<_>>(), variables)
    }

    fn tokens(&mut self, tokens: &[TokenTree], variables: &[Ident]) -> Result<TokenStream> {
        let (mut out, mut at) = (TokenStream::new(), 0);
        while at < tokens.len() {
            let (spelt, used) = self.next(&tokens[..at], &tokens[at..], variables)?;
            out.extend(spelt);
            at += used;
        }
        Ok(out)
    }

    /// Respells the start of `rest`, and says how many tokens that took.
    fn next(
        &mut self,
        before: &[TokenTree],
        rest: &[TokenTree],
        variables: &[Ident],
    ) -> Result<(TokenStream, usize)> {
        let keep = |count: usize| Ok((rest[..count].iter().cloned().collect(), count));
        let name = match &rest[0] {
            TokenTree::Ident(name) => name,
            TokenTree::Group(group) => {
                let mut new =
                    Group::new(group.delimiter(), self.stream(group.stream(), variables)?);
                new.set_span(group.span());
                return Ok((quote!(#new), 1));
            }
            _ => return keep(turbofish(rest).unwrap_or(1)),
        };
        let (text, after) = (name.to_string(), &rest[1..]);
        if is_punct(before.last(), '.') {
            let generics = &after[..turbofish(after).unwrap_or(0)];
            let called = is_group(after.get(generics.len()), Delimiter::Parenthesis);
            return match &text[..] {
                // The AST drops both calls, and with them the width of the result.
                "to_bits" if called && !generics.is_empty() => {
                    let generics = quote!(#(#generics)*);
                    let used = 2 + generics.clone().into_iter().count();
                    Ok((quote!(#name #generics().get_bits #generics(0)), used))
                }
                "index" if called => Ok((quote!(get_bits::<32>(0).#name), 1)),
                _ => keep(1),
            };
        }
        if is_punct(before.last(), ':') {
            return keep(1);
        }
        if starts_with(after, "!") && is_group(after.get(1), Delimiter::Parenthesis) && text != "if"
        {
            return keep(3);
        }
        refuse_misread(name, after)?;
        if text == "for" {
            return self.for_loop(rest, variables);
        }
        if variables.contains(name) {
            return Ok((renamed(name), 1));
        }
        let upper_case = text.starts_with(char::is_uppercase) && !text.contains(char::is_lowercase);
        if upper_case && !starts_with(after, "::") {
            self.consts.insert(name.clone());
        }
        keep(1)
    }

    /// `for i in a..=b { }` becomes `for _i in (a)..((b) + 1) { }`: the AST has only `..`, and it
    /// spells `i` and `self.i` alike, while no signal's name starts with `_`.
    fn for_loop(&mut self, rest: &[TokenTree], outer: &[Ident]) -> Result<(TokenStream, usize)> {
        let head = before_block(rest);
        let dots = (0..head.len()).find(|&at| starts_with(&head[at..], ".."));
        let (Some(TokenTree::Ident(variable)), Some(dots @ 4..), Some(body)) =
            (head.get(1), dots, rest.get(head.len()))
        else {
            return Err(Error::new_spanned(quote!(#(#head)*), "expected `for i in a..b`"));
        };
        let (from, to) = (&head[3..dots], &head[dots + 2..]);
        let to = match to.split_first() {
            Some((_, last)) if starts_with(to, "=") => quote!((#(#last)*) + 1),
            _ => quote!(#(#to)*),
        };
        let inner = [outer, std::slice::from_ref(variable)].concat();
        let (variable, body) =
            (renamed(variable), self.tokens(std::slice::from_ref(body), &inner)?);
        Ok((quote!(for #variable in (#(#from)*)..(#to) #body), head.len() + 1))
    }
}

fn renamed(variable: &Ident) -> TokenStream {
    let name = format_ident!("_{}", variable);
    quote!(#name)
}

/// Refuses what rust-hdl accepts, but translates into something else.
fn refuse_misread(name: &Ident, after: &[TokenTree]) -> Result<()> {
    const CASTS: [&str; 5] = ["bits", "Bits", "bit_cast", "signed_cast", "unsigned_cast"];
    let text = name.to_string();
    let called = starts_with(after, "::") || is_group(after.first(), Delimiter::Parenthesis);
    let condition = before_block(after);
    let cause = if text == "if" && (0..condition.len()).any(|i| starts_with(&condition[i..], "=>"))
    {
        "rust-hdl drops the guard of a match arm; put an `if` inside the arm"
    } else if called && text.starts_with("signed_bit_cast") {
        "rust-hdl drops the width of `signed_bit_cast`; extend the sign with an `if` on the top bit"
    } else if called && !CASTS.contains(&&text[..]) && CASTS.iter().any(|c| text.starts_with(c)) {
        "rust-hdl takes a function with such a name for a plain cast; write a sub-block"
    } else {
        return Ok(());
    };
    Err(Error::new(name.span(), cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: TokenStream) -> String {
        expand(quote!(fn update(&mut self) { #code })).expect_err("is refused").to_string()
    }

    #[test]
    fn helpers_named_like_casts_are_refused() {
        assert!(refusal(quote!(self.y.next = bits_reversed(self.x.val());)).contains("plain cast"));
        assert!(
            refusal(quote!(self.y.next = bit_cast2::<8>(self.x.val());)).contains("plain cast")
        );
    }

    #[test]
    fn signed_bit_cast_is_refused() {
        let code = quote!(self.y.next = signed_bit_cast::<16, 8>(self.x.val()););
        assert!(refusal(code).contains("drops the width"));
    }

    #[test]
    fn match_guards_are_refused() {
        let code = quote!(match self.op.val() {
            Op::Add if self.x.val() => self.y.next = true,
            _ => {}
        });
        assert!(refusal(code).contains("guard"));
    }
}
