//! MongoDB. A lone server has no transactions, so rows go to a collection of their own, and the server moves them last.

use std::time::Duration;

use bson::oid::ObjectId;
use bson::{Bson, Document, RawDocumentBuf, doc};
use itertools::Itertools;
use mongodb::options::{ClientOptions, Tls};
use mongodb::sync::{Client, Collection, Database};

use super::target::Target;
use super::{Transaction, Url, only_table};
use crate::document::Documents;
use crate::held::{Batch, Memory};
use crate::{Error, Mode, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        match &*error.kind {
            mongodb::error::ErrorKind::Command(refusal) => Self::new(format!("MongoDB says: {}", refusal.message)),
            mongodb::error::ErrorKind::InsertMany(own)
                if let Some(refusal) = own.write_errors.iter().flatten().next() =>
            {
                Self::new(format!("MongoDB says: {}", refusal.message))
            }
            mongodb::error::ErrorKind::ServerSelection { message, .. } => {
                let cause = message.rsplit_once("Kind: ").and_then(|(_, cause)| cause.split(", labels").next());
                Self::new(format!("cannot reach the server: {}", cause.unwrap_or(message)))
            }
            other => Self::new(other),
        }
    }
}

fn connect(url: &Url) -> Result<Database> {
    let mut options = ClientOptions::parse(url.to_string()).run()?;
    options.server_selection_timeout.get_or_insert(CONNECT_TIMEOUT);
    if let Some(login) = options
        .credential
        .as_mut()
        .filter(|login| login.mechanism != Some(mongodb::options::AuthMechanism::MongoDbX509))
    {
        login.password = url.password();
    }
    if let Some(Tls::Enabled(tls)) = &mut options.tls {
        for path in tls.ca_file_path.iter_mut().chain(&mut tls.cert_key_file_path) {
            *path = url.path(&path.to_string_lossy());
        }
    }
    let unnamed =
        || Error::new("the URL names no database").hint("write it as in 'mongodb://host/database.collection'");
    Client::with_options(options)?.default_database().ok_or_else(unnamed)
}

/// A filter, or else a pipeline, which must not write.
fn pipeline(query: Option<&str>) -> Result<Vec<Document>> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(format!("the query cannot be used: {cause}"))
            .hint(r#"write a filter or a pipeline as JSON, as in {"city": "Bath"}"#)
    };
    let json: serde_json::Value = serde_json::from_str(query.unwrap_or("{}")).map_err(|cause| unusable(&cause))?;
    let stage = |stage: Bson| match stage {
        Bson::Document(stage) if !stage.contains_key("$out") && !stage.contains_key("$merge") => Ok(stage),
        _ => Err(unusable(&"each stage must be an object, and none may write")),
    };
    match Bson::try_from(json).map_err(|cause| unusable(&cause))? {
        Bson::Array(stages) => stages.into_iter().map(stage).collect(),
        filter => Ok(vec![doc! {"$match": filter}, doc! {"$sort": {"_id": 1}}]),
    }
}

pub(super) fn read<'a>(
    url: &Url,
    name: Option<&str>,
    query: Option<&str>,
    memory: &'a Memory,
) -> Result<Documents<'a>> {
    let (pipeline, database) = (pipeline(query)?, connect(url)?);
    let names = database.list_collection_names().authorized_collections(true).run()?;
    // The server would give no rows for a collection that is not there.
    let name = match name.filter(|name| names.iter().any(|own| own == name)) {
        Some(name) => name.to_owned(),
        None => only_table(name, names.into_iter().filter(|name| !name.starts_with("system.")).sorted().collect())?,
    };
    let mut cursor = database.collection::<RawDocumentBuf>(&name).aggregate(pipeline).allow_disk_use(true).run()?;
    let (mut documents, mut number) = (Documents::new([], memory), 0_u64);
    while cursor.advance()? {
        number += 1;
        documents
            .push(&crate::bson::record(cursor.current()).map_err(|error| error.at(format!("document {number}")))?)?;
    }
    Ok(documents)
}

pub(super) struct Moves {
    database: Database,
    /// Each collection of incoming rows, with the pipeline that moves them.
    pending: Vec<(Collection<Document>, Vec<Document>)>,
}

pub(super) fn begin(url: &Url) -> Result<Moves> {
    Ok(Moves { database: connect(url)?, pending: Vec::new() })
}

