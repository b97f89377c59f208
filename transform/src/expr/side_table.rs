//! Values by text key that travel with an expression: an index, a translation or a table of counts.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringViewArray, UInt32Array};
use arrow::compute::take;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use crate::failure::Result;
use crate::functions::Arguments;

/// In words.
const LONGEST_PHRASE: usize = 5;

pub struct SideTable {
    keys: StringViewArray,
    values: ArrayRef,
    rows: HashTable<u32>,
    /// The most words in a key, and the most bytes.
    longest_key: OnceLock<(usize, usize)>,
}

impl SideTable {
    /// Of several rows with one key, the first counts.
    pub fn new(keys: StringViewArray, values: ArrayRef) -> Arc<Self> {
        Arc::new(Self::indexed(keys, values))
    }

    fn indexed(keys: StringViewArray, values: ArrayRef) -> Self {
        let mut rows = HashTable::with_capacity(keys.len());
        let key = |row: &u32| keys.value(*row as usize);
        let hash = |row: &u32| xxh3_64(key(row).as_bytes());
        for row in (0..keys.len() as u32).filter(|&row| keys.is_valid(row as usize)) {
            rows.entry(hash(&row), |other| key(other) == key(&row), hash).or_insert(row);
        }
        Self { keys, values, rows, longest_key: OnceLock::new() }
    }

    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    #[inline]
    fn row(&self, key: &str) -> Option<u32> {
        self.rows.find(xxh3_64(key.as_bytes()), |&row| self.keys.value(row as usize) == key).copied()
    }

    pub(super) fn lookup(&self, keys: &ArrayRef) -> Result<ArrayRef> {
        let rows: UInt32Array = keys.as_string_view().iter().map(|key| self.row(key?)).collect();
        Ok(take(&self.values, &rows, None)?)
    }

    /// Replaces the whole text if it is a key, and else its words and runs of words that are, longest first.
    ///
    /// The keys must be in lower case. A word whose translation is null goes.
    pub(super) fn translate(&self, texts: &ArrayRef) -> ArrayRef {
        let translations = self.values.as_string_view();
        let &(most_words, most_bytes) = self.longest_key.get_or_init(|| {
            let sizes = self.keys.iter().flatten().map(|key| (words_of(key).count().min(LONGEST_PHRASE), key.len()));
            sizes.fold((0, 0), |most, size| (most.0.max(size.0), most.1.max(size.1)))
        });
        let find = |phrase: &str, is_lower: bool| {
            let row = match is_lower {
                true => self.row(Some(phrase).filter(|_| phrase.len() <= most_bytes)?),
                false => self.row(&phrase.to_lowercase()),
            };
            let row = row? as usize;
            Some(if translations.is_valid(row) { translations.value(row) } else { "" })
        };
        let mut words = Vec::new();
        Arguments { arrays: vec![texts.clone()], rows: texts.len() }.map_text(|text, out| {
            let is_lower =
                text.bytes().fold(true, |is_lower, byte| is_lower & byte.is_ascii() & !byte.is_ascii_uppercase());
            let find = |phrase| find(phrase, is_lower);
            if let Some(whole) = find(text.trim()) {
                return out.push_str(whole);
            }
            let offset = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
            words.clear();
            words.extend(words_of(text).map(|word| (offset(word), offset(word) + word.len())));
            let mut copied = 0;
            for (place, &(start, _)) in words.iter().enumerate() {
                let mut ends = words[place..].iter().take(most_words).rev().filter(|_| start >= copied);
                if let Some((end, translation)) = ends.find_map(|&(_, end)| Some((end, find(&text[start..end])?))) {
                    out.extend([&text[copied..start], translation]);
                    copied = if translation.is_empty() { text.len() - text[end..].trim_start().len() } else { end };
                }
            }
            out.push_str(&text[copied..]);
            out.truncate(out.trim_end().len());
        })
    }

    fn to_ipc(&self) -> std::result::Result<Vec<u8>, ArrowError> {
        let batch = RecordBatch::try_from_iter([
            ("key", Arc::new(self.keys.clone()) as ArrayRef),
            ("value", self.values.clone()),
        ])?;
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&batch)?;
        writer.into_inner()
    }

    fn from_ipc(bytes: &[u8]) -> Option<Self> {
        let batch = StreamReader::try_new(bytes, None).ok()?.next()?.ok()?;
        let [keys, values] = batch.columns() else { return None };
        Some(Self::indexed(keys.as_string_view_opt()?.clone(), values.clone()))
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '\'' || c == '’')).filter(|word| !word.is_empty())
}

impl PartialEq for SideTable {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.keys == other.keys && self.values == other.values.clone()
    }
}

impl fmt::Debug for SideTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SideTable({} keys)", self.keys.len())
    }
}

impl Serialize for SideTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.to_ipc().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SideTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_ipc(&Vec::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("a damaged side table"))
    }
}
