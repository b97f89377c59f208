//! The per-record columns of a link, as the matcher asks for them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{ArrayRef, Float64Array, new_empty_array};
use arrow::datatypes::DataType;
use hil_columns::{Batch, Memory, batch_len};
use hil_matcher::blocking::{Key, KeyKind};
use hil_matcher::program::{Operand, Program, Side};
use hil_matcher::{Column, Fallback, Pair, Records, Table, Tables};
use hil_transform::expr::Expr;
use hil_transform::failure::{Failure, Result, in_order};
use hil_transform::plan::Fallbacks;
use hil_transform::types::Type;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::rows::{Rows, evaluate, in_batches};
use crate::scan::Scanner;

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

pub fn scores(scores: impl Iterator<Item = f64>) -> ArrayRef {
    Arc::new(scores.map(|score| (!score.is_nan()).then_some(score)).collect::<Float64Array>())
}

pub fn for_matcher(failure: Failure) -> hil_matcher::Error {
    hil_matcher::Error::Fallback(Box::new(failure))
}

/// The columns of one side, as expressions over `inputs`.
#[derive(Clone)]
pub struct SideColumns {
    pub inputs: Rows,
    /// How those follow from the side's own columns.
    pub of_side: Arc<[Expr]>,
    pub exprs: Arc<[Expr]>,
    /// With the side, and whether it adds to them or uses them up.
    shared: Option<(Arc<Dictionaries>, usize, bool)>,
    scanner: Scanner,
}

/// Whole columns as the matcher has interned them, by their side and expression.
#[derive(Default)]
pub(crate) struct Dictionaries(Mutex<Vec<((usize, Expr), Column)>>);

impl Dictionaries {
    fn columns(&self) -> MutexGuard<'_, Vec<((usize, Expr), Column)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        self.columns().clear();
    }
}

/// Some keys with the expression of each part, which is all that the candidates of some records depend on.
#[derive(PartialEq)]
pub struct BlockingKeys(Vec<Key>, Vec<Expr>);

impl SideColumns {
    pub fn new(inputs: Rows, of_side: Arc<[Expr]>, exprs: Arc<[Expr]>) -> Self {
        Self { inputs, of_side, exprs, shared: None, scanner: Scanner::default() }
    }

    /// Over the side's own columns.
    fn expr(&self, column: usize) -> Expr {
        self.exprs[column].substitute(&self.of_side)
    }

    /// The one text that a column is made from, if that is all that it needs.
    fn text_behind(&self, column: usize) -> Option<usize> {
        let slot = self.exprs[column].slots().into_iter().exactly_one().ok()?;
        matches!(self.inputs.types[slot], Type::Text(_)).then_some(slot)
    }
}

impl Table for SideColumns {
    fn batch_sizes(&self) -> Vec<usize> {
        self.inputs.batches.iter().map(|batch| batch_len(batch)).collect()
    }

    fn batch(&self, batch: usize, column: usize) -> hil_matcher::Result<ArrayRef> {
        evaluate(&self.exprs[column], &self.inputs.batches[batch]).map_err(for_matcher)
    }

    fn gather(&self, columns: &[usize], rows: &[u32]) -> hil_matcher::Result<Vec<Column>> {
        if self.scanner.is_remote() && rows.len() < self.inputs.len() {
            return self
                .fetched(columns, rows)
                .map_err(for_matcher)?
                .intern(columns, &(0..rows.len() as u32).collect_vec());
        }
        let Some((dictionaries, side, adds)) = self.shared.as_ref().filter(|_| rows.len() == self.inputs.len()) else {
            return self.intern(columns, rows);
        };
        let keys = columns.iter().map(|&column| (*side, self.expr(column))).collect_vec();
        let find =
            |key| dictionaries.columns().iter().find(|(known, _)| known == key).map(|(_, column)| column.clone());
        let known = keys.iter().map(find).collect_vec();
        let missing = known.iter().positions(Option::is_none).collect_vec();
        let made = self.intern(&missing.iter().map(|&place| columns[place]).collect_vec(), rows)?;
        match adds {
            true => dictionaries.columns().extend(missing.iter().map(|&place| keys[place].clone()).zip(made.clone())),
            false => dictionaries.columns().retain(|(key, _)| !keys.contains(key)),
        }
        let mut made = made.into_iter();
        Ok(known.into_iter().filter_map(|column| column.or_else(|| made.next())).collect())
    }
}

