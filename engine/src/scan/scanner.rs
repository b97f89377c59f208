//! Having scans made where the rows are.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use hil_columns::{Chunk, Loaded, batch_len, decode_all};
use hil_transform::failure::Result;
use hil_transform::wire;
use itertools::Itertools;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::Scan;
use crate::rows::Rows;

/// As [`Scan::of_all`].
type RemoteScan = dyn Fn(&Scan, &Rows) -> Result<Vec<Vec<u8>>> + Send + Sync;

/// The default works in this process.
#[derive(Clone, Default)]
pub struct Scanner(Option<Arc<RemoteScan>>);

impl Scanner {
    pub fn remote(scan: impl Fn(&Scan, &Rows) -> Result<Vec<Vec<u8>>> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(scan)))
    }

    pub fn is_remote(&self) -> bool {
        self.0.is_some()
    }

    fn encoded(&self, scan: &Scan, rows: &Rows) -> Result<Vec<Vec<u8>>> {
        self.0.as_ref().map_or_else(|| scan.of_all(rows), |remote| remote(scan, rows))
    }

    /// What a scan finds in each batch, as the type that it says.
    pub fn scan<T: DeserializeOwned + Send>(&self, scan: &Scan, rows: &Rows) -> Result<Vec<T>> {
        self.encoded(scan, rows)?.par_iter().map(|found| wire::decode(found)).collect()
    }

    /// Of a scan that finds places in each batch: their rows, in order, with what it says of each.
    pub fn find<T: DeserializeOwned + Send>(&self, scan: &Scan, rows: &Rows) -> Result<Vec<(u32, T)>> {
        let batches = self.scan::<Vec<(u32, T)>>(scan, rows)?.into_iter().zip(rows.starts());
        let of_batch = |(found, start): (Vec<(u32, T)>, usize)| {
            found.into_iter().map(move |(place, finding)| (start as u32 + place, finding))
        };
        Ok(batches.flat_map(of_batch).collect())
    }

    /// The values of each column in the `wanted` rows, which may be in any order.
    pub fn pick(&self, rows: &Rows, wanted: &[u32]) -> Result<Vec<ArrayRef>> {
        if wanted.is_empty() || rows.types.is_empty() {
            return Ok(rows.types.iter().map(|ty| new_empty_array(&ty.data_type())).collect());
        }
        if !self.is_remote() {
            return pick_here(rows, wanted.to_vec());
        }
        let sorted = wanted.iter().copied().sorted_unstable().dedup().collect_vec();
        let place = |row: u32| sorted.partition_point(|&other| other < row) as u32;
        let (mut numbered, mut starts) = (rows.numbers(0).beside(rows.clone()), rows.starts());
        numbered.batches.retain(|batch| {
            starts.next().is_some_and(|start| place(start as u32) < place((start + batch_len(batch)) as u32))
        });
        let found = self.encoded(&Scan::Rows(sorted.clone()), &numbered)?.into_iter();
        let batches = found.map(|bytes| Loaded::Ok(decode_all(bytes)?.into_iter().map(Chunk::from).collect()));
        let found = Rows { types: rows.types.clone(), batches: batches.try_collect()? };
        pick_here(&found, wanted.iter().copied().map(place).collect())
    }
}

fn pick_here(rows: &Rows, wanted: Vec<u32>) -> Result<Vec<ArrayRef>> {
    let wanted = [wanted];
    let column = |column: usize| Ok(hil_columns::pick(&rows.chunks(column), &wanted)?.remove(0));
    (0..rows.types.len()).into_par_iter().map(column).collect()
}
