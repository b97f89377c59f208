//! Any changes end in what `hil run` makes of the final records, and ids keep to their rules on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use hil::arrow::array::{ArrayRef, RecordBatch, StringArray};
use hil::store::{Event, EventKind, RecordId, StoreOptions, Trigger};
use hil::{ErrorKind, Job, Outcome, Script, Store, Table};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::erasure::files_with;

const SOURCES: [&str; 2] = ["p", "q"];
const COLUMNS: [&str; 4] = ["name", "mail", "tags", "age"];

type Row = [Option<String>; 4];
type Groups = BTreeMap<u64, BTreeSet<RecordId>>;

#[derive(Clone, Debug)]
enum Step {
    Upsert(&'static str, BTreeMap<String, Row>),
    /// Records and decisions go by their places among those that there are.
    Delete(usize),
    Decide(usize, usize, bool),
    Undo(usize),
    /// Gives the rows as the whole of their source, with the first so many that it has.
    Snapshot(&'static str, BTreeMap<String, Row>, usize),
    Set(usize, Option<String>),
    Erase(usize),
    Lift,
    Rebuild,
    Restore,
}

fn rows(count: std::ops::Range<usize>) -> impl Strategy<Value = BTreeMap<String, Row>> {
    let maybe = |pattern: &'static str| prop::option::weighted(0.85, pattern);
    let row = [maybe("ann[abé]{1,2}"), maybe("[a-g]"), maybe("[p-w]( [p-w]){0,2}"), maybe("[2-4][05]")];
    prop::collection::btree_map("1?[0-9]", row, count)
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => (prop::sample::select(&SOURCES[..]), rows(1..3)).prop_map(|(source, rows)| Step::Upsert(source, rows)),
        6 => (0..99_usize).prop_map(Step::Delete),
        6 => (0..9_usize, 0..9_usize, any::<bool>()).prop_map(|(a, b, same)| Step::Decide(a, b, same)),
        4 => (0..99_usize).prop_map(Step::Undo),
        1 => (prop::sample::select(&SOURCES[..]), rows(0..3), 4..12_usize).prop_map(|(source, rows, kept)| Step::Snapshot(source, rows, kept)),
        4 => (0..99_usize, prop::option::weighted(0.8, "fixed[0-9]{6}")).prop_map(|(place, name)| Step::Set(place, name)),
        1 => (0..99_usize).prop_map(Step::Erase),
        1 => Just(Step::Lift),
        1 => prop_oneof![Just(Step::Rebuild), Just(Step::Restore)],
    ]
}

fn table(name: &str, columns: &[&str], rows: &[Vec<Option<String>>]) -> Table {
    let column =
        |place: usize| Arc::new(rows.iter().map(|row| row[place].clone()).collect::<StringArray>()) as ArrayRef;
    let batch =
        RecordBatch::try_from_iter(columns.iter().enumerate().map(|(place, name)| (name, column(place)))).unwrap();
    Table::from_batches(name, batch.schema(), [batch]).unwrap()
}

fn records<'a>(name: &str, rows: impl Iterator<Item = (&'a String, &'a Row)>) -> Table {
    let rows: Vec<_> = rows.map(|(key, row)| [&[Some(key.clone())], &row[..]].concat()).collect();
    table(name, &[&["id"], &COLUMNS[..]].concat(), &rows)
}

/// What the store should hold.
#[derive(Default)]
struct Expected {
    records: BTreeMap<RecordId, Row>,
    decisions: BTreeMap<[RecordId; 2], bool>,
    erased: BTreeSet<RecordId>,
    /// Of `name`, the latest last.
    corrections: Vec<Corrected>,
}

struct Corrected {
    name: String,
    made_on: (u64, BTreeSet<RecordId>),
    holder: (u64, BTreeSet<RecordId>),
}

impl Expected {
    fn upsert(&mut self, source: &str, rows: &BTreeMap<String, Row>) {
        let rows = rows.iter().map(|(key, row)| (RecordId::new(source, key), row.clone()));
        self.records.extend(rows.filter(|(id, _)| !self.erased.contains(id)));
    }

