//! XML, streamed. No entity is ever expanded or fetched.

use std::io::{BufReader, Read};

use quick_xml::events::Event;
use quick_xml::{Reader, Writer};

use crate::{Error, Result};

const MAX_ELEMENT_BYTES: usize = 64 << 20;

/// Gives `each` the text of every outermost element called `name`, with its tags.
pub fn elements<E: From<Error>>(
    source: impl Read,
    file: &str,
    name: &str,
    mut each: impl FnMut(Vec<u8>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(source)), Vec::new());
    // What lies around the elements need not be sound: dumps often have no root.
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
    let (mut element, mut depth, mut line, mut first_line) = (Writer::new(Vec::new()), 0, 1, 1);
    let fault = |cause: &dyn std::fmt::Display, line: usize| {
        E::from(Error::new(cause).in_file(file).at(format!("line {line}")))
    };
    loop {
        buffer.clear();
        let event = reader
            .read_event_into(&mut buffer)
            .map_err(|cause| fault(&format!("this is not valid XML: {cause}"), line))?;
        let (opens, closes) = match &event {
            Event::Start(tag) => (tag.name().0 == name, false),
            Event::Empty(tag) => (tag.name().0 == name, tag.name().0 == name),
            Event::End(tag) => (false, tag.name().0 == name && depth > 0),
            Event::Eof if depth > 0 => return Err(fault(&format!("this `<{name}>` is never closed"), first_line)),
            Event::Eof => return Ok(()),
            _ => (false, false),
        };
        first_line = if depth == 0 { line } else { first_line };
        depth += usize::from(opens);
        if depth > 0 {
            element.write_event(event).map_err(|cause| fault(&cause, line))?;
        }
        depth -= usize::from(closes);
        line += memchr::memchr_iter(b'\n', &buffer).count();
        if element.get_ref().len() > MAX_ELEMENT_BYTES {
            return Err(fault(&format!("this `<{name}>` is longer than {} MB", MAX_ELEMENT_BYTES >> 20), first_line));
        } else if closes && depth == 0 {
            each(std::mem::take(element.get_mut()))?;
        }
    }
}

pub const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

pub enum Content {
    Text(String),
    Elements(Vec<(String, Content)>),
}

/// `name` with `_` for whatever an element's name cannot have.
pub fn element_name(name: &str) -> String {
    let name = name.replace(|c: char| !(c.is_alphabetic() || c.is_ascii_digit() || "_-.".contains(c)), "_");
    if name.starts_with(|c: char| c.is_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// Writes one element on lines of its own, `depth` levels in.
pub fn write(name: &str, content: &Content, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let (name, margin) = (element_name(name), "  ".repeat(depth));
    out.extend(format!("{margin}<{name}>").into_bytes());
    match content {
        Content::Text(text) => {
            let is_forbidden = |c: &char| *c < ' ' && !"\t\n\r".contains(*c) || "\u{fffe}\u{ffff}".contains(*c);
            if let Some(forbidden) = text.chars().find(is_forbidden) {
                let error = Error::new(format!(
                    "`{name}` has the character {}, which XML cannot hold",
                    forbidden.escape_unicode()
                ));
                return Err(error.hint("take it out of the text first"));
            }
            out.extend(quick_xml::escape::partial_escape(text.as_str()).replace('\r', "&#13;").into_bytes());
        }
        Content::Elements(elements) => {
            out.push(b'\n');
            elements.iter().try_for_each(|(name, content)| write(name, content, depth + 1, out))?;
            out.extend(margin.into_bytes());
        }
    }
    out.extend(format!("</{name}>\n").into_bytes());
    Ok(())
}
