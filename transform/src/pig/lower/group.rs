//! `GROUP`, `COGROUP` and `CUBE`. Bags are built only for a statement that needs them.

use std::rc::Rc;

use hil_lang::Diagnostic;
use hil_lang::pig::ast::{self, Dimensions, OperationKind};
use hil_lang::pig::{Field, Type};
use itertools::Itertools;

use crate::expr::{Expr, Op};
use crate::failure::{Failure, Result, all, error, fail};
use crate::operators::bags::{Bagging, by_key};
use crate::pig::bind::Binder;
use crate::pig::program::{Node, NodeKind};
use crate::pig::table::Table;
use crate::pig::typed::Typed;
use crate::plan::{Aggregated, Plan};
use crate::rows::Rows;
use crate::script::Session;
use crate::types::Type as CoreType;

/// How many ways a `CUBE` may group each row.
const MAX_COMBINATIONS: usize = 4096;

pub(crate) struct Grouping {
    /// `group`, and a bag for each input.
    pub(super) fields: Vec<Field>,
    pub(super) inputs: Vec<Input>,
}

pub(super) struct Input {
    pub table: Rc<Table>,
    /// Its rows, which the expressions here are over.
    plan: Plan,
    group: Expr,
    keys: Vec<Expr>,
    is_inner: bool,
}

/// The keys of each input, in the types that they meet in.
pub(super) fn bind_keys(binders: &mut [Binder], syntax: &[&[ast::Expr]]) -> Result<Vec<Vec<Typed>>> {
    let keys = all(binders
        .iter_mut()
        .zip(syntax)
        .map(|(binder, keys)| if keys.is_empty() { Ok(vec![Typed::text("all")]) } else { binder.keys(keys) }))?;
    let mut types = keys[0].iter().map(|key| key.ty().clone()).collect_vec();
    for (own, syntax) in keys.iter().zip(syntax) {
        let at_key = |failure: Failure| syntax.first().map_or(failure.clone(), |key| failure.at(key.span));
        if own.len() != types.len() {
            return Err(at_key(
                Diagnostic::error(format!("one input has {} keys, and another {}", types.len(), own.len())).into(),
            ));
        }
        types = all(types.iter().zip(own).map(|(ty, key)| binders[0].comparable(ty, key.ty()))).map_err(at_key)?;
    }
    all(binders
        .iter()
        .zip(keys)
        .map(|(binder, keys)| all(keys.into_iter().zip(&types).map(|(key, ty)| binder.cast(key, ty)))))
}

impl Grouping {
    pub fn new(session: &Session, place: usize) -> Result<Self> {
        let (program, node) = (&session.script.program, &session.script.program.nodes[place]);
        let tables = all(node.inputs.iter().map(|&input| session.pig_table(input)))?;
        let grouping = || match &node.kind {
            NodeKind::Operation(OperationKind::Cube(dimensions)) => {
                let (table, count) = cube(session, node, &tables[0], dimensions)?;
                let keys = vec![table.row().items().into_iter().take(count).collect()];
                Self::by(&[Binder::new(session, node, &table)?], vec![(Rc::new(table), "cube", false)], keys)
            }
            NodeKind::Operation(OperationKind::Group(syntax)) => {
                let mut binders = all(tables.iter().map(|table| Binder::new(session, node, table)))?;
                let keys = bind_keys(&mut binders, &syntax.iter().map(|(keys, _)| keys.as_slice()).collect_vec())?;
                let inputs = itertools::izip!(&tables, &node.inputs, syntax);
                Self::by(
                    &binders,
                    inputs
                        .map(|(table, &input, (_, is_inner))| (table.clone(), program.alias(input), *is_inner))
                        .collect(),
                    keys,
                )
            }
            _ => Err(Failure::internal("a node does not group")),
        };
        grouping().map_err(|failure| node.scope.blame(failure))
    }

    /// Each input comes with the name of its bag, and whether a group needs a row of it.
    fn by(binders: &[Binder], tables: Vec<(Rc<Table>, &str, bool)>, keys: Vec<Vec<Typed>>) -> Result<Self> {
        let group = |keys: &[Typed]| if let [only] = keys { only.clone() } else { Typed::tuple(keys.to_vec()) };
        let is_cogroup = tables.len() > 1;
        let (mut fields, mut inputs) = (vec![Field::named("group", group(&keys[0]).field.ty)], Vec::new());
        for (place, ((binder, (table, name, is_inner)), keys)) in binders.iter().zip(tables).zip(keys).enumerate() {
            let (group, mut keys) = (group(&keys).expr, keys.into_iter().map(|key| binder.key(key)).collect_vec());
            if is_cogroup {
                // A null key of one input meets none of another.
                let has_null =
                    Expr::new(Op::Or, keys.iter().cloned().map(Expr::null_test).collect_vec(), CoreType::Bool);
                keys.push(Expr::new(Op::Case, [has_null, Expr::int(place as i64)], CoreType::Int));
            }
            fields.push(Field::named(name, Type::bag(table.fields.clone())));
            inputs.push(Input { table, plan: binder.plan()?, group, keys, is_inner });
        }
        Ok(Self { fields, inputs })
    }

