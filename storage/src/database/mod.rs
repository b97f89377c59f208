//! Tables in SQLite, PostgreSQL, MongoDB, Hive and HBase.

#[cfg(feature = "hadoop")]
mod hadoop_identity;
#[cfg(feature = "hadoop")]
mod hbase;
#[cfg(feature = "hadoop")]
mod hive;
#[cfg(feature = "mongodb")]
mod mongodb;
mod originals;
#[cfg(feature = "postgres")]
mod postgres;
mod sql;
mod sqlite;
mod target;
#[cfg(feature = "hadoop")]
mod thrift;
mod transactions;
mod unchanged;

use std::fmt;
use std::path::PathBuf;

use arrow::datatypes::Schema;
use hil_columns::{Batch, Memory};
use target::Target;
pub use target::TargetTable;
pub(crate) use transactions::Transactions;
use transactions::{Fit, Site};

use crate::guard::guarded;
use crate::{Error, Format, Location, Mode, ReadOptions, Result, Table, Typed, Url, WriteOptions};

#[derive(Clone, PartialEq, Eq)]
enum Service {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Url),
    #[cfg(feature = "mongodb")]
    Mongo(Url),
    #[cfg(feature = "hadoop")]
    Hive(Url),
    #[cfg(feature = "hadoop")]
    HBase(Url),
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

    /// Gets ready to write `table` as another URL of the same database means it.
    fn switch_to(&mut self, _service: &Service, _site: &Site, _table: &str) -> Result<Fit> {
        Ok(Fit::Able)
    }
}

/// An opaque identity for each table that reading `location` would read, by what its server says: the same as
/// [`TargetTable::identity`] for a table that is written. It is empty for a location that is no database.
///
/// A view or a query gives the tables under it too, and a partitioned or inherited table its parts. A partition also
/// gives the tables that it is a part of, since to replace one of those is to replace it.
pub fn table_identity(
    location: &Location,
    format: Option<Format>,
    table: Option<&str>,
    query: Option<&str>,
) -> Result<Vec<String>> {
    if matches!(location, Location::Url(url) if !url.is_database()) {
        return Ok(Vec::new());
    }
    let identities = || match Database::at(location, location.format(format).ok().flatten(), table)? {
        Some(database) => {
            database.tables_read(table.or(database.table.as_deref()), query.or(database.query.as_deref()))
        }
        None => Ok(Vec::new()),
    };
    identities().map_err(|error: Error| error.in_file(location))
}

impl Database {
    /// `None` for a file that is not one. `table` is what the options name.
    pub fn at(location: &Location, format: Option<Format>, table: Option<&str>) -> Result<Option<Self>> {
        let mut url = match location {
            Location::File(path)
                if format == Some(Format::Sqlite)
                    && let Some(object) = crate::Object::at(path) =>
            {
                let error = Error::new(format!("an SQLite database cannot be used in {}", object.service()));
                return Err(error.hint("keep it on this machine"));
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
        let is_named = table.is_some();
        let [table, query, mode, key] = ["table", "query", "mode", "key"].map(|name| url.take(name));
        let in_path = match url.feature() {
            Some("mongodb") => url.take_collection(),
            Some("hadoop") => url.take_path(is_named || table.is_some()),
            _ => None,
        };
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
            #[cfg(feature = "hadoop")]
            (Some("hadoop"), ..) if url.scheme() == "hive" => Service::Hive(url),
            #[cfg(feature = "hadoop")]
            (Some("hadoop"), ..) => Service::HBase(url),
            _ => return Err(unsupported(&url)),
        };
        Ok(Some(Self { service, table: table.or(in_path), query, mode, key }))
    }

    /// The table and the query.
    fn rows<'a>(&'a self, options: &'a ReadOptions) -> (Option<&'a str>, Option<&'a str>) {
        (options.table.as_deref().or(self.table.as_deref()), options.query.as_deref().or(self.query.as_deref()))
    }

    /// Of a service whose columns are known before its rows are read.
    pub fn open(&self, options: &ReadOptions) -> Result<Typed> {
        match (&self.service, self.rows(options)) {
            #[cfg(feature = "hadoop")]
            (Service::Hive(url), (table, query)) => hive::open(url, table, query),
            #[cfg(feature = "hadoop")]
            (Service::HBase(url), (table, query)) => hbase::Scan::new(url, table, query, options)?.typed(),
            _ => Err(Error::new("this is a database, and not a file")),
        }
    }

