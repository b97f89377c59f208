//! `review` and `questions`: the pairs for a person to decide.

use std::sync::Arc;

use hil_lang::ast::{self, Name};
use hil_matcher::measure::NumericMeasure;
use hil_matcher::program::{Arithmetic, Relation as Comparison};

use super::known_pairs;
use super::link::{self, CompiledLink};
use crate::compiler::Compiler;
use crate::expr::{Direction, Expr, Literal, Measure, Op};
use crate::failure::{Result, all, error, fail};
use crate::plan::{Aggregator, JoinType, Operator, Pairs, Reported, TableRef};
use crate::query::Query;
use crate::relation::{PAIR_COLUMNS, Relation};
use crate::types::{Field, Type};

/// Those of `links.csv`.
fn pair_fields() -> Vec<Field> {
    let ends = PAIR_COLUMNS[..4].iter().map(|&name| Field::new(name, Type::text()));
    ends.chain([Field::new("score", Type::Number), Field::new("rule", Type::text())]).collect()
}

/// Of a link or an entity.
pub(super) fn lower(compiler: &Compiler, label: &str, name: &Name) -> Result<Relation> {
    match compiler.script.entities().find(|entity| entity.name.text == name.text) {
        Some(entity) => of_entity(compiler, label, entity),
        None => of_link(compiler, name),
    }
}

pub(super) fn of_link(compiler: &Compiler, name: &Name) -> Result<Relation> {
    link::relation(compiler, compiler.link_syntax(name)?, &*compiler.link(name)?, Pairs::Review, None)
}

pub(super) fn of_entity(compiler: &Compiler, label: &str, entity: &ast::Entity) -> Result<Relation> {
    let parts = all(entity.links.iter().map(|name| {
        let link = compiler.link(name)?;
        let open = compiler.step(&name.text, Reported::Review, &open_pairs(compiler, &link, Some(entity))?);
        let columns = [0, 1, 3, 4, 6].map(|column| open.expr(column)).into_iter();
        let listed = compiler.view(&open, columns.chain([link.link.rule_name(&open.expr(7))]).collect());
        Ok(Arc::new(compiler.standalone(label, pair_fields(), &listed)))
    }))?;
    compiler.outer_union(label, &parts)
}

/// The pairs for review that still matter, the closest calls first: the source, the key and the row number of each
/// record, the score, and the rule's place.
///
/// With an entity, that is one for each two that no decision keeps apart. If it abstains, a link that did not join
/// its records counts too.
pub fn open_pairs(compiler: &Compiler, link: &CompiledLink, entity: Option<&ast::Entity>) -> Result<TableRef> {
    let sides = link.sides.each_ref().map(|side| {
        let number = Expr::column(side.table.types.len(), Type::Int);
        compiler.view(&compiler.numbered(&side.table), [&side.identity()[..], &[number]].concat())
    });
    let mut parts = vec![link::pairs(compiler, &link.id, Pairs::Review, &sides)];
    if entity.is_some_and(|entity| entity.abstains) {
        parts.push(link::pairs(compiler, &link.id, Pairs::Links, &sides));
    }
    let pairs = compiler.union(&parts, parts[0].types.clone());
    let numbered = compiler.numbered(&pairs);
    let (score, number, even) = (numbered.expr(6), numbered.expr(8), Expr::literal(Literal::Number(0.5), Type::Number));
    let distance = Expr::new(Op::Measure(Measure::Numbers(NumericMeasure::Distance)), [score, even], Type::Number);
    let ranking = [number.clone(), Expr::new(Op::SortKey, [distance, number], Type::Bytes)];
    // Two entities, a pair's number and its closeness, in the slots from 0.
    let closest = match entity {
        None => Query::scan(&numbered, 0).project_into((2..).zip(ranking).collect()),
        Some(entity) => {
            let members = compiler.defined(&entity.name.text)?;
            let (open, ends) = with_entities(compiler, Query::scan(&numbered, 0), [0, 3], &members);
            let open = open.filter(vec![ends[0].clone().compare(Comparison::NotEq, ends[1].clone())]);
            let first = (2..).zip(&ranking).map(|(slot, column)| Aggregator::FirstBy(3).of(slot, column.ty.clone()));
            let open = open.project(&[&ends[..], &ranking].concat()).aggregate(2, first.collect());
            match known_pairs::decisions(compiler, entity)? {
                Some(decisions) => without_parted(compiler, open, decisions.table, &members),
                None => open,
            }
        }
    };
    let numbers = closest.sort(vec![(3, Direction::default())], None).project(&[Expr::column(2, Type::Int)]);
    Ok(compiler.fetch(&pairs, &numbers.collect(compiler)))
}

/// Joins two records, whose sources and keys start at the slots of `ends`, to their entities. Gives the lower id first.
fn with_entities(compiler: &Compiler, mut pairs: Query, ends: [usize; 2], members: &Relation) -> (Query, [Expr; 2]) {
    let (table, mut ids) =
        (compiler.view(&members.table, [&members.identity()[..], &[members.table.expr(0)]].concat()), Vec::new());
    for source in ends {
        let first = pairs.slots().count();
        let keys = vec![(source, first), (source + 1, first + 1)];
        pairs = pairs.join(Query::scan(&table, first), JoinType::Inner, keys, Vec::new(), None);
        ids.push(Expr::column(first + 2, Type::Int));
    }
    (pairs, [Arithmetic::Least, Arithmetic::Greatest].map(|end| Expr::new(Op::Arithmetic(end), ids.clone(), Type::Int)))
}

/// Those of `open`, which start with two entities, that no decision keeps apart.
fn without_parted(compiler: &Compiler, open: Query, decisions: crate::NodeId, members: &Relation) -> Query {
    let decisions = TableRef { id: decisions, types: known_pairs::types() };
    let different = Query::scan(&decisions, 0).filter(vec![decisions.expr(4).negated()]);
    let (different, ends) = with_entities(compiler, different, [0, 2], members);
    let first = open.slots().count();
    let parted = different.project_into((first..).zip(ends).collect());
    let open = open.join(parted, JoinType::Left, vec![(0, first), (1, first + 1)], Vec::new(), None);
    open.filter(vec![Expr::column(first, Type::Int).null_test()])
}

pub(super) fn questions(compiler: &Compiler, label: &str, name: &Name) -> Result<Relation> {
    let Some(entity) = compiler.script.entities().find(|entity| entity.name.text == name.text) else {
        return fail(error("`questions` takes the name of one entity", name.span));
    };
    let operator = Operator::Questions {
        entities: compiler.defined(&name.text)?.table.id.clone(),
        links: all(entity.links.iter().map(|link| Ok(compiler.link(link)?.id.clone())))?,
        decisions: known_pairs::decisions(compiler, entity)?.map(|decisions| decisions.table),
    };
    let asked = compiler.add(operator, pair_fields().into_iter().map(|field| field.ty).collect());
    Ok(compiler.standalone(label, pair_fields(), &asked))
}
