//! What changed between two output folders. Entities are compared by their members, since ids differ between runs.

use std::fmt;
use std::path::Path;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_transform::RecordId;
use itertools::Itertools;
use serde::Serialize;

use crate::clusters::Clusters;
use crate::sheet::Sheet;
use crate::text::{aligned, clipped, count, number};

/// Of one example.
const MOST_MEMBERS: usize = 12;

#[derive(Serialize)]
pub struct Diff {
    records: OldAndNew<usize>,
    entities: OldAndNew<usize>,
    added: Sampled<RecordId>,
    removed: Sampled<RecordId>,
    /// New entities with the records of several old ones.
    merged: Sampled<Regrouping>,
    /// Old entities whose records are in several new ones.
    split: Sampled<Regrouping>,
    /// Among the entities that are neither. `None` unless both folders have golden records.
    golden: Option<Golden>,
}

#[derive(Serialize, PartialEq)]
struct OldAndNew<T> {
    old: T,
    new: T,
}

#[derive(Serialize)]
struct Sampled<T> {
    count: usize,
    examples: Vec<T>,
}

#[derive(Serialize)]
struct Regrouping {
    entity_id: String,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    #[serde(flatten)]
    record: RecordId,
    /// In the other folder.
    entity_id: String,
    #[serde(skip)]
    gist: String,
}

#[derive(Serialize)]
struct Golden {
    /// How many golden records have a changed value.
    changed: usize,
    columns: Vec<Column>,
    added_columns: Vec<String>,
    removed_columns: Vec<String>,
}

#[derive(Serialize)]
struct Column {
    name: String,
    #[serde(flatten)]
    changes: Sampled<Change>,
}

#[derive(Serialize)]
struct Change {
    /// In the new folder, with one of its records.
    entity_id: String,
    record: RecordId,
    #[serde(flatten)]
    values: OldAndNew<Option<String>>,
}

impl<T> Sampled<T> {
    fn new<A>(all: Vec<A>, most: usize, example: impl Fn(A) -> T) -> Self {
        Self { count: all.len(), examples: all.into_iter().take(most).map(example).collect() }
    }
}

/// One folder, seen from the other.
struct Side<'a> {
    own: &'a Clusters,
    other: &'a Clusters,
    /// By entity: the row of each member that both folders have, and its row in the other.
    shared: Vec<Vec<(usize, usize)>>,
    lone: Vec<usize>,
}

impl<'a> Side<'a> {
    fn new(own: &'a Clusters, other: &'a Clusters) -> Self {
        let (mut shared, mut lone) = (vec![Vec::new(); own.members.len()], Vec::new());
        for &row in own.members.iter().flatten() {
            match other.rows.get(&own.record(row)) {
                Some(&there) => shared[own.entities[row]].push((row, there)),
                None => lone.push(row),
            }
        }
        Self { own, other, shared, lone }
    }

    fn parts(&self, entity: usize) -> usize {
        self.shared[entity].iter().map(|&(_, there)| self.other.entities[there]).unique().count()
    }

    /// Those of most parts first.
    fn regrouped(&self, most: usize) -> Sampled<Regrouping> {
        let entities = (0..self.shared.len()).filter(|&entity| self.shared[entity].len() > 1 && self.parts(entity) > 1);
        let entities = entities.sorted_by_cached_key(|&entity| std::cmp::Reverse(self.parts(entity)));
        Sampled::new(entities.collect(), most, |entity| {
            let rows = self.shared[entity].iter().sorted_by_key(|(_, there)| self.other.entities[*there]);
            let member = |&(row, there): &(usize, usize)| Member {
                record: self.own.record(row),
                entity_id: self.other.id(there).to_owned(),
                gist: self.own.gist(row),
            };
            Regrouping {
                entity_id: self.own.id(self.shared[entity][0].0).to_owned(),
                members: rows.map(member).collect(),
            }
        })
    }
}

impl Diff {
    /// With `most` examples of each kind of change.
    pub fn between(old_folder: &Path, new_folder: &Path, most: usize) -> Result<Self, Diagnostic> {
        let (old, new) = (Clusters::of_folder(old_folder)?, Clusters::of_folder(new_folder)?);
        let (before, after) = (Side::new(&old, &new), Side::new(&new, &old));
        if before.lone.len() == old.rows.len() && !old.rows.is_empty() && !new.rows.is_empty() {
            let error = Diagnostic::error(format!(
                "the folders have no record in common: {} starts with {}, and {} with {}",
                old_folder.display(),
                old.record(0),
                new_folder.display(),
                new.record(0)
            ));
            return Err(error.hint("a record is known by its source, which is named after its file, and its key"));
        }
        let golden = [Sheet::of_folder(old_folder, "golden")?, Sheet::of_folder(new_folder, "golden")?];
        Ok(Self {
            records: OldAndNew { old: old.rows.len(), new: new.rows.len() },
            entities: OldAndNew { old: old.members.len(), new: new.members.len() },
            added: Sampled::new(after.lone.clone(), most, |row| new.record(row)),
            removed: Sampled::new(before.lone.clone(), most, |row| old.record(row)),
            merged: after.regrouped(most),
            split: before.regrouped(most),
            golden: Golden::between(&before, &after, &golden, most),
        })
    }
}

