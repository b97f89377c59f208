//! `best`: a link whose candidates compete, and the relation that lists them.

use hil_lang::ast::{self, Name};
use hil_matcher::blocking::KeyKind;
use hil_matcher::program::Side;

use super::{known_pairs, link};
use crate::bind::Binder;
use crate::compiler::Compiler;
use crate::failure::{Result, error, fail};
use crate::plan::{Best, Link, Pairs};
use crate::relation::Relation;
use crate::types::Type;

/// Adds the clause to a link that has all its others.
pub(super) fn lower(binder: &mut Binder, syntax: &ast::Link, best: &ast::Best, mut link: Link) -> Result<Link> {
    if link.is_one_table {
        let problem = error("`best` needs two relations: one to look up, and one to look in", best.span);
        return fail(problem.hint("for the best partners within `R`, write `from R a, (select * from R) b`"));
    }
    if let Some((_, span)) = syntax.cardinality {
        return fail(error("under `best` each left record has one link at most, so `cardinality` has no place", span));
    }
    if let Some((review, test)) = syntax.review.as_ref().zip(link.program().plan.program.review)
        && !(test.is_score_threshold() && hil_matcher::score_floor([&test]).is_finite())
    {
        return fail(error("under `best`, `review when` takes a least score, as in `score >= 0.2`", review.span));
    }
    let rivals_by = best.rivals_by.as_ref().map(|syntax| {
        binder.focus = Some(1);
        let value = binder.value(syntax);
        binder.focus = None;
        match value? {
            value if link.side(&value) == Some(Side::Right) && !value.ty.is_nested() => Ok(value.into_text()),
            _ => fail(error("`rivals by` takes one value of the right record", syntax.span)),
        }
    });
    let decisions = best.decisions.as_ref().map(|table| known_pairs::lower(binder.compiler, "decisions", table));
    let clause = Best {
        rivals_by: rivals_by.transpose()?,
        count: binder.count(&best.count, 1)?,
        lead: best.lead.as_ref().map(|lead| binder.constant_number(lead)).transpose()?.unwrap_or(0.0),
        decisions: decisions.transpose()?,
    };

    // Only the left records want partners.
    for key in &mut link.keys {
        if let KeyKind::Nearest(count) = key.kind {
            key.kind = KeyKind::NearestRight(count);
        }
    }
    Ok(Link { best: Some(clause), ..link })
}

/// The columns that [`Pairs::Best`] has after the score and the rule.
pub(super) fn columns() -> [(&'static str, Type); 3] {
    [("rank", Type::Int), ("lead", Type::Number), ("status", Type::text())]
}

pub(super) fn relation(compiler: &Compiler, name: &Name) -> Result<Relation> {
    let syntax = compiler.link_syntax(name)?;
    if syntax.best.is_none() {
        let problem = error(format!("the link `{}` does not rank its candidates", name.text), name.span);
        return fail(problem.hint("end it with `best 3`, to list three for each left record"));
    }
    link::relation(compiler, syntax, &*compiler.link(name)?, Pairs::Best, None)
}
