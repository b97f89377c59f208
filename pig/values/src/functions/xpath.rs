//! Piggybank's `XPath` and `XPathAll`. Namespaces are ignored, and no entity is fetched.

use std::sync::LazyLock;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};
use regex::Regex;
use sxd_document::Package;
use sxd_document::dom::{Document, Element};
use sxd_xpath::Value as Found;

use super::{Builtin, Context, builtin};
use crate::{Result, Value};

const MAX_DEPTH: usize = 256;
const MAX_PATH_BYTES: usize = 2000;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["XPath"], &["chararray, chararray, boolean... -> chararray"], |context, arguments| {
        evaluate(context, &arguments[0], arguments[1].text(), |found| found.into_string().into())
    }),
    builtin(&["XPathAll"], &["chararray, chararray, boolean... -> ()"], |context, arguments| {
        let (path, is_anywhere) = (arguments[1].text(), arguments.get(3) != Some(&false.into()));
        let path = if is_anywhere { format!("//{}", path.trim_start_matches('/')) } else { path.to_owned() };
        evaluate(context, &arguments[0], &path, |found| {
            let Found::Nodeset(nodes) = found else { return Value::Null };
            let text = |node: sxd_xpath::nodeset::Node| {
                let parts = node
                    .children()
                    .into_iter()
                    .map(|child| child.string_value())
                    .filter(|part| !part.trim().is_empty());
                if node.element().is_some() { parts.collect::<Vec<_>>().join(", ") } else { node.string_value() }
            };
            Value::Tuple(
                nodes.document_order().into_iter().map(text).filter(|text| !text.is_empty()).map(Value::from).collect(),
            )
        })
    }),
];

fn evaluate(context: &mut Context, xml: &Value, path: &str, result: impl FnOnce(Found) -> Value) -> Result<Value> {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"('[^']*'|"[^"]*"|::)|[\w.-]+:([\w*])"#).expect("it is valid"));
    let compiled = context.compiled(path, || {
        let built =
            (path.len() <= MAX_PATH_BYTES).then(|| sxd_xpath::Factory::new().build(&PREFIX.replace_all(path, "$1$2")));
        let built = built.and_then(|built| built.ok()?).ok_or_else(|| format!("'{path}' is not a valid XPath"))?;
        Ok((built, sxd_xpath::Context::new()))
    })?;
    let package = Package::new();
    let document = package.as_document();
    if fill(&document, xml.text()).is_none() {
        return Ok(context.caster.discard(xml));
    }
    compiled.0.evaluate(&compiled.1, document.root()).map(result).map_err(|cause| format!("'{path}' fails: {cause}"))
}

/// `None` unless `xml` is one well-formed element.
fn fill(document: &Document, xml: &str) -> Option<()> {
    let (mut reader, mut open, mut text) = (Reader::from_str(xml), Vec::<Element>::new(), String::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        let event = reader.read_event().ok()?;
        if matches!(event, Event::Start(_) | Event::End(_)) && !text.is_empty() {
            open.last().inspect(|parent| parent.append_child(document.create_text(&text)));
            text.clear();
        }
        match event {
            Event::Start(tag) if open.len() < MAX_DEPTH => {
                let element = document.create_element(tag.local_name().as_ref());
                for attribute in tag.attributes() {
                    let attribute = attribute.ok()?;
                    let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
                    element.set_attribute_value(attribute.key.local_name().as_ref(), &value);
                }
                match open.last() {
                    Some(parent) => parent.append_child(element),
                    None => document.root().children().is_empty().then(|| document.root().append_child(element))?,
                }
                open.push(element);
            }
            Event::Start(_) => return None,
            Event::End(_) => drop(open.pop()),
            Event::Text(part) => text.push_str(&part.xml10_content()),
            Event::CData(part) => text.push_str(&part.xml10_content()),
            Event::GeneralRef(name) => match name.resolve_char_ref().ok()? {
                Some(character) => text.push(character),
                None => text.push_str(resolve_predefined_entity(&name)?),
            },
            Event::Eof => return (open.is_empty() && !document.root().children().is_empty()).then_some(()),
            _ => {}
        }
    }
}
