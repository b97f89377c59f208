//! `hil store`.

use serde_json::{Value, json};

use super::{CRM, RULES, keys, with_store};
use crate::sandbox::{Sandbox, repository};

#[test]
fn a_merge_redirects_and_a_split_leaves_the_id_with_the_larger_part() {
    let sandbox = with_store();
    sandbox.write("new.csv", "ID;Name;Email;Phone\ne;Benjamin Ostrow;ben@example.org;555-0101\n");
    let merged = sandbox.store("upsert s crm new.csv").succeeded();
    assert_eq!(
        merged.stdout,
        "changed 1 gains crm:d (by_email with crm:e), crm:e (by_phone with crm:b); from 2; new values of name\nmerged 2 into 1\n"
    );
    assert!(merged.stderr.starts_with("1 record added; the store has 5 records in 1 entity"), "{merged:?}");
    let entity = sandbox.json("get s 2");
    assert_eq!((&entity["entity_id"], keys(&entity)), (&json!(1), vec!["a", "b", "c", "d", "e"]));
    let history: Vec<_> = entity["history"].as_array().unwrap().iter().map(|event| &event["kind"]).collect();
    assert_eq!(history, ["made", "made", "changed", "merged"]);

    let split = sandbox.store("delete s crm b").succeeded().stdout;
    assert_eq!(split, "split 1 into 3; loses crm:a, crm:b; new values of email\nmade 3 gains crm:a; from 1\n");
    assert_eq!(sandbox.json("get s crm:d")["entity_id"], 1);
    assert_eq!(sandbox.store("delete s crm a").succeeded().stdout, "removed 3 loses crm:a\n");
    sandbox.refuses("get s 3", "the entity 3 has no records any more");
    assert_eq!(sandbox.store("changes s --after 6").succeeded().stdout.lines().count(), 1);
}

#[test]
fn an_entity_that_keeps_its_records_says_why_it_changed() {
    let sandbox = with_store();
    let decided = sandbox.store("decide s same crm:a crm:b").succeeded();
    assert_eq!(decided.stdout, "changed 1 after a decision on crm:a, crm:b\n");
}

