//! Pig's groups, in the order of their keys.

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::datatypes::Int64Type;
use hil_columns::{BATCH_ROWS, Chunk, Order};
use hil_transform::arrays;
use hil_transform::expr::Direction;
use hil_transform::failure::{Result, in_order};
use hil_transform::plan::Aggregator;
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::relational::Engine;
use crate::rows::Rows;

/// Makes a row of each group, with a bag for each input. The tuples of a bag keep the order of their rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bagging {
    /// For each input, whether a group needs a row of it.
    pub are_inner: Vec<bool>,
}

/// Some whole groups.
#[derive(Clone, Default)]
struct Cut {
    firsts: Vec<u32>,
    /// For each input: its rows, and how many of them each group has.
    bags: Vec<(Vec<u32>, Vec<usize>)>,
}

impl Bagging {
    /// Each input has its keys, its group and a tuple.
    pub fn run(&self, engine: &Engine, inputs: &[Rows]) -> Result<Rows> {
        let (keys, memory) = (inputs[0].types.len() - 2, &engine.memory);
        let heads = Rows::chain(inputs.iter().map(|input| input.only(0..=keys)));
        let numbers = [Aggregator::List.of(keys, Type::list(Type::Int))];
        let groups = engine.aggregate_in_parts(&heads.only(0..keys).numbered(), keys, &numbers)?;
        let groups =
            engine.sort_by_keys(&groups, &(0..keys).map(|key| (key, Direction::default())).collect_vec(), None)?;
        let cuts = self.cuts(inputs, &groups.chunks(keys))?;
        let mut rows = heads.only([keys]).gather(&cuts.iter().map(|cut| cut.firsts.clone()).collect(), memory);
        for (place, input) in inputs.iter().enumerate() {
            let tuples = input.only([keys + 1]);
            let (ty, bags) = (&tuples.types[0], cuts.iter().map(|cut| &cut.bags[place]));
            let order: Order = bags.clone().map(|(rows, _)| rows.clone()).filter(|rows| !rows.is_empty()).collect();
            let mut tuples = tuples.gather(&order, memory).chunks(0).into_iter();
            let bags =
                bags.map(|(rows, lengths)| (if rows.is_empty() { None } else { tuples.next() }, lengths)).collect_vec();
            let bag = |(tuples, lengths): &(Option<Chunk>, &Vec<usize>)| {
                let tuples: ArrayRef = tuples.as_ref().map_or(Ok(new_empty_array(&ty.data_type())), Chunk::load)?;
                Ok(memory.keep(arrays::build(lengths.iter().copied(), tuples, None)?)?)
            };
            rows = rows.beside(Rows::of_columns(vec![Type::list(ty.clone())], &[in_order(bags.par_iter().map(bag))?]));
        }
        Ok(rows)
    }

    /// From the numbers of the rows of each group, batches of about the usual size.
    fn cuts(&self, inputs: &[Rows], numbers: &[Chunk]) -> Result<Vec<Cut>> {
        let ends = inputs.iter().scan(0, |end, rows| Some(*end + rows.len() as u32).inspect(|next| *end = *next));
        let ranges = [0].into_iter().chain(ends).tuple_windows().map(|(start, end)| start..end).collect_vec();
        let of_chunk = |chunk: &Chunk| {
            let (numbers, mut cuts, mut size, mut rows) = (chunk.load()?, Vec::<Cut>::new(), BATCH_ROWS, Vec::new());
            let numbers = numbers.as_list::<i32>();
            for group in 0..numbers.len() {
                rows.clear();
                rows.extend(
                    numbers.values().as_primitive::<Int64Type>().values()[arrays::range(numbers, group)]
                        .iter()
                        .map(|&number| number as u32 - 1),
                );
                rows.sort_unstable();
                let own = |range: &std::ops::Range<u32>| {
                    &rows[rows.partition_point(|&row| row < range.start)..rows.partition_point(|&row| row < range.end)]
                };
                if self.are_inner.iter().zip(&ranges).any(|(&is_inner, range)| is_inner && own(range).is_empty()) {
                    continue;
                } else if size + rows.len() > BATCH_ROWS {
                    cuts.push(Cut { firsts: Vec::new(), bags: vec![Default::default(); ranges.len()] });
                    size = 0;
                }
                size += rows.len();
                let Some(cut) = cuts.last_mut() else { continue };
                cut.firsts.push(rows[0]);
                for ((members, lengths), range) in cut.bags.iter_mut().zip(&ranges) {
                    members.extend(own(range).iter().map(|row| row - range.start));
                    lengths.push(own(range).len());
                }
            }
            Ok(cuts)
        };
        Ok(in_order(numbers.par_iter().map(of_chunk))?.concat())
    }
}
