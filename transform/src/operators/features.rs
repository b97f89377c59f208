//! The per-record columns of a link, as the matcher asks for them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, new_empty_array};
use arrow::datatypes::DataType;
use hil_matcher::blocking::{Key, KeyKind};
use hil_matcher::program::{Operand, Program, Side};
use hil_matcher::{Column, Fallback, Pair, Records, Table, Tables};
use hil_storage::held::{self, Batch, Memory, batch_len};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::expr::Expr;
use crate::failure::{Failure, Result, in_order};
use crate::rows::{Rows, evaluate, in_batches};
use crate::script::Blocking;
use crate::types::Type;

/// What the pair program leaves to expressions. Column `i` of each is `inputs[i]`, where `None` is the score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fallbacks {
    pub exprs: Vec<Expr>,
    pub inputs: Vec<Option<Operand>>,
}

/// With the memory of the run, which knows if that is cancelled.
#[derive(Clone)]
struct Stoppable(Arc<Fallbacks>, Memory);

impl Fallback for Stoppable {
    fn proceed(&self) -> hil_matcher::Result<()> {
        self.1.proceed().map_err(|error| for_matcher(error.into()))
    }

    fn operands(&self, id: usize) -> Vec<Operand> {
        self.0.exprs[id].slots().into_iter().filter_map(|slot| self.0.inputs[slot]).collect()
    }

    fn evaluate(&self, id: usize, records: &Records, pairs: &[Pair]) -> hil_matcher::Result<ArrayRef> {
        let Fallbacks { exprs, inputs } = &*self.0;
        let mut columns = vec![new_empty_array(&DataType::Null); inputs.len()];
        for slot in exprs[id].slots() {
            columns[slot] = match inputs[slot] {
                Some(operand) => {
                    let rows = pairs.iter().map(|pair| if operand.side == Side::Left { pair.left } else { pair.right });
                    records.column(operand)?.take(rows)?
                }
                None => scores(pairs.iter().map(|pair| pair.score)),
            };
        }
        exprs[id].evaluate(&columns, pairs.len()).map_err(for_matcher)
    }
}

pub(crate) fn scores(scores: impl Iterator<Item = f64>) -> ArrayRef {
    Arc::new(scores.map(|score| (!score.is_nan()).then_some(score)).collect::<Float64Array>())
}

pub(crate) fn for_matcher(failure: Failure) -> hil_matcher::Error {
    hil_matcher::Error::Fallback(Box::new(failure))
}

/// The columns of one side, as expressions over `inputs`.
#[derive(Clone)]
pub(crate) struct FeatureTable {
    pub inputs: Rows,
    /// How those follow from the side's own columns.
    pub of_side: Arc<[Expr]>,
    pub exprs: Arc<[Expr]>,
}

impl FeatureTable {
    /// The one text that a column is made from, if that is all that it needs.
    fn text_behind(&self, column: usize) -> Option<usize> {
        let slot = self.exprs[column].slots().into_iter().exactly_one().ok()?;
        matches!(self.inputs.types[slot], Type::Text(_)).then_some(slot)
    }
}

impl Table for FeatureTable {
    fn batch_sizes(&self) -> Vec<usize> {
        self.inputs.batches.iter().map(|batch| batch_len(batch)).collect()
    }

    fn batch(&self, batch: usize, column: usize) -> hil_matcher::Result<ArrayRef> {
        evaluate(&self.exprs[column], &self.inputs.batches[batch]).map_err(for_matcher)
    }

