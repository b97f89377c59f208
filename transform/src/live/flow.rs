//! How the rows of a relation follow from the records of a store, each record on its own.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array, new_null_array};
use arrow::compute::{filter, take};
use arrow::row::{OwnedRow, RowConverter, SortField};
use foldhash::HashMap;
use hil_storage::held::{Batch, Memory, load_all};
use itertools::Itertools;

use crate::expr::{Expr, Op, lists};
use crate::failure::Result;
use crate::operators::fuse::{Fuse, Report};

/// The columns of some rows. There is always one, so they have a length.
pub(crate) type Columns = Vec<ArrayRef>;

#[derive(Debug)]
pub(crate) enum Flow {
    /// Its columns, which are so many, and then the hidden ones.
    Source(String, usize),
    /// The entity's relation, with whole entities.
    Entities,
    Union(Vec<Arc<Flow>>),
    Then(Arc<Flow>, Stage),
}

/// Columns go by their places.
#[derive(Debug)]
pub(crate) enum Stage {
    Project(Vec<Expr>),
    Filter(Expr),
    /// Adds a column that numbers the rows.
    Number,
    Unnest(Vec<usize>),
    Join(Box<Join>),
    Fuse(Box<Fuse>),
}

/// With a table that does not change.
#[derive(Debug)]
pub(crate) struct Join {
    table: Columns,
    left_keys: Vec<usize>,
    converter: RowConverter,
    rows: HashMap<OwnedRow, Vec<u32>>,
    condition: Option<Expr>,
    keeps_left: bool,
}

/// What a flow starts from, and what it has worked out.
#[derive(Default)]
pub(crate) struct Run<'a> {
    pub sources: HashMap<&'a str, Columns>,
    pub entities: Option<Columns>,
    pub wants_lineage: bool,
    /// What a fusion gave: the id of each row, and the lineage.
    pub fused: Option<(ArrayRef, Vec<Batch>)>,
    known: HashMap<usize, Vec<Columns>>,
}

impl Flow {
    pub fn then(self: &Arc<Self>, stage: Stage) -> Arc<Self> {
        Arc::new(Self::Then(self.clone(), stage))
    }

    /// Whether `column` is passed on as it is from one that `is_wanted` in the flow that it starts from.
    pub fn passes(&self, column: usize, is_wanted: &impl Fn(&Self, usize) -> bool) -> bool {
        match self {
            Self::Source(..) | Self::Entities => is_wanted(self, column),
            Self::Union(parts) => parts.iter().all(|part| part.passes(column, is_wanted)),
            Self::Then(input, Stage::Project(exprs)) => {
                matches!(exprs.get(column), Some(Expr { op: Op::Column(own), .. }) if input.passes(*own, is_wanted))
            }
            Self::Then(_, Stage::Fuse(_)) => false,
            Self::Then(_, Stage::Unnest(lists)) if lists.contains(&column) => false,
            Self::Then(input, _) => input.passes(column, is_wanted),
        }
    }

    /// The last fusion on the way, with its input.
    pub fn fusion(&self) -> Option<(&Self, &Fuse)> {
        match self {
            Self::Then(input, Stage::Fuse(operator)) => Some((input, operator)),
            Self::Then(input, _) => input.fusion(),
            _ => None,
        }
    }

    /// No batch is empty. The rows of one record come in the same order, whichever others are there.
    pub fn run(&self, run: &mut Run) -> Result<Vec<Columns>> {
        let address = std::ptr::from_ref(self).addr();
        if let Some(known) = run.known.get(&address) {
            return Ok(known.clone());
        }
        let mut batches: Vec<Columns> = match self {
            Self::Source(name, _) => run.sources.get(name.as_str()).cloned().into_iter().collect(),
            Self::Entities => run.entities.clone().into_iter().collect(),
            Self::Union(parts) => parts.iter().map(|part| part.run(run)).flatten_ok().try_collect()?,
            Self::Then(input, stage) => input.run(run)?.into_iter().map(|rows| stage.run(rows, run)).try_collect()?,
        };
        batches.retain(|columns| columns.first().is_some_and(|column| !column.is_empty()));
        run.known.insert(address, batches.clone());
        Ok(batches)
    }
}

