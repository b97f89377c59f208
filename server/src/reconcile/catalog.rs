//! A store in the protocol's terms: entities with ids and names, types, and properties.
//!
//! Each source is a type, and each column a property. In a store of one source an id is a key, and else an entity's id.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use arrow::array::{Array, AsArray};
use hil_master_data::{Entity, ErrorKind, RecordId, Result, SourceInfo, Store};
use hil_matcher::text::normalize;
use hil_storage::render::as_texts;
use hil_transform::Packs;
use hil_workbench::text::clipped;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value};

/// After a change, the names are read again only so often that this takes one part in so many of the time.
const PATIENCE: u32 = 20;

/// A description has so many values, of so many characters.
const DESCRIBED_VALUES: usize = 5;
const DESCRIBED_CHARACTERS: usize = 60;

pub(super) struct Catalog {
    pub store: Store,
    packs: Packs,
    names: Mutex<Option<Arc<Names>>>,
}

/// What the store's records are called.
pub(super) struct Names {
    /// By source, the columns that hold that.
    pub columns: Vec<Vec<String>>,
    /// Each name, normalized, with its entity. They are sorted.
    pub sorted: Vec<(Box<str>, u64)>,
    cursor: u64,
    kept_until: Instant,
}

impl Names {
    pub fn entities_called(&self, name: &str) -> Vec<u64> {
        let name = normalized(name);
        let from = &self.sorted[self.sorted.partition_point(|(own, _)| **own < *name)..];
        from.iter().take_while(|(own, _)| **own == *name).map(|&(_, entity)| entity).dedup().collect()
    }
}

/// A type or a property.
#[derive(Clone, Serialize)]
pub(super) struct Term {
    pub id: String,
    name: String,
}

impl Term {
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), name: id.to_owned() }
    }
}

#[derive(Serialize)]
pub(super) struct Entry {
    pub id: String,
    pub name: String,
    description: String,
    #[serde(rename = "type")]
    pub types: Vec<Term>,
    #[serde(skip)]
    pub entity_id: u64,
    /// Those of its golden record, and of its records where they have other columns.
    #[serde(skip)]
    pub values: Map<String, Value>,
}

impl Entry {
    pub fn texts(&self) -> impl Iterator<Item = (&String, String)> {
        self.values.iter().filter_map(|(column, value)| Some((column, text(value)?)))
    }
}

pub(super) fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

pub(super) fn normalized(name: &str) -> String {
    let mut plain = String::new();
    normalize(name, &mut plain);
    plain
}

impl Catalog {
    pub fn new(store: Store, packs: Packs) -> Self {
        Self { store, packs, names: Mutex::default() }
    }

    pub fn sources(&self) -> Result<Vec<SourceInfo>> {
        Ok(self.store.status()?.sources)
    }

    pub fn types(&self) -> Result<Vec<Term>> {
        Ok(self.sources()?.iter().map(|source| Term::new(&source.name)).collect())
    }

    pub fn properties(&self) -> Result<Vec<Term>> {
        let of_sources = self.sources()?.into_iter().flat_map(|source| source.columns);
        Ok(of_sources.chain(self.store.golden_columns()?).unique().map(|column| Term::new(&column)).collect())
    }

    /// They may be a little behind the store, unless they are to be `current`.
    pub fn names(&self, current: bool) -> Result<Arc<Names>> {
        let (mut known, status, started) =
            (self.names.lock().unwrap_or_else(PoisonError::into_inner), self.store.status()?, Instant::now());
        let serves = |names: &&Arc<Names>| {
            names.cursor == status.cursor || !names.sorted.is_empty() && (!current || started < names.kept_until)
        };
        if let Some(names) = known.as_ref().filter(serves) {
            return Ok(names.clone());
        }
        let (mut columns, mut sorted) = (Vec::new(), Vec::new());
        for source in &status.sources {
            let (rows, entities) = self.store.rows_of(&source.name)?;
            let own = hil_learn::name_columns(&rows, &source.key, self.packs).map_err(|fault| fault.errors)?;
            let places = own.iter().filter_map(|name| rows.schema.index_of(name).ok()).collect_vec();
            let mut entities = entities.into_iter();
            for batch in &rows.batches {
                let parts: Vec<_> =
                    places.iter().map(|&place| batch[place].load().map(|cells| as_texts(&cells))).try_collect()?;
                for (row, entity) in (0..hil_columns::batch_len(batch)).zip(&mut entities) {
                    let mut present =
                        parts.iter().filter(|cells| cells.is_valid(row)).map(|cells| cells.as_string_view().value(row));
                    sorted.push((normalized(&present.join(" ")).into(), entity));
                }
            }
            columns.push(own);
        }
        sorted.sort_unstable();
        let kept_until = started + PATIENCE * started.elapsed().saturating_sub(std::time::Duration::from_millis(500));
        Ok(known.insert(Arc::new(Names { columns, sorted, cursor: status.cursor, kept_until })).clone())
    }

    /// By the id that the protocol has for it.
    pub fn find(&self, id: &str) -> Result<Option<Entry>> {
        match &self.sources()?[..] {
            [only] => self.entry(self.store.entity_of(&RecordId::new(&only.name, id)), Some(id)),
            _ => id.parse().map_or(Ok(None), |id| self.get(id)),
        }
    }

    /// `None` if it has just been removed.
    pub fn get(&self, entity_id: u64) -> Result<Option<Entry>> {
        self.entry(self.store.get(entity_id), None)
    }

    fn entry(&self, found: Result<Entity>, key: Option<&str>) -> Result<Option<Entry>> {
        let entity = match found {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        let (sources, names) = (self.sources()?, self.names(false)?);
        // Numbers go by their size, as in a fusion.
        let first = entity
            .members
            .iter()
            .min_by_key(|member| (key != Some(&member.id.key), member.id.key.parse::<u64>().unwrap_or(u64::MAX)));
        let Some(first) = first else { return Ok(None) };
        let place = sources.iter().position(|source| source.name == first.id.source).unwrap_or_default();
        let (own, mut values) = (&names.columns[place], first.record.as_object().cloned().unwrap_or_default());
        let golden =
            entity.golden.as_object().into_iter().flatten().filter(|(column, _)| **column != sources[place].key);
        values.extend(golden.map(|(column, value)| (column.clone(), value.clone())));
        for (column, value) in entity.members.iter().filter_map(|member| member.record.as_object()).flatten() {
            let is_lacking = entity.golden.get(column).is_none() && values.get(column).is_none_or(Value::is_null);
            values.extend(is_lacking.then(|| (column.clone(), value.clone())));
        }
        let id = if sources.len() == 1 { first.id.key.clone() } else { entity.entity_id.to_string() };
        let name = own.iter().filter_map(|column| text(values.get(column)?)).join(" ");
        let describes = |column: &String| {
            !own.contains(column) && *column != sources[place].key && first.record.get(column).is_some()
        };
        let others = values.iter().filter(|(column, _)| describes(column)).filter_map(|(_, value)| text(value));
        Ok(Some(Entry {
            name: if name.is_empty() { id.clone() } else { name },
            id,
            entity_id: entity.entity_id,
            description: others.take(DESCRIBED_VALUES).map(|value| clipped(&value, DESCRIBED_CHARACTERS)).join(", "),
            types: entity
                .members
                .iter()
                .map(|member| &member.id.source)
                .dedup()
                .map(|source| Term::new(source))
                .collect(),
            values,
        }))
    }
}