    fn job<'a>(&self, script: &'a Script) -> Job<'a> {
        let decision = |([a, b], same): (&[RecordId; 2], &bool)| {
            [&a.source, &a.key, &b.source, &b.key, &same.to_string()].map(|text| Some(text.clone())).to_vec()
        };
        let decisions: Vec<_> = self.decisions.iter().map(decision).collect();
        let decisions = table("D", &["left_source", "left_key", "right_source", "right_key", "same"], &decisions);
        SOURCES.iter().fold(script.job().input_table("D", &decisions), |job, source| {
            let own = self.records.iter().filter(|(id, _)| id.source == *source);
            job.input_table(*source, &records(source, own.map(|(id, row)| (&id.key, row))))
        })
    }

    fn is_contradictory(&self) -> bool {
        let mut joined: Vec<BTreeSet<&RecordId>> = Vec::new();
        for (ends, _) in self.decisions.iter().filter(|(_, same)| **same) {
            let met: Vec<_> = joined.extract_if(.., |group| ends.iter().any(|end| group.contains(end))).collect();
            joined.push(met.into_iter().flatten().chain(ends).collect());
        }
        let is_joined = |ends: &[RecordId; 2]| joined.iter().any(|group| ends.iter().all(|end| group.contains(end)));
        self.decisions.iter().any(|(ends, same)| !same && is_joined(ends))
    }
}

fn objects(outcome: &Outcome, name: &str) -> Vec<Value> {
    outcome.table(name).unwrap().records().unwrap()
}

fn groups(clusters: &[Value]) -> Groups {
    let mut groups = Groups::new();
    for row in clusters {
        let id = RecordId::new(row["_source"].as_str().unwrap(), row["_key"].as_str().unwrap());
        groups.entry(row["entity_id"].as_u64().unwrap()).or_default().insert(id);
    }
    groups
}

/// The rows of each entity, without its id.
fn by_members(rows: Vec<Value>, groups: &Groups) -> BTreeMap<BTreeSet<RecordId>, Vec<Value>> {
    let mut found: BTreeMap<_, Vec<_>> = groups.values().map(|members| (members.clone(), Vec::new())).collect();
    for mut row in rows {
        let id = row["entity_id"].take().as_u64().unwrap();
        found.get_mut(&groups[&id]).unwrap().push(row);
    }
    found
}

/// Corrections aside, which the follower checks.
fn assert_equals_a_run(store: &Store, script: &Script, expected: &Expected) {
    let wanted = ["Clusters", "Golden", "Lineage", "Links", "Review"];
    let fresh =
        wanted.into_iter().fold(expected.job(script), Job::collect).run().unwrap_or_else(|error| panic!("{error}"));
    let own = store.tables().unwrap();
    let (own_groups, fresh_groups) = (groups(&objects(&own, "clusters")), groups(&objects(&fresh, "Clusters")));
    for name in ["Golden", "Lineage"] {
        let mut both = [
            by_members(objects(&own, &name.to_lowercase()), &own_groups),
            by_members(objects(&fresh, name), &fresh_groups),
        ];
        for (_, members) in own_groups.iter().filter(|&(&id, _)| !store.get(id).unwrap().corrections.is_empty()) {
            for rows in both.iter_mut().map(|rows| rows.get_mut(members).unwrap()) {
                rows.retain(|row| row["column"] != "name");
                rows.iter_mut().for_each(|row| row["name"] = Value::Null);
            }
        }
        assert_eq!(both[0], both[1]);
    }
    for name in ["Links", "Review"] {
        let sorted = |rows: Vec<Value>| rows.iter().map(Value::to_string).collect::<BTreeSet<_>>();
        assert_eq!(sorted(objects(&own, &name.to_lowercase())), sorted(objects(&fresh, name)));
    }
}

/// What a reader of the change feed knows.
#[derive(Default)]
struct Follower {
    cursor: u64,
    groups: Groups,
    golden: BTreeMap<u64, Value>,
    last_id: u64,
    redirects: BTreeMap<u64, u64>,
}

