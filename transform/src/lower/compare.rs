//! `compare`: levels and their weights.

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Compare};
use hil_model::{Role, Written, WrittenComparison};

use crate::bind::Binder;
use crate::expr::Expr;
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{Comparison, Level, Link, PairCompiler, Scoring};

pub(super) fn lower(binder: &mut Binder, link: &Link, compare: &Compare) -> Result<(Scoring, Written)> {
    let comparisons = all(compare.comparisons.iter().map(|syntax| {
        let comparison = comparison(binder, link, syntax);
        binder.subject = None;
        comparison
    }));
    let prior = compare.prior.as_ref().map(|syntax| match binder.constant_number(syntax)? {
        prior if prior > 0.0 && prior < 1.0 => Ok(prior),
        _ => fail(error("a prior is a chance, above 0 and below 1", syntax.span)),
    });
    if let Some(about) = compare.about.filter(|_| link.is_one_table) {
        return fail(error(
            "`prior about` is fitted to the matches across two relations, and this link has one",
            about,
        ));
    }
    let (comparisons, prior) = both(comparisons, prior.transpose())?;
    let (comparisons, written) = comparisons.into_iter().unzip();
    Ok((
        Scoring::Model { comparisons, prior: prior.unwrap_or(0.5) },
        Written { comparisons: written, prior, is_start: compare.about.is_some(), is_ranked: false },
    ))
}

fn role(name: &ast::Name) -> Result<Role> {
    Role::ALL.into_iter().find(|role| name.text.eq_ignore_ascii_case(role.name())).ok_or_else(|| {
        let roles = Role::ALL.map(Role::name).join("`, `");
        error(format!("there is no role `{}`", name.text), name.span).hint(format!("the roles are `{roles}`")).into()
    })
}

fn comparison(binder: &mut Binder, link: &Link, syntax: &ast::Comparison) -> Result<(Comparison, WrittenComparison)> {
    let name = &syntax.name;
    let column = |side: usize| -> std::result::Result<Expr, Diagnostic> {
        let item = &binder.items[side];
        let relation = item.relation().ok_or_else(|| Diagnostic::error("a side of a link is not a relation"))?;
        Ok(item.column(relation.require(&name.text).map_err(|unknown| unknown.at(name.span))?))
    };
    let subject = column(0).and_then(|left| Ok([left, column(1)?]));
    binder.subject = subject.clone().ok();
    let (mut levels, mut written, mut otherwise) = (Vec::new(), Vec::new(), None);
    let bound = all(syntax.levels.iter().map(|level| {
        let weight = level.weight.as_ref().map(|weight| binder.constant_number(weight)).transpose()?;
        let test = level.condition.as_ref().map(|condition| binder.condition(condition)).transpose();
        // A comparison may have any name, until a level needs the column.
        match (test, &subject) {
            (Ok(_), Err(unknown)) if level.by_frequency => fail(unknown.clone()),
            (Err(_), Err(unknown)) if level.condition.as_ref().is_some_and(starts_bare) => fail(unknown.clone()),
            (test, _) => Ok((test?, weight)),
        }
    }))?;
    for (level, (condition, weight)) in syntax.levels.iter().zip(bound) {
        match condition.zip(level.condition.as_ref()) {
            Some((condition, as_written)) => {
                let text = binder.compiler.script.text_of(as_written);
                levels.push(Level { condition, text, weight: weight.unwrap_or(0.0), by_frequency: level.by_frequency });
                written.push(weight);
            }
            None => otherwise = weight,
        }
    }
    written.push(otherwise);
    let comparison = Comparison {
        name: name.text.clone(),
        subject: subject.ok().map(|sides| sides.map(Expr::into_text)),
        levels,
        otherwise: otherwise.unwrap_or(0.0),
        by_degree: syntax.by_degree,
        has_role: syntax.role.is_some(),
    };
    let is_sloped =
        |levels: hil_matcher::program::Comparison| (0..written.len()).any(|level| levels.slope(level).is_some());
    if syntax.by_degree && !is_sloped(PairCompiler::new(link).levels(&comparison)) {
        let error = error("`by degree` needs falling thresholds on one similarity", name.span);
        return fail(error.hint("as in `title by degree: text_similarity >= 0.9 | text_similarity >= 0.5`"));
    }
    let role = syntax.role.as_ref().map(role).transpose()?.unwrap_or_default();
    Ok((comparison, WrittenComparison { role, by_degree: syntax.by_degree, weights: written }))
}

/// Whether a level starts with a bare name, as `exact` and `jaro >= 0.9` do.
fn starts_bare(condition: &ast::Expr) -> bool {
    match &condition.kind {
        ast::ExprKind::Binary(_, left, _) => starts_bare(left),
        kind => matches!(kind, ast::ExprKind::Name(_)),
    }
}
