//! `with (…)` on `load` and `store`.

use std::path::Path;

use hil_lang::ast::{self, ExprKind, Named};
use hil_lang::names::function_key;
use hil_storage::{Compression, Escaping, Format, Header, Mode, Nulls, WriteOptions};

use crate::bind::Binder;
use crate::catalog::LoadOptions;
use crate::failure::{Result, all, error, fail};
use crate::reading::date::DayOrder;
use crate::reading::number::DecimalMark;

pub const LOAD_OPTIONS: [&str; 20] = [
    "format",
    "delimiter",
    "quote",
    "header",
    "encoding",
    "sheet",
    "record",
    "pattern",
    "copybook",
    "columns",
    "table",
    "query",
    "nulls",
    "dates",
    "decimal",
    "years_from",
    "bad_rows",
    "keep_totals",
    "escape_formulas",
    "checksum",
];
const STORE_OPTIONS: [&str; 11] = [
    "format",
    "delimiter",
    "header",
    "escape_formulas",
    "root",
    "record",
    "compression",
    "columns",
    "table",
    "mode",
    "key",
];

/// The paths among them start at `folder`.
pub fn for_load(binder: &mut Binder, options: &[Named], folder: &Path) -> Result<LoadOptions> {
    let mut found = LoadOptions::default();
    found.read.escaping = binder.compiler.options.escaping;
    each(options, &LOAD_OPTIONS, |name, value| {
        match name {
            "format" => found.read.format = Some(format(binder, value)?),
            "delimiter" => found.read.delimiter = Some(character(binder, value)?),
            "quote" if word(binder, value)?.eq_ignore_ascii_case("none") => found.read.quote = None,
            "quote" => found.read.quote = Some(character(binder, value)?),
            "header" => found.read.header = header(binder, value)?,
            "encoding" => found.read.encoding = Some(binder.constant_text(value)?),
            "sheet" => found.read.sheet = Some(binder.constant_text(value)?),
            "record" => found.read.record = Some(binder.constant_text(value)?),
            "pattern" => found.read.pattern = Some(binder.constant_text(value)?),
            "copybook" => found.read.copybook = Some(hil_storage::joined(folder, binder.constant_text(value)?)),
            "columns" => found.read.columns = Some(binder.constant_text(value)?),
            "table" => found.read.table = Some(binder.constant_text(value)?),
            "query" => found.read.query = Some(binder.constant_text(value)?),
            "nulls" => found.read.nulls = nulls(binder, value)?,
            "dates" => {
                found.convention.order = Some(choice(
                    binder,
                    value,
                    &[("dmy", DayOrder::Dmy), ("mdy", DayOrder::Mdy), ("ymd", DayOrder::Ymd)],
                )?)
            }
            "decimal" => {
                found.convention.decimal =
                    Some(choice(binder, value, &[(".", DecimalMark::Point), (",", DecimalMark::Comma)])?)
            }
            "years_from" => found.convention.years_from = Some(binder.count(value, 0)?.min(9900) as i32),
            "keep_totals" => found.read.keep_totals = flag(binder, value)?,
            "escape_formulas" => found.read.escaping = escaping(binder, value)?,
            "checksum" => found.checksum = Some(binder.constant_text(value)?),
            _ => found.bad_rows = Some(hil_storage::joined(folder, binder.constant_text(value)?)),
        }
        Ok(())
    })?;
    found.read.keep_bad_rows = found.bad_rows.is_some();
    Ok(found)
}

