//! From elements to records: attributes and inner elements are fields, and one that repeats is a list.

use std::io::Read;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use hil_locations::Lasting;
use indexmap::IndexMap;
use regex::bytes::Regex;

use super::events::{Piece, attributes, walk};
use super::outline::Outline;
use crate::document::{Documents, OWN_TEXT, Value};
use crate::limits::{MAX_RECORD_BYTES, too_long};
use crate::text::Text;
use crate::{Error, Location, ReadOptions, Result};

/// About what an element takes in memory, beside its text.
const ELEMENT_BYTES: usize = 64;

pub(crate) fn read(location: &Location, options: &ReadOptions, documents: &mut Documents) -> Result<()> {
    let file = location.lasting()?;
    let declared = declared_encoding(&file)?;
    let text = || Text::new(file.bytes()?, options.encoding.as_deref().or(declared.as_deref()));
    let Some(record) = &options.record else {
        let (path, warning) = Outline::of(text()?)?.records()?;
        documents.warnings.extend(warning.map(|warning| warning.in_file(location)));
        return records(text()?, |open| open == path, documents).map(drop);
    };
    let name = record.rsplit(':').next().unwrap_or_default();
    if records(text()?, |open| open.last().is_some_and(|last| last == name), documents)? > 0 {
        return Ok(());
    }
    match Outline::of(text()?)? {
        outline if outline.is_bare() => Ok(()),
        outline if outline.names().is_empty() => Err(Error::new("the file is empty")),
        outline => Err(Error::new(format!("there is no element `<{record}>`"))
            .hint(format!("`record:` can name {}", outline.names()))),
    }
}

fn declared_encoding(file: &Lasting) -> Result<Option<String>> {
    static DECLARATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)"#).expect("it is valid"));
    let mut head = Vec::new();
    file.bytes()?.take(256).read_to_end(&mut head)?;
    // A declaration that can be read byte by byte is not in UTF-16, whatever it says.
    let name = |label: &[u8]| match Encoding::for_label(label) {
        Some(encoding) => encoding.output_encoding().name().to_owned(),
        None => String::from_utf8_lossy(label).into_owned(),
    };
    Ok(DECLARATION.captures(&head).map(|groups| name(&groups[1])))
}

#[derive(Default)]
struct Element {
    text: String,
    fields: IndexMap<String, Vec<Value<'static>>>,
}

impl Element {
    fn add(&mut self, name: String, element: Self) {
        let fields = element.into_fields();
        self.fields.entry(name).or_default().push(if fields.is_empty() { Value::Null } else { Value::Record(fields) });
    }

    fn into_fields(self) -> Vec<(String, Value<'static>)> {
        let text = Some(self.text.trim()).filter(|text| !text.is_empty());
        let field = |(name, mut values): (String, Vec<_>)| {
            (name, if values.len() == 1 { values.remove(0) } else { Value::List(values) })
        };
        let fields = self.fields.into_iter().map(field);
        fields.chain(text.map(|text| (OWN_TEXT.to_owned(), Value::Text(text.to_owned())))).collect()
    }
}

/// Adds each outermost element whose path `is_record`, and counts them.
fn records(text: Text, is_record: impl Fn(&[String]) -> bool, documents: &mut Documents) -> Result<usize> {
    let (mut path, mut open, mut count, mut bytes) = (Vec::new(), Vec::<Element>::new(), 0, 0);
    walk(text, |piece, _| {
        match piece {
            Piece::Open(tag) => {
                path.push(tag.local_name().into_inner().to_owned());
                if !open.is_empty() || is_record(&path) {
                    let mut element = Element::default();
                    for (name, text) in attributes(tag)? {
                        element.add(name, Element { text, ..Element::default() });
                    }
                    open.push(element);
                    bytes += ELEMENT_BYTES + tag.attributes_raw().len();
                }
            }
            Piece::Text(text) => {
                if let Some(element) = open.last_mut() {
                    element.text.push_str(text);
                    bytes += text.len();
                }
            }
            Piece::Close => match (path.pop().zip(open.pop()), open.last_mut()) {
                (Some((name, element)), Some(parent)) => parent.add(name, element),
                (Some((_, element)), None) => {
                    (count, bytes) = (count + 1, 0);
                    documents.push(&Value::Record(element.into_fields()))?;
                }
                (None, _) => {}
            },
        }
        if bytes > MAX_RECORD_BYTES {
            return Err(too_long().hint("`record:` names the element of a row"));
        }
        Ok(documents.memory().require(4 * bytes, "or more to read one XML record")?)
    })?;
    Ok(count)
}
