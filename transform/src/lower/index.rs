//! `insert into Index![…]`: sets of entries by key.

use std::sync::Arc;

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use hil_fusion::resolve::key_order;
use hil_lang::ast::Name;
use hil_lang::names;
use rayon::prelude::*;

use super::query::INDEX_KEY_PREFIX;
use crate::bind::Binder;
use crate::expr::{Expr, Op, SideTable, lists};
use crate::failure::{Result, error, fail};
use crate::relation::{Hidden, Relation};
use crate::script::Session;
use crate::types::Type;

pub(crate) struct Index {
    key_names: Vec<String>,
    pub table: Arc<SideTable>,
    /// The type of what a lookup gives.
    pub entries: Type,
}

impl Index {
    /// `relation` has the parts of the key among its columns.
    pub fn new(session: &Session, relation: &Relation) -> Result<Self> {
        let column = |column: usize| Expr::column(column, relation.rows.types[column].clone());
        let (mut key_names, mut key, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for place in relation.content() {
            let name = &relation.fields[place].name;
            match name.strip_prefix(INDEX_KEY_PREFIX) {
                Some(part) => {
                    key_names.push(part.to_owned());
                    key.push(column(place));
                }
                None => fields.push((name.clone(), column(place))),
            }
        }
        let entry = Expr::record(fields);
        let entries = Type::list(entry.ty.clone());
        let source = column(relation.hidden(Hidden::Source));
        let exprs = [
            Binder::index_key(key),
            entry,
            session.source_rank(source.clone()),
            source,
            column(relation.hidden(Hidden::Key)),
        ];
        let columns = relation.rows.views(&exprs).whole(session.memory(), "to make an index")?;

        let [keys, sources, record_keys] = [0, 3, 4].map(|place| columns[place].as_string_view());
        let ranks = columns[2].as_primitive::<Int64Type>();
        let mut rows: Vec<usize> = (0..keys.len()).filter(|&row| keys.is_valid(row)).collect();
        let place = |row: usize| (keys.value(row), ranks.value(row), sources.value(row));
        rows.par_sort_by(|&a, &b| {
            place(a).cmp(&place(b)).then_with(|| key_order(record_keys.value(a), record_keys.value(b)))
        });
        let runs = || rows.chunk_by(|&a, &b| keys.value(a) == keys.value(b));
        let values = take(&columns[1], &UInt32Array::from_iter_values(rows.iter().map(|&row| row as u32)), None)?;
        let lists = lists::build(runs().map(<[_]>::len), values, None)?;
        let sets = Expr::new(Op::Distinct, [Expr::column(0, entries.clone())], entries.clone())
            .evaluate(std::slice::from_ref(&lists), lists.len())?;
        Ok(Self {
            key_names,
            table: SideTable::new(runs().map(|run| Some(keys.value(run[0]))).collect(), sets),
            entries,
        })
    }

    /// Puts the parts of a lookup's key in the index's order.
    pub fn arrange(&self, parts: &mut [(String, Expr)], index: &Name) -> Result<()> {
        let place = |part: &str| names::find_columns(part, self.key_names.iter().map(String::as_str)).first().copied();
        parts.sort_by_key(|(name, _)| place(name));
        if !parts.iter().map(|(name, _)| place(name)).eq((0..self.key_names.len()).map(Some)) {
            return fail(error(
                format!("the key of `{}` is `[{}: …]`", index.text, self.key_names.join(": …, ")),
                index.span,
            ));
        }
        Ok(())
    }
}
