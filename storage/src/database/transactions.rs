//! A run's open transactions: one for each database, however its URLs are spelt.

use arrow::datatypes::Schema;
use hil_columns::Batch;

use super::target::{self, Target};
use super::{Database, Service, Transaction, sqlite};
use crate::{Access, Error, Provisional, Result};

/// Where a URL leads, by what the server says.
#[derive(Clone)]
pub(super) struct Site {
    /// No other database has the same.
    pub database: String,
    #[cfg(feature = "postgres")]
    pub session: Option<super::postgres::Session>,
}

impl Site {
    pub fn new(database: String) -> Self {
        Self {
            database,
            #[cfg(feature = "postgres")]
            session: None,
        }
    }
}

/// How well an open transaction suits a table of its database.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(super) enum Fit {
    /// Its user has no right to the table.
    Unable,
    Able,
    /// It has locked the table, so any other would wait for ever.
    Required,
}

#[derive(Default)]
pub(crate) struct Transactions {
    open: Vec<(Service, Box<dyn Transaction>)>,
    /// What servers have answered so far.
    sites: Vec<(Service, Site)>,
    /// The services that have their rows for good.
    done: Vec<String>,
    #[cfg(feature = "hadoop")]
    filled: super::hive::Filled,
}

impl Transactions {
    pub fn write(
        &mut self,
        database: Database,
        target: &Target,
        schema: &Schema,
        batches: &[Batch],
        made: &mut Provisional,
        access: &Access,
    ) -> Result<Option<Error>> {
        target::check_keys(&target.key, schema, batches)?;
        let place = match self.shared(&database.service, &target.table)? {
            Some(place) => place,
            None => {
                let transaction = self.begin(&database.service, made, access)?;
                self.open.push((database.service, transaction));
                self.open.len() - 1
            }
        };
        self.open[place].1.write(target, schema, batches)
    }

    /// The open transaction that is to write this table.
    fn shared(&mut self, service: &Service, table: &str) -> Result<Option<usize>> {
        let site = self.site(service)?;
        let (mut best, mut best_fit) = (None, Fit::Unable);
        for place in 0..self.open.len() {
            let other = self.open[place].0.clone();
            if self.site(&other)?.database == site.database {
                let fit = self.open[place].1.switch_to(service, &site, table)?;
                if fit > best_fit {
                    (best, best_fit) = (Some(place), fit);
                }
            }
        }
        Ok(best)
    }

    fn site(&mut self, service: &Service) -> Result<Site> {
        // A file is asked each time, since it may have been made meanwhile.
        if !matches!(service, Service::Sqlite(_))
            && let Some((_, site)) = self.sites.iter().find(|(known, _)| known == service)
        {
            return Ok(site.clone());
        }
        let site = match service {
            Service::Sqlite(path) => Site::new(sqlite::file_identity(path)),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => super::postgres::site(url)?,
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => Site::new(super::mongodb::database_identity(url)?),
            // Their parameters say how to write, and they hold no locks.
            #[cfg(feature = "hadoop")]
            Service::Hive(url) | Service::HBase(url) => Site::new(url.to_string()),
        };
        self.sites.push((service.clone(), site.clone()));
        Ok(site)
    }

    fn begin(&self, service: &Service, made: &mut Provisional, access: &Access) -> Result<Box<dyn Transaction>> {
        let transaction: Box<dyn Transaction> = match service {
            Service::Sqlite(path) => Box::new(sqlite::begin(path, made, access)?),
            #[cfg(feature = "postgres")]
            Service::Postgres(url) => Box::new(super::postgres::begin(url)?),
            #[cfg(feature = "mongodb")]
            Service::Mongo(url) => Box::new(super::mongodb::begin(url)?),
            #[cfg(feature = "hadoop")]
            Service::Hive(url) => Box::new(super::hive::Inserts::new(url, self.filled.clone(), access.clone())),
            #[cfg(feature = "hadoop")]
            Service::HBase(url) => Box::new(super::hbase::Puts::new(url)?),
        };
        Ok(transaction)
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
