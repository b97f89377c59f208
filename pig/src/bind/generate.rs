//! The items after `GENERATE`: their names, their casts, and `FLATTEN`.

use std::collections::HashSet;

use hil_lang::Span;
use hil_lang::pig::ast::{ExprKind, Item};
use hil_lang::pig::{Field, Type};
use hil_transform::expr::{Expr, Op};
use hil_transform::failure::{Result, all, error, fail};
use hil_transform::types::Type as CoreType;
use itertools::Itertools;

use super::Binder;
use super::duplicates::{comparable_names, may_have_generated_name, refuse_duplicate};
use crate::formats::short_name;
use crate::typed::{RAGGED, Typed, core_type, declared};

/// What one item adds to a row.
pub(crate) struct Generated {
    /// A tuple of the fields, or a bag of them: then there is a row for each.
    pub value: Typed,
    /// Empty if they are unknown. The tuples need not have these types, or this width.
    fields: Vec<Field>,
    /// Its `AS` has a type, for which Pig cuts every row to the schema.
    is_cast: bool,
    /// Pig does not know its fields, and so not those of the row.
    hides_schema: bool,
    /// Pig may name its fields after a name that it has made up.
    may_have_generated_name: bool,
    span: Span,
}

impl Generated {
    pub fn is_bag(&self) -> bool {
        matches!(self.value.ty(), Type::Bag(_))
    }
}

