//! The elements of one name, as they were written.

use std::io::Read;

use quick_xml::Writer;
use quick_xml::events::Event;

use super::events::{Events, on_line};
use crate::Error;
use crate::limits::{MAX_RECORD_BYTES, too_long};

/// Gives `each` the text of every outermost element called `name`, with its tags.
pub fn elements<E: From<Error>>(
    source: impl Read,
    file: &str,
    name: &str,
    mut each: impl FnMut(Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    // What lies around the elements need not be sound: dumps often have no root.
    let mut events = Events::new(source, false);
    let (mut element, mut depth, mut first_line) = (Writer::new(Vec::new()), 0, 1);
    let fault = |error: Error, line: usize| E::from(on_line(line)(error).in_file(file));
    loop {
        let (event, line) = events.next().map_err(|error| error.in_file(file))?;
        let (opens, closes) = match &event {
            Event::Start(tag) => (tag.name().0 == name, false),
            Event::Empty(tag) => (tag.name().0 == name, tag.name().0 == name),
            Event::End(tag) => (false, tag.name().0 == name && depth > 0),
            Event::Eof if depth > 0 => {
                return Err(fault(Error::new(format!("this `<{name}>` is never closed")), first_line));
            }
            Event::Eof => return Ok(()),
            _ => (false, false),
        };
        first_line = if depth == 0 { line } else { first_line };
        depth += usize::from(opens);
        if depth > 0 {
            element.write_event(event).map_err(|cause| fault(cause.into(), line))?;
        }
        depth -= usize::from(closes);
        if element.get_ref().len() > MAX_RECORD_BYTES {
            return Err(fault(too_long(), first_line));
        } else if closes && depth == 0 {
            each(std::mem::take(element.get_mut()))?;
        }
    }
}
