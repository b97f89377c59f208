//! Which database and which collections a URL means, by what the server says.

use std::collections::BTreeSet;

use bson::{Bson, Document, doc};
use itertools::Itertools;
use mongodb::sync::Database;

use super::{Access, collection_name, connect, pipeline};
use crate::{Result, Url};

/// A replica set by its members, which each of them knows, and any other server by its process.
fn identity(database: &Database, url: &Url) -> Result<String> {
    let mut command = database.run_command(doc! {"isMaster": 1});
    if let Some(preference) = database.selection_criteria() {
        command = command.selection_criteria(preference.clone());
    }
    let reply = command.run()?;
    let process = reply.get_document("topologyVersion").and_then(|version| version.get_object_id("processId"));
    let server = match (reply.get_array("hosts"), process) {
        (Ok(members), _) => members.iter().filter_map(Bson::as_str).sorted().join(","),
        (_, Ok(process)) => process.to_hex(),
        _ => url.address().rsplit('@').next().unwrap_or_default().to_lowercase(),
    };
    // The server allows no two databases that differ only in case.
    Ok(format!("mongodb {server} {:?}", database.name().to_lowercase()))
}

pub(in crate::database) fn database_identity(url: &Url) -> Result<String> {
    identity(&connect(url, Access::Write)?, url)
}

pub(in crate::database) fn table_written(url: &Url, table: &str) -> Result<String> {
    Ok(format!("{} {table:?}", database_identity(url)?))
}

pub(in crate::database) fn tables_read(url: &Url, name: Option<&str>, query: Option<&str>) -> Result<Vec<String>> {
    let (stages, database) = (pipeline(query)?, connect(url, Access::Read)?);
    let mut pending = vec![collection_name(&database, name)?];
    stages.iter().for_each(|stage| push_joined(stage, &mut pending));
    let mut names = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if names.insert(name.clone())
            && let Some(view) = view_definition(&database, &name)
        {
            pending.extend(view.get_str("viewOn").ok().map(str::to_owned));
            push_joined(&view, &mut pending);
        }
    }
    let database = identity(&database, url)?;
    Ok(names.iter().map(|name| format!("{database} {name:?}")).collect())
}

/// `None` for a collection, and for a user who may read a view but not its definition.
fn view_definition(database: &Database, name: &str) -> Option<Document> {
    let reply =
        database.run_command(doc! {"listCollections": 1, "filter": {"name": name, "type": "view"}}).run().ok()?;
    let first = reply.get_document("cursor").ok()?.get_array("firstBatch").ok()?.first()?;
    first.as_document()?.get_document("options").ok().cloned()
}

/// The collections that stages read, at any depth.
fn push_joined(document: &Document, names: &mut Vec<String>) {
    for (operator, operand) in document {
        let name = match (operator.as_str(), operand) {
            ("$lookup" | "$graphLookup", Bson::Document(stage)) => stage.get_str("from").ok(),
            ("$unionWith", Bson::Document(stage)) => stage.get_str("coll").ok(),
            ("$unionWith", name) => name.as_str(),
            _ => None,
        };
        names.extend(name.map(str::to_owned));
        let inner = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
        inner.iter().filter_map(Bson::as_document).for_each(|inner| push_joined(inner, names));
    }
}
