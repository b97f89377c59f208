//! JSON and JSON Lines, nested.

use std::io::{self, Write};
use std::sync::LazyLock;

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::Schema;
use hil_columns::{Batch, Memory, batch_len};
use hil_locations::loaded;
use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::document::Documents;
pub use crate::document::Value;
use crate::limits::{MAX_DEPTH, MAX_RECORD_BYTES, too_long};
use crate::render::push_json;
use crate::text::Text;
use crate::{Error, Format, Location, ReadOptions, Result, Table};

const WINDOW_BYTES: usize = 1 << 20;

/// How many times its own size a record takes in memory.
const GROWTH: usize = 8;

/// Takes an array of records, records one after another, or a record that wraps such an array.
pub(crate) fn read(location: &Location, options: &ReadOptions, documents: &mut Documents) -> Result<()> {
    static WRAPPER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\{\s*"(?:[^"\\]|\\.)*"\s*:\s*\[\s*\{"#).expect("it is valid"));
    let (file, memory) = (location.lasting()?, documents.memory());
    let start = || {
        let text = Text::new(file.bytes()?, options.encoding.as_deref())?;
        let mut scanner = Scanner { text, at: 0, columns_before: 0, records: 0, memory };
        scanner.peek()?.map(|_| scanner).ok_or_else(|| Error::new("the file is empty"))
    };
    let mut scanner = start()?;
    if options.record.is_none() && WRAPPER.is_match(&scanner.text.window[scanner.at..]) {
        // Only its end shows whether the record has other fields, or others follow it.
        let mut unwrapped = documents.clone();
        if scanner.sole_field(&mut unwrapped)? {
            *documents = unwrapped;
            return Ok(());
        }
        scanner = start()?;
    }
    while scanner.peek()?.is_some() {
        match &options.record {
            Some(field) => scanner.field(field, documents)?,
            None => scanner.records(documents)?,
        }
    }
    Ok(())
}

/// A record, or an array of them, from a text that is in memory.
pub fn parse(text: &str) -> Result<Table> {
    let records = match Value::of_json(text.strip_prefix('\u{feff}').unwrap_or(text), MAX_DEPTH + 1)? {
        Value::List(records) => records,
        record => vec![record],
    };
    table(records, |record, documents| push(&record, documents))
}

/// A table of any values that serialise as objects.
pub fn serialised<T: Serialize>(records: impl IntoIterator<Item = T>) -> Result<Table> {
    table(records, |record, documents| {
        push(&Value::of_json(&serde_json::to_string(&record).map_err(Error::new)?, MAX_DEPTH)?, documents)
    })
}

fn push(record: &Value, documents: &mut Documents) -> Result<()> {
    if let Value::Record(_) = record { documents.push(record) } else { Err(not_a_record()) }
}

fn table<T>(records: impl IntoIterator<Item = T>, add: impl Fn(T, &mut Documents) -> Result<()>) -> Result<Table> {
    let memory = Memory::default();
    let mut documents = Documents::new([], &memory);
    for (record, number) in records.into_iter().zip(1_u64..) {
        add(record, &mut documents).map_err(|error| error.at(format!("record {number}")))?;
    }
    documents.table(&ReadOptions::default().nulls)
}

/// Each row as the text of an object.
pub fn objects(schema: &Schema, columns: Vec<ArrayRef>) -> Result<impl Iterator<Item = String> + use<>> {
    let rows = columns.first().map_or(0, |column| column.len());
    let records = StructArray::try_new_with_length(schema.fields().clone(), columns, None, rows)?;
    Ok((0..rows).map(move |row| {
        let mut text = String::new();
        push_json(&records, row, &mut text);
        text
    }))
}

/// Steps over the brackets around records. The records themselves are `serde_json`'s to parse.
struct Scanner<'a> {
    text: Text,
    /// In the window.
    at: usize,
    /// The bytes of the window's first line that came before it.
    columns_before: usize,
    records: usize,
    memory: &'a Memory,
}

