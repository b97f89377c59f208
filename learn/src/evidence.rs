//! The blocking keys, comparisons and checks of a pack that apply to some features.

use hil_lang::ast::{BlockKey, Comparison, Expr, ExprKind, Level, Link, Scoring, StatementKind};
use itertools::Itertools;

use crate::features::{Feature, Features};
use crate::pack::{Explained, PackFile, Params, TypePack, column_of, columns_read, fill_in};
use crate::syntax;

/// The two records of the link.
const PAIR: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub keys: Vec<Explained<BlockKey>>,
    pub comparisons: Vec<Explained<Comparison>>,
    pub checks: Vec<Explained<Expr>>,
    /// The prior that goes with the weights that a pack has written.
    pub prior: Option<Expr>,
}

impl Evidence {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let levels = self.comparisons.iter().flat_map(|comparison| &comparison.node.levels);
        let keys = self.keys.iter().map(|key| &key.node.key);
        keys.chain(levels.filter_map(|level| level.condition.as_ref()))
            .chain(self.checks.iter().map(|check| &check.node))
    }
}

impl TypePack {
    pub fn evidence(&self, features: &Features, params: Params) -> Evidence {
        let (mut evidence, mut compared) = (Evidence::default(), Vec::new());
        for (file, link) in self.links() {
            for block in &link.blocks {
                let reason = file.comment_above(block.key.span.start);
                evidence.keys.extend(key(block, features).map(|node| Explained { node, reason: reason.clone() }));
            }
            let comparisons = match &link.scoring {
                Some(Scoring::Compare(compare)) => {
                    evidence.prior = evidence.prior.or_else(|| compare.prior.clone());
                    &compare.comparisons[..]
                }
                _ => &[],
            };
            for comparison in comparisons {
                if !compared.contains(&&comparison.name.text) {
                    compared.push(&comparison.name.text);
                    let reason = file.comment_above(comparison.name.span.start);
                    let own = self.comparisons(comparison, features, params).into_iter();
                    evidence.comparisons.extend(own.map(|node| Explained { node, reason: reason.clone() }));
                }
            }
            for check in &link.checks {
                let reason = file.comment_above(check.span.start);
                let own = checks(check, features, params).into_iter();
                evidence.checks.extend(own.map(|node| Explained { node, reason: reason.clone() }));
            }
        }
        evidence
    }

    fn links(&self) -> impl Iterator<Item = (&PackFile, &Link)> {
        self.files.iter().flat_map(|file| {
            file.statements().filter_map(move |statement| match statement {
                StatementKind::Link(link) => Some((file, &**link)),
                _ => None,
            })
        })
    }

    /// One for each feature that it is named after or, with a name of its own, that it reads first.
    fn comparisons(&self, comparison: &Comparison, features: &Features, params: Params) -> Vec<Comparison> {
        let name = &comparison.name.text;
        let is_named_after = self.cleanings().flatten().any(|(alias, _)| alias == name);
        let conditions = comparison.levels.iter().filter_map(|level| level.condition.as_ref());
        let first_read = conditions.flat_map(|condition| columns_read(condition, &PAIR)).next();
        let subject = if is_named_after { name.clone() } else { first_read.unwrap_or_default() };
        let for_feature = |feature: &Feature| {
            let level = |level: &Level| {
                let Some(condition) = &level.condition else { return Some(level.clone()) };
                let condition = applied(&open_alternatives(condition, params), feature, features)?;
                Some(Level { condition: Some(condition), ..level.clone() })
            };
            let own_name = if is_named_after { feature.name.clone() } else { features.name_beside(feature, name) };
            let levels = comparison.levels.iter().filter_map(level).collect();
            Comparison { name: syntax::name(&own_name), levels, ..comparison.clone() }
        };
        let has_condition = |filled: &Comparison| filled.levels.iter().any(|level| level.condition.is_some());
        features.called(&subject).map(for_feature).filter(has_condition).collect()
    }
}

/// A key names its columns without a record.
fn key(block: &BlockKey, features: &Features) -> Option<BlockKey> {
    let (mut block, mut is_whole) = (block.clone(), true);
    block.key.visit_mut(&mut |part| {
        if let ExprKind::Name(alias) = &mut part.kind {
            match features.called(alias).next() {
                Some(feature) => alias.clone_from(&feature.name),
                None => is_whole = false,
            }
        }
        true
    });
    is_whole.then_some(block)
}

/// One for each feature that it reads first. There are none if a parameter makes it hold, or its first alternative
/// reads a feature that is not there.
fn checks(check: &Expr, features: &Features, params: Params) -> Vec<Expr> {
    let mut check = check.clone();
    fill_in(&mut check, params);
    let (constant, open): (Vec<_>, Vec<_>) =
        alternatives(&check).iter().cloned().partition(|alternative| truth(alternative).is_some());
    if constant.iter().any(|alternative| truth(alternative) == Some(true)) {
        return Vec::new();
    }
    let subject = open.iter().flat_map(|alternative| columns_read(alternative, &PAIR)).next().unwrap_or_default();
    let applies = |feature: &&Feature| applied(&open[..1], feature, features).is_some();
    features.called(&subject).filter(applies).filter_map(|feature| applied(&open, feature, features)).collect()
}

/// Those that no parameter rules out, without their parameters.
fn open_alternatives(condition: &Expr, params: Params) -> Vec<Expr> {
    let mut condition = condition.clone();
    fill_in(&mut condition, params);
    let open = |alternative: &Expr| match &alternative.kind {
        ExprKind::And(parts) if parts.iter().any(|part| truth(part) == Some(false)) => None,
        ExprKind::And(parts) => Some(syntax::all(parts.iter().filter(|part| truth(part).is_none()).cloned())),
        _ => Some(alternative.clone()),
    };
    alternatives(&condition).iter().filter_map(open).collect()
}

fn truth(condition: &Expr) -> Option<bool> {
    match &condition.kind {
        ExprKind::Bool(truth) => Some(*truth),
        ExprKind::Not(inner) => truth(inner).map(|truth| !truth),
        _ => None,
    }
}

fn alternatives(condition: &Expr) -> &[Expr] {
    match &condition.kind {
        ExprKind::Or(alternatives) => alternatives,
        _ => std::slice::from_ref(condition),
    }
}

/// The alternatives whose features are all there, under their names. Of several, those beside `subject` count.
fn applied(alternatives: &[Expr], subject: &Feature, features: &Features) -> Option<Expr> {
    let renamed = |alternative: &Expr| {
        let (mut alternative, mut is_whole) = (alternative.clone(), true);
        alternative.visit_mut(&mut |part| {
            if let Some(alias) = column_of(part, &PAIR) {
                match features.called(alias).min_by_key(|feature| feature.column != subject.column) {
                    Some(feature) => alias.clone_from(&feature.name),
                    None => is_whole = false,
                }
            }
            true
        });
        is_whole.then_some(alternative)
    };
    let kept = alternatives.iter().filter_map(renamed).collect_vec();
    (!kept.is_empty()).then(|| syntax::any(kept))
}
