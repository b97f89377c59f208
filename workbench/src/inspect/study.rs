//! The links of an entity, kept after their run so that a steward can be asked about their pairs.

use std::path::Path;

use foldhash::HashMap;
use hil_engine::Aim;
use hil_engine::operators::features::LinkColumns;
use hil_engine::operators::questions::{Scored, worth_asking};
use hil_lang::Diagnostic;
use hil_matcher::blocking::{Candidates, Key};
use hil_matcher::program::{Number, Program, Relation as Order, Score, Test};
use hil_matcher::sample::observe_pairs;
use hil_matcher::{Link, Pair, Ranked, account, link_threshold, link_unordered};
use hil_model::{Observations, Status, Weights};
use hil_runner::comparison::{ComparisonWeight, PairComparison, attributes};
use hil_runner::{Dataset, Job, PreparedScript, ResultFolder};
use hil_transform::failure::{Failure, all, fail};
use hil_transform::plan::Comparison;
use hil_transform::{Packs, RecordId, Script};
use itertools::{Itertools, izip};

use super::question::{Found, inspect};
use super::records;
use super::trace::level_text;

type Answered<T> = std::result::Result<T, Vec<Diagnostic>>;

/// Two records, each by its place in [`StudiedLink::records`], and the chance that they match.
#[derive(Clone, Copy, Debug)]
pub struct StudiedPair {
    pub records: [u32; 2],
    pub chance: f64,
    pub status: Status,
}

pub struct StudiedLink {
    /// Of each row of the left side, and then of the right if that is another relation.
    pub records: Vec<RecordId>,
    /// The pairs that `questions` chooses among.
    pub pairs: Vec<StudiedPair>,
    /// Which sides have records with one link at most.
    pub single_sides: [bool; 2],
    /// Under `best`, all the candidates that it lists.
    ranked: Option<Vec<Ranked>>,
    /// How many pairs it compares.
    pub candidates: u64,
    rows: HashMap<RecordId, u32>,
    numbers: Vec<u32>,
    sample: Vec<Link>,
    sides: [Dataset; 2],
    keys: Vec<Key>,
    program: Program,
    columns: LinkColumns,
    comparisons: Vec<Comparison>,
}

/// Runs the links of a folder's rules. Rules with Pig Latin can run commands, so those are left alone.
pub fn study_folder(folder: &Path, job: &Job, packs: Packs) -> hil_master_data::Result<Vec<StudiedLink>> {
    let path = folder.join(ResultFolder::RULES);
    let script = Script::parse(&path.display().to_string(), &Script::read_text(&path)?, folder, packs);
    if script.has_pig() {
        return Err(Diagnostic::error(format!("{} has Pig Latin, so it is not run unasked", path.display())).into());
    }
    Ok(study(&PreparedScript::new(&script, job), job)?.0)
}

/// Runs the links of the main entity, and nothing after them.
fn study(script: &PreparedScript, job: &Job) -> Found<Vec<StudiedLink>> {
    inspect(script, job, |session| {
        session.executor.aim.set(Aim::LinksAndScores);
        let Some(entity) = script.main_entity() else {
            return fail(Diagnostic::error("the rules have no `create entity`"));
        };
        all(entity.links.iter().map(|name| {
            let step = session.link(name)?;
            let (matched, sides) = (step.matched(), &step.sides[..step.matched().columns.side_count()]);
            let ids = |side: &Dataset| records::ids(side, &(0..side.rows.len() as u32).collect_vec());
            let records = all(sides.iter().map(ids))?.concat();
            let mut studied = StudiedLink {
                rows: records.iter().cloned().zip(0..records.len() as u32).rev().collect(),
                records,
                pairs: Vec::new(),
                single_sides: step.compiled.link.single_sides(),
                ranked: step.compiled.link.best.as_ref().map(|_| matched.linked.ranked.clone()),
                candidates: matched.linked.candidates,
                numbers: matched.identities.records().to_vec(),
                sample: matched.linked.sample.clone(),
                sides: step.sides.clone(),
                keys: step.operator().plan.keys.clone(),
                program: matched.program.clone(),
                columns: matched.columns.clone(),
                comparisons: step.compiled.link.comparisons().to_vec(),
            };
            studied.pairs = worth_asking(matched)?.into_iter().map(|pair| studied.studied(pair)).collect();
            Ok(studied)
        }))
    })
}

