//! The statements that only a look-up has: its reference without copies, its `best` clause, and its table of matches.

use hil_lang::ast::{
    Best, BinaryOp, Expr, ExprKind, FromItem, Insert, JoinKind, QueryBody, RelationRef, SelectItem, StatementKind,
};
use hil_lang::names::{loose, unused};
use hil_matcher::LEAST_LEAD;
use itertools::Itertools;

use super::Rules;
use super::mapping::when_identified;
use crate::design::Design;
use crate::profile::{Kind, Table};
use crate::schema::Attribute;
use crate::syntax::{
    all, binary, call, coalesce, expr, field, field_of, formula, formulas, insert, int, item, item_as, joined, name,
    named, number, operator, relation, select, select_joined, source, star, statement, text, variable,
};

/// What `matches` adds to each row, before the reference's columns.
const ADDED: [&str; 6] = ["_key", "match_status", "match_key", "match_score", "runner_up_key", "runner_up_score"];

/// Whether two rows of the reference that differ in it are two things. Ids and timestamps say nothing of that.
fn tells_apart(attribute: &Attribute) -> bool {
    let is_in_reference = attribute.columns.last().is_some_and(|columns| !columns.is_empty());
    is_in_reference
        && !attribute.is_ignored
        && !attribute.is_part
        && (attribute.kind.is_evidence() || attribute.kind == Kind::Flag)
}

/// What a record says in some attributes, as one text.
fn spelled(design: &Design, record: &str, attributes: &[usize]) -> Option<Expr> {
    let written = |&place: &usize| {
        let (attribute, tables) = (&design.attributes[place], &design.tables);
        let value = field_of(field(record, "mapped"), &attribute.name);
        match attribute.columns(tables).all(|column| column.is_text) {
            true => value,
            false if attribute.columns(tables).any(|column| column.is_list) => formula("join(text($x), ' ')", &value),
            false => call("text", [value]),
        }
    };
    (!attributes.is_empty()).then(|| call("spelling", [joined(attributes.iter().map(written), " ")]))
}

/// The attributes that are compared, and the others that tell rows of the reference apart.
fn attributes(design: &Design) -> [Vec<usize>; 2] {
    let compared = design.features.columns.iter().flat_map(|column| column.attributes.clone()).sorted().dedup();
    let compared = compared.collect_vec();
    let key = design.tables.last().and_then(|reference| reference.key);
    let is_key = |attribute: &Attribute| attribute.columns.last().is_some_and(|columns| *columns == key.as_slice());
    let others = design.attributes.iter().positions(|attribute| tells_apart(attribute) && !is_key(attribute));
    let others = others.filter(|place| !compared.contains(place)).collect();
    [compared, others]
}

/// Over the cleaned record `c`: equal for two records that are written alike in all that is compared.
pub(super) fn as_written(design: &Design) -> Option<Expr> {
    when_identified(&design.features, spelled(design, "c", &attributes(design)[0])?)
}

/// The same in all that the reference has.
pub(super) fn whole_row(design: &Design) -> Expr {
    spelled(design, "c", &attributes(design).concat()).unwrap_or_else(|| field("c", "_key"))
}

/// A word for each thing that the candidate `b` says. Of an address, that is only what says which door is meant.
fn gist(design: &Design) -> Expr {
    let feature = |alias: &str| design.features.called(alias).next().map(|feature| field("b", &feature.name));
    let mut places = attributes(design).concat();
    let mut words = Vec::new();
    if let Some(street) = design.sole_text.filter(|&place| design.attributes[place].kind == Kind::Street) {
        places.retain(|&place| place != street);
        let numbered = formulas(
            "$x || ' ' || $y",
            &[("x", feature("street_houses").as_ref()), ("y", feature("street_road").as_ref())],
        );
        words.push(coalesce(
            numbered
                .into_iter()
                .chain(feature("street_building"))
                .chain(feature("street_start"))
                .chain(feature("street")),
        ));
        words.extend(feature("unit").map(|unit| binary(text("unit"), BinaryOp::Concat, unit)));
        let postcode = ["postcode", "street_postcode", "street_locality"].into_iter().filter_map(feature).collect_vec();
        words.extend((!postcode.is_empty()).then(|| coalesce(postcode)));
    }
    let squeezed = |place: usize| Some(formula("replace($x, ' ', '')", &spelled(design, "b", &[place])?));
    joined(words.into_iter().chain(places.into_iter().filter_map(squeezed)), " ")
}

