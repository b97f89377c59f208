//! Evaluating an expression on a batch, one node at a time.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, StructArray, UInt32Array, make_array, new_empty_array, new_null_array,
};
use arrow::buffer::NullBuffer;
use arrow::compute::kernels::boolean;
use arrow::compute::{interleave, take};
use xxhash_rust::xxh3::xxh3_64;

use super::resolve::unresolved;
use super::sharing::{Distinct, Hints, LEAST_ROWS, Memo};
use super::{Expr, Op, cast, currencies, integers, lists, scalars};
use crate::arrays;
use crate::failure::{Failure, Result};
use crate::functions::Arguments;
use crate::types::{Type, arrow_fields};

/// The rows that a node is evaluated on.
struct Frame<'a> {
    rows: usize,
    source: FrameSource<'a>,
    /// `None` where the rows are few.
    sharing: Option<(&'a Hints, Rc<Memo>)>,
}

enum FrameSource<'a> {
    Batch(&'a [ArrayRef]),
    /// The distinct values of the only column that is read.
    Distinct(&'a ArrayRef),
    /// Rows of another frame: those that reach a branch, or one for each element of a list.
    Selection {
        parent: &'a Frame<'a>,
        rows: UInt32Array,
        elements: Option<(usize, &'a ArrayRef)>,
    },
}

impl Frame<'_> {
    fn select<'a>(&'a self, rows: UInt32Array, elements: Option<(usize, &'a ArrayRef)>) -> Frame<'a> {
        let sharing = self.sharing.as_ref().map(|(hints, _)| (*hints, Rc::default()));
        Frame { rows: rows.len(), source: FrameSource::Selection { parent: self, rows, elements }, sharing }
    }

    /// The values of a common part, if this frame or one around it has them.
    fn known(&self, common: usize) -> Result<Option<ArrayRef>> {
        let own = self.sharing.as_ref().and_then(|(_, memo)| memo.values.borrow().get(&common).cloned());
        match &self.source {
            FrameSource::Selection { parent, rows, .. } if own.is_none() => {
                Ok(parent.known(common)?.map(|values| take(&values, rows, None)).transpose()?)
            }
            _ => Ok(own),
        }
    }

    fn distinct(&self, slot: usize, memo: &Memo) -> Result<Option<Rc<Distinct>>> {
        if self.rows < LEAST_ROWS || self.is_distinct() {
            return Ok(None);
        }
        if let Some(known) = memo.distinct.borrow().get(&slot) {
            return Ok(known.clone());
        }
        let distinct = Distinct::of(&self.get(&Op::Column(slot))?)?;
        memo.distinct.borrow_mut().insert(slot, distinct.clone());
        Ok(distinct)
    }

    fn is_distinct(&self) -> bool {
        match self.source {
            FrameSource::Batch(_) => false,
            FrameSource::Distinct(_) => true,
            FrameSource::Selection { parent, .. } => parent.is_distinct(),
        }
    }

    fn get(&self, op: &Op) -> Result<ArrayRef> {
        match (&self.source, op) {
            (FrameSource::Batch(columns), &Op::Column(slot)) if slot < columns.len() => Ok(columns[slot].clone()),
            (FrameSource::Distinct(values), Op::Column(_)) => Ok((*values).clone()),
            (FrameSource::Batch(_) | FrameSource::Distinct(_), _) => {
                Err(Failure::internal(format!("{op:?} is not in scope")))
            }
            (FrameSource::Selection { elements: Some((bound, values)), .. }, Op::Variable(wanted))
                if bound == wanted =>
            {
                Ok((*values).clone())
            }
            (FrameSource::Selection { parent, rows, .. }, _) => Ok(take(&parent.get(op)?, rows, None)?),
        }
    }
}

/// As [`Expr::evaluate`] of each, but what they have in common is worked out once.
pub fn evaluate_all(exprs: &[&Expr], columns: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>> {
    let hints = (rows >= LEAST_ROWS).then(|| Hints::new(exprs));
    let sharing = hints.as_ref().map(|hints| (hints, Rc::default()));
    let frame = Frame { rows, source: FrameSource::Batch(columns), sharing };
    exprs.iter().map(|expr| expr.on(&frame)).collect()
}

impl Expr {
    pub fn evaluate(&self, columns: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        if rows < LEAST_ROWS {
            return self.on(&Frame { rows, source: FrameSource::Batch(columns), sharing: None });
        }
        Ok(evaluate_all(&[self], columns, rows)?.remove(0))
    }

    /// The literal that a constant scalar comes to; any other expression as it is.
    pub fn folded(self) -> Result<Self> {
        if self.args.is_empty() || self.ty.is_nested() || self.ty == Type::Bytes || !self.is_known() {
            return Ok(self);
        }
        Ok(Self::literal(scalars::to_literal(&self.evaluate(&[], 1)?)?, self.ty))
    }

    fn on(&self, frame: &Frame) -> Result<ArrayRef> {
        let Some((hints, memo)) = frame.sharing.as_ref().filter(|_| frame.rows > 0) else { return self.apply(frame) };
        let hint = hints.of(self);
        if let Some(known) = hint.common.map(|common| frame.known(common)).transpose()?.flatten() {
            return Ok(known);
        }
        let values = match hint.text.map(|slot| frame.distinct(slot, memo)).transpose()?.flatten() {
            Some(distinct) => {
                let (source, sharing) =
                    (FrameSource::Distinct(&distinct.values), Some((*hints, distinct.memo.clone())));
                take(&self.on(&Frame { rows: distinct.values.len(), source, sharing })?, &distinct.places, None)?
            }
            None => self.apply(frame)?,
        };
        memo.values.borrow_mut().extend(hint.common.map(|common| (common, values.clone())));
        Ok(values)
    }

    fn apply(&self, frame: &Frame) -> Result<ArrayRef> {
        if frame.rows == 0 {
            return Ok(new_empty_array(&self.ty.data_type()));
        }
        let arg = |place: usize| self.args[place].on(frame);
        let args = || self.args.iter().map(|arg| arg.on(frame)).collect::<Result<Vec<_>>>();
        // For kernels that take a constant as one value.
        let operands = || {
            let once = |arg: &Expr| {
                if arg.as_literal().is_some() && frame.rows > 1 { arg.evaluate(&[], 1) } else { arg.on(frame) }
            };
            Ok::<_, Failure>(Arguments { arrays: self.args.iter().map(once).collect::<Result<_>>()?, rows: frame.rows })
        };
        match &self.op {
            Op::Column(_) | Op::Variable(_) => frame.get(&self.op),
            Op::Literal(literal) => scalars::repeat(literal, &self.ty, frame.rows),
            Op::Call(function) => function.call(&operands()?),
            Op::Cast => cast(&arg(0)?, &self.args[0].ty, &self.ty),
            Op::Read(reading) if reading.pending().next().is_none() => reading.read(&args()?),
            Op::Not => Ok(Arc::new(boolean::not(arg(0)?.as_boolean())?)),
            Op::IsNull => Ok(Arc::new(boolean::is_null(&arg(0)?)?)),
            Op::And => self.junction(false, frame),
            Op::Or => self.junction(true, frame),
            Op::Case | Op::StrictCase | Op::Coalesce => self.first_that_applies(frame),
            Op::Compare(comparison) => scalars::compare(*comparison, &operands()?),
            Op::Arithmetic(op) => scalars::arithmetic(*op, &self.ty, &operands()?),
            Op::Remainder => Ok(scalars::remainder(&self.ty, &operands()?)),
            Op::SortKey => scalars::sort_key(&args()?),
            Op::OrderKey => scalars::order_key(&arg(0)?),
            Op::Measure(measure) => scalars::measure(measure, &args()?),
            Op::Record => {
                let Type::Record(fields) = &self.ty else { return Err(Failure::internal("a record has another type")) };
                Ok(Arc::new(StructArray::try_new_with_length(arrow_fields(fields), args()?, None, frame.rows)?))
            }
            Op::Field(place) => field(arg(0)?.as_struct(), *place),
            Op::List => lists::from_columns(&args()?, &self.ty, frame.rows),
            Op::Map(variable) => {
                let list = arrays::compact(&arg(0)?)?;
                let elements = frame.select(arrays::parents(&list), Some((*variable, list.values())));
                lists::with_values(&list, self.args[1].on(&elements)?)
            }
            Op::Flatten => lists::flatten(&arg(0)?),
            Op::Keep => lists::keep(&arg(0)?, &arg(1)?),
            Op::Sort(directions) => lists::sort(&args()?, directions),
            Op::Take => lists::first(&arg(0)?, &arg(1)?),
            Op::Distinct => lists::distinct(&arg(0)?),
            Op::Unique => lists::unique(&arg(0)?, &arg(1)?),
            Op::Element => lists::element(&arg(0)?, &arg(1)?),
            Op::Positions => lists::positions(&arg(0)?),
            Op::In if self.args[1].is_constant() => lists::contains(&arg(0)?, &self.args[1].evaluate(&[], 1)?),
            Op::In => lists::contains(&arg(0)?, &arg(1)?),
            Op::Digest => Ok(Arguments { arrays: args()?, rows: frame.rows }
                .map_text(|text, out| _ = write!(out, "{}", xxh3_64(text.as_bytes())))),
            Op::Lookup(table) => table.known()?.lookup(&arg(0)?),
            Op::Translate(table) => Ok(table.known()?.translate(&arg(0)?)),
            Op::Pick(function, None) => lists::pick(function, &args()?),
            Op::ExactSum => integers::sum(&arg(0)?),
            Op::InOneCurrency(tally) => currencies::unless_mixed(&arg(0)?, &arg(1)?, tally),
            Op::ExactCast => integers::to_numbers(&arg(0)?),
            Op::Statistic(statistic) => lists::statistic(*statistic, &arg(0)?),
            Op::CommonAncestor(taxonomy) => lists::common_ancestor(taxonomy.known()?, &arg(0)?),
            Op::User(function) => function.evaluate(&args()?, frame.rows),
            Op::Pig(kernel) => kernel.evaluate(&operands()?),
            Op::Import => Ok(hil_storage::import(&arg(0)?, &[])?),
            Op::Read(_) | Op::TextOrder(_) | Op::IfDates(_) | Op::Pick(..) => Err(unresolved("a statistic")),
            Op::Aggregate(_) => Err(Failure::internal("an aggregate was not planned")),
        }
    }

    /// The value on `rows` of `frame`, which ascend.
    fn on_rows(&self, frame: &Frame, rows: &[u32]) -> Result<ArrayRef> {
        if rows.len() == frame.rows { self.on(frame) } else { self.on(&frame.select(rows.to_vec().into(), None)) }
    }

    /// `and` or `or`: an operand that gives `decisive` keeps a row from the later ones.
    fn junction(&self, decisive: bool, frame: &Frame) -> Result<ArrayRef> {
        let mut truths = vec![Some(!decisive); frame.rows];
        let mut open: Vec<u32> = (0..frame.rows as u32).collect();
        for operand in &self.args {
            let found = operand.on_rows(frame, &open)?;
            let mut found = found.as_boolean().iter();
            open.retain(|&row| {
                let truth = found.next().flatten();
                if truth != Some(!decisive) {
                    truths[row as usize] = truth;
                }
                truth != Some(decisive)
            });
        }
        Ok(Arc::new(BooleanArray::from(truths)))
    }

    /// `case` or `coalesce`: a value is worked out only for the rows that reach it.
    fn first_that_applies(&self, frame: &Frame) -> Result<ArrayRef> {
        let mut open: Vec<u32> = (0..frame.rows as u32).collect();
        // A row that no branch takes is null.
        let (mut parts, mut places) = (vec![new_null_array(&self.ty.data_type(), 1)], vec![(0, 0); frame.rows]);
        for branch in self.args.chunks(if self.op == Op::Coalesce { 1 } else { 2 }) {
            let reached = if let [condition, _] = branch {
                let holds = condition.on_rows(frame, &open)?;
                let (mut holds, mut reached) = (holds.as_boolean().iter(), Vec::new());
                open.retain(|&row| {
                    let truth = holds.next().flatten();
                    reached.extend((truth == Some(true)).then_some(row));
                    truth.map_or(self.op == Op::Case, |truth| !truth)
                });
                reached
            } else {
                std::mem::take(&mut open)
            };
            let values = branch[branch.len() - 1].on_rows(frame, &reached)?;
            for (place, &row) in reached.iter().enumerate() {
                places[row as usize] = (parts.len(), place);
                if self.op == Op::Coalesce && values.is_null(place) {
                    open.push(row);
                }
            }
            if reached.len() == frame.rows && open.is_empty() {
                return Ok(values);
            }
            parts.push(values);
        }
        Ok(interleave(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)?)
    }
}

/// Null where the record is, whatever lies under that null.
pub(super) fn field(records: &StructArray, place: usize) -> Result<ArrayRef> {
    let values = records.column(place);
    if records.null_count() == 0 {
        return Ok(values.clone());
    }
    Ok(make_array(values.to_data().into_builder().nulls(NullBuffer::union(records.nulls(), values.nulls())).build()?))
}
