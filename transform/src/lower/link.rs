//! `create link`, and the relations that it gives.

use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Scoring};
use hil_matcher::program::{Model, Program, Relation as Comparison, Score, Weights};
use hil_matcher::{Cardinality, Link, LinkPlan};
use hil_model::Label;

use super::known_pairs::PAIR_COLUMNS;
use super::pair_program::Compiler;
use super::query::{Projection, Provenance};
use super::{blocking, compare, known_pairs, reference};
use crate::bind::{Binder, ItemKind, Selected};
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, both, error, fail};
use crate::operators::features::Features;
use crate::operators::link::{Learning, Match, Matched, Pairs, gather};
use crate::plan::Plan;
use crate::reading::Target;
use crate::relation::{Hidden, Relation, SourceNames};
use crate::script::{Session, StepKind};
use crate::types::{Field, Type};

/// A link's pairs, which its relation, its review and its entities share.
pub(crate) struct LinkStep {
    pub sides: [Arc<Relation>; 2],
    pub operator: Match,
    pub matched: Matched,
}

/// Puts the two sides in scope, and the score in the slot after them.
pub(crate) fn scope<'a>(
    mut binder: Binder<'a>,
    link: &ast::Link,
    sides: &[Arc<Relation>; 2],
) -> Result<(Binder<'a>, Expr)> {
    binder.linked = true;
    for (side, relation) in [&link.left, &link.right].into_iter().zip(sides) {
        binder.add_item(&[&side.alias], ItemKind::Relation(relation.clone()))?;
    }
    let score = Expr::column(binder.new_slot(), Type::Number);
    Ok((binder, score))
}

fn compiler(binder: &Binder, sides: &[Arc<Relation>; 2]) -> Compiler {
    let slots = [0, 1].map(|side| binder.items[side].slots.clone().collect());
    Compiler::new(slots, sides[0].name == sides[1].name)
}

/// The checks of a link across two relations, as they apply to two records of `side`, with their columns.
///
/// A check applies if `side` has all that it reads. Two such records have no left and right, so it must be false
/// both ways round to keep them apart.
pub(super) fn checks_within(
    session: &Session,
    link: &ast::Link,
    side: &Arc<Relation>,
    place: usize,
) -> Result<Option<(Program, Features)>> {
    let sides = [side.clone(), side.clone()];
    let (mut binder, _) = scope(Binder::at(session, [&link.left, &link.right][place].alias.span), link, &sides)?;
    let mut compiler = compiler(&binder, &sides);
    let width = binder.items[0].slots.len();
    let conditions = link.checks.iter().filter_map(|check| binder.condition(check).ok());
    let on_both = conditions.filter(|check| {
        check.slots().first().is_some_and(|&slot| slot < width) && check.slots().last() >= Some(&width)
    });
    let either_way = on_both
        .map(|check| Expr::new(Op::Or, [check.renumber(|slot| (slot + width) % (2 * width)), check], Type::Bool));
    let checks: Vec<_> = either_way.map(|check| compiler.test(&check)).collect();
    if checks.is_empty() {
        return Ok(None);
    }
    Ok(Some((Program { checks, ..Program::default() }, compiler.prepare(session, [&side.rows, &side.rows])?)))
}

pub(crate) fn lower(session: &Session, link: &ast::Link) -> Result<LinkStep> {
    let sides: [_; 2] =
        both(reference::lower(session, &link.left.relation), reference::lower(session, &link.right.relation))?.into();
    let started = std::time::Instant::now();
    let one_table = sides[0].name == sides[1].name;
    let (mut binder, score) = scope(Binder::at(session, link.name.span), link, &sides)?;
    let mut compiler = compiler(&binder, &sides);

    let keys = all(link.blocks.iter().map(|block| blocking::lower(&mut binder, &mut compiler, block)));
    let (mut learning, site) = (None, binder.site("weights"));
    let fixed: Option<Weights> = site.as_ref().map(|(keeping, site)| keeping.recall(site)).transpose()?.flatten();
    let scoring = link.scoring.as_ref().map(|scoring| match scoring {
        Scoring::Compare(syntax) => {
            let relations = [&*sides[0], &*sides[1]];
            let is_decisions =
                matches!(&syntax.labels, Some(ast::RelationRef::Named(name)) if name.text == "decisions");
            let labels = known_pairs::lower(
                session,
                if is_decisions { "decisions" } else { "labels" },
                syntax.labels.as_ref().filter(|_| fixed.is_none()),
                &relations[..if one_table { 1 } else { 2 }],
            );
            let ((model, written), labels) = both(compare::lower(&mut binder, &mut compiler, syntax), labels)?;
            let is_left = |row: u32| (row as usize) < sides[0].rows.len();
            let labels = labels.iter().filter(|known| one_table || is_left(known.rows[0]) != is_left(known.rows[1]));
            let labels = labels.map(|known| Label { rows: known.rows.into(), same: known.same }).collect();
            learning = (!written.is_complete() && fixed.is_none()).then_some(Learning { written, labels });
            Ok(Score::Model(fixed.iter().fold(model, Model::with)))
        }
        Scoring::Expression(syntax) => {
            let formula = binder.value(syntax).and_then(|value| binder.convert(value, Target::Number));
            Ok(Score::Formula(compiler.number(&formula.map_err(|failure| failure.at(syntax.span))?)))
        }
    });
    binder.preferred = vec![("score".to_owned(), score)];
    let conditions = link.rules.iter().map(|rule| &rule.value).chain(&link.checks).chain(&link.review);
    let tests = all(conditions.map(|condition| Ok(compiler.test(&binder.condition(condition)?))));
    let ((keys, score), (mut rules, cardinality)) =
        both(both(keys, scoring.transpose()), both(tests, cardinality(link, one_table)))?;
    let review = link.review.as_ref().and_then(|_| rules.pop());
    let checks = rules.split_off(link.rules.len());

    let key_names = link.blocks.iter().map(|block| session.script.sources().excerpt(block.key.span)).collect();
    let plan = LinkPlan { program: Program { score, rules, checks, review }, keys, cardinality };
    let operator = Match { plan, key_names, learning, is_join: false, aim: session.aim() };
    let mut matched = compiler.run(session, [&sides[0].rows, &sides[1].rows], operator.clone())?;
    if let (Some((keeping, site)), Some(Score::Model(model)), None) = (site, &matched.program.score, fixed) {
        keeping.remember(&site, &model.weights())?;
    }
    if let (Some(learned), Some(Scoring::Compare(syntax))) = (matched.learned.take(), &link.scoring) {
        compare::report(session, syntax, learned);
    }
    report(session, link, &matched, started);
    Ok(LinkStep { sides, operator, matched })
}

