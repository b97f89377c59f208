//! Golden values that stewards have overridden. They are laid over the fusion's, and never reach the matching.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, StringViewArray, new_null_array};
use arrow::compute::{concat, filter, interleave};
use arrow::datatypes::{FieldRef, Int64Type, Schema};
use hil_columns::{Chunk, load_all};
use hil_engine::rows::take_all;
use hil_storage::render::as_texts;
use hil_storage::{Table, row};
use itertools::Itertools;

use crate::rules::Fused;
use crate::{Correction, Error, Result};

/// What the lineage calls it.
pub(crate) const FUNCTION: &str = "correction";

/// Those of some live entities, by their ids. Each has them earliest first.
#[derive(Default)]
pub(crate) struct Corrections(pub BTreeMap<u64, Vec<Correction>>);

/// A text as the one value of a golden column.
pub(crate) fn typed(text: Option<&str>, field: &FieldRef) -> Result<ArrayRef> {
    let given: ArrayRef = Arc::new(StringViewArray::from(vec![text]));
    let schema = Schema::new(vec![field.as_ref().clone().with_data_type(given.data_type().clone())]);
    let table = Table::new(schema.into(), vec![vec![given.into()]]);
    let conformed = row::conform(&table, &vec![field.clone()].into(), &hil_storage::ReadOptions::default().nulls);
    let (mut batches, _) = conformed.map_err(|error| Error::of_file(hil_storage::Error { place: None, ..error }))?;
    Ok(batches.remove(0).remove(0))
}

impl Corrections {
    /// The latest of each column, with the place of that and its value. One that no longer fits the rules waits.
    pub fn in_force(&self, id: u64, schema: &Schema) -> Vec<(&Correction, usize, ArrayRef)> {
        let latest = self.0.get(&id).into_iter().flatten().rev().unique_by(|correction| &correction.column);
        let fitting = latest.filter_map(|correction| {
            let place = schema.index_of(&correction.column).ok()?;
            Some((correction, place, typed(correction.value.as_deref(), &schema.fields()[place]).ok()?))
        });
        fitting.sorted_by_key(|&(_, place, _)| place).collect()
    }

    pub fn apply(&self, mut fused: Fused, schema: &Schema) -> Result<Fused> {
        let rows = fused.ids.iter().enumerate().filter(|(_, id)| self.0.contains_key(id));
        let all = rows.flat_map(|(row, &id)| {
            self.in_force(id, schema).into_iter().map(move |(_, place, value)| (place, row, id, value))
        });
        let all = all.collect_vec();
        for (place, own) in all.iter().into_group_map_by(|&&(place, ..)| place) {
            let mut picks = (0..fused.ids.len()).map(|row| (0, row)).collect_vec();
            own.iter().zip(1..).for_each(|(&&(_, row, ..), array)| picks[row] = (array, 0));
            let arrays = [&fused.golden[place]].into_iter().chain(own.iter().map(|(.., value)| value));
            fused.golden[place] = interleave(&arrays.map(AsRef::as_ref).collect_vec(), &picks)?;
        }
        if !all.is_empty() {
            let traced = all
                .iter()
                .map(|(place, _, id, value)| (*id as i64, schema.field(*place).name().as_str(), as_texts(value)));
            fused.lineage = vec![with_corrections(&fused.lineage, &traced.collect_vec())?];
        }
        Ok(fused)
    }
}

/// The lineage, with one row for each corrected value in place of those that the fusion gave it.
fn with_corrections(lineage: &[Vec<Chunk>], corrected: &[(i64, &str, ArrayRef)]) -> Result<Vec<Chunk>> {
    let texts = |texts: Vec<Option<&str>>| Arc::new(StringViewArray::from(texts)) as ArrayRef;
    let added = [
        Arc::new(Int64Array::from_iter_values(corrected.iter().map(|(id, ..)| *id))),
        texts(corrected.iter().map(|(_, column, _)| Some(*column)).collect()),
        texts(corrected.iter().map(|(.., value)| value.as_string_view().iter().next().flatten()).collect()),
        texts(vec![Some(FUNCTION); corrected.len()]),
        new_null_array(&arrow::datatypes::DataType::Utf8View, corrected.len()),
        new_null_array(&arrow::datatypes::DataType::Utf8View, corrected.len()),
    ];
    let is_corrected: foldhash::HashSet<(i64, &str)> = corrected.iter().map(|&(id, column, _)| (id, column)).collect();
    let mut parts = vec![added.to_vec()];
    for batch in lineage {
        let columns = load_all(&batch[..added.len()])?;
        let rows = columns[0].as_primitive::<Int64Type>().values().iter().zip(columns[1].as_string_view());
        let stays: BooleanArray =
            rows.map(|(&id, column)| Some(!is_corrected.contains(&(id, column.unwrap_or_default())))).collect();
        parts.push(columns.iter().map(|column| filter(column, &stays)).try_collect()?);
    }
    let whole = |place: usize| concat(&parts.iter().map(|part| part[place].as_ref()).collect_vec());
    let columns: Vec<ArrayRef> = (0..added.len()).map(whole).try_collect()?;
    let ids = columns[0].as_primitive::<Int64Type>().values();
    let order = (0..ids.len() as u32).sorted_by_key(|&row| ids[row as usize]).collect_vec();
    Ok(take_all(&columns, &order.into())?.into_iter().map(Chunk::from).collect())
}
