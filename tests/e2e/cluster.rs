//! A cluster's steps give what one machine's do, byte for byte. Real servers are in `tests/interop`.

use std::fmt::Write;
use std::sync::Arc;

use hil_cluster::Cluster;
use hil_runner::{Job, PreparedScript};
use hil_transform::{Function, Script, Value, ValueType};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sandbox::Sandbox;

/// What a script dumps, and then its warnings; or else its errors.
fn outputs(script: &Script, job: &Job) -> Vec<String> {
    let script = PreparedScript::new(script, job);
    let finished = match script.run(job, None) {
        Ok(finished) => finished,
        Err(errors) => return errors.iter().map(|error| error.render(script.sources())).collect(),
    };
    let csv = |dump: &hil_runner::Output| {
        let mut csv = Vec::new();
        hil_storage::write(&mut csv, &dump.schema, &dump.batches, &dump.options.clone().unwrap_or_default()).unwrap();
        String::from_utf8(csv).unwrap()
    };
    let steps = finished.steps.iter().map(|step| format!("{} {:?} {}", step.name, step.kind, step.rows));
    let warnings = finished.warnings.iter().map(|warning| warning.render(script.sources()));
    finished.dumps.iter().map(csv).chain(steps).chain(warnings).chain(script.with_lessons(&finished.lessons)).collect()
}

fn on_a_cluster(part_rows: usize) -> Job {
    let mut job = Job::default();
    job.attach(Arc::new(Cluster::in_process(part_rows).unwrap()));
    job
}

/// Gives what both give.
#[track_caller]
fn agreed(sandbox: &Sandbox, rules: &str, part_rows: usize) -> Vec<String> {
    let script = Script::parse("rules.hil", rules, &sandbox.path(""), &[]);
    let (local, spread) = (outputs(&script, &Job::default()), outputs(&script, &on_a_cluster(part_rows)));
    local.iter().zip(&spread).for_each(|(local, spread)| assert_eq!(local, spread));
    assert_eq!(local.len(), spread.len());
    local
}

#[track_caller]
fn succeeded(outputs: Vec<String>) -> Vec<String> {
    assert!(!outputs[0].starts_with("error"), "{}", outputs.join("\n"));
    outputs
}

/// Four files of each of `a` and `b`, so that a source has several batches.
fn people(rows: usize, seed: u64) -> Sandbox {
    let mut state = seed;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let sandbox = Sandbox::with(&[]);
    for file in 0..8 {
        let mut text = "id,name,city,born,tags\n".to_owned();
        for row in 0..rows / 4 {
            let person = below(rows * 2 / 3);
            let word =
                |number: usize| ["an", "bel", "cor", "dil", "eth", "fa", "gus", "hol", "im", "jo", "ka"][number % 11];
            let name = format!(
                "{}{} {}{}{}",
                word(person),
                word(person / 11),
                word(person / 121),
                word(person * 7),
                ["", "", "e"][below(3)]
            );
            let city = if below(6) == 0 { String::new() } else { format!("city{}", person % 3) };
            let born = if below(9) == 0 { "soon".to_owned() } else { (1950 + person % 40 + below(4) / 3).to_string() };
            writeln!(text, "{},{name},{city},{born},t{} t{}", row * 4 + file % 4, person % 17, below(29)).unwrap();
        }
        sandbox.write(&format!("{}{}.csv", ["a", "b"][file / 4], file % 4), text);
    }
    sandbox.write(
        "said.csv",
        "left_source,left_key,right_source,right_key,same\na,1,a,30,true\na,2,b,2,false\na,5,b,7,true\na,6,a,9,false\n",
    );
    sandbox
}

const LOADS: &str = "load a from 'a*.csv' key id; load b from 'b*.csv' key id; load said from 'said.csv';";

