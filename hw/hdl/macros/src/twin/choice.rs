//! `if`, `match` and `matches!`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Arm, Expr, ExprIf, ExprMatch, Macro, Pat, RangeLimits, Result};

use super::stage::{first_argument, fixed, is_binding};
use super::{Twin, refuse};

impl Twin {
    pub(super) fn choice(&mut self, choice: &mut Expr) -> Result<TokenStream> {
        let hole = self.hole();
        let of = quote!(#hole.of());
        let code = match choice {
            Expr::Match(it) => self.arms(it, &of)?,
            Expr::If(it) => self.branches(it, &of)?,
            _ => return self.value(choice),
        };
        *choice =
            syn::parse_quote_spanned!(syn::spanned::Spanned::span(choice)=> #hole.is(#choice));
        Ok(quote!((#code)))
    }

    /// Some code, as a body that lowering runs only under its condition.
    fn body(&self, code: &TokenStream) -> TokenStream {
        let out = self.out();
        quote!(#out.close(#out.open(), #code))
    }

    fn branches(&mut self, branch: &mut ExprIf, of: &TokenStream) -> Result<TokenStream> {
        let out = self.out();
        let otherwise = match branch.else_branch.as_mut().map(|(_, code)| &mut **code) {
            Some(Expr::If(next)) => self.branches(next, of)?,
            Some(Expr::Block(last)) => self.block(&mut last.block)?,
            _ => quote!(#out.unit()),
        };
        if self.names.is_fixed(&branch.cond) {
            let test = fixed(&branch.cond);
            let then = self.scoped(|this| {
                this.declare_conditions(&branch.cond);
                this.block(&mut branch.then_branch)
            })?;
            return Ok(quote!(if #test #then else { #otherwise }));
        }
        if matches!(*branch.cond, Expr::Let(_)) {
            return refuse(&branch.cond, "`if let` cannot test a wire; use `match`");
        }
        let (test, then) = (self.value(&mut branch.cond)?, self.block(&mut branch.then_branch)?);
        let (then, otherwise) = (self.body(&then), self.body(&otherwise));
        Ok(quote!(#out.branch(#test, #then, #otherwise, #of)))
    }

    fn declare_conditions(&mut self, condition: &Expr) {
        match condition {
            Expr::Let(it) => self.names.declare_from(&it.pat, &it.expr),
            Expr::Binary(it) => {
                [&it.left, &it.right].into_iter().for_each(|it| self.declare_conditions(it))
            }
            _ => {}
        }
    }

    fn arms(&mut self, choice: &mut ExprMatch, of: &TokenStream) -> Result<TokenStream> {
        let has_fixed_guard =
            |arm: &Arm| arm.guard.iter().all(|guard| self.names.is_fixed(&guard.1));
        if self.names.is_fixed(&choice.expr) && choice.arms.iter().all(has_fixed_guard) {
            let mut arms = vec![];
            for Arm { pat, guard, body, .. } in &mut choice.arms {
                let guard = guard.as_ref().map(|(word, guard)| quote!(#word #guard));
                let body = self.scoped(|this| {
                    this.names.declare_from(pat, &choice.expr);
                    this.value(body)
                })?;
                arms.push(quote!(#pat #guard => #body,));
            }
            let tested = fixed(&choice.expr);
            return Ok(quote!(match #tested { #(#arms)* }));
        }
        let tested = self.typed_value(&mut choice.expr)?;
        let code = match choice.arms.iter().all(|arm| arm.guard.is_none() && is_plain(&arm.pat)) {
            true => self.parallel(&mut choice.arms, of)?,
            false => self.in_turn(&mut choice.arms, of)?,
        };
        Ok(quote!({ let __tested = #tested; #code }))
    }

    /// Arms that are constants exclude each other, and need no priority.
    fn parallel(&mut self, arms: &mut [Arm], of: &TokenStream) -> Result<TokenStream> {
        let (out, mut cases, mut rest) = (self.out(), vec![], quote!(None));
        for arm in arms {
            let code = self.value(&mut arm.body)?;
            let body = self.body(&code);
            let patterns = match &arm.pat {
                Pat::Wild(_) => {
                    rest = quote!(Some(#body));
                    break;
                }
                Pat::Or(any) => any.cases.iter().collect(),
                one => vec![one],
            };
            let tests = patterns.into_iter().map(|it| self.test(it, &quote!(__tested)));
            let tests = tests.collect::<Result<Vec<_>>>()?;
            cases.push(quote!((&[#(#tests),*], #body)));
        }
        Ok(quote!(#out.choose(&[#(#cases),*], #rest, #of)))
    }

    fn in_turn(&mut self, arms: &mut [Arm], of: &TokenStream) -> Result<TokenStream> {
        let out = self.out();
        let Some((arm, later)) = arms.split_first_mut() else { return Ok(quote!(#out.unit())) };
        let otherwise = self.in_turn(later, of)?;
        self.scoped(|this| {
            let (bound, mut test) = match &arm.pat {
                Pat::Ident(name) if is_binding(name) => {
                    (this.bind(&arm.pat, quote!(__tested), None)?, quote!(#out.constant(true)))
                }
                pattern => (quote!(), this.test(pattern, &quote!(__tested))?),
            };
            if let Some((_, guard)) = &mut arm.guard {
                let guard = this.value(guard)?;
                test = this.operator("And", &[test, guard]);
            }
            let then = this.value(&mut arm.body)?;
            // Rust has checked that the arms leave nothing out.
            if later.is_empty() {
                return Ok(quote!({ #bound #then }));
            }
            let (then, otherwise) = (this.body(&quote!({ #bound #then })), this.body(&otherwise));
            Ok(quote!(#out.branch({ #bound #test }, #then, #otherwise, #of)))
        })
    }

    pub(super) fn matches(&mut self, call: &mut Macro) -> Result<TokenStream> {
        let (mut tested, rest) = call.parse_body_with(first_argument)?;
        let Arm { pat, guard, .. } = syn::parse2(quote!(#rest => {}))?;
        if let Some((word, _)) = guard {
            return refuse(word, "write `matches!(..) && ..`");
        }
        let (value, test) = (self.value(&mut tested)?, self.test(&pat, &quote!(__tested))?);
        call.tokens = quote!(#tested, #rest);
        Ok(quote!(({ let __tested = #value; #test })))
    }

    /// Whether a value matches a pattern.
    fn test(&self, pattern: &Pat, value: &TokenStream) -> Result<TokenStream> {
        let out = self.out();
        let compare = |operator, with: &dyn ToTokens| {
            let with = with.to_token_stream();
            let is_number = syn::parse2::<syn::LitInt>(with.clone()).is_ok();
            let with = if is_number {
                quote!(#out.number(#with as _))
            } else {
                quote!(#out.constant(#with))
            };
            Ok(self.operator(operator, &[value.clone(), with]))
        };
        let (operator, tests): (_, Vec<Result<_>>) = match pattern {
            Pat::Lit(_) | Pat::Path(_) => return compare("Eq", pattern),
            Pat::Ident(name) if !is_binding(name) => return compare("Eq", pattern),
            Pat::Paren(inner) => return self.test(&inner.pat, value),
            Pat::Wild(_) => ("And", vec![]),
            Pat::Or(any) => ("Or", any.cases.iter().map(|case| self.test(case, value)).collect()),
            Pat::Range(range) => {
                let below =
                    if matches!(range.limits, RangeLimits::Closed(_)) { "Le" } else { "Lt" };
                let from = range.start.iter().map(|from| compare("Ge", from));
                ("And", from.chain(range.end.iter().map(|to| compare(below, to))).collect())
            }
            Pat::Tuple(tuple) => {
                let item =
                    |(index, item): (usize, _)| self.test(item, &quote!(#out.nth(#value, #index)));
                ("And", tuple.elems.iter().enumerate().map(item).collect())
            }
            _ => {
                return refuse(
                    pattern,
                    "a wire is matched by constants, ranges, tuples, `|` and `_`",
                );
            }
        };
        let tests = tests.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        Ok(tests
            .reduce(|a, b| self.operator(operator, &[a, b]))
            .unwrap_or(quote!(#out.constant(true))))
    }
}

fn is_plain(pattern: &Pat) -> bool {
    match pattern {
        Pat::Lit(_) | Pat::Path(_) | Pat::Wild(_) => true,
        Pat::Ident(name) => !is_binding(name),
        Pat::Or(any) => {
            any.cases.iter().all(|case| is_plain(case) && !matches!(case, Pat::Wild(_)))
        }
        _ => false,
    }
}
