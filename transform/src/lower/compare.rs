//! `compare`: levels and their weights.

use hil_lang::Diagnostic;
use hil_lang::ast::{self, Compare};
use hil_matcher::program::{Comparison, Level, Model, Side};

use super::pair_program::Compiler;
use crate::bind::Binder;
use crate::expr::Expr;
use crate::failure::{Result, all, both, error, fail};

pub(super) fn lower(binder: &mut Binder, compiler: &mut Compiler, compare: &Compare) -> Result<Model> {
    if let Some(labels) = &compare.labels {
        return fail(
            error("weights cannot be learned from labels", labels.span())
                .hint("write each level's weight, as in `exact => 6.5`"),
        );
    }
    let comparisons = all(compare.comparisons.iter().map(|syntax| {
        let comparison = comparison(binder, compiler, syntax);
        binder.subject = None;
        comparison
    }));
    let (comparisons, prior) = both(comparisons, prior(binder, compare))?;
    Ok(Model { comparisons, prior })
}

fn prior(binder: &mut Binder, compare: &Compare) -> Result<f64> {
    let Some(syntax) = &compare.prior else {
        let records = binder
            .items
            .iter()
            .filter_map(|item| item.relation())
            .map(|relation| relation.rows.len())
            .max()
            .unwrap_or(0);
        let warning = Diagnostic::warning("no `prior` is given, so each record is expected to have about one match");
        binder.session.warn(
            warning.at(compare.span).hint("`prior 0.0001` sets the chance that two records taken at random match"),
        );
        return Ok(1.0 / records.max(2) as f64);
    };
    match binder.constant_number(syntax)? {
        prior if prior > 0.0 && prior < 1.0 => Ok(prior),
        _ => fail(error("a prior is a chance, above 0 and below 1", syntax.span)),
    }
}

fn comparison(binder: &mut Binder, compiler: &mut Compiler, syntax: &ast::Comparison) -> Result<Comparison> {
    let name = &syntax.name;
    let column = |side: usize| -> std::result::Result<Expr, Diagnostic> {
        let item = &binder.items[side];
        let relation = item.relation().ok_or_else(|| Diagnostic::error("a side of a link is not a relation"))?;
        Ok(item.column(relation.require(&name.text).map_err(|unknown| unknown.at(name.span))?))
    };
    let subject = column(0).and_then(|left| Ok([left, column(1)?]));
    binder.subject = subject.clone().ok();
    let (mut levels, mut otherwise) = (Vec::new(), 0.0);
    let bound = all(syntax.levels.iter().map(|level| {
        let Some(weight) = &level.weight else {
            return fail(error("this level has no weight", level.span).hint("write it in bits, as in `exact => 6.5`"));
        };
        let weight = binder.constant_number(weight)?;
        let test = level.condition.as_ref().map(|condition| binder.condition(condition)).transpose();
        // A comparison may have any name, until a level needs the column.
        match (test, &subject) {
            (Ok(_), Err(unknown)) if level.by_frequency => fail(unknown.clone()),
            (Err(_), Err(unknown)) if level.condition.as_ref().is_some_and(starts_bare) => fail(unknown.clone()),
            (test, _) => Ok((test?, weight, level.by_frequency)),
        }
    }))?;
    for (test, weight, by_frequency) in bound {
        match test {
            Some(test) => levels.push(Level { test: compiler.test(&test), weight, by_frequency }),
            None => otherwise = weight,
        }
    }
    let operands = |[left, right]: [Expr; 2]| {
        (compiler.feature(&left.into_text(), Side::Left), compiler.feature(&right.into_text(), Side::Right))
    };
    Ok(Comparison { subject: subject.ok().map(operands), levels, otherwise })
}

/// Whether a level starts with a bare name, as `exact` and `jaro >= 0.9` do.
fn starts_bare(condition: &ast::Expr) -> bool {
    match &condition.kind {
        ast::ExprKind::Binary(_, left, _) => starts_bare(left),
        kind => matches!(kind, ast::ExprKind::Name(_)),
    }
}
