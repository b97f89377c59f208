//! What earlier versions stored must open. The files in `tests/store` are never written again.

use super::with_store;
use crate::sandbox::{Sandbox, repository};

/// Its rules use each kind of statistic and of block, and its past has each kind of event.
fn assert_is_whole(sandbox: &Sandbox) {
    sandbox.store("verify s").succeeded();
    assert_eq!(sandbox.store("changes s").succeeded().stdout, sandbox.read("changes.jsonl"));
    sandbox.store("upsert s crm later.csv").succeeded();
    sandbox.store("export s -o out").succeeded();
    for name in ["golden", "clusters", "links", "decisions"] {
        assert_eq!(sandbox.read(&format!("out/{name}.csv")), sandbox.read(&format!("expected/{name}.csv")), "{name}");
    }
    sandbox.store("rebuild s").succeeded();
}

#[test]
fn a_dump_of_format_1_is_restored() {
    let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
    sandbox.store("restore dump.jsonl s").succeeded();
    assert_is_whole(&sandbox);
}

#[test]
fn a_store_of_format_1_opens() {
    let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
    std::fs::rename(sandbox.path("store"), sandbox.path("s")).unwrap();
    assert_is_whole(&sandbox);
}

#[test]
fn a_migration_that_was_interrupted_starts_again() {
    let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
    std::fs::rename(sandbox.path("store"), sandbox.path("s")).unwrap();
    sandbox.write("s/data-1/journal", "half");
    sandbox.write("s/data-2/model.json", "half");
    assert_is_whole(&sandbox);
}

#[test]
fn a_store_of_format_2_opens_with_what_its_journal_holds() {
    let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
    sandbox.copy(&repository().join("tests/store/format-2"), "s");
    assert_is_whole(&sandbox);
}

/// The move to format 3 wrote the new model, then the manifest, and then gave the model its name.
#[test]
fn a_store_whose_move_to_format_3_was_killed_opens() {
    let [model, manifest] = ["data-1/model.json", "store.json"]
        .map(|file| std::fs::read(repository().join("tests/store/format-3/store").join(file)).unwrap());
    for (written, has_manifest) in [(model.len() / 2, false), (model.len(), false), (model.len(), true)] {
        let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
        sandbox.copy(&repository().join("tests/store/format-2"), "s");
        sandbox.write("s/data-1/model.json.new", &model[..written]);
        if has_manifest {
            sandbox.write("s/store.json", &manifest);
        }
        assert_is_whole(&sandbox);
        assert!(sandbox.read("s/store.json").contains(r#""format":4"#));
    }
}

/// Their statistics go by the ids of the plan's nodes, so this fails if one of those changes.
#[test]
fn a_store_of_format_3_opens_and_a_dump_of_format_2_is_restored() {
    for command in ["status s", "restore new/dump.jsonl s"] {
        let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1"));
        sandbox.copy(&repository().join("tests/store/format-3"), "new");
        if command.starts_with("status") {
            std::fs::rename(sandbox.path("new/store"), sandbox.path("s")).unwrap();
        }
        sandbox.store(command).succeeded();
        assert_is_whole(&sandbox);
    }
}

/// It was made when `phone` read one of two spellings of a number wrongly.
#[test]
fn a_store_that_its_rules_no_longer_fit_is_resolved_again() {
    for command in ["status store", "restore dump.jsonl store"] {
        let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-1-phones"));
        if command.starts_with("restore") {
            std::fs::remove_dir_all(sandbox.path("store")).unwrap();
        }
        sandbox.store(command).succeeded();
        sandbox.store("verify store").succeeded();
        let events = sandbox.store("changes store --after 3").succeeded().stdout;
        assert!(events.contains(r#""kind":"merged""#), "{events}");
        assert_eq!(sandbox.json("status store")["entities"], 2);
    }
}

/// It was made when "same" pulled its two records out of their entities, since those fail a check together.
#[test]
fn a_store_in_which_same_split_entities_unites_them() {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy(&repository().join("tests/store/split-by-same.jsonl"), "dump.jsonl");
    sandbox.store("restore dump.jsonl s").succeeded();
    sandbox.store("verify s").succeeded();
    assert_eq!(sandbox.json("status s")["entities"], 1);
    let events = sandbox.store("changes s").succeeded().stdout;
    assert!(events.contains(r#""kind":"merged","trigger":"rebuild""#), "{events}");
}

#[test]
fn a_later_format_is_refused_by_name() {
    let sandbox = with_store();
    let dump = sandbox.store("dump s -").succeeded().stdout;
    sandbox.write("later.jsonl", dump.replacen(r#"{"hil_dump":3}"#, r#"{"hil_dump":4}"#, 1));
    sandbox.refuses("restore later.jsonl t", "this dump has format 4, and this hil reads up to 3");
    sandbox.write("s/store.json", r#"{"format":7}"#);
    sandbox.refuses("verify s", "this store has format 7, and this hil reads up to 4");
}

#[test]
fn a_dump_is_restored_whole_or_not_at_all() {
    let sandbox = with_store();
    let dump = sandbox.store("dump s -").succeeded().stdout;
    let lines: Vec<&str> = dump.lines().collect();
    for (text, cause) in [
        (lines[..5].join("\n"), "the dump is cut off"),
        (dump[..dump.len() / 2].to_owned(), "is cut off or damaged"),
        (dump.replace("Ostrow", "Ostrov"), "no longer fits its checksum"),
        (dump.repeat(2), "is cut off or damaged"),
        (sandbox.read("crm.csv"), "this is not the dump of a store"),
        (String::new(), "this is not the dump of a store"),
    ] {
        sandbox.write("bad.jsonl", text);
        sandbox.refuses("restore bad.jsonl t", cause);
        assert!(!sandbox.path("t").exists());
    }
    sandbox.write("windows.jsonl", format!("\u{feff}{}\r\n", lines.join("\r\n")));
    sandbox.store("restore windows.jsonl t").succeeded();
    sandbox.store("dump t packed.jsonl.gz").succeeded();
    sandbox.store("restore packed.jsonl.gz u").succeeded();
    assert_eq!(sandbox.store("dump u -").succeeded().stdout, dump);
}

/// It has a correction, an erasure, a decision with its author, and a household.
#[test]
fn a_store_of_format_4_opens_and_a_dump_of_format_3_is_restored() {
    for command in ["status store", "restore dump.jsonl store"] {
        let sandbox = Sandbox::copy_of(&repository().join("tests/store/format-4"));
        if command.starts_with("restore") {
            std::fs::remove_dir_all(sandbox.path("store")).unwrap();
        }
        sandbox.store(command).succeeded();
        sandbox.store("verify store").succeeded();
        let [ada, ben] = ["1", "2"].map(|key| sandbox.json(&format!("get store crm:{key}")));
        assert_eq!(ada["golden"]["first_name"], "Adah");
        assert_eq!(ada["corrections"][0]["reason"], "passport");
        assert_eq!(ada["decisions"][0]["by"], "steward");
        assert!(ada["household_id"].is_u64() && ada["household_id"] == ben["household_id"]);
        sandbox.write("later.csv", "id,first_name,last_name,born,email,phone,street,postcode\n4,Dov,Marsh,,,,,\n");
        sandbox.store("upsert store crm later.csv").succeeded();
        sandbox.refuses("get store crm:4", "the store has no record crm:4");
    }
}
