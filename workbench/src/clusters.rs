//! A table of records with their entities, as `clusters.csv` is.

use std::path::Path;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_transform::inspect::RecordId;
use itertools::Itertools;

use crate::sheet::{Result, Sheet, file_of};
use crate::text::gist;

/// A record is known by its first row, and an entity by its place in `members`.
pub(crate) struct Clusters {
    pub sheet: Sheet,
    id: usize,
    identity: [usize; 2],
    pub rows: HashMap<RecordId, usize>,
    /// By row.
    pub entities: Vec<usize>,
    pub members: Vec<Vec<usize>>,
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
        Ok(Self { sheet, id, identity, rows, entities, members })
    }

    pub fn of_folder(folder: &Path) -> Result<Self> {
        let Some(file) = file_of(folder, "clusters") else {
            let problem = if folder.is_dir() { "has no clusters.csv" } else { "is not a folder" };
            let error = Diagnostic::error(format!("{} {problem}", folder.display()));
            return Err(error.hint("this takes a folder that `hil dedup`, `hil link` or `hil store export` wrote"));
        };
        Self::new(Sheet::read(&file)?)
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

    /// The columns of the records themselves.
    pub fn content(&self) -> impl Iterator<Item = usize> {
        (0..self.sheet.names.len()).filter(|column| *column != self.id && !self.identity.contains(column))
    }

    pub fn columns_by_source(&self) -> HashMap<String, Vec<usize>> {
        let rows = (0..self.sheet.len()).into_group_map_by(|&row| self.sheet.text(self.identity[0], row));
        let filled = |rows: Vec<usize>| {
            self.content().filter(|&column| rows.iter().any(|&row| self.sheet.cell(column, row).is_some())).collect()
        };
        rows.into_iter().map(|(source, rows)| (source.to_owned(), filled(rows))).collect()
    }

    pub fn values(&self, row: usize) -> impl Iterator<Item = &str> {
        self.content().filter_map(move |column| self.sheet.cell(column, row))
    }

    pub fn gist(&self, row: usize) -> String {
        let key = self.sheet.text(self.identity[1], row);
        gist(self.values(row).filter(|value| *value != key))
    }
}
