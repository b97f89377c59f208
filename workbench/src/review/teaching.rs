//! Learning from the answers on a folder while they come.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use hil_lang::Diagnostic;
use hil_learn::{SavedJob, answer_hash, is_sealed};
use hil_master_data::Result;
use hil_matcher::Cardinality;
use hil_model::{ActiveLearner, Answer, Outlook, Pool, PoolPair, Tunables};
use hil_transform::inspect::{StudiedLink, StudiedPair};
use hil_transform::{Job, Packs, ResultFolder, Script};
use itertools::Itertools;

use super::{Decision, Ledger, locked};
use crate::clusters::Pair;

const MOST_QUESTIONS: usize = 200;

/// A page waits so long for the rules to run, and then starts without them.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs the links of a folder's rules. Rules with Pig Latin can run commands, so those are left alone.
pub fn study(folder: &Path, job: &Job, packs: Packs) -> Result<Vec<StudiedLink>> {
    let path = folder.join(ResultFolder::RULES);
    let script = Script::parse(&path.display().to_string(), &Script::read_text(&path)?, folder, packs);
    if script.has_pig() {
        return Err(Diagnostic::error(format!("{} has Pig Latin, so it is not run unasked", path.display())).into());
    }
    Ok(script.prepared(job).study(job)?.0)
}

/// The links of one result, which are run in the background.
pub(super) struct Teaching {
    started: Instant,
    links: OnceLock<std::result::Result<Vec<StudiedLink>, String>>,
    /// The answers that the weights have taken in. `None` if the rules are not as they were learned, and so stay.
    learned: Option<HashSet<u64>>,
    /// The golden columns that learned rules do not compare.
    pub ignored: Vec<String>,
    learner: Mutex<Option<(Weak<Ledger>, Arc<ActiveLearner>)>>,
    latest: Mutex<Option<(Vec<Answer>, Arc<Preview>)>>,
}

/// What the new answers would do.
pub(super) struct Preview {
    pub answers: usize,
    pub outlook: Outlook,
    pub questions: Vec<Pair>,
}

impl Teaching {
    pub fn start(folder: &Path, job: &Job, packs: Packs) -> Arc<Self> {
        let is_learned = Script::read_text(&folder.join(ResultFolder::RULES)).is_ok_and(|rules| is_sealed(&rules));
        let saved = SavedJob::of_folder(folder).filter(|_| is_learned);
        let ignored = saved.as_ref().map(|saved| saved.ignored.clone()).unwrap_or_default();
        let learned = saved.map(|saved| saved.answers.into_iter().collect());
        let (links, learner, latest) = Default::default();
        let teaching = Arc::new(Self { started: Instant::now(), links, learned, ignored, learner, latest });
        let (own, folder, job) = (teaching.clone(), folder.to_owned(), job.clone());
        std::thread::spawn(move || {
            let cause = |error: hil_master_data::Error| error.diagnostics.iter().map(|own| &own.message).join("; ");
            own.links.get_or_init(|| study(&folder, &job, packs).map_err(cause));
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

    pub fn can_learn(&self) -> bool {
        self.learned.is_some()
    }

    /// Whether the weights were learned from other answers than these.
    pub fn is_behind(&self, decisions: &[Decision]) -> bool {
        self.learned.as_ref().is_some_and(|learned| *learned != decisions.iter().map(hash).collect::<HashSet<_>>())
    }

    /// `None` if there is no new answer, or nothing to learn with.
    pub fn preview(&self, ledger: &Arc<Ledger>, decisions: &[Decision]) -> Result<Option<Arc<Preview>>> {
        let (Some(learned), Some(Ok([link]))) = (&self.learned, self.links().map(|links| links.as_deref())) else {
            return Ok(None);
        };
        // It is made before the first answer, which then need not wait for it.
        let learner = self.learner(ledger, link)?;
        let (old, new): (Vec<_>, Vec<_>) = decisions.iter().partition(|decision| learned.contains(&hash(decision)));
        let (old, new) = (ledger.answers(old), ledger.answers(new));
        let (all, mut latest) = ([&old[..], &new].concat(), locked(&self.latest));
        if new.is_empty() {
            return Ok(None);
        } else if let Some((_, preview)) = latest.as_ref().filter(|(answers, _)| *answers == all) {
            return Ok(Some(preview.clone()));
        }
        let outlook = learner.outlook(&old, &new, MOST_QUESTIONS, &Tunables::default());
        let pair = |&(rows, score): &([u32; 2], f64)| Pair {
            rows: rows.map(|row| row as usize),
            score: Some(score),
            rule: None,
        };
        let preview =
            Arc::new(Preview { answers: new.len(), questions: outlook.questions.iter().map(pair).collect(), outlook });
        *latest = Some((all, preview.clone()));
        Ok(Some(preview))
    }

    /// Its records are the rows of the ledger.
    fn learner(&self, ledger: &Arc<Ledger>, link: &StudiedLink) -> Result<Arc<ActiveLearner>> {
        let mut known = locked(&self.learner);
        if let Some((_, learner)) = known.as_ref().filter(|(own, _)| own.as_ptr() == Arc::as_ptr(ledger)) {
            return Ok(learner.clone());
        }
        let row = |record: u32| Some(*ledger.clusters.rows.get(&link.records[record as usize])? as u32);
        let placed = |&StudiedPair { records, chance, status }: &StudiedPair| {
            Some((records, PoolPair { records: [row(records[0])?, row(records[1])?], score: chance, status }))
        };
        let (studied, pairs): (Vec<_>, Vec<_>) = link.pairs.iter().filter_map(placed).unique_by(|own| own.0).unzip();
        let (pool, single) =
            (Pool { records: ledger.clusters.pool_records(), pairs }, Cardinality::single_sides(link.cardinality));
        let learner =
            Arc::new(ActiveLearner::new(pool, link.observe(&studied)?, link.threshold().unwrap_or(0.5), single));
        *known = Some((Arc::downgrade(ledger), learner.clone()));
        locked(&self.latest).take();
        Ok(learner)
    }
}

fn hash(decision: &Decision) -> u64 {
    answer_hash(decision.records.each_ref(), decision.same)
}