    /// Of the rows of each input in turn.
    fn columns(&self, session: &Session, exprs: impl Fn(&Input) -> Vec<Expr>) -> Result<Rows> {
        let parts = all(self.inputs.iter().map(|input| session.stream(input.plan.clone().project(&exprs(input))?)))?;
        Ok(Rows::chain(parts))
    }

    /// `group` and then, for each value of a row of the one input, what its function makes of its slot.
    pub(super) fn summarised(
        &self,
        session: &Session,
        values: &[Expr],
        function: impl Fn(usize, usize) -> Aggregated,
    ) -> Result<Rows> {
        let (keys, rows) = (self.inputs[0].keys.len(), self.columns(session, |input| [&input.keys, values].concat())?);
        let aggregates = (0..values.len()).map(|place| function(place, keys + place)).collect();
        let (firsts, results) = by_key(session, &rows, keys, aggregates)?;
        Ok(session.fetch(&self.columns(session, |input| vec![input.group.clone()])?, &firsts)?.beside(results))
    }

    /// The tuples of a bag keep the order of their rows.
    pub(super) fn with_bags(&self, session: &Session) -> Result<Table> {
        let table = |input: &Input| {
            let heads = session
                .stream(input.plan.clone().project(&[&input.keys[..], std::slice::from_ref(&input.group)].concat())?)?;
            Ok((heads, input.table.rows.views(&[input.table.row().expr])))
        };
        let bagging = Bagging { are_inner: self.inputs.iter().map(|input| input.is_inner).collect() };
        let rows = bagging.run(session, &all(self.inputs.iter().map(table))?)?;
        Ok(Table { fields: self.fields.clone(), rows, is_reduced: true, ..Table::default() })
    }
}

/// Each row once for each combination, with its dimensions first and null where they are left out; and how many those are.
fn cube(session: &Session, node: &Node, table: &Table, syntax: &[Dimensions]) -> Result<(Table, usize)> {
    let mut binder = Binder::new(session, node, table)?;
    let (mut dimensions, mut combinations) = (Vec::new(), vec![Vec::new()]);
    for Dimensions { is_rollup, fields } in syntax {
        let own = binder.keys(fields)?;
        let ways = if *is_rollup { Some(own.len() + 1) } else { 1_usize.checked_shl(own.len() as u32) };
        let Some(ways) = ways.filter(|ways| ways.saturating_mul(combinations.len()) <= MAX_COMBINATIONS) else {
            return fail(error(
                format!("this would group each row in more than {MAX_COMBINATIONS} ways"),
                fields[0].span,
            ));
        };
        let kept = |way: usize| {
            (0..own.len())
                .map(|place| if *is_rollup { place + way < own.len() } else { way >> place & 1 == 0 })
                .collect_vec()
        };
        combinations = combinations
            .iter()
            .cartesian_product(0..ways)
            .map(|(earlier, way)| [earlier.clone(), kept(way)].concat())
            .collect();
        dimensions.extend(own);
    }
    if let Some(twice) = dimensions.iter().tuple_combinations().find(|(a, b)| a.expr == b.expr) {
        return fail(Diagnostic::error(format!("`{}` is a dimension twice", twice.0.field)));
    } else if table.fields.is_empty() {
        return fail(Diagnostic::error("`CUBE` needs a schema").hint("give its input one with `AS`"));
    }
    let others = binder
        .row
        .items()
        .into_iter()
        .filter(|field| dimensions.iter().all(|dimension| dimension.expr != field.expr))
        .collect_vec();

    // Null will mean "all", so one in the data becomes a text, which only a `bytearray` can hold beside numbers.
    let mut known = Vec::new();
    for dimension in dimensions {
        let is_null = binder
            .plan()?
            .filter(vec![dimension.expr.clone().null_test()])?
            .project(std::slice::from_ref(&binder.number))?;
        known.push(if matches!(dimension.ty(), Type::Text | Type::Bytes) || session.collect(is_null)?.len() > 0 {
            let ty = if *dimension.ty() == Type::Text { Type::Text } else { Type::Bytes };
            let dimension = binder.cast(dimension, &ty)?;
            Typed {
                expr: dimension.expr.or_else(binder.cast(Typed::text("unknown"), &ty)?.expr),
                field: dimension.field,
            }
        } else {
            dimension
        });
    }
    let count = known.len();
    let mut table = Table::collect(session, binder.plan()?, &Typed::tuple([known, others].concat()), None, None)?;
    let column = |kept: &[bool], column: usize| match table.rows.expr(column) {
        own if kept.get(column) == Some(&false) => Expr::null(own.ty),
        own => own,
    };
    let copies = combinations.iter().flat_map(|kept| {
        table.rows.views(&(0..table.fields.len()).map(|place| column(kept, place)).collect_vec()).batches
    });
    table.rows.batches = copies.collect();
    Ok((table, count))
}
