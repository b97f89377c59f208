//! A table of records with their entities, as `clusters.csv` is.

use std::path::Path;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use hil_lang::Diagnostic;
use hil_model::{PoolRecord, mix};
use hil_transform::{PAIR_COLUMNS, RecordId};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::sheet::{Result, Sheet, file_of};
use crate::text::{distinctive_first, gist};

/// How telling a column is goes by about so many rows.
const SAMPLED_ROWS: usize = 1_000;

/// A record is known by its first row, and an entity by its place in `members`.
#[derive(Clone)]
pub struct Clusters {
    pub sheet: Sheet,
    id: usize,
    identity: [usize; 2],
    pub rows: HashMap<RecordId, usize>,
    /// By row.
    pub entities: Vec<usize>,
    pub members: Vec<Vec<usize>>,
    /// The columns of the records themselves, the telling ones first.
    content: Vec<usize>,
    names_first: Vec<usize>,
    fingerprint: OnceLock<u64>,
}

/// A row of `links.csv` or the like.
#[derive(Clone)]
pub struct Pair {
    pub rows: [usize; 2],
    pub score: Option<f64>,
    pub rule: Option<Box<str>>,
}

impl Clusters {
    pub fn new(sheet: Sheet) -> Result<Self> {
        let (id, identity) = (sheet.find("entity_id").unwrap_or(0), sheet.require(["_source", "_key"])?);
        if identity.contains(&id) {
            // Under another name, the id must come first, as it does in an entity.
            sheet.require(["entity_id"])?;
        }
        let (mut rows, mut entities, mut members) = (HashMap::default(), Vec::new(), Vec::<Vec<usize>>::new());
        let mut places = HashMap::default();
        for row in 0..sheet.len() {
            let entity = *places.entry(sheet.text(id, row)).or_insert(members.len());
            members.resize(members.len().max(entity + 1), Vec::new());
            entities.push(entity);
            if *rows.entry(sheet.record(identity, row)).or_insert(row) == row {
                members[entity].push(row);
            }
        }
        drop(places);
        let sample = (0..sheet.len()).step_by(sheet.len() / SAMPLED_ROWS + 1).collect_vec();
        let mut content =
            (0..sheet.names.len()).filter(|column| *column != id && !identity.contains(column)).collect_vec();
        distinctive_first(&mut content, |&column| {
            let values = sample.iter().filter_map(|&row| sheet.cell(column, row));
            (values.clone().count(), values.unique().count())
        });
        let is_name =
            |column: &usize| ["name", "title"].iter().any(|word| sheet.names[*column].to_lowercase().contains(word));
        // A title with few values is a form of address.
        let is_varied = |column: &usize| {
            4 * sample.iter().filter_map(|&row| sheet.cell(*column, row)).unique().count() > sample.len().min(50)
        };
        let names_first =
            content.iter().copied().sorted_by_cached_key(|column| !(is_name(column) && is_varied(column))).collect();
        Ok(Self { sheet, id, identity, rows, entities, members, content, names_first, fingerprint: OnceLock::new() })
    }

    pub fn of_folder(folder: &Path) -> Result<Self> {
        let Some(file) = file_of(folder, "clusters") else {
            let problem = if folder.is_dir() { "has no clusters.csv" } else { "is not a folder" };
            let error = Diagnostic::error(format!("{} {problem}", folder.display()));
            return Err(error.hint("this takes a folder that `hil dedup`, `hil link` or `hil store export` wrote"));
        };
        Self::new(Sheet::read(&file)?)
    }

    /// Takes some entities out, and adds those of a sheet that has them as they are now. An entity that is taken out
    /// keeps its place and its rows, but has no members.
    pub fn replace(&mut self, ids: &HashSet<String>, now: &Sheet) {
        for members in self
            .members
            .iter_mut()
            .filter(|rows| rows.first().is_some_and(|&row| ids.contains(self.sheet.text(self.id, row))))
        {
            members.drain(..).for_each(|row| _ = self.rows.remove(&self.sheet.record(self.identity, row)));
        }
        let start = self.sheet.len();
        self.sheet.append(now);
        for row in start..self.sheet.len() {
            if row == start || self.id(row) != self.id(row - 1) {
                self.members.push(Vec::new());
            }
            let entity = self.members.len() - 1;
            self.entities.push(entity);
            self.members[entity].push(row);
            self.rows.insert(self.record(row), row);
        }
        self.fingerprint.take();
    }

