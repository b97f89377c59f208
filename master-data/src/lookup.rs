//! Looking a row up in a store: its candidates compete, as they do under `best`.

use hil_columns::Memory;
use hil_matcher::program::{Number, Program, Relation, Score, Test, bits};
use hil_matcher::{Contender, LEAST_LEAD, Link, Ranked, Ranking, link_threshold};
use hil_runner::Output;
use itertools::Itertools;

use crate::candidates::{Blocks, with_records};
use crate::layout::{self, RECORD, StoredRecord};
use crate::queries::weights;
use crate::rules::{Pair, Rules};
use crate::view::View;
use crate::{Result, Weight};

/// From this score a pair would be linked, where the rules have a `compare` and no threshold of their own.
const EVEN: f64 = 0.5;

/// What a candidate meets, as the places of the rules of [`verdicts`].
const OUTRIGHT: u32 = 0;
const BY_SCORE: u32 = 1;

/// An entity that a row may be.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub entity_id: u64,
    /// Among its rivals, from 0 to 1.
    pub score: f64,
    pub is_match: bool,
    /// Of its best record.
    pub weights: Vec<Weight>,
}

/// An entity may have several links, so their candidates compete under rules that stand for all of theirs.
fn verdicts(threshold: f64) -> Program {
    let reaches = Test::Compare(Relation::GreaterEq, Number::Score.into(), Number::Constant(Some(threshold)).into());
    Program { rules: vec![Test::Constant(Some(true)), reaches], ..Program::default() }
}

/// `None` for a pair that has neither a score nor a rule to speak for it.
fn contender(rules: &Rules, pair: &Pair, place: usize) -> Option<Contender> {
    let program = rules.program(pair.link);
    let (own_rule, is_chance) =
        (pair.rule.and_then(|rule| program.rules.get(rule as usize)), matches!(program.score, Some(Score::Model(_))));
    let score = pair.score.filter(|_| is_chance).or(own_rule.map(|_| 1.0))?;
    let rule = match own_rule {
        Some(rule) if is_chance && rule.uses_score() => Some(BY_SCORE),
        Some(_) => Some(OUTRIGHT),
        None => (link_threshold(program).is_none() && score >= EVEN).then_some(BY_SCORE),
    };
    let link = Link { left: 0, right: place as u32, score, rule };
    Some(Contender { link, bits: Some(bits(score.min(1.0 - 1e-12))) })
}

impl View<'_> {
    /// The best `count` entities for a row of a source, best first.
    pub fn look_up(&self, source: usize, row: &str, count: usize, memory: &Memory) -> Result<Vec<Candidate>> {
        let (sought, rules) = (StoredRecord::outsider(source, row), &self.compiled.rules);
        let postings = self.compiled.postings(std::slice::from_ref(&sought), memory)?;
        let candidates = Blocks::new(self).candidates(&postings)?;
        with_records(self, &candidates, Some(&sought), memory, |records, prepared, candidates| {
            let pairs = prepared.score(candidates)?;
            let entity = |link: &Link| {
                let Pair { left, right, .. } = pairs[link.right as usize];
                records[left as usize].entity.or(records[right as usize].entity)
            };
            let all = pairs.iter().enumerate().filter_map(|(place, pair)| contender(rules, pair, place));
            let is_outright = |own: &Contender| own.link.rule == Some(OUTRIGHT);
            let all =
                all.sorted_by(|a, b| is_outright(b).cmp(&is_outright(a)).then(b.link.score.total_cmp(&a.link.score)));
            let best = all.filter(|own| entity(&own.link).is_some()).unique_by(|own| entity(&own.link)).collect_vec();
            let threshold = pairs.iter().filter_map(|pair| link_threshold(rules.program(pair.link))).reduce(f64::min);
            let ranking = Ranking { count, lead: LEAST_LEAD, rivals_by: None, decisions: Vec::new() };
            let ranked = ranking.compete(&verdicts(threshold.unwrap_or(EVEN)), best, |_, _| true);
            let weights =
                weights(prepared, &ranked.iter().map(|ranked| pairs[ranked.link.right as usize]).collect_vec())?;
            let candidate = |(ranked, weights): (Ranked, _)| Candidate {
                entity_id: entity(&ranked.link).unwrap_or_default(),
                score: ranked.link.score,
                is_match: ranked.is_linked(),
                weights,
            };
            Ok(ranked.into_iter().zip(weights).map(candidate).collect())
        })
    }

    /// The records of a source that are in an entity, in no order; and the entity of each.
    pub fn rows_of(&self, source: usize, memory: &Memory) -> Result<(Output, Vec<u64>)> {
        let (shapes, mut records) = (self.compiled.model.sources(), Vec::new());
        self.scan(&[RECORD], &[RECORD], |key, value| {
            memory.proceed()?;
            let stored = StoredRecord::read(layout::last32(key)?, value, shapes.len())?;
            records.extend(stored.entity.filter(|_| stored.source == source).map(|entity| (entity, stored.row)));
            Ok(true)
        })?;
        let rows = shapes[source].table(&records.iter().map(|(_, row)| row).collect_vec(), memory)?;
        Ok((rows, records.into_iter().map(|(entity, _)| entity).collect()))
    }
}