impl Golden {
    fn between(before: &Side, after: &Side, [old, new]: &[Sheet; 2], most: usize) -> Option<Self> {
        fn by_id<'s>(golden: &'s Sheet, clusters: &Clusters) -> Option<(usize, HashMap<&'s str, usize>)> {
            let id = golden.find(clusters.id_name())?;
            Some((id, (0..golden.len()).map(|row| (golden.text(id, row), row)).collect()))
        }
        let ((old_id, old_rows), (new_id, new_rows)) = (by_id(old, before.own)?, by_id(new, after.own)?);
        // A member's row, and the golden rows, of each entity that has kept together.
        let kept = after.shared.iter().enumerate().filter_map(|(entity, members)| {
            let &(row, there) = members.first()?;
            let is_kept = after.parts(entity) == 1 && before.parts(before.own.entities[there]) == 1;
            is_kept.then_some((row, *old_rows.get(before.own.id(there))?, *new_rows.get(after.own.id(row))?))
        });
        let (kept, mut columns, mut changed) = (kept.collect_vec(), Vec::new(), Vec::new());
        let place_in = |sheet: &Sheet, name: &String| sheet.names.iter().position(|other| other == name);
        for (column, name) in new.names.iter().enumerate().filter(|(column, _)| *column != new_id) {
            let Some(earlier) = place_in(old, name).filter(|&earlier| earlier != old_id) else { continue };
            let values =
                |&(_, a, b): &(usize, usize, usize)| OldAndNew { old: old.cell(earlier, a), new: new.cell(column, b) };
            let differing = kept.iter().filter(|rows| values(rows).old != values(rows).new).collect_vec();
            changed.extend(differing.iter().map(|(row, ..)| *row));
            let changes = Sampled::new(differing, most, |rows| {
                let (row, OldAndNew { old, new }) = (rows.0, values(rows));
                let values = OldAndNew { old: old.map(str::to_owned), new: new.map(str::to_owned) };
                Change { entity_id: after.own.id(row).to_owned(), record: after.own.record(row), values }
            });
            columns.extend((changes.count > 0).then(|| Column { name: name.clone(), changes }));
        }
        let only_in =
            |a: &Sheet, b: &Sheet| a.names.iter().filter(|name| place_in(b, name).is_none()).cloned().collect();
        let changed = changed.into_iter().unique().count();
        Some(Self { changed, columns, added_columns: only_in(new, old), removed_columns: only_in(old, new) })
    }
}

impl fmt::Display for OldAndNew<usize> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (old, new) = (number(self.old as u64), number(self.new as u64));
        if old == new { write!(f, "{old}") } else { write!(f, "{old} → {new}") }
    }
}

impl<T> Sampled<T> {
    fn rest(&self) -> Option<String> {
        (self.count > self.examples.len() && !self.examples.is_empty())
            .then(|| format!("and {} more", number((self.count - self.examples.len()) as u64)))
    }
}

impl Sampled<Regrouping> {
    fn write(&self, f: &mut fmt::Formatter, title: &str, relation: &str) -> fmt::Result {
        for Regrouping { entity_id, members } in &self.examples {
            writeln!(f, "\n{title} {}", clipped(entity_id, 40))?;
            let row = |member: &Member| {
                vec![format!("{relation} {}", member.entity_id), member.record.to_string(), member.gist.clone()]
            };
            let rest =
                (members.len() > MOST_MEMBERS).then(|| vec![format!("and {} more", members.len() - MOST_MEMBERS)]);
            write!(f, "{}", aligned(2, members.iter().take(MOST_MEMBERS).map(row).chain(rest)))?;
        }
        self.rest().map_or(Ok(()), |rest| writeln!(f, "\n{rest}"))
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = vec![("records", self.records.to_string()), ("entities", self.entities.to_string())];
        for (title, records) in [("added", &self.added), ("removed", &self.removed)] {
            let examples = records.examples.iter().map(RecordId::to_string).chain(records.rest()).join(", ");
            let (all, colon) = (count(records.count, "record", "records"), if examples.is_empty() { "" } else { ": " });
            rows.extend((records.count > 0).then(|| (title, format!("{all}{colon}{examples}"))));
        }
        rows.push(("merged", count(self.merged.count, "entity", "entities")));
        rows.push(("split", count(self.split.count, "entity", "entities")));
        if let Some(golden) = &self.golden {
            rows.push(("changed", count(golden.changed, "other golden record", "other golden records")));
            for (title, names) in [("new columns", &golden.added_columns), ("lost columns", &golden.removed_columns)] {
                rows.extend((!names.is_empty()).then(|| (title, names.join(", "))));
            }
        }
        write!(f, "{}", aligned(0, rows.into_iter().map(|(title, text)| vec![title.to_owned(), text])))?;
        self.merged.write(f, "Merged into entity", "from")?;
        self.split.write(f, "Split from entity", "into")?;
        for Column { name, changes } in self.golden.iter().flat_map(|golden| &golden.columns) {
            writeln!(
                f,
                "\n`{}` changed in {}",
                clipped(name, 60),
                count(changes.count, "golden record", "golden records")
            )?;
            let shown = |value: &Option<String>| value.as_ref().map_or("(none)".to_owned(), |text| clipped(text, 45));
            let row = |Change { entity_id, record, values }: &Change| {
                vec![
                    format!("entity {entity_id}"),
                    record.to_string(),
                    shown(&values.old),
                    format!("→  {}", shown(&values.new)),
                ]
            };
            write!(f, "{}", aligned(2, changes.examples.iter().map(row).chain(changes.rest().map(|rest| vec![rest]))))?;
        }
        Ok(())
    }
}