    /// Whether a row has not been replaced.
    pub fn is_current(&self, row: usize) -> bool {
        !self.members[self.entities[row]].is_empty()
    }

    /// The first row of the entity with this id.
    pub fn find_entity(&self, id: &str) -> Option<usize> {
        self.members.iter().filter_map(|rows| rows.first().copied()).find(|&row| self.id(row) == id)
    }

    pub fn record(&self, row: usize) -> RecordId {
        self.sheet.record(self.identity, row)
    }

    /// The id of a row's entity.
    pub fn id(&self, row: usize) -> &str {
        self.sheet.text(self.id, row)
    }

    pub fn id_name(&self) -> &str {
        self.sheet.names.get(self.id).map_or("entity_id", String::as_str)
    }

    /// The columns of the records themselves, the telling ones first.
    pub fn content(&self) -> impl Iterator<Item = usize> {
        self.content.iter().copied()
    }

    /// Those that are filled in the rows from `start` on.
    pub fn columns_by_source(&self, start: usize) -> HashMap<String, Vec<usize>> {
        let rows = (start..self.sheet.len()).into_group_map_by(|&row| self.sheet.text(self.identity[0], row));
        let filled = |rows: Vec<usize>| {
            self.content().filter(|&column| rows.iter().any(|&row| self.sheet.cell(column, row).is_some())).collect()
        };
        rows.into_iter().map(|(source, rows)| (source.to_owned(), filled(rows))).collect()
    }

    pub fn values(&self, row: usize) -> impl Iterator<Item = &str> {
        self.content().filter_map(move |column| self.sheet.cell(column, row))
    }

    /// Its values, names first and without its key.
    pub fn telling_values(&self, row: usize) -> impl Iterator<Item = &str> {
        let values = self.names_first.iter().filter_map(move |&column| self.sheet.cell(column, row));
        values.filter(move |value| *value != self.sheet.text(self.identity[1], row))
    }

    pub fn gist(&self, row: usize) -> String {
        gist(self.telling_values(row))
    }

    /// Those of a table whose records it has.
    pub fn pairs(&self, sheet: &Sheet) -> Result<Vec<Pair>> {
        let [a, b, c, d, _] = PAIR_COLUMNS;
        let ([a, b, c, d], score, rule) = (sheet.require([a, b, c, d])?, sheet.find("score"), sheet.find("rule"));
        let pair = |row: usize| {
            let end = |columns| self.rows.get(&sheet.record(columns, row)).copied();
            let cell = |column: Option<usize>| sheet.cell(column?, row);
            let score = cell(score).and_then(|score| score.parse().ok()).filter(|score: &f64| score.is_finite());
            Some(Pair { rows: [end([a, b])?, end([c, d])?], score, rule: cell(rule).map(Box::from) })
        };
        Ok((0..sheet.len()).into_par_iter().filter_map(pair).collect())
    }

    fn hash(&self, row: usize) -> u64 {
        let [source, key] = self.identity.map(|column| self.sheet.text(column, row).as_bytes());
        xxh3_64_with_seed(key, xxh3_64(source))
    }

    /// One for each row.
    pub fn pool_records(&self) -> Vec<PoolRecord> {
        let record = |(row, &entity): (usize, &usize)| PoolRecord {
            entity: entity as u64,
            size: self.members[entity].len(),
            seed: self.hash(row),
        };
        self.entities.iter().enumerate().map(record).collect()
    }

    /// Of which records are together, whatever their order and their entities' ids.
    pub fn fingerprint(&self) -> u64 {
        let of_entity = |rows: &Vec<usize>| mix(rows.iter().map(|&row| self.hash(row)).fold(0, u64::wrapping_add));
        *self.fingerprint.get_or_init(|| self.members.iter().map(of_entity).fold(0, u64::wrapping_add))
    }
}
