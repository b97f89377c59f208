//! Why two records are one entity, or are not.

use std::collections::VecDeque;

use foldhash::HashMap;
use hil_engine::operators::known_pairs::answered;
use hil_lang::{Diagnostic, ast};
use hil_matcher::cluster::Linkage;
use hil_runner::{Job, PreparedScript, Session};
use hil_transform::RecordId;
use hil_transform::failure::{Result, all, fail};
use hil_transform::lower::{entity, known_pairs};
use itertools::Itertools;
use serde::Serialize;

use super::entities::Resolved;
use super::question::{Found, inspect};
use super::records::{self, Record};
use super::trace::{Outcome, PairOutcome, PairTrace, candidates, outcomes, tried};

/// Of larger entities, only so many records are tried against those of the other.
const MOST_TRIED: usize = 500;

/// How far a pair gets in the link that takes it furthest, and its score there; `None` if no link pairs such records.
pub type Traced = Option<(PairOutcome, Option<f64>)>;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub records: Vec<Record>,
    pub links: Vec<PairTrace>,
    pub entities: Vec<EntityRelation>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EntityRelation {
    pub entity: String,
    pub entity_ids: [i64; 2],
    /// In one entity, a shortest chain between the records. Else the strongest link between their entities, if any.
    pub ties: Vec<Tie>,
    /// What keeps the entities apart, if a link or a decision is about both.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tie {
    pub records: [RecordId; 2],
    /// Both are `None` for a decision.
    pub link: Option<String>,
    pub rule: Option<String>,
    pub score: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    Decision {
        records: [RecordId; 2],
    },
    OnePerSource {
        records: [RecordId; 2],
    },
    Check {
        link: String,
        records: [RecordId; 2],
        check: Outcome,
    },
    /// A link across two relations also holds its checks to two records of one.
    CheckWithinSide,
    /// `mean` is across the entities as they ended. It may have been lower when the link was tried.
    Average {
        mean: f64,
        least: f64,
    },
    /// `share` is likewise of the entities as they ended.
    Consensus {
        share: f64,
        least: f64,
    },
    /// One of the two also fits a third entity, which conflicts with the other.
    Abstention,
}

pub fn explain_pair(script: &PreparedScript, job: &Job, keys: [&str; 2]) -> Found<Explanation> {
    inspect(script, job, |session| {
        let steps = all(script.links().map(|link| session.link(&link.name)))?;
        let sides = steps.iter().flat_map(|step| &step.sides).collect_vec();
        if sides.is_empty() {
            return fail(Diagnostic::error("the rules have no `create link`, so they compare no records"));
        }
        let found = all(keys.map(|key| records::named(session, &sides, key)))?;
        let pair = [found[0].clone(), found[1].clone()];
        if pair[0] == pair[1] {
            return fail(Diagnostic::error(format!("{} is named twice", pair[0])));
        }
        let links = all(script.links().map(|link| PairTrace::of(session, link, &pair)))?;
        let (mut entities, mut records) = (Vec::new(), Vec::new());
        for entity in Resolved::all(session)? {
            let [Some(a), Some(b)] = entity.entities_of(&pair)?[..] else { continue };
            records = if entities.is_empty() { entity.show(&pair)? } else { records };
            entities.push(bond(&entity, &pair, [a, b])?);
        }
        for id in &pair[records.len()..] {
            let found = all(sides.iter().map(|side| Ok((*side, records::rows_of(side, [id])?.remove(id)))))?;
            if let Some((side, Some(rows))) = found.into_iter().find(|(_, rows)| rows.is_some()) {
                records.extend(records::read(side, &side.content(), &rows[..1])?);
            }
        }
        Ok(Explanation { records, links: links.into_iter().flatten().collect(), entities })
    })
}

pub fn fates(script: &PreparedScript, job: &Job, pairs: &[[RecordId; 2]]) -> Found<Vec<Traced>> {
    inspect(script, job, |session| {
        let mut fates = vec![None; pairs.len()];
        for link in script.links() {
            let step = session.link(&link.name)?;
            let is_candidate = candidates(&step, &step.operator().plan.keys)?;
            for (known, tried) in fates.iter_mut().zip(tried(&step, pairs)?) {
                let score = |score: f64| Some(score).filter(|score| link.scoring.is_some() && !score.is_nan());
                let new = tried.map(|tried| (tried.fate(is_candidate(&tried.pair)), score(tried.trial.score)));
                *known = if new > *known { new } else { *known };
            }
        }
        Ok(fates)
    })
}

fn bond(entity: &Resolved, pair: &[RecordId; 2], entity_ids: [i64; 2]) -> Result<EntityRelation> {
    let groups = all(entity_ids.into_iter().dedup().map(|id| entity.members(id)))?;
    let (members, decided) = (groups.concat(), decisions(entity.session, entity.syntax)?);
    let mut ties = links_among(entity, &members)?;
    let bond =
        |ties, obstacle| Ok(EntityRelation { entity: entity.syntax.name.text.clone(), entity_ids, ties, obstacle });
    let [a, b] = &groups[..] else {
        let joining = decided.into_iter().filter(|(_, same)| *same);
        ties.splice(..0, joining.map(|(records, _)| Tie { records, link: None, rule: None, score: None }));
        return bond(chain(&ties, pair), None);
    };
    let is_across = |[x, y]: &[RecordId; 2]| a.contains(x) && b.contains(y) || a.contains(y) && b.contains(x);
    let refused = ties.into_iter().find(|tie| is_across(&tie.records));
    let obstacle = match decided.into_iter().find(|(records, same)| !same && is_across(records)) {
        Some((records, _)) => Some(Obstacle::Decision { records }),
        None => refused.as_ref().map(|refused| obstacle(entity, refused, a, b)).transpose()?,
    };
    bond(refused.into_iter().collect(), obstacle)
}

