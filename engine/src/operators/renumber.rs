//! Giving entities the ids that their records had in an earlier run.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use foldhash::HashMap;
use hil_columns::{Memory, load_all};
use hil_lang::Diagnostic;
use hil_matcher::succession::inherit;
use hil_transform::RecordId;
use hil_transform::failure::{Result, fail};
use hil_transform::types::Type;
use itertools::Itertools;

use crate::rows::{Rows, identities, in_whole_groups};

/// The id of each record, and the highest that there has been.
pub type EarlierIds = (HashMap<RecordId, u64>, u64);

/// From columns of ids, sources and keys. A row with no key only keeps its id from being given out again.
pub fn earlier_ids(rows: &Rows, memory: &Memory) -> Result<EarlierIds> {
    let columns = rows.whole(memory, "to hold the earlier ids")?;
    let (mut ids, mut last_id) = (HashMap::default(), 0);
    for ((id, record), row) in columns[0].as_primitive::<Int64Type>().iter().zip(identities(&columns[1..])).zip(1..) {
        let Some(id) = id.filter(|id| (1..i64::MAX / 2).contains(id)).map(i64::cast_unsigned) else {
            return fail(Diagnostic::error(format!(
                "row {row} of the earlier ids has no id that is a whole number from 1"
            )));
        };
        last_id = last_id.max(id);
        if let (Some(source), Some(key)) = record
            && ids.insert(RecordId::new(source, key), id).is_some_and(|other| other != id)
        {
            return fail(Diagnostic::error(format!("the earlier ids have {source}:{key} in two entities")));
        }
    }
    Ok((ids, last_id))
}

/// The rows of an entity, in the order of their new ids.
pub(crate) fn run(entities: &Rows, earlier: &Rows, memory: &Memory) -> Result<Rows> {
    let (mut earlier, mut last_id) = earlier_ids(earlier, memory)?;
    let (mut starts, mut records, mut row) = (Vec::new(), Vec::new(), 0);
    for batch in &entities.only([0]).beside(entities.identity()).batches {
        let (columns, mut previous) = (load_all(batch)?, None);
        for (&entity, (source, key)) in
            columns[0].as_primitive::<Int64Type>().values().iter().zip(identities(&columns[1..]))
        {
            starts.extend((previous.replace(entity) != Some(entity)).then_some(row));
            // A record with several rows counts once.
            let id = source.zip(key).and_then(|(source, key)| earlier.remove(&RecordId::new(source, key)));
            records.extend(id.map(|id| (id, Some(starts.len() - 1), false)));
            row += 1;
        }
    }
    let ids = inherit(starts.len(), records, &mut last_id).ids;
    let ranges = starts.into_iter().chain([row]).tuple_windows().map(|(start, end)| start..end);
    let sorted = ids.into_iter().zip(ranges).sorted_unstable_by_key(|(id, _)| *id).collect_vec();
    let order = in_whole_groups(sorted.iter().map(|(_, rows)| rows.clone()));
    let mut ids = sorted.iter().flat_map(|(id, rows)| rows.clone().map(|_| id.cast_signed()));
    let ids =
        order.iter().map(|rows| Arc::new(Int64Array::from_iter_values(ids.by_ref().take(rows.len()))) as ArrayRef);
    let ids = Rows::of_columns(vec![Type::Int], &[memory.keep_all(ids)?]);
    Ok(ids.beside(entities.only(1..entities.types.len()).gather(&order, memory)))
}
