//! Values and relations between Pig Latin and the rule language.

use hil_lang::Diagnostic;
use hil_lang::pig::{Field, Type};
use hil_matcher::program::Arithmetic;
use hil_pig_values::formats::columns::column_names;
use hil_transform::expr::{Expr, Op};
use hil_transform::failure::{Result, all, fail};
use hil_transform::relation::Relation;
use hil_transform::types::{Field as CoreField, Type as CoreType};

use super::Binder;
use crate::compiler::PigCompiler;
use crate::program::Node;
use crate::table::{Extras, Table};
use crate::typed::{Typed, core_type};

fn scaled(number: Expr, by: Arithmetic) -> Expr {
    Expr::new(Op::Arithmetic(by), [number, Expr::int(1000)], CoreType::Int)
}

impl Binder<'_> {
    /// A bag of single fields is a list of those. What no type of the rules holds exactly is text.
    pub(super) fn for_rules(&mut self, value: Typed) -> Result<Expr> {
        let imported = |value: Typed| Expr::new(Op::Import, [value.expr.clone()], value.expr.ty);
        Ok(match value.ty().clone() {
            Type::Bytes if value.is_null() => Expr::null(CoreType::Null),
            Type::Boolean | Type::Int | Type::Long => value.expr,
            Type::Text if value.expr.as_text().is_some() => value.expr,
            Type::Text | Type::Double => imported(value).folded()?,
            // By way of its digits, a narrow 0.1 stays 0.1.
            Type::Float => imported(self.cast(self.cast(value, &Type::Text)?, &Type::Double)?),
            Type::Bytes | Type::BigInteger | Type::BigDecimal => imported(self.cast(value, &Type::Text)?),
            Type::DateTime => {
                scaled(self.cast(value, &Type::Long)?.expr, Arithmetic::Multiply).cast(&CoreType::Timestamp)
            }
            Type::Tuple(fields) if fields.is_empty() => self.map(value.expr, Field::default(), Self::for_rules)?,
            Type::Tuple(fields) => {
                let items = all(value.items().into_iter().map(|item| self.for_rules(item)))?;
                Typed::new(Expr::record(column_names(&fields).into_iter().zip(items).collect()), Type::Bytes)
                    .unless_null(&value.expr)
                    .expr
            }
            Type::Bag(tuple) => self.map(value.expr, *tuple, |binder, tuple| {
                binder.for_rules(if tuple.ty().fields().len() == 1 { tuple.item(0) } else { tuple })
            })?,
            Type::Map(values) => {
                let entry = Type::Tuple(vec![Field::named("key", Type::Text), Field::named("value", *values)]);
                self.map(value.expr, entry.into(), Self::for_rules)?
            }
        })
    }

    /// A record is a tuple, and a list a bag, whose one field is `value` unless it holds records.
    pub(super) fn for_pig(&mut self, value: Expr) -> Result<Typed> {
        Ok(match value.ty.clone() {
            CoreType::Null => Typed::null(Type::Bytes),
            CoreType::Bool => Typed::truth(value),
            CoreType::Int => Typed::new(value, Type::Long),
            CoreType::Number => Typed::new(value, Type::Double),
            CoreType::Text(_) | CoreType::Bytes => Typed::new(value.into_text(), Type::Text),
            CoreType::Date | CoreType::Timestamp => {
                let millis = scaled(value.cast(&CoreType::Timestamp).cast(&CoreType::Int), Arithmetic::Divide);
                self.cast(Typed::new(millis, Type::Long), &Type::DateTime)?
            }
            CoreType::Record(fields) => {
                let item = |(place, field): (usize, &CoreField)| {
                    Ok(self.for_pig(value.clone().field(place))?.named(Some(field.name.clone())))
                };
                Typed::tuple(all(fields.iter().enumerate().map(item))?).unless_null(&value)
            }
            CoreType::List(_) => {
                let mut fields = Vec::new();
                let tuples = self.map(value, Field::default(), |binder, element| {
                    let is_record = matches!(element.expr.ty, CoreType::Record(_));
                    let element = binder.for_pig(element.expr)?;
                    let tuple =
                        if is_record { element } else { Typed::tuple(vec![element.named(Some("value".to_owned()))]) };
                    fields = tuple.ty().fields().to_vec();
                    Ok(tuple.expr)
                })?;
                debug_assert_eq!(tuples.ty.data_type(), core_type(&Type::bag(fields.clone())).data_type());
                Typed::new(tuples, Type::bag(fields))
            }
        })
    }
}

/// A relation of the rules, for `node` to read.
pub(crate) fn table(compiler: &PigCompiler, node: &Node, relation: &Relation) -> Result<Table> {
    let extras = Extras { is_ragged: false, sources: Some(relation.sources.clone()) };
    let mut binder = Binder::new(compiler, node, &Table { rows: relation.table.clone(), extras, ..Table::default() })?;
    let field = |column: usize| {
        Ok(binder.for_pig(relation.table.expr(column))?.named(Some(relation.fields[column].name.clone())))
    };
    let row = Typed::tuple(all(relation.content().into_iter().map(field))?);
    Ok(Table::collect(compiler, binder.query(), &row, None, binder.provenance))
}

/// A node, for the rules to read.
pub fn relation(compiler: &PigCompiler, node: usize) -> Result<Relation> {
    let (table, node) = (compiler.pig_table(node)?, &compiler.program.nodes[node]);
    if table.fields.is_empty() {
        let unnamed =
            Diagnostic::error(format!("the schema of `{}` is unknown, so its columns have no names", node.alias));
        return fail(unnamed.hint("give it one with `AS`"));
    }
    let mut binder = Binder::new(compiler, node, &table)?;
    let columns = all(table.row().items().into_iter().map(|item| binder.for_rules(item)))?;
    let fields = column_names(&table.fields)
        .into_iter()
        .zip(&columns)
        .map(|(name, column)| CoreField::new(name, column.ty.clone()))
        .collect();
    let (hidden, sources) = table.provenance().unzip();
    let rows = binder.query().project(&[columns, hidden.unwrap_or_default()].concat()).collect(compiler);
    Ok(match sources {
        Some(sources) => Relation::new(&node.alias, fields, sources, rows.id),
        None => compiler.standalone(&node.alias, fields, &rows),
    })
}
