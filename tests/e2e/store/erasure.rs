//! `hil store erase`.

use serde_json::{Value, json};

use super::http::Server;
use super::{RULES, with_store};
use crate::sandbox::Sandbox;

/// The files of a store that have a text in them.
pub fn files_with(folder: &std::path::Path, text: &str) -> Vec<std::path::PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|file| file.file_type().is_file());
    let has_it = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).to_lowercase().contains(&text.to_lowercase());
    files.map(walkdir::DirEntry::into_path).filter(|file| has_it(std::fs::read(file).unwrap())).collect()
}

#[test]
fn nothing_of_an_erased_entity_is_in_any_file_even_while_the_store_is_served() {
    let crm = "id,name,email,phone\nkey-zorblat-1,Vexa Zorblat,vexa@example.org,555-0177\nkey-zorblat-2,V. Zorblat,vexa@example.org,\nd,Ben Ostrow,ben@example.org,\n";
    let rules = RULES
        .replace("by email, phone", "by email, phone, window(name, 1)")
        .replace("from crm a, crm b", "from Joined a, Joined b");
    let rules = format!(
        "load consent from 'consent.csv'; insert into Joined select c.*, o.post from crm c left join consent o on o.email = c.email; {rules}"
    );
    let consent = "email,post\nvexa@example.org,no\nben@example.org,yes\n";
    let sandbox = Sandbox::with(&[("rules.hil", &rules), ("crm.csv", crm), ("consent.csv", consent)]);
    sandbox.write("new.csv", "id,name,email,phone\nkey-zorblat-3,Earlier Maidenname,vexa@example.org,\n");
    sandbox.store("init s rules.hil").succeeded();
    let _server = Server::start(&sandbox, "");
    for command in [
        "upsert s crm new.csv",
        "delete s crm key-zorblat-3 --reason quuxone",
        "set s crm:key-zorblat-1 name=Quuxtwo --reason quuxthree",
        "decide s different crm:d crm:key-zorblat-1 --reason quuxfour",
        "set s crm:d name=Benno --reason not-vexa@example.org",
    ] {
        sandbox.store(command).succeeded();
    }
    let traces = ["zorblat", "vexa", "555-0177", "maidenname", "quux"];
    assert!(traces.iter().all(|trace| !files_with(&sandbox.path("s"), trace).is_empty()));

    let receipt = sandbox.json("erase s crm:key-zorblat-2 --by Ines --reason ticket-41");
    for trace in traces {
        assert_eq!(files_with(&sandbox.path("s"), trace), [] as [&std::path::Path; 0], "{trace}");
    }
    let counts = ["corrections", "decisions", "reference_rows"].map(|name| &receipt[name]);
    assert_eq!((receipt["records"].as_array().unwrap().len(), json!(counts)), (3, json!([1, 1, 1])));
    assert_eq!(sandbox.json("get s crm:d")["corrections"][0]["reason"], "not-(erased)");
    sandbox.refuses(&format!("get s {}", receipt["entity_id"]), "has been erased");
    let feed = sandbox.store("changes s").succeeded().stdout;
    let last: Value = serde_json::from_str(feed.lines().last().unwrap()).unwrap();
    assert_eq!(["kind", "trigger", "by", "reason"].map(|name| &last[name]), ["removed", "erase", "Ines", "ticket-41"]);
    sandbox.store("verify s").succeeded();
}

