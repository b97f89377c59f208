//! The clusters, the golden records and the list of each entity's values.

use hil_lang::ast::{Expr, ExprKind, SelectItem};

use super::Rules;
use crate::design::Design;
use crate::golden::{Formula, Golden, Pool};
use crate::syntax::{
    all, call, case_of, elements, field, field_of, formula, fuse_all, insert, is_not_null, item, item_as, list, null,
    record, relation, select, select_joined, source, star, text, variable,
};

fn items(formulas: &[Formula]) -> impl Iterator<Item = SelectItem> {
    formulas.iter().map(|(name, value)| item_as(value.clone(), name))
}

impl Rules {
    pub(super) fn clusters(&mut self, design: &Design) {
        let ids = ["entity_id", "_source", "_key"].map(|name| item(field("e", name)));
        let row = star(Some(field_of(field("e", "mapped"), &design.written())));
        let query = select(ids.into_iter().chain([row]), source(relation(&design.relation("Entity")), Some("e")), None);
        self.add("", insert(&design.relation("Clusters"), query));
    }

    /// Of a reference, whose entities are equal rows: the first of each, as it is written.
    pub(super) fn first_rows(&mut self, design: &Design) {
        let from = vec![source(relation(&design.relation("Clusters")), None)];
        self.add(
            "",
            insert(&design.relation("Golden"), fuse_all([star(None)], from, None, vec![variable("entity_id")])),
        );
    }

    pub(super) fn fuse(&mut self, design: &Design, golden: &Golden) {
        let [entity, written, member, contact] =
            ["Entity", "Written", "Member", "Contact"].map(|name| design.relation(name));
        let from_entity = |items: Vec<SelectItem>| select(items, source(relation(&entity), Some("e")), None);
        let columns =
            [item(field("e", "entity_id")), star(Some(field("e", "mapped")))].into_iter().chain(items(&golden.written));
        self.add("Write each record in the golden record's formats.", insert(&written, from_entity(columns.collect())));
        let columns = [star(Some(variable("w")))].into_iter().chain(items(&golden.filled));
        let comment =
            if golden.filled.is_empty() { "" } else { "Fill each part of a name or an address from the others." };
        self.add(comment, insert(&member, select(columns, source(relation(&written), Some("w")), None)));

        let mut comment = "Pool the columns of one kind, so that each can take any of the entity's values.";
        for Pool { name, entries, split } in &golden.pools {
            let mut from = vec![source(relation(&member), Some("m")), elements(entries.clone(), "c")];
            from.extend(split.clone().map(|values| elements(values, "v")));
            let others = ["column", "beside"]
                .into_iter()
                .chain(golden.time.as_ref().map(|_| "time"))
                .map(|name| (name, field("c", name)));
            let entry = if split.is_some() {
                record([("value", variable("v"))].into_iter().chain(others))
            } else {
                variable("c")
            };
            let columns = [item(field("m", "entity_id")), item_as(entry, name)];
            self.add(
                std::mem::take(&mut comment),
                insert(&contact, select_joined(columns, from, Some(is_not_null(field("c", "value"))))),
            );
        }

        let how = match golden.time {
            Some(_) => {
                "the newest value wins, unless it is a dummy or a typo. A given name or birth date does not change, and goes by vote."
            }
            None => "there is no timestamp, so the commonest value wins, unless it is a dummy.",
        };
        let has_opt_outs = design.attributes.iter().any(|attribute| attribute.opt_out(&design.tables).is_some());
        let opt_outs = if has_opt_outs { " An opt-out or a death in any record survives." } else { "" };
        let relations = [&member].into_iter().chain((!golden.pools.is_empty()).then_some(&contact));
        let from = relations.map(|name| source(relation(name), Some("m"))).collect();
        let columns = golden.columns();
        let fusion = fuse_all(
            [item(variable("entity_id"))].into_iter().chain(resolved(&columns)),
            from,
            None,
            vec![variable("entity_id")],
        );
        let comment = format!("Fuse: {how} Values are compared by meaning, and the best spelling is kept.{opt_outs}");
        self.add(&comment, insert(&design.relation("Golden"), fusion));
        self.values(design, golden);
    }

    fn values(&mut self, design: &Design, golden: &Golden) {
        let [written, seen] = ["Written", "Seen"].map(|name| design.relation(name));
        let lists = golden
            .listed
            .iter()
            .map(|listed| record([("attribute", text(&listed.attribute)), ("values", listed.values.clone())]));
        let meanings = golden.listed.iter().map(|listed| (listed.attribute.as_str(), listed.meaning.clone()));
        let from = vec![
            source(relation(&written), Some("w")),
            elements(list(lists), "a"),
            elements(field("a", "values"), "v"),
            elements(list([case_of(field("a", "attribute"), meanings.collect(), None)]), "meant"),
        ];
        let columns = [
            item(field("w", "entity_id")),
            item(field("a", "attribute")),
            item_as(variable("v"), "value"),
            item_as(variable("meant"), "meaning"),
            item_as(golden.time.as_ref().map_or_else(|| call("text", [null()]), |time| field("w", time)), "last_seen"),
        ];
        let comment = "List each entity's distinct values, so that none is lost.";
        self.add(
            comment,
            insert(
                &seen,
                select_joined(columns, from, Some(all(["v", "meant"].map(|name| is_not_null(variable(name)))))),
            ),
        );

        let columns = [
            item(variable("entity_id")),
            item(variable("attribute")),
            item_as(formula("resolve($x, best_written)", &field("s", "value")), "value"),
            item_as(formula("resolve($x, concat('; '))", &field("s", "_source")), "sources"),
            item_as(formula("resolve($x, max)", &field("s", "last_seen")), "last_seen"),
        ];
        let by = ["entity_id", "attribute", "meaning"].map(variable).into();
        let fusion = fuse_all(columns, vec![source(relation(&seen), Some("s"))], None, by);
        self.add("", insert(&design.relation("Values"), fusion));
    }
}

/// A column that is resolved from itself needs no name.
fn resolved(columns: &[Formula]) -> impl Iterator<Item = SelectItem> {
    let is_itself = |name: &str, value: &Expr| matches!(&value.kind, ExprKind::Call { name: function, arguments, .. } if function.text == "resolve" && arguments[0] == field("m", name));
    columns.iter().map(
        move |(name, value)| if is_itself(name, value) { item(value.clone()) } else { item_as(value.clone(), name) },
    )
}