    /// A column that is made from one text is worked out once for each distinct value of that.
    fn gather(&self, columns: &[usize], rows: &[u32]) -> hil_matcher::Result<Vec<Column>> {
        let (is_whole, order) = (rows.len() == self.inputs.len(), in_batches(rows.iter().copied()));
        // A share is made to fit, so nothing of it is spilled.
        let inputs = || if is_whole { self.inputs.clone() } else { self.inputs.gather(&order, &Memory::default()) };
        let of_text = |slot: usize, own: Vec<usize>| {
            let chunks = self.inputs.chunks(slot);
            let chunks = if is_whole { chunks } else { held::gather(&chunks, &order, &Memory::default()) };
            let texts = hil_matcher::TextColumn::intern(chunks.into_iter().map(|chunk| Ok(chunk.load()?)))?;
            let derive = |column: usize| {
                let expr = self.exprs[column].renumber(|_| 0);
                let function =
                    |values: ArrayRef| expr.evaluate(std::slice::from_ref(&values), values.len()).map_err(for_matcher);
                Ok((column, if expr.is_path() { texts.clone().into() } else { texts.derive(function)? }))
            };
            own.into_par_iter().map(derive).collect::<hil_matcher::Result<Vec<_>>>()
        };
        let of_rows = |own: Vec<usize>| {
            let inputs = inputs();
            let whole = |column: usize| {
                let values = inputs.batches.par_iter().map(|batch| Ok(evaluate(&self.exprs[column], batch)?.into()));
                let chunks = in_order(values).map_err(for_matcher)?;
                Ok((column, held::whole(&chunks, &self.exprs[column].ty.data_type())?.into()))
            };
            own.into_iter().map(whole).collect()
        };
        let groups = columns.iter().copied().unique().into_group_map_by(|&column| self.text_behind(column));
        let groups = groups.into_iter().sorted().collect_vec().into_par_iter().with_max_len(1);
        let made = groups.map(|(slot, own)| if let Some(slot) = slot { of_text(slot, own) } else { of_rows(own) });
        let made: foldhash::HashMap<usize, Column> =
            made.collect::<hil_matcher::Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(columns.iter().map(|column| made[column].clone()).collect())
    }
}

/// The one or two tables of a link.
#[derive(Clone)]
pub(crate) struct Features {
    sides: Vec<FeatureTable>,
    fallbacks: Stoppable,
    share_rows: usize,
}

/// [`Features`] without their rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Portable {
    /// The types of its inputs, and its columns over those.
    sides: Vec<(Vec<Type>, Arc<[Expr]>)>,
    fallbacks: Arc<Fallbacks>,
}

impl Portable {
    pub fn types(&self) -> impl ExactSizeIterator<Item = &Vec<Type>> {
        self.sides.iter().map(|(types, _)| types)
    }

    pub fn with_rows(&self, sides: &[Rows], memory: &Memory) -> Features {
        let table = |((_, exprs), inputs): (&(_, Arc<[Expr]>), &Rows)| FeatureTable {
            inputs: inputs.clone(),
            of_side: Arc::default(),
            exprs: exprs.clone(),
        };
        let sides = self.sides.iter().zip(sides).map(table).collect();
        Features { sides, fallbacks: Stoppable(self.fallbacks.clone(), memory.clone()), share_rows: usize::MAX }
    }
}

impl Features {
    pub fn new(sides: Vec<FeatureTable>, fallbacks: Fallbacks, memory: &Memory) -> Result<Self> {
        let mut share_rows = usize::MAX;
        for (side, room) in sides.iter().filter_map(|side| Some(side).zip(memory.room())) {
            // A value is held as it was read, and then in a dictionary with its code.
            let bytes = side.inputs.bytes_per_row()? + side.inputs.views(&side.exprs).bytes_per_row()?;
            share_rows = share_rows.min((room / bytes).max(1));
        }
        Ok(Self { sides, fallbacks: Stoppable(Arc::new(fallbacks), memory.clone()), share_rows })
    }

    /// The same columns of other rows.
    pub fn over(&self, sides: &[&Rows], memory: &Memory) -> Result<Self> {
        let table = |(table, rows): (&FeatureTable, &&Rows)| {
            let batch = |batch: &Batch| table.of_side.iter().map(|input| Ok(evaluate(input, batch)?.into())).collect();
            let inputs =
                Rows { types: table.inputs.types.clone(), batches: in_order(rows.batches.par_iter().map(batch))? };
            Ok(FeatureTable { inputs, of_side: table.of_side.clone(), exprs: table.exprs.clone() })
        };
        let sides = self.sides.iter().zip(sides).map(table).collect::<Result<_>>()?;
        Ok(Self { sides, fallbacks: Stoppable(self.fallbacks.0.clone(), memory.clone()), share_rows: usize::MAX })
    }

