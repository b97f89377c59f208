//! The keys and values of a store's tree, which are part of its format. Numbers are big-endian, so that they sort.
//!
//! | Key | Value |
//! |---|---|
//! | `a`, the hash of a golden address, id | |
//! | `b`, block, the order in a `window`, record, row and role | |
//! | `c`, cursor | the event, as JSON |
//! | `d`, the source and key of one record, those of the other | the decision, as JSON |
//! | `e`, id | its records, or the id that it was merged into, or nothing |
//! | `h`, id, cursor | |
//! | `k`, source, key | the record's number |
//! | `m` | the state, as JSON |
//! | `n` | the columns that hold addresses, phones and e-mails, as JSON |
//! | `o`, id | its corrections, as JSON |
//! | `p`, one record, the other, link, which is on the left | whether it is accepted, rule, score |
//! | `r`, record | source, id, key, row |
//! | `s`, the hash of an address, phone or e-mail, record | |
//! | `t`, the SHA-256 of an erased record's source and key | the erasure, as JSON |
//! | `u`, id | its household, and the hash of its golden address if it has one |
//!
//! These are of the model's first entity. A further one would have its own after `x` and its place in the model, and
//! the other first bytes are free for new kinds of entry.

use std::sync::Arc;

use hil_learn::related::Resident;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::rules::{Order, Pair, Posting, Role, Row};
use crate::{Decision, Error, RecordId, Result};

pub(crate) const ADDRESS: u8 = b'a';
pub(crate) const POSTING: u8 = b'b';
pub(crate) const EVENT: u8 = b'c';
pub(crate) const DECISION: u8 = b'd';
pub(crate) const ENTITY: u8 = b'e';
pub(crate) const HISTORY: u8 = b'h';
pub(crate) const NUMBER: u8 = b'k';
pub(crate) const STATE: u8 = b'm';
pub(crate) const CONTACT_COLUMNS: u8 = b'n';
pub(crate) const CORRECTION: u8 = b'o';
pub(crate) const PAIR: u8 = b'p';
pub(crate) const RECORD: u8 = b'r';
pub(crate) const CONTACT: u8 = b's';
pub(crate) const ERASURE: u8 = b't';
pub(crate) const RESIDENT: u8 = b'u';

pub(crate) type Entry = (Vec<u8>, Vec<u8>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    /// No record has this number, or a later one.
    pub next_number: u32,
    pub last_id: u64,
    pub cursor: u64,
    pub records: u64,
    pub entities: u64,
    /// Whether records have changed since `nearest` and `window` saw all of them at once.
    pub has_drifted: bool,
    /// The [`REVISION`] that its entities were resolved under.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_household: u64,
}

/// It goes up when a correction to hil changes what rules give, so that older stores are checked against them again.
pub(crate) const REVISION: u32 = 2;

fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}

/// A record as the store keeps it.
#[derive(Clone)]
pub(crate) struct StoredRecord {
    /// What other entries know it by, within one generation.
    pub number: u32,
    pub source: usize,
    pub key: Arc<str>,
    pub row: Row,
    /// `None` if the rules leave it out.
    pub entity: Option<u64>,
    /// Its row in what a caller has just given, for warnings. It is not stored.
    pub line: Option<i64>,
}

/// What an id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum IdState {
    /// With the numbers of its records, ascending.
    Live(Vec<u32>),
    Merged(u64),
    Removed,
}

/// One row of a record, in a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockEntry {
    pub record: u32,
    pub row: u32,
    pub role: Role,
}

struct Reader<'a>(&'a [u8]);

fn cut_off() -> Error {
    Error::damaged("an entry is cut off")
}

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(cut_off)?;
        self.0 = rest;
        Ok(*first)
    }

    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    fn text(&mut self, length: usize) -> Result<&'a str> {
        str::from_utf8(self.0.split_off(..length).ok_or_else(cut_off)?).map_err(Error::damaged)
    }
}

pub(crate) fn key32(kind: u8, number: u32) -> Vec<u8> {
    [&[kind][..], &number.to_be_bytes()].concat()
}

pub(crate) fn key64(kind: u8, number: u64) -> Vec<u8> {
    [&[kind][..], &number.to_be_bytes()].concat()
}

pub(crate) fn last32(bytes: &[u8]) -> Result<u32> {
    bytes.last_chunk().map(|last| u32::from_be_bytes(*last)).ok_or_else(cut_off)
}

pub(crate) fn last64(bytes: &[u8]) -> Result<u64> {
    bytes.last_chunk().map(|last| u64::from_be_bytes(*last)).ok_or_else(cut_off)
}

pub(crate) fn number_key(source: usize, key: &str) -> Vec<u8> {
    [&key32(NUMBER, source as u32), key.as_bytes()].concat()
}

pub(crate) fn history_key(id: u64, cursor: u64) -> Vec<u8> {
    [&key64(HISTORY, id)[..], &cursor.to_be_bytes()].concat()
}

pub(crate) fn contact_key(hash: u64, record: u32) -> Vec<u8> {
    [&key64(CONTACT, hash)[..], &record.to_be_bytes()].concat()
}

pub(crate) fn erasure_key(record: &RecordId) -> Vec<u8> {
    [&[ERASURE][..], &Sha256::digest(decision_key(&[record]))].concat()
}

pub(crate) fn resident_entries(resident: &Resident) -> impl Iterator<Item = Entry> + use<> {
    let Resident { entity, address, household, .. } = *resident;
    let value = household.into_iter().chain(address).flat_map(u64::to_be_bytes).collect();
    let at_address =
        address.map(|address| ([&key64(ADDRESS, address)[..], &entity.to_be_bytes()].concat(), Vec::new()));
    [(key64(RESIDENT, entity), value)].into_iter().chain(at_address)
}