pub(crate) fn taken(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Columns> {
    columns.iter().map(|column| Ok(take(column, rows, None)?)).collect()
}

impl Stage {
    fn run(&self, mut columns: Columns, run: &mut Run) -> Result<Columns> {
        let rows = columns[0].len();
        match self {
            Self::Project(exprs) => exprs.iter().map(|expr| expr.evaluate(&columns, rows)).collect(),
            Self::Filter(condition) => {
                let holds = condition.evaluate(&columns, rows)?;
                columns.iter().map(|column| Ok(filter(column, holds.as_boolean())?)).collect()
            }
            Self::Number => {
                columns.push(Arc::new(Int64Array::from_iter_values(1..=rows as i64)));
                Ok(columns)
            }
            Self::Unnest(places) => {
                let lists: Vec<_> = places.iter().map(|&place| lists::compact(&columns[place])).try_collect()?;
                let parents = lists::parents(&lists[0]);
                let column = |(place, column)| match places.iter().position(|&own| own == place) {
                    Some(list) => Ok(lists[list].values().clone()),
                    None => Ok(take(column, &parents, None)?),
                };
                columns.iter().map(AsRef::as_ref).enumerate().map(column).collect()
            }
            Self::Join(join) => join.run(&columns),
            Self::Fuse(operator) => {
                let (golden, lineage) =
                    operator.fuse_part(&columns, run.wants_lineage.then_some(Report::Lineage), &Memory::default())?;
                let golden = golden.first().map_or(Ok(Vec::new()), |batch| load_all(batch))?;
                run.fused = golden.first().map(|ids| (ids.clone(), lineage));
                Ok(golden)
            }
        }
    }
}

impl Join {
    /// `keys` are places in the left rows and in `table`. `condition` reads the columns of both, in that order.
    pub fn new(table: Columns, keys: &[(usize, usize)], condition: Option<Expr>, keeps_left: bool) -> Result<Self> {
        let own = keys.iter().map(|&(_, key)| table[key].clone()).collect_vec();
        let converter = RowConverter::new(own.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let mut rows: HashMap<OwnedRow, Vec<u32>> = HashMap::default();
        for (key, row) in converter.convert_columns(&own)?.iter().zip(0..) {
            if own.iter().all(|part| part.is_valid(row as usize)) {
                rows.entry(key.owned()).or_default().push(row);
            }
        }
        Ok(Self {
            table,
            left_keys: keys.iter().map(|&(key, _)| key).collect(),
            converter,
            rows,
            condition,
            keeps_left,
        })
    }

    fn run(&self, left: &[ArrayRef]) -> Result<Columns> {
        let keys =
            self.converter.convert_columns(&self.left_keys.iter().map(|&key| left[key].clone()).collect_vec())?;
        let partners = |row: u32| match &self.left_keys[..] {
            [] => (0..self.table[0].len() as u32).collect(),
            _ => self.rows.get(&keys.row(row as usize).owned()).cloned().unwrap_or_default(),
        };
        let rows = 0..left[0].len() as u32;
        let mut pairs =
            rows.clone().flat_map(|row| partners(row).into_iter().map(move |own| (row, Some(own)))).collect_vec();
        if let Some(condition) = &self.condition {
            let holds = condition.evaluate(&self.gathered(left, &pairs)?, pairs.len())?;
            let mut holds = holds.as_boolean().iter();
            pairs.retain(|_| holds.next() == Some(Some(true)));
        }
        if self.keeps_left {
            let alone = rows.filter(|row| pairs.binary_search_by_key(row, |pair| pair.0).is_err()).collect_vec();
            pairs.extend(alone.into_iter().map(|row| (row, None)));
            pairs.sort_unstable();
        }
        self.gathered(left, &pairs)
    }

    fn gathered(&self, left: &[ArrayRef], pairs: &[(u32, Option<u32>)]) -> Result<Columns> {
        let right = match self.table[0].is_empty() {
            true => self.table.iter().map(|column| new_null_array(column.data_type(), pairs.len())).collect(),
            false => taken(&self.table, &pairs.iter().map(|pair| pair.1).collect())?,
        };
        Ok([taken(left, &pairs.iter().map(|pair| pair.0).collect())?, right].concat())
    }
}
