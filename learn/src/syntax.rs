//! Short ways to build the nodes of a rule file.

use hil_lang::ast::{
    BinaryOp, Expr, ExprKind, FromItem, FromSource, Fuse, Insert, JoinKind, Mapping, Name, Named, Query, QueryBody,
    RelationRef, SelectItem, Statement, StatementKind,
};
use hil_lang::{FileId, Span};

pub(crate) fn name(text: &str) -> Name {
    Name { text: text.to_owned(), span: Span::default() }
}

pub(crate) fn named(label: &str, value: Expr) -> Named {
    Named { name: name(label), value }
}

pub(crate) fn expr(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

pub(crate) fn text(value: &str) -> Expr {
    expr(ExprKind::Text(value.to_owned()))
}

pub(crate) fn null() -> Expr {
    expr(ExprKind::Null)
}

pub(crate) fn int(value: usize) -> Expr {
    expr(ExprKind::Int(value as i64))
}

pub(crate) fn number(value: f64) -> Expr {
    let is_whole = value.fract() == 0.0;
    let magnitude = expr(if is_whole { ExprKind::Int(value.abs() as i64) } else { ExprKind::Number(value.abs()) });
    if value < 0.0 { expr(ExprKind::Negate(Box::new(magnitude))) } else { magnitude }
}

pub(crate) fn variable(text: &str) -> Expr {
    expr(ExprKind::Name(text.to_owned()))
}

/// `record.column`.
pub(crate) fn field(record: &str, column: &str) -> Expr {
    field_of(variable(record), column)
}

pub(crate) fn field_of(record: Expr, column: &str) -> Expr {
    expr(ExprKind::Field(Box::new(record), name(column)))
}

pub(crate) fn call(function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    expr(ExprKind::Call { name: name(function), arguments: arguments.into_iter().collect(), distinct: false })
}

pub(crate) fn list(elements: impl IntoIterator<Item = Expr>) -> Expr {
    expr(ExprKind::List(elements.into_iter().collect()))
}

pub(crate) fn binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    expr(ExprKind::Binary(op, Box::new(left), Box::new(right)))
}

/// The only operand, or all of them under `combine`.
fn one_or(combine: impl Fn(Vec<Expr>) -> Expr, operands: impl IntoIterator<Item = Expr>) -> Expr {
    let mut operands: Vec<Expr> = operands.into_iter().collect();
    if operands.len() == 1 { operands.remove(0) } else { combine(operands) }
}

pub(crate) fn any(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    one_or(|conditions| expr(ExprKind::Or(conditions)), conditions)
}

pub(crate) fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    one_or(|conditions| expr(ExprKind::And(conditions)), conditions)
}

pub(crate) fn tuple(parts: impl IntoIterator<Item = Expr>) -> Expr {
    one_or(|parts| expr(ExprKind::Tuple(parts)), parts)
}

pub(crate) fn joined(parts: impl IntoIterator<Item = Expr>, separator: &str) -> Expr {
    one_or(|parts| call("join", [list(parts), text(separator)]), parts)
}

pub(crate) fn is_not_null(value: Expr) -> Expr {
    expr(ExprKind::Not(Box::new(expr(ExprKind::IsNull(Box::new(value))))))
}

/// `value`, or null unless `condition` holds.
pub(crate) fn only_when(condition: Expr, value: Expr) -> Expr {
    expr(ExprKind::Case { subject: None, branches: vec![(condition, value)], otherwise: None })
}