    /// The left and the right column of each part.
    fn key_parts(&self, key: &Key) -> impl Iterator<Item = (&FeatureTable, usize)> {
        let sides = [&self.sides[0], &self.sides[self.sides.len() - 1]];
        key.parts.iter().flat_map(move |&(left, right)| [(sides[0], left), (sides[1], right)])
    }

    /// All that the candidates of `keys` depend on, but for which rows are one record.
    pub fn of_keys(&self, keys: &[Key]) -> Blocking {
        let (mut exprs, mut chunks) = (Vec::new(), Vec::new());
        for (side, column) in keys.iter().flat_map(|key| self.key_parts(key)) {
            let mut paths = Vec::new();
            exprs.push(side.exprs[column].over_paths(&mut paths));
            chunks.extend(side.inputs.views(&paths).batches.concat());
        }
        Blocking::new(keys.to_vec(), exprs, chunks)
    }

    /// Only exact keys find their candidates a part at a time.
    pub fn require_room(&self, keys: &[Key], memory: &Memory) -> Result<()> {
        // How many times its text the vectors and postings of `nearest` take.
        const NEAREST_GROWTH: usize = 12;
        let Some(room) = memory.room() else { return Ok(()) };
        let rows: usize = self.sides.iter().map(|side| side.inputs.len()).sum();
        if keys.is_empty() {
            memory.require(room / self.share_rows * rows, "to find its own blocks, with no `block by`")?;
        }
        for key in keys.iter().filter(|key| matches!(key.kind, KeyKind::Nearest(_))) {
            let bytes =
                |(side, column): (&FeatureTable, usize)| held::bytes_per_row(&side.inputs.view(&side.exprs[column]));
            let of_both_sides: usize = self.key_parts(key).map(bytes).sum::<held::Loaded<_>>()?;
            memory.require(NEAREST_GROWTH * rows * of_both_sides / 2, "to search for the `nearest` records")?;
        }
        Ok(())
    }

    /// Adds a column to the table of `side`.
    pub fn add(&mut self, side: Side, values: Rows) -> Operand {
        let place = (side as usize).min(self.sides.len() - 1);
        let table = &mut self.sides[place];
        let expr = Expr::column(table.inputs.types.len(), values.types[0].clone());
        table.inputs = std::mem::take(&mut table.inputs).beside(values);
        table.exprs = table.exprs.iter().cloned().chain([expr]).collect();
        Operand { side, column: table.exprs.len() - 1 }
    }

    pub fn table(&self, side: Side) -> &FeatureTable {
        &self.sides[(side as usize).min(self.sides.len() - 1)]
    }

    /// What another process needs for `operands`. Each side's rows have the columns of `leading`, and then its inputs.
    pub fn portable(&self, operands: &[Operand], leading: &[Rows]) -> (Portable, Vec<Rows>) {
        let side = |(place, (table, leading)): (usize, (&FeatureTable, &Rows))| {
            let is_own = |operand: &&Operand| self.sides.len() == 1 || operand.side as usize == place;
            let columns = operands.iter().filter(is_own).map(|operand| operand.column).collect_vec();
            let slots = columns.iter().flat_map(|&column| table.exprs[column].slots()).sorted().dedup().collect_vec();
            let expr = |(column, expr): (usize, &Expr)| match columns.contains(&column) {
                true => expr.renumber(|slot| leading.types.len() + slots.partition_point(|&other| other < slot)),
                false => Expr::null(Type::Null),
            };
            let rows = leading.clone().beside(table.inputs.only(slots.iter().copied()));
            ((rows.types.clone(), table.exprs.iter().enumerate().map(expr).collect()), rows)
        };
        let (sides, rows) = self.sides.iter().zip(leading).enumerate().map(side).unzip();
        (Portable { sides, fallbacks: self.fallbacks.0.clone() }, rows)
    }

    pub fn operands(&self, program: &Program) -> Vec<Operand> {
        program.operands(&self.fallbacks)
    }

    pub fn side_count(&self) -> usize {
        self.sides.len()
    }

    pub fn tables(&self) -> Tables<'_> {
        let right = self.sides.get(1).map(|side| side as &dyn Table);
        Tables::new(&self.sides[0], right, &self.fallbacks).in_shares_of(self.share_rows)
    }
}
