//! The five tables, as a caller of the library gets them.

use hil::{Dedup, Fuse, Outcome, Script, Source, Table};
use serde_json::json;

use crate::sandbox::Sandbox;

const NAMES: [&str; 5] = ["golden", "clusters", "links", "review", "lineage"];

const PEOPLE: &str = "
    create link Mail from people a, people b block by email match using mail: a.email = b.email;
    create link Name from people a, people b
    match using exact: a.name = b.name review when levenshtein(a.name, b.name) = 1;
    create entity Person from Mail, Name;";

const HOMES: &str = "
    create link Door from people a, people b block by door match using door: a.door = b.door;
    create entity Home key home_id from Door;";

fn people() -> Table {
    let person = |name: &str, email: &str, door: u8| json!({"name": name, "email": email, "door": door});
    Table::from_records("people", [person("Ada", "a@x", 1), person("Ida", "i@x", 1), person("A.", "a@x", 2)]).unwrap()
}

fn results(rules: &str, entity: Option<&str>) -> Outcome {
    let script = Script::parse(rules).unwrap();
    let job = script.job().input_table("people", &people()).collect_results();
    entity.into_iter().fold(job, hil::Job::entity).run().unwrap()
}

fn csv(outcome: &Outcome, name: &str) -> String {
    let mut bytes = Vec::new();
    outcome.table(name).unwrap().write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn present(outcome: &Outcome) -> Vec<&'static str> {
    NAMES.into_iter().filter(|name| outcome.table(name).is_some()).collect()
}

#[test]
fn they_follow_from_the_entity_and_its_fusion() {
    let fusion = "select entity_id, resolve(name, longest) fuse from Person fuse by (entity_id)";
    let outcome = results(&format!("{PEOPLE} {fusion}"), None);
    let pairs = "left_source,left_key,right_source,right_key,score,rule";
    assert_eq!(csv(&outcome, "golden"), "entity_id,name\n1,Ada\n2,Ida\n");
    assert_eq!(
        csv(&outcome, "clusters"),
        "entity_id,_source,_key,name,email,door\n1,people,1,Ada,a@x,1\n1,people,3,A.,a@x,2\n2,people,2,Ida,i@x,1\n"
    );
    assert_eq!(csv(&outcome, "links"), format!("{pairs}\npeople,1,people,3,1,mail\n"));
    assert_eq!(csv(&outcome, "review"), format!("{pairs}\npeople,1,people,2,1,\n"));
    assert_eq!(
        csv(&outcome, "lineage"),
        "entity_id,column,value,function,source,key\n1,name,Ada,longest,people,1\n2,name,Ida,longest,people,2\n"
    );
}

#[test]
fn those_that_the_rules_lack_are_left_out() {
    assert_eq!(present(&results(PEOPLE, None)), ["clusters", "links", "review"]);
    assert_eq!(present(&results("select * fuse from people fuse by (email)", None)), ["golden", "lineage"]);
    assert_eq!(present(&results("dump people", None)), [""; 0]);
}

#[test]
fn a_relation_of_the_name_outranks_what_would_be_derived() {
    let outcome = results(&format!("{PEOPLE} insert into CLUSTERS select max(entity_id) as n from Person"), None);
    assert_eq!(csv(&outcome, "clusters"), "n\n2\n");
}

#[test]
fn of_several_entities_they_are_about_the_one_chosen_or_fused_as_golden() {
    let rules = format!("{PEOPLE} {HOMES} insert into Golden select home_id, door fuse from Home fuse by (home_id)");
    let homes = results(&rules, None);
    assert_eq!(csv(&homes, "golden"), "home_id,door\n1,1\n2,2\n");
    assert!(csv(&homes, "links").ends_with("people,1,people,2,1,door\n"));
    let persons = results(&rules, Some("Person"));
    assert_eq!(present(&persons), ["clusters", "links", "review"]);
    assert!(csv(&persons, "links").ends_with("people,1,people,3,1,mail\n"));
}

#[test]
fn a_report_comes_back_only_if_asked_for() {
    let dedup = Dedup::tables([&people()]);
    assert_eq!(dedup.clone().run().unwrap().report(), None);
    assert!(dedup.collect_report().run().unwrap().report().unwrap().contains("3 records"));
}

#[test]
fn a_folder_keeps_the_tables_among_its_sources_so_that_its_rules_run_alone() {
    let sandbox = Sandbox::with(&[("more.csv", "name;email;door\nAda;a@x;1\n")]);
    let sources = [Source::table(&people()).named("a/b"), Source::file(sandbox.path("more.csv"))];
    let outcome = Dedup::sources(sources).read_option("delimiter", ";").folder(sandbox.path("out")).run().unwrap();
    assert!(sandbox.path("out/a_b.input.parquet").exists());
    assert_eq!(outcome.report().unwrap(), sandbox.read("out/report.html"));
    sandbox.write("out/clusters.csv", "");
    sandbox.command("run out/rules.hil").succeeded();
    for name in NAMES {
        assert_eq!(sandbox.read(&format!("out/{name}.csv")), csv(&outcome, name), "{name}");
    }
}

#[test]
fn fusing_gives_golden_records_and_their_lineage() {
    let sources = [Source::table(&people()), Source::table(&people())];
    let outcome = Fuse::sources(sources).by("email").resolve("*", "choose(people_2), max").run().unwrap();
    assert_eq!(present(&outcome), ["golden", "lineage"]);
    assert_eq!(csv(&outcome, "golden"), "email,name,door\na@x,Ada,2\ni@x,Ida,1\n");
}
