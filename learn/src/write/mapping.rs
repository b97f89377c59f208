//! Mapping and cleaning.

use hil_lang::ast::{BinaryOp, Expr, ExprKind};
use hil_lang::names::{loose, unused};
use itertools::Itertools;

use super::{Rules, lookup};
use crate::columns::MAX_COMPARED;
use crate::design::Design;
use crate::features::{Feature, Features};
use crate::profile::{Column, Kind, Table};
use crate::schema::{Attribute, OWN_COLUMNS};
use crate::syntax::{
    all, any, binary, call, expr, field, field_of, insert, int, is_not_null, item_as, joined, named, only_when,
    relation, select, source, star, text, variable,
};
use crate::task::Task;

/// Of a long text, this many characters count towards the whole record.
const LONG_TEXT_START: usize = 100;

impl Rules {
    pub(super) fn clean(&mut self, design: &Design) {
        let mapped = design.relation("Mapped");
        let mut comment = "Map: give every source the golden record's columns, with placeholders left out.";
        for (place, (own, table)) in design.sources.iter().zip(&design.tables).enumerate() {
            let present = design.attributes.iter().filter(|attribute| !attribute.columns[place].is_empty());
            let attributes = present.map(|attribute| {
                let parts = attribute.columns[place].iter().map(|&column| value(&table.columns[column]));
                item_as(joined(parts, " "), &attribute.name)
            });
            let items = [item_as(row(design, table), &design.written())].into_iter().chain(attributes);
            let query = select(items, source(relation(&own.name), Some("r")), None);
            self.add(std::mem::take(&mut comment), insert(&mapped, query));
        }
        let features = design.features.list.iter().map(|feature| item_as(feature.formula.clone(), &feature.name));
        let items = [item_as(variable("m"), "mapped")].into_iter().chain(features);
        let query = select(items, source(relation(&mapped), Some("m")), None);
        self.add("Clean: give each value that is compared one spelling.", insert(&design.relation("Clean"), query));
    }

    /// Adds the relations of the link, and returns the left and the right one.
    pub(super) fn sides(&mut self, design: &Design) -> [String; 2] {
        let sides = if design.task.is_across() { ["First", "Second"] } else { ["Compared"; 2] }
            .map(|name| design.relation(name));
        let whole = design.neighbours.map(|_| item_as(whole(design), "whole"));
        let signature = copy_signature(design).map(|signature| item_as(signature, "signature"));
        let as_written =
            design.task.lookup().and_then(|_| lookup::as_written(design)).map(|text| item_as(text, "as_written"));
        let items =
            [star(Some(variable("c")))].into_iter().chain(whole).chain(signature).chain(as_written).collect_vec();
        let mut comment = match copy_signature(design) {
            Some(_) => {
                "Two records have one signature if they are equal in all that is compared, and identify anything."
            }
            None => "",
        };
        for (place, (side, own)) in sides.iter().dedup().zip(&design.sources).enumerate() {
            let filter = design.task.is_across().then(|| binary(field("c", "_source"), BinaryOp::Eq, text(&own.name)));
            if place == 1 && design.task.lookup().is_some() {
                self.reference(design, side, items.clone(), filter);
                continue;
            }
            let query = select(items.clone(), source(relation(&design.relation("Clean")), Some("c")), filter);
            self.add(std::mem::take(&mut comment), insert(side, query));
        }
        sides
    }
}

fn as_text(feature: &Feature) -> Expr {
    let value = field("c", &feature.name);
    let is_number = matches!(feature.kind, Some(Kind::Amount | Kind::Latitude | Kind::Longitude));
    if is_number { call("text", [value]) } else { value }
}

/// All that is compared of the cleaned record `c`, where that identifies anything. `None` if it never can.
pub(crate) fn signature(features: &Features) -> Option<Expr> {
    when_identified(features, joined(features.list.iter().map(as_text), "|"))
}

