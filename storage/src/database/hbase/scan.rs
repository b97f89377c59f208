//! Reading an HBase table, a page at a time.

use std::collections::VecDeque;

use hil_columns::Memory;
use itertools::Itertools;

use super::{Gateway, Selector, check_family, endpoint, unescaped, usual_family};
use crate::database::thrift::{Endpoint, Value, check_parameters};
use crate::document::{self, Documents, Shape};
use crate::hadoop::datum::{self, Datum};
use crate::hadoop::types::{Column, Type};
use crate::import::spelt;
use crate::{Error, ReadOptions, Result, Typed, Url};

/// Pages start small, and grow while they stay under so many bytes.
const FIRST_PAGE_ROWS: usize = 16;
const PAGE_ROWS: usize = 2048;
const PAGE_BYTES: usize = 4 << 20;

const KEY: &str = "key";

struct Row {
    key: Vec<u8>,
    /// Each `family:qualifier` with its value, in order.
    cells: Vec<(Vec<u8>, Vec<u8>)>,
}

pub(in crate::database) struct Scan {
    endpoint: Endpoint,
    table: String,
    /// None stand for all.
    selectors: Vec<Selector>,
    family: Option<String>,
    /// The first key that is yet to be read, and the first that is not wanted. Empty for no limit.
    start: Vec<u8>,
    stop: Vec<u8>,
    /// How many more rows are wanted.
    limit: u64,
    gateway: Option<Gateway>,
    scanner: Option<Value>,
    page: VecDeque<Row>,
    page_rows: usize,
}

impl Scan {
    pub fn new(url: &Url, table: Option<&str>, query: Option<&str>, options: &ReadOptions) -> Result<Self> {
        let mut url = url.clone();
        let endpoint = endpoint(&mut url)?;
        let [start, stop, limit, family] = ["start", "stop", "limit", "family"].map(|name| url.take(name));
        check_parameters(&url, "`start`, `stop`, `limit`, `family`, `key`, `table`, `transport` and `protocol`")?;
        if query.is_some() {
            return Err(Error::new("HBase takes no query").hint("choose rows as in `?start=a&stop=n&limit=500`"));
        }
        let limit = limit.map_or(Ok(u64::MAX), |text| {
            text.parse().map_err(|_| Error::new(format!("the limit '{text}' is not a number of rows")))
        })?;
        let [start, stop] = [start, stop].map(|key| unescaped(&key.unwrap_or_default()));
        Ok(Self {
            endpoint,
            table: table
                .ok_or_else(|| Error::new("no table is named").hint("write `hbase://HOST:PORT/TABLE`"))?
                .to_owned(),
            selectors: options.columns.as_deref().map(Selector::list).transpose()?.unwrap_or_default(),
            family,
            start,
            stop,
            limit,
            gateway: None,
            scanner: None,
            page: VecDeque::new(),
            page_rows: FIRST_PAGE_ROWS,
        })
    }

    /// With the table's families.
    fn connect(&self) -> Result<(Gateway, Vec<String>)> {
        let mut gateway = Gateway::connect(&self.endpoint)?;
        let families = gateway.families(&self.table)?;
        self.selectors.iter().try_for_each(|selector| check_family(&selector.family, &families))?;
        Ok((gateway, families))
    }

    fn request(&self) -> [Value; 3] {
        // To the server, one column after its whole family would mean that column alone.
        let is_whole =
            |family: &String| self.selectors.iter().any(|selector| selector.is_wildcard && selector.family == *family);
        let column =
            |selector: &Selector| if is_whole(&selector.family) { selector.family.clone() } else { selector.column() };
        let scan = Value::of([
            (1, Value::string(&self.start)),
            (2, Value::string(&self.stop)),
            (4, Value::strings(self.selectors.iter().map(column).unique())),
            (5, Value::I32(self.limit.min(PAGE_ROWS as u64) as i32)),
        ]);
        [Value::string(&self.table), scan, Value::map(Vec::new())]
    }

