//! MongoDB.

mod identity;
mod restore;
mod write;

use std::time::Duration;

use bson::{Bson, Document, RawDocumentBuf, doc};
use hil_columns::Memory;
pub(super) use identity::{database_identity, table_written, tables_read};
use itertools::Itertools;
use mongodb::options::{ClientOptions, ReadConcern, Tls};
use mongodb::sync::{Client, Database};
pub(super) use write::begin;

use super::{Url, only_table};
use crate::document::Documents;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    /// Through the primary, and seeing all that it has, whatever the URL prefers for reading.
    Write,
}

fn connect(url: &Url, access: Access) -> Result<Database> {
    // The driver never sees the password as a part of the URL.
    let password = url.password()?;
    let mut options = ClientOptions::parse(url.to_string()).run()?;
    options.server_selection_timeout.get_or_insert(CONNECT_TIMEOUT);
    if access == Access::Write {
        options.selection_criteria = None;
        options.read_concern = Some(ReadConcern::local());
    }
    if let Some(login) = options
        .credential
        .as_mut()
        .filter(|login| login.mechanism != Some(mongodb::options::AuthMechanism::MongoDbX509))
    {
        login.password = password;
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

/// The server would give no rows for a collection that is not there.
fn collection_name(database: &Database, name: Option<&str>) -> Result<String> {
    let names = database.list_collection_names().authorized_collections(true).run()?;
    match name.filter(|name| names.iter().any(|known| known == name)) {
        Some(name) => Ok(name.to_owned()),
        None => only_table(name, names.into_iter().filter(|name| !name.starts_with("system.")).sorted().collect()),
    }
}

pub(super) fn read<'a>(
    url: &Url,
    name: Option<&str>,
    query: Option<&str>,
    memory: &'a Memory,
) -> Result<Documents<'a>> {
    let (pipeline, database) = (pipeline(query)?, connect(url, Access::Read)?);
    let name = collection_name(&database, name)?;
    let mut cursor = database.collection::<RawDocumentBuf>(&name).aggregate(pipeline).allow_disk_use(true).run()?;
    let (mut documents, mut number) = (Documents::new([], memory), 0_u64);
    while cursor.advance()? {
        number += 1;
        documents
            .push(&crate::bson::record(cursor.current()).map_err(|error| error.at(format!("document {number}")))?)?;
    }
    Ok(documents)
}
