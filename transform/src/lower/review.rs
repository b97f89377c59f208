//! `review`: the pairs for a person to decide.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int64Type};
use foldhash::HashSet;
use hil_lang::ast::{self, Name};
use hil_matcher::Link;
use hil_matcher::measure::NumericMeasure;
use hil_matcher::program::{Arithmetic, Relation as Comparison};
use hil_storage::held::load_all;
use itertools::{Itertools, izip};

use super::known_pairs::{self, Memberships};
use super::link::{self, LinkStep};
use crate::expr::{Direction, Expr, Literal, Measure, Op};
use crate::failure::{Result, all};
use crate::operators::link::Pairs;
use crate::plan::{Aggregator, JoinType, Plan};
use crate::relation::{Hidden, Relation};
use crate::rows::Rows;
use crate::script::Session;
use crate::types::Type;

/// Of a link or an entity.
pub(super) fn lower(session: &Session, label: &str, name: &Name) -> Result<Relation> {
    match session.script.entities().find(|entity| entity.name.text == name.text) {
        Some(entity) => of_entity(session, label, entity),
        None => of_link(session, name),
    }
}

pub(crate) fn of_link(session: &Session, name: &Name) -> Result<Relation> {
    link::relation(session, session.link_syntax(name)?, &*session.link(name)?, Pairs::Review, None)
}

pub(crate) fn of_entity(session: &Session, label: &str, entity: &ast::Entity) -> Result<Relation> {
    let open = all(entity.links.iter().map(|name| {
        let step = session.link(name)?;
        let pairs = open_pairs(session, &step, Some(entity))?;
        session.count_doubts(&name.text, pairs.len());
        link::listed(session, label, session.link_syntax(name)?, &step, &pairs).map(Arc::new)
    }))?;
    Relation::outer_union(label, &open)
}

/// The pairs for review that still matter, the closest calls first.
///
/// With an entity, that is one for each two that no decision keeps apart. If it abstains, a link that did not join
/// its records counts too.
pub(crate) fn open_pairs(session: &Session, step: &LinkStep, entity: Option<&ast::Entity>) -> Result<Vec<Link>> {
    let mut parted = HashSet::default();
    if let Some(entity) = entity {
        let different = known_pairs::decided(session, entity)?.into_iter().filter(|(_, same)| !same).collect_vec();
        let records = different.iter().flat_map(|(ends, _)| *ends);
        let known = Memberships::find(&*session.defined(&entity.name.text)?, records)?;
        let entities = different.iter().filter_map(|([a, b], _)| Some([known.of(*a)?.0, known.of(*b)?.0]));
        parted.extend(entities.map(|[a, b]| (Some(a.min(b)), Some(a.max(b)))));
    }
    let mut open = Vec::new();
    for batch in by_closeness(session, step, entity)?.batches {
        let columns = load_all(&batch[..6])?;
        let [least, greatest, left, right, rules] =
            [0, 1, 2, 3, 5].map(|column| columns[column].as_primitive::<Int64Type>());
        let scores = columns[4].as_primitive::<Float64Type>();
        let pairs = izip!(least.iter().zip(greatest), left.values(), right.values(), scores, rules);
        open.extend(pairs.filter(|(ends, ..)| !parted.contains(ends)).map(|(_, &left, &right, score, rule)| Link {
            left: left as u32,
            right: right as u32,
            score: score.unwrap_or(f64::NAN),
            rule: rule.map(|rule| rule as u32),
        }));
    }
    Ok(open)
}

/// The source and the key of each row, and one more column.
fn identities(relation: &Relation, more: Rows) -> Rows {
    relation.rows.only([Hidden::Source, Hidden::Key].map(|hidden| relation.hidden(hidden))).beside(more)
}

/// Two entities, or with none two nulls; the left and the right row; the score; and the rule.
fn by_closeness(session: &Session, step: &LinkStep, entity: Option<&ast::Entity>) -> Result<Rows> {
    const CLOSENESS: usize = 6;
    let sides = step.sides.each_ref().map(|side| identities(side, side.rows.numbers(0)));
    let mut pairs = step.matched.gather(session, Pairs::Review, sides.each_ref())?;
    if entity.is_some_and(|entity| entity.abstains) {
        pairs.batches.extend(step.matched.gather(session, Pairs::Links, sides.each_ref())?.batches);
    }
    if pairs.len() == 0 {
        return Ok(Rows::empty([]));
    }
    let pairs = pairs.numbered();
    let [left, right, score, rule, position] = [2, 5, 6, 7, 8].map(|column| pairs.expr(column));
    let even = Expr::literal(Literal::Number(0.5), Type::Number);
    let distance =
        Expr::new(Op::Measure(Measure::Numbers(NumericMeasure::Distance)), [score.clone(), even], Type::Number);
    let own = [left, right, score, rule, Expr::new(Op::SortKey, [distance, position], Type::Bytes)];

    let mut plan = Plan::scan(&pairs, 0)?;
    if let Some(entity) = entity {
        let records = session.defined(&entity.name.text)?;
        let (members, mut ids) = (identities(&records, records.rows.only([0])), Vec::new());
        for (source, first) in [(0, 9), (3, 12)] {
            let keys = [(source, first), (source + 1, first + 1)];
            plan = plan.join(session, Plan::scan(&members, first)?, JoinType::Inner, &keys, Vec::new())?;
            ids.push(Expr::column(first + 2, Type::Int));
        }
        let ends =
            [Arithmetic::Least, Arithmetic::Greatest].map(|end| Expr::new(Op::Arithmetic(end), ids.clone(), Type::Int));
        let closest = (2..).zip(&own).map(|(slot, column)| Aggregator::FirstBy(CLOSENESS).of(slot, column.ty.clone()));
        plan = plan.filter(vec![ids[0].clone().compare(Comparison::NotEq, ids[1].clone())])?;
        plan = plan.project(&[&ends[..], &own].concat())?.aggregate(session, 2, &closest.collect_vec())?;
    } else {
        plan = plan.project(&[&[Expr::null(Type::Int), Expr::null(Type::Int)][..], &own].concat())?;
    }
    session.collect(plan.sort(session, &[(CLOSENESS, Direction::default())], None)?)
}