    pub fn read(&self, options: &ReadOptions, memory: &Memory) -> Result<Table> {
        let (table, query) = self.rows(options);
        match &self.service {
            Service::Sqlite(path) => guarded("SQLite", || sqlite::read(path, sql::Rows::new(table, query)?, memory)),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => postgres::read(url, sql::Rows::new(table, query)?, memory),
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => mongodb::read(url, table, query, memory),
            #[cfg(feature = "hadoop")]
            Service::Hive(_) => return self.open(options)?.table(&options.nulls, memory),
            #[cfg(feature = "hadoop")]
            Service::HBase(url) => hbase::Scan::new(url, table, query, options)?.documents(self.key.as_deref(), memory),
        }?
        .table(&options.nulls)
    }

    fn tables_read(&self, table: Option<&str>, query: Option<&str>) -> Result<Vec<String>> {
        match &self.service {
            Service::Sqlite(path) => guarded("SQLite", || sqlite::tables_read(path, sql::Rows::new(table, query)?)),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => postgres::tables_read(url, sql::Rows::new(table, query)?),
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => mongodb::tables_read(url, table, query),
            #[cfg(feature = "hadoop")]
            Service::Hive(_) | Service::HBase(_) => table.into_iter().map(|table| self.table_written(table)).collect(),
        }
    }

    /// The identity of a table that need not exist yet.
    fn table_written(&self, table: &str) -> Result<String> {
        match &self.service {
            Service::Sqlite(path) => Ok(sqlite::table_written(path, table)),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => postgres::table_written(url, table),
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => mongodb::table_written(url, table),
            #[cfg(feature = "hadoop")]
            Service::Hive(url) => Ok(hadoop_identity::hive(url, table)),
            #[cfg(feature = "hadoop")]
            Service::HBase(url) => Ok(hadoop_identity::hbase(url, table)),
        }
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
        let mode = options.mode.or(mode.transpose()?.map(|&(_, mode)| mode));
        let key = match &options.key[..] {
            [] => self.key.iter().flat_map(|key| key.split(',')).map(|name| name.trim().to_owned()).collect(),
            key => key.to_vec(),
        };
        let target =
            Target { columns: options.columns.clone(), ..Target::new(table, mode.unwrap_or_default(), &key, schema)? };
        match self.service {
            #[cfg(feature = "hadoop")]
            Service::HBase(_) => hbase::target(target, mode),
            _ => Ok(target),
        }
    }

    /// Hive's and HBase's tables are never made here, so one that is missing or does not fit is known before a run.
    pub fn check(&self, target: &Target, schema: &Schema) -> Result<()> {
        match (&self.service, target, schema) {
            #[cfg(feature = "hadoop")]
            (Service::Hive(url), ..) => hive::check(url, target, schema),
            #[cfg(feature = "hadoop")]
            (Service::HBase(url), ..) => hbase::Puts::new(url)?.write(target, schema, &[]).map(drop),
            _ => Ok(()),
        }
    }
}

/// With links followed, and from the root.
fn sqlite(path: PathBuf) -> Service {
    Service::Sqlite(crate::identity(&path))
}

fn unsupported(url: &Url) -> Error {
    let scheme = url.scheme();
    match url.feature() {
        Some(feature) => Error::new(format!("this build of hil has no connector for `{scheme}://`"))
            .hint(format!("build it with Cargo's `--features {feature}`")),
        None => Error::new(format!("`{scheme}://` URLs are not supported")).hint(
            "name a file, or use `s3://`, `hdfs://`, `postgres://`, `mongodb://`, `hive://`, `hbase://` or `sqlite:`",
        ),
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

impl Service {
    fn has_transactions(&self) -> bool {
        match self {
            #[cfg(feature = "hadoop")]
            Self::Hive(_) | Self::HBase(_) => false,
            _ => true,
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => url.fmt(f),
            #[cfg(feature = "mongodb")]
            Self::Mongo(url) => url.fmt(f),
            #[cfg(feature = "hadoop")]
            Self::Hive(url) | Self::HBase(url) => url.fmt(f),
        }
    }
}