#[test]
fn of_equal_parts_the_unchanged_one_keeps_the_id() {
    let sandbox = with_store();
    sandbox.store("delete s crm c").succeeded();
    sandbox.write("new.jsonl", r#"{"id": "a", "name": "Cy Marsh", "email": "cy@example.org", "phone": null}"#);
    sandbox.store("upsert s crm new.jsonl").succeeded();
    assert_eq!((keys(&sandbox.json("get s 1")), keys(&sandbox.json("get s 3"))), (vec!["b"], vec!["a"]));
}

#[test]
fn a_search_gives_reasons_and_stores_nothing() {
    let sandbox = with_store();
    let (before, found) = (sandbox.json("status s"), sandbox.json("search s crm email=ben@example.org phone=555-0101"));
    let reasons = |place: usize| {
        found[place]["reasons"].as_array().unwrap().iter().map(|reason| format!("{} {}", reason["key"], reason["rule"]))
    };
    assert_eq!(reasons(0).collect::<Vec<_>>(), [r#""b" "by_phone""#, r#""c" "by_phone""#]);
    assert_eq!((&found[1]["golden"]["name"], reasons(1).count()), (&json!("Ben Ostrow"), 1));
    assert_eq!(sandbox.json("search s crm email=nobody@example.org"), json!([]));
    assert!(sandbox.store("search s crm name=Ada").succeeded().stderr.contains("these values make no blocking key"));
    assert_eq!(sandbox.json("status s"), before);
    sandbox.refuses("search s crm mail=x", "the source has no column `mail`");
    sandbox.refuses("search s crm email=x email=y", "twice");
}

#[test]
fn decisions_outrank_rules_and_contradictions_are_named() {
    let sandbox = with_store();
    sandbox.store("decide s different crm:a crm:c").succeeded();
    sandbox.store("decide s same crm:c crm:d").succeeded();
    sandbox.refuses("decide s same crm:c crm:a", "contradicts the decision that crm:a and crm:c are different");
    sandbox.refuses(
        "decide s same crm:a crm:d",
        "that crm:a and crm:c are different, and that crm:c and crm:d are the same",
    );
    sandbox.refuses("decide s undo crm:a crm:b", "there is no decision on crm:a and crm:b");
    sandbox.refuses("decide s same crm:a crm:z", "the store has no record crm:z");
    sandbox.refuses("decide s same a b", "as in `crm:a`");
    assert_eq!(sandbox.store("rebuild s").succeeded().stdout, "");
    assert_eq!(keys(&sandbox.json("get s crm:d")), ["c", "d"]);
    sandbox.store("decide s undo crm:c crm:a").succeeded();
    assert_eq!(keys(&sandbox.json("get s 1")), ["a", "b", "c", "d"]);
}

#[test]
fn a_bad_file_or_key_changes_nothing() {
    let sandbox = with_store();
    let before = sandbox.store("dump s -").succeeded().stdout;
    for (rows, cause) in [
        ("id,name,email,phone\ne,Cy,,\nf,Di,,,extra\n", "line 3"),
        ("id,name,email,phone\ne,Cy,,\n,Di,,\n", "row 2"),
        ("id,name,email,phone\ne,Cy,,\ne,Di,,\n", "'e'"),
        ("id,name,email,phone\ne,\"Cy,,\n", "quote"),
        ("id,name,e_mail,fax\ne,Cy,,\n", "no column `fax`"),
    ] {
        sandbox.write("bad.csv", rows);
        sandbox.refuses("upsert s crm bad.csv", cause);
    }
    sandbox.refuses("upsert s erp crm.csv", "its sources are `crm`");
    sandbox.refuses("upsert s crm crm.csv --dates mdy", "`--dates` cannot be set");
    sandbox.refuses("delete s crm a z", "the store has no record crm:z");
    assert!(sandbox.store("upsert s crm crm.csv").succeeded().stderr.starts_with("4 records unchanged"));
    assert_eq!(sandbox.store("dump s -").succeeded().stdout, before);
}

#[test]
fn flags_say_how_a_file_is_read() {
    let sandbox = with_store();
    sandbox.write("latin.csv", b"id,name,email,phone\ne,Zo\xeb,n/a,\n");
    sandbox.refuses("upsert s crm latin.csv", "UTF-8");
    sandbox.store("upsert s crm latin.csv --encoding latin1 --nulls n/a").succeeded();
    assert_eq!(
        sandbox.json("get s crm:e")["golden"],
        json!({"entity_id": 3, "name": "Zoë", "email": null, "phone": null})
    );
}

#[test]
fn a_large_upsert_ends_as_the_same_records_in_small_ones_do() {
    let row = |key: usize| format!("n{key:04},Name {key},m{}@example.org,555-{:04}\n", key / 2, 101 + key / 3 * 7);
    let file = |keys: std::ops::Range<usize>| "id,name,email,phone\n".to_owned() + &keys.map(row).collect::<String>();
    let exported = |parts: &[std::ops::Range<usize>]| {
        let sandbox = with_store();
        for part in parts {
            sandbox.write("part.csv", file(part.clone()));
            sandbox.store("upsert s crm part.csv").succeeded();
        }
        sandbox.store("verify s").succeeded();
        sandbox.store("export s -o out").succeeded();
        (
            sandbox.path("s/data-2").exists(),
            ["golden", "clusters", "links"].map(|name| sandbox.read(&format!("out/{name}.csv"))),
        )
    };
    let ((is_rewritten, whole), (is_too, in_parts)) = (exported(&[0..0, 0..1200]), exported(&[0..600, 600..1200]));
    assert!(is_rewritten && !is_too);
    assert_eq!(whole, in_parts);
}

#[test]
fn a_deleted_record_leaves_no_values_behind() {
    let counted = RULES
        .replace("a.email = b.email", "a.email = b.email and frequency(a.email) < 9 and tfidf(a.name, b.name) >= 0");
    let sandbox = Sandbox::with(&[("rules.hil", &counted), ("crm.csv", CRM)]);
    sandbox.store("init s rules.hil").succeeded();
    sandbox.store("delete s crm a b c").succeeded();
    let dump = sandbox.store("dump s -").succeeded().stdout.to_lowercase();
    assert!(
        dump.contains("ostrow") && !["quill", "ada@", "555-0101"].iter().any(|value| dump.contains(value)),
        "{dump}"
    );
}

#[test]
fn new_rules_keep_the_records_and_the_ids() {
    let sandbox = with_store();
    std::fs::remove_file(sandbox.path("crm.csv")).unwrap();
    sandbox.write("strict.hil", RULES.replace(", by_phone: a.phone = b.phone", ""));
    let events = sandbox.store("rebuild s strict.hil").succeeded().stdout;
    assert_eq!(events, "split 1 into 3; loses crm:c\nmade 3 gains crm:c; from 1\n");

    sandbox.write("other.csv", "id,name,email,phone,city\nd,Ben Ostrow,,,Hull\n");
    sandbox.write("renamed.hil", RULES.replace("crm.csv", "other.csv").replace("crm", "erp"));
    sandbox.refuses("rebuild s renamed.hil", "the store has records of `crm`, and the new rules have no such source");
    sandbox.write("rekeyed.hil", RULES.replace("key id", "key name"));
    sandbox.refuses("rebuild s rekeyed.hil", "keep `key id`");
    assert_eq!(sandbox.store("rebuild s --input crm=other.csv").status, 2);
    let widened = sandbox.store("rebuild s strict.hil --input crm=other.csv").succeeded().stderr;
    assert!(widened.starts_with("4 records replaced; the store has 4 records"), "{widened}");
    assert_eq!(sandbox.json("get s 2")["members"][0]["record"]["city"], "Hull");
    let kept = json!({"id": "c", "name": "Ada Q.", "email": null, "phone": "555-0101", "city": null});
    assert_eq!(sandbox.json("get s 3")["members"][0]["record"], kept);
    sandbox.write("narrow.csv", "id,name,email,phone\n");
    sandbox.refuses("rebuild s strict.hil --input crm=narrow.csv", "no column `city`");
}

#[test]
fn new_rules_keep_the_params_and_only_a_servers_password_is_masked() {
    let rules = RULES.replace("a.phone = b.phone", "$home || 'x:1/@' = 'http://h:2/@x:1/@'");
    let rules = format!("param home = ''; param db = 'postgres://ada:hunter2@localhost/crm'; {rules}");
    let sandbox = Sandbox::with(&[("rules.hil", &rules), ("crm.csv", CRM)]);
    sandbox.store("init s rules.hil -p home=http://h:2/@").succeeded();
    assert_eq!(sandbox.store("rebuild s rules.hil").succeeded().stdout, "");
    assert_eq!(keys(&sandbox.json("get s 1")), ["a", "b", "c"]);
    let dump = sandbox.store("dump s -").succeeded().stdout;
    assert!(dump.contains("'http://h:2/@x:1/@'") && !dump.contains("hunter2"), "{dump}");
}

#[test]
fn a_store_that_starts_empty_takes_its_statistics_from_its_first_records() {
    let sandbox = Sandbox::with(&[
        ("rules.hil", &RULES.replace("resolve(phone)", "resolve(phone, max)")),
        ("crm.csv", "id,name,email,phone\n"),
    ]);
    assert!(sandbox.store("init s rules.hil").succeeded().stderr.contains("`crm.phone` has no values yet"));
    sandbox.write("first.csv", "id,name,email,phone\na,Ada,ada@example.org,9\nb,Ada,ada@example.org,10\n");
    sandbox.store("upsert s crm first.csv").succeeded();
    assert_eq!(sandbox.json("get s 1")["golden"]["phone"], "10");
}

#[test]
fn a_list_is_no_text_unless_it_has_one_element() {
    let sandbox = with_store();
    sandbox.write("one.json", r#"{"id": "e", "name": [], "email": null, "phone": ["555-0102"]}"#);
    sandbox.store("upsert s crm one.json").succeeded();
    assert_eq!(keys(&sandbox.json("get s 2")), ["d", "e"]);
    sandbox
        .write("two.xml", "<r><c><id>f</id><phone>1</phone></c><c><id>g</id><phone>2</phone><phone>3</phone></c></r>");
    sandbox.refuses("upsert s crm two.xml", r#"row 2: `phone` holds text, and cannot take ["2","3"]"#);
}

#[test]
fn no_output_replaces_what_cannot_be_made_again() {
    let sandbox = with_store();
    sandbox.refuses("dump s s/store.json", "part of the store itself");
    sandbox.refuses("dump s s/data-1/db", "part of the store itself");
    sandbox.store("export s -o out").succeeded();
    sandbox.store("decide s same crm:a crm:d").succeeded();
    sandbox.store("export s -o out").succeeded();
    let written = sandbox.read("out/decisions.csv") + "crm,a,crm,b,false\n";
    assert!(written.contains("crm,a,crm,d,true"));
    sandbox.write("out/decisions.csv", &written);
    assert!(sandbox.store("export s -o out").succeeded().stderr.contains("left as it is"));
    assert_eq!(sandbox.read("out/decisions.csv"), written);
}

#[test]
fn rules_that_cannot_be_kept_up_are_refused_and_leave_no_folder() {
    let grouped = "insert into G select email, max(name) as name, max(phone) as phone from crm group by email;";
    for (rules, cause) in [
        (RULES.replace(" key id", ""), "needs a key for the source `crm`"),
        (format!("{}{grouped}", RULES.replace("from crm a, crm b", "from G a, G b")), "cannot keep `G` up to date"),
        (RULES.replace("fuse by (entity_id)", "fuse by (email)"), "nothing fuses `Person` by `entity_id`"),
        (format!("{RULES} insert into Golden select 'x' as name;"), "several statements feed `Golden`"),
        (format!("{RULES} create entity Other from Same;"), "`--entity`"),
        (
            format!(
                "{} insert into I![e: email] select name from crm;",
                RULES.replace("a.phone = b.phone", "size(I![e: a.email]) > 1")
            ),
            "cannot look into its own records",
        ),
    ] {
        let sandbox = Sandbox::with(&[("rules.hil", &rules), ("crm.csv", CRM)]);
        sandbox.refuses("init s rules.hil", cause);
        assert!(!sandbox.path("s").exists());
    }
    let sandbox = with_store();
    sandbox.refuses("init s rules.hil", "this is a store already");
    sandbox.refuses("init . rules.hil", "this folder is not empty");
    sandbox.refuses("get . 1", "there is no store here");
}

#[test]
fn the_rules_that_dedup_wrote_make_a_store_with_the_same_tables() {
    let sandbox = Sandbox::copy_of(&repository().join("rules/customers"));
    sandbox.hil(&["dedup", "crm.csv", "billing.csv", "-o", "out"]).succeeded();
    sandbox.write("out/decisions.csv", "left_source,left_key,right_source,right_key,same\ncrm,1001,crm,1002,true\n");
    sandbox.hil(&["run", "out/rules.hil"]).succeeded();
    sandbox.store("init s out/rules.hil").succeeded();
    sandbox.store("export s -o again").succeeded();
    for name in ["golden", "clusters", "links", "review", "lineage", "decisions"] {
        assert_eq!(sandbox.read(&format!("again/{name}.csv")), sandbox.read(&format!("out/{name}.csv")), "{name}");
    }

    // Only the likeness of the whole record can find this one.
    let (id, columns) = (sandbox.json("get s crm:1003")["entity_id"].clone(), sandbox.read("crm.csv"));
    let columns = columns.lines().next().unwrap();
    sandbox.write(
        "new.csv",
        format!("{columns}\n9001,Tony Brackwel,,,1984-06-27,8 Orchard Clsoe,Elverstow,,2026-01-01\n"),
    );
    let event: Value = serde_json::from_str(&sandbox.store("upsert s crm new.csv --json").succeeded().stdout).unwrap();
    assert_eq!((&event["entity_id"], &event["joined"][0]["key"]), (&id, &json!("9001")));
    sandbox.store("verify s").succeeded();
}

#[test]
fn a_limit_on_memory_changes_nothing_that_a_store_gives() {
    let rows = (0..20_000).map(|key| format!("k{key},Name {key},n{}@example.org,\n", key / 2));
    let crm = format!("id,name,email,phone\n{}", rows.collect::<String>());
    let sandbox = Sandbox::with(&[("rules.hil", super::RULES), ("crm.csv", &crm)]);
    for (name, limit) in [("free", ""), ("limited", " --memory 400MB")] {
        sandbox.store(&format!("init {name} rules.hil{limit}")).succeeded();
        sandbox.store(&format!("verify {name}{limit}")).succeeded();
        sandbox.store(&format!("export {name} -o {name}-out{limit}")).succeeded();
        sandbox.store(&format!("dump free {name}.jsonl{limit}")).succeeded();
    }
    assert_eq!(sandbox.json("status limited")["entities"], 10_000);
    assert!(sandbox.read("limited.jsonl") == sandbox.read("free.jsonl"));
    for table in ["golden", "clusters", "links", "lineage"] {
        assert!(sandbox.read(&format!("limited-out/{table}.csv")) == sandbox.read(&format!("free-out/{table}.csv")));
    }
    sandbox.refuses("verify free --memory 10MB", "too small");
}