fn decisions(session: &Session, entity: &ast::Entity) -> Result<Vec<([RecordId; 2], bool)>> {
    let Some(syntax) = &entity.decisions else { return Ok(Vec::new()) };
    let table = known_pairs::table(&session.compiler, "decisions", syntax)?;
    let columns = session.executor.rows(&table.id)?.whole(session.executor.memory(), "to hold its decisions")?;
    let id = |(source, key): (Option<&str>, Option<&str>)| Some(RecordId::new(source?, key?));
    Ok(answered(&columns).filter_map(|([a, b], same)| Some(([id(a)?, id(b)?], same))).collect())
}

/// Strongest first.
fn links_among(entity: &Resolved, members: &[RecordId]) -> Result<Vec<Tie>> {
    let mut ties = Vec::new();
    for name in &entity.syntax.links {
        let (syntax, step) = (entity.session.compiler.link_syntax(name)?, entity.session.link(name)?);
        let by_row = all(step.sides.iter().map(|side| {
            let rows = records::rows_of(side, members)?.into_iter();
            Ok(rows.flat_map(|(id, rows)| rows.into_iter().map(move |row| (row, id))).collect::<HashMap<_, _>>())
        }))?;
        ties.extend(step.matched().linked.links.iter().filter_map(|link| {
            Some(Tie {
                records: [*by_row[0].get(&link.left)?, *by_row[1].get(&link.right)?].map(RecordId::clone),
                link: Some(name.text.clone()),
                rule: link.rule.map(|rule| syntax.rules[rule as usize].name.text.clone()),
                score: Some(link.score).filter(|score| syntax.scoring.is_some() && !score.is_nan()),
            })
        }));
    }
    ties.sort_by(|a, b| b.score.unwrap_or(1.0).total_cmp(&a.score.unwrap_or(1.0)));
    Ok(ties)
}

/// A shortest one, with each tie turned to lead from the first record to the second.
fn chain(ties: &[Tie], [start, end]: &[RecordId; 2]) -> Vec<Tie> {
    let ways = ties.iter().flat_map(|tie| [0, 1].map(|side| (&tie.records[side], (&tie.records[1 - side], tie))));
    let (ways, mut onward) = (ways.into_group_map(), HashMap::default());
    let mut pending = VecDeque::from([end]);
    while let Some(record) = pending.pop_front() {
        for &(other, tie) in ways.get(record).into_iter().flatten().filter(|(other, _)| *other != end) {
            onward.entry(other).or_insert_with(|| {
                pending.push_back(other);
                Tie { records: [other.clone(), record.clone()], ..tie.clone() }
            });
        }
    }
    std::iter::successors(onward.get(start), |tie| onward.get(&tie.records[1])).cloned().collect()
}

/// What refused a link between two entities.
fn obstacle(entity: &Resolved, refused: &Tie, a: &[RecordId], b: &[RecordId]) -> Result<Obstacle> {
    let (session, syntax) = (entity.session, entity.syntax);
    let across = a.iter().take(MOST_TRIED).cartesian_product(b.iter().take(MOST_TRIED));
    let across = across.map(|(a, b)| [a.clone(), b.clone()]).collect_vec();
    if let Some(records) = across.iter().find(|[a, b]| syntax.one_per_source && a.source == b.source) {
        return Ok(Obstacle::OnePerSource { records: records.clone() });
    }
    let linkage = entity::linkage(&session.compiler, syntax)?;
    let mut scores = vec![f64::NAN; across.len()];
    // A link is guarded by its own checks, and those of the links before it.
    let last_guard = syntax.links.iter().position(|name| Some(&name.text) == refused.link.as_ref());
    for (number, name) in syntax.links.iter().enumerate() {
        let (link, step) = (session.compiler.link_syntax(name)?, session.link(name)?);
        for (tried, best) in tried(&step, &across)?.into_iter().zip(&mut scores) {
            let Some(tried) = tried else { continue };
            if let Some(place) = tried.trial.failed_check().filter(|_| Some(number) <= last_guard) {
                let [_, mut checks] = outcomes(session, link, &step, &tried)?;
                let [left, right] = [(0, tried.pair.left), (1, tried.pair.right)]
                    .map(|(side, row)| records::ids(&step.sides[side], &[row]));
                let records = [left?.remove(0), right?.remove(0)];
                return Ok(Obstacle::Check { link: name.text.clone(), records, check: checks.remove(place) });
            }
            // As in clustering, a null score is 0, and a link with no score gives 1 where a rule holds.
            let holds = f64::from(tried.trial.first_rule().is_some());
            let is_scored = link.scoring.is_some() && !matches!(linkage, Linkage::Consensus(_));
            *best = best.max(if is_scored { tried.trial.score.max(0.0) } else { holds });
        }
    }
    scores.retain(|score| !score.is_nan());
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    Ok(match linkage {
        _ if syntax.abstains && linkage.least().is_none_or(|least| mean >= least) => Obstacle::Abstention,
        Linkage::Connected => Obstacle::CheckWithinSide,
        Linkage::Average(least) => Obstacle::Average { mean, least },
        Linkage::Consensus(least) => Obstacle::Consensus { share: mean, least },
    })
}