const MAPPINGS: &str = "
    select city, count(*) as n, min(name), max(int(born)) as last, avg(born) as mean, concat(name) from a group by city;
    select count(*) as n, min(born) from a where born > 3000;
    select distinct city, left(name, 2) as start from a;
    select name from a order by city desc, int(born) limit 7;
    select x.id, y.id as other from a x full join b y on x.name = y.name and x.born != y.born;
    select x.id, y.id as other from a x left join b y on int(x.id) > int(y.id) + 40;
    select x.id, y.id as other from a x, b y where levenshtein(x.name, y.name) = 1;
    select x.id, t, frequency(x.name) as namesakes from a x, tokens(x.tags) t where t != 't1';
    insert into F select name, resolve(city, vote), resolve(born, escalate), resolve(tags, concat) fuse from a, b fuse by (name, city);
    dump F; dump lineage(F); dump conflicts(F);
    insert into T select name, resolve(born, trust) fuse from a, b fuse by (name); dump T; dump accuracy(T);
    insert into X select name, city from a; insert into Y select name, int(born) as born from b;
    dump minimum_union(X, Y); dump complement_union(X, Y); dump full_disjunction(X, Y);
    dump merge(X, Y on name); dump prioritized_merge(X, Y, X on name);
    dump minimum_union((select city, int(born) as born from a));
    @pig{
      g = COGROUP a BY city, b BY city INNER; h = FOREACH g GENERATE group, a.id, COUNT(b); DUMP h;
      s = FOREACH (GROUP a BY born) GENERATE group, COUNT(a), MAX(a.name); DUMP s;
      c = FOREACH a GENERATE city, born; d = DISTINCT c; r = RANK d BY born DESC DENSE; DUMP r;
      j = JOIN a BY name LEFT, b BY name; l = LIMIT j 11; DUMP l;
    }";

const LINKS: &str = "
    insert into Tagged select x.*, t from a x, tokens(x.tags) t;
    create link Within from Tagged x, Tagged y block by t max 9, city, window(name, 3), (x.born = y.t)
    compare name as stable: exact by frequency | jaro_winkler >= 0.9, born as stable: exact by frequency, city: exact labels said
    match using likely: score >= 0.5 check x.city = y.city review when score >= 0.01;
    create entity One from Within cluster by average >= 0.3;
    create link Across from a x, b y block by nearest(name, 2), (city, born)
    score jaro_winkler(x.name, y.name) match using close: score >= 0.85 check abs(x.born - y.born) < 2 cardinality 1:1;
    create link Derived from b x, b y match using same: x.name = y.name, near: levenshtein(x.name, y.name) <= 1;
    create link Ranked from a x, b y block by nearest(name, 3) compare name: exact | coverage >= 0.5, city: exact prior about 0.5
    match using likely: score >= 0.3 best 2 lead 0.1 rivals by y.name;
    create link Limited from a x, b y block by city match using copy: x.name = y.name, born: x.born = y.born cardinality 1:1 except copy;
    create entity Both from Derived, Across one per source decisions said;
    create entity Loose from Across, Derived;
    create entity Agreed from Within cluster by consensus >= 0.5 abstain;
    dump Within; dump review(Within); dump One; dump Across; dump review(Across); dump Derived; dump Both; dump Loose;
    dump Agreed; dump review(Agreed); dump Ranked; dump best(Ranked); dump Limited;";

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, rng_seed: RngSeed::Fixed(10), max_shrink_iters: 0, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mappings_fusion_and_pig_latin(seed: u64, part_rows in 8..40_usize) {
        succeeded(agreed(&people(60, seed), &format!("{LOADS}{MAPPINGS}"), part_rows));
    }

    #[test]
    fn links_and_entities(seed: u64, part_rows in 24..80_usize) {
        let outputs = succeeded(agreed(&people(80, seed), &format!("{LOADS}{LINKS}"), part_rows));
        prop_assert!([0, 3, 5].iter().all(|&links| outputs[links].lines().count() > 10));
    }
}

#[test]
fn weights_are_learned_from_the_same_sample_of_heavy_blocks() {
    let rules = "create link L from a x, a y block by city, window(name, 2)
                 compare name: exact by frequency | jaro_winkler >= 0.9, born: exact match using likely: score >= 0.5; dump L;";
    let outputs = succeeded(agreed(&people(1800, 1), &format!("{LOADS}{rules}"), 10_000));
    let candidates = outputs.iter().find_map(|step| step.strip_prefix("L Link { candidates: ")?.split_once(','));
    // Past this many, only some are used.
    assert!(candidates.unwrap().0.parse::<u32>().unwrap() > 300_000);
}

