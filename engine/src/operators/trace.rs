//! Where fused values came from. The table is many times as long as the golden one, so it is spelt out only on demand.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, UInt32Array};
use arrow::compute::{interleave, take};
use hil_columns::{BATCH_ROWS, Batch, Chunk, Loaded};
use hil_fusion::resolve::Witness;
use hil_transform::expr::cast;
use hil_transform::failure::Result;
use hil_transform::plan::Report;
use hil_transform::types::Type;
use itertools::Itertools;

use super::fuse::Fuser;
use crate::rows::take_all;

pub(super) struct Traced {
    witnesses: Vec<Witness>,
    /// Lineage shows the golden value, and conflicts show each candidate's own.
    shows_golden: bool,
    /// By group.
    ids: Vec<ArrayRef>,
    /// By resolution: its name, its values as text, and where its chain starts in `functions`.
    names: StringViewArray,
    texts: Vec<ArrayRef>,
    starts: Vec<u32>,
    functions: StringViewArray,
    /// The source and key, by row.
    identity: [ArrayRef; 2],
}

impl Traced {
    pub fn new(fuse: &Fuser, mut witnesses: Vec<Witness>, golden: &[ArrayRef], columns: &[ArrayRef]) -> Result<Self> {
        let (Fuser { fusion, labels, .. }, shows_golden) = (fuse, fuse.report != Report::Conflicts);
        let golden = &witnessed(golden, &mut witnesses)?;
        let texts = labels.iter().zip(&fusion.resolutions).map(|(label, resolution)| match label {
            Some(label) if shows_golden => label.value.evaluate(golden, golden[0].len()),
            Some(label) => cast(&columns[resolution.column], &label.candidate_type, &Type::text()),
            None => Ok(Arc::new(StringViewArray::new_null(0)) as ArrayRef),
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let nulls: Vec<_> = texts.iter().map(|texts| texts.nulls()).collect();
        witnesses.retain(|witness| {
            let (resolution, value) = place(witness, shows_golden);
            labels[resolution].is_some() && nulls[resolution].is_none_or(|nulls| nulls.is_valid(value))
        });
        // A record with several rows stands behind a value once.
        let identity = [fusion.source, fusion.tie_order.key].map(|column| columns[column].clone());
        let [sources, keys] = identity.each_ref().map(|texts| texts.as_string_view());
        let record = |witness: &Witness| (keys.value(witness.row as usize), sources.value(witness.row as usize));
        witnesses.dedup_by(|a, b| shows_golden && place(a, true) == place(b, true) && record(a) == record(b));
        if shows_golden && !labels.iter().flatten().map(|label| &label.column).all_unique() {
            // So does one that several resolutions of a column read. The last counts, since conditions come first.
            let column = |witness: &Witness| labels[witness.resolution as usize].as_ref().map(|label| &label.column);
            let once = |group: &[Witness]| {
                let last = group.iter().rev().unique_by(|witness| (column(witness), record(witness)));
                last.copied().collect_vec().into_iter().rev()
            };
            witnesses = witnesses.chunk_by(|a, b| a.group == b.group).flat_map(once).collect();
        }
        witnesses.shrink_to_fit();

        let chains = labels.iter().map(|label| label.as_ref().map_or(&[][..], |label| &label.functions));
        let starts = chains.clone().scan(0, |next, chain| Some(std::mem::replace(next, *next + chain.len() as u32)));
        Ok(Self {
            witnesses,
            shows_golden,
            ids: golden[..fusion.ids.len()].to_vec(),
            names: labels.iter().map(|label| label.as_ref().map(|label| &label.column)).collect(),
            texts,
            starts: starts.collect(),
            functions: StringViewArray::from_iter_values(chains.flatten()),
            identity,
        })
    }

    /// The ids, then `column, value, function, source, key`.
    pub fn batches(self) -> impl Iterator<Item = Batch> {
        let (rows, width, traced) = (self.witnesses.len(), self.ids.len() + 5, Arc::new(self));
        (0..rows).step_by(BATCH_ROWS).map(move |start| {
            let span = start..rows.min(start + BATCH_ROWS);
            let chunk = |column| {
                let (traced, span) = (traced.clone(), span.clone());
                Chunk::deferred(span.len(), move || traced.column(column, span.clone()))
            };
            (0..width).map(chunk).collect()
        })
    }

    fn column(&self, column: usize, span: Range<usize>) -> Loaded<ArrayRef> {
        fn picked(values: &dyn Array, places: impl Iterator<Item = u32>) -> Loaded<ArrayRef> {
            take(values, &UInt32Array::from_iter_values(places), None)
        }
        let witnesses = self.witnesses[span].iter();
        match column.checked_sub(self.ids.len()) {
            None => picked(&self.ids[column], witnesses.map(|witness| witness.group)),
            Some(0) => picked(&self.names, witnesses.map(|witness| witness.resolution)),
            Some(1) => {
                let places: Vec<_> = witnesses.map(|witness| place(witness, self.shows_golden)).collect();
                interleave(&self.texts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)
            }
            Some(2) => picked(
                &self.functions,
                witnesses.map(|witness| self.starts[witness.resolution as usize] + witness.function),
            ),
            Some(part) => picked(&self.identity[part - 3], witnesses.map(|witness| witness.row)),
        }
    }
}

/// Only the golden rows that have witnesses, which are numbered to match.
fn witnessed(golden: &[ArrayRef], witnesses: &mut [Witness]) -> Result<Vec<ArrayRef>> {
    let mut groups = Vec::new();
    for run in witnesses.chunk_by_mut(|a, b| a.group == b.group) {
        groups.push(run[0].group);
        run.iter_mut().for_each(|witness| witness.group = groups.len() as u32 - 1);
    }
    take_all(golden, &groups.into())
}

/// The resolution, and the place among its texts.
fn place(witness: &Witness, shows_golden: bool) -> (usize, usize) {
    (witness.resolution as usize, if shows_golden { witness.group } else { witness.row } as usize)
}
