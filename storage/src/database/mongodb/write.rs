//! Writing to MongoDB. A lone server has no transactions, so rows go to a collection of their own, and the server moves
//! them last.

use arrow::datatypes::Schema;
use bson::oid::ObjectId;
use bson::{Bson, Document, doc};
use hil_columns::Batch;
use hil_locations::loaded;
use itertools::Itertools;
use mongodb::sync::{Collection, Database};

use super::restore::{Examples, Fields, in_order_of};
use super::{Access, connect};
use crate::database::originals::{Compared, Originals};
use crate::database::target::{Target, names, needs_key};
use crate::database::unchanged::given_row;
use crate::database::{Fit, Service, Site, Transaction};
use crate::document::{Shape, Value};
use crate::{Error, Mode, Result, Url};

/// How many documents show the types of a collection that is only appended to.
const APPEND_SAMPLE: i32 = 1000;

/// The rows of one store.
struct Move {
    incoming: Collection<Document>,
    /// How many documents it was given.
    count: u64,
    table: String,
    mode: Mode,
}

pub(in crate::database) struct Moves {
    url: Url,
    database: Database,
    pending: Vec<Move>,
}

pub(in crate::database) fn begin(url: &Url) -> Result<Moves> {
    Ok(Moves { url: url.clone(), database: connect(url, Access::Write)?, pending: Vec::new() })
}

impl Moves {
    /// The collections whose documents, merged in order, are what `table` will have after the stores so far.
    fn sources(&self, table: &str) -> Vec<String> {
        let mut sources = vec![table.to_owned()];
        for earlier in self.pending.iter().filter(|earlier| earlier.table == table) {
            if earlier.mode == Mode::Replace {
                sources.clear();
            }
            sources.push(earlier.incoming.name().to_owned());
        }
        sources
    }

    fn stored(&self, sources: &[String], mode: Mode) -> Result<impl Iterator<Item = Result<Document>> + use<>> {
        let mut stages = sources[1..].iter().map(|name| doc! {"$unionWith": name}).collect_vec();
        if mode == Mode::Append {
            stages.push(doc! {"$limit": APPEND_SAMPLE});
        } else {
            if sources.len() > 1 {
                stages.push(doc! {"$group": {"_id": "$_id", "merged": {"$mergeObjects": "$$ROOT"}}});
                stages.push(doc! {"$replaceWith": "$merged"});
            }
            // As they are loaded, since a field's type may depend on which value comes first.
            stages.push(doc! {"$sort": {"_id": 1}});
        }
        let collection = self.database.collection::<Document>(&sources[0]);
        let mut cursor = collection.aggregate(stages).allow_disk_use(true).run()?;
        // The cursor's own iterator would take a field such as `$date` for extended JSON.
        Ok(std::iter::from_fn(move || match cursor.advance() {
            Ok(true) => Some(Document::try_from(cursor.current()).map_err(Error::new)),
            Ok(false) => None,
            Err(cause) => Some(Err(Error::from(cause))),
        })
        .fuse())
    }
}

/// The move would stop at such a row, and keep those before it.
fn check_new_ids(incoming: &Collection<Document>, source: &str) -> Result<()> {
    let stages = [
        doc! {"$project": {"_id": 1}},
        doc! {"$lookup": {"from": source, "localField": "_id", "foreignField": "_id", "as": "found"}},
        doc! {"$match": {"found.0": {"$exists": true}}},
        doc! {"$limit": 1},
        doc! {"$project": {"_id": 1}},
    ];
    let Some(found) = incoming.aggregate(stages).run()?.next().transpose()? else { return Ok(()) };
    let id = found.get("_id").unwrap_or(&Bson::Null);
    Err(Error::new(format!("a document with the `_id` {id} is there already")).hint("use `mode: upsert` to update it"))
}

/// Turns the rows of one store into the documents that are moved.
struct Writer<'a> {
    names: &'a [String],
    key: &'a [usize],
    mode: Mode,
    examples: Examples<'a>,
    originals: Option<Originals>,
}

