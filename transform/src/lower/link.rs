//! `create link`, and the relations that it gives.

use std::sync::Arc;

use hil_lang::ast;
use hil_matcher::Cardinality;
use hil_model::Written;

use super::query::{Projection, Provenance};
use super::{best, blocking, compare, known_pairs, reference};
use crate::NodeId;
use crate::bind::{Binder, ItemKind, Selected};
use crate::compiler::Compiler;
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{Link, Operator, Pairs, Reported, Scoring, TableRef, Weights};
use crate::query::Query;
use crate::reading::Target;
use crate::relation::{Hidden, PAIR_COLUMNS, Relation, SourceNames};
use crate::types::Type;

/// A link's node, which its relation, its review and its entities share.
pub struct CompiledLink {
    pub id: NodeId,
    pub sides: [Arc<Relation>; 2],
    pub link: Link,
    /// With whether the rules write them all.
    pub weights: Option<(NodeId, bool)>,
}

impl CompiledLink {
    /// The sides, or one of them if they are the same.
    pub fn tables(&self) -> &[Arc<Relation>] {
        &self.sides[..if self.link.is_one_table { 1 } else { 2 }]
    }
}

/// Puts the two sides in scope, and the score in the slot after them.
pub fn scope<'a>(mut binder: Binder<'a>, link: &ast::Link, sides: &[Arc<Relation>; 2]) -> Result<(Binder<'a>, Expr)> {
    binder.linked = true;
    for (side, relation) in [&link.left, &link.right].into_iter().zip(sides) {
        binder.add_item(&[&side.alias], ItemKind::Relation(relation.clone()))?;
    }
    let score = Expr::column(binder.new_slot(), Type::Number);
    Ok((binder, score))
}

/// One over the sides that are in scope, with no keys or rules yet.
fn empty_link(binder: &Binder, sides: &[Arc<Relation>; 2]) -> Link {
    let is_one_table = sides[0].name == sides[1].name;
    let tables = sides.iter().take(if is_one_table { 1 } else { 2 }).map(|side| side.table.id.clone());
    let records = binder.compiler.add(Operator::Records { sides: tables.collect(), is_join: false }, Vec::new()).id;
    Link {
        records,
        slots: [0, 1].map(|side| binder.items[side].slots.clone().collect()),
        is_one_table,
        ..Link::default()
    }
}

/// The checks of a link across two relations, as they apply to two records of `side`, which is the one at `place`.
///
/// A check applies if `side` has all that it reads. Two such records have no left and right, so it must be false
/// both ways round to keep them apart.
pub(super) fn checks_within(
    compiler: &Compiler,
    link: &ast::Link,
    side: &Arc<Relation>,
    place: usize,
) -> Result<Option<Link>> {
    let sides = [side.clone(), side.clone()];
    let (mut binder, _) = scope(Binder::at(compiler, [&link.left, &link.right][place].alias.span), link, &sides)?;
    let width = binder.items[0].slots.len();
    let conditions = link.checks.iter().filter_map(|check| binder.condition(check).ok());
    let on_both = conditions.filter(|check| {
        check.slots().first().is_some_and(|&slot| slot < width) && check.slots().last() >= Some(&width)
    });
    let either_way =
        |check: Expr| Expr::new(Op::Or, [check.renumber(|slot| (slot + width) % (2 * width)), check], Type::Bool);
    let checks: Vec<Expr> = on_both.map(either_way).collect();
    Ok((!checks.is_empty()).then(|| Link { checks, ..empty_link(&binder, &sides) }))
}

pub(super) fn lower(compiler: &Compiler, syntax: &ast::Link) -> Result<CompiledLink> {
    let [left, right] = [&syntax.left, &syntax.right].map(|side| reference::lower(compiler, &side.relation));
    let sides: [_; 2] = both(left, right)?.into();
    let (mut binder, score) = scope(Binder::at(compiler, syntax.name.span), syntax, &sides)?;
    let (empty, mut learning) = (empty_link(&binder, &sides), None);
    let keys = all(syntax.blocks.iter().map(|block| blocking::lower(&mut binder, &empty, block)));
    let scoring = syntax.scoring.as_ref().map(|scoring| match scoring {
        ast::Scoring::Compare(compare) => {
            let labels = compare.labels.as_ref().map(|labels| {
                let are_decisions = matches!(labels, ast::RelationRef::Named(name) if name.text == "decisions");
                known_pairs::lower(compiler, if are_decisions { "decisions" } else { "labels" }, labels)
            });
            let ((model, written), labels) = both(compare::lower(&mut binder, &empty, compare), labels.transpose())?;
            learning = Some((written, labels, compare.span));
            Ok(model)
        }
        ast::Scoring::Expression(formula) => {
            let value = binder.value(formula).and_then(|value| binder.convert(value, Target::Number));
            value.map(Scoring::Formula).map_err(|failure| failure.at(formula.span))
        }
    });
    binder.preferred = vec![("score".to_owned(), score)];
    let conditions = syntax.rules.iter().map(|rule| &rule.value).chain(&syntax.checks).chain(&syntax.review);
    let conditions = all(conditions.map(|condition| binder.condition(condition)));
    let ((keys, score), (mut conditions, cardinality)) =
        both(both(keys, scoring.transpose()), both(conditions, cardinality(syntax, empty.is_one_table)))?;
    let review = syntax.review.as_ref().and_then(|_| conditions.pop());
    let checks = conditions.split_off(syntax.rules.len());
    let rules = syntax.rules.iter().map(|rule| rule.name.text.clone()).zip(conditions).collect();
    let exempt_rule = syntax.exempt_rule.as_ref().map(|name| exempt_rule(syntax, name)).transpose()?;
    let link = Link { keys, score, rules, checks, review, cardinality, exempt_rule, ..empty };
    let link = match &syntax.best {
        Some(clause) => best::lower(&mut binder, syntax, clause, link)?,
        None => link,
    };
    let weights = learning.map(|(written, labels, span)| {
        let (name, is_complete) = (syntax.name.text.clone(), written.is_complete());
        let written = Written { is_ranked: link.best.is_some(), ..written };
        let weights = Weights { name, link: link.clone(), written, labels, span };
        let id = compiler.add(Operator::Weights(weights.into()), Vec::new()).id;
        binder.note_offset("weights", Some(&id));
        (id, is_complete)
    });
    let operator = Operator::Link { link: link.clone().into(), weights: weights.clone().map(|(id, _)| id) };
    let id = compiler.step(&syntax.name.text, Reported::Link, &compiler.add(operator, Vec::new())).id;
    Ok(CompiledLink { id, sides, link, weights })
}

