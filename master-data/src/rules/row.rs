//! The values of one record, as the text of a JSON array. Under a limit on memory, many are kept on disk.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Fields;
use hil_columns::{Memory, Spilled};
use hil_storage::Result;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone)]
pub enum Row {
    Held(Arc<str>),
    Spilled { among: Arc<Spilled>, start: u32, end: u32, hash: u64 },
}

impl Row {
    /// Of one batch.
    pub fn keep_all(texts: Vec<String>, memory: &Memory) -> Result<Vec<Self>> {
        let fits = texts.iter().map(String::len).sum::<usize>() <= u32::MAX as usize;
        let spilled = if memory.room().is_some() && fits { memory.spill(texts.concat().as_bytes())? } else { None };
        let Some(among) = spilled.map(Arc::new) else {
            return Ok(texts.iter().map(|text| Self::from(&**text)).collect());
        };
        let mut end = 0;
        let row = |text: &String| {
            let start = end;
            end += text.len() as u32;
            Self::Spilled { among: among.clone(), start, end, hash: xxh3_64(text.as_bytes()) }
        };
        Ok(texts.iter().map(row).collect())
    }

    pub fn text(&self) -> Result<Cow<'_, str>> {
        match self {
            Self::Held(text) => Ok(Cow::Borrowed(text)),
            Self::Spilled { among, start, end, .. } => {
                let bytes = among.read_part(u64::from(*start)..u64::from(*end))?;
                String::from_utf8(bytes).map(Cow::Owned).map_err(hil_storage::Error::new)
            }
        }
    }

    pub fn decode<'a>(rows: impl Iterator<Item = &'a Self>, fields: &Fields) -> Result<Vec<ArrayRef>> {
        let texts: Vec<_> = rows.map(Self::text).try_collect()?;
        hil_storage::row::decode(texts.iter().map(|text| &**text), fields)
    }

    fn hash(&self) -> u64 {
        match self {
            Self::Held(text) => xxh3_64(text.as_bytes()),
            Self::Spilled { hash, .. } => *hash,
        }
    }
}

impl From<&str> for Row {
    fn from(text: &str) -> Self {
        Self::Held(text.into())
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Held(a), Self::Held(b)) => a == b,
            _ => self.hash() == other.hash(),
        }
    }
}
