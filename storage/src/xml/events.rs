//! The tags and texts of a file, each with its line.

use std::io::{BufReader, Read, Take};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::limits::{MAX_DEPTH, MAX_RECORD_BYTES, too_deep, too_long};
use crate::{Error, Result};

pub(super) struct Events<R> {
    reader: Reader<Take<BufReader<R>>>,
    buffer: Vec<u8>,
    line: usize,
}

pub(super) fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this is not valid XML: {cause}"))
}

pub(super) fn on_line(line: usize) -> impl Fn(Error) -> Error {
    move |error| if error.place.is_some() { error } else { error.at(format!("line {line}")) }
}

impl<R: Read> Events<R> {
    /// Unless it `is_strict`, tags need not pair up.
    pub fn new(source: R, is_strict: bool) -> Self {
        let mut reader = Reader::from_reader(BufReader::with_capacity(1 << 16, source).take(0));
        let config = reader.config_mut();
        (config.check_end_names, config.expand_empty_elements) = (is_strict, is_strict);
        (config.allow_unmatched_ends, config.allow_dangling_amp) = (!is_strict, !is_strict);
        Self { reader, buffer: Vec::new(), line: 1 }
    }

    /// With the line that it starts on.
    pub fn next(&mut self) -> Result<(Event<'_>, usize)> {
        self.line += memchr::memchr_iter(b'\n', &self.buffer).count();
        self.buffer.clear();
        self.reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        match self.reader.read_event_into(&mut self.buffer) {
            _ if self.reader.get_ref().limit() == 0 => Err(too_long()),
            Ok(event) => Ok((event, self.line)),
            Err(quick_xml::Error::Io(cause)) => Err(Error::of_io(&cause)),
            Err(cause) => Err(malformed(cause)),
        }
        .map_err(on_line(self.line))
    }
}

pub(super) enum Piece<'a> {
    Open(&'a BytesStart<'a>),
    Text(&'a str),
    Close,
}

/// Gives `each` the pieces of a file that must be sound, with how many elements are around each piece.
pub(super) fn walk(source: impl Read, mut each: impl FnMut(Piece, usize) -> Result<()>) -> Result<()> {
    let (mut events, mut open) = (Events::new(source, true), Vec::new());
    loop {
        let (event, line) = events.next()?;
        let depth = open.len();
        let mut text = |text: &str| match depth {
            0 if crate::is_blank(text) => Ok(()),
            0 => Err(malformed("there is text outside all elements")),
            _ => each(Piece::Text(text), depth),
        };
        match event {
            Event::Text(own) => text(&own.xml10_content()),
            Event::CData(own) => text(&own.xml10_content()),
            Event::GeneralRef(name) => {
                let written = format!("&{};", name.xml10_content());
                quick_xml::escape::unescape(&written).map_err(unknown_entity).and_then(|meant| text(&meant))
            }
            Event::Start(_) if depth > MAX_DEPTH => Err(too_deep()),
            Event::Start(tag) => {
                open.push(line);
                each(Piece::Open(&tag), depth)
            }
            Event::End(_) => open.pop().map_or(Ok(()), |_| each(Piece::Close, depth - 1)),
            Event::Eof => {
                let cut_off = |&line| on_line(line)(malformed("the file ends before this element does"));
                return open.last().map_or(Ok(()), |line| Err(cut_off(line).hint("fetch the file again")));
            }
            _ => Ok(()),
        }
        .map_err(on_line(line))?;
    }
}

fn unknown_entity(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this entity cannot be read: {cause}"))
        .hint("only XML's own five and numbers such as `&#233;` are expanded; write the text itself")
}

/// Those that are data, by their names without a prefix.
pub(super) fn attributes(tag: &BytesStart) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(malformed)?;
        let is_markup = ["xsi:nil", "xsi:schemaLocation", "xsi:noNamespaceSchemaLocation", "xml:space"];
        if attribute.key.as_namespace_binding().is_none() && !is_markup.contains(&attribute.key.0) {
            let value = attribute.normalized_value(XmlVersion::default()).map_err(unknown_entity)?;
            found.push((attribute.key.local_name().into_inner().to_owned(), value.into_owned()));
        }
    }
    Ok(found)
}
