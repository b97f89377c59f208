//! Entities that are not the same, and yet have to do with each other: by a shared contact, a household or a near match.

mod contacts;
mod households;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StringViewArray};
use arrow::datatypes::{Field, Int64Type, Schema};
pub use contacts::{AddressWords, Contact, ContactColumns, ContactKind};
use foldhash::{HashMap, HashSet};
use hil_columns::{BATCH_ROWS, Batch, Loaded, Memory, in_waves, load_all};
use hil_runner::{Job, Output};
use hil_transform::{Packs, RecordId};
pub use households::{LARGEST_HOUSEHOLD, Resident, assign_households};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::cells::{Cells, cell, map_batches};
use crate::fault::Fault;

/// A value that more entities have is a switchboard, a hostel or a placeholder, and relates none of them.
pub const MOST_SHARING: usize = 20;

pub const POSSIBLE_MATCH: &str = "possible_match";

/// Two entities, why they are related, and the value or the score.
type Link<'a> = ([i64; 2], &'a str, Option<&'a str>, Option<f64>);

fn table<T>(
    name: &str,
    columns: &[&str],
    rows: &[T],
    memory: &Memory,
    arrays: impl Fn(&[T]) -> Vec<ArrayRef>,
) -> Loaded<Output> {
    let fields =
        columns.iter().zip(arrays(&[])).map(|(name, values)| Field::new(*name, values.data_type().clone(), true));
    let batch = |rows: &[T]| arrays(rows).into_iter().map(|values| memory.keep_if_limited(values)).collect();
    let batches = rows.chunks(BATCH_ROWS).map(batch).collect::<Loaded<_>>()?;
    Ok(Output { name: name.to_owned(), schema: Schema::new(fields.collect_vec()).into(), batches, options: None })
}

fn integers(values: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

/// From the tables `clusters`, which starts with each record's entity, source and key, and `review`.
pub fn related_table(clusters: &Output, review: &Output, packs: Packs, job: &Job) -> Result<Output, Fault> {
    let (columns, words) = (ContactColumns::detect(clusters, 3, packs, job)?, AddressWords::new(packs));
    let of_batch = |batch: &Batch| {
        job.memory.proceed()?;
        let values = load_all(batch)?;
        let ids = values[0].as_primitive::<Int64Type>();
        Loaded::Ok(
            columns
                .contacts(&values, &words)
                .into_iter()
                .map(|contact| (ids.value(contact.row), contact))
                .collect_vec(),
        )
    };
    let contacts = || in_waves(&clusters.batches, &of_batch).flatten_ok();
    let mut holders: Vec<(u64, i64)> = contacts().map_ok(|(entity, contact)| (contact.hash, entity)).try_collect()?;
    holders.par_sort_unstable();
    holders.dedup();
    let shared = holders.chunk_by(|a, b| a.0 == b.0).filter(|holders| (2..=MOST_SHARING).contains(&holders.len()));
    let mut shared: HashMap<u64, _> = shared.map(|holders| (holders[0].0, holders)).collect();
    let spelled: Vec<_> =
        contacts().filter_map_ok(|(_, contact)| Some((shared.remove(&contact.hash)?, contact))).try_collect()?;

    let mut links: Vec<Link> = possible_matches(clusters, review)?;
    for (holders, Contact { kind, written, .. }) in &spelled {
        links.extend(
            holders.iter().tuple_combinations().map(|(a, b)| ([a.1, b.1], kind.name(), Some(&**written), None)),
        );
    }
    links.par_sort_by(|a, b| {
        (a.0, a.1, a.2).cmp(&(b.0, b.1, b.2)).then(b.3.unwrap_or(0.0).total_cmp(&a.3.unwrap_or(0.0)))
    });
    links.dedup_by_key(|link| (link.0, link.1, link.2));
    Ok(table("related", &["entity_id", "related_id", "reason", "value", "score"], &links, &job.memory, |links| {
        vec![
            integers(links.iter().map(|link| link.0[0])),
            integers(links.iter().map(|link| link.0[1])),
            Arc::new(StringViewArray::from_iter_values(links.iter().map(|link| link.1))),
            Arc::new(links.iter().map(|link| link.2).collect::<StringViewArray>()),
            Arc::new(links.iter().map(|link| link.3).collect::<Float64Array>()),
        ]
    })?)
}

fn possible_matches(clusters: &Output, review: &Output) -> Loaded<Vec<Link<'static>>> {
    let record = |source: &StringViewArray, key: &StringViewArray, row| {
        RecordId::new(cell(source, row).unwrap_or_default(), cell(key, row).unwrap_or_default())
    };
    let columns = (0..5).map(|column| Cells::of(review, column)).collect_vec();
    let pairs = map_batches(&columns.iter().collect_vec(), |texts| {
        let score = |row| cell(&texts[4], row).and_then(|score| score.parse::<f64>().ok());
        let pair = |row| ([record(&texts[0], &texts[1], row), record(&texts[2], &texts[3], row)], score(row));
        (0..arrow::array::Array::len(&texts[0]) as u32).map(pair).collect_vec()
    });
    let pairs: Vec<([RecordId; 2], Option<f64>)> = pairs.flatten_ok().try_collect()?;
    let (wanted, mut entities) = (pairs.iter().flat_map(|(ends, _)| ends).collect::<HashSet<_>>(), HashMap::default());
    for batch in &clusters.batches {
        let values = load_all(&batch[..3])?;
        for (&entity, row) in izip!(values[0].as_primitive::<Int64Type>().values(), 0..) {
            let known = wanted.get(&record(values[1].as_string_view(), values[2].as_string_view(), row));
            entities.extend(known.map(|&known| (known, entity)));
        }
    }
    let link = |([a, b], score): &([RecordId; 2], Option<f64>)| {
        let (&a, &b) = entities.get(a).zip(entities.get(b)).filter(|(a, b)| a != b)?;
        Some(([a.min(b), a.max(b)], POSSIBLE_MATCH, None, *score))
    };
    Ok(pairs.iter().filter_map(link).collect())
}

