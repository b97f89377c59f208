//! Who decided what, corrections, snapshots and dry runs.

use serde_json::{Value, json};

use super::{CRM, RULES, keys, with_store};
use crate::sandbox::Sandbox;

fn golden(sandbox: &Sandbox, id: &str, column: &str) -> Value {
    sandbox.json(&format!("get s {id}"))["golden"][column].clone()
}

#[test]
fn the_history_says_who_decided_and_why_even_after_an_undo() {
    let sandbox = with_store();
    sandbox.store("decide s same crm:a crm:d --by Ines --reason phoned").succeeded();
    let decision = &sandbox.json("get s 1")["decisions"][0];
    assert_eq!([&decision["by"], &decision["reason"]], ["Ines", "phoned"]);
    sandbox.refuses("decide s different crm:a crm:d --by Omar", "are the same (by Ines: “phoned”)");
    sandbox.store("decide s undo crm:a crm:d --by Omar").succeeded();
    for id in ["1", "2"] {
        let entity = sandbox.json(&format!("get s {id}"));
        let signed =
            entity["history"].as_array().unwrap().iter().skip(1).map(|event| json!([event["trigger"], event["by"]]));
        assert_eq!((&entity["decisions"], signed.collect()), (&json!([]), json!([["same", "Ines"], ["undo", "Omar"]])));
    }
    sandbox.refuses(&format!("decide s same crm:a crm:d --by {}", "x".repeat(201)), "a name may have 200 characters");
}

#[test]
fn an_undo_gives_each_id_its_own_records_back() {
    let sandbox = with_store();
    sandbox.write("new.csv", "id,name,email,phone\ne,Cy Lund,cy@example.org,\nf,Di Marsh,di@example.org,\n");
    sandbox.store("upsert s crm new.csv").succeeded();
    for decision in ["same crm:e crm:f", "same crm:f crm:d"] {
        sandbox.store(&format!("decide s {decision}")).succeeded();
    }
    // Records that come later give no part a claim to another's id.
    sandbox.write("new.csv", "id,email\ng,cy@example.org\nh,cy@example.org\ni,cy@example.org\n");
    sandbox.store("upsert s crm new.csv").succeeded();
    let members = || ["2", "3", "4"].map(|id| keys(&sandbox.json(&format!("get s {id}"))).concat());
    sandbox.store("decide s undo crm:e crm:f").succeeded();
    assert_eq!(members(), ["df", "eghi", "df"]);
    sandbox.store("decide s undo crm:d crm:f").succeeded();
    assert_eq!(members(), ["d", "eghi", "f"]);
    sandbox.store("verify s").succeeded();
}

#[test]
fn a_record_that_is_split_off_leaves_the_id_behind_in_one_event() {
    for key in ["a", "b", "c"] {
        let sandbox = Sandbox::with(&[
            ("rules.hil", RULES),
            ("crm.csv", "id,name,email,phone\na,A,x@example.org,\nb,B,x@example.org,\nc,C,x@example.org,\n"),
        ]);
        sandbox.store("init s rules.hil").succeeded();
        let told = sandbox.store(&format!("split s crm:{key}")).succeeded().stdout;
        assert_eq!(told.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), ["split", "made"]);
        assert_eq!(keys(&sandbox.json("get s 2")), [key]);
        sandbox.refuses(&format!("split s crm:{key}"), "the only record");
    }
}

#[test]
fn a_correction_shows_everywhere_but_in_the_matching() {
    let sandbox = with_store();
    let told = sandbox.store("set s crm:d Email=ada@example.org phone= --by Ines --reason asked").succeeded();
    assert_eq!(told.stdout, "changed 2 new values of email, phone\n");
    let entity = sandbox.json("get s 2");
    assert_eq!((&entity["golden"]["phone"], keys(&entity)), (&Value::Null, vec!["d"]));
    let traced = entity["lineage"].as_array().unwrap().iter().filter(|origin| origin["column"] == "email");
    assert_eq!(
        traced.map(|origin| json!([origin["function"], origin["by"]])).collect::<Value>(),
        json!([["correction", "Ines"]])
    );
    assert_eq!(sandbox.json("search s crm email=ben@example.org")[0]["golden"]["email"], "ada@example.org");
    sandbox.store("export s -o out").succeeded();
    assert!(sandbox.read("out/golden.csv").contains("2,Ben Ostrow,ada@example.org,\n"));
    assert!(sandbox.read("out/lineage.csv").contains("2,email,ada@example.org,correction,,\n"));

    sandbox.refuses("set s 2 age=3", "has no column `age`");
    sandbox.refuses("set s 2 entity_id=3", "id cannot be corrected");
    sandbox.refuses("unset s 2 name", "no correction of `name`");
    sandbox.store("unset s 2 email").succeeded();
    assert_eq!(golden(&sandbox, "2", "email"), "ben@example.org");
}

