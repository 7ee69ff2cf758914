//! Calls: of the operations that lowering knows, and of other functions' twins.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, ExprMethodCall, PathArguments, Result, parse_quote_spanned};

use super::stage::{Stage, fixed, is_fixed_method};
use super::{Twin, refuse, twin_name};

/// What is taken for one of the dialect's own operations, whoever declares it.
const OPERATIONS: &str = "all any cast fold from from_fn get_bit get_bits index into map mask replace_bit \
    resize set_bit set_bits times unpack val xor";

/// Whether a call of this function would not reach its twin.
pub fn is_reserved(function: &syn::Signature) -> bool {
    match function.receiver().map(|it| it.reference.is_some()) {
        Some(true) => function.ident == "val" || is_fixed_method(&function.ident),
        _ => OPERATIONS.split_whitespace().any(|it| function.ident == it),
    }
}

impl Twin {
    pub(super) fn call(&mut self, whole: &mut Expr) -> Result<TokenStream> {
        let out = self.out();
        let Expr::Call(call) = whole else { return self.value(whole) };
        let Expr::Path(mut path) = *call.func.clone() else {
            return refuse(&call.func, "hardware calls only a function by its name");
        };
        let mut segments = path.path.segments.iter_mut().rev();
        let (Some(last), owner) = (segments.next(), segments.next()) else {
            return refuse(call, "has no name");
        };
        match &last.ident.to_string()[..] {
            "Array" | "from" => {
                let operands = self.values(&mut call.args)?;
                return Ok(self.convert("Into", operands, whole));
            }
            "from_fn" => {
                let closure = closure(call.args.last_mut(), 1, &last.ident)?;
                let index = closure.inputs[0].clone();
                let item = self.scoped(|this| {
                    this.names.declare_all(&index, Stage::Fixed);
                    this.value(&mut closure.body)
                })?;
                let hole = self.type_of(whole);
                return Ok(quote!(#out.tabulate(#hole.of(), &|#index| #item)));
            }
            _ => {}
        }
        let is_associated = path.qself.is_some()
            || owner.is_some_and(|owner| owner.ident.to_string().starts_with(char::is_uppercase));
        let twin = if is_associated {
            last.ident = twin_name(&last.ident);
            quote!(#path)
        } else {
            let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
            quote_spanned!(path.span()=> #path::in_hardware #generics)
        };
        let arguments = self.arguments(&mut call.args)?;
        let hole = self.type_of(whole);
        Ok(quote!(#hole.returned(#twin(#out, #(#arguments),*))))
    }

    pub(super) fn method(&mut self, whole: &mut Expr) -> Result<TokenStream> {
        let out = self.out();
        let Expr::MethodCall(call) = whole else { return self.value(whole) };
        let (twin, generics) = (twin_name(&call.method), call.turbofish.clone());
        if self.names.is_method_of_part(call) {
            let part = self.part(&call.receiver)?;
            if call.method == "val" {
                return Ok(quote!(#out.read(#part.address())));
            }
            let arguments = self.arguments(&mut call.args)?;
            let hole = self.type_of(whole);
            return Ok(quote!(#hole.returned(#part.#twin #generics(#out, #(#arguments),*))));
        }
        let operator = match (&call.method.to_string()[..], call.args.len()) {
            ("any", 0) => "Any",
            ("all", 0) => "All",
            ("xor", 0) => "Parity",
            ("get_bit", 1) => "Bit",
            ("replace_bit", 2) => "Replace",
            ("set_bit" | "set_bits", 2) => {
                let operands = self.values(&mut call.args)?;
                let place = self.place(&mut call.receiver)?;
                let value =
                    self.operator("Replace", &[quote!(__place), quote!(__low), quote!(__bits)]);
                return Ok(quote!(({
                    let (__low, __bits, __place) = (#(#operands,)* #place);
                    #out.assign(__place, #value)
                })));
            }
            ("get_bits", 1) => return self.conversion("Bits", whole),
            ("resize" | "index", 0) => return self.conversion("Resize", whole),
            ("times", 1) => return self.conversion("Product", whole),
            ("into", 0) => return self.conversion("Into", whole),
            ("cast" | "unpack", 0) => {
                let bits = self.value(&mut call.receiver)?;
                let hole = self.type_of(whole);
                return Ok(quote!(#out.cast(#bits, #hole)));
            }
            ("any" | "all" | "mask", 1) | ("fold", 2) => return self.reduction(whole),
            ("map", 1) => return self.map(whole),
            _ => {
                let receiver = self.value(&mut call.receiver)?;
                let (this, arguments) =
                    (self.type_of(&mut call.receiver), self.arguments(&mut call.args)?);
                let hole = self.type_of(whole);
                let arguments = quote!(#out, #this.wire(#receiver), #(#arguments),*);
                return Ok(quote!(#hole.returned(#this.sample().#twin #generics(#arguments))));
            }
        };
        self.apply(operator, operands(call))
    }

    fn conversion(&mut self, conversion: &str, whole: &mut Expr) -> Result<TokenStream> {
        let Expr::MethodCall(call) = whole else { return self.value(whole) };
        let operands = self.values(operands(call))?;
        Ok(self.convert(conversion, operands, whole))
    }

    fn arguments<'a>(
        &mut self,
        all: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        let argument = |it: &mut Expr| {
            if !self.names.is_fixed(it) {
                let value = self.value(it)?;
                let hole = self.type_of(it);
                return Ok(quote!(#hole.wire(#value)));
            }
            let value = fixed(it);
            // A hole would outlive the reference.
            if matches!(it, Expr::Reference(_)) || self.names.is_part(it) {
                return Ok(quote!(tesla_hdl::describe::Argument::Fixed(#value)));
            }
            let hole = self.type_of(it);
            Ok(quote!(tesla_hdl::describe::Argument::Fixed(#hole.is(#value))))
        };
        all.into_iter().map(argument).collect()
    }

    /// `any`, `all`, `mask` and `fold`.
    fn reduction(&mut self, whole: &mut Expr) -> Result<TokenStream> {
        let out = self.out();
        let Expr::MethodCall(call) = whole else { return self.value(whole) };
        let ExprMethodCall { receiver, method, args, .. } = call;
        if method == "fold" {
            let first = self.typed_value(&mut args[0])?;
            let ExprClosure { inputs, body, .. } = closure(args.last_mut(), 2, method)?;
            let each = self.each(&inputs[1], receiver, |this| {
                let (bound, body) =
                    (this.bind(&inputs[0], quote!(__so_far), None)?, this.typed_value(body)?);
                Ok(quote!(__so_far = { #bound #body }))
            })?;
            return Ok(quote!(({ let mut __so_far = #first; #each __so_far })));
        }
        let ExprClosure { inputs, body, .. } = closure(args.last_mut(), 1, method)?;
        let is_mask = method == "mask";
        let is_all = method == "all";
        let each = self.each(&inputs[0], receiver, |this| {
            let bit = this.value(body)?;
            Ok(quote!(let __bit = #bit; __bits.push(__bit)))
        })?;
        let result = if is_mask {
            let hole = self.type_of(whole);
            quote!(#out.convert(tesla_hdl::describe::Conversion::Mask, &__bits, #hole.of()))
        } else {
            quote!(#out.gather(#is_all, &__bits))
        };
        Ok(quote!(({ let mut __bits = Vec::new(); #each #result })))
    }

    /// Of an array or a `Maybe`.
    fn map(&mut self, whole: &mut Expr) -> Result<TokenStream> {
        let out = self.out();
        let Expr::MethodCall(call) = whole else { return self.value(whole) };
        if let function @ Expr::Path(_) = &mut call.args[0] {
            *function = parse_quote_spanned!(function.span()=> |__item| #function(__item));
        }
        let source = self.value(&mut call.receiver)?;
        let ExprClosure { inputs, body, .. } = closure(call.args.last_mut(), 1, &call.method)?;
        let (bound, body) = self.scoped(|this| {
            Ok::<_, syn::Error>((this.bind(&inputs[0], quote!(__item), None)?, this.value(body)?))
        })?;
        let hole = self.type_of(whole);
        Ok(quote!(#out.map(#source, #hole.of(), &|__item| { #bound #body })))
    }
}

fn operands(call: &mut ExprMethodCall) -> impl Iterator<Item = &mut Expr> {
    std::iter::once(&mut *call.receiver).chain(&mut call.args)
}

fn closure<'a>(
    argument: Option<&'a mut Expr>,
    inputs: usize,
    of: &Ident,
) -> Result<&'a mut ExprClosure> {
    match argument {
        Some(Expr::Closure(closure)) if closure.inputs.len() == inputs => Ok(closure),
        _ => refuse(of, "in hardware this takes a closure"),
    }
}
