//! `JOIN`, `CROSS` and `UNION`.

use std::rc::Rc;

use hil_lang::Diagnostic;
use hil_lang::pig::ast::{self, JoinSide};
use hil_lang::pig::{Field, Type, find_field};
use hil_transform::expr::{Direction, Expr};
use hil_transform::failure::{Result, all, fail};
use hil_transform::plan::JoinType;
use hil_transform::query::Query;
use itertools::Itertools;

use super::group::bind_keys;
use crate::bind::{Binder, check_fields};
use crate::compiler::PigCompiler;
use crate::program::Node;
use crate::table::Table;
use crate::typed::{RAGGED, Typed, common_field};

/// With no keys, every pair joins. Rows come in the order of their keys or, if `keeps_order`, of the first input.
pub(super) fn join(
    compiler: &PigCompiler,
    node: &Node,
    inputs: &[Rc<Table>],
    keys: &[Vec<ast::Expr>],
    side: JoinSide,
    keeps_order: bool,
) -> Result<Table> {
    let aliases = node.inputs.iter().map(|&input| compiler.program.alias(input)).collect_vec();
    let (kind, padded): (_, &[usize]) = match side {
        JoinSide::Neither => (JoinType::Inner, &[]),
        JoinSide::Left => (JoinType::Left, &[1]),
        JoinSide::Right => (JoinType::Right, &[0]),
        JoinSide::Both => (JoinType::Full, &[0, 1]),
    };
    if let Some(&input) = padded.iter().find(|&&input| inputs[input].fields.is_empty()) {
        let unknown =
            Diagnostic::error(format!("an outer join pads `{}` with nulls, and its schema is unknown", aliases[input]));
        return fail(unknown.hint("give it one with `AS`"));
    }
    let mut binders = all(inputs.iter().map(|input| Binder::new(compiler, node, input)))?;
    let keys = if keys.is_empty() {
        vec![Vec::new(); inputs.len()]
    } else {
        bind_keys(&mut binders, &keys.iter().map(Vec::as_slice).collect_vec())?
    };

    // Each input has its columns, its keys and its row's number, in slots after those of the one before.
    let (mut queries, mut tuples, mut key_columns, mut numbers, mut first) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), 0);
    for (((input, binder), keys), alias) in inputs.iter().zip(&binders).zip(keys).zip(aliases) {
        let (width, keys) = (input.rows.types.len(), keys.into_iter().map(|key| binder.key(key)).collect_vec());
        key_columns
            .push(keys.iter().zip(first + width..).map(|(key, slot)| Expr::column(slot, key.ty.clone())).collect_vec());
        let columns =
            (0..width).map(|column| input.rows.expr(column)).chain(keys).chain([binder.number.clone()]).collect_vec();
        let rows = binder.query().project(&columns).collect(compiler);
        queries.push(Query::scan(&rows, first));
        let fields = input.fields.iter().map(|field| field.within(alias)).collect();
        tuples.push(Typed::new(input.row().expr.renumber(|slot| first + slot), Type::Tuple(fields)));
        first += columns.len();
        numbers.push(Expr::column(first - 1, binder.number.ty.clone()));
    }
    let slots = |input: usize| key_columns[input].iter().flat_map(Expr::slots).collect_vec();
    let leftmost = queries.remove(0);
    let query = queries.into_iter().zip(1..).fold(leftmost, |left, (right, input)| {
        left.join(right, kind, slots(0).into_iter().zip(slots(input)).collect(), Vec::new(), None)
    });

    let met = |(place, key): (usize, &Expr)| {
        if padded.contains(&0) { key.clone().or_else(key_columns[1][place].clone()) } else { key.clone() }
    };
    let order =
        (first..).zip(key_columns[0].iter().enumerate().map(met).filter(|_| !keeps_order).chain(numbers)).collect_vec();
    let directions = order.iter().map(|(slot, _)| (*slot, Direction::default())).collect_vec();
    let query = query.extend(order).sort(directions, None);
    let provenance = inputs[0].provenance().filter(|_| !padded.contains(&0));
    let is_reduced = !keeps_order || inputs[0].is_reduced;
    Ok(Table::collect(compiler, query, &binders[0].joined(tuples)?, None, provenance).reduced(is_reduced))
}