impl SideColumns {
    /// Only these rows, with only the inputs of these columns.
    fn fetched(&self, columns: &[usize], rows: &[u32]) -> Result<Self> {
        // The first input gives the rows a length.
        let slots =
            columns.iter().flat_map(|&column| self.exprs[column].slots()).chain([0]).sorted().dedup().collect_vec();
        let inputs = self.inputs.only(slots.iter().copied());
        let inputs = Rows::of_arrays(inputs.types.clone(), &self.scanner.pick(&inputs, rows)?);
        let exprs = self.exprs.iter().map(|expr| expr.renumber(|slot| slots.partition_point(|&other| other < slot)));
        Ok(Self::new(inputs, Arc::default(), exprs.collect()))
    }

    /// A column that is made from one text is worked out once for each distinct value of that.
    fn intern(&self, columns: &[usize], rows: &[u32]) -> hil_matcher::Result<Vec<Column>> {
        let (is_whole, order) = (rows.len() == self.inputs.len(), in_batches(rows.iter().copied()));
        // A partition is made to fit, so nothing of it is spilled.
        let inputs = || if is_whole { self.inputs.clone() } else { self.inputs.gather(&order, &Memory::default()) };
        let of_text = |slot: usize, derived: Vec<usize>| {
            let chunks = self.inputs.chunks(slot);
            let chunks = if is_whole { chunks } else { hil_columns::gather(&chunks, &order, &Memory::default()) };
            let texts = hil_matcher::TextColumn::intern(chunks.into_iter().map(|chunk| Ok(chunk.load()?)))?;
            let derive = |column: usize| {
                let expr = self.exprs[column].renumber(|_| 0);
                let function =
                    |values: ArrayRef| expr.evaluate(std::slice::from_ref(&values), values.len()).map_err(for_matcher);
                Ok((column, if expr.is_path() { texts.clone().into() } else { texts.derive(function)? }))
            };
            derived.into_par_iter().map(derive).collect::<hil_matcher::Result<Vec<_>>>()
        };
        let of_rows = |wanted: Vec<usize>| {
            let inputs = inputs();
            let whole = |column: usize| {
                let values = inputs.batches.par_iter().map(|batch| Ok(evaluate(&self.exprs[column], batch)?.into()));
                let chunks = in_order(values).map_err(for_matcher)?;
                Ok((column, hil_columns::whole(&chunks, &self.exprs[column].ty.data_type())?.into()))
            };
            wanted.into_iter().map(whole).collect()
        };
        let groups = columns.iter().copied().unique().into_group_map_by(|&column| self.text_behind(column));
        let groups = groups.into_iter().sorted().collect_vec().into_par_iter().with_max_len(1);
        let made =
            groups.map(|(slot, group)| if let Some(slot) = slot { of_text(slot, group) } else { of_rows(group) });
        let made: foldhash::HashMap<usize, Column> =
            made.collect::<hil_matcher::Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(columns.iter().map(|column| made[column].clone()).collect())
    }
}

/// The one or two tables of a link.
#[derive(Clone)]
pub struct LinkColumns {
    sides: Vec<SideColumns>,
    fallbacks: Stoppable,
    partition_rows: usize,
}

/// [`LinkColumns`] without their rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct PortableColumns {
    /// The types of its inputs, and its columns over those.
    sides: Vec<(Vec<Type>, Arc<[Expr]>)>,
    fallbacks: Arc<Fallbacks>,
}

impl PortableColumns {
    pub fn types(&self) -> impl ExactSizeIterator<Item = &Vec<Type>> {
        self.sides.iter().map(|(types, _)| types)
    }

    pub fn with_rows(&self, sides: &[Rows], memory: &Memory) -> LinkColumns {
        let table = |((_, exprs), inputs): (&(_, Arc<[Expr]>), &Rows)| {
            SideColumns::new(inputs.clone(), Arc::default(), exprs.clone())
        };
        let sides = self.sides.iter().zip(sides).map(table).collect();
        LinkColumns { sides, fallbacks: Stoppable(self.fallbacks.clone(), memory.clone()), partition_rows: usize::MAX }
    }
}

impl LinkColumns {
    pub fn new(sides: Vec<SideColumns>, fallbacks: Fallbacks, memory: &Memory) -> Result<Self> {
        Self::partitioned(sides, Arc::new(fallbacks), memory)
    }