/// What joins two records outright. A look-up by one text leaves that to its weights, which see more than the cleaning.
pub(super) fn copy_signature(design: &Design) -> Option<Expr> {
    match design.task {
        Task::Reference => Some(lookup::whole_row(design)),
        Task::Lookup(_) if design.sole_text.is_some() => None,
        _ => signature(&design.features),
    }
}

/// `values`, or null for a record that identifies nothing.
pub(super) fn when_identified(features: &Features, values: Expr) -> Option<Expr> {
    let is_there = |feature: &Feature| is_not_null(field("c", &feature.name));
    let primary = features.list.iter().filter(|feature| features.is_primary(feature));
    let alone = primary.filter(|feature| feature.kind.is_some_and(Kind::identifies)).map(is_there);
    let both = |first, second| {
        Some(all([features.find(first)?, features.find(second)?].map(|place| is_there(&features.list[place]))))
    };
    let together = [both(Kind::GivenName, Kind::FamilyName), both(Kind::FamilyName, Kind::BirthDate)];
    let conditions = alone.chain(together.into_iter().flatten()).collect_vec();
    if conditions.is_empty() {
        features.are_constant().then_some(values)
    } else {
        Some(only_when(any(conditions), values))
    }
}

/// Of the two records of the link. It is false, and not null, where they identify nothing.
pub(crate) fn are_copies() -> Expr {
    let are_equal = binary(field("a", "signature"), BinaryOp::Eq, field("b", "signature"));
    call("coalesce", [are_equal, expr(ExprKind::Bool(false))])
}

/// One text that holds the whole of the cleaned record `c`.
fn whole(design: &Design) -> Expr {
    if let Some(name) = design.features.called("name").next().filter(|_| design.sole_text.is_some()) {
        return field("c", &name.name);
    }
    let part = |kind: Kind, value: Expr| match kind {
        Kind::Amount | Kind::Latitude | Kind::Longitude | Kind::Coordinates | Kind::Seller => None,
        Kind::LongText => Some(call("left", [value, int(LONG_TEXT_START)])),
        _ => Some(value),
    };
    let features = design.features.list.iter().filter(|feature| design.features.is_primary(feature));
    let compared = features.filter_map(|feature| part(feature.kind?, field("c", &feature.name)));
    // What only one source has may still show in another's text.
    let is_compared = |place: &usize| design.features.columns.iter().any(|column| column.attributes.contains(place));
    let is_one_sided = |(place, attribute): &(usize, &Attribute)| {
        attribute.is_evidence() && attribute.columns.iter().any(Vec::is_empty) && !is_compared(place)
    };
    let one_sided = design.attributes.iter().enumerate().filter(is_one_sided).take(MAX_COMPARED);
    let mapped = |name: &str| call("text", [field_of(field("c", "mapped"), name)]);
    let parts = compared
        .chain(one_sided.filter_map(|(_, attribute)| part(attribute.kind, mapped(&attribute.name))))
        .collect_vec();
    if parts.is_empty() { joined(design.features.list.iter().map(as_text), " ") } else { joined(parts, " ") }
}

pub(super) fn value(column: &Column) -> Expr {
    column.value_in(variable("r"))
}

/// The row as a record, with other names for any columns that the output has already.
fn row(design: &Design, table: &Table) -> Expr {
    let is_own = |name: &str| {
        OWN_COLUMNS
            .iter()
            .any(|reserved| loose(reserved) == loose(name) && reserved.starts_with('_') == name.starts_with('_'))
    };
    if !table.columns.iter().any(|column| is_own(&column.name)) {
        return variable("r");
    }
    let is_taken = |name: &str| {
        is_own(name) || design.tables.iter().flat_map(|table| &table.columns).any(|column| column.name == name)
    };
    let renamed = |column: &Column| {
        let name = if is_own(&column.name) { unused(&column.name, is_taken) } else { column.name.clone() };
        named(&name, field("r", &column.name))
    };
    expr(ExprKind::Record(table.columns.iter().map(renamed).collect()))
}
