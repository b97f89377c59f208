//! A plan with its sources and the results so far. Scripts that are compiled into it share whatever they have in common.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hil_columns::Batch;
use hil_engine::{Environment, Executor, Progress};
use hil_pig::Files;
use hil_storage::ReadSet;
use hil_transform::compiler::Options;
use hil_transform::failure::Result;
use hil_transform::plan::{Plan, Statistic};
use hil_transform::{NodeId, wire};

use crate::dataset::Dataset;
use crate::job::Job;
use crate::sources::Sources;

pub struct Workspace {
    pub job: Job,
    pub options: Options,
    pub executor: Executor,
    pub(crate) sources: Rc<Sources>,
    pub(crate) plan: Rc<RefCell<Plan>>,
    /// The job's listeners are told nothing while this is set.
    is_quiet: Arc<AtomicBool>,
}

impl Workspace {
    pub fn new(job: &Job) -> Self {
        let is_quiet = Arc::new(AtomicBool::new(false));
        let muted = |Progress(tell): Progress| {
            let is_quiet = is_quiet.clone();
            Progress(Arc::new(move |step| {
                if !is_quiet.load(Relaxed) {
                    tell(step);
                }
            }))
        };
        let job =
            Job { progress: job.progress.clone().map(muted), activity: job.activity.clone().map(muted), ..job.clone() };
        Self::over(Rc::new(Sources::new(&job)), job, is_quiet)
    }

    fn over(sources: Rc<Sources>, job: Job, is_quiet: Arc<AtomicBool>) -> Self {
        let options = Options {
            params: job.params.clone(),
            functions: job.functions.clone(),
            inputs: job.inputs.iter().map(|(name, _)| name.clone()).collect(),
            escaping: job.escaping,
            is_distributed: job.cluster.is_some(),
            ..Options::default()
        };
        let environment = Environment {
            engine: job.engine(),
            cluster: job.remote(&options.tally),
            inputs: sources.clone(),
            progress: job.progress.clone(),
            activity: job.activity.clone(),
        };
        let plan = Rc::<RefCell<Plan>>::default();
        Self { executor: Executor::new(plan.clone(), environment, []), job, options, sources, plan, is_quiet }
    }

    /// The same sources, with an empty plan.
    pub(crate) fn cleared(self) -> Self {
        self.sources.forget_pig_files();
        Self::over(self.sources, self.job, self.is_quiet)
    }

    /// Another executor of the plan, for which these nodes have these values.
    pub fn executor_with(&self, statistics: impl IntoIterator<Item = (NodeId, Statistic)>) -> Executor {
        let executor = Executor::new(self.plan.clone(), self.executor.environment.clone(), statistics);
        executor.aim.set(self.executor.aim.get());
        executor
    }

    /// Does `work` without telling the job's listeners of its steps.
    pub fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_quiet = self.is_quiet.swap(true, Relaxed);
        let result = self.job.memory.within_step(work);
        self.is_quiet.store(was_quiet, Relaxed);
        result
    }

    /// All that has been read, in the order of their names.
    pub fn sources(&self) -> Vec<Dataset> {
        self.sources
            .all()
            .iter()
            .map(|source| Dataset { scanner: self.executor.scanner(), ..source.dataset.clone() })
            .collect()
    }

    pub fn read_set(&self) -> ReadSet {
        self.sources.read_set()
    }

    /// For the entity of [`Options::stored_entity`].
    pub fn set_decisions(&self, batches: Vec<Batch>) {
        self.sources.decisions.replace(batches);
    }

    /// Takes the plan through its serialised form.
    pub(crate) fn reload_plan(&self) -> Result<()> {
        let bytes = wire::encode(&*self.plan.borrow())?;
        self.plan.replace(self.options.tally.serve(|| wire::decode(&bytes))?);
        Ok(())
    }
}