/// Gives each row the `_id` of the document that has its key. `$merge` itself would need a unique index on that.
fn matched(table: &str, key: &[&String]) -> Result<Vec<Document>> {
    if let Some(name) = key.iter().find(|name| name.starts_with('$') || name.contains('.')) {
        return Err(Error::new(format!("`{name}` cannot be a key, since MongoDB would read it as a path")));
    }
    let key = key.iter().map(|name| format!("${name}")).collect_vec();
    Ok(vec![
        doc! {"$project": {"_id": 0, "key": &key, "row": "$$ROOT"}},
        doc! {"$unionWith": {"coll": table, "pipeline": [{"$project": {"_id": 0, "key": &key, "id": "$_id"}}]}},
        doc! {"$group": {"_id": "$key", "row": {"$max": "$row"}, "id": {"$min": "$id"}}},
        doc! {"$match": {"row": {"$ne": null}}},
        doc! {"$replaceWith": {"$mergeObjects": ["$row", {"_id": {"$ifNull": ["$id", "$row._id"]}}]}},
    ])
}

/// To the server, `1` and `'1'` are two keys, so every row would be added a second time.
fn check_key_type(key: &str, incoming: &Collection<Document>, target: &Collection<Document>) -> Result<()> {
    let types = |collection: &Collection<Document>| {
        let path = format!("${key}");
        let kind = doc! {"$cond": [{"$isNumber": &path}, "number", {"$type": &path}]};
        let found =
            collection.aggregate([doc! {"$match": {key: {"$ne": null}}}, doc! {"$group": {"_id": kind}}]).run()?;
        found.map(|found| Ok(found?.get_str("_id").unwrap_or_default().to_owned())).collect::<Result<Vec<_>>>()
    };
    let (ours, theirs) = (types(incoming)?, types(target)?);
    match ours.iter().find(|own| !theirs.contains(own)).zip(theirs.first()) {
        Some((ours, theirs)) => {
            Err(Error::new(format!("the key `{key}` has the type {ours} here, and {theirs} in the collection"))
                .hint("convert it first, as with `int(…)` or `text(…)`"))
        }
        None => Ok(()),
    }
}

impl Transaction for Moves {
    fn write(
        &mut self,
        target: &Target,
        schema: &arrow::datatypes::Schema,
        batches: &[Batch],
    ) -> Result<Option<Error>> {
        let (table, key) = (&target.table, target.key.iter().map(|&place| schema.field(place).name()).collect_vec());
        let pipeline = match target.mode {
            Mode::Replace => vec![doc! {"$out": table}],
            Mode::Append => vec![doc! {"$merge": {"into": table, "whenMatched": "fail"}}],
            Mode::Upsert if !key.is_empty() => [matched(table, &key)?, vec![doc! {"$merge": {"into": table}}]].concat(),
            Mode::Upsert if schema.index_of("_id").is_ok() => vec![doc! {"$merge": {"into": table}}],
            Mode::Upsert => return Err(super::target::needs_key()),
        };
        let incoming = self.database.collection(&format!("hil_incoming_{}", ObjectId::new()));
        self.database.create_collection(incoming.name()).run()?;
        self.pending.push((incoming.clone(), pipeline));
        for batch in batches {
            let documents = crate::bson::documents(schema, batch)?;
            if !documents.is_empty() {
                incoming.insert_many(documents).run()?;
            }
        }
        if target.mode == Mode::Upsert {
            let key = key.iter().map(|name| name.as_str()).chain(key.is_empty().then_some("_id"));
            key.into_iter().try_for_each(|name| check_key_type(name, &incoming, &self.database.collection(table)))?;
        }
        Ok(None)
    }

    fn commit(&mut self) -> Result<()> {
        let move_rows = |(incoming, pipeline): &(Collection<Document>, Vec<Document>)| {
            incoming.aggregate(pipeline.clone()).allow_disk_use(true).run().map(drop)
        };
        Ok(self.pending.iter().try_for_each(move_rows)?)
    }
}

impl Drop for Moves {
    fn drop(&mut self) {
        // If the server is gone, they stay; the manual says so.
        let _ = self.pending.iter().try_for_each(|(incoming, _)| incoming.drop().run());
    }
}