pub(crate) fn record(fields: impl IntoIterator<Item = (&'static str, Expr)>) -> Expr {
    expr(ExprKind::Record(fields.into_iter().map(|(label, value)| named(label, value)).collect()))
}

pub(crate) fn coalesce(values: impl IntoIterator<Item = Expr>) -> Expr {
    one_or(|values| call("coalesce", values), values)
}

/// `case subject when 'label' then value … else otherwise end`.
pub(crate) fn case_of(subject: Expr, branches: Vec<(&str, Expr)>, otherwise: Option<Expr>) -> Expr {
    if branches.is_empty() {
        return otherwise.unwrap_or_else(null);
    }
    let branches = branches.into_iter().map(|(label, value)| (text(label), value)).collect();
    expr(ExprKind::Case { subject: Some(Box::new(subject)), branches, otherwise: otherwise.map(Box::new) })
}

/// The expressions of `template`, which commas part, with each `$name` filled in. One that lacks a value is left out.
pub(crate) fn formulas(template: &str, values: &[(&str, Option<&Expr>)]) -> Vec<Expr> {
    let parsed = hil_lang::parse_resolvers(FileId::default(), template).expect("a template is valid");
    let filled = |mut formula: Expr| {
        let mut is_whole = true;
        formula.visit_mut(&mut |part| {
            part.span = Span::default();
            let ExprKind::Dollar(wanted) = &part.kind else { return true };
            match values.iter().find(|(name, _)| name == wanted).and_then(|(_, value)| *value) {
                Some(value) => part.clone_from(value),
                None => is_whole = false,
            }
            false
        });
        is_whole.then_some(formula)
    };
    parsed.into_iter().filter_map(filled).collect()
}

/// One expression about `$x`.
pub(crate) fn formula(template: &str, x: &Expr) -> Expr {
    formulas(template, &[("x", Some(x))]).remove(0)
}

pub(crate) fn item(value: Expr) -> SelectItem {
    SelectItem::Value { value, alias: None }
}

pub(crate) fn item_as(value: Expr, alias: &str) -> SelectItem {
    let has_that_name = matches!(&value.kind, ExprKind::Field(_, own) if own.text == alias);
    SelectItem::Value { alias: (!has_that_name).then(|| name(alias)), value }
}

pub(crate) fn star(of: Option<Expr>) -> SelectItem {
    SelectItem::Star { of, span: Span::default() }
}

pub(crate) fn relation(text: &str) -> RelationRef {
    RelationRef::Named(name(text))
}

/// Such as `review(Same)`.
pub(crate) fn operator<'a>(operator: &str, relations: impl IntoIterator<Item = &'a str>) -> RelationRef {
    let arguments = relations.into_iter().map(relation).collect();
    RelationRef::Operator { name: name(operator), arguments, on: Vec::new(), span: Span::default() }
}

pub(crate) fn source(relation: RelationRef, alias: Option<&str>) -> FromItem {
    FromItem { source: FromSource::Relation(relation), alias: alias.map(name), join: JoinKind::Inner, on: None }
}

/// A list to unnest.
pub(crate) fn elements(list: Expr, alias: &str) -> FromItem {
    FromItem { source: FromSource::Elements(list), alias: Some(name(alias)), join: JoinKind::Inner, on: None }
}

fn query(items: impl IntoIterator<Item = SelectItem>, body: QueryBody) -> Query {
    let items = items.into_iter().collect();
    Query { distinct: false, items, body, order_by: Vec::new(), limit: None, span: Span::default() }
}

pub(crate) fn select(items: impl IntoIterator<Item = SelectItem>, from: FromItem, filter: Option<Expr>) -> Query {
    select_joined(items, vec![from], filter)
}

pub(crate) fn select_joined(
    items: impl IntoIterator<Item = SelectItem>,
    from: Vec<FromItem>,
    filter: Option<Expr>,
) -> Query {
    query(items, QueryBody::Mapping(Mapping { from, filter, ..Mapping::default() }))
}

/// `select` with no `from`.
pub(crate) fn one_row(items: impl IntoIterator<Item = SelectItem>) -> Query {
    query(items, QueryBody::Mapping(Mapping::default()))
}

/// `select … fuse all from … fuse by (…)`.
pub(crate) fn fuse_all(
    items: impl IntoIterator<Item = SelectItem>,
    from: Vec<FromItem>,
    filter: Option<Expr>,
    by: Vec<Expr>,
) -> Query {
    query(items, QueryBody::Fuse(Fuse { keep_all: true, from, filter, by, on_order: Vec::new() }))
}

pub(crate) fn statement(kind: StatementKind) -> Statement {
    Statement { kind, span: Span::default() }
}

pub(crate) fn insert(target: &str, query: Query) -> Statement {
    statement(StatementKind::Insert(Insert { target: name(target), index_key: None, query }))
}
