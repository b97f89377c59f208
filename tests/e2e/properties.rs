//! Links against brute force, and entities against row order and thread count.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use hil::arrow::array::{ArrayRef, RecordBatch, StringArray};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sandbox::csv_rows;

#[derive(Clone, Debug)]
struct Person {
    id: String,
    first: Option<String>,
    last: Option<String>,
    tags: Option<String>,
    age: Option<String>,
}

fn people() -> impl Strategy<Value = Vec<Person>> {
    let maybe = |pattern: &'static str| prop::option::weighted(0.85, pattern);
    let values = (maybe("(ann?a)?[abé]{1,3}"), maybe("[abé]{1,3}"), maybe("[p-v]( [p-v]){0,3}"), maybe("[1-3][0-9]"));
    let person = |(id, (first, last, tags, age)): (usize, _)| Person { id: id.to_string(), first, last, tags, age };
    prop::collection::vec(values, 0..60).prop_map(move |rows| rows.into_iter().enumerate().map(person).collect())
}

/// The rows of each table that `rules` dump, with the people loaded as both `p` and `q`.
fn run(rules: &str, people: &[Person], threads: usize) -> Vec<Vec<Vec<String>>> {
    let column = |of: fn(&Person) -> Option<&str>| Arc::new(people.iter().map(of).collect::<StringArray>()) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("id", column(|person| Some(&person.id))),
        ("first", column(|person| person.first.as_deref())),
        ("last", column(|person| person.last.as_deref())),
        ("tags", column(|person| person.tags.as_deref())),
        ("age", column(|person| person.age.as_deref())),
    ])
    .unwrap();
    // Several batches, so that threads get different parts.
    let batches = || (0..people.len()).step_by(7).map(|start| batch.slice(start, 7.min(people.len() - start)));
    let script = hil::Script::parse(&format!("load p from '' key id; load q from '' key id; {rules}")).unwrap();
    let job = script.job().input_batches("p", batch.schema(), batches()).input_batches("q", batch.schema(), batches());
    let outcome = job.threads(NonZeroUsize::new(threads).unwrap()).run().unwrap_or_else(|error| panic!("{error}"));
    let rows = |table: &hil::Table| {
        let mut csv = Vec::new();
        table.write(&mut csv).unwrap();
        csv_rows(&String::from_utf8(csv).unwrap()).split_off(1)
    };
    outcome.dumps().iter().map(rows).collect()
}

fn equal(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_some() && a == b
}

