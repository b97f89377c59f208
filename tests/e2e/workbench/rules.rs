//! `hil check`, `hil fmt` and `hil test`.

use serde_json::json;

use super::{RULES, with_people};
use crate::sandbox::{Sandbox, entries, repository};

#[test]
fn check_counts_the_pairs_of_each_key_and_writes_nothing() {
    let sandbox = with_people();
    sandbox.edit("block by email,", "block by name, left(name, 1) max 2, window(name, 1), email,");
    let checked = sandbox.answer("check rules.hil");
    let keys = checked["links"][0]["keys"].as_array().unwrap();
    assert_eq!(keys.iter().map(|key| &key["pairs"]).collect::<Vec<_>>(), [4, 1, 7, 2, 2]);
    assert_eq!(
        (&keys[0]["largest"][0], &keys[1]["skipped"]),
        (&json!({"value": "Tom Penford", "records": 3, "pairs": 3}), &json!(2))
    );
    assert!(!sandbox.path("out").exists());
}

#[test]
fn check_has_nothing_against_sound_rules() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    sandbox.write("a.pig", "rmf crm.csv\na = LOAD 'billing.csv'; DUMP a;");
    for script in ["customers.hil", "a.pig"] {
        assert_eq!(sandbox.command(&format!("check {script}")).succeeded().stderr, "0 errors, 0 warnings\n");
    }
    assert!(sandbox.path("crm.csv").exists());
}

#[test]
fn fmt_lays_out_and_checks() {
    let messy = "LOAD  crm FROM 'crm.csv'  KEY id ;load billing from 'b.csv'; -- two\n\n\n\n/* map */\n\
        Insert Into C select [a:x.a,\nlonger : - x.b ]  from crm x Where x.a in(1,2)and not x.b is null;\n\
        create link L from C a,C b\nblock by a max 5 match using\nr:a.a=b.a, -- first\nother:true cardinality 1 : 1";
    let sandbox = Sandbox::with(&[("deep/a.hil", messy), (".hidden/b.hil", "dump  A")]);
    let listed = sandbox.command("fmt --check");
    assert_eq!(
        (listed.status, listed.stdout.as_str(), sandbox.read("deep/a.hil").as_str()),
        (1, "deep/a.hil\n", messy)
    );
    sandbox.printed("fmt");
    sandbox.printed("fmt --check");
    assert_eq!(sandbox.hil_with_input(&["fmt", "-"], messy).succeeded().stdout, sandbox.read("deep/a.hil"));
    let marked = format!("\u{feff}{messy}");
    assert_eq!(sandbox.hil_with_input(&["fmt", "-"], &marked).succeeded().stdout, sandbox.read("deep/a.hil"));
    insta::assert_snapshot!(sandbox.read("deep/a.hil"));
}

#[test]
fn fmt_changes_no_file_if_one_does_not_parse() {
    let sandbox = Sandbox::with(&[("a.hil", "dump  A"), ("b.hil", "dump")]);
    assert_eq!((sandbox.command("fmt").status, sandbox.read("a.hil").as_str()), (1, "dump  A"));
}

#[test]
fn fmt_keeps_what_each_case_prints() {
    use rayon::prelude::*;
    let changed = entries("tests/cases").into_par_iter().filter(|case| {
        let (sandbox, script) = (Sandbox::copy_of(case), std::fs::read_to_string(case.join("script.hil")).unwrap());
        let is_changed = sandbox.command("fmt script.hil").status == 0 && sandbox.read("script.hil") != script;
        if is_changed {
            sandbox.printed("fmt --check script.hil");
            let [before, after] = [&Sandbox::copy_of(case), &sandbox].map(|sandbox| sandbox.command("run script.hil"));
            assert_eq!((before.status, before.stdout), (after.status, after.stdout), "{}", case.display());
        }
        is_changed
    });
    assert!(changed.count() > 10);
}

#[test]
fn expectations_see_links_entities_and_golden_values_and_a_run_ignores_them() {
    let sandbox = with_people();
    let met = "expect same('crm:1', 'crm:3') and not linked('crm:1', 'crm:3');
        expect linked(Same, 'crm:6', 'crm:5') and not same(Person, 'crm:5', 'crm:6');
        define named(key, name) = golden(key).name = name;
        expect named('crm:3', 'Ada Quill') and golden('crm:2').born + 1 = 1985;";
    sandbox.write("more.hil", format!("import './rules.hil'; {met}"));
    assert_eq!(sandbox.command("test").succeeded().stderr, "more.hil: 3 of 3 expectations met\n");
    assert!(!sandbox.path("out").exists());

    sandbox.write("rules.hil", format!("{RULES}expect same('crm:7', 'crm:8');"));
    let ran = sandbox.command("test --json");
    let files = serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["files"].clone();
    assert_eq!((ran.status, &files[0]["met"], &files[1]["unmet"][0]["line"]), (1, &json!(3), &json!(13)));
    sandbox.printed("run rules.hil");
}

#[test]
fn the_rules_that_ship_meet_their_expectations() {
    let answer = Sandbox::copy_of(&repository().join("rules")).answer("test");
    let tested: Vec<_> =
        answer["files"].as_array().unwrap().iter().map(|file| file["file"].as_str().unwrap()).collect();
    for pack in ["addresses", "organisations", "people", "publications"] {
        assert!(tested.contains(&format!("tests/{pack}.hil").as_str()), "{tested:?}");
    }
}