    fn partitioned(sides: Vec<SideColumns>, fallbacks: Arc<Fallbacks>, memory: &Memory) -> Result<Self> {
        let mut partition_rows = usize::MAX;
        for (side, room) in sides.iter().filter_map(|side| Some(side).zip(memory.room())) {
            // A value is held as it was read, and then in a dictionary with its code.
            let bytes = side.inputs.bytes_per_row()? + side.inputs.views(&side.exprs).bytes_per_row()?;
            partition_rows = partition_rows.min((room / bytes).max(1));
        }
        Ok(Self { sides, fallbacks: Stoppable(fallbacks, memory.clone()), partition_rows })
    }

    /// The same columns of other rows.
    pub fn over(&self, sides: &[&Rows], memory: &Memory) -> Result<Self> {
        let table = |(table, rows): (&SideColumns, &&Rows)| {
            let column = |input, batch: &Batch| Ok(memory.keep_if_limited(evaluate(input, batch)?)?);
            let batch = |batch: &Batch| table.of_side.iter().map(|input| column(input, batch)).collect();
            let inputs =
                Rows { types: table.inputs.types.clone(), batches: in_order(rows.batches.par_iter().map(batch))? };
            Ok(SideColumns::new(inputs, table.of_side.clone(), table.exprs.clone()))
        };
        let sides = self.sides.iter().zip(sides).map(table).collect::<Result<_>>()?;
        Self::partitioned(sides, self.fallbacks.0.clone(), memory)
    }

    /// The left and the right column of each part.
    fn key_parts(&self, key: &Key) -> impl Iterator<Item = (&SideColumns, usize)> {
        let sides = [&self.sides[0], &self.sides[self.sides.len() - 1]];
        key.parts.iter().flat_map(move |&(left, right)| [(sides[0], left), (sides[1], right)])
    }

    pub fn blocking_keys(&self, keys: &[Key]) -> BlockingKeys {
        let parts = keys.iter().flat_map(|key| self.key_parts(key));
        BlockingKeys(keys.to_vec(), parts.map(|(side, column)| side.expr(column)).collect())
    }

    /// Over the columns of its side.
    pub fn expr(&self, operand: Operand) -> Expr {
        self.table(operand.side).expr(operand.column)
    }

    /// Whole columns come from `dictionaries`. They are put there too if it `adds`, and else taken out.
    pub(crate) fn sharing(mut self, dictionaries: &Arc<Dictionaries>, adds: bool) -> Self {
        self.sides
            .iter_mut()
            .zip(0..)
            .for_each(|(table, side)| table.shared = Some((dictionaries.clone(), side, adds)));
        self
    }

    /// A few of its rows are then fetched by `scanner`.
    pub fn scanned_by(mut self, scanner: &Scanner) -> Self {
        self.sides.iter_mut().for_each(|side| side.scanner = scanner.clone());
        self
    }

    /// Only exact keys find their candidates a part at a time.
    pub fn require_room(&self, keys: &[Key], memory: &Memory) -> Result<()> {
        // How many times its text the vectors and postings of `nearest` take.
        const NEAREST_GROWTH: usize = 12;
        let Some(room) = memory.room() else { return Ok(()) };
        let rows: usize = self.sides.iter().map(|side| side.inputs.len()).sum();
        if keys.is_empty() {
            memory.require(room / self.partition_rows * rows, "to find its own blocks, with no `block by`")?;
        }
        for key in keys.iter().filter(|key| matches!(key.kind, KeyKind::Nearest(_) | KeyKind::NearestRight(_))) {
            let bytes = |(side, column): (&SideColumns, usize)| {
                hil_columns::bytes_per_row(&side.inputs.view(&side.exprs[column]))
            };
            let of_both_sides: usize = self.key_parts(key).map(bytes).sum::<hil_columns::Loaded<_>>()?;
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

    pub fn table(&self, side: Side) -> &SideColumns {
        &self.sides[(side as usize).min(self.sides.len() - 1)]
    }

    /// What another process needs for `operands`. Each side's rows have the columns of `leading`, and then its inputs.
    pub fn portable(&self, operands: &[Operand], leading: &[Rows]) -> (PortableColumns, Vec<Rows>) {
        let side = |(place, (table, leading)): (usize, (&SideColumns, &Rows))| {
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
        (PortableColumns { sides, fallbacks: self.fallbacks.0.clone() }, rows)
    }

    pub fn operands(&self, program: &Program) -> Vec<Operand> {
        program.operands(&self.fallbacks)
    }

    pub fn side_count(&self) -> usize {
        self.sides.len()
    }

    pub fn tables(&self) -> Tables<'_> {
        let right = self.sides.get(1).map(|side| side as &dyn Table);
        Tables::new(&self.sides[0], right, &self.fallbacks).in_partitions_of(self.partition_rows)
    }
}