impl Binder<'_> {
    pub fn generate(&mut self, items: &[Item]) -> Result<Vec<Generated>> {
        all(items.iter().map(|item| self.item(item)))
    }

    /// No two fields of a row may have one name.
    pub fn check_generated(&self, items: &[Generated]) -> Result<()> {
        if items.iter().any(|item| item.hides_schema) {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for item in items {
            if let Some(name) =
                comparable_names(&item.fields, item.may_have_generated_name).find(|name| !seen.insert(*name))
            {
                return refuse_duplicate(self.compiler, self.node, name).map_err(|failure| failure.at(item.span));
            }
        }
        Ok(())
    }

    fn item(&mut self, Item { value: syntax, flatten, schema }: &Item) -> Result<Generated> {
        let mut is_untyped_map = false;
        let (value, own) = if *flatten {
            let value = self.value(syntax)?;
            is_untyped_map = *value.ty() == Type::map(Type::Bytes);
            self.flattened(value, schema.as_ref().map(Vec::len))?
        } else {
            self.spread(syntax).map(|tuple| (tuple.clone(), tuple.field.ty.fields().to_vec()))?
        };
        // Pig takes the fields of the bag's first tuple for those of the whole, however many follow.
        let own = match &syntax.kind {
            ExprKind::Call(name, arguments) if *flatten && short_name(&name.text) == "BagToTuple" => {
                let bag = arguments.first().map(|bag| self.value(bag)).transpose()?;
                bag.iter().flat_map(|bag| bag.ty().fields()).map(|field| field.within("null")).collect()
            }
            _ => own,
        };
        let written = schema.as_deref().unwrap_or_default();
        let is_loose = value.ty().fields().is_empty();
        let fields = match written {
            [] => own,
            _ if is_loose => written.to_vec(),
            _ if written.len() == own.len() => {
                own.iter().zip(written).map(|(field, written)| declared(field, written)).collect()
            }
            _ => {
                return fail(error(
                    format!(
                        "the number of fields that this gives is {}, and its `AS` names {}",
                        own.len(),
                        written.len()
                    ),
                    syntax.span,
                ));
            }
        };
        Ok(Generated {
            is_cast: written.iter().any(|field| field.ty != Type::Bytes),
            hides_schema: fields.is_empty() || is_untyped_map && written.is_empty(),
            may_have_generated_name: may_have_generated_name(syntax),
            value,
            fields,
            span: syntax.span,
        })
    }

    /// With the fields that it gives. `width` is that of its `AS`, which a null is padded to if its own is unknown.
    fn flattened(&mut self, value: Typed, width: Option<usize>) -> Result<(Typed, Vec<Field>)> {
        let owner = value.field.name.clone().unwrap_or_else(|| "null".to_owned());
        let (value, fields) = match value.ty().clone() {
            Type::Bytes => (self.operator("flatten", vec![value.clone()], Type::bag([])), vec![value.field]),
            // Pig knows no fields of an untyped map, so its `AS` may name any number.
            Type::Map(values) if *values == Type::Bytes && width.is_some_and(|width| width != 2) => {
                let entries = Type::bag([Field::from(Type::Text), Field::from(Type::Bytes)]);
                (self.cast(Typed::new(value.expr, entries), &Type::bag([]))?, Vec::new())
            }
            Type::Map(values) => {
                let fields = [Field::named("key", Type::Text), Field::named("value", *values)];
                (
                    Typed::new(value.expr, Type::bag(fields.clone())),
                    fields.iter().map(|field| field.within(&owner)).collect(),
                )
            }
            ty @ (Type::Tuple(_) | Type::Bag(_)) => {
                (value, ty.fields().iter().map(|field| field.within(&owner)).collect())
            }
            _ => return Ok((Typed::tuple(vec![value.clone()]), vec![value.field])),
        };
        let nulls = match value.ty().fields() {
            [] => Expr::new(Op::List, vec![Expr::null(CoreType::Bytes); width.unwrap_or(1).max(1)], core_type(&RAGGED)),
            known => Expr::null(core_type(&Type::Tuple(known.to_vec()))),
        };
        let expr = match value.ty() {
            Type::Bag(_) => value.expr.or_else(Expr::new(Op::List, [nulls], core_type(&value.field.ty))),
            Type::Tuple(known) if known.is_empty() => value.expr.or_else(nulls),
            _ => value.expr,
        };
        Ok((Typed { expr, field: value.field }, fields))
    }

    /// The row that the items make, given one tuple of each; and its ragged form, if Pig would output that instead.
    pub fn assemble(&mut self, items: &[Generated], mut tuples: Vec<Typed>) -> Result<(Typed, Option<Expr>)> {
        if items.iter().any(|item| item.fields.is_empty()) {
            let cast =
                |(item, tuple): (&Generated, Typed)| if item.is_cast { self.fitted(item, tuple, 0) } else { Ok(tuple) };
            let tuples = all(items.iter().zip(tuples).map(cast))?;
            return Ok((self.joined(tuples)?, None));
        }
        // After a tuple of unknown width, a field is whatever has come to stand at its place.
        let exact = tuples.iter().take_while(|tuple| !tuple.ty().fields().is_empty()).count();
        for (item, tuple) in items.iter().zip(&mut tuples).rev().skip(1).filter(|(_, tuple)| *tuple.ty() == RAGGED) {
            self.span = item.span;
            *tuple = self.operator("width", vec![tuple.clone(), Typed::long(item.fields.len() as i64)], RAGGED);
        }
        let rest = (exact < tuples.len()).then(|| self.joined(tuples[exact..].to_vec())).transpose()?;
        let (mut parts, mut start) = (Vec::new(), 0);
        for (place, item) in items.iter().enumerate() {
            let shifted = rest.as_ref().filter(|_| place >= exact);
            parts.push(self.fitted(item, shifted.unwrap_or(&tuples[place]).clone(), start)?);
            start += shifted.map_or(0, |_| item.fields.len());
        }
        let is_ragged = rest.is_some() && !items.iter().any(|item| item.is_cast);
        Ok((self.joined(parts)?, is_ragged.then(|| self.joined(tuples)).transpose()?.map(|row| row.expr)))
    }

    /// The fields of `item`, which are in `tuple` from `start` on.
    fn fitted(&mut self, item: &Generated, tuple: Typed, start: usize) -> Result<Typed> {
        self.span = item.span;
        let field = |(field, place): (&Field, usize)| {
            Ok(self.checked_cast(tuple.item(place), &field.ty)?.named(field.name.clone()))
        };
        all(item.fields.iter().zip(start..).map(field)).map(Typed::tuple).map_err(|failure| failure.at(item.span))
    }

    /// The rows that the items make, as a bag.
    pub(super) fn generated_bag(&mut self, items: &[Generated]) -> Result<Typed> {
        let bags = items.iter().filter(|item| item.is_bag()).map(|item| (None, item.value.clone())).collect_vec();
        self.product(&bags, Vec::new(), &|binder, chosen| {
            let mut chosen = chosen.into_iter();
            let tuples =
                items.iter().filter_map(|item| if item.is_bag() { chosen.next() } else { Some(item.value.clone()) });
            Ok(binder.assemble(items, tuples.collect())?.0)
        })
    }
}
