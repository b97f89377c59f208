//! The clusters, and a resolution function for each kind of column.

use hil_lang::ast::Expr;
use itertools::Itertools;

use super::Rules;
use super::mapping::written;
use crate::design::Design;
use crate::profile::hints::{Hint, words};
use crate::profile::{Column, Kind};
use crate::schema::Attribute;
use crate::syntax::{call, field, field_of, fuse_all, insert, item, relation, select, source, star, variable};

impl Rules {
    pub(super) fn fuse(&mut self, design: &Design) {
        let [entity, clusters, member, golden] =
            ["Entity", "Clusters", "Member", "Golden"].map(|name| design.relation(name));
        let from_entity = |items| select(items, source(relation(&entity), Some("e")), None);
        let [id, origin, key] = ["entity_id", "_source", "_key"].map(|name| item(field("e", name)));
        let row = star(Some(field_of(field("e", "mapped"), &written(design))));
        self.add("", insert(&clusters, from_entity(vec![id.clone(), origin, key, row])));

        let timestamps = design.attributes.iter().filter(|attribute| attribute.kind == Kind::Timestamp);
        let newest = timestamps
            .min_by_key(|timestamp| is_creation(timestamp))
            .map(|timestamp| call("most_recent", [column(timestamp)]));
        let addresses = addresses(design);
        let how = match newest {
            Some(_) => "the newest value wins, but a given name or birth date does not change, and goes by vote.",
            None => "there is no timestamp, so the commonest value wins.",
        };
        let whole = if addresses.is_empty() { "" } else { " An address comes whole from one record." };
        let has_opt_outs = design.attributes.iter().any(|attribute| attribute.opt_out(&design.tables).is_some());
        let opt_outs = if has_opt_outs { " An opt-out or a death in any record survives." } else { "" };
        let members = from_entity(vec![id, star(Some(field("e", "mapped")))]);
        self.add(&format!("Fuse: {how}{whole}{opt_outs}"), insert(&member, members));

        let resolved = design.attributes.iter().enumerate().map(|(place, attribute)| {
            let leader = addresses.iter().find(|address| address.contains(&place)).map(|address| address[0]);
            let functions = match leader {
                Some(leader) if leader != place => vec![call("choose_depending", [column(&design.attributes[leader])])],
                _ if attribute.columns(&design.tables).any(Column::is_nested) => vec![variable("coalesce")],
                _ => resolvers(attribute, newest.as_ref()),
            };
            let opt_out = attribute
                .opt_out(&design.tables)
                .map(|opt_out| opt_out.resolvers(&column(attribute)))
                .unwrap_or_default();
            item(call("resolve", [column(attribute)].into_iter().chain(opt_out).chain(functions)))
        });
        let items = [item(variable("entity_id"))].into_iter().chain(resolved);
        self.add(
            "",
            insert(&golden, fuse_all(items, vec![source(relation(&member), Some("m"))], vec![variable("entity_id")])),
        );
    }
}

fn column(attribute: &Attribute) -> Expr {
    field("m", &attribute.name)
}

fn is_creation(attribute: &Attribute) -> bool {
    attribute.name.to_lowercase().contains("creat")
}

/// `newest` prefers the latest record, if the records have a timestamp.
fn resolvers(attribute: &Attribute, newest: Option<&Expr>) -> Vec<Expr> {
    let only = |functions: &[&str]| functions.iter().map(|function| variable(function)).collect_vec();
    let around_newest = |before, after| only(before).into_iter().chain(newest.cloned()).chain(only(after)).collect();
    match attribute.kind {
        Kind::Key | Kind::Id | Kind::Nested | Kind::Empty => only(&["coalesce"]),
        Kind::Timestamp if is_creation(attribute) => only(&["min"]),
        Kind::Timestamp => only(&["max"]),
        Kind::GivenName => only(&["vote", "longest"]),
        Kind::BirthDate => around_newest(&["vote"], &["most_complete"]),
        Kind::Name | Kind::FamilyName | Kind::FullName | Kind::Organisation | Kind::Text | Kind::LongText => {
            around_newest(&[], &["vote", "longest"])
        }
        _ => around_newest(&[], &["vote", "most_complete"]),
    }
}

/// The attributes of each address, with the one that decides it first. `billing_city` goes with `billing_street`.
fn addresses(design: &Design) -> Vec<Vec<usize>> {
    let is_part = |name: &str| matches!(Hint::of(name), Some(Hint::Street | Hint::Postcode | Hint::Place));
    let parts = design.attributes.iter().enumerate().filter(|(_, attribute)| {
        attribute.kind.is_evidence()
            && attribute.opt_out(&design.tables).is_none()
            && (matches!(attribute.kind, Kind::Street | Kind::Postcode) || is_part(&attribute.name))
    });
    let owner = |attribute: &Attribute| {
        let first = words(&attribute.name).into_iter().next().filter(|first| !is_part(first) && first != "post");
        first.filter(|_| is_part(&attribute.name))
    };
    let groups = parts.into_group_map_by(|(_, attribute)| owner(attribute)).into_values();
    let ranked = |group: Vec<(usize, &Attribute)>| {
        let rank = |attribute: &Attribute| {
            [Kind::Street, Kind::Postcode].iter().position(|&kind| kind == attribute.kind).unwrap_or(2)
        };
        group.into_iter().sorted_by_key(|(_, attribute)| rank(attribute)).map(|(place, _)| place).collect_vec()
    };
    groups.filter(|group| group.len() > 1).map(ranked).collect()
}