fn cardinality(link: &ast::Link, is_one_table: bool) -> Result<Option<Cardinality>> {
    Ok(match link.cardinality {
        None => None,
        Some((ast::Cardinality::OneToOne, _)) => Some(Cardinality::OneToOne),
        Some((_, span)) if is_one_table => {
            return fail(error("a relation linked with itself has no left and right, so only `1:1` applies", span));
        }
        Some((ast::Cardinality::OneToMany, _)) => Some(Cardinality::OneToMany),
        Some((ast::Cardinality::ManyToOne, _)) => Some(Cardinality::ManyToOne),
    })
}

fn exempt_rule(link: &ast::Link, name: &ast::Name) -> Result<u32> {
    let names = || link.rules.iter().map(|rule| &rule.name.text);
    let unknown = || error(format!("the link has no rule `{}`", name.text), name.span).suggest(&name.text, names());
    Ok(names().position(|own| *own == name.text).ok_or_else(unknown)? as u32)
}

/// As [`Operator::Pairs`].
pub(super) fn pairs(compiler: &Compiler, link: &NodeId, pairs: Pairs, [left, right]: &[TableRef; 2]) -> TableRef {
    let operator = Operator::Pairs { link: link.clone(), pairs, sides: [left.id.clone(), right.id.clone()] };
    let mut types = [&left.types, &right.types, &[Type::Number, Type::Int][..]].concat();
    if pairs == Pairs::Best {
        types.extend(best::columns().map(|(_, ty)| ty));
    }
    compiler.add(operator, types)
}

/// The linked pairs, or those for review, with the columns of `select` or else the standard ones.
pub(super) fn relation(
    compiler: &Compiler,
    syntax: &ast::Link,
    link: &CompiledLink,
    which: Pairs,
    select: Option<&[ast::SelectItem]>,
) -> Result<Relation> {
    let name = match which {
        Pairs::Links => syntax.name.text.clone(),
        Pairs::Review => format!("review({})", syntax.name.text),
        Pairs::Best => format!("best({})", syntax.name.text),
    };
    let (mut binder, score) = scope(Binder::new(compiler), syntax, &link.sides)?;
    let rule = link.link.rule_name(&Expr::column(binder.new_slot(), Type::Int));
    binder.preferred = vec![("score".to_owned(), score), ("rule".to_owned(), rule)];
    if which == Pairs::Best {
        let ranked = best::columns().map(|(name, ty)| (name.to_owned(), Expr::column(binder.new_slot(), ty)));
        binder.preferred.extend(ranked);
    }
    let columns = match select {
        Some(items) => binder.select(items)?,
        None => {
            let records =
                binder.items.iter().flat_map(|item| [Hidden::Source, Hidden::Key].map(|hidden| item.hidden(hidden)));
            let named =
                PAIR_COLUMNS.map(str::to_owned).into_iter().zip(records.flatten()).chain(binder.preferred.clone());
            named.map(|(name, value)| Selected { name, value, span: syntax.name.span, starred: false }).collect()
        }
    };
    // A cluster would fetch even the columns that nothing reads.
    let read: Vec<usize> = columns.iter().flat_map(|column: &Selected| column.value.slots()).collect();
    let sides = [0, 1].map(|side| {
        let table = compiler.numbered(&link.sides[side].table);
        let column = |(expr, slot): (Expr, usize)| if read.contains(&slot) { expr } else { Expr::null(expr.ty) };
        compiler.view(&table, table.exprs().into_iter().zip(binder.items[side].slots.clone()).map(column).collect())
    });
    let rows = Query::scan(&pairs(compiler, &link.id, which, &sides), 0);
    let provenance = Provenance { hidden: None, sources: SourceNames::one(&name), position: None };
    Ok(Projection::of(columns).finish(compiler, &name, rows, provenance))
}
