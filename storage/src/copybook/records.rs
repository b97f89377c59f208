//! Cutting a file into records, and each record into its fields.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use hil_columns::Memory;
use itertools::Itertools;

use super::field::{Kind, Usage};
use super::layout::{Item, columns, length};
use crate::charset::Charset;
use crate::document::{Documents, Value};
use crate::{Error, Location, ReadOptions, Result, Table};

const REMEDY: &str = "check that the copybook is this file's; a mainframe's own files need `encoding: 'ebcdic'`, \
    records of varying length `format: 'variable'`, and a delimited extract `format: 'csv'`";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    /// One after another, each with this line end, which may be empty.
    Fixed(&'static [u8]),
    /// Each on a line that ends in this byte, perhaps without the spaces at its end.
    Lines(u8),
    /// Each after its record descriptor word.
    Described,
}

pub(super) fn read(
    location: &Location,
    is_variable: bool,
    items: &[Item],
    options: &ReadOptions,
    memory: &Memory,
) -> Result<Table> {
    let (charset, length) = (Charset::named(options.encoding.as_deref())?, length(items));
    let has = |test: fn(Kind) -> bool| items.iter().any(|item| item.any(&|item| item.kind.is_some_and(test)));
    if !charset.is_ebcdic()
        && has(|kind| matches!(kind, Kind::Float) || matches!(kind, Kind::Number(own) if own.usage == Usage::Native))
    {
        let error = Error::new("outside EBCDIC, the bytes of `COMP-1`, `COMP-2` and `COMP-5` depend on the machine");
        return Err(error.hint("set `encoding: 'ebcdic'`; or write `COMP` for a number whose high byte comes first"));
    }
    let mut head = Vec::new();
    let mut source = location.bytes()?;
    (&mut source).take(8 * length as u64 + 1024).read_to_end(&mut head)?;
    let is_text = !charset.is_ebcdic() && !has(|kind| !kind.is_printed());
    let is_printed = !has(|kind| !kind.is_printed());
    let framing = if is_variable { Framing::Described } else { framing(&head, length, &charset, is_printed) };
    let (is_lines, space) = (matches!(framing, Framing::Lines(_)), if charset.is_ebcdic() { 0x40 } else { b' ' });
    let head = head.strip_prefix(b"\xef\xbb\xbf").filter(|_| is_text).unwrap_or(&head);
    let mut source = BufReader::new(head.chain(source));

    let (mut documents, mut bytes) = (Documents::new(columns(items), memory), Vec::new());
    for number in 1_u64.. {
        let placed = |error: Error| error.at(format!("{} {number}", if is_lines { "line" } else { "record" }));
        if !next_record(&mut source, framing, length, &mut bytes).map_err(placed)? {
            break;
        } else if is_lines {
            let is_filled = |byte: &u8| *byte != space && !byte.is_ascii_whitespace();
            bytes.truncate(bytes.iter().rposition(is_filled).map_or(0, |last| last + 1));
            if matches!(&bytes[..], b"" | b"\x1a") {
                continue;
            }
            bytes.resize(length.max(bytes.len()), space);
        }
        match (Record { bytes: &bytes, charset: &charset, counts: HashMap::new() }).read(items, length) {
            Ok(record) => documents.push(&record)?,
            Err(error) => {
                let text = charset.decode(&bytes).filter(|_| is_text).unwrap_or_else(|| hexadecimal(&bytes));
                documents.bad_rows.push(options.set_aside(placed(error), REMEDY, text)?);
            }
        }
    }
    documents.table(&options.nulls)
}

/// Where a field may hold any byte, a line end counts only if it follows each record in `head`.
fn framing(head: &[u8], length: usize, charset: &Charset, is_printed: bool) -> Framing {
    let ends: [&[u8]; 3] = if charset.is_ebcdic() { [b"\x0d\x25", b"\x25", b"\x15"] } else { [b"\r\n", b"\n", b"\r"] };
    if is_printed {
        let end = ends[1..].iter().map(|end| end[0]).find(|end| head.contains(end));
        return end.map_or(Framing::Fixed(b""), Framing::Lines);
    }
    let follows_all = |end: &&[u8]| {
        let mut records = head.chunks_exact(length + end.len());
        records.len() > 0 && records.all(|record| record.ends_with(end))
    };
    Framing::Fixed(ends.into_iter().find(follows_all).unwrap_or(b""))
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("{:02X}", bytes.iter().format(""))
}

