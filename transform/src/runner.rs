//! Where the work on rows is done: here, on a cluster, or not at all in a pass that only checks.

use std::cell::RefCell;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hil_storage::held::{Chunk, Memory, Order};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::Remote;
use crate::expr::Expr;
use crate::failure::{Failure, Result, in_order};
use crate::plan::{Engine, Plan};
use crate::reading::Tally;
use crate::rows::{Rows, add_computed_parts};
use crate::script::{Job, Recall};

pub(crate) struct Runner<'a> {
    job: &'a Job,
    /// Without one, every relation is empty.
    pub engine: Option<&'a Engine>,
    remote: Option<Remote<'a>>,
}

impl<'a> Runner<'a> {
    /// `tally` gets the warnings of executors.
    pub fn new(job: &'a Job, engine: Option<&'a Engine>, tally: &Tally) -> Self {
        Self { job, engine, remote: job.remote(tally) }
    }

    pub fn memory(&self) -> &'a Memory {
        &self.job.memory
    }

    pub fn recall(&self) -> &'a Recall {
        &self.job.recall
    }

    pub fn only_checks(&self) -> bool {
        self.engine.is_none()
    }

    pub fn remote(&self) -> Option<&Remote<'a>> {
        self.remote.as_ref()
    }

    /// The cluster, if there is one and `tables` have any rows for it.
    pub fn remote_for(&self, tables: &[&Rows]) -> Option<&Remote<'a>> {
        self.remote().filter(|_| !self.only_checks() && tables.iter().any(|rows| rows.len() > 0))
    }

    pub fn collect(&self, plan: Plan) -> Result<Rows> {
        let Some(engine) = self.engine else { return Ok(Rows::empty(plan.types())) };
        if let Some((rows, exprs)) = plan.as_projection().filter(|_| !self.job.plain) {
            return Ok(Rows { types: plan.types(), ..self.compute_all(rows, exprs)? });
        }
        match plan.as_pipeline().and_then(|(rows, pipeline)| Some((self.remote_for(&[rows])?, rows, pipeline))) {
            Some((remote, rows, pipeline)) => remote.run_pipeline(rows, pipeline, &plan.types()),
            None => engine.collect(&plan, self.memory()),
        }
    }

    /// As [`Self::collect`], for rows that are read once: where it can, it leaves the work until then.
    pub fn stream(&self, plan: Plan) -> Result<Rows> {
        plan.as_projection().map(|(rows, exprs)| rows.views(exprs)).map_or_else(|| self.collect(plan), Ok)
    }

    /// The values of `exprs`, worked out once and kept.
    pub fn compute_all(&self, rows: &Rows, exprs: &[Expr]) -> Result<Rows> {
        let mut wanted = Vec::new();
        exprs.iter().for_each(|expr| add_computed_parts(expr, &mut wanted));
        let made =
            RefCell::new(self.recall().columns(rows, &wanted, |missing| self.work_out(rows, missing))?.into_iter());
        let known = |_: &Expr| made.borrow_mut().next().ok_or_else(|| Failure::internal("a column was not worked out"));
        let columns = exprs.iter().map(|expr| rows.arrange(expr, &known)).collect::<Result<Vec<_>>>()?;
        Ok(Rows::of_columns(exprs.iter().map(|expr| expr.ty.clone()).collect(), &columns))
    }

    fn work_out(&self, rows: &Rows, exprs: &[Expr]) -> Result<Vec<Vec<Chunk>>> {
        if let Some(remote) = self.remote_for(&[rows]).filter(|_| !exprs.is_empty()) {
            let stored = remote.store(&rows.views(exprs))?;
            return Ok((0..exprs.len()).map(|column| stored.chunks(column)).collect());
        }
        let memory = self.memory();
        let keep = |expr: &Expr| in_order(rows.view(expr).par_iter().map(|chunk| Ok(memory.keep(chunk.load()?)?)));
        exprs.iter().map(keep).collect()
    }

    pub fn compute(&self, rows: &Rows, expr: &Expr) -> Result<Vec<Chunk>> {
        Ok(self.compute_all(rows, std::slice::from_ref(expr))?.chunks(0))
    }

    /// The rows that have `numbers`, which count from 1, in batches as long as theirs.
    pub fn fetch(&self, rows: &Rows, numbers: &Rows) -> Result<Rows> {
        if let Some(remote) = self.remote_for(&[numbers]) {
            return remote.fetch(rows, numbers, 1);
        }
        let places = |chunk: &Chunk| {
            Ok(chunk.load()?.as_primitive::<Int64Type>().values().iter().map(|&number| number as u32 - 1).collect_vec())
        };
        Ok(rows.gather(&numbers.chunks(0).iter().map(places).collect::<Result<Order>>()?, self.memory()))
    }

    /// An operator, or a part of one. In tests it makes a trip through its serialised form.
    pub fn sent<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<T> {
        if self.job.plain { crate::cluster::wire::decode(&crate::cluster::wire::encode(&value)?) } else { Ok(value) }
    }
}