/// Each has its household.
pub fn households_table(residents: &[Resident], memory: &Memory) -> Loaded<Output> {
    let members = residents
        .iter()
        .filter_map(|resident| Some((resident.household?, resident.entity)))
        .sorted_unstable()
        .collect_vec();
    let rows = members
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|all| all.iter().map(|&(id, entity)| [id, entity, all.len() as u64]));
    table("households", &["household_id", "entity_id", "size"], &rows.collect_vec(), memory, |rows| {
        (0..3).map(|column| integers(rows.iter().map(|row| row[column] as i64))).collect()
    })
}

/// From golden records, which start with their ids. `earlier` is the table of an earlier run, whose ids are kept.
pub(crate) fn households_of(
    golden: &Output,
    earlier: Option<&Output>,
    packs: Packs,
    job: &Job,
) -> Result<Output, Fault> {
    let (columns, words) = (ContactColumns::detect(golden, 1, packs, job)?, AddressWords::new(packs));
    let mut known: HashMap<u64, u64> = HashMap::default();
    if let Some(earlier) = earlier {
        let [entities, ids] = ["entity_id", "household_id"]
            .map(|name| earlier.schema.index_of(name).map(|column| Cells::of(earlier, column)));
        let numbers = |texts: &[StringViewArray]| {
            let number = |text: Option<&str>| text?.trim().parse::<u64>().ok();
            izip!(&texts[0], &texts[1]).filter_map(|(entity, id)| number(entity).zip(number(id))).collect_vec()
        };
        known = map_batches(&[&entities?, &ids?], numbers).flatten_ok().try_collect()?;
    }
    let of_batch = |batch: &Batch| {
        let values = load_all(batch)?;
        let resident = |(&entity, address): (&i64, _)| Resident {
            entity: entity as u64,
            address,
            household: known.get(&(entity as u64)).copied(),
            has_moved: false,
        };
        Loaded::Ok(
            izip!(values[0].as_primitive::<Int64Type>().values(), columns.homes(&values, &words))
                .map(resident)
                .collect_vec(),
        )
    };
    let mut residents: Vec<Resident> = in_waves(&golden.batches, of_batch).flatten_ok().try_collect()?;
    assign_households(&mut residents, &mut known.values().copied().max().unwrap_or(0));
    Ok(households_table(&residents, &job.memory)?)
}