impl Follower {
    fn follow(&mut self, store: &Store, seen: &mut BTreeSet<String>) -> Vec<Event> {
        let (before, events) = (self.groups.clone(), store.changes(self.cursor, usize::MAX).unwrap());
        let tables = store.tables().unwrap();
        let golden =
            objects(&tables, "golden").into_iter().map(|row| (row["entity_id"].as_u64().unwrap(), row)).collect();
        let earlier: BTreeMap<u64, Value> = std::mem::replace(&mut self.golden, golden);
        for event in &events {
            self.cursor += 1;
            assert_eq!(event.cursor, self.cursor);
            seen.insert(format!("{:?}", event.kind));
            let members = self.groups.entry(event.entity_id).or_default();
            members.extend(event.joined.iter().map(|joined| joined.record.clone()));
            // An erasure does not say whose keys they were.
            members.retain(|member| {
                !event.left.contains(member) && (event.kind, event.trigger) != (EventKind::Removed, Trigger::Erase)
            });
            assert_eq!(members.is_empty(), matches!(event.kind, EventKind::Merged | EventKind::Removed));
            let is_back = event.trigger == Trigger::Undo
                && event.kind == EventKind::Made
                && self.redirects.remove(&event.entity_id).is_some();
            assert_eq!(event.kind == EventKind::Made, event.entity_id > self.last_id || is_back, "an id is used again");
            self.last_id = self.last_id.max(event.entity_id);
            self.redirects.extend((event.kind == EventKind::Merged).then(|| (event.entity_id, event.into[0])));
        }
        self.groups.retain(|_, members| !members.is_empty());
        assert_eq!(self.groups, groups(&objects(&tables, "clusters")));

        for (id, members) in &before {
            let share = |group: &BTreeSet<RecordId>| group.intersection(members).count();
            let heir = self.redirects.get(id).unwrap_or(id);
            assert!(heir <= id, "{id} redirects to a younger id");
            let largest = self.groups.values().map(share).max().unwrap_or(0);
            // In an undo, an id follows the records that it had before the decision.
            if events.iter().all(|event| event.trigger != Trigger::Undo) {
                assert_eq!(self.groups.get(heir).map_or(0, share), largest, "{id} does not follow its larger part");
            }
            if let Some((old, new)) = earlier.get(id).and_then(Value::as_object).zip(self.golden.get(id)) {
                let changed: Vec<_> = old.keys().filter(|&column| old[column] != new[column]).cloned().collect();
                let told = events.iter().find(|event| event.entity_id == *id).map(|event| event.columns.clone());
                assert_eq!(told.unwrap_or_default(), changed);
            }
        }
        events
    }

    fn redirected(&self, id: u64) -> u64 {
        std::iter::successors(Some(id), |id| self.redirects.get(id).copied()).last().unwrap()
    }

    fn assert_corrections_hold(&self, expected: &mut Expected) {
        expected.corrections.retain_mut(|Corrected { made_on, holder, .. }| {
            let parts = self.groups.iter().filter(|(_, group)| !group.is_disjoint(&holder.1));
            let heir = parts.max_by_key(|&(&id, group)| {
                let votes = group.intersection(&holder.1).filter(|record| made_on.1.contains(record)).count();
                (votes, id == made_on.0, id == self.redirected(holder.0), std::cmp::Reverse(id))
            });
            heir.map(|(&id, group)| *holder = (id, group.clone())).is_some()
        });
        let latest: BTreeMap<u64, &str> = expected.corrections.iter().map(|own| (own.holder.0, &*own.name)).collect();
        for (id, golden) in &self.golden {
            assert_eq!(golden["name"].as_str().filter(|name| name.starts_with("fixed")), latest.get(id).copied());
        }
    }

    fn assert_ids_resolve(&self, store: &Store) {
        for asked in 1..=self.last_id {
            let id = self.redirected(asked);
            let found = store
                .get(asked)
                .map(|entity| (entity.entity_id, entity.members.into_iter().map(|member| member.id).collect()));
            let expected = self.groups.get(&id).map(|members| (id, members.clone())).ok_or(ErrorKind::NotFound);
            assert_eq!(found.map_err(|error| error.kind()), expected);
        }
    }
}

