//! What one link makes of given pairs of records.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array};
use hil_lang::ast;
use hil_matcher::blocking::{Candidates, Key, KeyKind, key_values};
use hil_matcher::program::{Score, bits};
use hil_matcher::{Link, Pair, Ranked, Trial, account, try_pairs};
use hil_runner::comparison::texts;
use hil_runner::{LinkStep, Session};
use hil_transform::RecordId;
use hil_transform::bind::Binder;
use hil_transform::failure::{Result, all};
use hil_transform::lower::link;
use hil_transform::plan::Comparison;
use itertools::Itertools;
use serde::Serialize;

use super::records;
use super::terms::{Term, terms};

/// Where a pair's way to a link ends. The later, the further it got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PairOutcome {
    NoSharedBlock,
    NoRuleHolds,
    FailsCheck,
    LostToCardinality,
    Linked,
}

#[derive(Clone, Debug, Serialize)]
pub struct PairTrace {
    pub link: String,
    /// The alias of each side, and its record.
    pub sides: [(String, RecordId); 2],
    pub fate: PairOutcome,
    pub keys: Vec<KeyOutcome>,
    /// `None` if the link has no score, or it is null.
    pub score: Option<f64>,
    /// In bits, if the link has a `compare`.
    pub prior: Option<f64>,
    pub weights: Vec<Weight>,
    pub rules: Vec<Outcome>,
    pub checks: Vec<Outcome>,
    /// Under `best`, the candidates that it lists for the left record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Vec<Candidate>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub rank: u32,
    pub record: RecordId,
    /// Among its rivals.
    pub score: f64,
    /// Of the left record.
    pub status: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct KeyOutcome {
    pub key: String,
    /// Of each side; `None` for `nearest` and `window`.
    pub values: Option<[Vec<String>; 2]>,
    /// A shared value does not bring them together if its block is over the `max`.
    pub brings_together: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Weight {
    pub comparison: String,
    /// `None` if a value is missing.
    pub level: Option<String>,
    pub values: [Option<String>; 2],
    pub bits: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// A check has none.
    pub name: Option<String>,
    pub condition: String,
    pub truth: Option<bool>,
    /// In one table, whether it is decided with the two records the other way round, which `terms` are then for.
    pub is_turned: bool,
    pub terms: Vec<Term>,
}

pub(super) struct Tried {
    pub pair: Pair,
    pub trial: Trial,
    pub is_linked: bool,
}

impl Tried {
    pub fn fate(&self, is_candidate: bool) -> PairOutcome {
        match self.trial.first_rule() {
            _ if self.is_linked => PairOutcome::Linked,
            _ if !is_candidate => PairOutcome::NoSharedBlock,
            None => PairOutcome::NoRuleHolds,
            Some(_) if self.trial.failed_check().is_some() => PairOutcome::FailsCheck,
            Some(_) => PairOutcome::LostToCardinality,
        }
    }
}

/// For each two records that the link could pair, the pair of their rows that gets furthest.
pub(super) fn tried(step: &LinkStep, pairs: &[[RecordId; 2]]) -> Result<Vec<Option<Tried>>> {
    let (matched, tables) = (step.matched(), step.matched().columns.tables());
    let (left, is_one_table) =
        (records::rows_of(&step.sides[0], pairs.iter().flatten())?, tables.sizes().is_one_table());
    let right = if is_one_table { left.clone() } else { records::rows_of(&step.sides[1], pairs.iter().flatten())? };
    let (mut rows, mut places) = (Vec::new(), Vec::new());
    for (place, [a, b]) in pairs.iter().enumerate().filter(|(_, [a, b])| a != b) {
        let ways = [(a.min(b), a.max(b)), (a.max(b), a.min(b))].into_iter().take(if is_one_table { 1 } else { 2 });
        for (lefts, rights) in ways.filter_map(|(a, b)| left.get(a).zip(right.get(b))) {
            rows.extend(lefts.iter().cartesian_product(rights).map(|(&left, &right)| Pair::new(left, right)));
        }
        places.resize(rows.len(), place);
    }
    let (records, right_start) = (matched.identities.records(), tables.sizes().right_start());
    let ends = |left: u32, right: u32| (records[left as usize], records[right_start + right as usize]);
    let mut found: Vec<Option<Tried>> = pairs.iter().map(|_| None).collect();
    for ((pair, trial), place) in rows.iter().zip(try_pairs(&matched.program, &tables, &rows)?).zip(places) {
        let own = |link: &Link| ends(link.left, link.right);
        let is_linked = matched.linked.links.binary_search_by_key(&ends(pair.left, pair.right), own).is_ok();
        let rank = |tried: &Tried| {
            let is_accepted = tried.trial.first_rule().is_some() && tried.trial.failed_check().is_none();
            (tried.fate(true), is_accepted, tried.trial.score)
        };
        let new = Tried { pair: Pair { score: trial.score, ..*pair }, trial, is_linked };
        found[place] = found[place].take().filter(|known| rank(known) >= rank(&new)).or(Some(new));
    }
    Ok(found)
}

/// Without keys, every pair counts as a candidate.
pub(super) fn candidates(step: &LinkStep, keys: &[Key]) -> Result<impl Fn(&Pair) -> bool + use<>> {
    let (matched, tables) = (step.matched(), step.matched().columns.tables());
    let found =
        (!keys.is_empty()).then(|| Candidates::new(keys, &matched.program, &tables, matched.identities.records()));
    let found = found.transpose()?;
    Ok(move |pair: &Pair| found.as_ref().is_none_or(|found| found.include(pair)))
}

/// As the rules write it, where the one after the last is `else`.
pub(super) fn level_text(comparison: &Comparison, level: usize) -> String {
    let is_by_frequency = comparison.levels.get(level).is_some_and(|level| level.by_frequency);
    comparison.level_text(level).to_owned() + if is_by_frequency { " by frequency" } else { "" }
}

/// The rules and the checks.
pub(super) fn outcomes(
    session: &Session,
    link: &ast::Link,
    step: &LinkStep,
    tried: &Tried,
) -> Result<[Vec<Outcome>; 2]> {
    let (mut binder, score) = link::scope(Binder::new(&session.compiler), link, &step.compiled.sides)?;
    binder.preferred = vec![("score".to_owned(), score)];
    let mut columns: Vec<ArrayRef> = Vec::new();
    for (side, row) in step.sides.iter().zip([tried.pair.left, tried.pair.right]) {
        columns.extend(side.scanner.pick(&side.rows, &[row])?);
        columns.push(Arc::new(Int64Array::from(vec![i64::from(row)])));
    }
    columns.push(Arc::new(Float64Array::from(vec![Some(tried.trial.score).filter(|score| !score.is_nan())])));
    let mut turned = columns.clone();
    turned[..columns.len() - 1].rotate_left(step.sides[0].rows.types.len() + 1);
    let mut outcome = |name: Option<&ast::Name>, condition: &ast::Expr, truth: &Option<bool>| {
        let forwards = binder
            .condition(condition)
            .and_then(|condition| session.executor.resolve(condition)?.evaluate(&columns, 1));
        let is_turned = step.matched().columns.side_count() == 1
            && forwards.is_ok_and(|forwards| forwards.as_boolean().iter().next() != Some(*truth));
        Outcome {
            name: name.map(|name| name.text.clone()),
            condition: session.script.sources().excerpt(condition.span),
            truth: *truth,
            is_turned,
            terms: terms(&mut binder, session.executor, condition, if is_turned { &turned } else { &columns }),
        }
    };
    let rules = link.rules.iter().zip(&tried.trial.rules);
    let rules = rules.map(|(rule, truth)| outcome(Some(&rule.name), &rule.value, truth)).collect();
    Ok([rules, link.checks.iter().zip(&tried.trial.checks).map(|(check, truth)| outcome(None, check, truth)).collect()])
}

fn weights(step: &LinkStep, pair: Pair) -> Result<Vec<Weight>> {
    let weighed = account(&step.matched().program, &step.matched().columns.tables(), &[pair])?.concat();
    all(step.compiled.link.comparisons().iter().zip(weighed).map(|(comparison, weighed)| {
        let value = |side: usize, row: u32| match step.sides[side].find(&comparison.name) {
            Ok(Some(column)) => Ok(texts(&records::value(&step.sides[side], column, row)?).remove(0)),
            _ => Result::Ok(None),
        };
        Ok(Weight {
            comparison: comparison.name.clone(),
            level: weighed.level.map(|level| level_text(comparison, level)),
            values: [value(0, pair.left)?, value(1, pair.right)?],
            bits: weighed.bits,
        })
    }))
}

impl PairTrace {
    /// `None` if the link does not pair such records.
    pub(super) fn of(session: &Session, link: &ast::Link, pair: &[RecordId; 2]) -> Result<Option<Self>> {
        let step = session.link(&link.name)?;
        let Some(tried) = tried(&step, std::slice::from_ref(pair))?.remove(0) else { return Ok(None) };
        let (tables, rows) = (step.matched().columns.tables(), tried.pair);
        let keys = all(step.operator().plan.keys.iter().zip(&step.operator().key_names).map(|(key, name)| {
            let values = matches!(key.kind, KeyKind::Exact { .. }).then(|| key_values(&key.parts, &tables, &rows));
            let brings_together = candidates(&step, std::slice::from_ref(key))?(&rows);
            Ok(KeyOutcome { key: name.clone(), values: values.transpose()?, brings_together })
        }))?;
        let side = |syntax: &ast::LinkSide, side: usize, row: u32| {
            Result::Ok((syntax.alias.text.clone(), records::ids(&step.sides[side], &[row])?.remove(0)))
        };
        let [rules, checks] = outcomes(session, link, &step, &tried)?;
        let record = |row: u32| step.matched().identities.records()[row as usize];
        let listed = step.matched().linked.ranked.iter().filter(|ranked| record(ranked.link.left) == record(rows.left));
        let listed = all(listed.map(|&Ranked { link, rank, verdict, .. }| {
            let record = records::ids(&step.sides[1], &[link.right])?.remove(0);
            Ok(Candidate { rank, record, score: link.score, status: verdict.name() })
        }))?;
        let scoring = step.matched().program.score.as_ref();
        Ok(Some(Self {
            link: link.name.text.clone(),
            sides: [side(&link.left, 0, rows.left)?, side(&link.right, 1, rows.right)?],
            fate: tried.fate(keys.is_empty() || keys.iter().any(|key| key.brings_together)),
            score: scoring.map(|_| rows.score).filter(|score| !score.is_nan()),
            prior: if let Some(Score::Model(model)) = scoring { Some(bits(model.prior)) } else { None },
            weights: weights(&step, rows)?,
            keys,
            rules,
            checks,
            best: link.best.as_ref().map(|_| listed),
        }))
    }
}
