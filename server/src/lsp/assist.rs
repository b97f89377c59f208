//! Hover and completion. They go by the words around the cursor, since the statement there seldom parses.

use hil_lang::names::{find_columns, function_key};
use hil_lang::{Span, quote};
use itertools::Itertools;
use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, Documentation, Hover, HoverContents, MarkupContent, MarkupKind,
    Position,
};

use super::document::Document;

type Column = (String, String);

/// The words of the statement at a place in a text.
struct Around<'a> {
    document: &'a Document,
    words: Vec<(String, Span)>,
    /// How many of them come before the one at the cursor.
    before: usize,
    current: Option<(String, Span)>,
}

impl<'a> Around<'a> {
    fn new(document: &'a Document, position: Position) -> Self {
        let (offset, mut words) = (document.offset(position), hil_lang::words(&document.text));
        let is_end = |(word, span): &(String, Span)| word == ";" && span.range().len() == 1;
        words.truncate(words.iter().position(|word| is_end(word) && word.1.start >= offset).unwrap_or(words.len()));
        words.drain(..words.iter().rposition(is_end).map_or(0, |last| last + 1));
        let current =
            words.iter().find(|(word, span)| word != "." && (span.start..=span.end).contains(&offset)).cloned();
        let before =
            words.partition_point(|(_, span)| span.start < current.as_ref().map_or(offset, |word| word.1.start));
        Self { document, words, before, current }
    }

    /// The alias, if the cursor is after one and a dot.
    fn qualifier(&self) -> Option<&str> {
        match &self.words[..self.before] {
            [.., (alias, _), (dot, _)] if dot == "." => Some(alias),
            _ => None,
        }
    }

    /// Of the relation that the qualifier stands for, or else of all that the statement reads.
    fn columns(&self) -> Vec<(&'a str, &'a Column)> {
        let words = self.words.iter().map(|(word, _)| word.as_str()).filter(|word| !word.eq_ignore_ascii_case("as"));
        let named = [""].into_iter().chain(words).chain([""]).tuple_windows().filter(|(before, name, after)| {
            let is_read = !["into", "link", "entity", "."].iter().any(|word| before.eq_ignore_ascii_case(word));
            is_read && self.qualifier().is_none_or(|alias| alias == *after || alias == *name)
        });
        let relations = named.filter_map(|(_, name, _)| self.document.relations.get_key_value(name));
        let columns = relations.flat_map(|(name, columns)| columns.iter().map(move |column| (name.as_str(), column)));
        columns.unique_by(|(_, (name, _))| name).collect()
    }
}

/// The row of the manual's tables that has a function, or the paragraph that starts with it.
fn documentation(reference: &str, function: &str) -> Option<String> {
    let key = function_key(function);
    let names_it = |cell: &str| {
        cell.split('`').skip(1).step_by(2).any(|code| function_key(code.split('(').next().unwrap_or_default()) == key)
    };
    let rows = reference
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| ")?.strip_suffix(" |")?.split(" | ").collect_vec()));
    let is_other_name = |cells: &Vec<&str>| {
        cells.get(1).and_then(|cell| cell.split_once("Also ")).is_some_and(|(_, aliases)| names_it(aliases))
    };
    let Some(cells) = rows.clone().find(|cells| names_it(cells[0])).or_else(|| rows.clone().find(is_other_name)) else {
        return reference
            .split("\n\n")
            .find(|paragraph| paragraph.starts_with(&format!("`{function}(")))
            .map(str::to_owned);
    };
    let text = match &cells[..] {
        [meaning @ .., example, result] if meaning.len() > 1 => {
            format!("{}\n\n{example} gives {result}.", meaning.join("\n\n"))
        }
        _ => cells.join("\n\n"),
    };
    Some(text.replace("\\|", "|"))
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// Indented, since a fence could be closed by the text itself.
fn code(text: &str) -> String {
    text.split(['\n', '\r']).filter(|line| !line.is_empty()).map(|line| format!("    {line}\n")).collect()
}

pub(super) fn hover(document: &Document, position: Position, reference: &str) -> Option<Hover> {
    let around = Around::new(document, position);
    let (word, span) = around.current.as_ref()?;
    let function = || {
        let own = document.functions.iter().find(|(name, _)| function_key(name) == function_key(word));
        own.map(|(_, text)| code(text)).or_else(|| documentation(reference, word))
    };
    let relation = || {
        let columns = document.relations.get(word).filter(|_| around.qualifier().is_none())?;
        Some(code(&format!("{word}\n{}", columns.iter().map(|(name, ty)| format!("  {name}: {ty}")).join("\n"))))
    };
    let column = || {
        let columns = around.columns();
        let (relation, (name, ty)) =
            columns[*find_columns(word, columns.iter().map(|(_, column)| column.0.as_str())).first()?];
        Some(code(&format!("{relation}.{}: {ty}", quote::name(name))))
    };
    let is_call = document.text[span.end..].trim_start().starts_with('(');
    let text = if is_call {
        function()
    } else {
        relation().or_else(column).or_else(|| function().filter(|_| around.qualifier().is_none()))
    };
    Some(Hover { contents: HoverContents::Markup(markdown(text?)), range: Some(document.range(span.range())) })
}

pub(super) fn complete(document: &Document, position: Position, reference: &str) -> Vec<CompletionItem> {
    let around = Around::new(document, position);
    let item =
        |label: &str, kind| CompletionItem { label: label.to_owned(), kind: Some(kind), ..CompletionItem::default() };
    let named = |name: &str, kind| CompletionItem { insert_text: Some(quote::name(name)), ..item(name, kind) };
    let column = |(relation, (name, ty)): (&str, &Column)| CompletionItem {
        detail: Some(format!("{ty}, of {relation}")),
        ..named(name, Kind::FIELD)
    };
    let mut items = around.columns().into_iter().map(column).collect_vec();
    if around.qualifier().is_some() {
        items.extend(["_source", "_key"].map(|name| item(name, Kind::FIELD)));
        return items;
    }
    let own = document.functions.iter().map(|(name, text)| (name.as_str(), Some(code(text))));
    let built_in = hil_transform::function_names().into_iter().map(|name| (name, documentation(reference, name)));
    items.extend(own.chain(built_in).unique_by(|(name, _)| function_key(name)).map(|(name, text)| CompletionItem {
        documentation: text.map(|text| Documentation::MarkupContent(markdown(text))),
        ..item(name, Kind::FUNCTION)
    }));
    items.extend(document.relations.keys().map(|name| named(name, Kind::STRUCT)));
    items.extend(hil_lang::keywords().unique().map(|word| item(word, Kind::KEYWORD)));
    items
}
