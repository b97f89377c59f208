//! What one job has read and worked out, for the next job on the same files.

use std::sync::{Arc, Mutex, PoisonError};

use hil_matcher::blocking::{Candidates, Key};
use hil_matcher::measure::Vocabulary;
use hil_storage::held::{Chunk, Memory};
use hil_storage::{Location, ReadOptions, Table, identity};

use crate::expr::{Expr, place_in};
use crate::failure::Result;
use crate::reading::Tally;
use crate::rows::Rows;

/// Clones share what they hold. The default recalls nothing.
#[derive(Clone, Default)]
pub struct Recall(Option<Arc<Known>>);

#[derive(Default)]
struct Known {
    tally: Tally,
    candidates: Memo<Blocking, Candidates>,
    tables: Memo<(Vec<String>, ReadOptions), Vec<Table>>,
    columns: Memo<(Inputs, Expr), Vec<Chunk>>,
    vocabularies: Memo<Inputs, Arc<Vocabulary>>,
}

type Memo<K, V> = Mutex<Vec<(K, V)>>;

/// Equal to clones of the same chunks.
struct Inputs(Vec<Chunk>);

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.is_same(b))
    }
}

/// Some keys, with the expression of each part and the chunks that those read.
#[derive(PartialEq)]
pub(crate) struct Blocking(Vec<Key>, Inputs, Vec<Expr>);

impl Blocking {
    pub fn new(keys: Vec<Key>, exprs: Vec<Expr>, chunks: Vec<Chunk>) -> Self {
        Self(keys, Inputs(chunks), exprs)
    }
}

impl std::fmt::Debug for Recall {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Recall")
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

    pub(crate) fn tables(&self, locations: &[Location], options: &ReadOptions, memory: &Memory) -> Result<Vec<Table>> {
        let read = || Ok(hil_storage::read_all(locations, options, memory)?);
        let Some(known) = &self.0 else { return read() };
        let place = |location: &Location| match location {
            Location::File(path) => identity(path).display().to_string(),
            Location::Url(url) if let Some(file) = url.file() => {
                url.with_file(&identity(&file).to_string_lossy()).to_string()
            }
            other => other.to_string(),
        };
        let options = ReadOptions { copybook: options.copybook.as_deref().map(identity), ..options.clone() };
        recalled(&known.tables, (locations.iter().map(place).collect(), options), read)
    }

    pub(crate) fn tally(&self) -> Option<Tally> {
        self.0.as_ref().map(|known| known.tally.clone())
    }

    pub(crate) fn keep_candidates(&self, blocking: Blocking, candidates: Candidates) {
        if let Some(known) = &self.0 {
            known.candidates.lock().unwrap_or_else(PoisonError::into_inner).push((blocking, candidates));
        }
    }

    /// They are large, so they are recalled once at most.
    pub(crate) fn take_candidates(&self, blocking: &Blocking) -> Option<Candidates> {
        let mut known = self.0.as_ref()?.candidates.lock().unwrap_or_else(PoisonError::into_inner);
        known.drain(..).find(|(known, _)| known == blocking).map(|(_, candidates)| candidates)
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

    /// The values of each of `exprs`. `compute` gets those that are not known, each once.
    pub(crate) fn columns(
        &self,
        rows: &Rows,
        exprs: &[Expr],
        compute: impl FnOnce(&[Expr]) -> Result<Vec<Vec<Chunk>>>,
    ) -> Result<Vec<Vec<Chunk>>> {
        let entry = |expr: &Expr| {
            let (known, mut paths) = (self.0.as_ref().filter(|_| !expr.is_constant())?, Vec::new());
            let expr = expr.over_paths(&mut paths);
            let known = known.columns.lock().unwrap_or_else(PoisonError::into_inner);
            Some((known, (Inputs(rows.views(&paths).batches.concat()), expr)))
        };
        let recall = |expr: &Expr| {
            let (known, key) = entry(expr)?;
            known.iter().find(|(own, _)| *own == key).map(|(_, chunks)| chunks.clone())
        };
        let mut missing = Vec::new();
        let found: Vec<_> =
            exprs.iter().map(|expr| recall(expr).ok_or_else(|| place_in(&mut missing, expr.clone()))).collect();
        let made = compute(&missing)?;
        for (expr, chunks) in missing.iter().zip(&made) {
            entry(expr).into_iter().for_each(|(mut known, key)| known.push((key, chunks.clone())));
        }
        Ok(found.into_iter().map(|chunks| chunks.unwrap_or_else(|place| made[place].clone())).collect())
    }
}
