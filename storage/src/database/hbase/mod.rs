//! HBase, through its Thrift gateway.

mod puts;
mod scan;

use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
pub(super) use puts::{Puts, target};
use regex::bytes::{Captures, Regex};
pub(super) use scan::Scan;

use super::thrift::{Client, Endpoint, Fault, Value, with_port};
use super::{Url, only_table};
use crate::{Error, Result};

const DEFAULT_PORT: u16 = 9090;

/// How long to wait before each new try, once a gateway has answered.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4)];

/// Takes the parameters that say how to reach the gateway.
fn endpoint(url: &mut Url) -> Result<Endpoint> {
    if url.address().is_empty() {
        let unnamed = |_| {
            Error::new("no HBase gateway is named")
                .hint("write `hbase://HOST:PORT/TABLE`, or set HIL_HBASE to HOST:PORT")
        };
        let named = std::env::var("HIL_HBASE").map_err(unnamed)?;
        url.join_server(&named);
    }
    let mut chosen = |name: &str, [usual, other]: [&str; 2]| match url.take(name) {
        Some(own) if own != usual && own != other => {
            Err(Error::new(format!("the {name} '{own}' is not one of '{usual}', '{other}'")))
        }
        own => Ok(own.is_some_and(|given| given == other)),
    };
    Ok(Endpoint {
        name: "HBase's Thrift gateway",
        is_framed: chosen("transport", ["buffered", "framed"])?,
        is_compact: chosen("protocol", ["binary", "compact"])?,
        address: with_port(url.address(), DEFAULT_PORT),
        advice: "start it with `hbase thrift`; if it has -framed or -compact, add `?transport=framed&protocol=compact`",
    })
}

struct Gateway {
    endpoint: Endpoint,
    client: Option<Client>,
}

impl Gateway {
    fn connect(endpoint: &Endpoint) -> Result<Self> {
        Ok(Self { client: Some(endpoint.connect()?), endpoint: endpoint.clone() })
    }

    fn client(&mut self) -> std::result::Result<&mut Client, Fault> {
        let client = self.client.take().map_or_else(|| self.endpoint.connect(), Ok).map_err(Fault::Lost)?;
        Ok(self.client.insert(client))
    }

    /// In name order.
    fn families(&mut self, table: &str) -> Result<Vec<String>> {
        let client = self.client()?;
        let names = client.call("getTableNames", [])?.items().iter().map(Value::text).collect_vec();
        if !names.iter().any(|name| name == table.strip_prefix("default:").unwrap_or(table)) {
            only_table(Some(table), names)?;
        }
        let families = client.call("getColumnDescriptors", [Value::string(table)])?;
        Ok(families.entries().iter().map(|(name, _)| name.text().trim_end_matches(':').to_owned()).sorted().collect())
    }

    /// `work` must be safe to do again. It is told whether the connection is new.
    fn persist<T>(&mut self, mut work: impl FnMut(&mut Client, bool) -> std::result::Result<T, Fault>) -> Result<T> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let is_new = self.client.is_none();
            match (self.client().and_then(|client| work(client, is_new)), pauses.next()) {
                (Err(_), Some(pause)) => {
                    self.client = None;
                    std::thread::sleep(pause);
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }
}

/// As in HBase's shell, `\x00` is a byte.
fn unescaped(text: &str) -> Vec<u8> {
    static BYTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\x([0-9a-fA-F]{2})").expect("it is valid"));
    BYTE.replace_all(text.as_bytes(), |byte: &Captures| hex::decode(&byte[1]).unwrap_or_default()).into_owned()
}

/// One of a list of columns.
#[derive(Clone)]
struct Selector {
    family: String,
    /// Or, of a wildcard, how its qualifiers start.
    qualifier: String,
    is_wildcard: bool,
}

impl Selector {
    /// As in `info:name info:city tags:*`. A family alone is all its columns.
    fn list(text: &str) -> Result<Vec<Self>> {
        let selector = |word: &str| {
            let (family, qualifier) = word.split_once(':').unwrap_or((word, ""));
            let is_wildcard = qualifier.is_empty() || qualifier.ends_with('*');
            let qualifier =
                String::from_utf8_lossy(&unescaped(qualifier.strip_suffix('*').unwrap_or(qualifier))).into_owned();
            Self { family: family.to_owned(), qualifier, is_wildcard }
        };
        let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
        let all = words.map(selector).collect_vec();
        if all.is_empty() { Err(Error::new("the list of columns is empty")) } else { Ok(all) }
    }

    fn column(&self) -> String {
        format!("{}:{}", self.family, self.qualifier)
    }

    /// The qualifier of `column`, if that is selected.
    fn qualifier_of<'a>(&self, column: &'a [u8]) -> Option<&'a [u8]> {
        let own = column.strip_prefix(self.family.as_bytes())?.strip_prefix(b":")?;
        let wanted = self.qualifier.as_bytes();
        (own == wanted || self.is_wildcard && own.starts_with(wanted)).then_some(own)
    }
}

fn check_family(family: &str, families: &[String]) -> Result<()> {
    if families.iter().any(|known| known == family) {
        return Ok(());
    }
    Err(Error::new(format!("the table has no column family '{family}'"))
        .hint(format!("it has '{}'", families.join("', '"))))
}

/// The family of the columns that are named without one: that which is `given`, or else the table's only one.
fn usual_family(given: Option<&String>, families: &[String]) -> Result<Option<String>> {
    given.iter().try_for_each(|family| check_family(family, families))?;
    Ok(given.or(families.iter().exactly_one().ok()).cloned())
}
