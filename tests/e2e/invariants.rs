//! What holds for `hil dedup` on any data, tried on seeded tables.

use std::collections::{BTreeMap, BTreeSet};

use crate::dedup::{customers, dedup, groups};
use crate::invented::{Inventor, PERSON, table};
use crate::sandbox::{Sandbox, csv_rows, repository};

const SEEDS: [u8; 3] = [1, 2, 3];

/// The entity of each row, in the order of the input.
pub fn entities(sandbox: &Sandbox) -> Vec<String> {
    let rows = csv_rows(&sandbox.read("hil-out/clusters.csv")).into_iter().skip(1);
    let by_row: BTreeMap<usize, String> = rows.map(|row| (row[2].parse().unwrap(), row[0].clone())).collect();
    by_row.into_values().collect()
}

/// The pairs among the first `count` rows that are in one entity.
fn pairs(header: &str, rows: &[String], count: usize) -> BTreeSet<(usize, usize)> {
    let entities = entities(&dedup(&table(header, rows)).0);
    (0..count).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|&(a, b)| entities[a] == entities[b]).collect()
}

/// 150 people. Rows 150 to 189 repeat the first 40 with a typo, and every fifth of those has moved.
fn contacts(inventor: &mut Inventor) -> Vec<String> {
    let mut rows = inventor.rows(150, 40, Inventor::person);
    for row in rows[150..].iter_mut().step_by(5) {
        *row = format!("{},{}", row.rsplitn(3, ',').last().unwrap(), inventor.address());
    }
    rows
}

#[test]
fn equal_records_are_one_entity() {
    for seed in SEEDS {
        let mut inventor = Inventor::new(seed);
        let mut rows = contacts(&mut inventor);
        for row in &mut rows {
            let is_kept = |place| place < 2 || inventor.number(0..3) == 0;
            let kept: Vec<bool> = (0..7).map(is_kept).collect();
            *row =
                row.split(',').zip(kept).map(|(cell, kept)| if kept { cell } else { "" }).collect::<Vec<_>>().join(",");
        }
        let originals: Vec<usize> = (0..80).map(|_| inventor.number(0..30)).collect();
        rows.extend(originals.iter().map(|&place| rows[place].to_uppercase()).collect::<Vec<_>>());
        let entities = entities(&dedup(&table(PERSON, &rows)).0);
        assert!(originals.iter().zip(&entities[190..]).all(|(&place, copy)| entities[place] == *copy), "seed {seed}");
    }
}

#[test]
fn one_person_mistyped_twenty_thousand_times_is_one_entity() {
    let mut inventor = Inventor::new(1);
    let person = inventor.person();
    let mut rows: Vec<String> = (0..20_000).map(|_| inventor.mistyped(&person)).collect();
    rows.extend(inventor.rows(50, 0, Inventor::person));
    let entities = entities(&dedup(&table(PERSON, &rows)).0);
    assert_eq!(entities[..20_000].iter().collect::<BTreeSet<_>>().len(), 1);
    assert_eq!(entities.iter().collect::<BTreeSet<_>>().len(), 51);
}

#[test]
fn so_is_one_of_whom_little_is_known() {
    for (header, row) in [
        ("first_name,last_name,born", "Margaret,Thornbury,1961-04-12"),
        ("first_name,last_name,email", "Margaret,Thornbury,m.thornbury@example.org"),
        ("first_name,last_name,street,city", "Margaret,Thornbury,51 Larch Road,Brayfield"),
    ] {
        let mut inventor = Inventor::new(2);
        let rows: Vec<String> = (0..1500).map(|_| inventor.mistyped(row)).collect();
        assert_eq!(entities(&dedup(&table(header, &rows)).0).iter().collect::<BTreeSet<_>>().len(), 1, "{header}");
    }
}

#[test]
fn neither_third_copies_nor_noise_change_the_pairs() {
    for seed in SEEDS {
        let mut inventor = Inventor::new(seed);
        let rows = contacts(&mut inventor);
        let found = pairs(PERSON, &rows, 190);
        assert_eq!(found, (0..40).map(|row| (row, row + 150)).collect(), "seed {seed}");

        let copies = rows[..20].iter().map(|row| inventor.mistyped(row)).chain(rows[165..180].iter().cloned());
        assert_eq!(pairs(PERSON, &rows.iter().cloned().chain(copies).collect::<Vec<_>>(), 190), found, "seed {seed}");

        let mut noise = || format!("{} {},{}", inventor.name(), inventor.name(), inventor.number(0..1_000_000_000));
        let noisy: Vec<String> = rows.iter().map(|row| format!("{row},{}", noise())).collect();
        assert_eq!(pairs(&format!("{PERSON},notes,reference"), &noisy, 190), found, "seed {seed}");
    }
}

