//! The pack of a type of entity, which says how each kind of column is cleaned and compared.
//!
//! A pack is a rule file about an ideal record that has one column of each kind. The rules for real records are what
//! is left of it when their columns are put in, and whatever reads a column that they lack is taken out.

mod functions;

pub(crate) use functions::names_in;
use hil_lang::FileId;
use hil_lang::ast::{self, Expr, ExprKind, SelectItem, StatementKind};
use hil_transform::Packs;
use itertools::Itertools;

use crate::entity_type::EntityType;

/// The functions for golden records, the file of the type, and then the one for all records, which that overrides.
pub(crate) struct TypePack {
    pub files: Vec<PackFile>,
    packs: Packs,
    pub by_sole_text: bool,
}

pub(crate) struct PackFile {
    text: &'static str,
    script: ast::Script,
}

/// The value of each `param` of a pack.
pub(crate) type Params<'a> = &'a [(&'a str, ExprKind)];

impl PackFile {
    fn read(packs: Packs, path: &str) -> Option<Self> {
        let &(_, text) = packs.iter().find(|(known, _)| *known == path)?;
        Some(Self { text, script: hil_lang::parse(FileId::default(), text).0 })
    }

    pub fn statements(&self) -> impl Iterator<Item = &StatementKind> {
        self.script.statements.iter().map(|statement| &statement.kind)
    }

    /// The lines of comment just above the line that has `offset`.
    pub fn comment_above(&self, offset: usize) -> String {
        let above = self.text[..offset].rsplit('\n').skip(1);
        let lines = above.map_while(|line| line.trim().strip_prefix("-- ")).collect_vec();
        lines.into_iter().rev().join(" ")
    }
}

impl TypePack {
    /// With `by_sole_text`, the pack for look-ups overrides that of the type. Its functions are there in any case.
    pub fn new(packs: Packs, entity_type: EntityType, by_sole_text: bool) -> Self {
        let names = ["golden", "lookup", entity_type.name(), EntityType::Records.name()].into_iter().dedup();
        let mut files = names.filter_map(|name| PackFile::read(packs, &format!("types/{name}.hil"))).collect_vec();
        if let Some(lookup) = files.get_mut(1).filter(|_| !by_sole_text) {
            let is_evidence = |kind: &StatementKind| matches!(kind, StatementKind::Insert(_) | StatementKind::Link(_));
            lookup.script.statements.retain(|statement| !is_evidence(&statement.kind));
        }
        Self { files, packs, by_sole_text }
    }

    /// The names and formulas of each `insert`, which cleans one kind of column.
    pub fn cleanings(&self) -> impl Iterator<Item = Vec<(&str, &Expr)>> {
        let inserts = self.files.iter().flat_map(PackFile::statements).filter_map(|statement| match statement {
            StatementKind::Insert(insert) => Some(&insert.query.items),
            _ => None,
        });
        inserts.map(|items| {
            let named = items.iter().filter_map(|item| match item {
                SelectItem::Value { value, alias: Some(alias) } => Some((alias.text.as_str(), value)),
                _ => None,
            });
            named.collect()
        })
    }
}

/// The column, where `expr` is `record.column` for one of `records`.
pub(crate) fn column_of<'a>(expr: &'a mut Expr, records: &[&str]) -> Option<&'a mut String> {
    match &mut expr.kind {
        ExprKind::Field(record, column) if matches!(&record.kind, ExprKind::Name(name) if records.contains(&name.as_str())) => {
            Some(&mut column.text)
        }
        _ => None,
    }
}

/// The columns of `records` that `expr` reads, from the left.
pub(crate) fn columns_read(expr: &Expr, records: &[&str]) -> Vec<String> {
    let mut columns = Vec::new();
    expr.clone().visit_mut(&mut |part| {
        columns.extend(column_of(part, records).cloned());
        true
    });
    columns
}

pub(crate) fn fill_in(expr: &mut Expr, params: Params) {
    expr.visit_mut(&mut |part| {
        if let ExprKind::Dollar(name) = &part.kind
            && let Some((_, value)) = params.iter().find(|(known, _)| known == name)
        {
            part.kind = value.clone();
        }
        true
    });
}

/// A part of the rules, with the comment that goes above it.
#[derive(Clone, Debug)]
pub(crate) struct Explained<T> {
    pub node: T,
    pub reason: String,
}
