//! A syntax tree as text, for rules that a program builds.

mod expression;
mod link;
mod query;

use std::mem::discriminant;

use crate::ast::{Function, Name, Named, Script, StatementKind};
use crate::{FileId, Span, quote};

/// The comments of a tree that was built. Each goes with the node that has its span.
#[derive(Clone, Debug, Default)]
pub struct Comments(Vec<String>);

impl Comments {
    /// The span to give the node that `words` explain.
    pub fn add(&mut self, words: impl Into<String>) -> Span {
        self.0.push(words.into());
        // No text is this long, so no parsed node has the span.
        Span { start: self.0.len() - 1, end: usize::MAX, ..Span::default() }
    }

    /// Whole lines, or nothing.
    fn at(&self, span: Span) -> String {
        let words = self.0.get(span.start).filter(|_| span.end == usize::MAX);
        words.map_or(String::new(), |words| quote::comment(words, ""))
    }
}

/// The script as `hil fmt` would lay it out. A block of Pig Latin is not in the tree, and is left out. What
/// only a `@jaql` block can say is not printed faithfully.
pub fn print(script: &Script, comments: &Comments) -> String {
    let (mut text, mut previous) = (String::new(), None);
    for statement in &script.statements {
        let (comment, code) = (comments.at(statement.span), Printer { comments }.statement(&statement.kind));
        let line_kind = (!code.contains('\n')).then(|| discriminant(&statement.kind));
        let continues_run = comment.is_empty() && line_kind.is_some() && line_kind == previous;
        if !text.is_empty() && !continues_run {
            text.push('\n');
        }
        text.extend([&comment, &code, "\n"]);
        previous = line_kind;
    }
    // A mistake in the tree is reported when the rules run.
    crate::format(FileId::default(), &text).unwrap_or(text)
}

/// ` with (…)`, or nothing if there are no options.
pub fn print_options(options: &[Named]) -> String {
    if options.is_empty() { String::new() } else { format!(" with ({})", expression::fields(options)) }
}

struct Printer<'a> {
    comments: &'a Comments,
}

impl Printer<'_> {
    fn statement(&self, statement: &StatementKind) -> String {
        let code = match statement {
            StatementKind::Param(param) => format!("param {} = {}", name(&param.name), param.value),
            StatementKind::Import(target) => format!("import {}", quote::text(&target.text)),
            StatementKind::Define(Function { name: own, parameters, body }) => {
                wrapped(format!("define {}({}) =", name(own), names(parameters)), body.to_string())
            }
            StatementKind::Jaql(functions) => {
                let function = |Function { name: function_name, parameters, body }: &Function| {
                    format!("{} = fn({}) {body}", name(function_name), names(parameters))
                };
                listed(functions, ";\n", function)
            }
            StatementKind::Pig(_) => return String::new(),
            StatementKind::Load(load) => {
                let key = clause(" key ", load.key.as_ref().map(name));
                format!("load {} from {}{key}{}", name(&load.name), load.path, print_options(&load.options))
            }
            StatementKind::Store(store) => {
                format!("store {} into {}{}", self.relation(&store.relation), store.path, print_options(&store.options))
            }
            StatementKind::Dump(relation) => format!("dump {}", self.relation(relation)),
            StatementKind::Select(query) => self.query(query),
            StatementKind::Insert(insert) => {
                let key = insert.index_key.as_ref().map(|key| format!("![{}]", expression::fields(key)));
                format!(
                    "insert into {}{}\n{}",
                    name(&insert.target),
                    key.unwrap_or_default(),
                    self.query(&insert.query)
                )
            }
            StatementKind::Link(link) => self.link(link),
            StatementKind::Entity(entity) => self.entity(entity),
            StatementKind::Expect(condition) => format!("expect {condition}"),
        };
        code + ";"
    }
}

/// `rest` after `start`, or under it if the two would be too long for one line.
fn wrapped(start: String, rest: String) -> String {
    const WIDTH: usize = 110;
    start.clone() + if start.len() + rest.len() < WIDTH { " " } else { "\n" } + &rest
}

fn name(name: &Name) -> String {
    quote::name(&name.text)
}

fn names(names: &[Name]) -> String {
    listed(names, ", ", name)
}

fn listed<T>(items: &[T], separator: &str, item: impl Fn(&T) -> String) -> String {
    items.iter().map(item).collect::<Vec<_>>().join(separator)
}

/// The keyword and the value, or nothing if there is no value.
fn clause(keyword: &str, value: Option<impl ToString>) -> String {
    let value = value.map(|value| value.to_string()).unwrap_or_default();
    if value.is_empty() { value } else { format!("{keyword}{value}") }
}
