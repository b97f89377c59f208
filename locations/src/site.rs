//! Hadoop's configuration files, such as `core-site.xml`.

use std::fs;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::{Error, Result};

/// Files that include each other would never end.
const MAX_DEPTH: usize = 16;

struct Setting {
    value: String,
    is_final: bool,
}

/// The value of the property that has any of `names`. As in Hadoop, the last one wins unless an earlier one is final.
pub fn property(files: &[PathBuf], names: &[&str]) -> Result<Option<String>> {
    let mut found = Vec::new();
    for file in files.iter().filter(|file| file.exists()) {
        add_settings(file, names, 0, &mut found).map_err(|error| error.in_file(file.display()))?;
    }
    Ok(found.iter().find(|setting| setting.is_final).or(found.last()).map(|setting| setting.value.clone()))
}

fn add_settings(file: &Path, names: &[&str], depth: usize, found: &mut Vec<Setting>) -> Result<()> {
    if depth == MAX_DEPTH {
        return Err(Error::new(format!("files are included more than {MAX_DEPTH} levels deep")));
    }
    let text = fs::read_to_string(file)?;
    let entity = |_: Option<&str>, name: &str| {
        // The parser borrows an entity's text from a function that cannot own it.
        Ok::<_, String>(fs::read_to_string(beside(file, name)).ok().map(|text| &*text.leak()))
    };
    let options = ParsingOptions { allow_dtd: true, entity_resolver: Some(&entity), ..ParsingOptions::default() };
    let site = Document::parse_with_options(&text, options).map_err(Error::new)?;
    for node in site.descendants() {
        if node.tag_name().name() == "include" {
            let included = beside(file, node.attribute("href").unwrap_or_default());
            let has_fallback = node.children().any(|child| child.tag_name().name() == "fallback");
            if included.exists() || !has_fallback {
                add_settings(&included, names, depth + 1, found).map_err(|error| error.in_file(included.display()))?;
            }
        } else if part(node, "name").is_some_and(|name| names.contains(&name.as_str())) {
            let is_final = part(node, "final").as_deref() == Some("true");
            found.extend(part(node, "value").map(|value| Setting { value, is_final }));
        }
    }
    Ok(())
}

fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name.strip_prefix("file:").unwrap_or(name))
}

/// Of a `property`, which has it as an element or as an attribute.
fn part(property: Node, name: &str) -> Option<String> {
    let element = property.children().find(|child| child.tag_name().name() == name);
    element.and_then(|element| element.text()).or(property.attribute(name)).map(|text| text.trim().to_owned())
}