const DERIVABLE_RULES: [&str; 12] = [
    "a.first = b.last or a.age = b.age and a.last = b.last",
    "levenshtein(a.first, b.first) < 2",
    "damerau_levenshtein(a.first, b.last) <= 1 and a.age = b.age",
    "levenshtein_similarity(a.first, b.first) > 0.75",
    "close(a.first, b.first)",
    "jaccard(a.tags, b.tags) >= 0.75 or dice(a.tags, b.tags) > 0.8",
    "cosine(a.tags, b.tags) >= 0.8 and a.first != b.first",
    "abs(a.age - b.age) <= 1",
    "1 - numeric_distance(a.age, b.age) / 10 >= 0.9",
    "0.7 * jaccard(a.tags, b.tags) + case when a.last = b.last then 0.3 else 0 end > 0.65",
    "coalesce(levenshtein_similarity(a.last, b.last), 1) >= 0.9 and a.age = b.age",
    "score >= 0.9",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(2), max_shrink_iters: 50, ..ProptestConfig::default() })]

    #[test]
    fn a_blocked_link_equals_brute_force_over_the_pairs_that_share_a_key(people in people()) {
        let link = |name, right| format!(
            "create link {name} from p a, {right} b block by (last, age), tokens(tags) max 12, a.first = b.last
             match using close: levenshtein(a.first, b.first) <= 2 check a.age <= b.age + 15;
             select left_key, right_key from {name};"
        );
        let found = run(&(link("One", "p") + &link("Two", "q")), &people, 2);
        let has = |person: &Person, tag: &str| person.tags.as_ref().is_some_and(|tags| tags.contains(tag));
        let shares_key = |a: &Person, b: &Person, sides: usize| {
            let is_small = |tag: &str| sides * people.iter().filter(|person| has(person, tag)).count() <= 12;
            equal(&a.last, &b.last) && equal(&a.age, &b.age)
                || a.tags.iter().flat_map(|tags| tags.split(' ')).any(|tag| has(b, tag) && is_small(tag))
                || equal(&a.first, &b.last)
        };
        let holds = |a: &Person, b: &Person| a.first.as_ref().zip(b.first.as_ref()).is_some_and(|(a, b)| strsim::levenshtein(a, b) <= 2);
        let age = |person: &Person| person.age.as_ref().map(|age| age.parse::<i32>().unwrap());
        let passes = |a: &Person, b: &Person| age(a).zip(age(b)).is_none_or(|(a, b)| a <= b + 15);
        let brute = |links: &dyn Fn(&Person, &Person) -> bool| {
            let pairs = people.iter().flat_map(|a| people.iter().map(move |b| (a, b)));
            let linked: BTreeSet<_> = pairs.filter(|(a, b)| links(a, b)).map(|(a, b)| vec![a.id.clone(), b.id.clone()]).collect();
            Vec::from_iter(linked)
        };
        let once = |a: &Person, b: &Person| a.id < b.id && (shares_key(a, b, 1) || shares_key(b, a, 1)) && holds(a, b) && passes(a, b) && passes(b, a);
        prop_assert_eq!(&found[0], &brute(&once));
        prop_assert_eq!(&found[1], &brute(&|a, b| shares_key(a, b, 2) && holds(a, b) && passes(a, b)));
    }

    #[test]
    fn derived_blocks_lose_no_pair(people in people(), right in "[pq]") {
        let compare = "compare first: exact by frequency => 5 | jaro >= 0.9 => 3 | else => -2, last: exact => 4 | else => -1, age: exact => 2 prior 0.1";
        let mut rules = "define close(x, y) = jaro_winkler(x, y) >= 0.93;".to_owned();
        for (place, rule) in DERIVABLE_RULES.iter().enumerate() {
            // One key that every record shares is all pairs.
            for (name, blocks) in [("Derived", ""), ("All", "block by 1")] {
                rules += &format!("create link {name}{place} from p a, {right} b {blocks} {compare} match using r: {rule}; dump {name}{place};");
            }
        }
        for (rule, tables) in DERIVABLE_RULES.iter().zip(run(&rules, &people, 2).chunks(2)) {
            prop_assert_eq!(&tables[0], &tables[1], "{}", rule);
        }
    }

    #[test]
    fn a_similarity_join_equals_a_filter_on_all_pairs(people in people()) {
        let condition = "jaro(a.first, b.first) > 0.9 and (a.last || b.last) like '%ab%' or jaccard(a.tags, b.tags) = 1";
        let tables = run(&format!(
            "select a.id, b.id as other from p a, p b where {condition};
             insert into Pairs select a as a, b as b from p a, p b;
             select a.id, b.id as other from Pairs where {condition}"
        ), &people, 2);
        prop_assert_eq!(&tables[0], &tables[1]);
    }

    #[test]
    fn entities_depend_on_neither_row_order_nor_threads((people, shuffled) in people().prop_flat_map(|people| (Just(people.clone()), Just(people).prop_shuffle()))) {
        let rules = "
            create link Same from p a, p b block by last, nearest(first, 2), window(age, 2)
            score coalesce(tfidf(a.tags, b.tags), 0) / 2 + jaro(a.first, b.first) / 2
            match using alike: score >= 0.45 check abs(a.age - b.age) < 12;
            create link Best from p a, q b block by age score jaro(a.last, b.last) match using r: score > 0 cardinality 1:1;
            create entity Person from Same, Best cluster by average >= 0.4;
            insert into Golden select entity_id, resolve(first, vote, longest), resolve(last, trust), resolve(tags, random), resolve(age, avg)
            fuse from Person fuse by (entity_id);
            dump Same; dump review(Best); dump Person; dump Golden; dump lineage(Golden)";
        prop_assert_eq!(run(rules, &people, 1), run(rules, &shuffled, 3));
    }
}