impl Writer<'_> {
    fn documents(&mut self, schema: &Schema, batch: &Batch) -> Result<Vec<Document>> {
        let (columns, mut documents) = (loaded(batch)?, Vec::new());
        for (row, new) in crate::bson::documents(schema, batch)?.into_iter().enumerate() {
            let given = if self.originals.is_some() { given_row(&columns, row) } else { Vec::new() };
            if self.mode == Mode::Upsert {
                documents.extend(self.updates(&given, new)?);
            } else {
                documents.push(self.whole(&given, new)?);
            }
        }
        Ok(documents)
    }

    fn whole(&mut self, given: &[Value], new: Document) -> Result<Document> {
        if let Some(originals) = &mut self.originals
            && let Some(stored) = originals.source_of(given)?
        {
            let fields = self.examples.restored(originals, &stored, given, &new);
            // Rows without an `_id` were made anew, and have an order of their own.
            return Ok(if new.contains_key("_id") { in_order_of(&stored, fields) } else { fields });
        }
        Ok(self.examples.new_document(new))
    }

    /// For each document with the row's key, its `_id` and the fields that change; or else a new document.
    fn updates(&self, given: &[Value], new: Document) -> Result<Vec<Document>> {
        let Some(originals) = &self.originals else { return Ok(vec![new]) };
        let matches = originals.with_key(given)?;
        if matches.is_empty() {
            let new = self.examples.new_document(new);
            self.key.iter().try_for_each(|&place| self.examples.check_key(&self.names[place], &new))?;
            return Ok(vec![new]);
        }
        let mut updates = Vec::new();
        for stored in matches {
            let is_changed = |(name, cell): &(String, Bson)| {
                let is_key = name == "_id" || self.key.iter().any(|&place| self.names[place] == *name);
                !is_key && stored.get(name) != Some(cell)
            };
            let fields = self.examples.restored(originals, &stored, given, &new);
            let mut changes: Document = fields.into_iter().filter(is_changed).collect();
            if let (false, Some(id)) = (changes.is_empty(), stored.get("_id")) {
                changes.insert("_id", id.clone());
                updates.push(changes);
            }
        }
        Ok(updates)
    }
}

impl Transaction for Moves {
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>> {
        let (names, mode, sources) = (names(schema), target.mode, self.sources(&target.table));
        let id = names.iter().position(|name| name == "_id");
        let key: Vec<usize> = if target.key.is_empty() { id.into_iter().collect() } else { target.key.clone() };
        if mode == Mode::Upsert && key.is_empty() {
            return Err(needs_key());
        }
        let mut examples = Examples::new(&names);
        let mut stored = self.stored(&sources, mode)?.map(|document| document.inspect(|found| examples.note(found)));
        let originals = if mode == Mode::Append {
            stored.try_for_each(|document| document.map(drop))?;
            None
        } else {
            let columns = schema.fields().iter().map(|field| Compared {
                name: field.name().clone(),
                shape: Shape::Unknown,
                is_searched: field.data_type().is_nested(),
            });
            Originals::collect(Box::new(Fields), columns.collect(), &key, batches, &mut stored)?
        };
        drop(stored);
        let mut writer = Writer { names: &names, key: &key, mode, examples, originals };
        let incoming = self.database.collection::<Document>(&format!("hil_incoming_{}", ObjectId::new()));
        self.database.create_collection(incoming.name()).run()?;
        let place = self.pending.len();
        self.pending.push(Move { incoming: incoming.clone(), count: 0, table: target.table.clone(), mode });
        for batch in batches {
            let documents = writer.documents(schema, batch)?;
            if !documents.is_empty() {
                self.pending[place].count += documents.len() as u64;
                incoming.insert_many(documents).run()?;
            }
        }
        if mode == Mode::Append && id.is_some() {
            sources.iter().try_for_each(|source| check_new_ids(&incoming, source))?;
        }
        Ok(None)
    }

    fn commit(&mut self) -> Result<()> {
        for Move { incoming, count, table, .. } in &self.pending {
            // After an election, the new primary may lack what only the old one had acknowledged.
            if incoming.count_documents(doc! {}).run()? != *count {
                return Err(Error::new(format!(
                    "the server has lost some of the rows for '{table}', so none is stored"
                )));
            }
        }
        for Move { incoming, table, mode, .. } in &self.pending {
            // To the server, an `_id` that becomes an equal number of another type is changed, which it refuses.
            let update = doc! {"$replaceWith": {"$mergeObjects": ["$$ROOT", "$$new", {"_id": "$_id"}]}};
            let stage = match mode {
                Mode::Replace => doc! {"$out": table},
                Mode::Append => doc! {"$merge": {"into": table, "whenMatched": "fail"}},
                Mode::Upsert => doc! {"$merge": {"into": table, "whenMatched": [update]}},
            };
            incoming.aggregate([stage]).allow_disk_use(true).run()?;
        }
        Ok(())
    }

    /// Each store is made as the user of its own URL.
    fn switch_to(&mut self, service: &Service, _: &Site, _: &str) -> Result<Fit> {
        if let Service::Mongo(url) = service
            && *url != self.url
        {
            (self.database, self.url) = (connect(url, Access::Write)?, url.clone());
        }
        Ok(Fit::Able)
    }
}

impl Drop for Moves {
    fn drop(&mut self) {
        // If the server is gone, they stay; the manual says so.
        let _ = self.pending.iter().try_for_each(|pending| pending.incoming.drop().run());
    }
}