/// The events that the store gave back, if it is the same store.
fn take(step: Step, store: &Store, expected: &mut Expected, follower: &Follower, folder: &Path) -> Option<Vec<Event>> {
    let members: Vec<&RecordId> = follower.groups.values().flatten().collect();
    let entity = |place: usize| follower.groups.iter().nth(place.checked_rem(follower.groups.len())?);
    let applied = match step {
        Step::Upsert(source, rows) => {
            expected.upsert(source, &rows);
            store.upsert(source, &records(source, rows.iter()))
        }
        Step::Snapshot(source, mut rows, kept) => {
            let own = expected.records.extract_if(.., |id, _| id.source == source).collect::<Vec<_>>();
            rows.extend(own.into_iter().take(kept).map(|(id, row)| (id.key, row)));
            expected.upsert(source, &rows);
            store.snapshot(true).upsert(source, &records(source, rows.iter()))
        }
        Step::Set(place, Some(name)) => {
            let (&id, own) = entity(place)?;
            expected.corrections.retain(|earlier| (earlier.made_on.0, earlier.holder.0) != (id, id));
            expected.corrections.push(Corrected {
                name: name.clone(),
                made_on: (id, own.clone()),
                holder: (id, own.clone()),
            });
            store.set(id, [("name", name)])
        }
        Step::Set(place, None) => {
            let id = expected.corrections.get(place.checked_rem(expected.corrections.len())?)?.holder.0;
            expected.corrections.retain(|own| own.holder.0 != id);
            store.unset(id, ["name"])
        }
        Step::Erase(place) => {
            let (&id, own) = entity(place)?;
            let (receipt, applied) = store.erase(id).unwrap_or_else(|error| panic!("{error}"));
            assert!(own.iter().all(|record| receipt.records.contains(record)));
            assert!(
                receipt.records.iter().all(|record| own.contains(record) || !expected.records.contains_key(record))
            );
            for Corrected { name, .. } in expected.corrections.iter().filter(|own| own.holder.0 == id) {
                assert!(files_with(folder, name).is_empty());
            }
            expected.records.retain(|record, _| !own.contains(record));
            expected.decisions.retain(|ends, _| ends.iter().all(|end| !receipt.records.contains(end)));
            expected.erased.extend(receipt.records);
            Ok(applied)
        }
        Step::Lift => store.lift(&[expected.erased.pop_first()?]),
        Step::Delete(place) => {
            let id = expected.records.keys().nth(place.checked_rem(expected.records.len())?)?.clone();
            expected.records.remove(&id);
            store.delete(&id.source, [id.key])
        }
        Step::Decide(a, b, same) => {
            let (a, b) = (*members.get(a)?, *members.get(b).filter(|_| a != b)?);
            let ends = [a.min(b).clone(), a.max(b).clone()];
            let earlier = expected.decisions.insert(ends.clone(), same);
            if earlier == Some(!same) || expected.is_contradictory() {
                expected.decisions.remove(&ends);
                expected.decisions.extend(earlier.map(|earlier| (ends, earlier)));
                assert_eq!(store.decide(a, b, same).unwrap_err().kind(), ErrorKind::Conflict);
                return Some(Vec::new());
            }
            store.decide(a, b, same)
        }
        Step::Undo(place) => {
            let ends = expected.decisions.keys().nth(place.checked_rem(expected.decisions.len())?)?.clone();
            expected.decisions.remove(&ends);
            store.undo(&ends[1], &ends[0])
        }
        Step::Rebuild => store.rebuild(),
        Step::Restore => return None,
    };
    Some(applied.unwrap_or_else(|error| panic!("{error}")).events)
}

