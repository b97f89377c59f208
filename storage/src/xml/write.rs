//! Writing XML: a field is an element, and a list repeats it.

use std::io::{self, Write};
use std::iter::once;
use std::sync::LazyLock;

use arrow::array::{Array, AsArray, StructArray};
use arrow::datatypes::{DataType, Fields, Schema};
use hil_columns::{Batch, batch_len};
use hil_locations::loaded;
use itertools::Itertools;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::render::Renderer;
use crate::{Error, Result, WriteOptions};

pub const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

pub enum Content {
    Text(String),
    Elements(Vec<(String, Content)>),
}

/// The letters of XML's fourth edition, which the parsers of Python and Java keep to, are those of Unicode 2.0 that are
/// not variants of others, less a few.
static LETTER: LazyLock<Regex> = LazyLock::new(|| {
    let left_out = r"\u02b9-\u02cf\u0374\u0950\u0ad0\u0e2f\u0eaf\u0f00\u1100-\u11ff\u2132\u3006\uf900-\uffff";
    Regex::new(&format!(r"[\p{{Age:2.0}}&&\p{{Alphabetic}}--[{left_out}]]")).expect("it is valid")
});
static START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[_\p{Alphabetic}--[\p{M}\p{Lm}\u0b83\u0f88-\u0f8b]]").expect("it is valid"));

fn is_name_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || "_-.".contains(character);
    }
    LETTER.is_match(character.encode_utf8(&mut [0; 4])) && once(character).nfkd().eq(once(character).nfd())
}

/// `name` with `_` for whatever an element's name cannot have.
pub fn element_name(name: &str) -> String {
    let name = name.replace(|c: char| !is_name_character(c), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) || START.is_match(&name) { name } else { format!("_{name}") }
}

/// Writes one element on lines of its own, `depth` levels in.
pub fn write(name: &str, content: &Content, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let (name, margin) = (element_name(name), "  ".repeat(depth));
    out.extend(format!("{margin}<{name}>").into_bytes());
    match content {
        Content::Text(text) => {
            let is_forbidden = |c: &char| *c < ' ' && !"\t\n\r".contains(*c) || "\u{fffe}\u{ffff}".contains(*c);
            if let Some(forbidden) = text.chars().find(is_forbidden) {
                let error = Error::new(format!(
                    "`{name}` has the character {}, which XML cannot hold",
                    forbidden.escape_unicode()
                ));
                return Err(error.hint("take it out of the text first"));
            }
            out.extend(quick_xml::escape::partial_escape(text.as_str()).replace('\r', "&#13;").into_bytes());
        }
        Content::Elements(elements) => {
            out.push(b'\n');
            elements.iter().try_for_each(|(name, content)| write(name, content, depth + 1, out))?;
            out.extend(margin.into_bytes());
        }
    }
    out.extend(format!("</{name}>\n").into_bytes());
    Ok(())
}

pub(crate) fn write_table(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &[Batch],
    options: &WriteOptions,
) -> io::Result<()> {
    check_names(schema.fields())?;
    let root = element_name(options.root.as_deref().unwrap_or("records"));
    writeln!(out, "{DECLARATION}<{root}>")?;
    let (mut bytes, mut numbers) = (Vec::new(), 1_u64..);
    for batch in batches {
        let rows = StructArray::try_new_with_length(schema.fields().clone(), loaded(batch)?, None, batch_len(batch));
        let rows = rows.map_err(Error::from)?;
        for (row, number) in (0..rows.len()).zip(&mut numbers) {
            bytes.clear();
            write(options.record.as_deref().unwrap_or("record"), &content(&rows, row), 1, &mut bytes)
                .map_err(|error| error.at(format!("row {number}")))?;
            out.write_all(&bytes)?;
        }
    }
    writeln!(out, "</{root}>")
}

/// Two fields with one element's name would be read back as a list.
fn check_names(fields: &Fields) -> Result<()> {
    if let Some(name) = fields.iter().map(|field| element_name(field.name())).duplicates().next() {
        return Err(Error::new(format!("two columns would both be the element `{name}`")).hint("rename one with `as`"));
    }
    fields.iter().try_for_each(|field| {
        let mut data_type = field.data_type();
        while let DataType::List(element) = data_type {
            data_type = element.data_type();
        }
        if let DataType::Struct(fields) = data_type { check_names(fields) } else { Ok(()) }
    })
}

/// A null is an empty element, so that the columns keep their order.
fn content(column: &dyn Array, row: usize) -> Content {
    match column.data_type() {
        DataType::Struct(fields) if column.is_valid(row) => {
            let fields = fields.iter().zip(column.as_struct().columns());
            Content::Elements(fields.flat_map(|(field, values)| elements(field.name(), values, row)).collect())
        }
        DataType::List(_) if column.is_valid(row) => Content::Elements(elements("item", column, row)),
        _ => Content::Text(Renderer::new(column).text(row, &mut String::new()).unwrap_or_default().to_owned()),
    }
}

fn elements(name: &str, column: &dyn Array, row: usize) -> Vec<(String, Content)> {
    match column.as_list_opt::<i32>().filter(|lists| lists.is_valid(row)).map(|lists| lists.value(row)) {
        Some(list) if list.is_empty() => vec![(name.to_owned(), Content::Text(String::new()))],
        Some(list) => (0..list.len()).map(|place| (name.to_owned(), content(&list, place))).collect(),
        None => vec![(name.to_owned(), content(column, row))],
    }
}
