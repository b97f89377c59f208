//! Tables in SQLite, PostgreSQL and MongoDB.

#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "postgres")]
mod postgres;
mod sql;
mod sqlite;
mod target;
#[cfg(feature = "postgres")]
mod tls;
mod url;

use std::fmt;
use std::path::PathBuf;

use arrow::datatypes::Schema;

use crate::guard::guarded;
use crate::held::{Batch, Memory};
use crate::{Error, Format, Location, Mode, Provisional, ReadOptions, Result, Table, WriteOptions};
use target::Target;
pub use url::Url;

#[derive(PartialEq, Eq)]
enum Service {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Url),
    #[cfg(feature = "mongodb")]
    Mongo(Url),
}

/// With what its URL says of the rows, which options outrank.
pub(crate) struct Database {
    service: Service,
    table: Option<String>,
    query: Option<String>,
    mode: Option<String>,
    key: Option<String>,
}

/// An open transaction. Dropping it undoes what was written.
trait Transaction {
    /// Returns a warning, if there is one.
    fn write(&mut self, target: &Target, schema: &Schema, batches: &[Batch]) -> Result<Option<Error>>;
    fn commit(&mut self) -> Result<()>;
}

impl Database {
    /// `None` for a file that is not one.
    pub fn at(location: &Location, format: Option<Format>) -> Result<Option<Self>> {
        let mut url = match location {
            Location::File(path) if format == Some(Format::Sqlite) && crate::Object::at(path).is_some() => {
                return Err(Error::new("an SQLite database cannot be used in S3").hint("keep it on this machine"));
            }
            Location::File(path) if format == Some(Format::Sqlite) => {
                return Ok(Some(Self {
                    service: sqlite(path.clone()),
                    table: None,
                    query: None,
                    mode: None,
                    key: None,
                }));
            }
            Location::Url(url) => url.clone(),
            _ => return Ok(None),
        };
        let collection = (url.feature() == Some("mongodb")).then(|| url.take_collection()).flatten();
        let [table, query, mode, key] = ["table", "query", "mode", "key"].map(|name| url.take(name));
        let service = match (url.feature(), url.file(), url.parameters()) {
            (_, Some(path), []) => sqlite(path),
            (_, Some(_), [other, ..]) => {
                return Err(Error::new(format!("there is no parameter `{other}`"))
                    .hint("the parameters are `table`, `query`, `mode` and `key`"));
            }
            #[cfg(feature = "postgres")]
            (Some("postgres"), ..) => Service::Postgres(url),
            #[cfg(feature = "mongodb")]
            (Some("mongodb"), ..) => Service::Mongo(url),
            _ => return Err(unsupported(&url)),
        };
        Ok(Some(Self { service, table: table.or(collection), query, mode, key }))
    }

    pub fn read(&self, options: &ReadOptions, memory: &Memory) -> Result<Table> {
        let table = options.table.as_deref().or(self.table.as_deref());
        let query = options.query.as_deref().or(self.query.as_deref());
        match &self.service {
            Service::Sqlite(path) => guarded("SQLite", || sqlite::read(path, sql::Rows::new(table, query)?, memory)),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => postgres::read(url, sql::Rows::new(table, query)?, memory),
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => mongodb::read(url, table, query, memory),
        }?
        .table(&options.nulls)
    }

    /// Where the relation `name` goes. A table that is not named takes that name, in lower case.
    pub fn target(&self, name: &str, schema: &Schema, options: &WriteOptions) -> Result<Target> {
        if self.query.is_some() {
            return Err(Error::new("rows cannot be stored into a query").hint("name a table"));
        }
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let table = options.table.clone().or(self.table.clone()).or(is_plain.then(|| name.to_lowercase()));
        let table = table.ok_or_else(|| Error::new("the table has no name").hint("give it one with `table:`"))?;
        let mode = self.mode.as_ref().map(|written| {
            let mode = Mode::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(written));
            mode.ok_or_else(|| Error::new(format!("the mode '{written}' is not one of 'replace', 'append', 'upsert'")))
        });
        let mode = options.mode.or(mode.transpose()?.map(|&(_, mode)| mode)).unwrap_or_default();
        let key = match &options.key[..] {
            [] => self.key.iter().flat_map(|key| key.split(',')).map(|name| name.trim().to_owned()).collect(),
            key => key.to_vec(),
        };
        Target::new(table, mode, &key, schema)
    }
}

/// One spelling for a file, so that all its tables share a transaction.
fn sqlite(path: PathBuf) -> Service {
    Service::Sqlite(crate::identity(&path))
}

fn unsupported(url: &Url) -> Error {
    let scheme = url.scheme();
    match url.feature() {
        Some(feature) => Error::new(format!("this build of hil has no connector for `{scheme}://`"))
            .hint(format!("build it with the Cargo feature `{feature}`")),
        None => Error::new(format!("`{scheme}://` URLs are not supported"))
            .hint("name a file, an object by `s3://`, or a database by `postgres://`, `mongodb://` or `sqlite:`"),
    }
}

/// For a database whose table is not named, or is not there. One with a single table needs no name.
fn only_table(wanted: Option<&str>, tables: Vec<String>) -> Result<String> {
    let error = match (wanted, &tables[..]) {
        (None, [only]) => return Ok(only.clone()),
        (None, []) => return Err(Error::new("the database has no tables")),
        (None, _) => Error::new("the database has several tables, and none is named"),
        (Some(wanted), _) => Error::new(format!("there is no table '{wanted}'")),
    };
    let shown = &tables[..tables.len().min(20)];
    Err(if shown.is_empty() { error } else { error.hint(format!("`table:` can name '{}'", shown.join("', '"))) })
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => url.fmt(f),
            #[cfg(feature = "mongodb")]
            Self::Mongo(url) => url.fmt(f),
        }
    }
}

/// One for each database that a run writes to.
#[derive(Default)]
pub(crate) struct Transactions(Vec<(Service, Box<dyn Transaction>)>);

impl Transactions {
    pub fn write(
        &mut self,
        database: Database,
        target: &Target,
        schema: &Schema,
        batches: &[Batch],
        made: &mut Provisional,
    ) -> Result<Option<Error>> {
        target::check_keys(&target.key, schema, batches)?;
        let place = self.0.iter().position(|(service, _)| *service == database.service).unwrap_or(self.0.len());
        if place == self.0.len() {
            let transaction: Box<dyn Transaction> = match &database.service {
                Service::Sqlite(path) => Box::new(sqlite::begin(path, made)?),
                #[cfg(feature = "postgres")]
                Service::Postgres(url) => Box::new(postgres::begin(url)?),
                #[cfg(feature = "mongodb")]
                Service::Mongo(url) => Box::new(mongodb::begin(url)?),
            };
            self.0.push((database.service, transaction));
        }
        self.0[place].1.write(target, schema, batches)
    }

    pub fn commit(self) -> Result<()> {
        let mut done: Vec<String> = Vec::new();
        for (service, mut transaction) in self.0 {
            transaction.commit().map_err(|error| match &done[..] {
                [] => error.in_file(&service),
                done => error.in_file(&service).hint(format!("what was stored in {} is kept", done.join(", "))),
            })?;
            done.push(service.to_string());
        }
        Ok(())
    }
}
