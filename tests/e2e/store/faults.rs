//! Killed writers, full disks, second processes and damage.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hil::{ErrorKind, Store};
use serde_json::{Value, json};

use super::erasure::files_with;
use super::http::Server;
use super::{CRM, RULES, with_store};
use crate::sandbox::Sandbox;

fn random(seed: impl std::hash::Hash, below: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(seed) % below
}

/// The name of each record, once the store has been verified.
fn names(sandbox: &Sandbox) -> BTreeMap<String, Value> {
    let store = Store::open(sandbox.path("s")).unwrap();
    store.verify().unwrap_or_else(|error| panic!("{error}"));
    let rows: Vec<Value> = store.tables().unwrap().table("clusters").unwrap().records().unwrap();
    rows.into_iter().map(|row| (row["id"].as_str().unwrap().to_owned(), row["name"].clone())).collect()
}

/// Records that merge and split entities, and all have the change's number as their name.
fn change(number: u64, size: u64) -> Vec<Value> {
    let record = |place: u64| {
        let [email, phone] = ["email", "phone"].map(|column| random((number, place, column), 20 * size).to_string());
        json!({"id": format!("{place}-{}", random((number, place), 12)), "name": number.to_string(), "email": email, "phone": phone})
    };
    (0..size).map(record).collect()
}

fn after(mut names: BTreeMap<String, Value>, change: &[Value]) -> BTreeMap<String, Value> {
    names.extend(change.iter().map(|record| (record["id"].as_str().unwrap().to_owned(), record["name"].clone())));
    names
}

#[test]
fn a_killed_writer_keeps_what_it_acknowledged_and_half_of_nothing() {
    let sandbox = with_store();
    let (mut known, mut next) = (names(&sandbox), 0);
    for round in 0..15 {
        let server = Server::start(&sandbox, "");
        let client = server.1.clone();
        let (acknowledge, acknowledged) = std::sync::mpsc::channel();
        let writer = std::thread::spawn(move || {
            for number in next.. {
                let Ok((status, answer)) = client.upsert(&json!(change(number, 4))) else { return };
                assert_eq!(status, 200, "{answer}");
                acknowledge.send(number).unwrap();
            }
        });
        let first = acknowledged.recv().unwrap();
        std::thread::sleep(Duration::from_micros(random(round, 80_000)));
        drop(server);
        writer.join().unwrap();
        let last = acknowledged.iter().last().unwrap_or(first);
        known = (first..=last).fold(known, |known, number| after(known, &change(number, 4)));
        let found = names(&sandbox);
        assert!(found == known || found == after(known, &change(last + 1, 4)), "round {round}");
        (known, next) = (found, last + 2);
    }
}

