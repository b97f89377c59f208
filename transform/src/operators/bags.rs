//! Pig's groups, in the order of their keys.

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::datatypes::Int64Type;
use hil_storage::BATCH_ROWS;
use hil_storage::held::{Chunk, Order};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::expr::{Direction, lists};
use crate::failure::{Result, in_order};
use crate::plan::{Aggregated, Aggregator, Plan};
use crate::rows::Rows;
use crate::runner::Runner;
use crate::types::Type;

/// For each value of the first `keys` columns, in their order: the number of its first row, and `aggregates`.
///
/// The slot after the columns has the rows' numbers, from 1.
pub(crate) fn by_key(runner: &Runner, rows: &Rows, keys: usize, aggregates: Vec<Aggregated>) -> Result<(Rows, Rows)> {
    let aggregates = [vec![Aggregator::Min.of(rows.types.len(), Type::Int)], aggregates].concat();
    let plan = Plan::scan(&rows.clone().numbered(), 0)?.aggregate(runner, keys, &aggregates)?;
    let plan = plan.sort(runner, &(0..keys).map(|key| (key, Direction::default())).collect_vec(), None)?;
    let results = plan.column_exprs().split_off(keys);
    let groups = runner.collect(plan.project(&results)?)?;
    Ok((groups.only([0]), groups.only(1..groups.types.len())))
}

/// Makes a row of each group, with a bag for each input. The tuples of a bag keep the order of their rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Bagging {
    /// For each input, whether a group needs a row of it.
    pub are_inner: Vec<bool>,
}

/// For each row of an input: its keys and then its group; and its tuple.
pub(crate) type Bagged = (Rows, Rows);

/// Some whole groups.
#[derive(Clone, Default)]
struct Cut {
    firsts: Vec<u32>,
    /// For each input: its rows, and how many of them each group has.
    bags: Vec<(Vec<u32>, Vec<usize>)>,
}

impl Bagging {
    pub fn run(&self, runner: &Runner, inputs: &[Bagged]) -> Result<Rows> {
        let (heads, memory) = (Rows::chain(inputs.iter().map(|(heads, _)| heads.clone())), runner.memory());
        if let Some(remote) = runner.remote_for(&[&heads]) {
            return remote.bags(self, inputs);
        }
        let keys = heads.types.len() - 1;
        let numbers = vec![Aggregator::List.of(keys, Type::list(Type::Int))];
        let cuts = self.cuts(inputs, &by_key(runner, &heads.only(0..keys), keys, numbers)?.1.chunks(0))?;
        let mut rows = heads.only([keys]).gather(&cuts.iter().map(|cut| cut.firsts.clone()).collect(), memory);
        for (place, (_, tuples)) in inputs.iter().enumerate() {
            let (ty, bags) = (&tuples.types[0], cuts.iter().map(|cut| &cut.bags[place]));
            let order: Order = bags.clone().map(|(rows, _)| rows.clone()).filter(|rows| !rows.is_empty()).collect();
            let mut tuples = tuples.gather(&order, memory).chunks(0).into_iter();
            let bags =
                bags.map(|(rows, lengths)| (if rows.is_empty() { None } else { tuples.next() }, lengths)).collect_vec();
            let bag = |(tuples, lengths): &(Option<Chunk>, &Vec<usize>)| {
                let tuples: ArrayRef = tuples.as_ref().map_or(Ok(new_empty_array(&ty.data_type())), Chunk::load)?;
                Ok(memory.keep(lists::build(lengths.iter().copied(), tuples, None)?)?)
            };
            rows = rows.beside(Rows::of_columns(vec![Type::list(ty.clone())], &[in_order(bags.par_iter().map(bag))?]));
        }
        Ok(rows)
    }

    /// From the numbers of the rows of each group, batches of about the usual size.
    fn cuts(&self, inputs: &[Bagged], numbers: &[Chunk]) -> Result<Vec<Cut>> {
        let ends = inputs.iter().scan(0, |end, (_, rows)| Some(*end + rows.len() as u32).inspect(|next| *end = *next));
        let ranges = [0].into_iter().chain(ends).tuple_windows().map(|(start, end)| start..end).collect_vec();
        let of_chunk = |chunk: &Chunk| {
            let (numbers, mut cuts, mut size, mut rows) = (chunk.load()?, Vec::<Cut>::new(), BATCH_ROWS, Vec::new());
            let numbers = numbers.as_list::<i32>();
            for group in 0..numbers.len() {
                rows.clear();
                rows.extend(
                    numbers.values().as_primitive::<Int64Type>().values()[lists::range(numbers, group)]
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
