//! Which golden values a change has changed.

use foldhash::HashMap;
use hil_columns::Memory;
use hil_storage::render::Renderer;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::compiled::Compiled;
use crate::corrections::Corrections;
use crate::layout::StoredRecord;
use crate::rules::Fused;

/// A hash of each value of some golden records.
pub(super) struct Digests {
    columns: Vec<String>,
    of_entity: HashMap<u64, Vec<Option<u64>>>,
}

impl Digests {
    pub fn new(
        compiled: &Compiled,
        members: Vec<(u64, &StoredRecord)>,
        corrections: &Corrections,
        memory: &Memory,
    ) -> Result<Self> {
        let batches =
            compiled.fuse(members.into_iter(), corrections, false, memory, |Fused { ids, golden, .. }| {
                let (columns, mut scratch) =
                    (golden.iter().map(|column| Renderer::new(column)).collect_vec(), String::new());
                let mut hash =
                    |column: &Renderer, row| column.text(row, &mut scratch).map(|text| xxh3_64(text.as_bytes()));
                let row = |(row, id)| (id, columns.iter().map(|column| hash(column, row)).collect());
                Ok(ids.into_iter().enumerate().map(row).collect_vec())
            })?;
        let columns = compiled.rules.golden_schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { columns, of_entity: batches.into_iter().flatten().collect() })
    }

    fn value(&self, id: u64, column: &str) -> Option<u64> {
        self.of_entity.get(&id)?[self.columns.iter().position(|name| name == column)?]
    }

    pub fn changed_since(&self, earlier: &Self, id: u64) -> Vec<String> {
        let dropped = earlier.columns.iter().filter(|column| !self.columns.contains(column));
        let columns = self.columns.iter().chain(dropped);
        columns.filter(|column| self.value(id, column) != earlier.value(id, column)).cloned().collect()
    }
}
