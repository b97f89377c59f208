//! `insert into Index![…]`: sets of entries by key.

use super::query::INDEX_KEY_PREFIX;
use crate::bind::Binder;
use crate::compiler::Compiler;
use crate::expr::Expr;
use crate::plan::Operator;
use crate::relation::{Index, Relation};
use crate::types::Type;

/// `relation` has the parts of the key among its columns.
pub(super) fn lower(compiler: &Compiler, relation: &Relation) -> Index {
    let (mut key_names, mut key, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for column in relation.content() {
        let (name, value) = (&relation.fields[column].name, relation.table.expr(column));
        match name.strip_prefix(INDEX_KEY_PREFIX) {
            Some(part) => {
                key_names.push(part.to_owned());
                key.push(value);
            }
            None => fields.push((name.clone(), value)),
        }
    }
    let (entry, [source, record_key]) = (Expr::record(fields), relation.identity());
    let entries = Type::list(entry.ty.clone());
    let exprs = vec![Binder::index_key(key), entry, compiler.source_rank(source.clone()), source, record_key];
    let index = Operator::Index(compiler.view(&relation.table, exprs).id);
    Index { key_names, table: compiler.add(index, vec![entries.clone()]).id, entries }
}