impl StudiedLink {
    /// Where the right side's records start, if it is another relation.
    pub fn split(&self) -> Option<usize> {
        (self.columns.side_count() == 2).then(|| self.sides[0].rows.len())
    }

    /// The score from which a pair is linked.
    pub fn threshold(&self) -> Option<f64> {
        link_threshold(&self.program)
    }

    fn studied(&self, Scored { link, chance, status }: Scored) -> StudiedPair {
        StudiedPair { records: [link.left, link.right + self.split().unwrap_or(0) as u32], chance, status }
    }

    fn pair(&self, [left, right]: [u32; 2]) -> Pair {
        Pair::new(left, right - self.split().unwrap_or(0) as u32)
    }

    /// The weights of its `compare`, and the comparison vector of each of `pairs`.
    pub fn observe(&self, pairs: &[[u32; 2]]) -> Answered<Option<(Weights, Observations)>> {
        let pairs = pairs.iter().map(|&ends| self.pair(ends)).collect_vec();
        Ok(observe_pairs(&self.program, &self.columns.tables(), &pairs).map_err(Failure::from)?)
    }

    /// About the `most` best of all its candidates.
    pub fn best_candidates(&self, most: usize) -> Answered<Vec<StudiedPair>> {
        let (threshold, tables) = (self.threshold(), self.columns.tables());
        if let Some(ranked) = &self.ranked {
            let scored = |ranked: &Ranked| {
                let status = if ranked.is_linked() { Status::Linked } else { Status::Unlinked };
                self.studied(Scored::new(ranked.link, status, false, threshold))
            };
            return Ok(ranked.iter().map(scored).collect());
        }
        let scores = self.sample.iter().map(|pair| pair.score).sorted_unstable_by(|a, b| b.total_cmp(a));
        let rank = most as f64 * self.sample.len() as f64 / self.candidates.max(1) as f64;
        let least = scores.filter(|score| !score.is_nan()).nth(rank as usize).filter(|_| threshold.is_some());
        let reaches =
            |least| Test::Compare(Order::GreaterEq, Number::Score.into(), Number::Constant(Some(least)).into());
        let program =
            Program { review: Some(least.map_or(Test::Constant(Some(true)), reaches)), ..self.program.clone() };
        let linked = Candidates::new(&self.keys, &program, &tables, &self.numbers)
            .and_then(|candidates| link_unordered(&program, &tables, &candidates))
            .map_err(Failure::from)?;
        let links = linked.links.into_iter().map(|link| (link, Status::Linked));
        let status = |link: &Link| if link.rule.is_some() { Status::Refused } else { Status::Unlinked };
        let pairs = links.chain(linked.review.into_iter().map(|link| (link, status(&link))));
        Ok(pairs.map(|(link, status)| self.studied(Scored::new(link, status, false, threshold))).collect())
    }

    /// `None` unless it has both records.
    pub fn compare(&self, [a, b]: [&RecordId; 2]) -> Answered<Option<PairComparison>> {
        let Some(rows) = self.rows.get(a).zip(self.rows.get(b)).map(|(&a, &b)| [a, b]) else { return Ok(None) };
        let right_start = self.split().unwrap_or(0) as u32;
        let of_row = |row: u32| match self.split() {
            Some(_) if row >= right_start => attributes(&self.sides[1].fields, &self.sides[1].rows, row - right_start),
            _ => attributes(&self.sides[0].fields, &self.sides[0].rows, row),
        };
        let mut comparison = PairComparison { attributes: [of_row(rows[0])?, of_row(rows[1])?], weights: Vec::new() };
        let (left, right) = (rows[0].min(rows[1]), rows[0].max(rows[1]));
        let is_compared = self.split().is_none() || left < right_start && right >= right_start;
        if is_compared && matches!(self.program.score, Some(Score::Model(_))) {
            let accounts = account(&self.program, &self.columns.tables(), &[self.pair([left, right])]);
            let weighed = izip!(&self.comparisons, accounts.map_err(Failure::from)?.concat());
            comparison.weights.extend(weighed.map(|(comparison, weighed)| ComparisonWeight {
                comparison: comparison.name.clone(),
                level: weighed.level.map(|level| level_text(comparison, level)),
                bits: weighed.bits,
            }));
        }
        Ok(Some(comparison))
    }
}
