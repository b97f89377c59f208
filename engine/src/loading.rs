//! Chunks that are worked out on demand, and loading several of one batch with what they share done once.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use foldhash::HashMap;
use hil_columns::{Chunk, Loaded, Memory, Recipe, batch_len};
use hil_transform::expr::{Expr, evaluate_all};
use hil_transform::failure::{Result, in_order};
use itertools::Itertools;
use rayon::prelude::*;

/// The values of an expression on one batch.
pub struct View {
    pub expr: Arc<Expr>,
    pub inputs: Vec<Chunk>,
    rows: usize,
}

impl View {
    pub fn chunk(expr: Arc<Expr>, inputs: Vec<Chunk>, rows: usize) -> Chunk {
        Chunk::following(rows, Self { expr, inputs, rows })
    }
}

impl Recipe for View {
    fn load(&self) -> Loaded<ArrayRef> {
        Ok(self.expr.evaluate(&hil_columns::load_all(&self.inputs)?, self.rows)?)
    }
}

/// Chunks as expressions over the distinct chunks that they read.
pub struct Loader {
    exprs: Vec<Option<Expr>>,
    /// Of each chunk that is no view, its place in `inputs`.
    places: Vec<usize>,
    inputs: Vec<ArrayRef>,
    rows: usize,
}

impl Loader {
    pub fn new<'a>(chunks: &'a [Chunk]) -> Result<Self> {
        let (mut inputs, mut known) = (Vec::new(), HashMap::default());
        let mut place_of = |chunk: &'a Chunk| {
            *known.entry(chunk.address()).or_insert_with(|| {
                inputs.push(chunk);
                inputs.len() - 1
            })
        };
        let of_chunk = |chunk: &'a Chunk| match chunk.recipe::<View>() {
            Some(View { expr, inputs, .. }) => {
                let places = inputs.iter().map(&mut place_of).collect_vec();
                (Some(expr.renumber(|slot| places[slot])), 0)
            }
            None => (None, place_of(chunk)),
        };
        let (exprs, places) = chunks.iter().map(of_chunk).unzip();
        let inputs = in_order(inputs.par_iter().map(|chunk| Ok(chunk.load()?)))?;
        Ok(Self { exprs, places, inputs, rows: batch_len(chunks) })
    }

    /// Whether a chunk takes work that can be left undone for some rows, with no warning or error lost.
    pub fn can_skip_rows(&self, chunk: usize) -> bool {
        self.exprs[chunk].as_ref().is_some_and(|expr| !expr.can_object())
    }

    /// The values of the distinct chunks that the views read, and of those that are no views.
    pub fn inputs(&self) -> &[ArrayRef] {
        &self.inputs
    }

    /// The place among the inputs of a chunk that is no view.
    pub fn input_of(&self, chunk: usize) -> Option<usize> {
        self.exprs[chunk].is_none().then(|| self.places[chunk])
    }

    pub fn inputs_read_by(&self, view: usize) -> Vec<usize> {
        self.exprs[view].iter().flat_map(Expr::slots).collect()
    }

    pub fn load(&self, chunks: &[usize]) -> Result<Vec<ArrayRef>> {
        self.load_groups(chunks, |_, exprs| evaluate_all(exprs, &self.inputs, self.rows))
    }

    /// `needed` says for each chunk which rows it is needed in. A view may be null in the others.
    pub fn load_where(&self, chunks: &[usize], needed: &[Vec<bool>]) -> Result<Vec<ArrayRef>> {
        self.load_groups(chunks, |chunks, exprs| {
            let mut rows = Vec::new();
            let place = |row: usize| {
                chunks.iter().any(|&chunk| needed[chunk][row]).then(|| {
                    rows.push(row as u32);
                    rows.len() as u32 - 1
                })
            };
            let places: UInt32Array = (0..self.rows).map(place).collect();
            let (rows, mut inputs) = (UInt32Array::from(rows), self.inputs.clone());
            for slot in exprs.iter().flat_map(|expr| expr.slots()).unique() {
                inputs[slot] = take(&inputs[slot], &rows, None)?;
            }
            let values = evaluate_all(exprs, &inputs, rows.len())?;
            Ok(values.iter().map(|values| take(values, &places, None)).try_collect()?)
        })
    }

    fn load_groups(
        &self,
        chunks: &[usize],
        evaluate: impl Fn(&[usize], &[&Expr]) -> Result<Vec<ArrayRef>> + Sync,
    ) -> Result<Vec<ArrayRef>> {
        let views = chunks.iter().filter_map(|&chunk| Some((chunk, self.exprs[chunk].as_ref()?)));
        // Those that start from one column have most in common, and the groups can run side by side.
        let groups = views.into_group_map_by(|(_, expr)| expr.nodes().find_map(Expr::as_column));
        let of_group = |group: Vec<(usize, &Expr)>| {
            let (chunks, exprs): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            let values = evaluate(&chunks, &exprs)?;
            Ok(chunks.into_iter().zip(values).collect_vec())
        };
        let groups = groups.into_values().sorted_by_key(|group| group[0].0).collect_vec();
        let made: HashMap<_, _> = in_order(groups.into_par_iter().map(of_group))?.into_iter().flatten().collect();
        Ok(chunks
            .iter()
            .map(|&chunk| made.get(&chunk).unwrap_or_else(|| &self.inputs[self.places[chunk]]).clone())
            .collect())
    }
}

/// As [`Memory::store`].
pub fn store(batch: &[Chunk], memory: &Memory) -> Result<Vec<Chunk>> {
    let views = batch.iter().filter(|chunk| chunk.recipe::<View>().is_some()).cloned().collect_vec();
    let mut values = Loader::new(&views)?.load(&(0..views.len()).collect_vec())?.into_iter();
    let chunks = batch.iter().map(|chunk| (chunk, chunk.recipe::<View>().and_then(|_| values.next()))).collect_vec();
    let keep = |(chunk, values): (&Chunk, Option<ArrayRef>)| match values {
        Some(values) => Ok(memory.keep(values)?),
        None => Ok(memory.store(std::slice::from_ref(chunk))?.remove(0)),
    };
    in_order(chunks.into_par_iter().map(keep))
}