fn cardinality(link: &ast::Link, one_table: bool) -> Result<Option<Cardinality>> {
    Ok(match link.cardinality {
        None => None,
        Some((ast::Cardinality::OneToOne, _)) => Some(Cardinality::OneToOne),
        Some((_, span)) if one_table => {
            return fail(error("a relation linked with itself has no left and right, so only `1:1` applies", span));
        }
        Some((ast::Cardinality::OneToMany, _)) => Some(Cardinality::OneToMany),
        Some((ast::Cardinality::ManyToOne, _)) => Some(Cardinality::ManyToOne),
    })
}

fn report(session: &Session, link: &ast::Link, matched: &Matched, started: std::time::Instant) {
    let linked = &matched.linked;
    for skipped in &linked.skipped {
        let key = &link.blocks[skipped.key].key;
        let (name, value, size) =
            (session.script.sources().excerpt(key.span), &skipped.largest_value, skipped.largest_size);
        let blocks = match skipped.blocks {
            1 => format!("1 block of `{name}` is over its `max`, and skipped: '{value}'"),
            count => format!("{count} blocks of `{name}` are over its `max`, and skipped; the largest is '{value}'"),
        };
        session.warn(Diagnostic::warning(format!("{blocks}, with {size} records")).at(key.span));
    }
    session.record(
        &link.name.text,
        StepKind::Link { candidates: linked.candidates, review: matched.count(Pairs::Review) },
        matched.count(Pairs::Links),
        started,
    );
}

/// Of the rule at `place`.
fn rule_name(link: &ast::Link, place: &Expr) -> Expr {
    let names = link.rules.iter().zip(0..).flat_map(|(rule, number)| {
        [place.clone().compare(Comparison::Eq, Expr::int(number)), Expr::text(&rule.name.text)]
    });
    Expr::new(Op::Case, names.chain([Expr::null(Type::text())]).collect::<Vec<_>>(), Type::text())
}

/// Some of its pairs, in their order, with the standard columns.
pub(super) fn listed(
    session: &Session,
    label: &str,
    link: &ast::Link,
    step: &LinkStep,
    pairs: &[Link],
) -> Result<Relation> {
    let identity = |side: &Arc<Relation>| side.rows.only([Hidden::Source, Hidden::Key].map(|own| side.hidden(own)));
    let rows = gather(pairs, step.sides.each_ref().map(identity).each_ref(), session.memory())?;
    let columns: Vec<Expr> = (0..5).map(|column| rows.expr(column)).chain([rule_name(link, &rows.expr(5))]).collect();
    let names = PAIR_COLUMNS[..4].iter().chain(&["score", "rule"]);
    let fields = names.zip(&columns).map(|(&name, column)| Field::new(name, column.ty.clone())).collect();
    Ok(Relation::standalone(label, fields, rows.views(&columns).batches))
}

/// The linked pairs, or those for review, with the columns of `select` or else the standard ones.
pub(crate) fn relation(
    session: &Session,
    link: &ast::Link,
    step: &LinkStep,
    pairs: Pairs,
    select: Option<&[ast::SelectItem]>,
) -> Result<Relation> {
    let name = if pairs == Pairs::Links { link.name.text.clone() } else { format!("review({})", link.name.text) };
    let (mut binder, score) = scope(Binder::new(session), link, &step.sides)?;
    let place = Expr::column(binder.new_slot(), Type::Int);
    let rule = rule_name(link, &place);
    binder.preferred = vec![("score".to_owned(), score), ("rule".to_owned(), rule)];
    let columns = match select {
        Some(items) => binder.select(items)?,
        None => {
            let records =
                binder.items.iter().flat_map(|item| [item.hidden(Hidden::Source), item.hidden(Hidden::Key)]).flatten();
            let named = ["left_source", "left_key", "right_source", "right_key"]
                .map(str::to_owned)
                .into_iter()
                .zip(records)
                .chain(binder.preferred.clone());
            named.map(|(name, value)| Selected { name, value, span: link.name.span, starred: false }).collect()
        }
    };
    // A cluster would fetch even the columns that nothing reads.
    let read: Vec<usize> = columns.iter().flat_map(|column: &Selected| column.value.slots()).collect();
    let sides = [0, 1].map(|side| {
        let rows = step.sides[side].rows.clone().numbered();
        let column =
            |(place, slot)| if read.contains(&slot) { rows.expr(place) } else { Expr::null(rows.types[place].clone()) };
        rows.views(&binder.items[side].slots.clone().enumerate().map(column).collect::<Vec<_>>())
    });
    let plan = Plan::scan(&step.matched.gather(session, pairs, [&sides[0], &sides[1]])?, 0)?;
    Projection::of(columns).finish(
        session,
        &name,
        plan,
        Provenance { hidden: None, sources: SourceNames::one(&name), position: None },
    )
}
