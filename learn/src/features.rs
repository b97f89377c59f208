//! The cleaned values that records are compared on.

use hil_lang::ast::{Expr, ExprKind};
use hil_lang::is_keyword;
use hil_lang::names::{loose, unused};
use itertools::Itertools;

use crate::columns::{ComparedColumn, compared_columns, join_address, phone_digits};
use crate::pack::{TypePack, column_of, columns_read, fill_in};
use crate::profile::hints::words;
use crate::profile::{Kind, Table};
use crate::schema::Attribute;

/// Names that the rules use beside the features.
const TAKEN: [&str; 18] = [
    "a",
    "b",
    "c",
    "e",
    "m",
    "mapped",
    "whole",
    "signature",
    "as_written",
    "whole_row",
    "is_copy",
    "entityid",
    "key",
    "rule",
    "exact",
    "labels",
    "max",
    "same",
];

#[derive(Clone, Debug)]
pub(crate) struct Feature {
    pub name: String,
    /// What the pack calls it.
    pub alias: String,
    /// Over the mapped record `m`.
    pub formula: Expr,
    /// `None` for a detail of a column, such as the numbers in a title.
    pub kind: Option<Kind>,
    /// The column that it is made from.
    pub column: usize,
}

pub(crate) struct Features {
    pub list: Vec<Feature>,
    pub columns: Vec<ComparedColumn>,
    /// What no feature may be called, loosely spelled.
    taken: Vec<String>,
}

impl Features {
    /// `across` keeps only what both of two sources have.
    pub fn new(pack: &TypePack, attributes: &[Attribute], tables: &[Table], across: bool) -> Self {
        let taken = TAKEN.into_iter().chain(pack.function_names()).map(loose).collect();
        // A reference is asked with dates in any form.
        let columns = compared_columns(attributes, tables, across, pack.by_sole_text && !across);
        let mut features = Self { list: Vec::new(), columns, taken };
        if pack.by_sole_text {
            join_address(&mut features.columns, attributes, tables);
        }
        let params = [("phone_digits", ExprKind::Int(phone_digits(attributes, tables) as i64))];
        for cleaning in pack.cleanings() {
            // What an earlier cleaning has made stands, and with its first feature the whole of this one goes.
            let earlier = features.list.iter().map(|feature| feature.alias.clone()).collect_vec();
            let is_new = |alias: &str| !earlier.iter().any(|known| known == alias);
            let Some((_, first)) = cleaning.first().filter(|(alias, _)| is_new(alias)) else { continue };
            let subject = columns_read(first, &["m"]).into_iter().next().unwrap_or_default();
            for column in features.columns.iter().positions(|column| column.pack_name == subject).collect_vec() {
                for (alias, formula) in cleaning.iter().filter(|(alias, _)| is_new(alias)) {
                    let mut formula = (*formula).clone();
                    fill_in(&mut formula, &params);
                    features.add(alias, formula, column);
                }
            }
        }
        features.list.sort_by_key(|feature| feature.column);
        features
    }

    /// Adds nothing if the formula reads a kind of column that is not there.
    fn add(&mut self, alias: &str, mut formula: Expr, preferred: usize) {
        let mut read = Vec::new();
        formula.visit_mut(&mut |part| {
            let Some(pack_name) = column_of(part, &["m"]) else { return true };
            let places = self.columns.iter().positions(|column| column.pack_name == *pack_name);
            let place = places.min_by_key(|&place| place != preferred);
            read.push(place);
            if let Some(place) = place {
                *part = self.columns[place].value.clone();
            }
            false
        });
        let Some(&column) = read.into_iter().collect::<Option<Vec<_>>>().as_deref().and_then(<[_]>::first) else {
            return;
        };
        let own = &self.columns[column];
        let kind =
            if alias == own.pack_name { Some(own.kind) } else { Kind::all().find(|kind| kind.pack_name() == alias) };
        self.list.push(Feature { name: self.free_name(column, alias), alias: alias.to_owned(), formula, kind, column });
    }

    /// The alias, with the column's own name in place of the pack's: `title_numbers` for `name_numbers`.
    fn free_name(&self, column: usize, alias: &str) -> String {
        let column = &self.columns[column];
        let wanted = alias.strip_prefix(&column.pack_name).map_or(alias.to_owned(), |rest| column.name.clone() + rest);
        let wanted = words(&wanted).join("_");
        let wanted = if wanted.starts_with(char::is_alphabetic) { wanted } else { format!("column_{wanted}") };
        unused(&wanted, |name| {
            is_keyword(name)
                || self.taken.contains(&loose(name))
                || self.list.iter().any(|known| loose(&known.name) == loose(name))
        })
    }

    /// For a comparison about `feature` that the pack calls `alias`. No feature has the name.
    pub fn name_beside(&self, feature: &Feature, alias: &str) -> String {
        self.free_name(feature.column, alias)
    }

    /// Those that the pack calls `alias`.
    pub fn called<'a>(&'a self, alias: &str) -> impl Iterator<Item = &'a Feature> + use<'a> {
        self.list.iter().filter(|feature| feature.alias == alias).collect_vec().into_iter()
    }

    /// The first of that kind.
    pub fn find(&self, kind: Kind) -> Option<usize> {
        self.list.iter().position(|feature| feature.kind == Some(kind))
    }

    pub fn column(&self, feature: &Feature) -> &ComparedColumn {
        &self.columns[feature.column]
    }

    /// Whether it is the whole of its column, and not a part or a detail.
    pub fn is_primary(&self, feature: &Feature) -> bool {
        feature.alias == self.column(feature).pack_name
    }

    /// Whether anything could tell one thing from another. Categories alone cannot, unless all rows are one.
    pub fn can_identify(&self) -> bool {
        self.columns.iter().any(|column| !column.kind.is_coarse()) || self.are_constant()
    }

    pub fn are_constant(&self) -> bool {
        !self.columns.is_empty() && self.columns.iter().all(|column| column.agreement >= 1.0)
    }
}