/// False at the end of the file.
fn next_record(source: &mut impl BufRead, framing: Framing, length: usize, bytes: &mut Vec<u8>) -> Result<bool> {
    bytes.clear();
    if source.fill_buf()?.is_empty() {
        return Ok(false);
    }
    let mut exactly = |length: usize, bytes: &mut Vec<u8>| match source.take(length as u64).read_to_end(bytes)? {
        read if read == length => Ok(true),
        read => Err(Error::new(format!("the file ends after {read} of this record's {length} bytes")).hint(REMEDY)),
    };
    match framing {
        Framing::Fixed(end) => {
            exactly(length, bytes)?;
            let mut found = Vec::new();
            source.take(end.len() as u64).read_to_end(&mut found)?;
            let unended = || Error::new("this record has no line end after it, though the first ones do").hint(REMEDY);
            (found == end || found.is_empty()).then_some(true).ok_or_else(unended)
        }
        Framing::Described => {
            exactly(4, bytes)?;
            let word = std::mem::take(bytes);
            match (usize::from(u16::from_be_bytes([word[0], word[1]])).checked_sub(4), &word[2..]) {
                (Some(length), [0, 0]) => exactly(length, bytes),
                _ => Err(Error::new(format!("{} is not a record descriptor word", hexadecimal(&word)))
                    .hint("transfer the file in binary, with its descriptor words and without those of its blocks")),
            }
        }
        Framing::Lines(end) => {
            source.take(2 * crate::text::MAX_ROW_BYTES as u64).read_until(end, bytes)?;
            bytes.pop_if(|last| *last == end);
            Ok(true)
        }
    }
}

struct Record<'a> {
    bytes: &'a [u8],
    charset: &'a Charset,
    /// The whole numbers that have been read, for `DEPENDING ON`.
    counts: HashMap<&'a str, Option<usize>>,
}

type Fields = Vec<(String, Value<'static>)>;

impl<'a> Record<'a> {
    fn read(mut self, items: &'a [Item], length: usize) -> Result<Value<'static>> {
        if self.bytes.len() > length {
            return Err(Error::new(format!(
                "this record has {} bytes, and the copybook's has {length}",
                self.bytes.len()
            )));
        }
        let mut fields = Vec::new();
        self.items(items, 0, false, &mut fields).map(|_| Value::Record(fields))
    }

    /// Returns where they end.
    fn items(&mut self, items: &'a [Item], mut start: usize, is_view: bool, fields: &mut Fields) -> Result<usize> {
        for views in items.chunk_by(|_, next| next.redefines) {
            let mut end = start;
            for item in views {
                end = end.max(self.item(item, start, is_view || item.is_view, fields)?);
            }
            start = end;
        }
        Ok(start)
    }

    fn item(&mut self, item: &'a Item, mut start: usize, is_view: bool, fields: &mut Fields) -> Result<usize> {
        let (value, end) = match (&item.entry.occurs, item.kind) {
            (None, None) => return self.items(&item.items, start, is_view, fields),
            (None, Some(_)) => self.occurrence(item, start, is_view)?,
            (Some((most, counter)), _) => {
                let mut elements = Vec::new();
                for _ in 0..counter.as_ref().map_or(Ok(*most), |counter| self.count(counter, *most, is_view))? {
                    let (element, end) = self.occurrence(item, start, is_view)?;
                    elements.push(element);
                    start = end;
                }
                (Value::List(elements), start)
            }
        };
        fields.extend(item.column.clone().map(|name| (name, value)));
        Ok(end)
    }

    fn count(&self, counter: &str, most: usize, is_view: bool) -> Result<usize> {
        let known = self.counts.iter().find(|(name, _)| name.eq_ignore_ascii_case(counter));
        let (_, count) =
            known.ok_or_else(|| Error::new(format!("`DEPENDING ON` names `{counter}`, which is no earlier number")))?;
        let count = count.filter(|&count| count <= most).or(is_view.then_some(0));
        count.ok_or_else(|| Error::new(format!("`{counter}` is not a count from 0 to {most}")))
    }

    fn occurrence(&mut self, item: &'a Item, start: usize, is_view: bool) -> Result<(Value<'static>, usize)> {
        let (Some(kind), end) = (item.kind, start + item.length) else {
            let mut fields = Vec::new();
            return self.items(&item.items, start, is_view, &mut fields).map(|end| (Value::Record(fields), end));
        };
        let Some(name) = &item.entry.name else { return Ok((Value::Null, end)) };
        // In a record of varying length, a text may be cut short and the last fields left off.
        let bytes = &self.bytes[start.min(self.bytes.len())..end.min(self.bytes.len())];
        let value = match kind {
            _ if bytes.is_empty() => Some(Value::Null),
            Kind::Number(_) | Kind::Float if bytes.len() < item.length => None,
            _ => kind.read(bytes, self.charset),
        };
        let is_binary = |value: &Value| matches!(value, Value::Text(text) if text.contains(char::is_control));
        let value = if is_view { value.filter(|value| !is_binary(value)).or(Some(Value::Null)) } else { value };
        let value = value.ok_or_else(|| {
            let expected = if let Kind::Text = kind { "text in the file's encoding" } else { "a number of its kind" };
            Error::new(format!("`{name}`, at byte {}, is not {expected}: it has {}", start + 1, hexadecimal(bytes)))
        })?;
        if let Kind::Number(_) = kind {
            self.counts.insert(name, if let Value::Number(digits) = &value { digits.parse().ok() } else { None });
        }
        Ok((value, end))
    }
}