impl Rules {
    /// Adds the right side of the link, from the `items` that both sides have.
    pub(super) fn reference(&mut self, design: &Design, side: &str, mut items: Vec<SelectItem>, filter: Option<Expr>) {
        let [rows, originals] = ["Listed", "Originals"].map(|name| design.relation(name));
        items.push(item_as(whole_row(design), "whole_row"));
        self.add("", insert(&rows, select(items, source(relation(&design.relation("Clean")), Some("c")), filter)));

        let (row, listed) = (field("c", "whole_row"), source(relation(&rows), Some("c")));
        let mut query = select([item_as(formula("min($x)", &field("c", "_key")), "first")], listed.clone(), None);
        if let QueryBody::Mapping(mapping) = &mut query.body {
            mapping.group_by = vec![row.clone()];
            mapping.having = Some(formula("count($x) > 1", &field("c", "_key")));
        }
        let key = vec![named("whole_row", row)];
        let index = Insert { target: name(&originals), index_key: Some(key.clone()), query };
        self.add(
            "Of equal rows of the reference, the one with the lowest key stands for all.",
            statement(StatementKind::Insert(index)),
        );

        let found = expr(ExprKind::Lookup { index: name(&originals), key });
        let key = field("c", "_key");
        let is_copy =
            formulas("coalesce($x[0].first != $key, false)", &[("x", Some(&found)), ("key", Some(&key))]).remove(0);
        let marked = |is_copy: bool| item_as(expr(ExprKind::Bool(is_copy)), "is_copy");
        let original = [star(Some(variable("c"))), marked(false)];
        self.add("", insert(side, select(original, listed.clone(), Some(formula("not $x", &is_copy)))));
        let comment = "A copy has nothing to compare, so it is in no block and makes no value common. A decision can still name it.";
        self.add(comment, insert(side, select([item(field("c", "mapped")), marked(true)], listed, Some(is_copy))));
    }

    /// For a link that has nothing to compare.
    pub(super) fn sources_as_sides(&mut self, design: &Design) -> [String; 2] {
        let sides = ["First", "Second"].map(|name| design.relation(name));
        for (side, own) in sides.iter().zip(&design.sources) {
            let filter = binary(field("c", "_source"), BinaryOp::Eq, text(&own.name));
            self.add(
                "",
                insert(
                    side,
                    select([star(None)], source(relation(&design.relation("Clean")), Some("c")), Some(filter)),
                ),
            );
        }
        sides
    }

    pub(super) fn best(&mut self, design: &Design, has_decisions: bool) -> Best {
        let comment = "A row's candidates share its chance of a match, and only the best can be linked. Two that could each be right make it ambiguous, unless one is just a fuller form of the other.";
        Best {
            count: int(design.task.lookup().and_then(|lookup| lookup.top).unwrap_or(0).max(2)),
            lead: Some(number(LEAST_LEAD)),
            // Written here, and not as a column, it is worked out only for the few candidates that are contested.
            rivals_by: (!design.evidence.comparisons.is_empty()).then(|| gist(design)),
            decisions: has_decisions.then(|| relation(&design.relation("decisions"))),
            span: self.comments.add(comment),
        }
    }

    /// A source, with any column `_key` renamed, since that would hide its rows' keys.
    fn with_own_key(&mut self, design: &Design, side: usize) -> RelationRef {
        let (given, table) = (relation(&design.sources[side].name), &design.tables[side]);
        if table.columns.iter().all(|column| column.name != "_key") {
            return given;
        }
        let renamed = design.relation(["Given", "Reference"][side]);
        let items = table.columns.iter().map(|column| item_as(field("s", &column.name), &visible(table, &column.name)));
        self.add("", insert(&renamed, select(items, source(given, Some("s")), None)));
        relation(&renamed)
    }