#[test]
fn both_zeros_are_one_key() {
    let rows: String = (0..40).map(|row| format!("{}\t{row}\n", ["-0.0", "0.0", "1.5", "-1.5"][row % 4])).collect();
    let sandbox = Sandbox::with(&[("z.tsv", &rows)]);
    let rules = "@pig{ p = LOAD 'z.tsv' AS (f:double, n:int); q = FILTER p BY n < 2;
        c = FOREACH (GROUP (JOIN p BY f, q BY f) ALL) GENERATE COUNT($1); DUMP c;
        s = FOREACH (GROUP p BY f) GENERATE group, COUNT(p), SUM(p.f); DUMP s;
        g = GROUP p BY (f, n % 3); DUMP g; t = GROUP p BY (TOTUPLE(f), n % 3); DUMP t;
        d = DISTINCT (FOREACH p GENERATE f); DUMP d; o = ORDER p BY f, n DESC; DUMP o; }";
    let outputs = succeeded(agreed(&sandbox, rules, 4));
    assert_eq!((outputs[0].as_str(), outputs[1].lines().count()), ("(40)\n", 3));
    let limited = Job { memory: hil_columns::Memory::strained(), ..Job::default() };
    assert_eq!(self::outputs(&Script::parse("rules.hil", rules, &sandbox.path(""), &[]), &limited), outputs);
}

#[test]
fn a_long_chain_is_one_entity() {
    const RECORDS: usize = 500;
    let rows: String =
        (0..RECORDS).map(|place| format!("{},{place},{}\n", place * 7919 % RECORDS, place + 1)).collect();
    let rules =
        "load t from 't.csv' key id; create link L from t x, t y block by x.next = y.own match using next: true;
                 create entity E from L; select entity_id, count(*) as records from E group by entity_id;";
    let outputs = agreed(&Sandbox::with(&[("t.csv", &format!("id,own,next\n{rows}"))]), rules, 100);
    assert_eq!(outputs[0], format!("entity_id,records\n1,{RECORDS}\n"));
}

#[test]
fn errors_that_executors_meet_are_those_of_one_machine() {
    let sandbox = people(60, 2);
    sandbox.write(
        "odd.csv",
        "left_source,left_key,right_source,right_key,same\na,1,a,2,true\na,2,a,3,true\na,3,a,1,false\n",
    );
    for (rules, cause) in [
        ("load twice from '*1.csv' key id; dump twice;", "have the same key"),
        ("select regex_replace(name, name || '(', '') from a where id = '13';", "regular expression"),
        (
            "load odd from 'odd.csv'; create link L from a x, a y match using n: x.name = y.name; create entity E from L decisions odd; dump E;",
            "other decisions join them",
        ),
    ] {
        let errors = agreed(&sandbox, &format!("{LOADS}{rules}"), 8);
        assert!(errors[0].starts_with("error") && errors[0].contains(cause), "{errors:?}");
    }
}

#[test]
fn a_registered_function_is_refused_by_name() {
    let twice = Function::scalar("twice", [ValueType::Int], ValueType::Int, |_| Ok(Value::Null));
    let script = Script::parse("rules.hil", "select twice(21)", "".as_ref(), &[]);
    let errors = outputs(&script, &Job { functions: vec![twice], ..on_a_cluster(8) });
    assert!(errors[0].contains("`twice` is registered only in this process"), "{errors:?}");
}

#[test]
fn the_work_folder_lasts_as_long_as_its_tables() {
    let cluster = Cluster::in_process(8).unwrap();
    let folder = std::path::PathBuf::from(format!("{cluster:?}").trim_start_matches("Cluster(").trim_end_matches(')'));
    let mut job = Job::default();
    job.attach(Arc::new(cluster));
    let finished =
        PreparedScript::new(&Script::parse("rules.hil", "select n * 2 as twice from [1, 2] n", "".as_ref(), &[]), &job)
            .run(&job, None)
            .unwrap();
    drop(job);
    assert_eq!(finished.dumps[0].batches[0][0].load().unwrap().len(), 2);
    assert!(folder.exists());
    drop(finished);
    assert!(!folder.exists());
}
