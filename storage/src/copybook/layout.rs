//! From entries to a tree of items, each with its size and its column's name.

use std::iter::Peekable;
use std::vec::IntoIter;

use itertools::Itertools;

use super::entries::Entry;
use super::field::{Kind, Sign, Usage};
use crate::document::Shape;
use crate::text::MAX_ROW_BYTES;
use crate::{Error, Result};

/// COBOL's own limit on tables within tables.
const MAX_TABLE_DEPTH: usize = 7;

pub(super) struct Item {
    pub entry: Entry,
    /// Its name, after those of its groups where others have it too.
    pub column: Option<String>,
    /// `None` for a group.
    pub kind: Option<Kind>,
    pub items: Vec<Item>,
    /// The bytes of one occurrence, at most.
    pub length: usize,
    /// It starts where the item before it does.
    pub redefines: bool,
    /// It shares its bytes with another item, so they need not be of its kind.
    pub is_view: bool,
}

impl Item {
    pub fn times(&self) -> usize {
        self.entry.occurs.as_ref().map_or(1, |(times, _)| *times)
    }

    /// Whether the test holds for it or for an item in it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.items.iter().any(|item| item.any(test))
    }
}

/// The most bytes that some items take together.
pub(super) fn length(items: &[Item]) -> usize {
    let views = items.chunk_by(|_, next| next.redefines);
    views
        .filter_map(|views| views.iter().map(|item| item.length.saturating_mul(item.times())).max())
        .fold(0, usize::saturating_add)
}

pub(super) fn build(entries: Vec<Entry>) -> Result<Vec<Item>> {
    let mut items = group(&mut entries.into_iter().peekable(), 0, Usage::Display, None, 0)?;
    match length(&items) {
        0 => return Err(Error::new("the copybook has no fields")),
        MAX_ROW_BYTES.. => return Err(Error::new(format!("a record would be longer than {} MB", MAX_ROW_BYTES >> 20))),
        _ => name_columns(&mut items),
    }
    Ok(items)
}

/// The items below `level`, which hands its usage and sign down to them.
fn group(
    entries: &mut Peekable<IntoIter<Entry>>,
    level: u8,
    usage: Usage,
    sign: Option<Sign>,
    tables: usize,
) -> Result<Vec<Item>> {
    let mut items: Vec<Item> = Vec::new();
    while let Some(entry) = entries.next_if(|entry| entry.level > level) {
        let (usage, sign) = (entry.usage.unwrap_or(usage), entry.sign.or(sign));
        let tables = tables + usize::from(entry.occurs.is_some());
        if tables > MAX_TABLE_DEPTH || entry.occurs.as_ref().is_some_and(|(times, _)| *times == 0) {
            return Err(
                entry.fault(format!("`OCCURS` takes a count from 1, and nests {MAX_TABLE_DEPTH} levels at most"))
            );
        }
        let inner = group(entries, entry.level, usage, sign, tables)?;
        let (kind, length) = match (&entry.picture, inner.is_empty()) {
            (None, false) => (None, length(&inner)),
            (Some(_), false) => return Err(entry.fault("this has a picture, and yet has fields in it")),
            (picture, true) => match (Kind::of(picture.as_deref(), usage, sign), picture) {
                (Some((kind, length)), _) => (Some(kind), length),
                (None, Some(picture)) => {
                    return Err(
                        entry.fault(format!("the picture `{picture}` cannot be read, or does not suit its usage"))
                    );
                }
                (None, None) => return Err(entry.fault("this has neither a picture nor fields")),
            },
        };
        // The records of one file are views of the same bytes.
        let redefines = entry.redefines.is_some() || entry.level == 1 && !items.is_empty();
        if let Some(name) = &entry.redefines {
            let mut views = items.chunk_by(|_, next| next.redefines).next_back().into_iter().flatten();
            if !views.any(|view| view.entry.name.as_ref().is_some_and(|written| written.eq_ignore_ascii_case(name))) {
                return Err(entry.fault(format!("this redefines `{name}`, which is not the item before it")));
            }
        }
        items.last_mut().into_iter().for_each(|earlier| earlier.is_view |= redefines);
        items.push(Item {
            column: entry.name.clone(),
            entry,
            kind,
            items: inner,
            length,
            redefines,
            is_view: redefines,
        });
    }
    Ok(items)
}

/// The items that are fields of one record, each with the names of the groups around it. Only a table is not opened.
fn fields<'a>(items: &'a mut [Item], groups: &[String], found: &mut Vec<(&'a mut Item, Vec<String>)>) {
    for item in items {
        if item.kind.is_some() || item.entry.occurs.is_some() {
            found.push((item, groups.to_vec()));
        } else {
            fields(&mut item.items, &[groups, item.entry.name.as_slice()].concat(), found);
        }
    }
}

fn name_columns(items: &mut [Item]) {
    let mut found = Vec::new();
    fields(items, &[], &mut found);
    for (item, groups) in &mut found {
        name_columns(&mut item.items);
        // A table with no name of its own.
        if item.column.is_none() && item.any(&|inner| inner.column.is_some()) {
            item.column = groups.pop().or_else(|| Some("FILLER".to_owned()));
        }
    }
    while let Some(name) = found.iter().filter_map(|(item, _)| item.column.clone()).duplicates().next() {
        let namesakes = found.iter_mut().filter(|(item, _)| item.column.as_ref() == Some(&name));
        for (number, (item, groups)) in (1..).zip(namesakes) {
            item.column =
                Some(groups.pop().map_or_else(|| format!("{name}-{number}"), |group| format!("{group}-{name}")));
        }
    }
}

pub(super) fn columns(items: &[Item]) -> Vec<(String, Shape)> {
    let column = |item: &Item| {
        let one = || item.kind.map_or_else(|| Shape::Record(columns(&item.items).into_iter().collect()), Kind::shape);
        match (&item.entry.occurs, item.kind) {
            (None, None) => columns(&item.items),
            (None, Some(_)) => item.column.iter().map(|name| (name.clone(), one())).collect(),
            (Some(_), _) => item.column.iter().map(|name| (name.clone(), Shape::List(Box::new(one())))).collect(),
        }
    };
    items.iter().flat_map(column).collect()
}

/// The cells of a delimited extract, which has one for each occurrence. It has no second views, unless `with_views`.
pub(super) fn cells(items: &[Item], with_views: bool) -> Vec<(String, Kind)> {
    let cells_of = |item: &Item| {
        let once = item.kind.map_or_else(
            || cells(&item.items, with_views),
            |kind| item.column.iter().map(|name| (name.clone(), kind)).collect(),
        );
        let Some((times, _)) = item.entry.occurs else { return once };
        (1..=times)
            .flat_map(|number| once.iter().map(move |(name, kind)| (format!("{name}-{number}"), *kind)))
            .collect()
    };
    items.iter().filter(|item| with_views || !item.redefines).flat_map(cells_of).collect()
}
