//! What the metastore says of a table and its partitions.

use std::collections::HashMap;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::foreign;
use super::layout::Layout;
use crate::database::thrift::Value;
use crate::hadoop::datum::Datum;
use crate::hadoop::types::{Column, Type, parse_columns};
use crate::hadoop_formats::text_cells::{scalar, spelt};
use crate::{Error, Result};

/// The partition of rows whose key is null or empty.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Table {
    record: Value,
    /// Those in its files.
    pub columns: Vec<Column>,
    /// Those that it is partitioned by.
    pub keys: Vec<Column>,
}

pub(super) struct Partition {
    /// As in `day=2024-01-01/country=uk`.
    pub name: String,
    pub record: Value,
    pub values: Vec<Datum>,
    pub layout: Layout,
}

pub(super) fn columns_in(list: &Value) -> Result<Vec<Column>> {
    let spelt = |column: &Value| format!("`{}` {}", column.field(1).text().replace('`', "``"), column.field(2).text());
    if list.items().is_empty() { Ok(Vec::new()) } else { parse_columns(&list.items().iter().map(spelt).join(",")) }
}

pub(super) fn properties(map: &Value) -> HashMap<String, String> {
    map.entries().iter().map(|(name, value)| (name.text(), value.text())).collect()
}

/// As Hive's `FileUtils.escapePathName`.
fn escaped(text: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c);
    text.chars().map(|c| if is_special(c) { format!("%{:02X}", u32::from(c)) } else { c.into() }).collect()
}

impl Table {
    pub fn new(record: Value) -> Result<Self> {
        let name = format!("{}.{}", record.field(2).text(), record.field(1).text());
        if let Some(kind) = foreign::kind_of(&record) {
            return Err(Error::new(format!("'{name}' is {kind}, which is not supported")).hint(foreign::COPY_IT));
        }
        let table = Self { columns: columns_in(record.field(7).field(1))?, keys: columns_in(record.field(8))?, record };
        table.whole().map(|_| table)
    }

    /// Of its database, and its own.
    pub fn names(&self) -> [Value; 2] {
        [2, 1].map(|number| self.record.field(number).clone())
    }

    /// Its own folder, as if that were a partition.
    pub fn whole(&self) -> Result<Partition> {
        let layout = Layout::new(self.record.field(7), self.record.field(9))?;
        Ok(Partition { name: String::new(), record: self.record.clone(), values: Vec::new(), layout })
    }

    fn values(&self, texts: impl Iterator<Item = String>) -> Result<Vec<Datum>> {
        let value = |(text, key): (String, &Column)| match text == NULL_PARTITION {
            true => Ok(Datum::Null),
            false => scalar(&text, &key.ty).ok_or_else(|| {
                Error::new(format!("a partition has '{text}' for `{}`, which is not of the type {}", key.name, key.ty))
            }),
        };
        texts.zip(&self.keys).map(value).collect()
    }

    /// Of the partition that is called `name`.
    pub fn values_in(&self, name: &str) -> Result<Vec<Datum>> {
        let texts = name.split('/').map(|part| part.split_once('=').map_or("", |(_, value)| value));
        self.values(texts.map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()))
    }

    /// The values of a partition, as the metastore has them.
    pub fn texts(&self, values: &[&Datum]) -> Result<Vec<String>> {
        let text = |(value, key): (&&Datum, &Column)| {
            let text = String::from_utf8_lossy(&spelt(value, &key.ty)?).into_owned();
            let has_fraction = matches!(key.ty, Type::Decimal(..) | Type::Timestamp) && text.contains('.');
            let text = if has_fraction { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text };
            Ok(if text.is_empty() { NULL_PARTITION.to_owned() } else { text })
        };
        values.iter().zip(&self.keys).map(text).collect()
    }

    pub fn partition_name(&self, texts: &[String]) -> String {
        self.keys.iter().zip(texts).map(|(key, text)| format!("{}={}", escaped(&key.name), escaped(text))).join("/")
    }

    pub fn partition(&self, record: Value) -> Result<Partition> {
        let texts = record.field(1).items().iter().map(Value::text).collect_vec();
        let (name, layout) = (self.partition_name(&texts), Layout::new(record.field(6), self.record.field(9))?);
        Ok(Partition { name, values: self.values(texts.into_iter())?, layout, record })
    }

    /// One that is not registered yet, in the usual place.
    pub fn new_partition(&self, texts: &[String]) -> Result<Partition> {
        let (own, [database, table]) = (self.record.field(7), self.names());
        let folder = format!("{}/{}", own.field(2).text().trim_end_matches('/'), self.partition_name(texts));
        self.partition(Value::of([
            (1, Value::strings(texts)),
            (2, database),
            (3, table),
            (6, own.clone().with(2, Value::string(folder))),
            (7, Value::map(Vec::new())),
        ]))
    }
}
