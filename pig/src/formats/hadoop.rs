//! From the arguments of Hive's and HBase's classes to the URLs and options that `hil_storage` takes.

use std::path::Path;

use hil_lang::Diagnostic;
use hil_lang::pig::ast::{Column, Expr, ExprKind};
use hil_lang::pig::{Field, Type};
use hil_storage::{Location, Url};
use hil_transform::failure::{Result, fail};
use itertools::Itertools;

use super::options::Options;

/// A class whose path is the name of a table.
#[derive(Clone, Debug)]
pub struct Service {
    scheme: &'static str,
    /// For its URL.
    parameters: Vec<(&'static str, String)>,
}

impl Service {
    /// `HCatLoader`, or `HCatStorer` with its partition.
    pub(super) fn hive(partition: Option<&str>) -> Self {
        let partition = partition.filter(|text| !text.trim().is_empty());
        Self { scheme: "hive", parameters: partition.map(|text| ("partition", text.to_owned())).into_iter().collect() }
    }

    /// `metastore` is what the script has `SET`.
    pub(crate) fn locate(&self, path: &str, metastore: Option<&str>) -> Result<Location> {
        let url = Url::parse(path, Path::new("")).or_else(|| {
            let hosts = metastore.filter(|_| self.scheme == "hive").unwrap_or_default().replace("thrift://", "");
            Url::parse(&format!("{}://{}/{path}", self.scheme, hosts.replace(['/', ' '], "")), Path::new(""))
        });
        match url.filter(|url| url.scheme() == self.scheme) {
            Some(url) => {
                Ok(Location::Url(self.parameters.iter().fold(url, |url, (name, value)| url.with(name, value))))
            }
            None => {
                fail(Diagnostic::error(format!("this must be the name of a table, or start with `{}://`", self.scheme)))
            }
        }
    }
}

/// The arguments of `HBaseStorage`.
pub(super) struct HBase {
    pub service: Service,
    /// With spaces between them.
    pub columns: String,
    pub loads_key: bool,
}

impl HBase {
    /// A `STORE` may share a `DEFINE` with a `LOAD`, and so passes over the options that choose rows.
    pub fn new(options: &Options, is_loading: bool) -> Result<Self> {
        options.count(1, 2)?;
        let (mut parameters, mut loads_key, mut delimiter, mut keeps_spaces) = (Vec::new(), false, ",", false);
        let written = options.get(1).unwrap_or_default().split_whitespace();
        let mut words = written.flat_map(|word| word.splitn(if word.starts_with('-') { 2 } else { 1 }, '=')).peekable();
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-');
            if matches!(name, "loadKey" | "noWAL") {
                let truth = words.next_if(|word| !word.starts_with('-'));
                loads_key |= name == "loadKey" && truth.is_none_or(|truth| truth.eq_ignore_ascii_case("true"));
                continue;
            }
            // The key that comes next after `k` is `k` and a zero byte.
            match (name, words.next()) {
                ("gte", Some(key)) => parameters.push(("start", key.to_owned())),
                ("gt", Some(key)) => parameters.push(("start", format!(r"{key}\x00"))),
                ("lt", Some(key)) => parameters.push(("stop", key.to_owned())),
                ("lte", Some(key)) => parameters.push(("stop", format!(r"{key}\x00"))),
                ("limit", Some("-1")) => {}
                ("limit", Some(count)) => parameters.push(("limit", count.to_owned())),
                ("delim", Some(mark)) => delimiter = mark,
                ("ignoreWhitespace", Some(truth)) => keeps_spaces = truth.eq_ignore_ascii_case("false"),
                ("caching" | "cacheBlocks", Some(_)) => {}
                ("caster", Some(class)) if class.ends_with("Utf8StorageConverter") => {}
                ("caster", Some(class)) => {
                    return options.refuse(format!("keeps values as text, and has no caster `{class}`"));
                }
                _ => {
                    return options.refuse(format!(
                        "cannot use '{word}'; it takes -loadKey, and -gt, -gte, -lt, -lte, -limit and -delim with a value"
                    ));
                }
            }
        }
        if !parameters.iter().map(|(name, _)| name).all_unique() {
            return options.refuse("takes one lower bound, one upper bound and one limit at most");
        }
        let columns = options.get(0).unwrap_or_default().split(delimiter);
        let columns = columns
            .map(|column| if keeps_spaces { column.trim().replace(' ', r"\x20") } else { column.to_owned() })
            .join(" ");
        parameters.retain(|_| is_loading);
        Ok(Self { service: Service { scheme: "hbase", parameters }, columns, loads_key })
    }
}

/// A query for the partitions in which `condition` may hold, if it rules any out. `keys` are the places of their fields.
pub(super) fn partition_query(condition: &Expr, fields: &[Field], keys: &[(usize, String)]) -> Option<String> {
    let query = |condition| partition_query(condition, fields, keys);
    let comparison = |column: &Expr, operator: &str, value: &Expr| {
        let is_meant = |place: usize| match &column.kind {
            ExprKind::Column(Column::Name(name)) => fields[place].name.as_ref() == Some(name),
            ExprKind::Column(Column::Position(own)) => *own == place,
            _ => false,
        };
        let (place, name) = keys.iter().find(|(place, _)| is_meant(*place))?;
        match (&fields[*place].ty, &value.kind) {
            // Beyond ASCII, Java does not order texts by their bytes.
            (Type::Text, ExprKind::Literal(text, Type::Text)) if text.is_ascii() || operator.ends_with("==") => {
                Some(format!("{name} {operator} '{}'", text.replace('\'', "''")))
            }
            (Type::Int | Type::Long, ExprKind::Literal(number, Type::Int | Type::Long)) => {
                Some(format!("{name} {operator} {}", number.parse::<i64>().ok()?))
            }
            _ => None,
        }
    };
    let any = |parts: Option<Vec<String>>| parts.map(|parts| format!("({})", parts.join(" or ")));
    match &condition.kind {
        ExprKind::And(parts) => Some(parts.iter().filter_map(query).join(" and ")).filter(|all| !all.is_empty()),
        ExprKind::Or(parts) => any(parts.iter().map(query).collect()),
        ExprKind::In(column, values) => any(values.iter().map(|value| comparison(column, "==", value)).collect()),
        ExprKind::Binary(operator, left, right) => {
            const TURNED: [(&str, &str); 6] =
                [("==", "=="), ("!=", "!="), ("<", ">"), ("<=", ">="), (">", "<"), (">=", "<=")];
            let (_, turned) = TURNED.iter().find(|(known, _)| known == operator)?;
            comparison(left, operator, right).or_else(|| comparison(right, turned, left))
        }
        _ => None,
    }
}
