//! A plan that takes rows one at a time, as data from which another process builds it again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Columns, Plan};
use crate::expr::Expr;
use crate::failure::Result;
use crate::rows::Rows;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    scanned: Arc<Columns>,
    steps: Vec<Arc<Step>>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Step {
    Filter(Expr),
    Project(Vec<(usize, Expr)>),
    Unnest(Vec<usize>),
}

impl Pipeline {
    pub(super) fn new(scanned: Columns) -> Self {
        Self { scanned: Arc::new(scanned), steps: Vec::new() }
    }

    pub(super) fn then(&self, step: Step) -> Self {
        Self { scanned: self.scanned.clone(), steps: self.steps.iter().cloned().chain([Arc::new(step)]).collect() }
    }

    pub fn over(&self, rows: &Rows) -> Result<Plan> {
        self.steps.iter().try_fold(Plan::scan_into(rows, self.scanned.to_vec())?, |plan, step| match &**step {
            Step::Filter(condition) => plan.filter(vec![condition.clone()]),
            Step::Project(outputs) => plan.project_into(outputs.clone()),
            Step::Unnest(slots) => plan.unnest(slots),
        })
    }
}
