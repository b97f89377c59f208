//! `hil explain`.

use serde_json::json;

use super::{NO_DECISIONS, with_people};
use crate::sandbox::{Sandbox, csv_rows, repository};

#[test]
fn it_tells_a_chain_a_refusal_a_pair_never_compared_and_golden_values() {
    let sandbox = with_people();
    let told = ["crm:1 crm:3", "crm:4 crm:6", "7 8", "crm:3"]
        .map(|keys| sandbox.printed(&format!("explain rules.hil {keys}")));
    insta::assert_snapshot!(told.join("\n========\n"));
}

#[test]
fn it_names_what_keeps_linked_records_apart() {
    let obstacle = |sandbox: &Sandbox, keys: &str| {
        sandbox.answer(&format!("explain rules.hil {keys}"))["entities"][0]["obstacle"].clone()
    };
    let sandbox = with_people();
    sandbox.write("decisions.csv", format!("{NO_DECISIONS}crm,1,crm,3,false\ncrm,7,crm,8,true\n"));
    assert_eq!(obstacle(&sandbox, "2 3")["kind"], "decision");
    assert!(sandbox.printed("explain rules.hil 7 8").contains("crm:7 – crm:8  a decision"));

    let sandbox = with_people();
    sandbox.edit("decisions decided", "cluster by average >= 0.9");
    assert_eq!(obstacle(&sandbox, "2 3"), json!({"kind": "average", "mean": 0.5, "least": 0.9}));
    sandbox.edit("cluster by average >= 0.9", "one per source");
    assert_eq!(obstacle(&sandbox, "1 2")["kind"], "one_per_source");
}

#[test]
fn it_tells_a_skipped_block_and_a_link_lost_to_cardinality() {
    let sandbox = with_people();
    sandbox.edit("block by email,", "block by name max 2, email,");
    assert!(sandbox.printed("explain rules.hil 4 6").contains("the block of 'Tom Penford' is over the `max`"));
    sandbox.edit("check a.born = b.born", "cardinality 1:1");
    assert_eq!(sandbox.answer("explain rules.hil 1 2")["links"][0]["fate"], "lost_to_cardinality");
}

#[test]
fn two_tables_may_be_named_in_either_order() {
    let rules = "load a from 'a.csv' key id; load b from 'b.csv' key no;
        create link L from a x, b y block by x.zip = y.post match using near: levenshtein(x.name, y.who) <= 1;";
    let sandbox =
        Sandbox::with(&[("r.hil", rules), ("a.csv", "id,name,zip\nk:1,Ada,9\n"), ("b.csv", "no,who,post\n1,Ida,9\n")]);
    let [forwards, backwards] =
        ["a:k:1 b:1", "b:1 a:k:1"].map(|keys| sandbox.answer(&format!("explain r.hil {keys}"))["links"].clone());
    assert_eq!((&forwards[0]["fate"], &forwards), (&json!("linked"), &backwards));
    assert_eq!(forwards[0]["rules"][0]["terms"][0], json!({"text": "levenshtein(x.name, y.who)", "value": "1"}));
}

#[test]
fn a_fusion_with_no_entity_is_explained_too() {
    let rules =
        "load t from 't.csv' key id; select code, resolve(name, longest), resolve(town) fuse from t fuse by (code);";
    let sandbox =
        Sandbox::with(&[("r.hil", rules), ("t.csv", "id,code,name,town\n1,x,Adaline,\n2,x,Ada,York\n3,y,Ben,Hull\n")]);
    let story = &sandbox.answer("explain r.hil t:2")["entities"][0];
    assert_eq!((&story["entity_id"], &story["golden"]), (&json!("x"), &json!([["name", "Adaline"], ["town", "York"]])));
}

#[test]
fn its_weights_add_up_to_the_score_that_the_run_wrote() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    sandbox.printed("run customers.hil");
    for (table, is_linked) in [("links", true), ("review", false)] {
        for row in csv_rows(&sandbox.read(&format!("out/{table}.csv")))[1..].iter().take(3) {
            let link = &sandbox.answer(&format!("explain customers.hil {}:{} {}:{}", row[0], row[1], row[2], row[3]))["links"]
                [0];
            let weights = link["weights"].as_array().unwrap().iter().map(|weight| weight["bits"].as_f64().unwrap());
            let bits = link["prior"].as_f64().unwrap() + weights.sum::<f64>();
            assert!((1.0 / (1.0 + (-bits).exp2()) - row[4].parse::<f64>().unwrap()).abs() < 1e-9, "{row:?}: {link}");
            assert_eq!(link["fate"] == "linked", is_linked);
        }
    }
}

#[test]
fn a_later_links_check_is_not_blamed() {
    let rules = "load t from 't.csv' key id;
        create link A from t a, t b score 0.4 match using name: a.name = b.name;
        create link B from t a, t b match using never: a.name != b.name check a.born = b.born;
        create entity E from A, B cluster by average >= 0.5;";
    let sandbox = Sandbox::with(&[("r.hil", rules), ("t.csv", "id,name,born\n1,Ada,1984\n2,Ada,1990\n")]);
    assert_eq!(sandbox.answer("explain r.hil 1 2")["entities"][0]["obstacle"]["kind"], "average");
}

#[test]
fn the_values_are_those_of_the_way_round_that_decided() {
    let rules = "load t from 't.csv' key id; create link L from t a, t b match using older: a.age > b.age;";
    let sandbox = Sandbox::with(&[("r.hil", rules), ("t.csv", "id,age\n1,30\n2,60\n")]);
    let rule = &sandbox.answer("explain r.hil 1 2")["links"][0]["rules"][0];
    assert_eq!((&rule["is_turned"], &rule["terms"][0]), (&json!(true), &json!({"text": "a.age", "value": "60"})));
}
