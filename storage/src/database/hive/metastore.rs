//! The calls to Hive's metastore.

use std::path::PathBuf;

use hil_locations::site;
use itertools::Itertools;
use thrift::protocol::TType;

use super::filter::Filter;
use super::table::{Partition, Table};
use crate::database::thrift::{Client, Endpoint, Fault, Value, with_port};
use crate::hadoop::datum::Datum;
use crate::{Error, Result, Url};

const DEFAULT_PORT: u16 = 9083;
const PARTITIONS_AT_ONCE: usize = 300;

pub(super) struct Metastore(Client);

/// `hive.metastore.uris`, from the first `hive-site.xml` that the environment leads to.
fn configured() -> Result<Option<String>> {
    let folder =
        |name, inner| std::env::var_os(name).map(|folder| PathBuf::from(folder).join(inner).join("hive-site.xml"));
    let files = [folder("HIVE_CONF_DIR", ""), folder("HIVE_HOME", "conf"), folder("HADOOP_CONF_DIR", "")];
    let Some(path) = files.into_iter().flatten().find(|path| path.exists()) else { return Ok(None) };
    site::property(&[path], &["hive.metastore.uris", "metastore.thrift.uris"])
}

impl Metastore {
    /// To the first that answers, where several are listed with commas.
    pub fn connect(url: &Url) -> Result<Self> {
        let named =
            Some(url.address().to_owned()).filter(|address| !address.is_empty()).or(std::env::var("HIL_HIVE").ok());
        let mut client = Err(Error::new("no Hive metastore is named")
            .hint("write `hive://HOST:PORT/DATABASE.TABLE`, set HIL_HIVE to HOST:PORT, or set HIVE_CONF_DIR"));
        let listed = named.map_or_else(configured, |named| Ok(Some(named)))?.unwrap_or_default();
        for address in listed
            .split(',')
            .map(|uri| uri.rsplit("://").next().unwrap_or(uri).trim())
            .filter(|address| !address.is_empty())
        {
            let endpoint = Endpoint {
                name: "the Hive metastore",
                address: with_port(address.trim_end_matches('/'), DEFAULT_PORT),
                is_framed: false,
                is_compact: false,
                advice: "the address is that of `hive.metastore.uris`, usually at port 9083, and not HiveServer2's",
            };
            client = client.or_else(|_| endpoint.connect());
        }
        let mut client = client?;
        // The metastore makes folders as this user.
        let user = ["HADOOP_USER_NAME", "USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        if let Some(user) = user {
            client.call("set_ugi", [Value::string(user), Value::strings([""; 0])])?;
        }
        Ok(Self(client))
    }

    /// `name` is `database.table`, or a table of `default`.
    pub fn table(&mut self, name: Option<&str>) -> Result<Table> {
        const NO_SUCH_OBJECT: i16 = 2;
        // Without this, the metastore would refuse such a table before hil can say why.
        const KNOWS_INSERT_ONLY_TABLES: i32 = 2;
        let name =
            name.ok_or_else(|| Error::new("no table is named").hint("write `hive://HOST:PORT/DATABASE.TABLE`"))?;
        let (database, table) = name.split_once(['.', '/']).unwrap_or(("default", name));
        let names = [database, table].map(|name| Value::string(name.to_lowercase()));
        let abilities = Value::of([(1, Value::List(TType::I32, vec![Value::I32(KNOWS_INSERT_ONLY_TABLES)]))]);
        // Hive 4 has only the first of these, and Hive before 2.3 only the second.
        let found = match self.0.call("get_table_req", [Value::of((1..).zip(names.clone())).with(3, abilities)]) {
            Err(Fault::UnknownMethod(_)) => self.0.call("get_table", names),
            found => found.map(|result| result.field(1).clone()),
        };
        match found {
            Err(Fault::Raised(NO_SUCH_OBJECT, _)) => Err(Error::new(format!("there is no table '{database}.{table}'"))),
            found => Table::new(found?),
        }
    }

    /// Those that there are of `names`, in name order.
    pub fn partitions(&mut self, table: &Table, names: &[String]) -> Result<Vec<Partition>> {
        let mut partitions = Vec::new();
        for names in names.chunks(PARTITIONS_AT_ONCE) {
            let found =
                self.0.call("get_partitions_by_names", table.names().into_iter().chain([Value::strings(names)]))?;
            partitions.extend(found.items().iter().map(|item| table.partition(item.clone())));
        }
        let partitions: Vec<Partition> = partitions.into_iter().try_collect()?;
        Ok(partitions.into_iter().sorted_by(|a, b| a.name.cmp(&b.name)).collect())
    }

    /// In name order. A table that has no partitions is its own.
    pub fn chosen(&mut self, table: &Table, filter: Option<&Filter>) -> Result<Vec<Partition>> {
        if table.keys.is_empty() {
            return Ok(vec![table.whole()?]);
        }
        let all = self.listed(table)?.into_iter();
        let names = all.filter(|(_, values)| filter.is_none_or(|filter| filter.holds(values))).map(|(name, _)| name);
        self.partitions(table, &names.collect_vec())
    }

    /// The name and the values of each partition.
    pub fn listed(&mut self, table: &Table) -> Result<Vec<(String, Vec<Datum>)>> {
        let all = self.0.call("get_partition_names", table.names().into_iter().chain([Value::I16(-1)]))?;
        all.items().iter().map(|name| Ok((name.text(), table.values_in(&name.text())?))).collect()
    }

    /// Or later. One that does not answer is taken to be older.
    pub fn is_hive_4(&mut self) -> bool {
        let version = self.0.call("getVersion", Vec::<Value>::new()).map(|version| version.text()).unwrap_or_default();
        version.split('.').next().and_then(|major| major.parse::<u32>().ok()).is_some_and(|major| major >= 4)
    }

    /// All or none.
    pub fn add(&mut self, partitions: Vec<Value>) -> Result<()> {
        if !partitions.is_empty() {
            self.0.call("add_partitions", [Value::structs(partitions)])?;
        }
        Ok(())
    }

    /// Hive answers `count(*)` from its statistics, for as long as they claim to be right.
    pub fn forget_statistics(&mut self, table: &Table, partition: &Partition) -> Result<()> {
        const STATISTICS: [&str; 5] = ["COLUMN_STATS_ACCURATE", "numRows", "rawDataSize", "numFiles", "totalSize"];
        let (method, field) = if table.keys.is_empty() { ("alter_table", 9) } else { ("alter_partition", 7) };
        let (stale, kept): (Vec<_>, Vec<_>) = partition
            .record
            .field(field)
            .entries()
            .iter()
            .cloned()
            .partition(|(name, _)| STATISTICS.contains(&&*name.text()));
        if !stale.is_empty() {
            self.0.call(
                method,
                table.names().into_iter().chain([partition.record.clone().with(field, Value::map(kept))]),
            )?;
        }
        Ok(())
    }
}
