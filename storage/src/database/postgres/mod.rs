//! PostgreSQL, by `COPY` both ways.

mod before;
mod cells;
mod connect;
mod identity;
mod passfile;
mod read;
mod settings;
mod tls;
mod write;

pub(super) use identity::{Session, site, table_written, tables_read};
use postgres::Client;
pub(super) use read::read;

use super::Url;
use crate::Result;

/// Whatever the server's own settings are. Rows come in one order, and times in UTC and ISO 8601.
const SETTINGS: &str = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3; \
    SET LOCAL synchronize_seqscans = off";

/// With a transaction open.
fn open(url: &Url, access: &str) -> Result<Client> {
    let mut client = connect::connect(url)?;
    client.batch_execute(&format!("BEGIN {access}; {SETTINGS}"))?;
    Ok(client)
}

/// `READ WRITE` would overrule a session that is meant to be read-only.
pub(super) fn begin(url: &Url) -> Result<Client> {
    open(url, "")
}