#[test]
fn a_correction_follows_its_id() {
    let sandbox = with_store();
    for command in ["set s 1 name=One", "set s 2 name=Two phone=2", "decide s same crm:a crm:d", "rebuild s"] {
        sandbox.store(command).succeeded();
    }
    assert_eq!([golden(&sandbox, "1", "name"), golden(&sandbox, "1", "phone")], ["Two", "2"]);
    sandbox.store("decide s undo crm:a crm:d").succeeded();
    assert_eq!([golden(&sandbox, "1", "name"), golden(&sandbox, "2", "name")], ["One", "Two"]);
    sandbox.store("split s crm:a").succeeded();
    assert_eq!([golden(&sandbox, "1", "name"), golden(&sandbox, "crm:a", "name")], ["One", "Ada Quill"]);
    sandbox.store("delete s crm d").succeeded();
    assert!(!sandbox.store("dump s -").succeeded().stdout.contains("Two"));
}

#[test]
fn a_correction_must_fit_its_column() {
    let sandbox = Sandbox::with(&[
        ("rules.hil", &RULES.replace("resolve(phone)", "resolve(id, count) as records")),
        ("crm.csv", CRM),
    ]);
    sandbox.store("init s rules.hil").succeeded();
    sandbox.refuses("set s 1 records=many", "`records` holds integers");
    sandbox.store("set s 1 records=7").succeeded();
    assert_eq!(golden(&sandbox, "1", "records"), 7);
}

#[test]
fn a_snapshot_deletes_what_it_lacks_up_to_a_fifth() {
    let sandbox = with_store();
    sandbox.write("new.csv", format!("{CRM}e,Cy Lund,,\n"));
    sandbox.store("upsert s crm new.csv").succeeded();
    sandbox.write("new.csv", format!("{CRM}f,Di Marsh,,\n"));
    let told = sandbox.store("upsert s crm new.csv --snapshot").succeeded();
    assert!(told.stderr.starts_with("1 record added, 4 records unchanged, 1 record deleted;"), "{told:?}");
    sandbox.write("new.csv", "id,name,email,phone\n");
    sandbox.refuses("upsert s crm new.csv --snapshot", "would delete 5 of the 5 records of `crm`");
    sandbox.store("upsert s crm new.csv --snapshot --force").succeeded();
    assert_eq!(sandbox.json("status s")["records"], 0);
}

#[test]
fn a_dry_run_says_what_the_change_does_and_changes_nothing() {
    let sandbox = with_store();
    sandbox.write("new.csv", "id,name,email,phone\ne,Ben,ben@example.org,555-0101\n");
    let changes = [
        "upsert s crm new.csv",
        "delete s crm b",
        "set s 1 name=Al",
        "unset s 1 name",
        "decide s different crm:c crm:d",
        "rebuild s",
        "upsert s crm crm.csv --snapshot --force",
        "erase s 1",
        "lift s crm:c",
    ];
    for change in changes {
        let before = sandbox.store("dump s -").succeeded().stdout;
        let tried = sandbox.store(&format!("{change} --dry-run")).succeeded();
        assert!(tried.stderr.contains("dry run: "), "{tried:?}");
        assert_eq!(sandbox.store("dump s -").succeeded().stdout, before, "{change}");
        let done = sandbox.store(change).succeeded();
        assert!(change.starts_with("erase") || tried.stdout == done.stdout, "{change}");
    }
}

#[test]
fn one_object_that_lacks_columns_draws_the_warning() {
    let sandbox = with_store();
    sandbox
        .write("new.json", r#"[{"id": "a", "name": "A", "email": null, "phone": null}, {"id": "d", "phone": null}]"#);
    let told = sandbox.store("upsert s crm new.json").succeeded();
    assert!(told.stderr.contains("some of new.json has no `name`, `email`, so those values are null"), "{told:?}");
}

#[test]
fn an_export_has_the_other_outputs_that_follow_from_the_entities() {
    let outputs = "
        load orders from 'orders.csv';
        insert into Crosswalk select p.entity_id, p._key as crm_id, g.name from Person p join Golden g on g.entity_id = p.entity_id;
        insert into Totals select p.entity_id, sum(o.amount) as total from Person p join orders o on o.customer = p.id group by p.entity_id;
        store Crosswalk into 'tables/crosswalk.csv'; store Totals into 'totals.csv'; store crm into 'copy.csv';";
    let files =
        [("rules.hil", &*format!("{RULES}{outputs}")), ("crm.csv", CRM), ("orders.csv", "customer,amount\na,1\n")];
    let sandbox = Sandbox::with(&files);
    for command in ["init s rules.hil", "delete s crm b", "set s 2 name=Benno"] {
        sandbox.store(command).succeeded();
    }
    for _ in 0..2 {
        let told = sandbox.store("export s -o out").succeeded();
        assert!(told.stderr.contains("`totals` is not written"), "{told:?}");
    }
    assert_eq!(sandbox.read("out/crosswalk.csv"), "entity_id,crm_id,name\n1,a,Ada Quill\n2,d,Benno\n3,c,Ada Q.\n");
    assert!(!sandbox.path("out/copy.csv").exists());
}
