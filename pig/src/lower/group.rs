//! `GROUP`, `COGROUP` and `CUBE`. Bags are built only for a statement that needs them.

use std::rc::Rc;

use hil_lang::Diagnostic;
use hil_lang::pig::ast::{self, Dimensions, OperationKind};
use hil_lang::pig::{Field, Type};
use hil_transform::compiler::Aspect;
use hil_transform::expr::{Direction, Expr, Op};
use hil_transform::failure::{Failure, Result, all, error, fail};
use hil_transform::plan::{Aggregated, Aggregator, Operator, TableRef};
use hil_transform::query::Query;
use hil_transform::types::Type as CoreType;
use itertools::Itertools;

use crate::bind::Binder;
use crate::compiler::{Assumption, PigCompiler};
use crate::program::{Node, NodeKind};
use crate::table::Table;
use crate::typed::Typed;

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
    query: Query,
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

/// For each value of the first `keys` columns, in their order: the number of its first row, and `aggregates`.
pub(super) fn by_key(compiler: &PigCompiler, table: &TableRef, keys: usize, aggregates: Vec<Aggregated>) -> TableRef {
    let aggregates = [vec![Aggregator::Min.of(table.types.len(), CoreType::Int)], aggregates].concat();
    let groups = Query::scan(&compiler.numbered(table), 0).aggregate(keys, aggregates);
    let results = groups.column_exprs().split_off(keys);
    groups.sort((0..keys).map(|key| (key, Direction::default())).collect(), None).project(&results).collect(compiler)
}

impl Grouping {
    pub fn of(compiler: &PigCompiler, place: usize) -> Result<Rc<Self>> {
        let (alias, span) = (compiler.program.alias(place), compiler.program.span(place));
        compiler.once(Aspect::PigGrouping(place), alias, Some(span), || Self::new(compiler, place).map(Rc::new))
    }

    fn new(compiler: &PigCompiler, place: usize) -> Result<Self> {
        let (program, node) = (&compiler.program, &compiler.program.nodes[place]);
        let tables = all(node.inputs.iter().map(|&input| compiler.pig_table(input)))?;
        let grouping = || match &node.kind {
            NodeKind::Operation(OperationKind::Cube(dimensions)) => {
                let (table, count) = cube(compiler, node, &tables[0], dimensions)?;
                let keys = vec![table.row().items().into_iter().take(count).collect()];
                Self::by(&[Binder::new(compiler, node, &table)?], vec![(Rc::new(table), "cube", false)], keys)
            }
            NodeKind::Operation(OperationKind::Group(syntax)) => {
                let mut binders = all(tables.iter().map(|table| Binder::new(compiler, node, table)))?;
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
            inputs.push(Input { table, query: binder.query(), group, keys, is_inner });
        }
        Ok(Self { fields, inputs })
    }

    /// `group` and then, for each value of a row of the one input, what its function makes of its column.
    pub(super) fn summarised(
        &self,
        compiler: &PigCompiler,
        values: &[Expr],
        function: impl Fn(usize, usize) -> Aggregated,
    ) -> TableRef {
        let Input { query, group, keys, .. } = &self.inputs[0];
        let columns = |exprs: &[Expr]| query.clone().project(exprs).stream(compiler);
        let aggregates = (0..values.len()).map(|place| function(place, keys.len() + place)).collect();
        let groups = by_key(compiler, &columns(&[keys, values].concat()), keys.len(), aggregates);
        compiler.fetch(&columns(std::slice::from_ref(group)), &groups)
    }

    /// The tuples of a bag keep the order of their rows.
    pub(super) fn with_bags(&self, compiler: &PigCompiler) -> Table {
        let (mut inputs, mut types) = (Vec::new(), vec![self.inputs[0].group.ty.clone()]);
        for Input { table, query, group, keys, is_inner } in &self.inputs {
            let tuple = table.row().expr;
            types.push(CoreType::list(tuple.ty.clone()));
            inputs.push((
                query.clone().project(&[&keys[..], &[group.clone(), tuple]].concat()).stream(compiler).id,
                *is_inner,
            ));
        }
        Table {
            fields: self.fields.clone(),
            rows: compiler.add(Operator::Bags(inputs), types),
            is_reduced: true,
            ..Table::default()
        }
    }
}

/// Each row once for each combination, with its dimensions first and null where they are left out; and how many those are.
fn cube(compiler: &PigCompiler, node: &Node, table: &Table, syntax: &[Dimensions]) -> Result<(Table, usize)> {
    let mut binder = Binder::new(compiler, node, table)?;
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
        let has_nulls = || {
            let nulls = binder.query().filter(vec![dimension.expr.clone().null_test()]);
            let nulls = nulls.project(std::slice::from_ref(&binder.number)).collect(compiler).id;
            let is_refuted = compiler.pig.refuted.contains(&nulls);
            compiler
                .pig
                .assumptions
                .borrow_mut()
                .extend((!is_refuted).then(|| Assumption { input: table.rows.id.clone(), nulls }));
            is_refuted
        };
        known.push(if matches!(dimension.ty(), Type::Text | Type::Bytes) || has_nulls() {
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
    let table = Table::collect(compiler, binder.query(), &Typed::tuple([known, others].concat()), None, None);
    let column = |kept: &[bool], column: usize| match table.rows.expr(column) {
        own if kept.get(column) == Some(&false) => Expr::null(own.ty),
        own => own,
    };
    let copy = |kept: &Vec<bool>| {
        compiler.view(&table.rows, (0..table.fields.len()).map(|place| column(kept, place)).collect())
    };
    Ok((table.with_rows(compiler.union(&combinations.iter().map(copy).collect_vec(), table.rows.types.clone())), count))
}
