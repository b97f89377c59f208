//! `hil diff`, the mistakes that `hil eval` lists, and the report.

use serde_json::json;

use super::{PEOPLE, with_people};
use crate::sandbox::{Sandbox, csv_rows, repository};

#[test]
fn diff_goes_by_members_and_not_by_ids() {
    let sandbox = with_people();
    sandbox.printed("run rules.hil -p out=old");
    sandbox.write("crm.csv", format!("{PEOPLE}0,Eve Novak,,,\n"));
    sandbox.printed("run rules.hil -p out=shifted");
    let diff = sandbox.answer("diff old shifted");
    assert_eq!(
        [&diff["added"]["count"], &diff["merged"]["count"], &diff["split"]["count"], &diff["golden"]["changed"]],
        [1, 0, 0, 0]
    );

    sandbox.write("decisions.csv", format!("{}crm,7,crm,8,true\ncrm,4,crm,5,false\n", super::NO_DECISIONS));
    sandbox.edit("longest", "shortest");
    sandbox.printed("run rules.hil -p out=new");
    insta::assert_snapshot!(sandbox.printed("diff old new"));
}

#[test]
fn eval_says_which_stage_each_mistake_is_due_to() {
    let sandbox = with_people();
    sandbox.printed("run rules.hil");
    sandbox.write("truth.csv", "id,entity\n1,a\n2,a\n3,x\n4,t\n5,t\n6,t\n7,i\n8,i\n");
    insta::assert_snapshot!(sandbox.printed("eval out/clusters.csv truth.csv --rules rules.hil --examples 5"));

    sandbox.edit("block by email,", "block by name, email,");
    let misses = &sandbox.answer("eval out/clusters.csv truth.csv --rules rules.hil")["mistakes"]["misses"];
    assert_eq!(misses["entities_by_stage"], json!({"scoring": 1, "clustering": 1}));
    assert_eq!(
        sandbox.answer("eval out/clusters.csv truth.csv")["mistakes"]["misses"]["worst"][0]["stage"],
        json!(null)
    );
}

#[test]
fn dedup_writes_a_report_formatted_rules_and_lineage_of_merged_records() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    sandbox.printed("dedup crm.csv billing.csv -o one --threads 1");
    sandbox.printed("dedup crm.csv billing.csv -o two --threads 3");
    let (report, entities) = (sandbox.read("one/report.html"), csv_rows(&sandbox.read("one/golden.csv")).len() - 1);
    assert_eq!(report, sandbox.read("two/report.html"));
    assert!(report.contains(&format!("<h1>578 records describe {entities} entities</h1>")));
    sandbox.printed("fmt --check one");

    let ids = |table: &str| csv_rows(&sandbox.read(table))[1..].iter().map(|row| row[0].clone()).collect::<Vec<_>>();
    let (clusters, mut traced) = (ids("one/clusters.csv"), ids("one/lineage.csv"));
    traced.dedup();
    assert_eq!(
        traced,
        clusters.chunk_by(String::eq).filter(|rows| rows.len() > 1).map(|rows| rows[0].clone()).collect::<Vec<_>>()
    );
}

#[test]
fn any_script_has_a_report_and_a_failed_run_leaves_the_earlier_one() {
    let sandbox = with_people();
    sandbox.write("plain.hil", "load crm from 'crm.csv'; select name from crm;");
    sandbox.write("plain.pig", "a = LOAD 'crm.csv' USING PigStorage(','); DUMP a;");
    sandbox.write("empty.csv", "id,name,email,phone,born\n");
    for (arguments, headline) in [
        ("plain.hil", "The run made 1 table"),
        ("plain.pig", "The run made 1 table"),
        ("rules.hil --input crm=empty.csv", "No duplicates were found in 0 records"),
        ("rules.hil", "8 records describe 5 entities"),
    ] {
        sandbox.printed(&format!("run {arguments} --report pages/run.html"));
        assert!(sandbox.read("pages/run.html").contains(&format!("<h1>{headline}</h1>")), "{arguments}");
    }
    let earlier = sandbox.read("pages/run.html");
    assert_eq!(sandbox.command("run rules.hil --input crm=gone.csv --report pages/run.html").status, 1);
    assert_eq!(sandbox.read("pages/run.html"), earlier);
}

#[test]
fn a_report_does_not_grow_with_its_records_or_their_cells() {
    let (sandbox, long) = (with_people(), "<b>".repeat(300));
    let rows: String = (0..3000).map(|n| format!("{n},{long}{n},{}@example.org,,\n", n / 100)).collect();
    sandbox.write("crm.csv", format!("id,name,email,phone,born\n{rows}"));
    sandbox.printed("run rules.hil --report run.html");
    let report = sandbox.read("run.html");
    assert!(report.len() < 100_000 && report.contains("&lt;b&gt;") && !report.contains("<b>"), "{}", report.len());
}

#[test]
fn a_report_counts_records_and_leaves_unused_links_alone() {
    let rules = "load t from 't.csv' key id;
        insert into Phone select phone from t x, split(x.phones, ' ') phone;
        create link L from Phone a, Phone b match using same: a.phone = b.phone;
        create link Unused from t a, t b match using never: false;
        create entity E from L;
        store E into 'e.csv';";
    let sandbox = Sandbox::with(&[("r.hil", rules), ("t.csv", "id,phones\na,1 2\nb,2 3\nc,4 5\n")]);
    let report = sandbox.printed("run r.hil --report -");
    assert!(report.contains("<h1>3 records describe 2 entities</h1>") && !report.contains("Unused"));
}
