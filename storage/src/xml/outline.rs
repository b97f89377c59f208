//! Which element is the record, in a file that does not say.

use std::io::Read;

use indexmap::IndexMap;
use itertools::Itertools;

use super::events::{Piece, attributes, walk};
use crate::{Error, Result};

/// How far down records are looked for, and among how many names in one element.
const LEVELS: usize = 6;
const MOST_NAMES: usize = 1000;

/// All the elements that have one path.
#[derive(Default)]
pub(super) struct Outline {
    count: usize,
    has_attributes: bool,
    children: IndexMap<String, Outline>,
}

/// The names from the root down to the records, which is empty if there are none; and a warning.
type Choice = (Vec<String>, Option<Error>);

impl Outline {
    pub fn of(source: impl Read) -> Result<Self> {
        let (mut file, mut path) = (Self::default(), Vec::new());
        walk(source, |piece, depth| {
            path.truncate(depth);
            if let Piece::Open(tag) = piece
                && path.len() == depth
                && depth < LEVELS
            {
                let parent = path.iter().fold(&mut file, |parent, &place| &mut parent.children[place]);
                if parent.children.len() < MOST_NAMES {
                    let entry = parent.children.entry(tag.local_name().into_inner().to_owned());
                    path.push(entry.index());
                    let own = entry.or_default();
                    own.count += 1;
                    own.has_attributes = own.has_attributes || !attributes(tag)?.is_empty();
                }
            }
            Ok(())
        })?;
        Ok(file)
    }

    fn has_fields(&self) -> bool {
        self.has_attributes || !self.children.is_empty()
    }

    /// Whether it holds records of one kind, and nothing else.
    fn is_wrapper(&self) -> bool {
        self.count == 1 && self.children.values().exactly_one().is_ok_and(|only| only.holds_records())
    }

    fn holds_records(&self) -> bool {
        self.count > 1 && self.has_fields() || self.is_wrapper()
    }

    /// The names of the elements with fields, outermost first.
    pub fn names(&self) -> String {
        let (mut level, mut names) = (vec![self], Vec::new());
        while !level.is_empty() {
            let children = level.iter().flat_map(|parent| &parent.children).filter(|(_, child)| child.has_fields());
            let (own, next): (Vec<_>, _) = children.unzip();
            names.extend(own);
            level = next;
        }
        names.into_iter().unique().take(12).map(|name| format!("'{name}'")).join(", ")
    }

    /// Whether the file has a root with nothing in it.
    pub fn is_bare(&self) -> bool {
        !self.children.is_empty() && self.children.values().all(|root| root.children.is_empty())
    }

    /// For the outline of a whole file.
    pub fn records(&self) -> Result<Choice> {
        let hint = || format!("`record:` names the element of a row, such as one of {}", self.names());
        let (mut parent, mut path, mut left_out) = (self, Vec::new(), Vec::new());
        loop {
            let holders = parent.children.iter().filter(|(_, child)| child.holds_records()).collect_vec();
            let (name, child) = match (&holders[..], parent.children.iter().exactly_one()) {
                ([(a, _), (b, _), ..], _) => {
                    return Err(Error::new(format!("either `<{a}>` or `<{b}>` could hold the rows")).hint(hint()));
                }
                (&[only], _) | (_, Ok(only)) => only,
                _ if parent.children.is_empty() && path.is_empty() => return Err(Error::new("the file is empty")),
                _ if parent.children.is_empty() => return Ok((Vec::new(), None)),
                _ if path.is_empty() => return Err(Error::new("the file has no one root").hint(hint())),
                _ => break,
            };
            left_out.extend(parent.children.keys().filter(|&other| other != name));
            path.push(name.clone());
            parent = child;
            if child.count > 1 || path.len() > 1 && !child.is_wrapper() {
                break;
            }
        }
        let record = path.last().cloned().unwrap_or_default();
        let repeats = |outline: &Self| outline.count > 1 && !outline.children.is_empty();
        let inner = parent.children.values().flat_map(|child| child.children.values().chain([child]));
        let remark = match left_out.first() {
            Some(other) => Some(format!("each `<{record}>` is taken as a row, and `<{other}>` is left out")),
            None if parent.count == 1 && inner.into_iter().any(repeats) => {
                Some(format!("the one `<{record}>` is taken as the only row"))
            }
            None => None,
        };
        Ok((path, remark.map(|remark| Error::new(remark).hint(hint()))))
    }
}