#[test]
fn a_rewrite_that_is_killed_leaves_the_old_store_or_the_new() {
    let sandbox = with_store();
    let (mut known, mut whole_time) = (names(&sandbox), None);
    for round in 0..6 {
        let records = change(round, 1_100);
        sandbox.write("large.json", json!(records).to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_hil"));
        command
            .args(["store", "upsert", "s", "crm", "large.json", "-q"])
            .current_dir(sandbox.path(""))
            .stdout(Stdio::null());
        let (started, mut writer) = (Instant::now(), command.spawn().unwrap());
        if let Some(whole_time) = whole_time {
            std::thread::sleep(Duration::mul_f64(whole_time, 0.5 + random(round, 100) as f64 / 100.0));
            writer.kill().unwrap();
        }
        let has_ended = writer.wait().unwrap().success();
        whole_time.get_or_insert(started.elapsed());
        let found = names(&sandbox);
        assert!(found == known && !has_ended || found == after(known, &records), "round {round}");
        known = found;
    }
    assert_eq!(sandbox.path("s").read_dir().unwrap().count(), 3, "only one generation is left");
}

/// One of each kind of change that a steward makes, after which it is as it was. Each has a request and a body.
fn stewards_step(number: u64) -> (String, Value) {
    let (key, round) = (format!("k{}", number / 7), number / 7);
    let record = |key: &str| json!({"id": key, "name": format!("secret{round}x"), "email": format!("{key}@example.org"), "phone": null});
    let decision = |answer: &str| {
        ("POST /api/v1/decisions".to_owned(), json!({"left": format!("crm:{key}"), "right": "crm:d", "answer": answer}))
    };
    let with_ben = |others: &[Value]| json!([others, &[json!({"id": "d", "name": "Ben"})]].concat());
    let snapshot = "POST /api/v1/sources/crm/records?snapshot=true&force=true".to_owned();
    match number % 7 {
        0 => (snapshot, with_ben(&[record(&key), record("other")])),
        1 => (
            format!("POST /api/v1/entities/crm:{key}/corrections"),
            json!({"values": {"name": format!("secret{round}x")}}),
        ),
        2 => decision("same"),
        3 => decision("undo"),
        4 => (snapshot, with_ben(&[record(&key)])),
        5 => (format!("POST /api/v1/entities/crm:{key}/erase"), json!({})),
        _ => (format!("DELETE /api/v1/erasures/crm:{key}"), Value::Null),
    }
}

#[test]
fn snapshots_corrections_undoing_and_erasures_are_whole_or_absent_after_a_kill() {
    // Times aside, a dump says all that a store holds.
    let contents = |sandbox: &Sandbox| {
        let (store, mut dump) = (Store::open(sandbox.path("s")).unwrap(), Vec::new());
        store.verify().unwrap_or_else(|error| panic!("{error}"));
        store.dump_to(&mut dump).unwrap();
        let lines = String::from_utf8(dump)
            .unwrap()
            .lines()
            .filter(|line| !line.starts_with(r#"{"end""#))
            .map(str::to_owned)
            .collect::<Vec<_>>()
            .concat();
        lines
            .split(r#""at":""#)
            .enumerate()
            .map(|(place, part)| if place == 0 { part } else { &part[24..] })
            .collect::<String>()
    };
    let (sandbox, unharmed) = (with_store(), with_store());
    let (steady, mut next) = (Server::start(&unharmed, ""), 0);
    let mut follow = |number: u64| {
        let (request, body) = stewards_step(number);
        assert_eq!(steady.1.ask(&request, body).0, 200);
    };
    for round in 0..12 {
        let server = Server::start(&sandbox, "");
        let client = server.1.clone();
        let writer = std::thread::spawn(move || {
            let is_acknowledged = |&number: &u64| {
                let (request, body) = stewards_step(number);
                client
                    .send(&request, &[], &body.to_string())
                    .is_ok_and(|(status, answer)| status == 200 || panic!("{request}: {answer}"))
            };
            (next..).take_while(is_acknowledged).count() as u64
        });
        std::thread::sleep(Duration::from_micros(random(round, 300_000)));
        drop(server);
        let acknowledged = writer.join().unwrap();
        (next..next + acknowledged).for_each(&mut follow);
        next += acknowledged;
        if contents(&sandbox) != contents(&unharmed) {
            follow(next);
            next += 1;
        }
        assert_eq!(contents(&sandbox), contents(&unharmed), "round {round}");
        for erased in 0..(next + 1) / 7 {
            assert!(files_with(&sandbox.path("s"), &format!("secret{erased}x")).is_empty(), "round {round}");
        }
    }
    assert!(next > 0);
}

/// A limit on the size of files stands in for the disk.
#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let sandbox = with_store();
    let before = names(&sandbox);
    for size in [900, 3_000] {
        sandbox.write("large.json", json!(change(1, size)).to_string());
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -f 200 && exec "$0" store upsert s crm large.json"#, env!("CARGO_BIN_EXE_hil")]);
        let output = command.current_dir(sandbox.path("")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains("if the disk is full, make room"), "{output:?}");
        assert_eq!(names(&sandbox), before);
    }
    sandbox.store("upsert s crm large.json").succeeded();
}

#[test]
fn a_damaged_store_has_all_that_it_acknowledged_or_is_refused() {
    let sandbox = with_store();
    // A name that long is a file of its own to sled.
    sandbox.write("new.csv", format!("id,name\ne,{}\n", "x".repeat(200_000)));
    sandbox.store("upsert s crm new.csv").succeeded();
    sandbox.store("delete s crm b").succeeded();
    let copy = |damage: &dyn Fn(&Sandbox)| {
        let copy = Sandbox::copy_of(&sandbox.path(""));
        damage(&copy);
        copy.store("dump s -")
    };
    let whole = copy(&|_| ()).succeeded().stdout;
    let files = walkdir::WalkDir::new(sandbox.path("s")).sort_by_file_name().into_iter().map(Result::unwrap);
    let mut recovered = Vec::new();
    for file in files.filter(|file| file.file_type().is_file() && file.file_name() != "lock") {
        let (bytes, name) = (std::fs::read(file.path()).unwrap(), file.path().strip_prefix(sandbox.path("")).unwrap());
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap() as u64 + 1;
        // The last byte is of the last change, which the log and the journal both hold, however sled lays the rest out.
        for (round, reach) in [1, 1, 3000, 3000, 3000, 3000, used, used, used, used].into_iter().enumerate() {
            let place = (used - 1 - random((name.iter().count(), round), reach.min(used))) as usize;
            let mut damaged = bytes.clone();
            if round % 2 == 0 {
                damaged.truncate(place)
            } else {
                damaged[place] ^= 1 << (round % 8)
            }
            let ran = copy(&|copy| copy.write(name.to_str().unwrap(), &damaged));
            let is_refused =
                ran.status == 1 && ran.stderr.starts_with("error: s: ") && !ran.stderr.contains("panicked");
            assert!(is_refused || ran.status == 0 && ran.stdout == whole, "{name:?} at {place}: {}", ran.stderr);
            recovered.extend((!is_refused).then(|| file.file_name().to_owned()));
        }
    }
    assert!(["db", "journal"].iter().all(|name| recovered.contains(&name.into())), "{recovered:?}");
}

#[test]
fn a_store_that_has_lost_a_change_from_both_its_files_is_refused() {
    let sandbox = with_store();
    sandbox.store("delete s crm b").succeeded();
    let earlier = Sandbox::copy_of(&sandbox.path("s/data-1"));
    sandbox.store("delete s crm a").succeeded();
    let journal = std::fs::read(sandbox.path("s/data-1/journal")).unwrap();
    std::fs::remove_dir_all(sandbox.path("s/data-1")).unwrap();
    sandbox.copy(&earlier.path(""), "s/data-1");
    sandbox.write("s/data-1/journal", &journal[..journal.len() - 1]);
    for _ in 0..2 {
        sandbox.refuses("status s", "it has lost changes that it had acknowledged");
    }
}

#[test]
fn a_snapshot_that_was_not_finished_is_passed_over() {
    let sandbox = with_store();
    sandbox.store("delete s crm b").succeeded();
    sandbox.write("s/data-1/snap.00000000000FFFFF.generating", "half");
    assert_eq!(sandbox.json("status s")["records"], 3);
}

#[test]
fn a_store_is_open_in_one_place_at_a_time() {
    let sandbox = with_store();
    let store = Store::open(sandbox.path("s")).unwrap();
    sandbox.refuses("get s 1", "s: the store is in use by another process");
    assert_eq!(Store::open(sandbox.path("s")).unwrap_err().kind(), ErrorKind::InUse);
    drop(store);
    sandbox.store("get s 1").succeeded();
}

#[test]
fn verify_finds_what_does_not_fit_the_rules_and_a_rebuild_mends_it() {
    for (from, to, cause) in [
        ("block by email, phone", "block by phone, email", "its index of blocks does not fit its records"),
        ("a.phone = b.phone", "a.phone = b.email", "its pair of crm:b and crm:c is not what the rules give"),
        ("Same;               ", "Same one per source;", "the entity of crm:a is not what the rules give"),
    ] {
        // Statistics go by their places in the rules, so a change must not move them.
        let sandbox =
            Sandbox::with(&[("rules.hil", &RULES.replace("Same;", "Same;               ")), ("crm.csv", CRM)]);
        sandbox.store("init s rules.hil").succeeded();
        sandbox.write("s/data-1/model.json", sandbox.read("s/data-1/model.json").replace(from, to));
        // Format 1 has no checksum of its rules.
        sandbox.write("s/store.json", r#"{"format":1,"generation":1}"#);
        sandbox.refuses("verify s", cause);
        sandbox.store("rebuild s").succeeded();
        sandbox.store("verify s").succeeded();
    }
}

#[test]
fn a_store_that_has_lost_its_manifest_is_not_taken_for_an_unfinished_one() {
    let sandbox = with_store();
    let (manifest, before) = (sandbox.read("s/store.json"), names(&sandbox));
    std::fs::remove_file(sandbox.path("s/store.json")).unwrap();
    for command in ["status s", "init s rules.hil", "restore crm.csv s"] {
        sandbox.refuses(command, "store.json is missing");
    }
    sandbox.write("s/store.json", manifest);
    assert_eq!(names(&sandbox), before);
}
