//! Choosing among the signatures of a function.
//!
//! In a signature, `any` takes a value as it is; `()`, `{}` and `[]` take any tuple, bag and map; and `...` repeats
//! the parameter before it any number of times.

use hil_lang::pig::parse_schema;
use itertools::Itertools;

use super::Typed;
use crate::{Field, Type};

/// What it takes to pass `given`: the steps of widening, and the type that it is passed as.
fn fit(given: &Type, wanted: &Field) -> Option<(usize, Type)> {
    let is_same_kind = given.name() == wanted.ty.name();
    match (given.rank(), wanted.ty.rank()) {
        _ if wanted.name.is_some() || is_same_kind => Some((0, given.clone())),
        _ if *given == Type::Bytes => Some((1, wanted.ty.clone())),
        (Some(from), Some(to)) => Some((to.checked_sub(from)?, wanted.ty.clone())),
        _ => None,
    }
}

/// The signature that needs the least casting; of equals, the first.
pub(super) fn choose(signatures: &[&str], arguments: &[Field]) -> Typed {
    let parse = |text: &str| parse_schema(text).map_err(|error| error.message);
    let mut fits = Vec::new();
    for (parameters, result) in signatures.iter().filter_map(|signature| signature.split_once("->")) {
        let each = parameters.split(',').map(|parameter| parse(&parameter.replace("...", "")));
        let (mut wanted, repeats) = (each.flatten_ok().collect::<Result<Vec<_>, _>>()?, parameters.contains("..."));
        if let Some(last) = wanted.pop_if(|_| repeats) {
            wanted.resize(arguments.len().max(wanted.len()), last);
        }
        let fitted = arguments.iter().zip(&wanted).map(|(given, wanted)| fit(&given.ty, wanted));
        if let Some(fitted) = fitted.collect::<Option<Vec<_>>>().filter(|_| wanted.len() == arguments.len()) {
            let (costs, types): (Vec<usize>, Vec<Type>) = fitted.into_iter().unzip();
            fits.push((costs.iter().sum::<usize>(), types, parse(result)?.pop().unwrap_or_default()));
        }
    }
    let best = fits.into_iter().min_by_key(|(cost, ..)| *cost).map(|(_, types, result)| (types, result));
    best.ok_or_else(|| {
        let parameters = signatures.iter().filter_map(|signature| Some(signature.split_once("->")?.0.trim()));
        let known = parameters
            .map(|list| format!("({})", list.replace("()", "tuple").replace("{}", "bag").replace("[]", "map")))
            .join(" or ");
        format!("it takes {known}, and not ({})", arguments.iter().map(|given| given.ty.name()).join(", "))
    })
}
