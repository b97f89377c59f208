//! Values arranged from the general to the specific.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taxonomy {
    terms: BTreeMap<String, Term>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Term {
    parents: BTreeSet<String>,
    /// The longest way up to a root.
    depth: u32,
}

impl Taxonomy {
    /// Takes each child with a parent, if it has one. A child may have several.
    pub fn new<'a>(edges: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Result<Self> {
        let mut terms: BTreeMap<String, Term> = BTreeMap::new();
        let mut children: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (child, parent) in edges {
            terms.entry(child.to_owned()).or_default().parents.extend(parent.map(str::to_owned));
            if let Some(parent) = parent {
                terms.entry(parent.to_owned()).or_default();
                children.entry(parent).or_default().insert(child);
            }
        }
        // Depths are settled from the roots down; what is never reached hangs from a cycle.
        let mut waiting: BTreeMap<String, usize> =
            terms.iter().map(|(name, term)| (name.clone(), term.parents.len())).collect();
        let mut ready: Vec<String> = waiting.extract_if(.., |_, parents| *parents == 0).map(|(name, _)| name).collect();
        while let Some(parent) = ready.pop() {
            let depth = terms[&parent].depth + 1;
            for &child in children.get(parent.as_str()).into_iter().flatten() {
                terms.entry(child.to_owned()).and_modify(|term| term.depth = term.depth.max(depth));
                if *waiting.entry(child.to_owned()).and_modify(|parents| *parents -= 1).or_default() == 0 {
                    ready.extend(waiting.remove_entry(child).map(|(name, _)| name));
                }
            }
        }
        let mut path: Vec<String> = Vec::new();
        let mut next = waiting.keys().next();
        while let Some(name) = next {
            let seen = path.iter().position(|earlier| earlier == name);
            path.push(name.clone());
            if let Some(start) = seen {
                return Err(Error::Cycle(path.split_off(start)));
            }
            next = terms[name].parents.iter().find(|parent| waiting.contains_key(*parent));
        }
        Ok(Self { terms })
    }

    pub(crate) fn depth(&self, value: &str) -> Option<u32> {
        self.terms.get(value).map(|term| term.depth)
    }

    /// The most specific term that each of `values` is or descends from.
    pub fn common_ancestor<'a>(&'a self, values: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let common = values.into_iter().map(|value| self.lineage(value)).reduce(|a, b| &a & &b)?;
        common.into_iter().min_by_key(|term| std::cmp::Reverse(self.depth(term)))
    }

    fn lineage<'a>(&'a self, value: &'a str) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![value]);
        while let Some(term) = pending.pop() {
            if found.insert(term) {
                pending.extend(self.terms.get(term).into_iter().flat_map(|term| &term.parents).map(String::as_str));
            }
        }
        found
    }
}