    /// `false` at the end. A scanner that is lost is opened again after the last key that came.
    fn turn_page(&mut self) -> Result<bool> {
        let gateway = self.gateway.take().map_or_else(|| self.connect().map(|(gateway, _)| gateway), Ok)?;
        let (request, count) = (self.request(), Value::I32(self.limit.min(self.page_rows as u64) as i32));
        let rows = self.gateway.insert(gateway).persist(|client, is_new| {
            let scanner = self.scanner.take().filter(|_| !is_new);
            let scanner = scanner.map_or_else(|| client.call("scannerOpenWithScan", request.clone()), Ok)?;
            client.call("scannerGetList", [self.scanner.insert(scanner).clone(), count.clone()])
        })?;
        let Some(last) = rows.items().last() else { return Ok(false) };
        self.start = [last.field(1).bytes(), &[0]].concat();
        let mut size = 0;
        for row in rows.items() {
            let cells = row.field(2).entries().iter().map(|(column, cell)| (column.bytes(), cell.field(1).bytes()));
            let is_wanted = |column: &[u8]| {
                self.selectors.is_empty()
                    || self.selectors.iter().any(|selector| selector.qualifier_of(column).is_some())
            };
            let cells = cells.inspect(|(_, value)| size += value.len()).filter(|(column, _)| is_wanted(column));
            let cells = cells.map(|(column, value)| (column.to_vec(), value.to_vec())).sorted().collect_vec();
            self.page.extend((!cells.is_empty()).then(|| Row { key: row.field(1).bytes().into(), cells }));
        }
        self.page_rows = (PAGE_BYTES * rows.items().len() / size.max(1)).clamp(1, PAGE_ROWS.min(self.page_rows * 4));
        Ok(true)
    }

    fn next(&mut self) -> Result<Option<Row>> {
        let is_open = |scan: &Self| scan.limit > 0 && (scan.stop.is_empty() || scan.start < scan.stop);
        while self.page.is_empty() && is_open(self) && self.turn_page()? {}
        let row = self.page.pop_front().filter(|_| self.limit > 0);
        self.limit = if row.is_some() { self.limit - 1 } else { 0 };
        Ok(row)
    }

    /// The key and then each of the listed columns, as bytes. A wildcard is a map. It connects for the first row.
    pub fn typed(mut self) -> Result<Typed> {
        let column = |selector: &Selector| match selector.is_wildcard {
            true => Column::new(selector.column(), Type::Map(Box::new([Type::String, Type::Binary]))),
            false => Column::new(selector.column(), Type::Binary),
        };
        let columns = [Column::new(KEY, Type::Binary)].into_iter().chain(self.selectors.iter().map(column)).collect();
        Ok(datum::typed(columns, move || {
            let Some(Row { key, cells }) = self.next()? else { return Ok(None) };
            let value = |selector: &Selector| {
                let mut own = cells
                    .iter()
                    .filter_map(|(column, value)| Some((selector.qualifier_of(column)?, Datum::Bytes(value.clone()))));
                let pair = |(qualifier, value)| Datum::List(vec![Datum::Bytes(spelt(qualifier).into()), value]);
                if selector.is_wildcard {
                    Datum::List(own.map(pair).collect())
                } else {
                    own.next().unwrap_or_default().1
                }
            };
            Ok(Some([Datum::Bytes(key)].into_iter().chain(self.selectors.iter().map(value)).collect()))
        }))
    }

    /// The key, under the name `key`, and a column of text for each that any row has.
    pub fn documents<'a>(mut self, key: Option<&str>, memory: &'a Memory) -> Result<Documents<'a>> {
        let (gateway, families) = self.connect()?;
        self.gateway = Some(gateway);
        let (key, usual) = (key.unwrap_or(KEY), usual_family(self.family.as_ref(), &families)?);
        let name = |column: &[u8]| {
            let (family, qualifier) = column.split_at(memchr::memchr(b':', column).unwrap_or(0));
            let (family, qualifier) = (spelt(family), spelt(qualifier.get(1..).unwrap_or_default()));
            let is_plain = usual.as_ref() == Some(&family) && !qualifier.is_empty() && !qualifier.contains(':');
            if is_plain && qualifier != key { qualifier } else { format!("{family}:{qualifier}") }
        };
        let listed = self
            .selectors
            .iter()
            .filter(|selector| !selector.is_wildcard)
            .map(|selector| name(selector.column().as_bytes()));
        let columns = [key.to_owned()].into_iter().chain(listed).map(|name| (name, Shape::Text));
        let mut documents = Documents::new(columns, memory);
        while let Some(row) = self.next()? {
            let cells = row.cells.iter().map(|(column, value)| (name(column), value));
            let fields = [(key.to_owned(), &row.key)].into_iter().chain(cells);
            documents.push(&document::Value::of_fields(
                fields.map(|(name, value)| (name, document::Value::Text(spelt(value)))).collect(),
            )?)?;
        }
        Ok(documents)
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        // Otherwise the gateway holds it until it times out.
        if let (Some(Gateway { client: Some(client), .. }), Some(scanner)) = (&mut self.gateway, self.scanner.take()) {
            drop(client.call("scannerClose", [scanner]));
        }
    }
}
