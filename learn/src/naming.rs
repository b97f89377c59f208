//! Which columns of a table hold what its rows are called.

use hil_runner::{Job, Output};
use hil_transform::Packs;
use itertools::Itertools;

use crate::entity_type::EntityType;
use crate::fault::Fault;
use crate::profile::hints::{Hint, names_a_key};
use crate::profile::{Kind, Lexicon, Table};
use crate::{lookup, schema};

/// One column, or a given and a family name. There is none if no column has text.
pub fn name_columns(rows: &Output, key: &str, packs: Packs) -> Result<Vec<String>, Fault> {
    let lexicon = Lexicon::new(packs);
    // A list with no ids has its names as its key.
    let is_name = |key: &&str| matches!(Hint::of(key), Some(Hint::Name | Hint::Organisation)) && !names_a_key(key);
    let tables = [Table::new(rows, &rows.name, Some(key).filter(|key| !is_name(key)), &lexicon, &Job::default())?];
    let mut attributes = schema::unite(&tables);
    EntityType::detect(&attributes, &tables, &lexicon).refine_kinds(&mut attributes, &tables);
    let first = |kind: Kind| attributes.iter().position(|attribute| attribute.kind == kind);
    let whole = first(Kind::Name).or_else(|| first(Kind::FullName)).map(|place| vec![place]);
    let parts = first(Kind::GivenName).zip(first(Kind::FamilyName)).map(|(given, family)| vec![given, family]);
    let other = || {
        lookup::sole_text(&attributes, &tables)
            .or_else(|| attributes.iter().position(|attribute| attribute.kind.identifies()))
    };
    // A list may be of nothing but names, which are then its key.
    let places = whole.or(parts).unwrap_or_else(|| other().or(tables[0].key).into_iter().collect());
    Ok(places.into_iter().map(|place| attributes[place].lead(&tables).name.clone()).collect_vec())
}