pub(crate) fn read_resident(key: &[u8], value: &[u8]) -> Result<Resident> {
    let mut value = Reader(value);
    Ok(Resident { entity: last64(key)?, household: Some(value.u64()?), address: value.u64().ok(), has_moved: false })
}

impl StoredRecord {
    /// A row that the store does not hold. No record has its number, or a blank key.
    pub fn outsider(source: usize, row: &str) -> Self {
        Self { number: u32::MAX, source, key: "".into(), row: row.into(), entity: None, line: None }
    }

    pub fn entry(&self) -> Result<Entry> {
        let (source, id, length) = (self.source as u32, self.entity.unwrap_or(0), self.key.len() as u32);
        let head = [&source.to_be_bytes()[..], &id.to_be_bytes(), &length.to_be_bytes()].concat();
        Ok((key32(RECORD, self.number), [&head, self.key.as_bytes(), self.row.text()?.as_bytes()].concat()))
    }

    pub fn number_entry(&self) -> Entry {
        (number_key(self.source, &self.key), self.number.to_be_bytes().to_vec())
    }

    /// The model has so many `sources`.
    pub fn read(number: u32, value: &[u8], sources: usize) -> Result<Self> {
        let mut value = Reader(value);
        let (source, id, length) = (value.u32()? as usize, value.u64()?, value.u32()?);
        if source >= sources {
            return Err(Error::damaged("a record has no source"));
        }
        let (key, row) = (value.text(length as usize)?.into(), value.text(value.0.len())?.into());
        Ok(Self { number, source, key, row, entity: (id > 0).then_some(id), line: None })
    }
}

impl IdState {
    pub fn entry(&self, id: u64) -> Entry {
        let value = match self {
            Self::Live(records) => {
                [b'l'].into_iter().chain(records.iter().flat_map(|record| record.to_be_bytes())).collect()
            }
            Self::Merged(into) => key64(b'm', *into),
            Self::Removed => Vec::new(),
        };
        (key64(ENTITY, id), value)
    }

    pub fn read(value: &[u8]) -> Result<Self> {
        Ok(match value {
            [b'l', records @ ..] => Self::Live(records.chunks(4).map(last32).collect::<Result<_>>()?),
            [b'm', into @ ..] => Self::Merged(last64(into)?),
            _ => Self::Removed,
        })
    }
}

pub(crate) fn block_start(block: u64, order: Option<&Order>) -> Vec<u8> {
    [&[POSTING][..], &block.to_be_bytes(), order.map_or(&[], |order| order)].concat()
}

/// Its `record` must be a number.
pub(crate) fn posting_key(posting: &Posting) -> Vec<u8> {
    let mut key = block_start(posting.block, posting.order.as_deref());
    key.extend(posting.record.to_be_bytes());
    key.extend((posting.row << 2 | posting.role as u32).to_be_bytes());
    key
}

impl BlockEntry {
    pub fn read(key: &[u8]) -> Result<Self> {
        let last = last64(key)?;
        let role = [Role::Left, Role::Both, Role::Right].get(last as usize & 3).copied().ok_or_else(cut_off)?;
        Ok(Self { record: (last >> 32) as u32, row: last as u32 >> 2, role })
    }
}

/// One under each of its records, which must be numbers.
pub(crate) fn pair_entries(pair: &Pair) -> [Entry; 2] {
    let (rule, score) = (pair.rule.unwrap_or(u32::MAX), pair.score.unwrap_or(f64::NAN));
    let value = [&[u8::from(pair.is_accepted)][..], &rule.to_be_bytes(), &score.to_be_bytes()].concat();
    [(pair.left, pair.right, 0), (pair.right, pair.left, 1)].map(|(record, other, side)| {
        let rest = [other, (pair.link as u32) << 1 | side].map(u32::to_be_bytes).concat();
        ([key32(PAIR, record), rest].concat(), value.clone())
    })
}

/// With whether the entry is the one under its left record.
pub(crate) fn read_pair(key: &[u8], value: &[u8]) -> Result<(Pair, bool)> {
    let (mut key, mut value) = (Reader(&key[1..]), Reader(value));
    let (own, other, link) = (key.u32()?, key.u32()?, key.u32()?);
    let (is_accepted, rule, score) = (value.array()? == [1], value.u32()?, f64::from_be_bytes(value.array()?));
    let (rule, score, is_left) = ((rule < u32::MAX).then_some(rule), (!score.is_nan()).then_some(score), link & 1 == 0);
    let (left, right) = if is_left { (own, other) } else { (other, own) };
    Ok((Pair { link: link as usize >> 1, left, right, score, rule, is_accepted }, is_left))
}

/// That of the decisions about the first of `records`, or of the one about both.
pub(crate) fn decision_key(records: &[&RecordId]) -> Vec<u8> {
    let texts = records.iter().flat_map(|record| [&record.source, &record.key]);
    let sized = texts.flat_map(|text| (text.len() as u32).to_be_bytes().into_iter().chain(text.bytes()));
    [DECISION].into_iter().chain(sized).collect()
}

/// One under each of its records.
pub(crate) fn decision_entries(decision: &Decision) -> Result<[Entry; 2]> {
    let (Decision { left, right, .. }, value) = (decision, serde_json::to_vec(decision)?);
    Ok([(decision_key(&[left, right]), value.clone()), (decision_key(&[right, left]), value)])
}
