//! Joins, grouping and sorting, which need all their rows, without holding them all.
//!
//! DataFusion's own spilling gives up on wide rows long before a limit is reached. So under one, rows are parted by a
//! hash of their keys, and it joins or groups one part at a time.

use arrow::array::ArrayRef;
use arrow::row::{Row, RowConverter, SortField};
use hil_storage::BATCH_ROWS;
use hil_storage::held::{Batch, Order, load_all};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Aggregated, JoinType, Plan};
use crate::cluster::Joining;
use crate::expr::{Direction, Expr};
use crate::failure::{Result, in_order};
use crate::live::flow::{Join, Stage};
use crate::rows::{Rows, in_batches};
use crate::runner::Runner;
use crate::types::Type;

/// How many times its rows a part takes while DataFusion works on it.
const GROWTH: usize = 2;
const MAX_PARTS: usize = 1024;

/// In a join a null key meets no other, so those rows, which may be most, can be spread over all parts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Nulls {
    Agree,
    Differ,
}

/// The rows of a plan, which can be scanned again in its slots.
struct Collected {
    rows: Rows,
    columns: Vec<(usize, Type)>,
}

impl Collected {
    fn new(runner: &Runner, plan: Plan) -> Result<Self> {
        Ok(Self { columns: plan.columns.clone(), rows: runner.collect(plan)? })
    }

    fn scan(&self, batches: &[Batch]) -> Result<Plan> {
        Plan::scan_into(&Rows { types: self.rows.types.clone(), batches: batches.to_vec() }, self.columns.clone())
    }

    /// For rows that are read once.
    fn streamed(runner: &Runner, plan: Plan) -> Result<Self> {
        Ok(Self { columns: plan.columns.clone(), rows: runner.stream(plan)? })
    }

    fn places(&self, slots: impl Iterator<Item = usize>) -> Vec<usize> {
        slots.filter_map(|slot| self.columns.iter().position(|(own, _)| *own == slot)).collect()
    }

    fn slots(&self, slots: impl Iterator<Item = usize>) -> Rows {
        self.rows.only(self.places(slots))
    }

    /// A plan for each of `count` parts. Rows that agree on the slots of `keys` are in one.
    fn parts(
        &self,
        runner: &Runner,
        keys: impl Iterator<Item = usize>,
        count: usize,
        nulls: Nulls,
    ) -> Result<Vec<Plan>> {
        if count == 1 {
            return Ok(vec![self.scan(&self.rows.batches)?]);
        }
        let keys = self.slots(keys);
        let of_batch = |batch: &Batch| hash_parts(&load_all(batch)?, count, nulls);
        let mut parts = vec![Vec::new(); count];
        for (part, row) in in_order(keys.batches.par_iter().map(of_batch))?.into_iter().flatten().zip(0..) {
            parts[usize::from(part)].push(row);
        }
        let order: Order = parts.iter().flat_map(|rows| rows.chunks(BATCH_ROWS).map(<[u32]>::to_vec)).collect();
        let mut batches = self.rows.gather(&order, runner.memory()).batches.into_iter();
        parts
            .iter()
            .map(|rows| self.scan(&batches.by_ref().take(rows.len().div_ceil(BATCH_ROWS)).collect_vec()))
            .collect()
    }
}

/// To DataFusion's joins and groups, though not in their bytes, the keys -0.0 and 0.0 are one.
pub(crate) fn with_one_zero(keys: &[ArrayRef]) -> Vec<ArrayRef> {
    keys.iter().map(datafusion::common::utils::normalize_float_zero).collect()
}

/// The part of each row. Rows that agree on `keys` are in one.
pub(crate) fn hash_parts(keys: &[ArrayRef], count: usize, nulls: Nulls) -> Result<Vec<u16>> {
    let keys = &with_one_zero(keys);
    let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
    let is_free = |row| nulls == Nulls::Differ && keys.iter().any(|key| key.is_null(row));
    let hash = |(row, key): (usize, Row)| if is_free(row) { row as u64 } else { xxh3_64(key.data()) };
    Ok(converter.convert_columns(keys)?.iter().enumerate().map(|key| (hash(key) % count as u64) as u16).collect())
}

/// From keys to bytes that sort as they do.
pub(crate) fn converter(types: &[Type], directions: &[Direction]) -> Result<RowConverter> {
    let field = |(ty, &direction): (&Type, &Direction)| SortField::new_with_options(ty.data_type(), direction.into());
    Ok(RowConverter::new(types.iter().zip(directions).map(field).collect())?)
}

/// The rows in the order of `keys`. Ties keep theirs.
pub(crate) fn sorted(keys: &Rows, directions: &[Direction], limit: Option<usize>) -> Result<Vec<u32>> {
    let converter = converter(&keys.types, directions)?;
    let encoded = in_order(keys.batches.par_iter().map(|batch| Ok(converter.convert_columns(&load_all(batch)?)?)))?;
    let mut sorted = Vec::with_capacity(keys.len());
    sorted.extend(encoded.iter().flatten().zip(0_u32..).map(|(key, row)| (start(key.data()), key.data(), row)));
    if let Some(limit) = limit.filter(|&limit| limit < sorted.len()) {
        sorted.select_nth_unstable(limit);
        sorted.truncate(limit);
    }
    sorted.par_sort_unstable();
    Ok(sorted.iter().map(|&(.., row)| row).collect())
}

/// The first bytes of a key, which settle most comparisons with no visit to the rest.
type Start = [u64; 3];