/// `linking` goes from `p` and `q` to the relations `Links`, `Review` and `E`. Unless `is_exact`, a rebuild comes first.
fn holds_for(linking: &str, is_exact: bool) {
    let script = Script::parse(&format!(
        "load p from '' key id; load q from '' key id; {linking};
         insert into Clusters select entity_id, _source, _key from E;
         insert into Golden
         select entity_id, resolve(name, vote, longest), resolve(mail, choose(q)), resolve(years, max), resolve(tags, concat)
         fuse from E fuse by (entity_id);
         insert into Lineage select * from merged_lineage(Golden)"
    ))
    .unwrap_or_else(|error| panic!("{error}"));
    let cases = std::env::var("PROPTEST_CASES").map_or(4, |cases| cases.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(8),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    };
    let seen = std::cell::RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(
        &([rows(0..9), rows(0..9)], prop::collection::vec(step(), 50)),
        |(first, steps)| {
            let (folder, mut expected, mut follower) =
                (tempfile::tempdir().unwrap(), Expected::default(), Follower::default());
            for (source, rows) in SOURCES.into_iter().zip(first) {
                expected.records.extend(rows.into_iter().map(|(key, row)| (RecordId::new(source, key), row)));
            }
            let (mut store, _) =
                Store::create(folder.path().join("s"), expected.job(&script)).unwrap_or_else(|error| panic!("{error}"));
            follower.follow(&store, &mut seen.borrow_mut());
            let mut path = folder.path().join("s");
            for (place, step) in steps.into_iter().enumerate() {
                if let Step::Restore = step {
                    store.dump(folder.path().join("dump")).unwrap();
                    path = folder.path().join(place.to_string());
                    store = StoreOptions::new().restore(folder.path().join("dump"), &path).unwrap();
                }
                let events = take(step, &store, &mut expected, &follower, &path).unwrap_or_default();
                assert_eq!(follower.follow(&store, &mut seen.borrow_mut()), events);
                follower.assert_corrections_hold(&mut expected);
                if events.iter().any(|event| event.trigger == Trigger::Undo) {
                    follower.assert_ids_resolve(&store);
                }
                store.verify().unwrap_or_else(|error| panic!("{error}"));
                if is_exact && place % 10 == 9 {
                    assert_equals_a_run(&store, &script, &expected);
                }
            }
            let events = store.rebuild().unwrap().events;
            assert!(!is_exact || events.is_empty(), "{events:?}");
            follower.follow(&store, &mut seen.borrow_mut());
            follower.assert_ids_resolve(&store);
            assert_equals_a_run(&store, &script, &expected);
            Ok(())
        },
    );
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(Vec::from_iter(seen.take()), ["Changed", "Made", "Merged", "Removed", "Split"]);
}

const BOTH: &str = "
    insert into C select name, mail, tags, int(age) as years from p where coalesce(age, '') != '45';
    insert into C select name, mail, tags, int(age) as years from q;
    insert into Links select * from L; insert into Review select * from review(L);";

#[test]
fn blocks_with_limits_checks_and_averages() {
    let rules = "
        create link L from C a, C b block by mail max 3, tokens(tags) max 4, (name, years)
        score jaro_winkler(a.name, b.name)
        match using by_mail: a.mail = b.mail, by_name: score >= 0.94
        check abs(a.years - b.years) <= 15
        review when score >= 0.9;
        create entity E from L cluster by average >= 0.9 decisions D";
    holds_for(&format!("{BOTH}{rules}"), true);
}

#[test]
fn no_blocks_and_one_link_to_a_record() {
    let rules = "
        create link L from C a, C b
        compare name: exact => 3 | levenshtein <= 1 => 1 | else => -2, mail: exact => 4 | else => -1 prior 0.2
        match using likely: score >= 0.5
        cardinality 1:1;
        create entity E from L decisions D";
    holds_for(&format!("{BOTH}{rules}"), true);
}

#[test]
fn two_tables_with_several_links_and_one_per_source() {
    let rules = "
        insert into A select name, mail, tags, int(age) as years from p;
        insert into B select name, mail, tags, int(age) as years from q;
        create link Mail from A a, B b match using by_mail: a.mail = b.mail check a.years <= b.years + 10;
        create link Name from B b, A a block by b.name = a.name max 4, b.tags = a.tags
        score jaccard(a.tags, b.tags)
        match using by_name: a.name = b.name review when score > 0 cardinality 1:N;
        create entity E from Mail, Name one per source decisions D;
        insert into Links select * from Mail; insert into Links select * from Name;
        insert into Review select * from review(Name)";
    holds_for(rules, true);
}

#[test]
fn records_of_several_rows_and_keys_that_differ_by_side() {
    let rules = "
        insert into T select name, mail, tags, int(age) as years, tokens(tags) as each from p;
        insert into T select name, mail, tags, int(age) as years, tokens(tags) as each from q;
        insert into C select t.name, t.mail, t.tags, t.years, tag, left(t.tags, 1) as lead from T t, t.each tag;
        create link L from C a, C b block by a.tag = b.lead max 4, mail max 2
        score levenshtein_similarity(a.name || a.tag, b.name || b.tag)
        match using close: score >= 0.65 and a.years <= b.years;
        create entity E from L decisions D;
        insert into Links select * from L; insert into Review select * from review(L)";
    holds_for(rules, true);
}

#[test]
fn nearest_and_window_after_a_rebuild() {
    let rules = "
        create link L from C a, C b block by nearest(name || ' ' || tags, 2), window(mail, 1)
        match using close: a.name = b.name or a.mail = b.mail;
        create entity E from L decisions D";
    holds_for(&format!("{BOTH}{rules}"), false);
}