pub(super) fn union(compiler: &PigCompiler, node: &Node, inputs: &[Rc<Table>], on_schema: bool) -> Result<Table> {
    let fields = if on_schema {
        let unknown = inputs
            .iter()
            .zip(&node.inputs)
            .find(|(input, _)| input.fields.is_empty() || input.fields.iter().any(|field| field.name.is_none()));
        if let Some((_, &input)) = unknown {
            let alias = compiler.program.alias(input);
            return fail(Diagnostic::error(format!(
                "`ONSCHEMA` goes by names, and some fields of `{alias}` have none"
            )));
        }
        inputs.iter().try_fold(Vec::new(), |united, input| by_name(united, &input.fields))?
    } else if inputs.iter().map(|input| input.fields.len()).all_equal() {
        let merged = |united: Vec<Field>, input: &Rc<Table>| {
            united.iter().zip(&input.fields).map(|(a, b)| common_field(a, b)).collect()
        };
        let mut united = inputs.iter().fold(inputs[0].fields.clone(), merged);
        // One that was left untyped by a clash must not take the type of a later input.
        for (place, field) in united.iter_mut().enumerate() {
            if inputs.iter().any(|input| crate::typed::common_type(&input.fields[place].ty, &field.ty).is_none()) {
                field.ty = Type::Bytes;
            }
        }
        united
    } else {
        Vec::new()
    };
    check_fields(compiler, node, &fields)?;
    let has_provenance = inputs.iter().all(|input| input.extras.sources.is_some());
    let part = |input: &Rc<Table>| {
        let binder = Binder::new(compiler, node, input)?;
        let places = if on_schema { places_in(&fields, &input.fields)? } else { (0..fields.len()).map(Some).collect() };
        let field = |(place, field): (usize, &Field)| {
            let own = places
                .iter()
                .position(|&found| found == Some(place))
                .map_or(Typed::null(Type::Bytes), |position| binder.row.item(position));
            Ok(binder.cast(own, &field.ty)?.named(field.name.clone()))
        };
        let row = if fields.is_empty() {
            binder.cast(input.written(), &RAGGED)?
        } else {
            Typed::tuple(all(fields.iter().enumerate().map(field))?)
        };
        Ok(Table::collect(compiler, binder.query(), &row, None, input.provenance().filter(|_| has_provenance)))
    };
    let parts = all(inputs.iter().map(part))?;
    let (tables, mut united) = (parts.iter().map(|part| part.rows.clone()).collect_vec(), parts[0].clone());
    for part in &parts[1..] {
        united
            .rows
            .types
            .iter_mut()
            .zip(&part.rows.types)
            .for_each(|(ty, other)| *ty = ty.unite(other).unwrap_or(other.clone()));
        united.extras.sources.iter_mut().zip(&part.extras.sources).for_each(|(sources, more)| sources.merge(more));
    }
    Ok(united.with_rows(compiler.union(&tables, united.rows.types.clone())))
}

/// Where each of `own` goes among `united`: `a::x` and `x` are one field.
fn places_in(united: &[Field], own: &[Field]) -> Result<Vec<Option<usize>>> {
    let place = |field: &Field| {
        let name = field.name.as_deref().unwrap_or_default();
        let shorter = || {
            united
                .iter()
                .position(|other| other.name.as_ref().is_some_and(|other| name.ends_with(&format!("::{other}"))))
        };
        Ok(find_field(united, name)?.or_else(shorter))
    };
    let places = all(own.iter().map(place))?;
    match places.iter().flatten().duplicates().next() {
        Some(&twice) => fail(Diagnostic::error(format!(
            "two fields of one input would both be `{}`",
            united[twice].name.as_deref().unwrap_or_default()
        ))),
        None => Ok(places),
    }
}

fn by_name(mut united: Vec<Field>, more: &[Field]) -> Result<Vec<Field>> {
    for (field, place) in more.iter().zip(places_in(&united, more)?) {
        let Some(known) = place.map(|place| &mut united[place]) else {
            united.push(field.clone());
            continue;
        };
        let clash = || {
            Diagnostic::error(format!("`{known}` of one input cannot be united with `{field}` of another"))
                .hint("cast one of them")
        };
        let ty = crate::typed::common_type(&known.ty, &field.ty).ok_or_else(clash)?;
        *known =
            Field { name: [known.name.clone(), field.name.clone()].into_iter().flatten().min_by_key(String::len), ty };
    }
    Ok(united)
}
