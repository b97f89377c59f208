//! The options of `load`, as a caller gives them.

use hil_lang::Diagnostic;
use hil_lang::ast::{ExprKind, Named};
use hil_transform::LOAD_OPTIONS;
use itertools::Itertools;

use crate::syntax::{expr, list, named, text};

/// The values of `nulls` make a list; of others, the last counts.
pub fn load_options<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Named> {
    let option = |(name, values): (&str, Vec<&str>)| {
        let last = values.last().copied().unwrap_or_default();
        let value = match name {
            "nulls" => list(values.into_iter().map(text)),
            "keep_totals" | "escape_formulas" if let Ok(truth) = last.parse() => expr(ExprKind::Bool(truth)),
            "header" | "years_from" if let Ok(number) = last.parse::<u32>() => expr(ExprKind::Int(number.into())),
            _ => text(last),
        };
        named(name, value)
    };
    options.into_iter().into_group_map().into_iter().sorted().map(option).collect()
}

/// The caller wrote no rules, so the options of `load` are spelt as the flags that stand for them.
pub fn with_flags(error: Diagnostic) -> Diagnostic {
    let hints = error.hints.iter().map(|hint| options_as_flags(hint)).collect();
    let message =
        match error.message.split_once("the option `").and_then(|(start, rest)| Some((start, rest.split_once('`')?))) {
            Some((start, (name, rest))) if let Some(flag) = flag(name) => format!("{start}`{flag}`{rest}"),
            _ => error.message,
        };
    Diagnostic { message, hints, ..error }
}

/// In backquotes, `header: 3` or `with (header: 3)` becomes `--header 3`.
fn options_as_flags(text: &str) -> String {
    let as_flag = |code: &str| {
        let option = code.strip_prefix("with (").and_then(|options| options.strip_suffix(')')).unwrap_or(code);
        let (name, value) = option.split_once(':')?;
        Some(match value {
            "" | " true" | " …" | " […]" => flag(name)?,
            _ => format!("{}{value}", flag(name)?),
        })
    };
    let text = text.replace(" on the `load`", "");
    let pieces = text.split('`').enumerate();
    pieces.map(|(place, piece)| as_flag(piece).filter(|_| place % 2 == 1).unwrap_or_else(|| piece.to_owned())).join("`")
}

fn flag(option: &str) -> Option<String> {
    let has_flag = LOAD_OPTIONS.contains(&option) && !["checksum", "escape_formulas"].contains(&option);
    has_flag.then(|| format!("--{}", option.replace('_', "-")))
}