pub fn for_store(binder: &mut Binder, options: &[Named]) -> Result<WriteOptions> {
    let mut found = WriteOptions { escaping: binder.compiler.options.escaping, ..WriteOptions::default() };
    each(options, &STORE_OPTIONS, |name, value| {
        match name {
            "format" => found.format = Some(format(binder, value)?),
            "delimiter" => found.delimiter = Some(character(binder, value)?),
            "header" => found.header = flag(binder, value)?,
            "root" => found.root = Some(binder.constant_text(value)?),
            "record" => found.record = Some(binder.constant_text(value)?),
            "compression" => found.compression = Some(choice(binder, value, &Compression::NAMES)?),
            "columns" => found.columns = Some(binder.constant_text(value)?),
            "table" => found.table = Some(binder.constant_text(value)?),
            "mode" => found.mode = Some(choice(binder, value, &Mode::NAMES)?),
            "key" => found.key = all(elements(value).iter().map(|column| word(binder, column)))?,
            _ => found.escaping = escaping(binder, value)?,
        }
        Ok(())
    })?;
    Ok(found)
}

/// Gives `set` each option under its name in `known`.
fn each(options: &[Named], known: &[&str], mut set: impl FnMut(&str, &ast::Expr) -> Result<()>) -> Result<()> {
    let outcomes = options.iter().enumerate().map(|(place, Named { name, value })| {
        let is_same = |other: &str| function_key(other) == function_key(&name.text);
        match known.iter().find(|known| is_same(known)) {
            Some(_) if options[..place].iter().any(|earlier| is_same(&earlier.name.text)) => {
                fail(error(format!("`{}` is given twice", name.text), name.span))
            }
            Some(known) => set(known, value),
            None => {
                fail(error(format!("there is no option `{}` here", name.text), name.span).suggest(&name.text, known))
            }
        }
    });
    all(outcomes).map(drop)
}

/// A text, which may go without its quotes.
fn word(binder: &mut Binder, value: &ast::Expr) -> Result<String> {
    if let ExprKind::Name(word) = &value.kind { Ok(word.clone()) } else { binder.constant_text(value) }
}

fn choice<T: Copy>(binder: &mut Binder, value: &ast::Expr, choices: &[(&str, T)]) -> Result<T> {
    let word = word(binder, value)?;
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)).map(|&(_, chosen)| chosen);
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    chosen.ok_or_else(|| error(format!("'{word}' is not one of '{}'", names.join("', '")), value.span).into())
}

fn format(binder: &mut Binder, value: &ast::Expr) -> Result<Format> {
    choice(binder, value, &Format::NAMES)
}

fn flag(binder: &mut Binder, value: &ast::Expr) -> Result<bool> {
    choice(binder, value, &[("true", true), ("false", false)])
}

fn escaping(binder: &mut Binder, value: &ast::Expr) -> Result<Escaping> {
    Ok(if flag(binder, value)? { Escaping::Strict } else { Escaping::None })
}

fn character(binder: &mut Binder, value: &ast::Expr) -> Result<u8> {
    match word(binder, value)?.as_bytes() {
        br"\t" | b"tab" => Ok(b'\t'),
        &[character] if character != b'\n' && character != b'\r' => Ok(character),
        _ => fail(error(r"expected one ASCII character, or '\t' for a tab", value.span)),
    }
}

fn header(binder: &mut Binder, value: &ast::Expr) -> Result<Header> {
    Ok(match &value.kind {
        ExprKind::List(_) => Header::Absent(texts(binder, value)?),
        ExprKind::Int(_) => Header::Line(binder.count(value, 1)?),
        _ if flag(binder, value)? => Header::Find,
        _ => Header::Absent(Vec::new()),
    })
}

/// Of a list, or else the value itself.
fn elements(value: &ast::Expr) -> &[ast::Expr] {
    if let ExprKind::List(elements) = &value.kind { elements } else { std::slice::from_ref(value) }
}

fn texts(binder: &mut Binder, value: &ast::Expr) -> Result<Vec<String>> {
    all(elements(value).iter().map(|element| Ok(binder.constant_text(element)?.trim().to_owned())))
}

fn nulls(binder: &mut Binder, value: &ast::Expr) -> Result<Nulls> {
    let ExprKind::Record(columns) = &value.kind else { return texts(binder, value).map(Nulls::Everywhere) };
    all(columns.iter().map(|column| Ok((column.name.text.clone(), texts(binder, &column.value)?)))).map(Nulls::ByColumn)
}