impl Scanner<'_> {
    fn column(&self, offset: usize) -> usize {
        self.text.window[..offset].rfind('\n').map_or(self.columns_before + offset, |end| offset - end - 1)
    }

    /// Moves the window on, and makes it twice what is left of it.
    fn refill(&mut self) -> Result<()> {
        self.columns_before = self.column(self.at);
        self.text.advance(std::mem::take(&mut self.at));
        let length = self.text.window.len();
        if length >= MAX_RECORD_BYTES {
            return Err(too_long().at(self.text.place(0)).hint("`record:` names the field of it that holds the rows"));
        }
        self.memory.require(length * GROWTH, "or more to read one JSON record")?;
        self.text.fill((2 * length).clamp(WINDOW_BYTES, MAX_RECORD_BYTES))
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.at = self.text.window.len() - self.text.window[self.at..].trim_ascii_start().len();
            match self.text.window.as_bytes().get(self.at) {
                None if !self.text.has_ended => self.refill()?,
                next => return Ok(next.copied()),
            }
        }
    }

    fn take(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    /// `line` and `column` count from where the scanner is, and from 1.
    fn malformed(&self, cause: &str, line: usize, column: usize) -> Error {
        let column = column + if line == 1 { self.column(self.at) } else { 0 };
        let place = format!("line {}, column {column}", self.text.line(self.at) + line - 1);
        let error = Error::new(format!("this is not valid JSON: {cause}")).at(place);
        let hint = "JSON has no comments, `NaN` or `Infinity`, and its texts are in double quotes";
        if cause == "expected value" { error.hint(hint) } else { error }
    }

    fn expect(&mut self, byte: u8, expected: &str) -> Result<()> {
        if self.take(byte)? {
            return Ok(());
        }
        let cause =
            if self.peek()?.is_none() { "the file ends too soon".to_owned() } else { format!("expected {expected}") };
        Err(self.malformed(&cause, 1, 1))
    }

    /// Gives the next value to `consume`.
    fn value<T>(&mut self, consume: impl FnOnce(&RawValue) -> Result<T>) -> Result<T> {
        self.peek()?;
        loop {
            let rest = &self.text.window[self.at..];
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            match values.next().unwrap_or_else(|| serde_json::from_str("")) {
                // What ends with the window may go on past it.
                Ok(_) if values.byte_offset() == rest.len() && !self.text.has_ended => {}
                Ok(raw) => {
                    let consumed = consume(raw).map_err(|error| error.at(self.text.place(self.at)));
                    self.at += values.byte_offset();
                    return consumed;
                }
                Err(cause) if !self.text.has_ended && (cause.is_eof() || ends_with(rest, &cause)) => {}
                Err(cause) => {
                    let text = cause.to_string();
                    let text = text.split(" at line ").next().unwrap_or_default();
                    return Err(self.malformed(text, cause.line(), cause.column()));
                }
            }
            self.refill()?;
        }
    }

    /// Calls `each` at every item up to the bracket that closes them.
    fn items(&mut self, close: u8, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.take(close)? {
            return Ok(());
        }
        each(self)?;
        while self.take(b',')? {
            if self.peek()? == Some(close) {
                return Err(self.malformed("trailing comma", 1, 1));
            }
            each(self)?;
        }
        self.expect(close, &format!("`,` or `{}`", char::from(close)))
    }

    fn name(&mut self) -> Result<String> {
        let name = self.value(|raw| Ok(serde_json::from_str(raw.get()).ok()))?;
        let name = name.ok_or_else(|| self.malformed("key must be a string", 1, 1))?;
        self.expect(b':', "`:`").map(|()| name)
    }

    /// One record, or an array of them.
    fn records(&mut self, documents: &mut Documents) -> Result<()> {
        let mut record = |scanner: &mut Self| {
            scanner.records += 1;
            let is_record = scanner.value(|raw| match Value::parse(raw, MAX_DEPTH)? {
                record @ Value::Record(_) => documents.push_as(&record, raw).map(|()| true),
                _ => Ok(false),
            })?;
            if is_record { Ok(()) } else { Err(not_a_record().at(format!("record {}", scanner.records))) }
        };
        if self.take(b'[')? { self.items(b']', record) } else { record(self) }
    }

    /// The records in an object's first field, and whether the file has nothing else.
    fn sole_field(&mut self, documents: &mut Documents) -> Result<bool> {
        self.expect(b'{', "`{`")?;
        self.name()?;
        self.expect(b'[', "`[`")?;
        let mut are_records = true;
        self.items(b']', |scanner| {
            are_records &= scanner.peek()? == Some(b'{');
            if are_records { scanner.records(documents) } else { scanner.value(|_| Ok(())) }
        })?;
        let is_sole = self.take(b'}')? && self.peek()?.is_none();
        if is_sole && !are_records {
            return Err(not_a_record().at(format!("record {}", self.records + 1)));
        }
        Ok(is_sole)
    }

    /// The records in a field of an object. `a.b` goes on into the field `b` of `a`.
    fn field(&mut self, path: &str, documents: &mut Documents) -> Result<()> {
        self.expect(b'{', &format!("an object with the field `{path}`"))?;
        let (mut others, mut is_found) = (Vec::new(), false);
        self.items(b'}', |scanner| {
            let name = scanner.name()?;
            let inner = path.strip_prefix(&name).and_then(|rest| rest.strip_prefix('.'));
            is_found |= name == path || inner.is_some();
            match inner {
                Some(inner) => scanner.field(inner, documents),
                None if name == path => scanner.records(documents),
                None => scanner.value(|_| Ok(())).map(|()| others.push(name)),
            }
        })?;
        let missing = || {
            let error = Error::new(format!("`record` names `{path}`, which is not a field of this object"));
            error.at(self.text.place(self.at)).hint(format!("its fields are `{}`", others.iter().take(20).join("`, `")))
        };
        is_found.then_some(()).ok_or_else(missing)
    }
}

fn not_a_record() -> Error {
    Error::new("this is not a record").hint("each row must be an object, as in {\"name\": \"…\"}")
}

/// Whether the fault is at the very end of `text`, as in a number that is cut after its point.
fn ends_with(text: &str, fault: &serde_json::Error) -> bool {
    text.split('\n')
        .enumerate()
        .last()
        .is_some_and(|(line, last)| line + 1 == fault.line() && fault.column() >= last.len())
}

pub(crate) fn write(out: &mut dyn Write, schema: &Schema, batches: &[Batch], format: Format) -> io::Result<()> {
    let (open, between, close) = if format == Format::Json { ("[\n", ",\n", "]\n") } else { ("", "\n", "") };
    out.write_all(open.as_bytes())?;
    let mut line = String::new();
    for batch in batches {
        let rows = StructArray::try_new_with_length(schema.fields().clone(), loaded(batch)?, None, batch_len(batch));
        let rows = rows.map_err(io::Error::other)?;
        for row in 0..batch_len(batch) {
            let separator = if line.is_empty() { "" } else { between };
            line.replace_range(.., separator);
            push_json(&rows, row, &mut line);
            out.write_all(line.as_bytes())?;
        }
    }
    write!(out, "{}{close}", if line.is_empty() { "" } else { "\n" })
}