    pub(super) fn matches(&mut self, design: &Design) {
        let [ranked, candidates, matches] = ["Ranked", "Candidates", "Matches"].map(|name| design.relation(name));
        let [rows, reference] = [0, 1].map(|side| self.with_own_key(design, side));
        let rounded = |column: &str| formula("round($x, 4)", &field("p", column));
        let items = [
            item_as(field("p", "left_key"), "row_key"),
            item(field("p", "rank")),
            item_as(field("p", "right_key"), "candidate_key"),
            item_as(rounded("score"), "score"),
            item_as(rounded("lead"), "lead"),
            item(field("p", "status")),
        ];
        let best = source(operator("best", [design.relation("Same").as_str()]), Some("p"));
        self.add(
            "Each row's best candidates, and then the row itself with its match.",
            insert(&ranked, select(items, best, None)),
        );

        let equals = |a: Expr, b: Expr| binary(a, BinaryOp::Eq, b);
        let left_join = |table, alias: &str, on: Vec<Expr>| FromItem {
            join: JoinKind::Left,
            on: Some(all(on)),
            ..source(table, Some(alias))
        };
        let of_rank = |alias: &str, rank: usize| {
            let on = vec![equals(field(alias, "row_key"), field("q", "_key")), equals(field(alias, "rank"), int(rank))];
            left_join(relation(&ranked), alias, on)
        };
        let matched = formulas(
            "case when $x = 'matched' then $key end",
            &[("x", Some(&field("w", "status"))), ("key", Some(&field("w", "candidate_key")))],
        );
        let on = matched.into_iter().map(|key| equals(field("r", "_key"), key)).collect();
        let from = vec![
            source(rows.clone(), Some("q")),
            of_rank("w", 1),
            of_rank("u", 2),
            left_join(reference.clone(), "r", on),
        ];
        let added = [
            field("q", "_key"),
            coalesce([field("w", "status"), text("none")]),
            field("w", "candidate_key"),
            field("w", "score"),
            field("u", "candidate_key"),
            field("u", "score"),
        ];
        let mut added = added.into_iter().zip(ADDED).map(|(value, name)| item_as(value, name));
        let mut taken = ADDED.map(str::to_owned).to_vec();
        let own = columns(design, 0, "q", "", &mut taken);
        let items =
            added.next().into_iter().chain(own).chain(added).chain(columns(design, 1, "r", "reference_", &mut taken));
        self.add("", insert(&matches, select_joined(items, from, None)));

        let Some(top) = design.task.lookup().and_then(|lookup| lookup.top) else { return };
        let listed = ["rank", "candidate_key", "score", "lead"].map(|column| item(field("p", column)));
        let items = [item_as(field("p", "row_key"), "_key")].into_iter().chain(listed);
        let items = items.chain(columns(design, 1, "r", "reference_", &mut Vec::new()));
        let on = vec![equals(field("r", "_key"), field("p", "candidate_key"))];
        let own = left_join(relation(&ranked), "p", vec![equals(field("p", "row_key"), field("q", "_key"))]);
        let from =
            vec![source(rows, Some("q")), FromItem { join: JoinKind::Inner, ..own }, left_join(reference, "r", on)];
        let filter = (top == 1).then(|| equals(field("p", "rank"), int(1)));
        self.add("", insert(&candidates, select_joined(items, from, filter)));
    }
}

/// What [`Rules::with_own_key`] calls a column.
fn visible(table: &Table, name: &str) -> String {
    let is_taken = |other: &str| table.columns.iter().any(|column| column.name == other);
    if name == "_key" { unused(name, is_taken) } else { name.to_owned() }
}

/// Those of a source, each under a name that is not `taken` yet.
fn columns(design: &Design, source: usize, alias: &str, prefix: &str, taken: &mut Vec<String>) -> Vec<SelectItem> {
    let names = || design.tables[source].columns.iter().map(|column| &column.name);
    let is_alike = |a: &str, b: &str| loose(a) == loose(b) && a.starts_with('_') == b.starts_with('_');
    let before = taken.len();
    let renamed = |own: &String| {
        let wanted = format!("{prefix}{own}");
        let is_taken = |name: &str| {
            name == "_source"
                || taken[..before].iter().any(|known| is_alike(known, name))
                || name != wanted && (names().any(|other| other == name) || taken.iter().any(|known| known == name))
        };
        let name = unused(&wanted, is_taken);
        taken.push(name.clone());
        item_as(field(alias, &visible(&design.tables[source], own)), &name)
    };
    names().map(renamed).collect()
}