#[test]
fn answers_to_a_few_questions_make_no_giant_entity() {
    for seed in SEEDS {
        let mut inventor = Inventor::new(seed);
        let answers = |inventor: &mut Inventor| {
            let [sex, work] = ["male female", "employed retired student"].map(|words| inventor.one_of(words));
            format!("{sex},{work},{},{},{}", inventor.number(1930..2000), inventor.number(1..20), inventor.number(1..5))
        };
        let (sandbox, stderr) = dedup(&table("sex,work,year,region,rooms", &inventor.rows(3000, 0, answers)));
        let sizes: Vec<usize> = groups(&sandbox).iter().map(|group| group.split(' ').count()).collect();
        assert!(sizes.iter().all(|&size| size <= 4) && sizes.len() < 300, "seed {seed}: {sizes:?}");
        assert!(stderr.contains("cannot tell 3000 records apart"), "{stderr}");
    }
}

#[test]
fn a_common_address_neither_links_firms_nor_is_blanked() {
    for seed in SEEDS {
        let firm = |inventor: &mut Inventor| {
            let address =
                if inventor.number(0..3) == 0 { "1 Agent Street,Dover".to_owned() } else { inventor.address() };
            format!("{} {} Ltd,{},{address}", inventor.name(), inventor.name(), inventor.phone())
        };
        let mut rows = Inventor::new(seed).rows(200, 0, firm);
        rows.extend(
            rows[..40].iter().map(|row| row.replace(" Ltd", " Limited").replace("Street", "St")).collect::<Vec<_>>(),
        );
        let (sandbox, _) = dedup(&table("company,phone,street,city", &rows));
        let entities = entities(&sandbox);
        assert_eq!(entities[..40], entities[200..], "seed {seed}");
        assert_eq!(entities.iter().collect::<BTreeSet<_>>().len(), 200, "seed {seed}");
        let at_agent = rows[..200].iter().filter(|row| row.contains("1 Agent")).count();
        assert_eq!(sandbox.read("hil-out/golden.csv").matches("1 Agent St").count(), at_agent, "seed {seed}");
    }
}

#[test]
fn neither_row_order_nor_threads_change_the_result() {
    for seed in SEEDS {
        let mut inventor = Inventor::new(seed);
        let mut rows: Vec<String> =
            contacts(&mut inventor).iter().zip(1..).map(|(row, id)| format!("{id},{row}")).collect();
        let run = |rows: &[String], threads: u8| {
            let sandbox = Sandbox::with(&[("in.csv", &table(&format!("id,{PERSON}"), rows))]);
            sandbox.command(&format!("dedup in.csv --threads {threads}")).succeeded();
            ["rules.hil", "clusters.csv", "links.csv", "review.csv"]
                .map(|name| sandbox.read(&format!("hil-out/{name}")))
        };
        let first = run(&rows, 1);
        rows.sort_by_cached_key(|_| inventor.number(0..1_000_000));
        assert!(first == run(&rows, 3), "seed {seed}");
    }
}

#[test]
fn a_rule_that_a_steward_adds_takes_effect() {
    for seed in SEEDS {
        let mut inventor = Inventor::new(seed);
        let mut rows = contacts(&mut inventor);
        // A namesake of the first person, who has a second record too.
        let namesake: Vec<&str> = rows[0].split(',').take(2).chain(["", "", ""]).collect();
        rows.push(format!("{},{}", namesake.join(","), inventor.address()));
        let (sandbox, _) = dedup(&table(PERSON, &rows));
        assert_ne!(entities(&sandbox)[190], entities(&sandbox)[0], "seed {seed}");
        let rule = "match using\n  known: a._key = '1' and b._key = '191',";
        sandbox.write("hil-out/rules.hil", sandbox.read("hil-out/rules.hil").replace("match using", rule));
        sandbox.command("run hil-out/rules.hil").succeeded();
        let entities = entities(&sandbox);
        assert!(entities[190] == entities[0] && entities[150] == entities[0], "seed {seed}");
    }
}

#[test]
fn rules_that_an_earlier_release_wrote_give_the_entities_that_they_gave() {
    let (sandbox, fixture) = (customers(), repository().join("tests/written-rules"));
    sandbox.copy(&fixture, "hil-out");
    sandbox.command("run hil-out/rules.hil").succeeded();
    let members: Vec<String> =
        csv_rows(&sandbox.read("hil-out/clusters.csv")).iter().map(|row| row[..3].join(",")).collect();
    assert!(sandbox.read("hil-out/expected.csv").lines().eq(members));
}
