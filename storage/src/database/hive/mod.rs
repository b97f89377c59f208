//! Hive's tables: the metastore says where their files are and what they hold, and hil reads and writes those itself.

mod filter;
mod foreign;
mod insert;
mod layout;
mod metastore;
mod parquet_file;
mod table;

use std::path::PathBuf;
use std::sync::Arc;
use std::vec::IntoIter;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Fields, Schema};
use filter::Filter;
use foreign::FolderCheck;
pub(super) use insert::{Filled, Inserts, check};
use itertools::Itertools;
use metastore::Metastore;
use table::{Partition, Table};

use super::Url;
use crate::hadoop::datum::array;
use crate::hadoop::types::Column;
use crate::typed::Misfits;
use crate::{PARTITION, Result, Typed};

/// `query` chooses partitions. None is listed until a row is asked for.
pub(super) fn open(url: &Url, name: Option<&str>, query: Option<&str>) -> Result<Typed> {
    super::thrift::check_parameters(url, "`table` and `query`")?;
    let mut metastore = Metastore::connect(url)?;
    let table = metastore.table(name)?;
    let filter = query.map(|query| Filter::parse(query, &table.keys)).transpose()?;
    let key = |key: &Column| key.field().with_metadata([(PARTITION.to_owned(), String::new())].into());
    let fields = table.columns.iter().map(Column::field).chain(table.keys.iter().map(key));
    let (schema, misfits) = (Arc::new(Schema::new(fields.collect::<Fields>())), Misfits::default());
    let folders = FolderCheck::default();
    let mut scan =
        Scan { metastore, table, filter, folders, partitions: None, open: None, rows: None, misfits: misfits.clone() };
    let own = schema.clone();
    let mut next = move || Ok(scan.next()?.map(|columns| RecordBatch::try_new(own.clone(), columns)).transpose()?);
    Ok(Typed { misfits, ..Typed::new(schema, std::iter::from_fn(move || next().transpose())) })
}

struct Scan {
    metastore: Metastore,
    table: Table,
    filter: Option<Filter>,
    folders: FolderCheck,
    /// Those that are yet to be read, once they have been listed.
    partitions: Option<IntoIter<Partition>>,
    /// With the files that it has left.
    open: Option<(Partition, IntoIter<PathBuf>)>,
    rows: Option<Typed>,
    misfits: Misfits,
}

impl Scan {
    fn next(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        if self.partitions.is_none() {
            self.folders.check_if_listable(&self.table.whole()?.layout.folder)?;
            self.partitions = Some(self.metastore.chosen(&self.table, self.filter.as_ref())?.into_iter());
        }
        loop {
            if let Some((partition, files)) = &mut self.open {
                if let Some(batch) = self.rows.as_mut().and_then(Typed::next).transpose()? {
                    let keys = partition.values.iter().zip(&self.table.keys);
                    let keys = keys.map(|(value, key)| array(&vec![value; batch.num_rows()], &key.ty));
                    return batch.columns().iter().cloned().map(Ok).chain(keys).try_collect().map(Some);
                } else if let Some(file) = files.next() {
                    self.rows = partition.layout.open(file, &self.table.columns, &self.misfits)?;
                    continue;
                }
            }
            let Some(partition) = self.partitions.as_mut().and_then(IntoIter::next) else { return Ok(None) };
            let files = partition.layout.files()?;
            self.folders.check(&partition.layout.folder, &files)?;
            (self.open, self.rows) = (Some((partition, files.into_iter())), None);
        }
    }
}