fn start(key: &[u8]) -> Start {
    let mut bytes = [[0; 8]; 3];
    bytes.as_flattened_mut().iter_mut().zip(key).for_each(|(byte, own)| *byte = *own);
    bytes.map(u64::from_be_bytes)
}

fn part_count(inputs: &[&Collected], room: usize) -> Result<usize> {
    let bytes = inputs.iter().map(|input| Ok(input.rows.len() * input.rows.bytes_per_row()?)).sum::<Result<usize>>()?;
    let rows = inputs.iter().map(|input| input.rows.len()).sum::<usize>();
    Ok((GROWTH * bytes).div_ceil(room).min(rows).clamp(1, MAX_PARTS))
}

/// The rows of each plan in turn.
fn concatenated(runner: &Runner, plans: impl Iterator<Item = Result<Plan>>) -> Result<Plan> {
    let (mut columns, mut batches) = (Vec::new(), Vec::new());
    for plan in plans {
        let part = Collected::new(runner, plan?)?;
        batches.extend(part.rows.batches);
        columns = part.columns;
    }
    Plan::scan_into(&Rows { types: columns.iter().map(|(_, ty)| ty.clone()).collect(), batches }, columns)
}

impl Plan {
    /// `keys` are the slots of a left and a right column that must be equal.
    pub fn join(
        self,
        runner: &Runner,
        right: Plan,
        kind: JoinType,
        keys: &[(usize, usize)],
        conditions: Vec<Expr>,
    ) -> Result<Self> {
        let mut flow = None;
        if let Some(own) = self.flow.as_ref().filter(|_| matches!(kind, JoinType::Inner | JoinType::Left)) {
            let table = runner.collect(right.clone())?.whole(runner.memory(), "to hold a table for the store")?;
            let place =
                |slot| if self.has(slot) { self.place_of(slot) } else { self.columns.len() + right.place_of(slot) };
            let condition = Expr::conjunction(conditions.clone()).map(|condition| condition.renumber(place));
            let keys = keys.iter().map(|&(left, own)| (self.place_of(left), right.place_of(own))).collect_vec();
            flow = Some(own.then(Stage::Join(Box::new(Join::new(table, &keys, condition, kind == JoinType::Left)?))));
        }
        Ok(self.join_in_parts(runner, right, kind, keys, conditions)?.following(flow))
    }

    fn join_in_parts(
        self,
        runner: &Runner,
        right: Plan,
        kind: JoinType,
        keys: &[(usize, usize)],
        conditions: Vec<Expr>,
    ) -> Result<Self> {
        if let Some(remote) = runner.remote().filter(|_| !runner.only_checks()) {
            let (left, right) = (Collected::streamed(runner, self)?, Collected::streamed(runner, right)?);
            let places = [left.places(keys.iter().map(|key| key.0)), right.places(keys.iter().map(|key| key.1))];
            let join = Joining { sides: [left.columns, right.columns], kind, keys: keys.to_vec(), conditions };
            let columns = join.sides.concat();
            return Plan::scan_into(&remote.join(join, [&left.rows, &right.rows], places)?, columns);
        }
        let Some(room) = runner.memory().room().filter(|_| !keys.is_empty()) else {
            return self.join_whole(right, kind, keys, conditions);
        };
        let (left, right) = (Collected::new(runner, self)?, Collected::new(runner, right)?);
        let count = part_count(&[&left, &right], room)?;
        let lefts = left.parts(runner, keys.iter().map(|key| key.0), count, Nulls::Differ)?;
        let pairs = lefts.into_iter().zip(right.parts(runner, keys.iter().map(|key| key.1), count, Nulls::Differ)?);
        concatenated(runner, pairs.map(|(left, right)| left.join_whole(right, kind, keys, conditions.clone())))
    }

    /// One row for each distinct value of the first `keys` columns: those, and then `aggregates`.
    pub fn aggregate(self, runner: &Runner, keys: usize, aggregates: &[Aggregated]) -> Result<Self> {
        if let Some(remote) = runner.remote().filter(|_| !runner.only_checks()) {
            let input = Collected::streamed(runner, self)?;
            return Plan::scan(&remote.aggregate(&input.rows, input.columns, keys, aggregates)?, 0);
        }
        let Some(room) = runner.memory().room().filter(|_| keys > 0) else {
            return self.aggregate_whole(keys, aggregates);
        };
        let slots = self.slots().take(keys).collect_vec();
        let input = Collected::new(runner, self)?;
        let parts = input.parts(runner, slots.into_iter(), part_count(&[&input], room)?, Nulls::Agree)?;
        concatenated(runner, parts.into_iter().map(|part| part.aggregate_whole(keys, aggregates)))
    }

    /// By slots. Ties keep their order, and only the keys are held.
    ///
    /// DataFusion is never asked to sort: over a join, it can take a key for an earlier column of the same name.
    pub fn sort(self, runner: &Runner, keys: &[(usize, Direction)], limit: Option<usize>) -> Result<Self> {
        let (memory, input) = (runner.memory(), Collected::new(runner, self)?);
        let (places, directions) =
            (input.places(keys.iter().map(|key| key.0)), keys.iter().map(|key| key.1).collect_vec());
        if let Some(remote) = runner.remote_for(&[&input.rows]) {
            return input.scan(&remote.sort(&input.rows, &places, &directions, limit)?.batches);
        }
        let values = input.rows.only(places);
        memory
            .require(values.len() * (values.bytes_per_row()? + size_of::<(Start, &[u8], u32)>()), "to sort its rows")?;
        input.scan(&input.rows.gather(&in_batches(sorted(&values, &directions, limit)?), memory).batches)
    }
}
