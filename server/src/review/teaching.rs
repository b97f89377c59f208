//! Learning from the answers on a folder while they come.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use hil_learn::{SavedJob, answer_hash, is_sealed};
use hil_master_data::Result;
use hil_model::{ActiveLearner, Outlook, Pool, PoolPair, Tunables};
use hil_runner::{Job, ResultFolder};
use hil_transform::{Packs, Script};
use hil_workbench::clusters::Pair;
use hil_workbench::inspect::{StudiedLink, StudiedPair, study_folder};
use itertools::Itertools;

use super::{Decision, ReviewTables, locked};

const MOST_QUESTIONS: usize = 200;

/// A page waits so long for the rules to run, and then starts without them.
const PATIENCE: Duration = Duration::from_secs(10);

/// There is none for a link without a `compare`.
type LearnerFor = (Weak<ReviewTables>, Option<Arc<ActiveLearner>>);

/// The links of one result, which are run in the background.
pub(super) struct Teaching {
    started: Instant,
    links: OnceLock<std::result::Result<Vec<StudiedLink>, String>>,
    /// `None` if the rules are not as they were learned, and so stay as they are.
    pub job: Option<SavedJob>,
    /// The answers that the weights have taken in.
    learned: HashSet<u64>,
    learner: Mutex<Option<LearnerFor>>,
}

impl Teaching {
    pub fn start(folder: &Path, job: &Job, packs: Packs) -> Arc<Self> {
        let is_learned = Script::read_text(&folder.join(ResultFolder::RULES)).is_ok_and(|rules| is_sealed(&rules));
        let saved = SavedJob::of_folder(folder).filter(|_| is_learned);
        let (learned, (links, learner)) =
            (saved.iter().flat_map(|saved| saved.answers.clone()).collect(), Default::default());
        let teaching = Arc::new(Self { started: Instant::now(), links, job: saved, learned, learner });
        let (own, folder, job) = (teaching.clone(), folder.to_owned(), job.clone());
        std::thread::spawn(move || {
            let cause = |error: hil_master_data::Error| {
                error.diagnostics.iter().map(|diagnostic| &diagnostic.message).join("; ")
            };
            own.links.get_or_init(|| study_folder(&folder, &job, packs).map_err(cause));
        });
        teaching
    }

    /// `None` while they are still running.
    pub fn links(&self) -> Option<&std::result::Result<Vec<StudiedLink>, String>> {
        while self.links.get().is_none() && self.started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.links.get()
    }

    pub fn finished_links(&self) -> &[StudiedLink] {
        self.links.wait().as_deref().unwrap_or_default()
    }

    /// Whether the weights were learned from other answers than these.
    pub fn is_behind(&self, decisions: &[Decision]) -> bool {
        self.learned != decisions.iter().map(hash).collect::<HashSet<_>>()
    }

    /// The decisions that the weights have taken in, and the others.
    pub fn learned_and_new(&self, decisions: &[Decision]) -> [Vec<Decision>; 2] {
        decisions.iter().cloned().partition::<Vec<_>, _>(|decision| self.learned.contains(&hash(decision))).into()
    }

    /// `None` if there is no new answer, or nothing to learn with.
    pub fn questions(&self, tables: &Arc<ReviewTables>, decisions: &[Decision]) -> Result<Option<Vec<Pair>>> {
        // It is made before the first answer, which then need not wait for it.
        let (learner, [learned, new]) =
            (self.learner(tables)?, self.learned_and_new(decisions).map(|decisions| tables.answers(&decisions)));
        let asked = learner
            .filter(|_| !new.is_empty())
            .map(|learner| learner.questions(&learned, &new, MOST_QUESTIONS, &Tunables::default()));
        let pair = |(rows, score): ([u32; 2], f64)| Pair {
            rows: rows.map(|row| row as usize),
            score: Some(score),
            rule: None,
        };
        Ok(asked.map(|asked| asked.into_iter().map(pair).collect()))
    }

    pub fn outlook(&self, tables: &Arc<ReviewTables>, decisions: &[Decision]) -> Result<Option<Outlook>> {
        let (Some(learner), Some(job)) = (self.learner(tables)?, &self.job) else { return Ok(None) };
        let [learned, new] = self.learned_and_new(decisions).map(|decisions| tables.answers(&decisions));
        let outlook =
            |untaught| learner.outlook(untaught, job.corrections.threshold, [&learned, &new], &Tunables::default());
        Ok(job.untaught.as_ref().map(outlook))
    }

    /// Its records are the rows of the tables.
    fn learner(&self, tables: &Arc<ReviewTables>) -> Result<Option<Arc<ActiveLearner>>> {
        let Some(Ok([link])) = self.job.as_ref().and_then(|_| self.links()).map(|links| links.as_deref()) else {
            return Ok(None);
        };
        let mut known = locked(&self.learner);
        if let Some((_, learner)) =
            known.as_ref().filter(|(learned_from, _)| learned_from.as_ptr() == Arc::as_ptr(tables))
        {
            return Ok(learner.clone());
        }
        let row = |record: u32| Some(*tables.clusters.rows.get(&link.records[record as usize])? as u32);
        let placed = |&StudiedPair { records, chance, status }: &StudiedPair| {
            Some((records, PoolPair { records: [row(records[0])?, row(records[1])?], score: chance, status }))
        };
        let (studied, pairs): (Vec<_>, Vec<_>) = link.pairs.iter().filter_map(placed).unique_by(|pair| pair.0).unzip();
        let (pool, single) = (Pool { records: tables.clusters.pool_records(), pairs }, link.single_sides);
        let threshold = link.threshold().unwrap_or(0.5);
        let learner = link
            .observe(&studied)?
            .map(|(weights, seen)| Arc::new(ActiveLearner::new(pool, seen, weights, threshold, single)));
        *known = Some((Arc::downgrade(tables), learner.clone()));
        Ok(learner)
    }
}

fn hash(decision: &Decision) -> u64 {
    answer_hash(decision.records.each_ref(), decision.same)
}