#[test]
fn erased_keys_are_skipped_until_that_is_lifted() {
    let sandbox = with_store();
    for command in ["erase s 1", "dump s dump.jsonl", "restore dump.jsonl t"] {
        sandbox.store(command).succeeded();
    }
    for command in
        ["upsert s crm crm.csv", "upsert t crm crm.csv --snapshot", "rebuild s rules.hil --input crm=crm.csv"]
    {
        let told = sandbox.store(command).succeeded().stderr;
        assert!(
            told.contains("crm:a and 2 more have been erased") && told.contains("has 1 record in"),
            "{command}: {told}"
        );
    }
    sandbox.refuses("erase s 1", "has been erased");
    sandbox.refuses("lift s crm:a crm:d", "crm:d has not been erased");
    sandbox.store("lift s crm:a --by Ines").succeeded();
    let feed = sandbox.store("changes s").succeeded().stdout;
    assert!(feed.lines().last().unwrap().ends_with(r#""trigger":"lift","by":"Ines"}"#), "{feed}");
    sandbox.refuses("get s 1", "has been erased");
    assert_eq!(sandbox.store("upsert s crm crm.csv").succeeded().stdout, "made 3 gains crm:a\n");
}

#[test]
fn an_entity_whose_records_were_deleted_can_still_be_erased() {
    let sandbox = with_store();
    sandbox.store("delete s crm d --reason quuxone").succeeded();
    assert_eq!(sandbox.json("erase s crm:d")["records"], json!([{"source": "crm", "key": "d"}]));
    assert!(["quux", "ostrow"].iter().all(|trace| files_with(&sandbox.path("s"), trace).is_empty()));
    sandbox.store("verify s").succeeded();
}

#[test]
fn a_correction_follows_its_records_out_of_a_wrong_merge_and_is_erased_with_them() {
    let sandbox = with_store();
    sandbox.write("typo.csv", "id,name,email,phone\nd,Ben Ostrow,ada@example.org,\n");
    for command in ["set s crm:d name=Benedict --reason quuxone", "upsert s crm typo.csv", "upsert s crm crm.csv"] {
        sandbox.store(command).succeeded();
    }
    let names = ["a", "d"].map(|key| sandbox.json(&format!("get s crm:{key}"))["golden"]["name"].clone());
    assert_eq!(names, ["Ada Quill", "Benedict"]);
    sandbox.store("erase s crm:d").succeeded();
    assert!(["quux", "benedict"].iter().all(|trace| files_with(&sandbox.path("s"), trace).is_empty()));
}

#[test]
fn reasons_go_from_every_entity_that_held_an_erased_record() {
    let sandbox = with_store();
    for command in [
        "set s crm:d name=B --reason quuxone",
        "delete s crm d",
        "upsert s crm crm.csv",
        "decide s same crm:a crm:d",
        "set s crm:d name=Both --reason quuxtwo",
        "decide s undo crm:a crm:d",
        "set s crm:a phone= --reason kept",
    ] {
        sandbox.store(command).succeeded();
    }
    let told = sandbox.store("erase s crm:d").succeeded().stderr;
    assert!(told.contains("the entity 1 held an erased record when its `name` was corrected"), "{told}");
    assert!(files_with(&sandbox.path("s"), "quux").is_empty());
    assert_eq!(sandbox.json("get s 1")["corrections"][1]["reason"], "kept");
}

#[test]
fn values_go_from_other_reasons_in_any_punctuation() {
    let crm = "id,name,email,phone,street\na,Ada Quill,,,\nd,Ben Ostrow,,+44 113 496 0101,77 Quokka Crescent\n";
    let sandbox = Sandbox::with(&[("rules.hil", RULES), ("crm.csv", crm)]);
    sandbox.store("init s rules.hil").succeeded();
    let reason = "OSTROW, Ben; Ben  Ostrow; (0113) 4960101; 77 Quokka Cres; crm:d; Ada Quill";
    sandbox.hil(&["store", "set", "s", "crm:a", "name=Ada", "--reason", reason]).succeeded();
    sandbox.store("erase s crm:d").succeeded();
    assert_eq!(
        sandbox.json("get s crm:a")["corrections"][0]["reason"],
        "(erased); (erased); (erased); (erased) Cres; (erased); Ada Quill"
    );
}

#[test]
fn a_key_that_has_been_somebody_elses_since_is_not_blocked() {
    let sandbox = with_store();
    sandbox.write("ben.csv", "id,name,email,phone\ne,Ben,ben@example.org,\n");
    sandbox.write("zed.csv", "id,name,email,phone\ne,Zed,zed@example.org,\n");
    for command in ["upsert s crm ben.csv", "delete s crm e", "upsert s crm zed.csv", "delete s crm e"] {
        sandbox.store(command).succeeded();
    }
    assert_eq!(sandbox.json("erase s crm:d")["records"], json!([{"source": "crm", "key": "d"}]));
}
