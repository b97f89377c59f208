//! What one job has read and worked out, for the next job on the same files.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use hil_matcher::measure::Vocabulary;
use hil_storage::held::Chunk;
use hil_storage::{ReadOptions, Table};

use crate::expr::{Expr, Op};
use crate::failure::Result;
use crate::rows::Rows;

/// Clones share what they hold. The default recalls nothing.
#[derive(Clone, Debug, Default)]
pub struct Recall(Option<Arc<Known>>);

#[derive(Debug, Default)]
struct Known {
    tables: Memo<(PathBuf, ReadOptions), Table>,
    columns: Memo<(Inputs, Expr), Vec<Chunk>>,
    vocabularies: Memo<Inputs, Arc<Vocabulary>>,
}

type Memo<K, V> = Mutex<Vec<(K, V)>>;

/// Equal to clones of the same chunks.
#[derive(Debug)]
struct Inputs(Vec<Chunk>);

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.is_same(b))
    }
}

fn recalled<K: PartialEq, V: Clone>(memo: &Memo<K, V>, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
    let known = || memo.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, value)) = known().iter().find(|(known, _)| *known == key) {
        return Ok(value.clone());
    }
    make().inspect(|value| known().push((key, value.clone())))
}

impl Recall {
    /// For jobs between which no input changes.
    pub fn everything() -> Self {
        Self(Some(Arc::default()))
    }

    pub(crate) fn table(
        &self,
        file: PathBuf,
        options: &ReadOptions,
        read: impl FnOnce() -> Result<Table>,
    ) -> Result<Table> {
        match &self.0 {
            Some(known) => recalled(&known.tables, (file, options.clone()), read),
            None => read(),
        }
    }

    pub(crate) fn vocabulary(
        &self,
        texts: &[Chunk],
        count: impl FnOnce() -> Result<Arc<Vocabulary>>,
    ) -> Result<Arc<Vocabulary>> {
        match &self.0 {
            Some(known) => recalled(&known.vocabularies, Inputs(texts.to_vec()), count),
            None => count(),
        }
    }

    pub(crate) fn column(
        &self,
        rows: &Rows,
        expr: &Expr,
        compute: impl FnOnce() -> Result<Vec<Chunk>>,
    ) -> Result<Vec<Chunk>> {
        // A reading gives warnings, which each job has to have.
        let is_silent = |_: &_| !expr.is_constant() && expr.nodes().all(|node| !matches!(node.op, Op::Read(_)));
        let Some(known) = self.0.as_ref().filter(is_silent) else { return compute() };
        let mut paths = Vec::new();
        let expr = expr.over_paths(&mut paths);
        recalled(&known.columns, (Inputs(rows.views(&paths).batches.concat()), expr), compute)
    }
}
