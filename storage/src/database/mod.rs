//! Tables in SQLite, PostgreSQL, MongoDB, Hive and HBase.

#[cfg(feature = "hadoop")]
mod hbase;
#[cfg(feature = "hadoop")]
mod hive;
#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "postgres")]
mod postgres;
mod sql;
mod sqlite;
mod target;
#[cfg(feature = "hadoop")]
mod thrift;
#[cfg(feature = "postgres")]
mod tls;
mod url;

use std::fmt;
use std::path::PathBuf;

use arrow::datatypes::Schema;

use crate::guard::guarded;
use crate::held::{Batch, Memory};
use crate::{Error, Format, Location, Mode, Provisional, ReadOptions, Result, Table, Typed, WriteOptions};
use target::Target;
pub use url::Url;

#[derive(PartialEq, Eq)]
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

/// One spelling for a file, so that all its tables share a transaction.
fn sqlite(path: PathBuf) -> Service {
    Service::Sqlite(crate::identity(&path))
}

fn unsupported(url: &Url) -> Error {
    let scheme = url.scheme();
    match url.feature() {
        Some(feature) => Error::new(format!("this build of hil has no connector for `{scheme}://`"))
            .hint(format!("build it with the Cargo feature `{feature}`")),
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

/// One for each database that a run writes to.
#[derive(Default)]
pub(crate) struct Transactions {
    open: Vec<(Service, Box<dyn Transaction>)>,
    /// The services that have their rows for good.
    done: Vec<String>,
    #[cfg(feature = "hadoop")]
    filled: hive::Filled,
}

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
        let place = self.open.iter().position(|(service, _)| *service == database.service).unwrap_or(self.open.len());
        if place == self.open.len() {
            let transaction: Box<dyn Transaction> = match &database.service {
                Service::Sqlite(path) => Box::new(sqlite::begin(path, made)?),
                #[cfg(feature = "postgres")]
                Service::Postgres(url) => Box::new(postgres::begin(url)?),
                #[cfg(feature = "mongodb")]
                Service::Mongo(url) => Box::new(mongodb::begin(url)?),
                #[cfg(feature = "hadoop")]
                Service::Hive(url) => Box::new(hive::Inserts::new(url, self.filled.clone())),
                #[cfg(feature = "hadoop")]
                Service::HBase(url) => Box::new(hbase::Puts::new(url)?),
            };
            self.open.push((database.service, transaction));
        }
        self.open[place].1.write(target, schema, batches)
    }

    /// Those that have no transactions go first, since they are the likeliest to fail. This may be long, and may be
    /// interrupted.
    pub fn send(&mut self) -> Result<()> {
        self.commit_where(|service| !service.has_transactions())
    }

    pub fn commit(mut self) -> Result<()> {
        self.commit_where(Service::has_transactions)
    }

    fn commit_where(&mut self, is_due: fn(&Service) -> bool) -> Result<()> {
        let Self { open, done, .. } = self;
        for (service, transaction) in open.iter_mut().filter(|(service, _)| is_due(service)) {
            transaction.commit().map_err(|error| match &done[..] {
                [] => error.in_file(&service),
                done => error.in_file(&service).hint(format!("what was stored in {} is kept", done.join(", "))),
            })?;
            done.push(service.to_string());
        }
        Ok(())
    }
}
